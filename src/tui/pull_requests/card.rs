//! The body of a pull request's card. A text for the agent is shown exactly as it would be sent.

use super::page::checklist;
use crate::config::theme::Role;
use crate::domain::inbox::decision::{Decision, Route};
use crate::domain::pull_request::card::{Offer, PullCard};
use crate::domain::pull_request::quotation::PREFIX;
use crate::text::escape::visible;
use crate::tui::widgets::{Row, Text};

pub fn add(text: &mut Text, source: &str, decision: &Decision, card: &PullCard, cells: usize) {
    let words = |words: &str, role| Row::of(visible(words), role).wrapped(cells);
    match &card.offer {
        Offer::HandOver(message) => {
            let lead = match decision.route {
                Route::Here => "The session has ended. A yes resumes it, and sends this:",
                _ => "A yes sends the agent this:",
            };
            text.rows.extend(words(lead, Role::Muted));
            let line = |line: &str| match line.strip_prefix(PREFIX.trim_end()) {
                Some(quoted) => {
                    let (quoted, lead) =
                        (quoted.strip_prefix(' ').unwrap_or(quoted), Row::of(PREFIX, Role::Muted));
                    let rows =
                        Row::of(visible(quoted), Role::Base).wrapped(cells.saturating_sub(PREFIX.len()));
                    Row::prefixed(rows, &lead, &Row::blank(PREFIX.len()))
                }
                None => words(line, Role::Muted),
            };
            text.require(source, message.lines().filter(|line| !line.is_empty()).flat_map(line).collect());
        }
        Offer::Merge(pull) => {
            text.rows.extend(words(&pull.title, Role::Strong));
            text.rows.extend(checklist(&pull.checklist(), cells));
        }
        Offer::CleanUp(_) => {
            let offer = "Its worktree and local branch can go. A yes shows what would be removed.";
            text.rows.extend(words(&format!("{}. {offer}", card.summary), Role::Base))
        }
        Offer::Nothing => text.rows.extend(words(&format!("{}: {}", card.summary, card.url), Role::Base)),
    }
}
