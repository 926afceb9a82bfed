//! Checks a plan against what each reader would load once the plan is applied.

use std::path::Path;

use anyhow::{Result, bail};

use super::after_change::{hidden_files, stack_with};
use super::plan_destinations::Destinations;
use super::readers::LoadingAgent;
use crate::instructions::changeset::Changeset;
use crate::instructions::pruning::Place;
use crate::instructions::pruning::pending::PendingFiles;
use crate::instructions::stack::{Load, Stack};
use crate::protocol::instructions::StackKey;

pub struct LoadCheck<'a> {
    to: &'a Destinations<'a>,
    changeset: &'a Changeset,
    /// Each reader, with its stack after the change.
    stacks: Vec<(&'a LoadingAgent, Stack)>,
}

impl<'a> LoadCheck<'a> {
    pub fn new(to: &'a Destinations<'a>, changeset: &'a Changeset) -> Self {
        let readers = to.readers.iter().filter(|reader| !reader.is_shadowed && !changeset.steps.is_empty());
        let after = |reader: &'a LoadingAgent| {
            (reader, stack_with(to.cx, &reader.stack_key, true, PendingFiles::of(changeset)))
        };
        Self { to, changeset, stacks: readers.map(after).collect() }
    }

    /// Fails if a reader would not load the text that goes to `place`, whose file is `path`.
    pub fn check(&self, place: &Place, path: &Path) -> Result<()> {
        for (reader, after) in &self.stacks {
            match place {
                Place::Skill { .. } => self.check_skill(reader, after, path)?,
                Place::Folder(folder) => {
                    self.check_layer(after, path)?;
                    if let Some(owner) = &self.to.owner {
                        self.check_sessions_in(reader, &owner.join(folder), path)?;
                    }
                }
                Place::Rule { .. } if after.agent.profile().rules_folder.is_some() => {
                    self.check_layer(after, path)?
                }
                // The reader finds these only through the pointer.
                Place::Rule { .. } | Place::File { .. } => {}
            }
        }
        Ok(())
    }

    fn check_skill(&self, reader: &LoadingAgent, after: &Stack, path: &Path) -> Result<()> {
        let is_nested = reader.owner.as_ref().is_some_and(|owner| !after.folder.starts_with(owner));
        match after.skill(path).map(|skill| &skill.load) {
            Some(Load::Always) => Ok(()),
            Some(Load::Conditional(_)) if is_nested => Ok(()),
            load => self.refuse(after, path, load),
        }
    }

    fn check_layer(&self, after: &Stack, path: &Path) -> Result<()> {
        match after.layer(path).map(|layer| &layer.load) {
            Some(load) if !load.is_shadowed() => Ok(()),
            load => self.refuse(after, path, load),
        }
    }

    /// A session that starts in the folder has the folder's settings, and a new file there may shadow one above it.
    fn check_sessions_in(&self, reader: &LoadingAgent, folder: &Path, path: &Path) -> Result<()> {
        let key = StackKey { home: reader.stack_key.home.clone(), folder: folder.to_owned() };
        let after = stack_with(self.to.cx, &key, false, PendingFiles::of(self.changeset));
        self.check_layer(&after, path)?;
        if let Some(layer) = hidden_files(self.to.cx, &key, self.changeset).first() {
            bail!(
                "{} would no longer load {} in sessions that start in {}; choose another place",
                after.agent.product(),
                self.to.cx.display_path(&layer.source.path),
                self.to.cx.display_path(folder)
            );
        }
        Ok(())
    }

    fn refuse(&self, after: &Stack, path: &Path, load: Option<&Load>) -> Result<()> {
        let why = load.and_then(Load::reason).map(|why| format!(" ({why})")).unwrap_or_default();
        let (product, path) = (after.agent.product(), self.to.cx.display_path(path));
        bail!("{product} would not load {path}{why}; choose another place or name")
    }
}
