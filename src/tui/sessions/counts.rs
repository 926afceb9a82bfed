//! Sums up sessions that have no row on screen: those of a folded project, or those scrolled out of view.

use itertools::Itertools;

use super::arrangement::is_idle;
use crate::config::theme::Role;
use crate::domain::evidence::test_status::TestStatus;
use crate::domain::session::Session;
use crate::domain::session::state::State;
use crate::text::units::count;
use crate::tui::widgets::Row;

fn has_failed(session: &Session) -> bool {
    matches!(session.tests, TestStatus::Failed(_))
}

pub fn dotted(parts: impl IntoIterator<Item = Row>) -> Row {
    Row::joined(parts, &Row::of(" · ", Role::Muted))
}

/// Such as `3 sessions · 1 needs you · 2 working`.
pub fn of_project(sessions: &[&Session], warn_at: u8) -> Row {
    let part = |is_counted: &dyn Fn(&Session) -> bool, [one, many]: [&str; 2], role| {
        let number = sessions.iter().filter(|session| is_counted(session)).count();
        (number > 0).then(|| Row::of(format!("{number} {}", if number == 1 { one } else { many }), role))
    };
    let parts = [
        Some(Row::of(count(sessions.len(), "session"), Role::Muted)),
        part(&|session| session.needs_you, ["needs you", "need you"], Role::Attention),
        part(&has_failed, ["with failing tests"; 2], Role::Failure),
        part(&|session| session.context.is_near_limit(warn_at), ["near compaction"; 2], Role::Attention),
        part(&|session| session.status.state == State::Working, ["working"; 2], Role::Muted),
        part(&is_idle, ["idle"; 2], Role::Muted),
    ];
    dotted(parts.into_iter().flatten())
}

/// Names the projects in which one of `sessions` has failing tests or is about to compact.
pub fn troubles(sessions: &[&Session], warn_at: u8) -> impl Iterator<Item = Row> {
    let part = |is_named: &dyn Fn(&Session) -> bool, what: &str, role| {
        let named = sessions.iter().filter(|session| is_named(session));
        let projects = named.map(|session| session.place.project()).unique().join(", ");
        (!projects.is_empty()).then(|| Row::of(format!("{what}: {projects}"), role))
    };
    let is_near = |session: &Session| session.context.is_near_limit(warn_at);
    [part(&has_failed, "tests fail", Role::Failure), part(&is_near, "compacts soon", Role::Attention)]
        .into_iter()
        .flatten()
}
