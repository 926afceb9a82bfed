//! Searching the text that the user reads: the prompt, the step from match to match, and the count.

use super::app::App;
use crate::config::keys::Action;

/// Which match to go to, seen from the cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The first match at or after the cursor, or else the last one before it.
    Nearest,
    Next,
    Previous,
}

impl Direction {
    pub fn of(action: Action) -> Self {
        if action == Action::FindPrevious { Self::Previous } else { Self::Next }
    }

    /// The index of the match to go to. `matches` are in order, and the steps wrap around.
    pub fn choose<T: Ord>(self, matches: &[T], cursor: &T) -> Option<usize> {
        let (last, before) = (matches.len().checked_sub(1)?, matches.partition_point(|own| own < cursor));
        Some(match self {
            Self::Nearest => before.min(last),
            Self::Next => matches.partition_point(|own| own <= cursor) % matches.len(),
            Self::Previous => before.checked_sub(1).unwrap_or(last),
        })
    }
}

impl App {
    /// Asks for the text to find. An empty text ends the search.
    pub(crate) fn ask_for_search(&mut self, find: fn(&mut Self, &str)) {
        self.ask("Find", "", move |app, text| {
            find(app, text);
            Ok(())
        });
    }

    /// Tells the user which of `total` matches of `text` the cursor went to.
    pub(crate) fn report_match(&mut self, index: Option<usize>, total: usize, text: &str) {
        match index {
            Some(index) => self.notify(&format!("Match {} of {total} for \"{text}\"", index + 1)),
            None => self.show_error(&format!("no match for \"{text}\"")),
        }
    }

    /// Handles the search keys in a plan, a diff or another document that is laid out in full.
    pub(crate) fn search_document(&mut self, action: Action) {
        if action != Action::Filter {
            self.find_in_document(Direction::of(action));
            return;
        }
        self.ask_for_search(|app, text| {
            app.reader.search = text.to_lowercase();
            app.find_in_document(Direction::Nearest);
        });
    }

    fn find_in_document(&mut self, direction: Direction) -> Option<()> {
        let text = Some(self.reader.search.clone()).filter(|text| !text.is_empty())?;
        let stops = self.document_on_screen()?.stops.iter().enumerate();
        let matches: Vec<usize> =
            stops.filter(|(_, stop)| stop.passage.to_lowercase().contains(&text)).map(|(at, _)| at).collect();
        let index = direction.choose(&matches, &self.pane.stop);
        self.report_match(index, matches.len(), &text);
        self.pane.go_to_stop(matches[index?]);
        Some(())
    }
}
