//! The effects of a shell command or patch: edits, removals, pushes and pull requests.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::json::Object;
use super::publish_outcome::{pull_request_failed, push_failed};
use crate::domain::evidence::publication::Publication;
use crate::domain::file_kinds::{Change, is_markdown, name_of};
use crate::domain::prose;
use crate::domain::session::event::{Edit, Event, Subagent, SubagentRole};
use crate::evidence::test_scripts;
use crate::text::shell::{self, ShellCommand};

/// A script that contains none of these strings is not parsed.
const HINTS: [&str; 12] = [
    "/pulls",
    "push",
    "rm ",
    "mv ",
    "pr create",
    "pr new",
    "mr create",
    "cat >",
    "cat <<",
    "tee ",
    "sed -i",
    "apply_patch",
];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Effects {
    pub edits: Vec<Edit>,
    pub opens_pull_request: bool,
    /// Whether the script ends with a push, apart from the commands that its output is piped to.
    pub ends_with_push: bool,
    /// Events such as pushes and removals, which matter only for the evidence.
    pub others: Vec<Event>,
    /// The folder that the script's `cd` commands lead to.
    pub folder: PathBuf,
}

impl Effects {
    pub fn of_script(script: &str) -> Self {
        let mut effects = Self::default();
        if !HINTS.iter().any(|hint| script.contains(hint)) {
            return effects;
        }
        for command in shell::commands(script).into_iter().flat_map(ShellCommand::unwrapped) {
            let arguments: Vec<&str> = command.arguments().iter().map(String::as_str).collect();
            let has = |pair: [&str; 2]| arguments.windows(2).any(|words| words == pair);
            effects.ends_with_push &= command.joint == shell::Joint::Pipe;
            match (command.program(), &arguments[..]) {
                ("cd", [path]) => effects.folder.push(path),
                ("gh" | "glab", _) if !arguments.contains(&"--help") => {
                    let is_posted = arguments.iter().any(|word| word.ends_with("/pulls"))
                        && arguments.iter().any(|word| ["-f", "-F", "--input", "POST"].contains(word))
                        && !arguments.contains(&"GET");
                    effects.opens_pull_request |=
                        is_posted || [["pr", "create"], ["pr", "new"], ["mr", "create"]].into_iter().any(has);
                    // Writing the file that holds the pull request's description does not count as an edit.
                    effects.edits.retain(|edit| {
                        !arguments.iter().any(|word| !word.is_empty() && edit.path.ends_with(word))
                    });
                }
                ("git", ["push", ..] | ["-C" | "-c", _, "push", ..]) => {
                    effects.ends_with_push = true;
                    effects.others.push(Event::Pushed(prose::headline(&command.words.join(" "))))
                }
                ("rm" | "mv", paths) | ("git", ["rm" | "mv", paths @ ..]) => effects.others.extend(
                    paths
                        .iter()
                        .filter(|word| !word.starts_with('-'))
                        .map(|path| Event::Removed(effects.folder.join(path))),
                ),
                _ => {
                    let placed = edits(&command)
                        .into_iter()
                        .map(|edit| Edit { path: effects.folder.join(edit.path), ..edit });
                    effects.edits.extend(placed.collect::<Vec<_>>());
                }
            }
        }
        // A path with a shell expansion could name any file, so it is dropped.
        effects.edits.retain(|edit| !edit.path.to_string_lossy().contains(['$', '`', '~']));
        effects
    }

