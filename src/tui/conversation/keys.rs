//! Key actions for the conversation on screen: folding, opening subagents, searching and copying.

use super::entries::{Part, Place};
use super::state::{Goal, OpenConversation};
use crate::config::keys::Action;
use crate::domain::conversation::search::Search;
use crate::domain::conversation::{Call, CallKind, Content, EntryId, Excerpt, Query};
use crate::text::escape::printable;
use crate::text::units::count;
use crate::tui::app::{App, Focus, Request};
use crate::tui::detail::state::View;
use crate::tui::layer::UiLayer;
use crate::tui::search::Direction;

impl App {
    fn conversation_on_screen(&self) -> Option<&OpenConversation> {
        let is_shown = self.view() == Some(View::Conversation) && !self.layers.has(UiLayer::Page);
        self.conversation.open().filter(|_| is_shown)
    }

    /// The place of the cursor, which is drawn only while the user reads.
    fn visible_cursor(&self) -> Option<Place> {
        self.conversation_on_screen().filter(|_| matches!(self.focus, Focus::Reading))?;
        self.conversation_cursor()
    }

    fn subagent_call_at_cursor(&self) -> Option<&Call> {
        let place = self.visible_cursor().filter(|place| place.part == Part::Head)?;
        self.conversation.layout.entry(place.entry)?.content.call().filter(|call| call.subagent.is_some())
    }

    /// The titles of the subagents that are open, from the session's own to the one on screen.
    pub(crate) fn open_subagents(&self) -> Vec<&str> {
        let stack = self.conversation_on_screen().map_or(&[][..], |_| &self.conversation.stack);
        stack.iter().filter_map(|open| open.title.as_deref()).collect()
    }

