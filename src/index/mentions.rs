//! Finds the past sessions in which given paths or commands came up.

use itertools::Itertools;
use regex::bytes::RegexBuilder;

use crate::agents::json::Object;
use crate::agents::{storage, vendor};
use crate::domain::history::PastSession;
use crate::domain::session::event::Event;
use crate::system::files::MB;
use crate::system::tail::{Piece, Tail};

/// The most sessions that are searched, and the bytes that they share.
pub const MOST_SESSIONS: usize = 200;
const BYTES: u64 = 400 * MB;

/// For each list of terms, the positions of the sessions whose prompts, replies or tool calls have one of them.
///
/// The index holds no tool calls, so the transcripts are read. Other records do not count, because they may quote
/// the instruction file that the terms are from.
pub fn sessions_with(sessions: &[&PastSession], terms: &[Vec<String>]) -> Vec<Vec<usize>> {
    let mut found = vec![Vec::new(); terms.len()];
    let all = terms
        .iter()
        .flatten()
        .sorted_by_key(|term| std::cmp::Reverse(term.len()))
        .map(|term| regex::escape(term));
    let any = Some(all.collect_vec().join("|")).filter(|any| !any.is_empty());
    let Some(any) = any.and_then(|any| RegexBuilder::new(&any).size_limit(64 << 20).build().ok()) else {
        return found;
    };
    for (position, session) in sessions.iter().enumerate() {
        let (mut decoder, mut events) =
            (vendor(session.key.home.agent).decoder(&session.transcript), Vec::new());
        let mut seen = std::collections::HashSet::new();
        // An unreadable transcript counts as one without the terms.
        let _ =
            storage::attach(Tail::new(&session.transcript)).read(BYTES / sessions.len() as u64, |piece| {
                let Piece::Line { bytes, .. } = piece else { return };
                let Ok(line) = str::from_utf8(bytes) else { return };
                decoder.decode(&Object::leading(line), &mut events);
                if events
                    .drain(..)
                    .any(|event| matches!(event, Event::Prompt(_) | Event::Said(_) | Event::CallBegan(_)))
                {
                    seen.extend(
                        any.find_iter(bytes)
                            .map(|term| String::from_utf8_lossy(term.as_bytes()).into_owned()),
                    );
                }
            });
        for (own, found) in terms.iter().zip(&mut found) {
            found.extend(
                own.iter().any(|term| seen.iter().any(|longer| longer.contains(term))).then_some(position),
            );
        }
    }
    found
}
