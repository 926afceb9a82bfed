//! Works out whether messages reach each live session, and names its terminal where they do not.

use std::collections::BTreeMap;

use super::launches::Launches;
use crate::agents::LiveSession;
use crate::domain::identity::{Host, SessionKey};
use crate::domain::inbox::decision::{Route, Unanswerable};
use crate::domain::launch::Reach;
use crate::domain::session::Process;
use crate::engine::Context;
use crate::engine::inbox::{demo_terminal, message_route};
use crate::engine::sessions::tracked::Tracked;
use crate::system::{files, process};
use crate::terminals::Server;

/// The name of each unreachable process's terminal, which is looked up once.
#[derive(Default)]
pub struct Reaches(BTreeMap<SessionKey, (Process, Option<String>)>);

impl Reaches {
    pub fn of_sessions(&mut self, cx: &Context, launches: &Launches) -> Vec<Reach> {
        self.0.retain(|key, (known, _)| cx.sessions.get(key).is_some_and(|now| now.live().process == *known));
        let reach = |(key, tracked): (_, &Tracked)| {
            self.of_session(cx, key, tracked.live(), launches.awaits_adoption(key))
        };
        cx.sessions.iter().map(reach).collect()
    }

    fn of_session(
        &mut self,
        cx: &Context,
        key: &SessionKey,
        live: &LiveSession,
        awaits_adoption: bool,
    ) -> Reach {
        let obstacle = match message_route(&cx.config, key.home.agent, live) {
            Route::Closed(obstacle) => Some(obstacle),
            _ => None,
        };
        let lacks_pane = matches!(obstacle, Some(Unanswerable::NoPane | Unanswerable::Nested));
        let demo = demo_terminal(&cx.config, &key.id);
        let look_up = || match &demo {
            Some(file) => files::read_text(file).ok(),
            None => {
                let pid = live.process.pid.filter(|_| live.process.host == Host::Terminal)?;
                (lacks_pane || Server::of_process(pid).is_none()).then(|| process::describe_terminal(pid))?
            }
        };
        let terminal = obstacle.and_then(|_| {
            self.0.entry(key.clone()).or_insert_with(|| (live.process.clone(), look_up())).1.clone()
        });
        let is_known = demo.is_some() || (live.process.pid.is_some() && live.flags.is_some());
        // In a pane, an embedded session can be answered through its screen.
        let is_in_plain_tab = obstacle == Some(Unanswerable::Embedded) && terminal.is_some();
        let can_adopt = (lacks_pane || is_in_plain_tab) && is_known && live.transcript.is_some();
        Reach { session: key.clone(), obstacle, terminal, can_adopt, awaits_adoption }
    }
}
