//! The screen of a session in the demo, which has no terminal.

use crate::domain::session::Session;
use crate::domain::session::screen::Screen;
use crate::domain::session::state::State;
use crate::protocol::live::Keystroke;
use crate::terminals::PaneScreen;
use crate::text::escape::sanitize;
use crate::text::width::{clip, width};

const COLUMNS: u16 = 72;
const PROMPT: &str = "> ";

pub fn edit(typed: &mut String, keystroke: &Keystroke) {
    match keystroke {
        Keystroke::Key(key) if key == "\x7f" => drop(typed.pop()),
        Keystroke::Key(key) if key == "\r" || key == "\x03" => typed.clear(),
        Keystroke::Key(key) if key.contains(char::is_control) => {}
        Keystroke::Key(text) | Keystroke::Paste(text) => typed.push_str(text),
    }
}

pub fn screen(session: &Session, typed: &str) -> Screen {
    let line = |text: &str| clip(&sanitize(text), usize::from(COLUMNS) - 2 * PROMPT.len());
    let (colour, state) = match session.status.state {
        State::Working => (36, "Working… (esc to interrupt)"),
        State::Waiting(_) => (33, "Waiting for your answer"),
        State::Failed => (31, "The turn failed"),
        _ => (32, "Ready"),
    };
    let (rule, typed) = (format!("\x1b[2m{}\x1b[m", "─".repeat(COLUMNS.into())), line(typed));
    let rows = [
        &*format!("\x1b[1;35m{}\x1b[m  {}", session.key.home.agent.product(), line(&session.place.project())),
        "",
        &format!("\x1b[2m{PROMPT}{}\x1b[m", line(&session.name)),
        &format!("\x1b[32m●\x1b[m {}", line(session.status.activity.as_deref().unwrap_or("Done."))),
        &format!("  \x1b[{colour}m{state}\x1b[m"),
        &rule,
        &format!("{PROMPT}{typed}"),
        &rule,
        "  \x1b[2mThis screen is made up for the demo.\x1b[m",
    ];
    let prompt_row = rows.iter().position(|row| row.starts_with(PROMPT)).unwrap_or_default();
    let narrow = |number: usize| u16::try_from(number).unwrap_or_default();
    let cursor = (narrow(prompt_row), narrow(PROMPT.len() + width(&typed)));
    PaneScreen::of_rows(&rows, COLUMNS, cursor, true).map(|screen| screen.styled).unwrap_or_default()
}
