//! One round: runs the reviewer in a job, and records what came of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};
use itertools::Itertools;

use super::made_up;
use super::material::Inputs;
use crate::agents::command_effects::Effects;
use crate::agents::headless_output::{CallEvent, StreamedTool, is_usage_limit};
use crate::agents::json::Object;
use crate::agents::{HeadlessReport, ReviewerReply, vendor};
use crate::config::EngineConfig;
use crate::domain::identity::{Agent, SessionKey};
use crate::domain::prose::headline;
use crate::domain::review::Subject;
use crate::domain::review::fresh::finding::{Finding, FindingId};
use crate::domain::review::fresh::{FreshReviews, FreshRound, RoundStatus, reply};
use crate::domain::session::state::State;
use crate::engine::Context;
use crate::evidence::review_material::TreeListing;
use crate::system::supervisor::{self, Supervised};
use crate::system::{files, run, temp_files};

pub const TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// How often a running round looks in the store to see whether it was cancelled.
const CANCEL_INTERVAL: Duration = Duration::from_millis(200);
/// The most bytes kept of a reply that cannot be read.
const KEPT_REPLY: usize = 2_000;
const UNCHANGED: &str = "the author ended its turn without a change, so it may dispute the findings";

pub struct RoundJob {
    pub session: SessionKey,
    pub round: FreshRound,
    pub inputs: Inputs,
    /// The reviewer is not run if the content still has this digest.
    pub unless: Option<String>,
}

/// What a reviewer's output says.
#[derive(Default)]
pub struct Output {
    pub reply: ReviewerReply,
    pub error: Option<String>,
    /// The files that its calls set out to write.
    pub written: Vec<PathBuf>,
}

struct Reviewed {
    content: String,
    status: RoundStatus,
    findings: Vec<Finding>,
    tokens: u64,
    /// The files that changed meanwhile, with no sign that the reviewer did it.
    changed: Vec<PathBuf>,
}

pub struct Finished {
    session: SessionKey,
    round: FreshRound,
    /// The error says why no reviewer was started.
    result: Result<Reviewed, String>,
}

/// The user's command for the agent, with its program found. Its flags are left out, as they may loosen permissions.
pub fn command(config: &EngineConfig, agent: Agent) -> Result<Vec<String>> {
    let mut words = config.commands.get(&agent).map(|(command, _)| command.clone()).unwrap_or_default();
    let name = words.first_mut().context("the agent has no command")?;
    let folders = std::env::split_paths(config.terminal_info.path.as_deref().unwrap_or_default());
    // A relative entry of the `PATH` could name a program inside the repository under review.
    let candidates = folders.map(|folder| folder.join(&*name)).filter(|path| path.is_absolute());
    let program = candidates.filter_map(|path| run::find(path.to_str()?)).next();
    *name = program.with_context(|| format!("{name} is not on the PATH"))?.to_string_lossy().into_owned();
    Ok(words)
}

fn names(paths: &[PathBuf]) -> String {
    let more = paths.len().checked_sub(3).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    paths.iter().take(3).map(|path| path.display()).join(", ") + &more.unwrap_or_default()
}

impl RoundJob {
    pub(super) fn run(&self, cx: &mut Context) -> Finished {
        cx.store.refresh_connection(cx.now);
        self.finished(self.review(cx).map_err(|error| format!("{error:#}")))
    }

    pub fn failed(&self, reason: String) -> Finished {
        self.finished(Err(reason))
    }

    fn finished(&self, result: Result<Reviewed, String>) -> Finished {
        Finished { session: self.session.clone(), round: self.round.clone(), result }
    }

    fn review(&self, cx: &Context) -> Result<Reviewed> {
        let material = self.inputs.read(cx)?;
        if self.unless.as_ref() == Some(&material.content) {
            bail!(UNCHANGED);
        }
        let folder = &self.round.basis.folder;
        let root = material.tree.as_ref().map_or(folder, |tree| &tree.root);
        let began = std::time::SystemTime::now();
        let Output { reply, mut error, written } = match &cx.config.mailboxes {
            Some(mailboxes) => made_up::review(mailboxes, &self.session, &material),
            None => self.run_reviewer(cx, material.prompt)?,
        };
        let changed =
            material.tree.as_ref().map(|tree| TreeListing::read(folder).map(|now| tree.changed_paths(&now)));
        let changed = changed.transpose().unwrap_or_else(|fault| {
            error.get_or_insert(format!("the files cannot be compared with what it read: {fault:#}"));
            None
        });
        let changed: Vec<PathBuf> = changed.into_iter().flatten().map(|path| root.join(path)).collect();
        let is_changed =
            |path: &PathBuf| changed.contains(path) || files::modified(path) >= Some(began.into());
        let own: Vec<PathBuf> =
            written.iter().map(|path| folder.join(path)).filter(is_changed).unique().collect();
        let read = reply::read(&reply.text, &material.text).filter(|_| error.is_none() && own.is_empty());
        let status = match (&read, error) {
            _ if !own.is_empty() => RoundStatus::Void(format!(
                "the reviewer changed {}, so its round does not count",
                names(&within(&own, root))
            )),
            (_, Some(error)) => RoundStatus::Void(error),
            (Some(_), None) => RoundStatus::Judged,
            (None, None) => {
                RoundStatus::Unreadable(reply.text[..reply.text.floor_char_boundary(KEPT_REPLY)].to_owned())
            }
        };
        let mut findings = read.unwrap_or_default();
        for (number, finding) in (1..).zip(&mut findings) {
            finding.id = FindingId { round: self.round.id, number };
            self.inputs.locate(finding, root);
        }
        Ok(Reviewed {
            content: material.content,
            status,
            findings,
            tokens: reply.tokens,
            changed: within(&changed, root),
        })
    }

