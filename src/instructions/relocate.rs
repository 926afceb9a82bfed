//! Plans a move of text out of a file, as a changeset that is not applied yet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;

use super::changeset::{Changeset, PathChange, PathState, mode_of, real};
use super::frontmatter::{self, Frontmatter, scalar};
use super::line_endings::{plain, with_line_endings_of};
use super::links::{self, MoveSide, relative};
use super::outline::NodeKind;
use super::passages::{Document, Passage, Replacement};
use super::skill_escapes;
use super::skills::SKILL_FILE;
use super::stack::FileText;

pub const DESCRIPTION_LIMIT: usize = 1024;

/// The destination of a move, with its paths resolved.
pub enum MoveTarget {
    /// `homes` has a skills folder for each agent that should find the skill. The file goes in the first.
    NewSkill {
        name: String,
        description: String,
        homes: Vec<PathBuf>,
    },
    Skill {
        name: String,
        source: FileText,
    },
    /// An instruction file. `raw` is its text, if it exists.
    Layer {
        path: PathBuf,
        raw: Option<String>,
        opening: String,
    },
    NewRule {
        path: PathBuf,
        patterns: Vec<String>,
    },
    /// A file that an agent reads only when other text points to it.
    NewFile(PathBuf),
    Nowhere,
}

pub struct Move<'a> {
    pub from: &'a FileText,
    pub is_from_skill: bool,
    pub to: MoveTarget,
    /// Whether the target is the user's own, and not a project's.
    pub is_personal: bool,
    pub user_home: &'a Path,
}

pub struct Moved {
    pub changeset: Changeset,
    /// The destination file, with symlinks resolved.
    pub target: Option<PathBuf>,
    /// Whether any text had to be escaped so that the skill treats it literally.
    pub was_escaped: bool,
}

pub fn check_name(name: &str) -> Result<()> {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    ensure!(
        name.len() <= 64 && name.split('-').all(is_word),
        "\"{name}\" is not a valid name: use up to 64 lowercase letters, digits and single hyphens"
    );
    ensure!(name != "synced", "the name \"synced\" is reserved");
    Ok(())
}

pub fn skill_header(name: &str, description: &str) -> Result<String> {
    check_name(name)?;
    ensure!(
        !description.trim().is_empty(),
        "a skill needs a description: it is all that tells the agent when to load it"
    );
    ensure!(
        description.chars().count() <= DESCRIPTION_LIMIT,
        "the description is over the limit of 1,024 characters"
    );
    Ok(format!("---\nname: {}\ndescription: {}\n---\n", scalar(name), scalar(description)))
}

/// Adds a skill to the first of `homes`, and a link to it in each other one.
pub fn add_skill(
    changeset: &mut Changeset,
    name: &str,
    homes: &[PathBuf],
    text: String,
    mode: Option<u32>,
) -> Result<PathBuf> {
    let mut folders: Vec<PathBuf> = homes.iter().map(|home| real(home).join(name)).collect();
    folders.dedup();
    if let Some(taken) = folders.iter().find(|folder| folder.symlink_metadata().is_ok()) {
        bail!("the name \"{name}\" is taken by {}", taken.display());
    }
    let (first, others) =
        folders.split_first().ok_or_else(|| anyhow!("no agent would find a skill there"))?;
    changeset.write(&first.join(SKILL_FILE), None, text, mode);
    for link in others {
        let after = PathState::Link(relative(link.parent().unwrap_or(link), first));
        changeset.add(PathChange::create(link.clone(), after));
    }
    Ok(first.join(SKILL_FILE))
}

