//! Where Claude Code keeps the notes that it writes about a project, and how much of them it loads.

use std::path::{Path, PathBuf};

use super::instructions::MemorySettings;
use super::project_folder;
use crate::agents::LoadContext;
use crate::domain::identity::Agent;
use crate::instructions::limits::{Limit, LimitKind};
use crate::instructions::line_endings::{line_at, plain};
use crate::instructions::stack::{Layer, LayerScope, Load, SizeUnit};
use crate::instructions::tracked_reads::Probe;

const LINES: usize = 200;
const BYTES: usize = 25_000;

/// The memory of `project`, if it is turned on and has any text.
pub fn layer(
    place: &LoadContext<'_>,
    project: &Path,
    settings: &MemorySettings,
    probe: &mut Probe,
) -> Option<Layer> {
    if settings.find(|layer| layer.get("autoMemoryEnabled").bool()) == Some(false) {
        return None;
    }
    let folder = chosen_folder(place, settings);
    let folder = folder.unwrap_or_else(|| project_folder(place.home, project).join("memory"));
    let source = probe.read(&folder.join("MEMORY.md")).filter(|source| source.bytes > 0)?;
    let text = plain(source.content());
    let mut bytes = 0;
    let fits = |line: &&str| {
        bytes += line.len();
        bytes <= BYTES
    };
    let kept: String = text.split_inclusive('\n').take(LINES).take_while(fits).collect();
    let load = match text[kept.len()..].trim() {
        "" => Load::Always,
        _ => Load::Cut {
            line: line_at(&text, kept.len()),
            why: "auto memory ends at 200 lines or 25,000 bytes".to_owned(),
        },
    };
    let cut = |(most, unit)| Limit { most: most as u64, unit, kind: LimitKind::Cut(Agent::Claude) };
    Some(Layer {
        source,
        scope: LayerScope::Memory,
        load,
        depth: 0,
        is_rule: false,
        owner: Some(project.to_owned()),
        sent: kept.trim().into(),
        cuts: [(LINES, SizeUnit::Lines), (BYTES, SizeUnit::Bytes)].map(cut).into(),
    })
}

/// Claude Code ignores a relative path.
fn chosen_folder(place: &LoadContext<'_>, settings: &MemorySettings) -> Option<PathBuf> {
    let written = settings.find(|layer| layer.string("autoMemoryDirectory"))?;
    let path =
        written.strip_prefix("~/").map_or_else(|| (&written).into(), |rest| place.user_home.join(rest));
    Some(path).filter(|path| path.is_absolute())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_path_gets_the_folder_that_claude_code_made_for_it() {
        let path = format!("/tmp/tmp.hgo5VIt6uO/home/{}/{}é", "l".repeat(120), "m".repeat(110));
        let name = format!("-tmp-tmp-hgo5VIt6uO-home-{}-{}-epin3n", "l".repeat(120), "m".repeat(54));
        assert_eq!(project_folder(Path::new("/h"), Path::new(&path)), Path::new("/h/projects").join(name));
    }
}
