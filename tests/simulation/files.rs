//! Checks the rule "no saved text is lost" for instruction files and for text typed in their editor.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use ostler::instructions::changeset::{Changeset, PathState};
use ostler::protocol::Command;
use ostler::protocol::instructions::InstructionsCommand;
use ostler::protocol::upkeep::UpkeepCommand;
use ostler::store::Store;

use super::coverage::{Coverage, Occurrence};
use crate::support::test_env::append;

pub struct Files {
    /// Files elsewhere are the host's, which may get a command long after it was given.
    home: PathBuf,
    global: PathBuf,
    /// Every version of each file, oldest first. A missing file counts as empty.
    versions: BTreeMap<PathBuf, Vec<String>>,
    unsaved: BTreeMap<PathBuf, Option<String>>,
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn check_move(changeset: &Changeset) {
    let after: String = changeset.edits().map(|step| step.after.text()).collect();
    // A skill that moves into a layer keeps its description and its body, but a layer has no use for its name.
    let is_prose = |line: &&str| !line.starts_with("name:");
    let lines = changeset.edits().flat_map(|step| step.before.text().lines()).filter(is_prose);
    let texts = lines.map(|line| line.strip_prefix("description:").unwrap_or(line));
    for word in texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric())) {
        assert!(after.contains(word), "no saved text is lost: {} drops {word}", changeset.label);
    }
}

impl Files {
    pub fn new(home: PathBuf, global: PathBuf) -> Self {
        Self {
            versions: [(global.clone(), vec![read(&global)])].into(),
            home,
            global,
            unsaved: BTreeMap::new(),
        }
    }

    pub fn add_rule(&mut self) {
        let versions = self.versions.get_mut(&self.global).unwrap();
        append(&self.global, format!("- Rule {}.\n", versions.len()));
        versions.push(read(&self.global));
    }

    /// Asserts that a file changed only as one of these inputs asked, and only from the text that the input expected.
    pub fn check(&mut self, inputs: &[Command], store: &Store, coverage: &mut Coverage) {
        let (mut wanted, mut is_undone, mut is_added_to) = (BTreeMap::new(), false, false);
        for input in inputs {
            match input {
                Command::Instructions(InstructionsCommand::KeepUnsaved { path, text, .. }) => {
                    self.unsaved.insert(path.clone(), text.clone());
                }
                Command::Instructions(InstructionsCommand::Save { path, base, raw }) => {
                    wanted.insert(path, (base.as_deref().unwrap_or_default(), raw.as_str()));
                }
                Command::Instructions(InstructionsCommand::Apply(changeset)) => {
                    changeset.label.starts_with("Move").then(|| check_move(changeset));
                    // Other tests check that a renamed or deleted skill comes back whole.
                    if changeset
                        .steps
                        .iter()
                        .any(|step| step.rename().is_some() || matches!(step.before, PathState::Bytes(_)))
                    {
                        self.versions.retain(|path, _| *path == self.global);
                        continue;
                    }
                    wanted.extend(
                        changeset.edits().map(|step| (&step.path, (step.before.text(), step.after.text()))),
                    );
                }
                Command::Instructions(InstructionsCommand::Undo | InstructionsCommand::Redo) => {
                    is_undone = true
                }
                Command::Instructions(InstructionsCommand::Upkeep(command)) => {
                    is_added_to |= matches!(**command, UpkeepCommand::Add(_))
                }
                _ => {}
            }
        }
        wanted.retain(|path, _| path.starts_with(&self.home));
        self.unsaved.retain(|path, _| path.starts_with(&self.home));
        for (path, (before, _)) in &wanted {
            self.versions
                .entry(path.to_path_buf())
                .or_insert_with(|| vec![String::new(), before.to_string()]);
        }
        for (path, versions) in &mut self.versions {
            let (before, after) = (versions.last().unwrap().as_str(), read(path));
            if after != before {
                let mut lines = after.lines();
                let has_only_grown = before.lines().all(|old| lines.any(|new| new == old));
                assert!(
                    wanted.get(path) == Some(&(before, &after))
                        || (is_added_to && has_only_grown)
                        || (is_undone && versions.contains(&after)),
                    "no saved text is lost: {path:?} went from {before:?} to {after:?}"
                );
                versions.push(after);
                coverage.note(Occurrence::ChangedFile);
            }
        }
        for (path, text) in &self.unsaved {
            let kept = store.unsaved(path).unwrap().map(|(_, text)| text);
            assert_eq!(&kept, text, "no saved text is lost: the editor's, for {path:?}");
        }
    }
}
