//! The JSON of `instructions list`.

use std::path::Path;

use super::Report;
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
    Allowance { used, limit, unit: it.unit.name() }
    Warning { code, path, line, message, hint }
}