impl Move<'_> {
    /// Moves the `chosen` nodes of the source's outline.
    pub fn passages(self, chosen: &BTreeSet<usize>, leaves_pointer: bool) -> Result<Moved> {
        let raw = self.from.require_text()?;
        let document = Document::of(plain(raw));
        let Document { text, outline, .. } = &document;
        let nodes = outline.outermost(chosen);
        let first = &outline.0[*nodes.first().ok_or_else(|| anyhow!("nothing is selected"))?];
        let what = if nodes.len() == 1 {
            format!("\"{}\"", crate::text::width::clip(&first.title, 40))
        } else {
            format!("{} passages", nodes.len())
        };
        let passages =
            document.with_whole_pairs(nodes.iter().map(|index| document.passage(*index)).collect());
        ensure!(
            !passages.is_empty(),
            "that line is one of a pair of markers; select the text between them too"
        );
        let gathered = links::with_definitions(document.gather(&passages, str::to_owned), text);
        let mut moved = self.add_to_target(gathered, &what)?;
        // Nothing but a pointer leads an agent to a plain file.
        let leaves_pointer = leaves_pointer || matches!(self.to, MoveTarget::NewFile(_));
        let pointer = |is_first| self.pointer(moved.target.as_deref(), is_first).filter(|_| leaves_pointer);
        let rest =
            links::with_definitions(document.replaced(replacements(&document, &passages, pointer)), text);
        let rest = match &moved.target {
            Some(target) => links::retarget_heading_links(&rest, text, &self.from.real, target),
            None => rest,
        };
        moved.changeset.write(&self.from.real, Some(raw), with_line_endings_of(raw, &rest), None);
        Ok(moved)
    }

    /// Moves a skill's whole body. If its folder holds nothing else, the folder and the `links` to it are removed.
    pub fn whole_skill(self, name: &str, links: &[PathBuf]) -> Result<Moved> {
        let raw = self.from.require_text()?;
        let text = plain(raw);
        let body = frontmatter::body(&text).trim_matches('\n');
        let description = Frontmatter::of(&text).and_then(|fields| fields.text("description"));
        let purpose = description.map(|text| format!("{text}\n\n")).unwrap_or_default();
        let is_heading = |line: &&str| line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
        let heading = body.lines().next().filter(is_heading);
        let passage = match heading {
            Some(heading) => {
                format!("{heading}\n\n{purpose}{}\n", body[heading.len()..].trim_start_matches('\n'))
            }
            None => format!("## {name}\n\n{purpose}{body}\n"),
        };
        let mut moved = self.add_to_target(passage, &format!("the skill {name}"))?;
        let removal = |path: &Path, before| PathChange {
            path: path.to_owned(),
            before,
            after: PathState::Absent,
            mode: mode_of(path),
        };
        let steps = &mut moved.changeset.steps;
        steps.push(removal(&self.from.real, PathState::File(raw.to_owned())));
        if let Some(folder) = self.from.real.parent().filter(|folder| {
            self.from.real.ends_with(SKILL_FILE)
                && folder.read_dir().is_ok_and(|entries| entries.count() == 1)
        }) {
            steps.extend(
                links.iter().filter_map(|link| Some(removal(link, PathState::Link(link.read_link().ok()?)))),
            );
            steps.push(removal(folder, PathState::Folder));
        }
        Ok(moved)
    }

    pub(super) fn add_to_target(&self, passage: String, what: &str) -> Result<Moved> {
        let (named, is_skill, place) = match &self.to {
            MoveTarget::Nowhere => {
                let changeset = Changeset::new(format!("Delete {what}"));
                return Ok(Moved { changeset, target: None, was_escaped: false });
            }
            MoveTarget::NewSkill { name, homes, .. } => {
                let path = homes.first().map(|home| home.join(name).join(SKILL_FILE)).unwrap_or_default();
                (path, true, format!("the skill {name}"))
            }
            MoveTarget::Skill { name, source } => (source.path.clone(), true, format!("the skill {name}")),
            MoveTarget::Layer { path, .. } | MoveTarget::NewRule { path, .. } | MoveTarget::NewFile(path) => {
                (path.clone(), false, crate::domain::file_kinds::name_of(path))
            }
        };
        let target = real(&named);
        ensure!(target != self.from.real, "the text is already in that file");
        let is_new = matches!(self.to, MoveTarget::NewRule { .. } | MoveTarget::NewFile(_));
        ensure!(!is_new || target.symlink_metadata().is_err(), "the name is taken by {}", target.display());
        let escaped = match (self.is_from_skill, is_skill) {
            (false, true) => skill_escapes::for_skill(&passage).map_err(|line| {
                anyhow!("a skill would substitute part of this line, and has no escape for it: {line}")
            })?,
            (true, false) => skill_escapes::from_skill(&passage),
            _ => passage.clone(),
        };
        let was_escaped = is_skill && escaped != passage;
        let skill = self.is_from_skill.then_some(&*self.from.path);
        let from = MoveSide { real: &self.from.real, skill, is_personal: false };
        let to = MoveSide { real: &target, skill: is_skill.then_some(&named), is_personal: self.is_personal };
        let passage = links::rebase(&escaped, from, to, self.user_home);
        let mut changeset = Changeset::new(format!("Move {what} to {place}"));
        // A new file inherits the source's permissions, so that private text stays private.
        let mode = Some(mode_of(&self.from.real) & 0o666 | 0o200);
        match &self.to {
            MoveTarget::NewSkill { name, description, homes } => {
                let text = format!("{}\n{passage}", skill_header(name, description)?);
                add_skill(&mut changeset, name, homes, text, mode)?;
            }
            MoveTarget::NewRule { patterns, .. } => {
                ensure!(!patterns.is_empty(), "a rule needs at least one pattern, such as src/**");
                let list: String =
                    patterns.iter().map(|pattern| format!("  - {}\n", scalar(pattern))).collect();
                changeset.write(&target, None, format!("---\npaths:\n{list}---\n\n{passage}"), mode);
            }
            MoveTarget::Skill { source, .. } => {
                let raw = source.require_text()?;
                changeset.write(&target, Some(raw), appended(raw, &passage), mode);
            }
            MoveTarget::Layer { raw, opening, .. } => {
                let text = appended(raw.as_ref().unwrap_or(opening), &passage);
                changeset.write(&target, raw.as_deref(), text, mode);
            }
            MoveTarget::NewFile(_) => changeset.write(&target, None, passage, mode),
            MoveTarget::Nowhere => {}
        }
        Ok(Moved { changeset, target: Some(target), was_escaped })
    }

    fn pointer(&self, target: Option<&Path>, is_first: bool) -> Option<String> {
        match &self.to {
            MoveTarget::NewSkill { name, description, .. } if is_first => {
                Some(format!("See the `{name}` skill: {}", description.split_whitespace().join(" ")))
            }
            MoveTarget::NewSkill { name, .. } | MoveTarget::Skill { name, .. } => {
                Some(format!("See the `{name}` skill."))
            }
            MoveTarget::NewFile(_) => {
                let path = relative(self.from.real.parent()?, target?);
                Some(format!("Read [{0}]({0}).", path.display()))
            }
            _ => Some(format!("See `{}`.", relative(self.from.real.parent()?, target?).display())),
        }
    }
}

