//! The placeholder that is shown when the session list is empty.

use ratatui::layout::Rect;

use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::domain::identity::Agent;
use crate::text::units::{count, series};
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Panel, Row, inset, split};

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let snapshot = &app.list.snapshot;
    let press = |action, to: &str| {
        let key = app.keymap.label(action).filter(|_| app.can(action));
        key.map(|key| {
            Row::of("Press ", Role::Base).text(key, Role::Key).text(format!(" to {to}."), Role::Base)
        })
    };
    let mut rows = Vec::new();
    if !app.list.is_loaded {
        rows.push(Row::of("Looking for sessions…", Role::Muted));
    } else if !snapshot.sessions.is_empty() {
        let headline = match (app.list.filter(), &app.list.arrangement().only_project) {
            ("", Some(project)) => format!("No session is running in {project}."),
            (filter, _) => format!("No session matches \"{filter}\"."),
        };
        rows.push(Row::of(headline, Role::Strong));
        rows.extend(press(Action::Back, &format!("see {}", count(snapshot.sessions.len(), "session"))));
    } else {
        let headline = match snapshot.problems.is_empty() {
            true => "No sessions are running.",
            false => "No sessions could be read.",
        };
        rows.extend([Row::of(headline, Role::Strong), Row::default(), Row::of("Looked in", Role::Muted)]);
        for home in &snapshot.looked_in {
            let agent = Row::blank(2).cell(home.agent.product(), 13, Role::Muted);
            rows.push(agent.text(app.path_on(&home.machine, &home.path), Role::Base));
        }
        let is_listed = |agent: &Agent| snapshot.looked_in.iter().any(|home| home.agent == *agent);
        let agents = series(Agent::ALL.into_iter().filter(is_listed).map(Agent::name), "or");
        let advice = format!("Start {agents} in any terminal, and it will appear here.");
        rows.extend([Row::default(), Row::of(advice, Role::Base)]);
        rows.extend(press(Action::New, "start one from here"));
        rows.extend(press(Action::History, "search past sessions"));
        rows.extend(press(Action::Problems, "see what could not be read"));
        rows.extend(press(Action::Demo, "try the demo, on made-up sessions"));
    }
    let area = inset(inset(split(canvas.panel(area, Panel::titled("Sessions", true)), 1).1));
    canvas.rows(area, &rows.iter().flat_map(|row| row.wrapped(area.width.into())).collect::<Vec<_>>());
}

pub fn all_hidden(app: &App) -> Row {
    let key =
        app.keymap.label(Action::HideIdle).map(|key| format!(" Press {key} to show the idle sessions."));
    Row::of(format!("Nothing is at work.{}", key.unwrap_or_default()), Role::Muted)
}