    pub(crate) fn conversation_action_label(&self, action: Action) -> Option<&'static str> {
        let (open, layout) = (self.conversation_on_screen()?, &self.conversation.layout);
        let is_reading = matches!(self.focus, Focus::Reading);
        Some(match action {
            Action::Back if open.title.is_some() => "back",
            Action::Read if self.subagent_call_at_cursor().is_some() => "open",
            Action::Read => {
                let id =
                    self.visible_cursor().map(|place| place.entry).filter(|id| layout.is_foldable(*id))?;
                if open.folds.is_open(id) { "fold" } else { "unfold" }
            }
            Action::FoldAll if open.folds.are_all_open => "fold all",
            Action::FoldAll if layout.has_folds() => "unfold all",
            Action::Copy if self.text_to_copy().is_some() => "copy",
            Action::Filter if is_reading => "search",
            Action::FindNext if !open.page.as_ref()?.matches.is_empty() => "next match",
            Action::FindPrevious if !open.page.as_ref()?.matches.is_empty() => "previous match",
            Action::First | Action::Last
                if open.page.as_ref().is_some_and(|page| page.entries.is_empty()) =>
            {
                return None;
            }
            Action::First if is_reading => "start",
            Action::Last if is_reading => "end",
            _ => return None,
        })
    }

    pub(crate) fn act_in_conversation(&mut self, action: Action) -> Option<Request> {
        let (cursor, follows_end) = (self.conversation_cursor(), self.follows_conversation_end());
        let head = cursor.map(|cursor| Place { part: Part::Head, ..cursor });
        match action {
            Action::Copy => return self.copy_from_conversation(),
            Action::Filter => self.ask_for_search(|app, text| _ = app.search_conversation(text)),
            Action::Read if self.subagent_call_at_cursor().is_some() => self.open_subagent(cursor?)?,
            Action::Back => drop(self.conversation.stack.pop()),
            _ => {
                let is_reading = matches!(self.focus, Focus::Reading);
                let open = self.conversation.open_mut()?;
                match action {
                    Action::Read => {
                        open.folds.toggle(head?.entry);
                        open.goal = head.map(Goal::Entry);
                    }
                    Action::FoldAll => {
                        open.folds.toggle_all();
                        open.goal = head.map(Goal::Entry).filter(|_| is_reading && !follows_end);
                    }
                    Action::First => {
                        (open.query.around, open.goal) = (Some(EntryId::default()), Some(Goal::Start))
                    }
                    Action::Last => (open.query.around, open.goal) = (None, Some(Goal::End)),
                    _ => {
                        // The cursor has not moved yet if the page of the last match is still being loaded.
                        let from = match open.goal {
                            Some(Goal::Match(id) | Goal::Search(_, id)) => id,
                            _ => cursor?.entry,
                        };
                        open.goal = Some(Goal::Search(Direction::of(action), from));
                    }
                }
            }
        }
        self.conversation.open_mut()?.has_changed = true;
        None
    }

    fn search_conversation(&mut self, text: &str) -> Option<()> {
        let from = self.conversation_cursor().map_or_else(EntryId::default, |cursor| cursor.entry);
        let open = self.conversation.open_mut()?;
        open.query.search = (!text.is_empty()).then(|| Search::Phrase(text.to_owned()));
        open.goal = Some(Goal::Search(Direction::Nearest, from)).filter(|_| !text.is_empty());
        open.goal.is_some().then(|| self.notify("Searching…"))
    }

    fn open_subagent(&mut self, cursor: Place) -> Option<()> {
        let call = self.subagent_call_at_cursor()?;
        let query = Query { subagent: call.subagent.clone(), ..Query::latest(self.selected()?.key.clone()) };
        // A running subagent opens at its end, where its latest entries are.
        let subagent = match call.outcome.is_open() {
            true => OpenConversation::new(query, Goal::End),
            false => OpenConversation::new(Query { around: Some(EntryId::default()), ..query }, Goal::Start),
        };
        let title = Some(if call.subject.is_empty() { call.title() } else { call.subject.clone() });
        self.conversation.open_mut()?.goal = Some(Goal::Return(cursor, self.pane.scroll.top()));
        self.conversation.stack.push(OpenConversation { title, ..subagent });
        Some(())
    }

    /// The source text of the message under the cursor, or of the agent's last message if there is no cursor.
    pub fn message_under_cursor(&self) -> Option<String> {
        let (name, text) = self.text_to_copy()?;
        matches!(name, "message" | "last reply" | "report").then(|| text.to_text())
    }

    /// What the cursor is on, as a noun and its text.
    fn text_to_copy(&self) -> Option<(&'static str, Source<'_>)> {
        let Some(cursor) = self.visible_cursor() else {
            let mut entries = self.conversation.open()?.page.as_ref()?.entries.iter().rev();
            return entries.find_map(|entry| match &entry.content {
                Content::Reply(message) => Some(("last reply", Source::Excerpt(message))),
                _ => None,
            });
        };
        Some(match (&self.conversation.layout.entry(cursor.entry)?.content, cursor.part) {
            (Content::Prompt(message) | Content::Reply(message), _) => ("message", Source::Excerpt(message)),
            (Content::Note(text) | Content::Failure(text), _) => ("line", Source::Line(text)),
            (Content::Call(call), Part::Diff(index)) => {
                ("diff", Source::Excerpt(&call.diffs.get(index)?.lines))
            }
            (Content::Call(call), Part::Output) => (
                if call.kind == CallKind::Report { "report" } else { "output" },
                Source::Excerpt(&call.output),
            ),
            (Content::Call(call), Part::Head) => match call.kind {
                _ if call.input.text.is_empty() => {
                    ("line", Source::Line(Some(&call.subject).filter(|own| !own.is_empty())?))
                }
                CallKind::Command | CallKind::UserCommand => ("command", Source::Excerpt(&call.input)),
                CallKind::Tool | CallKind::Report => ("call's input", Source::Excerpt(&call.input)),
            },
        })
    }

    fn copy_from_conversation(&self) -> Option<Request> {
        let (name, source) = self.text_to_copy()?;
        let part = if matches!(source, Source::Excerpt(text) if !text.is_whole()) {
            "the loaded part of "
        } else {
            ""
        };
        let text = source.to_text();
        let what = format!("{part}the {name} ({})", count(text.lines().count(), "line"));
        Some(Request::Copy { what, text })
    }
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Excerpt(&'a Excerpt),
    Line(&'a str),
}

impl Source<'_> {
    /// Escapes are removed, because the text may be pasted into a terminal.
    fn to_text(self) -> String {
        printable(match self {
            Self::Excerpt(excerpt) => &excerpt.text,
            Self::Line(line) => line,
        })
    }
}
