//! Tests of the links and the commands that the docs mention.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{command_line, full_name, pages, root};
use crate::support::assert_has;

fn events(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES)
}

/// Returns the anchors that GitHub gives to a page's headings.
fn anchors(text: &str) -> Vec<String> {
    let (mut events, mut anchors) = (events(text), Vec::new());
    while events.any(|event| matches!(event, Event::Start(Tag::Heading { .. }))) {
        let parts = events.by_ref().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
        let title: String = parts
            .filter_map(|event| match event {
                Event::Text(text) | Event::Code(text) => Some(text.to_lowercase().replace(' ', "-")),
                _ => None,
            })
            .collect();
        anchors.push(title.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect());
    }
    anchors
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    let has_anchor = || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|own| own == anchor);
    target.exists() && (anchor.is_empty() || has_anchor())
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (page, text) in pages() {
        for event in events(&text) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains("://")
                && !leads_somewhere(&page, &dest_url)
            {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    let index = readme.split_once("## Docs").unwrap().1;
    for (page, _) in pages().into_iter().filter(|(page, _)| page.parent() != Some(root())) {
        assert_has(index, &format!("]({})", page.strip_prefix(root()).unwrap().display()));
    }
}

#[test]
fn the_changelog_has_this_version() {
    let changelog = fs::read_to_string(root().join("CHANGELOG.md")).unwrap();
    assert_has(&changelog, &format!("\n## {}\n", env!("CARGO_PKG_VERSION")));
}

/// Returns the first command or option in `line` that does not exist.
fn unknown_word(root: &clap::Command, line: &str) -> Option<String> {
    let words = line.split([' ', '[', ']']).filter(|word| !word.is_empty()).skip(1);
    let mut words = words.take_while(|word| !["--", "#", "|", ">", "&&", "help"].contains(word));
    let mut command = root;
    while let Some(word) = words.next() {
        let is_known = match word.strip_prefix("--") {
            // Its value would pass for a command.
            Some("host") => words.next().is_some(),
            Some(name) => command.get_arguments().any(|argument| argument.get_long() == Some(name)),
            None if let Some(inner) = command.find_subcommand(word) => {
                command = inner;
                true
            }
            None => !command.has_subcommands() || !word.chars().all(|c| c.is_ascii_lowercase()),
        };
        // The rest of the line belongs to the agent.
        if full_name(command) == "ostler run" {
            break;
        }
        if !is_known {
            return Some(word.to_owned());
        }
    }
    None
}

#[test]
fn every_command_and_option_that_the_docs_mention_exists() {
    let (root, mut faults) = (command_line(), Vec::new());
    // That page names internal commands, which the parser never sees.
    for (page, text) in pages().into_iter().filter(|(page, _)| !page.ends_with("architecture.md")) {
        let code = events(&text).tuple_windows().filter_map(|pair| match pair {
            (_, Event::Code(code)) | (Event::Start(Tag::CodeBlock(_)), Event::Text(code)) => Some(code),
            _ => None,
        });
        for code in code {
            for line in code.lines().filter(|line| line.starts_with("ostler ")) {
                faults.extend(
                    unknown_word(&root, line).map(|word| format!("{}: {word} in {line}", page.display())),
                );
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