pub fn appended(raw: &str, passage: &str) -> String {
    let text = plain(raw);
    let gap = match &*text {
        text if text.is_empty() || text.ends_with("\n\n") => "",
        text if text.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    with_line_endings_of(raw, &format!("{text}{gap}{passage}"))
}

/// Each moved section leaves its heading and a pointer. A section that loses other passages gets one pointer.
fn replacements(
    document: &Document,
    passages: &[Passage],
    pointer: impl Fn(bool) -> Option<String>,
) -> Vec<Replacement> {
    let mut sections = BTreeSet::new();
    let replacement = |passage: &Passage| {
        let line = sections.insert(passage.section).then(|| pointer(sections.len() == 1)).flatten();
        let lead = match (passage.kind, passage.section.map(|index| &document.outline.0[index])) {
            (NodeKind::Item, _) => document.item_marker(passage),
            // Without its heading, the pointer would read as part of the section before.
            (NodeKind::Section(level), Some(node)) => {
                match document.text[node.range.clone()].lines().next() {
                    Some(heading) if heading.starts_with('#') => format!("{heading}\n\n"),
                    _ => format!("{} {}\n\n", "#".repeat(level.into()), node.title),
                }
            }
            _ => String::new(),
        };
        Replacement { range: passage.range.clone(), kind: passage.kind, text: line.map(|line| lead + &line) }
    };
    passages.iter().map(replacement).collect()
}
