//! The JSON of `instructions list` and `instructions projects`.

use std::path::Path;

use super::Report;
use crate::instructions::projects::{Excess, ExcessKind, ProjectSize, Survey};
use crate::instructions::stack::{Allowance, Layer, LayerScope, Skill, Stack, tokens};
use crate::instructions::warnings::{Warning, WarningCode};

as_they_are!(LayerScope, WarningCode);

reports! { it;
    Stack {
        agent, files, skills, warnings, problems, total, listing,
        always: object!(it; chars: it.sent_chars(), tokens: it.sent_tokens(), window),
    }
    Layer {
        path: it.source.path.report(),
        scope,
        load: it.load.name(),
        chars: it.source.chars(),
        bytes: it.source.bytes,
        tokens: tokens(it.source.content()),
        reason: it.load.reason(),
        depth,
        target: it.source.link_target().map(Path::to_string_lossy),
    }
    Skill {
        name,
        path: it.source.path.report(),
        scope,
        chars: it.source.chars(),
        listed,
        load: it.load.name(),
        reason: it.load.reason(),
        uses: it.uses.map(|uses| uses.count),
        last_used: it.uses.as_ref().map(|uses| uses.last.report()),
    }
    Survey {
        projects: rows(it).into_iter().map(|(folder, size)| row(Some(folder), size)).collect::<Vec<_>>(),
        global: it.global.iter().map(|size| row(None, size)).collect::<Vec<_>>(),
        problems: it.all_problems().iter().map(|one| serde_json::json!(one.report())).collect::<Vec<_>>(),
    }
    Excess {
        path,
        kind: match it.kind {
            ExcessKind::Skill => "skill",
            ExcessKind::LaterFile | ExcessKind::File => "file",
            ExcessKind::Total => "total",
        },
        used,
        limit: it.limit.most,
        unit: it.limit.unit.name(),
        is_cut: it.is_cut(),
    }
    Allowance { used, limit, unit: it.unit.name() }
    Warning { code, path, line, message, hint }
}

/// One entry for each project and agent, worst first. An agent that is not installed has one only where it has files.
fn rows(survey: &Survey) -> Vec<(&Path, &ProjectSize)> {
    let all =
        survey.projects.iter().flat_map(|project| project.sizes.iter().map(|size| (&*project.folder, size)));
    let mut rows: Vec<_> =
        all.filter(|(_, size)| size.is_installed || size.files + size.skills > 0).collect();
    rows.sort_by_key(|(_, size)| std::cmp::Reverse(size.severity()));
    rows
}

fn row<'a>(folder: Option<&'a Path>, size: &'a ProjectSize) -> impl serde::Serialize + 'a {
    object!(size;
        path: folder.map(Path::to_string_lossy),
        agent, always, own,
        is_over: !size.excesses.is_empty(),
        growth_30_days: size.growth,
        over: size.excesses.report(),
        files, skills, is_installed,
    )
}
