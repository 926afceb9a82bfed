//! Runs a project's tests, and then the tests of a change against the code from before that change.

pub mod change_tests;
mod dependencies;
mod python;
pub mod results;
pub mod runner;
mod scratch_copy;
pub mod session_command;
mod tags;
mod without_change;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::SubsecRound;

use crate::domain::evidence::activity::{ExitMeaning, TestOutcome, TestRun};
use crate::domain::timeline::Mark;
use crate::domain::verification::{Stage, TestCommand, Verification, WithoutChange};
use crate::evidence::changed_files::Since;
use crate::evidence::test_scripts;
use crate::system::clock;
use crate::system::git::Checkout;
use crate::system::scratch_folder::ScratchFolder;
use runner::Runner;
use without_change::Change;

#[derive(Clone, Debug)]
pub struct Spec {
    /// The root of the working tree, or a folder outside git.
    pub root: PathBuf,
    pub command: TestCommand,
    pub since: Since,
    /// The time for all runs together.
    pub timeout: Duration,
}

/// Follows a verification, and can stop it.
pub trait Observer {
    fn on_stage(&mut self, stage: Stage);
    fn is_cancelled(&mut self) -> bool;
}

#[derive(Debug, thiserror::Error)]
#[error("the verification was cancelled")]
pub struct Cancelled;

fn mark() -> Mark {
    Mark { at: Some(clock::now().trunc_subsecs(3)), offset: 0 }
}

pub fn run(spec: &Spec, observer: &mut dyn Observer) -> Result<Verification> {
    let Spec { root, command, .. } = spec;
    let folder = root.join(&command.folder);
    ensure!(folder.is_dir(), "the tests run in {}, which is not a folder", folder.display());
    observer.on_stage(Stage::WithChange);
    let scratch = ScratchFolder::new()?;
    let mut runner = Runner::new(&scratch, spec.timeout, observer)?;
    let (began, checkout) = (mark(), Checkout::at(root));
    let change =
        (checkout.as_ref().context("the folder is in no git repository, so there is no change to take away"))
            .and_then(|checkout| Change::read(checkout, &spec.since, scratch.path()));
    // A base that the user named is checked before any test runs.
    let change = if matches!(spec.since, Since::Leaving(_)) { Ok(change?) } else { change };

    let mut in_place = command.clone();
    // A virtual environment that worktrees share has its editable install in the main one.
    if let Some(checkout) = checkout.filter(Checkout::is_linked_worktree) {
        python::redirect_imports(&mut in_place, scratch.path(), &[&checkout.repository], root, &[])?;
    }
    let ran = runner.run(root, &in_place)?;
    let run = TestRun {
        command: command.display(),
        runner: command.words.join(" "),
        scopes: test_scripts::scopes_of(&command.words, &folder, &ran.score),
        exit: if ran.succeeded { ExitMeaning::Other } else { ExitMeaning::Failed },
        writes_before: false,
        writes_after: false,
        task: None,
        began,
        score: ran.score.clone(),
        at: mark().at,
        offset: 0,
        stale: false,
        is_rewound: false,
    };

    let without_change = match &change {
        Err(error) => WithoutChange { doubt: Some(format!("{error:#}")), ..WithoutChange::default() },
        Ok(change) if !ran.succeeded || run.has_failed() => {
            change.unchecked("the tests have to pass with the change first")
        }
        Ok(change) => match change.check(command, &mut runner) {
            Ok(result) => result,
            Err(error) if error.is::<Cancelled>() => return Err(error),
            Err(error) => change.unchecked(&format!("{error:#}")),
        },
    };
    let output = if ran.score.outcome == TestOutcome::Passed { String::new() } else { ran.excerpt() };
    Ok(Verification {
        root: root.clone(),
        tree: change.ok().map(|change| change.tree),
        run,
        output,
        without_change,
    })
}
