//! Finds how a folder's project is tested: by the user's config, or else by a command that they accepted.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::test_settings::{DEFAULT_TIMEOUT, TestSettings};
use crate::domain::verification::TestCommand;
use crate::engine::Context;
use crate::evidence::off_limits::{destination, folder_for};
use crate::system::git::Checkout;

pub struct Project {
    pub root: PathBuf,
    /// The folder as it is in the main worktree, so that all worktrees share an accepted command.
    pub shared_folder: PathBuf,
    pub command: Option<TestCommand>,
    pub is_configured: bool,
    pub timeout: Duration,
    pub is_automatic: bool,
}

impl Project {
    /// `root` is the working tree to test. `started` is a folder in it, or in another worktree of its repository.
    pub fn find(cx: &Context, root: PathBuf, started: &Path) -> Self {
        let started = destination(started);
        let own_root = Checkout::containing(&started).map_or(root.clone(), |checkout| checkout.root);
        let inner = started.strip_prefix(own_root).unwrap_or(Path::new(""));
        let repository = Checkout::at(&root).map_or(root.clone(), |checkout| checkout.repository);
        let [folder, shared_folder] =
            [&root, &repository].map(|top| top.join(inner).components().collect::<PathBuf>());
        let placed =
            cx.config.test_settings.iter().filter_map(|own| Some((folder_for(&own.folder, &folder)?, own)));
        let mut tables: Vec<(PathBuf, &TestSettings)> = placed.collect();
        tables.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.iter().count()));
        let configured = tables.iter().find_map(|(folder, settings)| {
            // A table for a folder above the working tree applies to the tree's root.
            let folder =
                folder.strip_prefix(&root).map(|inner| inner.components().collect()).unwrap_or_default();
            Some((
                TestCommand { folder, variables: Vec::new(), words: settings.command.clone()? },
                settings.is_automatic,
            ))
        });
        let accepted = || {
            let mut folders = shared_folder.ancestors().take_while(|folder| folder.starts_with(&repository));
            folders.find_map(|folder| cx.store.read(|store| store.test_command(folder)))
        };
        Self {
            timeout: tables.iter().find_map(|(_, settings)| settings.timeout).unwrap_or(DEFAULT_TIMEOUT),
            is_automatic: configured.as_ref().is_some_and(|(_, is_automatic)| *is_automatic),
            is_configured: configured.is_some(),
            command: configured.map(|(command, _)| command).or_else(accepted),
            root,
            shared_folder,
        }
    }

    /// Tells the user how to give the project a test command.
    pub fn advice(&self, cx: &Context) -> String {
        let folder = cx.display_path(&self.shared_folder);
        format!("set test = [\"PROGRAM\", \"ARGUMENT\"] under [projects.\"{folder}\"] in the config")
    }
}
