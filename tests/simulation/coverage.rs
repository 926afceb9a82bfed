//! Tracks what the simulation has reached. Variants are read from the source, so new ones must be reached too.

use std::collections::HashSet;

use crossterm::event::KeyEvent;
use ostler::agents::records::Records;
use ostler::config::keys::{Action, KeyScope, Keymap};
use ostler::domain::identity::Agent;
use ostler::domain::session::Session;
use ostler::domain::snapshot::Snapshot;
use ostler::system::tail::Tail;
use strum::VariantArray;

use super::actor::Actor;

/// What the simulation cannot reach, each with the reason. Other tests cover these.
pub const UNREACHABLE: &[(&str, &str)] = &[
    ("Action::TakeKeys", "it works only while keys go to an agent's terminal"),
    ("Action::Adopt", "it needs a process with an agent's command line"),
    ("Action::SetUp", "it would install the test program as the hook"),
    ("Action::HandBack", "no subagent asks"),
    ("Action::Clean", "no session works in a linked worktree"),
    ("Action::NextFinding", "a reviewer is a program of its own"),
    ("Action::Overrule", "a reviewer is a program of its own"),
    ("Kind::McpForm", "no MCP server asks"),
    ("Kind::Review", "a reviewer is a program of its own"),
    ("Event::Undone", "neither of the simulated agents can undo a turn"),
    ("Event::Redone", "neither of the simulated agents can undo a turn"),
    ("View::Cycle", "a cycle is a process of its own"),
    ("View::Verify", "it needs a project whose tests really run"),
    ("Kind::PlanDialog", "it needs the daemon's socket, and a terminal of Codex"),
    ("an approval for Codex", "it needs the daemon's socket, and a thread that listens there"),
];
const ENUMS: [(&str, &str); 6] = [
    ("State", include_str!("../../src/domain/session/state.rs")),
    ("Phase", include_str!("../../src/domain/plan/work/mod.rs")),
    ("Kind", include_str!("../../src/domain/inbox/decision.rs")),
    ("Event", include_str!("../../src/domain/session/event.rs")),
    ("View", include_str!("../../src/tui/detail/state.rs")),
    ("Page", include_str!("../../src/tui/pages/state.rs")),
];
/// Each screen, with text that only that screen shows.
const SCREENS: &[(&str, &str)] = &[
    ("Page::Help", "Works here"),
    ("Page::Problems", "Could not be read"),
    ("Page::Usage", "Tokens by"),
    ("Page::PullRequest", "No pull request is known for"),
    ("Page::Worktrees", "╭ Worktrees"),
    ("Page::Recap", "Since you left, "),
    ("sessions", "Needs you"),
    ("no sessions", "No sessions are running"),
    ("history", "Past sessions"),
    ("instructions", "╭ Projects"),
    ("editor", "ctrl-s save"),
    ("new session", "─ New session"),
    ("too small", "at least"),
    ("a stalled command", "stalled, so that was not done"),
    ("an answer in doubt", "dropped out, so it is unknown"),
    ("an answer that was lost", "your answer did not arrive"),
    ("an answer that was found", "and has the answer"),
    ("a merge", "Merged #"),
    ("a refused merge", "was not merged"),
];

/// What must happen at least once, because a rule would otherwise hold without being tried.
#[derive(Clone, Copy, Debug, strum::VariantArray)]
pub enum Occurrence {
    Answer,
    AnswerOnHost,
    PassedTests,
    /// A save, a move or an undo has changed an instruction file.
    ChangedFile,
    QueuedMessage,
    Quotation,
}

#[derive(Default)]
pub struct Coverage {
    pub steps: u64,
    reached: HashSet<String>,
}

fn variants(name: &str, source: &str) -> Vec<String> {
    let body = source.split_once(&format!("enum {name} {{\n")).unwrap().1.split_once("\n}").unwrap().0;
    let lines = body
        .lines()
        .filter_map(|line| line.strip_prefix("    ").filter(|line| line.starts_with(char::is_uppercase)));
    lines
        .map(|line| format!("{name}::{}", line.split(|c: char| !c.is_alphanumeric()).next().unwrap()))
        .collect()
}

impl Coverage {
    pub fn add(&mut self, other: Self) {
        self.steps += other.steps;
        self.reached.extend(other.reached);
    }

    pub fn note(&mut self, occurrence: Occurrence) {
        self.reach("Occurrence", occurrence);
    }

    fn reach(&mut self, name: &str, value: impl std::fmt::Debug) {
        self.reached.insert(format!(
            "{name}::{}",
            format!("{value:?}").split(|c: char| !c.is_alphanumeric()).next().unwrap()
        ));
    }

    pub fn pressed(&mut self, keymap: &Keymap, key: KeyEvent, scope: KeyScope) {
        keymap.action(key, scope).into_iter().for_each(|action| self.reach("Action", action));
    }

    pub fn saw(&mut self, screen: &str, selected: Option<&Session>) {
        self.reached.extend(
            SCREENS.iter().filter(|(_, words)| screen.contains(words)).map(|(name, _)| name.to_string()),
        );
        self.reached.extend(
            screen
                .split('[')
                .filter_map(|rest| rest.split_once(']'))
                .filter(|(tab, _)| tab.len() < 15)
                .map(|(tab, _)| format!("View::{tab}")),
        );
        selected.into_iter().for_each(|session| self.reach("State", session.status.state));
    }

    pub fn listed(&mut self, snapshot: &Snapshot) {
        snapshot.decisions.iter().for_each(|decision| self.reach("Kind", decision.kind()));
        snapshot
            .sessions
            .iter()
            .flat_map(|session| &session.progress)
            .for_each(|progress| self.reach("Phase", progress.phase));
    }

    pub fn read(&mut self, actor: &Actor) {
        for (agent, path) in [(Agent::Claude, &actor.session.transcript)]
            .into_iter()
            .chain(actor.codex.as_ref().map(|codex| (Agent::Codex, &codex.rollout)))
        {
            Records::new(agent, Tail::new(path))
                .read(u64::MAX, |event, _| self.reach("Event", event))
                .unwrap();
        }
    }

    pub fn missing(&self) -> Vec<String> {
        let actions = Action::ALL.iter().map(|action| format!("Action::{action:?}"));
        let all = ENUMS
            .iter()
            .flat_map(|(name, source)| variants(name, source))
            .chain(actions)
            .chain(Occurrence::VARIANTS.iter().map(|one| format!("Occurrence::{one:?}")))
            .chain(SCREENS.iter().map(|(name, _)| name.to_string()));
        all.filter(|name| !self.reached.contains(name) && UNREACHABLE.iter().all(|(known, _)| known != name))
            .collect()
    }
}
