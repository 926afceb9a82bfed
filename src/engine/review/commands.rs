//! Starts and cancels reviews, records the user's rulings, and sends findings to the author.

use anyhow::{Context as _, Result, bail, ensure};

use super::material::Inputs;
use super::round::{self, RoundJob};
use super::{ReviewTask, Reviews, claim_name, shown, this_process};
use crate::domain::identity::{Agent, Home, SessionKey};
use crate::domain::inbox::answer::Answer;
use crate::domain::inbox::decision::{Decision, Route};
use crate::domain::inbox::request::Request;
use crate::domain::review::Subject;
use crate::domain::review::fresh::finding::{self, FindingId, Overruling};
use crate::domain::review::fresh::until_clean::UntilClean;
use crate::domain::review::fresh::{FreshReviews, FreshRound, RoundStatus};
use crate::domain::session::Session;
use crate::engine::inbox::answering::Sender;
use crate::engine::inbox::{Outbox, message_route};
use crate::engine::{Context, Effect, RunMode, Task};
use crate::protocol::Failure;
use crate::protocol::review::{ReviewCommand, ReviewOptions};
use crate::text::units::{count, series};

/// Each reviewer holds one of the threads that read diffs and conversations too.
pub(super) const MOST_REVIEWERS: usize = 4;

impl Reviews {
    pub fn serve(
        &mut self,
        cx: &mut Context,
        outbox: &mut Outbox,
        session: &Session,
        command: ReviewCommand,
    ) -> Result<Vec<Effect>> {
        match command {
            ReviewCommand::Start(options) => self.start(cx, session, options),
            ReviewCommand::Cancel => cancel(cx, &session.key),
            ReviewCommand::Overrule { finding, because } => {
                rule(cx, &session.key, &[finding], Some(&because))
            }
            ReviewCommand::Keep(finding) => rule(cx, &session.key, &[finding], None),
            ReviewCommand::Send(round) => send(cx, outbox, session, round, Sender::User),
        }
    }

    /// Answers a review's card: yes sends its findings, and no overrules them.
    pub fn answer(
        &self,
        cx: &mut Context,
        outbox: &mut Outbox,
        card: &Decision,
        answer: Answer,
    ) -> Result<Vec<Effect>> {
        let (decision, snapshot) = (cx.find(&card.id)?, cx.snapshot());
        let session = snapshot.session(&card.session).context("the session has ended")?;
        ensure!(decision.asks_the_same(card), "the findings have changed since they were shown");
        let Request::Review(result) = &*decision.request else { bail!("that is not a review") };
        let kept = result.findings.iter().filter(|finding| finding.overruling.is_none());
        let kept: Vec<FindingId> = kept.map(|finding| finding.id).collect();
        let round = kept
            .first()
            .ok_or(Failure::refused("this review has no findings to send").hint("dismiss it"))?
            .round;
        match answer {
            Answer::No { reason } => rule(cx, &card.session, &kept, Some(&reason.unwrap_or_default())),
            answer if answer == Answer::YES => send(cx, outbox, session, round, Sender::User),
            _ => bail!("approve with no message to send the findings, or reject to overrule them"),
        }
    }

    fn start(&mut self, cx: &mut Context, session: &Session, options: ReviewOptions) -> Result<Vec<Effect>> {
        ensure!(session.cycle.is_none(), "a cycle cannot be reviewed");
        let progress = session.progress.as_ref().context("the session's transcript is still being read")?;
        let of = options.of.unwrap_or(progress.review_subject());
        let reviewer = reviewer_home(cx, session, options.agent)?;
        let too_many = Failure::refused(format!("{MOST_REVIEWERS} reviewers are running already"));
        ensure!(self.running < MOST_REVIEWERS, too_many.hint("wait for one to end"));
        if options.until_clean.is_some()
            && let Route::Closed(why) =
                message_route(&cx.config, session.key.home.agent, &cx.contact(&session.key)?.live)
        {
            let reason = format!("findings cannot be sent to it: {}", why.explain(session.key.home.agent));
            bail!(Failure::refused(reason).hint("ask for a single review"));
        }
        let inputs = Inputs::of(cx, session, of)?;
        let (runner, now, is_command) = (this_process()?, cx.now, cx.mode == RunMode::Once);
        // A loop starts from findings that still wait, and does not pay for them again.
        let waiting = shown(session).and_then(|reviews| reviews.rounds.last()).filter(|round| {
            let is_alike =
                (round.of, &round.reviewer, &round.status) == (of, &reviewer, &RoundStatus::Judged);
            options.until_clean > Some(1)
                && is_alike
                && round.outdated.is_none()
                && round.has_findings_to_send()
        });
        let begin = |reviews: &mut FreshReviews| {
            (!reviews.is_active()).then_some(())?;
            (reviews.title, reviews.stop) = (session.name.clone(), None);
            reviews.until_clean = options.until_clean.map(|limit| UntilClean {
                of,
                reviewer: reviewer.clone(),
                limit,
                first: waiting.map_or(reviews.last_id + 1, |round| round.id),
                began: now,
                runner: is_command.then_some(runner),
                offered: None,
            });
            Some(
                waiting
                    .is_none()
                    .then(|| reviews.begin(of, reviewer.clone(), inputs.basis.clone(), runner, now).clone()),
            )
        };
        let begun = cx.store.write(|store| store.change_reviews(&session.key.stored(), now, begin))?;
        let round = begun.ok_or(
            Failure::refused("a review of this session is under way").hint("wait for it, or cancel it"),
        )?;
        let (project, reviewer) = (session.place.project(), reviewer.agent.product());
        let how = if options.until_clean.is_some() { " until it is clean" } else { "" };
        let mut effects = cx.done(format!("{project}: {reviewer} reviews the {}{how}", of.name()))?;
        effects.extend(round.map(|round| self.run(cx, &session.key, round, inputs, None)));
        Ok(effects)
    }

