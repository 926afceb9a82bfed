//! Verifies a session or a working tree from the command line.

use std::path::Path;

use anyhow::{Context as _, Result, bail};

use super::command::CommandRunner;
use crate::config::EngineConfig;
use crate::domain::evidence::activity::Activity;
use crate::domain::verification::{Freshness, Stage, TestCommand, Verification};
use crate::engine::commands::refuse_agents;
use crate::engine::verify::commands::Started;
use crate::engine::verify::job::Progress;
use crate::engine::verify::project::Project;
use crate::engine::{Context, Engine, RunMode};
use crate::evidence::changed_files::Since;
use crate::evidence::changes_since_run::SourceTree;
use crate::protocol::verify::VerifyCommand;
use crate::report::VerifyReport;
use crate::system::clock;
use crate::system::git::Checkout;
use crate::verify::Spec;

/// `accept` is asked about the session's own command, and refuses it with an error.
pub fn session(
    config: EngineConfig,
    query: &str,
    mut command: VerifyCommand,
    accept: impl Fn(&TestCommand) -> Result<()>,
    on_stage: &mut dyn FnMut(Stage),
) -> Result<VerifyReport> {
    let mut runner = CommandRunner::open(config);
    let key = runner.session(query)?;
    let session = runner.snapshot.session(&key).context("the session has ended")?;
    let Engine { cx, features } = &mut runner.engine;
    refuse_agents(cx, &runner.snapshot)?;
    let run = loop {
        cx.now = clock::now();
        match features.verifications.start(cx, session, command)? {
            Started::Run(run) => break run,
            Started::Offer(offer) => command = accept(&offer).map(|()| VerifyCommand::Accept(offer))?,
        }
    };
    let ending = run.run(cx, on_stage);
    let verification = features.verifications.end(cx, &key, ending)?;
    verification.map(with_freshness).context("the verification was cancelled from a dashboard")
}

pub fn tree(
    config: EngineConfig,
    folder: &Path,
    base: String,
    on_stage: &mut dyn FnMut(Stage),
) -> Result<VerifyReport> {
    let folder = folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
    let checkout = Checkout::containing(&folder)
        .with_context(|| format!("{} is in no git repository", folder.display()))?;
    let cx = &mut Context::new(config, RunMode::Once, None);
    cx.store.refresh_connection(clock::now());
    let project = Project::find(cx, checkout.root, &folder);
    let Some(command) = project.command.clone() else {
        bail!("the project has no test command; {}", project.advice(cx));
    };
    let spec = Spec { root: project.root, command, since: Since::Leaving(base), timeout: project.timeout };
    Progress::new(cx, None, on_stage).verify(&spec).map(with_freshness)
}

fn with_freshness(verification: Verification) -> VerifyReport {
    let run = &verification.run;
    let none = &Activity::default();
    let freshness = match SourceTree::read(&verification.root)
        .map(|tree| [tree.changes_since(run, none), tree.document_changes_since(run, none)])
    {
        Ok(changes) if changes.iter().flatten().any(|change| change.outdates(run)) => Freshness::Stale,
        Ok(_) => Freshness::Fresh,
        Err(_) => Freshness::Unknown,
    };
    VerifyReport { verification, freshness }
}
