//! The rows that show a session's queue above its view.

use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::domain::prose::first_line;
use crate::domain::session::Session;
use crate::domain::session::queue::Hold;
use crate::domain::session::usage_limit::clock;
use crate::text::escape::visible;
use crate::tui::app::App;
use crate::tui::widgets::Row;

/// The most messages that are listed when there is room.
const LISTED: usize = 3;

pub fn preview(text: &str) -> String {
    visible(&first_line(text)).into_owned()
}

/// Says what the queue's next message waits for.
pub fn status(app: &App, session: &Session) -> String {
    session.queue.hold.as_ref().unwrap_or(&Hold::Sending).explain(|time| clock(time, &app.now))
}

pub fn queue_rows(app: &App, session: &Session, cells: usize, has_room: bool) -> Vec<Row> {
    let (queue, shown) = (&session.queue, if has_room { LISTED } else { 1 });
    let Some(note) = queue.note() else { return Vec::new() };
    let role = if queue.hold.as_ref().is_some_and(Hold::needs_user) { Role::Attention } else { Role::Muted };
    let subject = if queue.messages.len() == 1 { "it" } else { "the first" };
    let heading =
        Row::of(note, Role::Accent).text(format!(" · {subject} {}", visible(&status(app, session))), role);
    let key = app.keymap.label(Action::Queue).map(|key| Row::of(key, Role::Key).text(" edit", Role::Muted));
    let heading = match key.filter(|key| heading.width() + key.width() + 2 <= cells) {
        Some(key) => heading.spread(key, cells),
        None => heading.clipped(cells),
    };
    let messages = (1..).zip(&queue.messages).take(shown).map(|(number, message)| {
        Row::of(format!("{number}. "), Role::Muted).text(preview(&message.text), Role::Base).clipped(cells)
    });
    [heading].into_iter().chain(messages).chain(has_room.then(Row::default)).collect()
}