    pub(super) fn run(
        &mut self,
        cx: &Context,
        session: &SessionKey,
        round: FreshRound,
        inputs: Inputs,
        unless: Option<String>,
    ) -> Effect {
        self.running += 1;
        let job = RoundJob { session: session.clone(), round, inputs, unless };
        cx.job(Task::Review(ReviewTask::Round(Box::new(job))))
    }
}

/// The author's own home, so that its account pays, unless the user chose another agent.
fn reviewer_home(cx: &Context, session: &Session, chosen: Option<Agent>) -> Result<Home> {
    let agent = chosen.unwrap_or(session.key.home.agent);
    let others = cx.config.agents().filter(|agent| agent.can_review()).map(Agent::product);
    let hint = format!("choose {}", series(others, "or"));
    ensure!(
        agent.can_review(),
        Failure::refused(format!("{} cannot be run as a read-only reviewer", agent.product())).hint(hint)
    );
    if cx.config.mailboxes.is_none() {
        round::command(&cx.config, agent)?;
    }
    let mut homes = [&session.key.home].into_iter().chain(&cx.config.homes);
    homes
        .find(|home| home.agent == agent)
        .cloned()
        .with_context(|| format!("{} has no home", agent.product()))
}

fn cancel(cx: &mut Context, session: &SessionKey) -> Result<Vec<Effect>> {
    let now = cx.now;
    let end = |reviews: &mut FreshReviews| {
        let was_active = reviews.is_active();
        reviews.abort(RoundStatus::Cancelled, now);
        reviews.until_clean = None;
        was_active
    };
    let was_active = cx.store.write(|store| store.change_reviews(&session.stored(), now, end))?;
    ensure!(was_active, "no review of this session is under way");
    cx.done("The review is cancelled")
}

/// Overrules the findings `because` of something, or else keeps them again.
fn rule(
    cx: &mut Context,
    session: &SessionKey,
    findings: &[FindingId],
    because: Option<&str>,
) -> Result<Vec<Effect>> {
    let now = cx.now;
    let overruling = because.map(|because| Overruling { because: because.trim().to_owned(), at: now });
    let change = |reviews: &mut FreshReviews| findings.iter().all(|id| reviews.rule(*id, overruling.clone()));
    let exists = cx.store.write(|store| store.change_reviews(&session.stored(), now, change))?;
    ensure!(exists, "there is no such finding");
    cx.done(match because {
        Some(_) => format!("Overruled {}. Later reviewers are told so", count(findings.len(), "finding")),
        None => "The finding is kept".to_owned(),
    })
}

/// The claim in the store makes this the only time that the round's findings are sent. A refusal releases it.
pub(super) fn send(
    cx: &mut Context,
    outbox: &mut Outbox,
    session: &Session,
    round: usize,
    sender: Sender,
) -> Result<Vec<Effect>> {
    let standing = shown(session).and_then(|reviews| reviews.standing());
    let round =
        standing.filter(|own| own.id == round).context("a later review has replaced those findings")?;
    ensure!(round.kept().next().is_some(), "every finding is overruled, so there is nothing to send");
    let (name, now) = (claim_name(&session.key, round.id), cx.now);
    ensure!(cx.store.write(|store| store.claim_once(&name, now))?, AlreadySent);
    let text = finding::message(round.of, round.kept());
    outbox.send_findings(cx, session, &text, name.clone(), sender, round.of == Subject::Plan).inspect_err(
        |_| {
            cx.store.write_if_healthy(|store| store.release_once(&name));
        },
    )
}

#[derive(Debug, thiserror::Error)]
#[error("those findings have been sent already")]
pub(super) struct AlreadySent;
