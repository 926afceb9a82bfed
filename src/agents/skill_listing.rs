//! Reads a skill and adds it to a stack.

use std::path::Path;

use crate::domain::file_kinds::name_of;
use crate::instructions::frontmatter::Frontmatter;
use crate::instructions::line_endings::plain;
use crate::instructions::skills;
use crate::instructions::stack::{LayerScope, Load, Skill, Stack, chars};
use crate::instructions::tracked_reads::Probe;
use crate::instructions::warnings::{Warning, WarningCode};

/// The tags around each skill in the listing.
const MARKUP: u64 = 100;

/// Reads the skill in `path`. `None` if there is no such file, or if the stack has it already under another path.
///
/// Its size is that for an agent that lists each skill's name, description and path, and cuts nothing.
pub fn read(
    stack: &mut Stack,
    path: &Path,
    scope: LayerScope,
    usual: Load,
    probe: &mut Probe,
) -> Option<Skill> {
    let source = probe.read(path).filter(|source| stack.skill(&source.real).is_none())?;
    let fields = Frontmatter::of(&plain(source.content())).unwrap_or_default();
    let (name, description) = (fields.text("name"), fields.text("description"));
    let load = match (&name, &description) {
        _ if let Some(load) = skills::load_if_disabled(path) => load,
        (_, None) => Load::Shadowed("skipped, as it has no description that can be read".to_owned()),
        (None, _) => {
            let message = format!("the skill has no name, so {} skips it; add one", stack.agent.product());
            let warning = Warning::new(WarningCode::MissingFrontmatter, path, Some(1), message);
            stack.warnings.extend(scope.is_user_owned().then_some(warning));
            Load::Shadowed("skipped, as it has no name".to_owned())
        }
        _ => usual,
    };
    let name = name.unwrap_or_else(|| name_of(path.parent().unwrap_or(path)));
    let size =
        chars(&name) + chars(&description.unwrap_or_default()) + chars(&path.to_string_lossy()) + MARKUP;
    Some(Skill { name, source, scope, listed: if load == Load::Always { size } else { 0 }, load, uses: None })
}

pub fn add(stack: &mut Stack, skill: Skill) {
    stack.listing.used += skill.listed;
    stack.skills.push(skill);
}
