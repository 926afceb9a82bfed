//! Finds one session's pending decisions, from its transcript, its agent's server and our hooks.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::TimeDelta;

use super::duplicate_calls::with_unanswered_id;
use crate::agents::records;
use crate::domain::Time;
use crate::domain::identity::{Host, digest};
use crate::domain::inbox::decision::{Decision, DecisionId, Kind, LastAct, Route, Standing, Unanswerable};
use crate::domain::inbox::hook_pairing::{Waiter, pair};
use crate::domain::inbox::request::{Act, Permission, Proposal, Request};
use crate::domain::plan::PlanSource;
use crate::domain::session::Session;
use crate::domain::session::event::{CallKind, Ending, Event};
use crate::domain::session::state::{OpenCall, State, Wait};
use crate::domain::session::transcript::Turn;
use crate::engine::Context;
use crate::engine::sessions::sources::Sources;
use crate::store::InboxMark;
use crate::store::answers::{CONFIRMATION_TIMEOUT, StoredAnswer};
use crate::store::requests::RequestRow;
use crate::system::files::{self, Stamp};
use crate::system::process;

/// After a wait begins, its hook, transcript record or request may take this long to appear.
const SETTLE_DELAY: TimeDelta = TimeDelta::milliseconds(1500);

/// A cache of the requests read in the last pass, so that each is read once.
#[derive(Default)]
pub struct RequestCache {
    known: HashMap<String, Known>,
    earlier: HashMap<String, Known>,
    /// A new wait is hidden until this time, because more details of it may arrive.
    pub settles_at: Option<Time>,
}

#[derive(Clone)]
struct Known {
    request: Arc<Request>,
    /// The id and type of the subagent whose request the hook holds.
    subagent: Option<(String, String)>,
}

impl RequestCache {
    fn recall(&mut self, key: String, read: impl FnOnce() -> Option<Known>) -> Option<Known> {
        let known = self.known.get(&key).cloned().or_else(|| self.earlier.remove(&key)).or_else(read)?;
        self.known.insert(key, known.clone());
        Some(known)
    }

    pub(super) fn request(
        &mut self,
        key: String,
        read: impl FnOnce() -> Option<Request>,
    ) -> Option<Arc<Request>> {
        self.recall(key, || Some(Known { request: Arc::new(read()?), subagent: None }))
            .map(|known| known.request)
    }
}

pub struct Inbox<'a> {
    pub session: &'a Session,
    pub sources: Sources<'a>,
    /// The session's live hooks.
    pub hooks: Vec<&'a RequestRow>,
    /// The reason why a request cannot be answered when no hook or server holds it.
    pub unheld: Unanswerable,
    pub messages: Route,
    pub drift: Option<Arc<Request>>,
    pub cx: &'a Context,
    pub cache: &'a mut RequestCache,
}

