//! The Conversation view: recent messages from the user and the agent, and a line for each tool call.

use std::sync::Arc;

use crate::config::theme::Role;
use crate::domain::session::detail::{ConversationMessage, Speaker};
use crate::text::units::thousands;
use crate::tui::widgets::{Row, Text, markdown};

/// The most bytes shown of one message. A longer one is usually a pasted log, and would slow every frame.
const LONGEST: usize = 64 * 1024;

pub fn render(messages: &[Arc<ConversationMessage>], cells: usize) -> Text {
    if messages.is_empty() {
        return Text::note("Nothing has been said yet.", cells);
    }
    let mut text = Text::default();
    for (index, message) in messages.iter().enumerate() {
        if index > 0 && (messages[index - 1].speaker, message.speaker) != (Speaker::Tool, Speaker::Tool) {
            text.rows.push(Row::default());
        }
        text.anchor(message.mark.offset);
        text.rows.extend(rows(message, cells));
    }
    text
}

fn rows(message: &ConversationMessage, cells: usize) -> Vec<Row> {
    let (shown, cut) = message.text.split_at(message.text.floor_char_boundary(LONGEST));
    let (indent, inner) = (Row::blank(2), cells.saturating_sub(2));
    let mut rows: Vec<Row> = match message.speaker {
        Speaker::User => {
            let lines = shown.lines().flat_map(|line| Row::of(line, Role::Strong).wrapped(inner));
            Row::prefixed(lines.collect(), &Row::of("❯ ", Role::Accent), &indent)
        }
        Speaker::Agent => Row::prefixed(markdown::render(shown, inner), &indent, &indent),
        Speaker::Tool => vec![Row::of("  › ", Role::Muted).text(shown, Role::Muted).clipped(cells)],
        Speaker::Error => Row::of(shown, Role::Base).hanging(&Row::of("✗ ", Role::Failure), cells),
    };
    if !cut.is_empty() {
        let note = format!("… and {} more bytes in the transcript", thousands(cut.len() as u64));
        rows.push(indent.text(note, Role::Muted));
    }
    rows
}
