//! Which conversation is open, what is unfolded in it, and which page the engine has been asked for.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::entries::Place;
use super::view::Layout;
use crate::domain::conversation::search::Search;
use crate::domain::conversation::{EntryId, Page, Query};
use crate::protocol::Command;
use crate::tui::app::App;
use crate::tui::detail::state::View;
use crate::tui::search::Direction;

/// Another page is loaded once the screen is within this many entries of the loaded page's edge.
const EDGE: usize = 30;

#[derive(Default)]
pub struct ConversationState {
    /// The session's conversation, and then each subagent that was opened from the one before it.
    pub(super) stack: Vec<OpenConversation>,
    pub(super) layout: Layout,
    /// The history search that the conversation was opened with.
    history_search: Option<Search>,
    sent_query: Option<Query>,
}

pub(super) struct OpenConversation {
    pub query: Query,
    /// The title of the call that started the subagent.
    pub title: Option<String>,
    /// The latest page. It may be that of an earlier query for the same conversation.
    pub page: Option<Arc<Page>>,
    pub folds: Folds,
    pub goal: Option<Goal>,
    pub was_shown: bool,
    /// Whether the rows have to be laid out again.
    pub has_changed: bool,
}

/// Where to go once the page for the query has arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goal {
    Start,
    End,
    /// The cursor goes here, and as much of its entry as fits comes into view.
    Entry(Place),
    /// The cursor's place and the top row from before a subagent was opened.
    Return(Place, usize),
    /// A match has yet to be chosen, from this entry.
    Search(Direction, EntryId),
    Match(EntryId),
}

#[derive(Default)]
pub(super) struct Folds {
    pub are_all_open: bool,
    /// The entries that the user folded or unfolded one by one.
    chosen: BTreeMap<EntryId, bool>,
    /// The entry of the current match, which is unfolded only while it is that.
    pub revealed: Option<EntryId>,
}

impl Folds {
    pub fn is_open(&self, id: EntryId) -> bool {
        self.revealed == Some(id) || self.chosen.get(&id).copied().unwrap_or(self.are_all_open)
    }

    pub fn toggle(&mut self, id: EntryId) {
        self.chosen.insert(id, !self.is_open(id));
        self.revealed.take_if(|revealed| *revealed == id);
    }

    pub fn toggle_all(&mut self) {
        *self = Self { are_all_open: !self.are_all_open, ..Self::default() };
    }
}

impl OpenConversation {
    pub fn new(query: Query, goal: Goal) -> Self {
        let (title, page, folds) = Default::default();
        Self { query, title, page, folds, goal: Some(goal), was_shown: false, has_changed: true }
    }

    /// The page, if it answers the query as it is now.
    pub fn current_page(&self) -> Option<&Arc<Page>> {
        self.page.as_ref().filter(|page| page.query == self.query)
    }
}

impl ConversationState {
    pub(super) fn open(&self) -> Option<&OpenConversation> {
        self.stack.last()
    }

    pub(super) fn open_mut(&mut self) -> Option<&mut OpenConversation> {
        self.stack.last_mut()
    }
}

impl App {
    pub(crate) fn show_conversation_page(&mut self, page: Arc<Page>) {
        if let Some(open) =
            self.conversation.open_mut().filter(|open| open.query.has_same_source(&page.query))
        {
            (open.page, open.has_changed) = (Some(page), true);
            self.mark_dirty();
        }
    }

    /// Tells the engine which page of which conversation is needed.
    pub(crate) fn sync_conversation_query(&mut self) {
        self.follow_selected_conversation();
        self.choose_match();
        self.follow_scrolling();
        let query = self.conversation.open().map(|open| open.query.clone());
        if query != self.conversation.sent_query {
            self.conversation.sent_query.clone_from(&query);
            self.issue(Command::ReadConversation(query));
        }
    }

    /// Starts afresh for another session or history search, and after the user has left the view.
    pub(super) fn follow_selected_conversation(&mut self) {
        let (session, search) = (self.selected().map(|session| session.key.clone()), self.history_search());
        let has_left = self.view().is_some_and(|view| view != View::Conversation);
        let state = &mut self.conversation;
        let first = state.stack.first();
        if first.map(|first| &first.query.session) == session.as_ref()
            && state.history_search == search
            && !(has_left && first.is_some_and(|first| first.was_shown))
        {
            return;
        }
        let page = state.stack.drain(..).next().and_then(|first| first.page);
        state.history_search.clone_from(&search);
        state.stack.extend(session.map(|session| {
            let goal = if search.is_some() {
                Goal::Search(Direction::Nearest, EntryId::default())
            } else {
                Goal::End
            };
            let query = Query { search, ..Query::latest(session) };
            OpenConversation {
                page: page.filter(|page| page.query == query),
                ..OpenConversation::new(query, goal)
            }
        }));
    }

    fn choose_match(&mut self) -> Option<()> {
        let open = self.conversation.open_mut()?;
        let (Some(Goal::Search(direction, from)), page) = (open.goal, Arc::clone(open.current_page()?))
        else {
            return None;
        };
        let index = direction.choose(&page.matches, &from);
        let found = index.map(|index| page.matches[index]);
        let is_missing = |id: &EntryId| page.entries.iter().all(|entry| entry.id != *id);
        if let Some(id) = found.filter(|id| is_missing(id) && open.query.around != found) {
            (open.query.around, open.goal) = (found, Some(Goal::Search(Direction::Nearest, id)));
            return None;
        }
        open.goal = found.map(Goal::Match).or((!open.was_shown).then_some(Goal::End));
        (open.folds.revealed, open.has_changed) = (found, true);

        // The matches of a history search are numbered in the text, since the user did not ask for each.
        if let Some(Search::Phrase(text)) = &page.query.search {
            self.report_match(index, page.matches.len(), text);
        }
        Some(())
    }

    /// Keeps the loaded page around the entries on screen.
    fn follow_scrolling(&mut self) -> Option<()> {
        let (follows_end, shown) = (self.follows_conversation_end(), self.pane.scroll.shown());
        let ConversationState { stack, layout, .. } = &mut self.conversation;
        let open =
            stack.last_mut().filter(|open| open.was_shown && open.goal.is_none() && !open.has_changed)?;
        let (page, shown) = (open.current_page()?, layout.entries_in(&shown));
        let is_near_edge = (page.has_earlier && (shown.start < EDGE || open.query.around.is_none()))
            || (page.has_later && shown.end + EDGE > page.entries.len());
        if follows_end {
            open.query.around = None;
        } else if is_near_edge {
            open.query.around = Some(page.entries.get(shown.start.midpoint(shown.end))?.id);
        }
        Some(())
    }
}
