//! Finds and rewrites the places in a text that name a skill.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::installation::entry;
use crate::domain::identity::Agent;
use crate::instructions::frontmatter::{self, Frontmatter, scalar};
use crate::instructions::line_endings::{plain, with_line_endings_of};

/// The places where `name` stands as a whole word.
fn occurrences<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_part = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    let found = text.match_indices(name).map(|(at, _)| at..at + name.len());
    found.filter(move |at| {
        !name.is_empty() && !text[..at.start].ends_with(is_part) && !text[at.end..].starts_with(is_part)
    })
}

/// A file that may name a skill, with what its paths are resolved against.
pub struct Referrer<'a> {
    /// In a text that is not prose, such as a script, only paths are rewritten.
    pub is_prose: bool,
    pub folder: &'a Path,
    /// The top folders of the projects that the file belongs to, nearest first.
    pub projects: Vec<PathBuf>,
    pub user_home: &'a Path,
}

impl Referrer<'_> {
    /// The existing file, folder or link that a written path leads to.
    fn resolve(&self, written: &str) -> Option<PathBuf> {
        let (first, rest) = written.split_once('/').unwrap_or((written, ""));
        let projects = self.projects.iter().map(PathBuf::as_path);
        let paths = match first.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])) {
            _ if first == "~" => vec![self.user_home.join(rest)],
            Some("HOME") => vec![self.user_home.join(rest)],
            Some(name) if Agent::profiles().any(|agent| agent.project_variable == Some(name)) => {
                projects.map(|project| project.join(rest)).collect()
            }
            _ => [self.folder].into_iter().chain(projects).map(|base| base.join(written)).collect(),
        };
        paths.iter().find(|path| path.symlink_metadata().is_ok()).map(|path| entry(path))
    }

    /// Whether the name at `at` is part of a path, and that part is one of `targets`.
    fn is_path_to(&self, text: &str, at: &Range<usize>, targets: &[PathBuf]) -> bool {
        let is_in_name = |c: char| c.is_alphanumeric() || "._-+".contains(c);
        let start = text[..at.start].trim_end_matches(|c| is_in_name(c) || "/~${}:".contains(c)).len();
        let rest = text[at.end..].split(|c| !is_in_name(c)).next().unwrap_or_default().trim_end_matches('.');
        let (folder, end) = (&text[start..at.start], at.end + rest.len());
        let is_path = folder.ends_with('/')
            || (folder.is_empty() && (!rest.is_empty() || text[end..].starts_with('/')));
        is_path && self.resolve(&text[start..end]).is_some_and(|path| targets.contains(&path))
    }

    /// Renames only what certainly means the skill: ostler's own pointers, and paths to `targets`, which get the new name.
    pub fn renamed(&self, text: &str, old: &str, new: &str, targets: &[PathBuf]) -> String {
        let (mut result, mut copied) = (String::new(), 0);
        let is_certain =
            |at: &Range<usize>| (self.is_prose && is_pointer(text, at)) || self.is_path_to(text, at, targets);
        for at in occurrences(text, old).filter(is_certain) {
            result.extend([&text[copied..at.start], new]);
            copied = at.end;
        }
        result + &text[copied..]
    }
}

/// Whether the name at `at` is in a pointer that a move or a plan left.
fn is_pointer(text: &str, at: &Range<usize>) -> bool {
    let openings = ["See the `", "load the `", "load the [`"];
    openings.iter().any(|opening| text[..at.start].ends_with(opening))
        && text[at.end..].strip_prefix("` skill").is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
}

/// The lines that may name the skill. A name such as `test` is also an ordinary word, and as such it does not count.
pub fn mentions(text: &str, name: &str) -> Vec<usize> {
    let may_name = |line: &str| {
        let is_marked = |at: Range<usize>| {
            line[..at.start].ends_with(['/', '$', '`', '"', '\'', '(', '*'])
                || line[at.end..].starts_with('/')
        };
        occurrences(line, name)
            .any(|at| is_marked(at) || name.contains('-') || line.to_lowercase().contains("skill"))
    };
    text.lines().positions(may_name).map(|index| index + 1).collect()
}

/// Sets `name` in a skill's frontmatter. Frontmatter without a name is left alone, as the folder's name then counts.
pub fn with_name(raw: &str, name: &str) -> Result<String> {
    let text = plain(raw);
    let (header, body) = text.split_at(frontmatter::split(&text).1);
    let (mut result, mut is_in_name) = (String::new(), false);
    for line in header.split_inclusive('\n') {
        let is_key =
            line.split_once(':').is_some_and(|(key, _)| key.trim_end().trim_matches(['"', '\'']) == "name");
        is_in_name = is_key || (is_in_name && line.starts_with([' ', '\t']));
        match (is_key, is_in_name) {
            (true, _) => result.push_str(&format!("name: {}\n", scalar(name))),
            (false, true) => {}
            (false, false) => result.push_str(line),
        }
    }
    let found = Frontmatter::of(&result).and_then(|fields| fields.text("name"));
    ensure!(
        found.is_none_or(|found| found == name),
        "the frontmatter's name is not on a line of its own; put it on one"
    );
    Ok(with_line_endings_of(raw, &(result + body)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_may_name_the_skill_is_a_mention_and_is_not_renamed() {
        let nowhere = Path::new("/dev/null");
        let referrer = Referrer { is_prose: true, folder: nowhere, projects: Vec::new(), user_home: nowhere };
        for other in [
            "Use the test skill.",
            "Skill(test)",
            "The command `/test` runs it",
            "skills/test-more/ and ../test/a.rs",
            "https://example.com/skills/test/",
        ] {
            assert_eq!(referrer.renamed(other, "test", "new", &[]), other);
            assert_eq!(mentions(other, "test"), [1]);
        }
        assert!(mentions("Run a test.\nA unit-test skill", "test").is_empty());
    }
}
