//! Adds decisions and drafts to the snapshot, and sends the answers.

pub mod answer_log;
pub mod answering;
pub mod checkpoint_decisions;
pub mod dashboard_presence;
pub mod delivery;
pub mod duplicate_calls;
pub mod handoffs;
pub mod mcp_forms;
pub mod pending;
pub mod plan_dialogs;
pub mod retries;
pub mod sleeping_sessions;
pub mod unreadable_dialogs;
pub mod unsent_messages;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Context, RunMode};
use crate::agents::{LiveSession, vendor};
use crate::config::EngineConfig;
use crate::domain::Time;
use crate::domain::identity::{Agent, Host, SessionKey};
use crate::domain::inbox::decision::{Decision, Kind, Route, Unanswerable};
use crate::domain::inbox::request::Request;
use crate::domain::plan::concern::ConcernKind;
use crate::domain::plan::work::Phase;
use crate::domain::session::Session;
use crate::domain::session::state::{State, Status, Wait};
use crate::domain::snapshot::Snapshot;
use crate::hook;
use crate::setup;
use crate::store::requests::RequestRow;
use crate::text::units::count;
use duplicate_calls::follow_duplicates;
use pending::{Inbox, RequestCache};

#[derive(Default)]
pub struct Decisions {
    requests: BTreeMap<SessionKey, RequestCache>,
    setup_offer: Option<Vec<String>>,
}

/// The answers and messages that are on their way to agents.
#[derive(Default)]
pub struct Outbox {
    pub deliveries: delivery::Deliveries,
    pub retries: retries::Retries,
}

/// Returns the route by which a message would reach the session.
pub fn message_route(config: &EngineConfig, agent: Agent, live: &LiveSession) -> Route {
    match vendor(agent).unanswerable(live) {
        // The demo's mailboxes reach every agent that ostler can reach at all.
        why if config.mailboxes.is_none() || why == Some(Unanswerable::OwnTerminal) => why,
        _ => demo_terminal(config, &live.id).filter(|file| file.exists()).map(|_| Unanswerable::NoPane),
    }
    .map_or(Route::Message, Route::Closed)
}

/// In the demo, the file that names a session's terminal for as long as ostler cannot reach it.
pub fn demo_terminal(config: &EngineConfig, session: &str) -> Option<std::path::PathBuf> {
    Some(config.mailboxes.as_ref()?.join(session).with_extension("terminal"))
}

impl Decisions {
    pub fn settles_at(&self, session: &SessionKey) -> Option<Time> {
        self.requests.get(session)?.settles_at
    }

    /// `drifts` has an entry for each session of the snapshot, in order.
    pub fn add_to(
        &mut self,
        cx: &Context,
        snapshot: &mut Snapshot,
        drifts: Vec<Option<Arc<Request>>>,
        hooks: &[RequestRow],
    ) {
        self.requests.retain(|key, _| cx.sessions.contains_key(key));
        let mut lacks_setup = false;
        let unsent = cx.store.read(|store| store.unsent_counts());
        for (session, drift) in snapshot.sessions.iter_mut().zip(drifts) {
            let Some(sources) = cx.sessions.get(&session.key).map(|tracked| tracked.sources()) else {
                continue;
            };
            let (key, live) = (session.key.clone(), sources.live);
            let name = key.stored();
            let unheld = match cx.installed.get(&key.home) {
                _ if key.home.agent.profile().hook.is_none() => {
                    vendor(key.home.agent).unanswerable(live).unwrap_or(Unanswerable::Unsupported)
                }
                _ if live.process.host == Host::Headless => Unanswerable::Headless,
                None => Unanswerable::NotSetUp,
                Some(installed) => {
                    let loaded = live.process.started.max(sources.transcript().plugins_reloaded);
                    let hooked = || live.process.pid.and_then(|pid| cx.store.read(|store| store.hooked(pid)));
                    if loaded >= Some(*installed) || hooked() >= Some(*installed) {
                        Unanswerable::NoHook
                    } else {
                        Unanswerable::BeganBeforeSetUp
                    }
                }
            };
            session.watch_only = unheld == Unanswerable::BeganBeforeSetUp;
            lacks_setup |= unheld == Unanswerable::NotSetUp && cx.config.mailboxes.is_none();
            let messages = message_route(&cx.config, key.home.agent, live);
            let hooks = hooks.iter().filter(|row| row.waiting.session == name).collect();
            let cache = self.requests.entry(key).or_default();
            let mut decisions =
                Inbox { session, sources, hooks, unheld, messages, drift, cx, cache }.decisions();
            if live.process.host == Host::Editor {
                decisions.iter_mut().for_each(point_to_editor);
            }
            // The agent reports itself as busy while a hook holds a request, and its transcript has no forms.
            if let Some(held) = decisions.iter().find(|one| one.hides_dialog() || one.kind() == Kind::McpForm)
            {
                let asks = matches!(held.kind(), Kind::Question | Kind::McpForm);
                session.status = Status {
                    state: State::Waiting(if asks { Wait::Question } else { Wait::Permission }),
                    activity: Some(held.summary.clone()),
                    since: held.since,
                };
            }
            if let (Some(progress), Some(left)) = (&mut session.progress, unsent.get(&name))
                && progress.phase != Phase::Approval
            {
                let text = format!("{}, not yet sent", count(*left as usize, "comment"));
                progress.concerns.push(ConcernKind::UnsentComments.with(text));
            }
            snapshot.decisions.extend(decisions.into_iter().map(Arc::new));
        }
        if cx.mode == RunMode::Dashboard {
            snapshot.drafts = cx.unstored.drafts(&cx.store);
            self.setup_offer.take_if(|_| !lacks_setup);
            if lacks_setup {
                snapshot.setup_offer = self.setup_offer.get_or_insert_with(|| offer(&cx.config)).clone();
            }
        }
    }
}

/// Replaces the reasons that would send the user to a terminal.
fn point_to_editor(decision: &mut Decision) {
    if let Route::Closed(why @ (Unanswerable::NoHook | Unanswerable::Dialog | Unanswerable::Unsupported)) =
        &mut decision.route
    {
        *why = Unanswerable::Editor;
    }
}

impl Context {
    /// Returns the requests of hooks that are still waiting.
    pub fn live_hooks(&self) -> Vec<RequestRow> {
        let rows = self.store.read(|store| store.requests());
        rows.into_iter().filter(|row| hook::is_waiting(&row.waiting)).collect()
    }
}

/// Deletes the rows that killed hooks left behind, reassigns answers to duplicates, and returns the live hooks.
pub fn update_hooks(cx: &mut Context, sessions: &[Session]) -> Vec<RequestRow> {
    let mut hooks = cx.store.read(|store| store.requests());
    for dead in hooks.extract_if(.., |row| !hook::is_waiting(&row.waiting)) {
        cx.store.write_if_healthy(|store| store.remove_request(dead.id));
    }
    sessions.iter().for_each(|session| follow_duplicates(cx, &session.key, &hooks));
    hooks
}

fn offer(config: &EngineConfig) -> Vec<String> {
    match setup::installation(config) {
        Ok(changes) => changes.iter().map(|change| change.describe(&config.user_home)).collect(),
        Err(error) => vec![format!("nothing, as {error:#}")],
    }
}
