//! Finds and rewrites the places in a text that name a skill.

use std::ops::Range;

use anyhow::{Result, ensure};

use crate::instructions::frontmatter::{self, Frontmatter, scalar};
use crate::instructions::line_endings::{line_at, plain, with_line_endings_of};

/// The places where `name` stands as a whole word.
fn occurrences<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_part = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    let found = text.match_indices(name).map(|(at, _)| at..at + name.len());
    found.filter(move |at| {
        !name.is_empty() && !text[..at.start].ends_with(is_part) && !text[at.end..].starts_with(is_part)
    })
}

/// Whether the name at `at` certainly means the skill. A name such as `test` is also an ordinary word.
fn is_pointer(text: &str, at: &Range<usize>, is_prose: bool) -> bool {
    let before = text[..at.start].rsplit('\n').next().unwrap_or_default();
    let after = text[at.end..].split('\n').next().unwrap_or_default();
    let is_in_url = before.rsplit(char::is_whitespace).next().is_some_and(|word| word.contains("://"));
    let is_path = ["skills/", "commands/"].iter().any(|folder| before.ends_with(folder))
        || (before.ends_with("../") && after.starts_with("/SKILL.md"));
    let marks = ['`', '*', '"'];
    let (bare_before, bare_after) = (before.trim_end_matches(marks), after.trim_start_matches(marks));
    let is_marked = bare_before.len() < before.len() && bare_after.len() < after.len();
    let word_before =
        bare_before.trim_end_matches([' ', ':', '(']).rsplit([' ', '`']).next().unwrap_or_default();
    let precedes_skill =
        bare_after.strip_prefix(" skill").is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    let has_hyphen = text[at.clone()].contains('-');
    let is_named = (precedes_skill && (is_marked || has_hyphen || word_before.eq_ignore_ascii_case("the")))
        || (word_before.eq_ignore_ascii_case("skill") && (is_marked || before.ends_with('(')));
    let is_distinctive =
        has_hyphen || [before, after].iter().any(|part| part.contains("skill") || part.contains("command"));
    let is_call = before
        .strip_suffix(['/', '$'])
        .is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '`', '(']))
        && !after.starts_with('/');
    // `plugin:name` is a plugin's skill of the same name.
    !is_in_url
        && !before.ends_with(':')
        && (is_path || (is_prose && (is_named || (is_call && is_distinctive))))
}

/// In a text that is not prose, such as a script, only paths are rewritten.
pub fn renamed(text: &str, old: &str, new: &str, is_prose: bool) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for at in occurrences(text, old).filter(|at| is_pointer(text, at, is_prose)) {
        result.extend([&text[copied..at.start], new]);
        copied = at.end;
    }
    result + &text[copied..]
}

/// The first line that may name the skill: it has a pointer, the name as code, or a name that is no ordinary word.
pub fn mention(text: &str, name: &str) -> Option<usize> {
    let is_code = |at: &Range<usize>| {
        text[..at.start].trim_end_matches(['/', '$']).ends_with('`') && text[at.end..].starts_with('`')
    };
    occurrences(text, name)
        .find(|at| is_pointer(text, at, true) || is_code(at) || name.contains('-'))
        .map(|at| line_at(text, at.start))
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
    fn only_what_certainly_names_the_skill_is_renamed() {
        for pointer in [
            "See the `test` skill: now.",
            "Use the test skill.",
            "Load skill **test**",
            "Skill(test)",
            "python ~/.claude/skills/test/run.py",
            "[a](../test/SKILL.md)",
            "The command `/test` runs it",
        ] {
            assert_eq!(renamed(pointer, "test", "new", true), pointer.replace("test", "new"));
        }
        for other in [
            "Run `test` first, and test it.",
            "Good test skills, or a unit-test skill",
            "GET `/test` and $test",
            "skills/test-more/ and ../test/a.rs",
            "the plugin:test skill",
            "https://example.com/skills/test/",
        ] {
            assert_eq!(renamed(other, "test", "new", true), other);
        }
    }
}