    pub fn of_patch(patch: &str) -> Self {
        Self { edits: patch_edits(patch), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.others.is_empty() && !self.opens_pull_request
    }

    /// The outcomes of the script's push and pull request. Call this whether the script has failed or not.
    pub fn attempts(&self, has_failed: bool, output: impl FnOnce() -> String) -> Vec<Event> {
        let pushes = self.others.iter().any(|event| matches!(event, Event::Pushed(_)));
        if !pushes && !self.opens_pull_request {
            return Vec::new();
        }
        let output = output();
        let push = pushes.then(|| (Publication::Push, push_failed(has_failed, self.ends_with_push, &output)));
        let pull_request = self.opens_pull_request.then(|| {
            let has_url = pull_request_url(&output).is_some();
            (Publication::PullRequest, pull_request_failed(has_failed, has_url, &output))
        });
        let attempts = push.into_iter().chain(pull_request);
        attempts.map(|(what, has_failed)| Event::PublishAttempted { what, has_failed }).collect()
    }

    /// Adds the effects to `events`. `output` is called only for a pull request, which counts if its URL was printed.
    pub fn emit_events(self, output: impl FnOnce() -> String, events: &mut Vec<Event>) {
        events.extend(self.edits.into_iter().map(Event::Edited));
        events.extend(self.others);
        if self.opens_pull_request {
            let output = output();
            let url = pull_request_url(&output).filter(|_| !output.contains("already exists"));
            events.extend(url.map(|url| Event::PullRequestOpened { url: Some(url) }));
        }
    }
}

/// See [`test_scripts::run_in`].
pub fn tested(
    script: &str,
    has_failed: bool,
    recorded: &str,
    output: impl FnOnce() -> Option<String>,
) -> Option<Event> {
    test_scripts::run_in(script, has_failed, recorded, output).map(|run| Event::Tested(Box::new(run)))
}

/// Adds the events of a subagent that starts in the background.
pub fn launched(id: String, label: String, role: SubagentRole, events: &mut Vec<Event>) {
    events.push(Event::SubagentBegan(Subagent { call: id.clone(), label, role }));
    events.push(Event::SubagentDetached { call: id.clone(), id });
}

pub fn role(reviews: bool, batch: &str) -> SubagentRole {
    if reviews { SubagentRole::Reviewer { batch: batch.to_owned() } } else { SubagentRole::Subagent }
}

/// The label of a call that asks the user the `questions` in its input.
pub fn questions_label(input: &Object<'_>) -> String {
    let questions = input.get("questions").items().filter_map(|one| one.object().string("question"));
    prose::headline(&Vec::from_iter(questions).join(" "))
}

pub fn written(path: &str, content: impl FnOnce() -> String) -> Edit {
    let heading =
        is_markdown(Path::new(path)).then(|| prose::title(&content())).filter(|title| !title.is_empty());
    Edit { path: path.into(), change: Change::Written { heading } }
}

pub fn changed(path: &str) -> Edit {
    Edit { path: path.into(), change: Change::Patched }
}

/// A label such as `Edit a.rs, b.rs`.
pub fn edit_label(edits: &[Edit]) -> String {
    let names: Vec<String> = edits.iter().map(|edit| name_of(&edit.path)).collect();
    prose::headline(&format!("Edit {}", names.join(", ")))
}

fn edits(command: &ShellCommand) -> Vec<Edit> {
    let operands = || command.arguments().iter().filter(|word| !word.starts_with('-'));
    let has_flag = |flag: &str| command.arguments().iter().any(|word| word.starts_with(flag));
    let write = |path: &str, appends: bool| match &command.input {
        Some(text) if !appends => written(path, || text.clone()),
        _ => changed(path),
    };
    // Without a here-document, `cat` and `tee` are copying some other output, such as a log.
    match (command.program(), &command.input) {
        ("cat", Some(_)) => command.output.iter().map(|to| write(&to.path, to.appends)).collect(),
        ("tee", Some(_)) => operands().map(|path| write(path, has_flag("-a"))).collect(),
        ("apply_patch", Some(patch)) => patch_edits(patch),
        ("sed", _) if has_flag("-i") => {
            operands().next_back().map(|path| changed(path)).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// The verb, path and body of each file in a patch in the `*** Update File: path` format.
pub fn patch_sections(patch: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    patch.split("\n*** ").filter_map(|section| {
        let (header, body) = section.split_once('\n').unwrap_or((section, ""));
        let (verb, path) = header.split_once(" File: ")?;
        Some((verb, path.trim(), body))
    })
}

fn patch_edits(patch: &str) -> Vec<Edit> {
    patch_sections(patch)
        .map(|(verb, path, body)| match verb {
            "Add" => written(path, || body.replace("\n+", "\n").replacen('+', "", 1)),
            _ => changed(path),
        })
        .collect()
}

pub fn pull_request_url(output: &str) -> Option<String> {
    let is_one = |word: &&str| {
        let (path, number) = word.rsplit_once('/').unwrap_or_default();
        word.starts_with("http")
            && (path.ends_with("/pull") || path.ends_with("/merge_requests"))
            && number.parse::<u64>().is_ok()
    };
    output.split(|c: char| c.is_whitespace() || matches!(c, '"' | '\\')).find(is_one).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(script: &str) -> Vec<PathBuf> {
        Effects::of_script(script).edits.into_iter().map(|edit| edit.path).collect()
    }

    #[test]
    fn edits_through_the_shell_are_seen() {
        assert_eq!(paths("cd src && sed -i 's/a/b/' lib.rs"), [Path::new("src/lib.rs")]);
        assert_eq!(paths("cat > a.rs <<E\nx\nE\ntee b.rs <<E\ny\nE"), [Path::new("a.rs"), Path::new("b.rs")]);
        assert_eq!(
            paths("apply_patch <<'E'\n*** Begin Patch\n*** Update File: c.rs\n*** End Patch\nE"),
            [Path::new("c.rs")]
        );
    }

    #[test]
    fn logs_mentions_and_unknown_places_are_no_edits() {
        for script in ["make | tee build.log", "echo 'sed -i x a.rs'", "cat > $TMPDIR/a <<E\nx\nE"] {
            assert_eq!(paths(script), [] as [PathBuf; 0], "{script}");
        }
    }

    #[test]
    fn a_pull_request_counts_when_the_command_ran_and_printed_a_new_one() {
        let opens = |script: &str, output: &str| {
            let mut events = Vec::new();
            Effects::of_script(script).emit_events(|| output.to_owned(), &mut events);
            !events.is_empty()
        };
        let url = "https://example.com/o/r/pull/7\n";
        assert!(opens("git push && gh pr create --fill", url));
        assert!(!opens("echo gh pr create", url));
        assert!(!opens("gh pr create | tail", "error: no commits"));
        assert!(!opens("gh pr create | tail", &format!("a pull request already exists:\n{url}")));
    }
}