    fn run_reviewer(&self, cx: &Context, prompt: String) -> Result<Output> {
        let (home, agent) = (&self.round.reviewer, self.round.reviewer.agent);
        let reviewer = vendor(agent).reviewer().context("that agent cannot review")?;
        let mut run = Supervised {
            words: command(&cx.config, agent)?,
            folder: self.round.basis.folder.clone(),
            input: prompt,
            ends_daemons: true,
            ..Supervised::default()
        };
        let variable = agent.profile().home_variable.to_owned();
        match cx.is_default_home(home) {
            true => run.removed_variables.push(variable),
            false => run
                .variables
                .push((variable, agent.profile().variable_for(&home.path).to_string_lossy().into_owned())),
        }
        let mut looked = Instant::now();
        let is_cancelled = || {
            if looked.elapsed() < CANCEL_INTERVAL {
                return false;
            }
            looked = Instant::now();
            let mut reviews = cx.store.read(|store| store.fresh_reviews(&self.session.stored()));
            reviews.round_mut(self.round.id).is_some_and(|round| !round.is_running())
        };
        let words = run.words.clone();
        let run = reviewer.read_only(run)?;
        let ran = supervisor::run(&run, temp_files::file()?, TIMEOUT, is_cancelled)?;
        let (mut output, mut report, mut writes) =
            (Output::default(), HeadlessReport::default(), BTreeMap::new());
        for record in ran.output.lines().map(Object::of) {
            reviewer.update_reply(&record, &mut output.reply);
            vendor(agent).update_report(&record, &mut report);
            for call in vendor(agent).calls(&record) {
                match call {
                    CallEvent::Started { id, tool } => drop(writes.insert(id, written_by(tool))),
                    CallEvent::Ended { id, was_refused: true } => drop(writes.remove(&id)),
                    CallEvent::Ended { .. } => {}
                }
            }
        }
        reviewer.clean_up(Supervised { words, input: String::new(), ..run }, &report);
        let said = || ran.output.lines().rfind(|line| !line.starts_with('{') && !line.trim().is_empty());
        let error = report
            .error
            .or_else(|| (!ran.succeeded).then(|| said().unwrap_or("it gave no reason").to_owned()));
        output.error = match error {
            _ if ran.was_terminated => {
                Some(format!("the reviewer did not end within {} minutes", TIMEOUT.as_secs() / 60))
            }
            Some(error) if is_usage_limit(&error) => {
                Some(format!("the reviewer's quota is spent: {}", headline(&error)))
            }
            error => error.map(|error| format!("the reviewer failed: {}", headline(&error))),
        };
        Ok(Output { written: writes.into_values().flatten().collect(), ..output })
    }
}

fn within(paths: &[PathBuf], root: &Path) -> Vec<PathBuf> {
    paths.iter().map(|path| path.strip_prefix(root).unwrap_or(path).to_owned()).collect()
}

fn written_by(tool: StreamedTool) -> Vec<PathBuf> {
    match tool {
        StreamedTool::Edit { path, .. } => vec![path.into()],
        StreamedTool::Patch { paths } => paths.into_iter().map(Into::into).collect(),
        StreamedTool::Shell { script, .. } => {
            Effects::of_script(&script).edits.into_iter().map(|edit| edit.path).collect()
        }
    }
}

impl Finished {
    /// Stores the result. It fails if no reviewer was started, unless a loop's card will say so.
    pub(super) fn record(self, cx: &mut Context) -> Result<()> {
        let (now, id, name) = (cx.now, self.round.id, self.session.stored());
        let was_author_active = self.was_author_active(cx);
        let mut reviewed = match self.result {
            Ok(reviewed) => reviewed,
            Err(reason) => {
                let withdraw = |reviews: &mut FreshReviews| {
                    reviews.rounds.pop_if(|round| round.id == id && round.is_running())?;
                    reviews.until_clean.take_if(|own| own.first == id);
                    reviews.stop_loop(&reason, now);
                    reviews.stop.is_none().then_some(())
                };
                let is_untold = cx.store.write(|store| store.change_reviews(&name, now, withdraw))?.is_some();
                return if is_untold { bail!(reason) } else { Ok(()) };
            }
        };
        let has_changed = !reviewed.changed.is_empty();
        if has_changed && !was_author_active && !matches!(reviewed.status, RoundStatus::Void(_)) {
            reviewed.status = RoundStatus::Void(format!(
                "{} changed while the reviewer ran and the author was idle, so the round does not count",
                names(&reviewed.changed)
            ));
        }
        let conclude = |reviews: &mut FreshReviews| {
            let round = reviews.round_mut(id)?;
            round.tokens = reviewed.tokens;
            round.is_running().then_some(())?;
            (round.status, round.content, round.findings) =
                (reviewed.status, reviewed.content, reviewed.findings);
            (round.ended, round.outdated) =
                (Some(now), (has_changed && round.of == Subject::Code).then_some(now));
            Some(())
        };
        cx.store.write(|store| store.change_reviews(&name, now, conclude)).map(drop)
    }

    /// Whether the author had a turn during the round, and so may be who changed a file.
    fn was_author_active(&self, cx: &mut Context) -> bool {
        cx.sessions.get_mut(&self.session).is_some_and(|tracked| {
            let is_working = tracked.session().is_some_and(|own| own.status.state == State::Working);
            tracked.follow();
            let transcript = tracked.reader().map(|reader| &reader.fold().transcript);
            let began = Some(self.round.began);
            is_working
                || transcript.is_some_and(|own| {
                    own.turn_changed > began
                        || own.activity.edits.values().any(|edit| edit.offset >= self.round.basis.offset)
                })
        })
    }
}