impl Inbox<'_> {
    pub fn decisions(mut self) -> Vec<Decision> {
        self.cache.earlier = std::mem::take(&mut self.cache.known);
        self.cache.settles_at = None;
        let state = self.session.status.state;
        if state == State::Working
            && self.hooks.is_empty()
            && self.drift.is_none()
            && !self.is_near_compaction()
            && self.sources.transcript().aside.open.is_empty()
        {
            return Vec::new();
        }
        let answers = self.cx.store.read(|store| store.answers(&self.session.key.stored()));
        let mut found = self.held_by_hooks(&answers);
        found.extend(self.handed_back(&answers));
        self.drop_running_commands(&mut found);
        found.extend(self.sent_to_hooks(&answers, !found.is_empty()));
        found.extend(self.held_by_server());
        found.extend(self.open_forms());
        found.extend(self.awaiting_a_message());
        if found.is_empty() {
            found.extend(self.plan_after_turn().or_else(|| self.unheld(&answers)));
        }
        found.extend(self.nonblocking_questions());
        found.extend(self.end_of_turn());
        found.extend(self.drifted());
        found.extend(self.near_compaction());
        let finish = |decision| {
            let decision = self.replace_checkpoint_command(decision);
            self.with_standing(self.with_history(decision), &answers)
        };
        let decisions = found.into_iter().filter_map(finish).collect();
        self.cache.earlier.clear();
        decisions
    }

    pub(super) fn new_decision(
        &self,
        reference: &str,
        request: Arc<Request>,
        since: Option<Time>,
        route: Route,
    ) -> Decision {
        Decision::new(&self.session.key, reference, request, since.or(self.session.status.since), route)
    }

    fn has_dialog(&self) -> bool {
        matches!(self.session.status.state, State::Waiting(wait) if wait != Wait::Dialog)
    }

    fn held_by_hooks(&mut self, answers: &[StoredAnswer]) -> Vec<Decision> {
        let mut asking = Vec::new();
        for row in self.hooks.clone().into_iter().filter(|row| !row.has_reply) {
            let read = || {
                let text = self.cx.store.read(|store| store.payload(row.id))?;
                let (request, subagent) =
                    self.session.key.home.agent.profile().hook?.parse(&text)?.0.request();
                Some(Known { request: Arc::new(request), subagent })
            };
            asking.extend(self.cache.recall(format!("hook {}", row.id), read).map(|known| (row, known)));
        }
        asking.retain(|(row, _)| row.waiting.hides_dialog || self.has_dialog());
        let open = self.sources.open_calls();
        // Nested subagents are not tracked, and forms are not recorded, so for those trust the hook.
        let is_unfollowed = |call: &str| {
            let mut own =
                asking.iter().filter(|(row, _)| row.waiting.calls.iter().any(|known| known == call));
            own.any(|(_, known)| {
                matches!(*known.request, Request::McpForm(_))
                    || known.subagent.as_ref().is_some_and(|(id, _)| !self.sources.follows(id))
            })
        };
        let is_open = |call: &str| {
            !is_answered(answers, call)
                && (open.iter().any(|open| open.call.id == call) || is_unfollowed(call))
        };
        let waiters: Vec<Waiter<'_>> =
            asking.iter().map(|(row, _)| Waiter { id: row.id, calls: &row.waiting.calls }).collect();
        let mut found = Vec::new();
        for pair in pair(&waiters, is_open) {
            let Some((row, known)) = asking.iter().find(|(row, _)| pair.hooks.first() == Some(&row.id))
            else {
                continue;
            };
            // A hook takes a moment to notice that its own call has ended.
            let mut own = asking.iter().filter(|(row, _)| pair.hooks.contains(&row.id));
            let route = match pair.is_ambiguous || own.any(|(_, other)| other.request != known.request) {
                true => Route::Closed(Unanswerable::Ambiguous),
                false => Route::Hook { requests: pair.hooks, hides_dialog: row.waiting.hides_dialog },
            };
            let mut decision =
                self.new_decision(pair.call, Arc::clone(&known.request), Some(row.waiting.at), route);
            decision.asker = known
                .subagent
                .as_ref()
                .map(|(id, kind)| self.sources.subagent_named(id).unwrap_or(kind).to_owned());
            found.push(self.with_plan_file(with_unanswered_id(decision, answers)));
        }
        found
    }

    fn handed_back(&mut self, answers: &[StoredAnswer]) -> Vec<Decision> {
        let dialogs = match self.has_dialog() {
            true => self.cx.store.read(|store| store.dialogs(&self.session.key.stored())),
            false => Vec::new(),
        };
        let is_held = |call: &String| self.hooks.iter().any(|row| row.waiting.calls.contains(call));
        let mut open = self.sources.open_calls();
        open.retain(|open| {
            dialogs.contains(&open.call.id) && !is_answered(answers, &open.call.id) && !is_held(&open.call.id)
        });
        open.into_iter().map(|open| self.of_call(open, Unanswerable::NoHook)).collect()
    }

    /// Drops commands that already run. While another dialog is open, only the process shows that one was allowed.
    fn drop_running_commands(&self, found: &mut Vec<Decision>) {
        let others_may_ask = self.has_dialog() && self.sources.open_calls().len() > 1;
        let agent = self.sources.live.process.pid.filter(|_| others_may_ask && !found.is_empty());
        let Some((agent, hook)) = agent.zip(self.session.key.home.agent.profile().hook) else {
            return;
        };
        let running = process::children(agent);
        found.retain(|decision| {
            let Request::Permission(Permission { act: Act::Run(script), .. }) = &*decision.request else {
                return true;
            };
            let began_since = |child: &&u32| {
                process::running(**child)
                    .is_some_and(|child| Some(child.started + SETTLE_DELAY) >= decision.since)
            };
            !running
                .iter()
                .filter(began_since)
                .any(|child| hook.is_run_by(script, &process::launch(*child, &[])))
        });
    }

    /// Returns the answered calls that still wait. An answer counts as delivered only when its wait has ended.
    fn sent_to_hooks(&mut self, answers: &[StoredAnswer], others_wait: bool) -> Vec<Decision> {
        let mut found = Vec::new();
        for open in self.sources.open_calls() {
            let Some(given) = answers.iter().rfind(|given| given.reference == open.call.id) else { continue };
            let is_with_hook =
                self.hooks.iter().any(|row| row.has_reply && row.waiting.calls.contains(&open.call.id));
            let is_same_wait = self.has_dialog() && self.session.status.since <= Some(given.at);
            let explained_by_others = others_wait && self.cx.now - given.at >= CONFIRMATION_TIMEOUT;
            if self.sources.live.asked.is_empty() && (is_with_hook || (is_same_wait && !explained_by_others))
            {
                found.push(self.of_call(open, Unanswerable::NoHook));
            }
        }
        found
    }

    fn held_by_server(&self) -> Vec<Decision> {
        let mut found = Vec::new();
        for asked in &self.sources.live.asked {
            let route = match &*asked.request {
                Request::McpForm(form) if !form.takes_yes_or_no() => Route::Closed(Unanswerable::Unsupported),
                _ => Route::Server { thread: asked.thread.clone() },
            };
            let mut decision =
                self.new_decision(&asked.reference, Arc::clone(&asked.request), asked.since, route);
            decision.asker = (asked.thread != self.session.key.id)
                .then(|| self.sources.subagent_named(&asked.thread).unwrap_or("a subagent").to_owned());
            found.push(decision);
        }
        found
    }

    /// Returns the decision for a wait that can only be answered in the agent's own dialog.
    fn unheld(&mut self, answers: &[StoredAnswer]) -> Option<Decision> {
        let status = &self.session.status;
        let (wait, is_certain) = match status.state {
            State::Waiting(Wait::Dialog) => return self.unreadable_dialog(),
            State::Waiting(wait) => (wait, true),
            State::Unknown if matches!(self.unheld, Unanswerable::Embedded | Unanswerable::OwnTerminal) => {
                (Wait::Permission, false)
            }
            _ => return None,
        };
        let likeliest = self.sources.state_inputs().likeliest(wait, |call| !is_answered(answers, &call.id));
        let more_may_come = likeliest.is_none()
            || !is_certain
            || matches!(self.unheld, Unanswerable::NoHook | Unanswerable::Unsupported);
        let settled = status.since.filter(|_| more_may_come).map(|since| since + SETTLE_DELAY);
        self.cache.settles_at = settled.filter(|at| *at > self.cx.now && *at - self.cx.now <= SETTLE_DELAY);
        if self.cache.settles_at.is_some() {
            return None;
        }
        // A question that no call asks comes from the agent itself or from an MCP server.
        let is_asking =
            |open: &OpenCall<'_>| !matches!(open.call.kind, CallKind::Plain | CallKind::Delegation);
        Some(match likeliest.filter(|(open, _)| wait != Wait::Question || is_asking(open)) {
            Some((open, has_rival)) => {
                let decision = self.of_call(open, self.unheld);
                let is_guess = has_rival || !is_certain || self.session.is_guess();
                Decision { is_guess, ..self.with_rivals(decision) }
            }
            None => {
                let request = Arc::new(match wait {
                    Wait::Question => Request::Dialog { question: None },
                    _ => Request::unseen("Waiting for a permission. Open its terminal to see which."),
                });
                self.new_decision(
                    &format!("wait {}", millis(status.since)),
                    request,
                    None,
                    Route::Closed(self.unheld),
                )
            }
        })
    }

    /// Names the other calls that may be the one that is asked, for an agent that records no answer until it has all.
    fn with_rivals(&self, decision: Decision) -> Decision {
        let (Unanswerable::OwnTerminal, Request::Permission(permission)) = (self.unheld, &*decision.request)
        else {
            return decision;
        };
        let mut permission = permission.clone();
        let mut rivals = self.sources.open_calls();
        rivals.retain(|open| open.call.kind == CallKind::Escalated && open.call.id != decision.reference);
        rivals.retain(|open| open.subagent.map(|own| &own.subagent.label) == decision.asker.as_ref());
        permission.details.extend(rivals.into_iter().map(|open| ("or".to_owned(), open.call.label.clone())));
        Decision { request: Arc::new(Request::Permission(permission)), ..decision }
    }

    fn of_call(&mut self, open: OpenCall<'_>, unanswerable: Unanswerable) -> Decision {
        let read = || {
            records::request(
                self.session.key.home.agent,
                self.sources.path_of(open.subagent)?,
                open.mark.offset,
                &open.call.id,
            )
        };
        let request = self.cache.request(format!("call {}", open.call.id), read);
        let request = request.unwrap_or_else(|| Arc::new(Request::unseen(&open.call.label)));
        let mut decision =
            self.new_decision(&open.call.id, request, open.mark.at, Route::Closed(unanswerable));
        decision.asker = open.subagent.map(|running| running.subagent.label.clone());
        self.with_plan_file(decision)
    }

    /// The agent rereads the plan's file on approval, so a changed file becomes a new decision.
    fn with_plan_file(&mut self, decision: Decision) -> Decision {
        let Request::Plan(plan @ Proposal { file: Some(file), .. }) = &*decision.request else {
            return decision;
        };
        let read = || {
            let text = files::read_text(file)
                .unwrap_or_else(|error| format!("The plan's file cannot be read: {error}"));
            Some(Request::Plan(Proposal { text, ..plan.clone() }))
        };
        let Some(stamp) = Stamp::of(file) else { return decision };
        let Some(on_disk) = self.cache.request(format!("file {} {stamp:?}", decision.reference), read) else {
            return decision;
        };
        match &*on_disk {
            Request::Plan(Proposal { text, .. }) if text.trim() != plan.text.trim() => Decision {
                id: DecisionId::derive(
                    &decision.session,
                    decision.kind(),
                    &format!("{} {}", decision.reference, digest(text)),
                ),
                replaces: Some(decision.id.clone()),
                summary: on_disk.summary(),
                request: Arc::clone(&on_disk),
                ..decision
            },
            _ => decision,
        }
    }

    /// Returns the decision for a plan proposed at the end of a turn, which only the agent's terminal asks about.
    fn plan_after_turn(&mut self) -> Option<Decision> {
        let transcript = self.sources.transcript();
        let is_offered =
            self.session.status.state == State::Waiting(Wait::Plan) && transcript.turn != Turn::Open;
        let PlanSource::Record(offset) =
            transcript.works.current.pending_plan().filter(|_| is_offered)?.source
        else {
            return None;
        };
        let read = || {
            let events =
                records::at(self.session.key.home.agent, self.sources.path_of(None)?, offset).ok()?;
            events.into_iter().find_map(|(event, _)| match event {
                Event::PlanProposed(text) => Some(Request::Plan(Proposal {
                    text,
                    file: None,
                    modes: Vec::new(),
                    is_checkpoint: false,
                })),
                _ => None,
            })
        };
        let reference = format!("plan {offset}");
        let request = self.cache.request(reference.clone(), read)?;
        Some(self.new_decision(&reference, request, transcript.turn_changed, self.messages.clone()))
    }

    fn nonblocking_questions(&self) -> impl Iterator<Item = Decision> {
        self.sources.transcript().aside.open.iter().map(|(id, questions, mark)| {
            let request = Request::Questions { questions: questions.clone(), blocks: false };
            self.new_decision(id, Arc::new(request), mark.at, self.messages.clone())
        })
    }

    fn end_of_turn(&mut self) -> Option<Decision> {
        let (transcript, status) = (self.sources.transcript(), &self.session.status);
        let reference = turn_reference(transcript.turn_changed);
        let request = match (status.state, &transcript.turn) {
            _ if self.sources.live.process.host == Host::Headless => return None,
            (State::Failed, _) => Arc::new(Request::Failure {
                message: status.activity.clone().unwrap_or_else(|| "The turn failed.".to_owned()),
            }),
            // Older agent versions record no end of turn, so a question is the only sign that the turn ended.
            (State::Idle { .. }, Turn::Over(Ending::Finished)) | (State::Idle { asks: true }, _) => {
                let is_listed = |offset| transcript.aside.open.iter().any(|(.., mark)| mark.offset == offset);
                let last = transcript.last_message.as_ref().filter(|last| !is_listed(last.mark.offset))?;
                let read = || {
                    Some(Request::Turn { message: last.text.clone(), asks: transcript.question().is_some() })
                };
                // A rewritten transcript can have another message at the same offset.
                self.cache.request(format!("word {:?} {}", last.mark, last.text.len()), read)?
            }
            _ => return None,
        };
        Some(self.new_decision(&reference, request, transcript.turn_changed, self.messages.clone()))
    }

    /// Sets the decision's standing from the stored answers and marks. Returns `None` if it was dismissed.
    fn with_standing(&self, decision: Decision, answers: &[StoredAnswer]) -> Option<Decision> {
        let given = answers.iter().rfind(|given| given.reference == decision.reference);
        let standing = match (given, self.cx.store.read(|store| store.mark(&decision.id))) {
            (Some(given), _)
                if decision.kind() != Kind::Context
                    && (self.cx.now - given.at).abs() < CONFIRMATION_TIMEOUT =>
            {
                Standing::Sent
            }
            (_, Some(InboxMark::Dismissed)) => return None,
            (_, Some(InboxMark::SnoozedUntil(until))) if until > self.cx.now => Standing::Snoozed { until },
            (Some(_), _) if decision.kind() != Kind::Context => Standing::Unconfirmed,
            _ => decision.standing,
        };
        let answered = given.map(|given| LastAct { what: given.verb().to_owned(), at: given.at });
        Some(Decision { standing, done: decision.done.clone().or(answered), ..decision })
    }
}

/// The reference of the card of the turn that ended at this time.
pub fn turn_reference(ended: Option<Time>) -> String {
    format!("turn {}", millis(ended))
}

pub fn is_answered(answers: &[StoredAnswer], call: &str) -> bool {
    answers.iter().any(|given| given.reference == call)
}

pub(super) fn millis(time: Option<Time>) -> i64 {
    time.map_or(0, |time| time.timestamp_millis())
}
