//! Adds decisions and drafts to the snapshot, and runs periodic maintenance.

pub mod answer_log;
pub mod answering;
pub mod checkpoint_decisions;
pub mod delivery;
pub mod dialogs;
pub mod duplicate_calls;
pub mod pending;
pub mod plan_dialogs;
pub mod presence;
pub mod refusals;
pub mod retries;

use std::sync::Arc;

use super::{Effect, Engine, RunMode};
use crate::agents::{LiveSession, vendor};
use crate::config::EngineConfig;
use crate::domain::Time;
use crate::domain::decision::{Route, Unanswerable};
use crate::domain::identity::{Agent, DraftKey, Host};
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::domain::state::{State, Status, Wait};
use crate::domain::work::Phase;
use crate::hook;
use crate::setup;
use crate::store::requests::Row;
use crate::text::units::count;
use pending::Inbox;

/// Returns the route by which a message would reach the session.
pub fn message_route(config: &EngineConfig, agent: Agent, live: &LiveSession) -> Route {
    vendor(agent)
        .unanswerable(live)
        .filter(|_| config.mailboxes.is_none())
        .map_or(Route::Message, Route::Closed)
}

impl Engine {
    /// Runs the periodic tasks of a long-running process.
    pub(crate) fn run_maintenance(&mut self, now: Time, effects: &mut Vec<Effect>) {
        self.announce_presence();
        // Skip the remaining tasks until the first snapshot is published, so that they do not delay it.
        let Some(snapshot) = self.published.clone() else { return };
        if self.last_maintenance.is_none_or(|last| (now - last).abs() >= chrono::TimeDelta::days(1)) {
            self.last_maintenance = Some(now);
            self.store.write_if_healthy(|store| store.prune(now));
            self.recover_changes();
            // If this fails, `doctor` reports the outdated copy of the program.
            let _ = self.config.mailboxes.is_none().then(|| setup::follow_upgrade(&self.config));
        }
        self.purge_if_due(now, effects);
        for held in snapshot.decisions.iter().filter(|decision| decision.hides_dialog()) {
            effects.push(Effect::WakeAt(now + chrono::TimeDelta::seconds(1)));
            if self.is_in_front(&held.session) {
                // If this fails, the hook still times out within a minute.
                let _ = self.hand_back(held);
            }
        }
    }

    /// Returns the requests of hooks that are still waiting.
    pub(crate) fn live_hooks(&self) -> Vec<Row> {
        let rows = self.store.read(|store| store.requests());
        rows.into_iter().filter(|row| hook::is_waiting(&row.waiting)).collect()
    }

    /// Deletes the rows that killed hooks left behind, reassigns answers to duplicates, and returns the live hooks.
    pub(crate) fn update_hooks(&mut self, sessions: &[Session]) -> Vec<Row> {
        let mut hooks = self.store.read(|store| store.requests());
        for dead in hooks.extract_if(.., |row| !hook::is_waiting(&row.waiting)) {
            self.store.write_if_healthy(|store| store.remove_request(dead.id));
        }
        sessions.iter().for_each(|session| self.follow_duplicates(&session.key, &hooks));
        hooks
    }

    pub(crate) fn add_decisions(&mut self, snapshot: &mut Snapshot, hooks: &[Row], now: Time) {
        snapshot.config_error = self.gates.config_error();
        let mut lacks_setup = false;
        let unsent = self.store.read(|store| store.unsent_counts());
        for session in &mut snapshot.sessions {
            self.set_guards(session);
            let (drift, user_location) = (self.plans.apply(session), self.user_location(&session.key));
            let Some((sources, memory)) =
                self.sessions.get_mut(&session.key).map(|tracked| tracked.sources_and_memory())
            else {
                continue;
            };
            let (key, live) = (session.key.clone(), sources.live);
            let name = key.stored();
            let unheld = match (key.home.agent, self.installed.get(&key.home)) {
                (Agent::Codex, _) => {
                    vendor(Agent::Codex).unanswerable(live).unwrap_or(Unanswerable::Unsupported)
                }
                (Agent::Claude, _) if live.process.host == Host::Headless => Unanswerable::Headless,
                (Agent::Claude, None) => Unanswerable::NotSetUp,
                (Agent::Claude, Some(installed)) => {
                    let loaded = live.process.started.max(sources.transcript().plugins_reloaded);
                    let hooked =
                        || live.process.pid.and_then(|pid| self.store.read(|store| store.hooked(pid)));
                    if loaded >= Some(*installed) || hooked() >= Some(*installed) {
                        Unanswerable::NoHook
                    } else {
                        Unanswerable::BeganBeforeSetUp
                    }
                }
            };
            session.watch_only = unheld == Unanswerable::BeganBeforeSetUp;
            lacks_setup |= unheld == Unanswerable::NotSetUp && self.config.mailboxes.is_none();
            let messages = message_route(&self.config, key.home.agent, live);
            let hooks = hooks.iter().filter(|row| row.waiting.session == name).collect();
            let decisions = Inbox {
                session,
                sources,
                hooks,
                unheld,
                messages,
                drift,
                user_location,
                handoff_due_at: self.config.handoffs.due_at,
                store: &self.store,
                memory,
                now,
            }
            .decisions();
            // The agent reports itself as busy while a hook holds a subagent's request.
            if let Some(held) = decisions.iter().find(|decision| decision.hides_dialog()) {
                session.status = Status {
                    state: State::Waiting(Wait::Permission),
                    activity: Some(held.summary.clone()),
                    since: held.since,
                };
            }
            if let (Some(progress), Some(left)) = (&mut session.progress, unsent.get(&name))
                && progress.phase != Phase::Approval
            {
                progress.warnings.push(format!("{}, not yet sent", count(*left as usize, "comment")));
            }
            snapshot.decisions.extend(decisions.into_iter().map(Arc::new));
        }
        snapshot.decisions.sort_by_cached_key(|decision| decision.order());
        if self.mode == RunMode::Dashboard {
            let drafts = self.unstored.drafts(&self.store);
            let replies = snapshot.sessions.iter().map(|session| DraftKey::Reply(session.key.clone()));
            let keys = replies.chain(self.config.homes.iter().cloned().map(DraftKey::Task));
            snapshot.drafts =
                keys.filter_map(|key| drafts.get(&key.stored()).map(|text| (key, text.clone()))).collect();
            self.setup_offer.take_if(|_| !lacks_setup);
            if lacks_setup {
                snapshot.setup_offer = self.setup_offer.get_or_insert_with(|| offer(&self.config)).clone();
            }
        }
    }
}

fn offer(config: &EngineConfig) -> Vec<String> {
    match setup::installation(config) {
        Ok(changes) => changes.iter().map(|change| change.describe(&config.user_home)).collect(),
        Err(error) => vec![format!("nothing, as {error:#}")],
    }
}
