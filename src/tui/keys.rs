//! Dispatches key presses, pastes and mouse events to actions.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::Exit;
use super::app::{App, Data, Focus, Request};
use super::detail::state::View;
use super::dialog::state::{InputKind, digit};
use super::history::state::History;
use super::layer::UiLayer;
use super::pages::state::{OpenPage, Page};
use super::widgets::document::Link;
use super::widgets::{Scroll, Target};
use crate::config::keys::{Action, Key, KeyScope};
use crate::domain::evidence::checklist::CheckTopic;
use crate::text::escape::sanitize;

pub(super) const WHEEL_ROWS: isize = 3;

#[derive(PartialEq, Eq)]
enum TextInput {
    Dialog,
    Editor,
    Filter,
}

pub fn is_interrupt(event: &Event) -> bool {
    event
        .as_key_event()
        .is_some_and(|key| (key.code, key.modifiers) == (KeyCode::Char('c'), KeyModifiers::CONTROL))
}

/// Whether the event only changes the text of a field.
pub fn is_text(event: &Event) -> bool {
    let is_plain = |key: KeyEvent| {
        (key.modifiers - KeyModifiers::SHIFT).is_empty()
            && matches!(key.code, KeyCode::Char(_) | KeyCode::Backspace)
    };
    event.is_paste() || event.as_key_event().is_some_and(is_plain)
}

impl App {
    pub fn handle(&mut self, event: Event) -> Option<Request> {
        self.mark_dirty();
        self.note_input_on_changes();
        self.note_reading();
        let is_click = matches!(event, Event::Mouse(MouseEvent { kind: MouseEventKind::Down(_), .. }));
        if is_click || matches!(event, Event::Key(_) | Event::Paste(_)) {
            self.note_presence();
            self.host_edit = None;
            (self.inbox.flow.last, self.has_had_input) = (None, true);
            self.inbox.key_repeat.record(&event, self.now.to_utc());
        }
        if self.is_passing() {
            self.pass(event);
            return None;
        }
        let request = match event {
            _ if self.layers.has(UiLayer::Palette) && !is_interrupt(&event) => self.handle_in_palette(event),
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.notice.take_if(|notice| notice.is_refusal());
                let (earlier, was_open) = (
                    self.notice.as_ref().map(|notice| notice.text.clone()),
                    self.layers.has(UiLayer::Dialog),
                );
                let request = self.press(key);
                // Clear an older notice when a dialog opens, or it would seem to be about that dialog.
                self.notice.take_if(|notice| {
                    Some(&notice.text) == earlier.as_ref() && !was_open && self.layers.has(UiLayer::Dialog)
                });
                request
            }
            Event::Mouse(mouse) => self.handle_mouse(mouse),
            Event::Paste(text) => {
                self.change_text(|field| field.paste(&text));
                match self.text_input() {
                    Some(TextInput::Editor) => self.paste_in_editor(&text),
                    Some(TextInput::Filter) => self.edit_filter(|filter| filter.push_str(&sanitize(&text))),
                    _ => {}
                }
                None
            }
            _ => None,
        };
        self.sync_card(true);
        self.note_reading();
        self.sync_history_query(self.has_form() || self.page() == Some(Page::Usage));
        self.sync_evidence_query();
        request
    }

    fn press(&mut self, key: KeyEvent) -> Option<Request> {
        if is_interrupt(&Event::Key(key)) {
            return Some(Request::Exit(Exit::Quit));
        }
        match self.text_input() {
            Some(TextInput::Dialog) => return self.press_in_dialog(key),
            Some(TextInput::Editor) => return self.press_in_editor(key),
            Some(TextInput::Filter) if self.type_in_filter(key) => return None,
            None if self.press_in_help(key) => return None,
            _ => {}
        }
        match self.keymap.action(key, self.screen()) {
            Some(action) => self.act(action),
            None => {
                let Some(digit) = digit(key).filter(|_| self.layers.top() < UiLayer::Instructions) else {
                    let help = self.keymap.label(Action::Help).map(|help| format!("; {help} lists the keys"));
                    self.hint(&format!(
                        "{} does nothing here{}",
                        Key::from(key).label(),
                        help.unwrap_or_default()
                    ));
                    return None;
                };
                match CheckTopic::ALL.get(digit).filter(|_| self.checklist_has_digits()) {
                    Some(topic) => self.follow_link(Link::Topic(*topic)),
                    None => self.choose_option(digit)?,
                }
                None
            }
        }
    }

    /// Whether keys go to a dialog, the editor, the filter or an agent, instead of triggering actions.
    pub fn takes_text(&self) -> bool {
        self.is_passing() || self.text_input().is_some()
    }

    /// Whether typed text goes to a field that is stored.
    pub(super) fn is_writing(&self) -> bool {
        match self.text_input() {
            Some(TextInput::Dialog) => {
                self.has_form()
                    || matches!(self.input_kind(), Some(InputKind::Message(..) | InputKind::Comment(..)))
            }
            other => other == Some(TextInput::Editor),
        }
    }

    fn text_input(&self) -> Option<TextInput> {
        match (self.layers.top(), self.focus) {
            (UiLayer::Dialog | UiLayer::Palette, _) => Some(TextInput::Dialog),
            _ if self.is_editing() => Some(TextInput::Editor),
            (top, Focus::Filter) if top < UiLayer::Page => Some(TextInput::Filter),
            _ => None,
        }
    }

    /// The key bar's label for an action on the list or on the selected session, if the action applies now.
    pub(super) fn feature_action_label(&self, action: Action) -> Option<&'static str> {
        self.list_action_label(action)
            .or(self.steering_action_label(action))
            .or(self.live_action_label(action))
            .or(self.conversation_action_label(action))
            .or((action == Action::Principle).then(|| self.principle_source()).flatten().map(|_| "principle"))
            .or(self.review_action_label(action))
            .or(self.plan_action_label(action))
            .or(self.lifecycle_action_label(action))
            .or(self.verify_action_label(action))
            .or(self.evidence_action_label(action))
    }

    /// Whether the action would do anything now. The key bar lists only those that would.
    pub(super) fn can(&self, action: Action) -> bool {
        let (covered, in_history) =
            (self.layers.screen() == UiLayer::Page, self.layers.has(UiLayer::History));
        let reading = matches!(self.focus, Focus::Reading);
        let scrolls = self.layers.get::<OpenPage>().map_or_else(
            || self.selected().is_some() && self.pane.scroll.overflows(),
            |open| open.scroll.overflows(),
        );
        let snapshot = &self.list.snapshot;
        match action {
            Action::Help | Action::Redraw | Action::Suspend | Action::Quit => true,
            Action::Palette | Action::Theme => true,
            Action::MoreList | Action::MoreDetail => !covered,
            Action::Problems => !snapshot.problems.is_empty(),
            _ if self.needs_live_session(action) => false,
            _ if self.pull_request_action_label(action).is_some() => true,
            _ if self.worktree_action_label(action).is_some() => true,
            _ if let Some(screen) = self.instructions().filter(|_| !covered) => {
                action.screen() != KeyScope::Sessions && screen.can(action)
            }
            _ if !covered && self.feature_action_label(action).is_some() => true,
            Action::Usage => true,
            Action::Recap => self.recap().is_some(),
            Action::Hosts => !covered && !snapshot.hosts.is_empty(),
            Action::History => !covered,
            Action::Back if in_history || self.presence.recap.is_some() => true,
            Action::Filter if in_history => !covered && !reading,
            Action::NextWaiting | Action::Demo if in_history => false,
            Action::Down | Action::Up | Action::First | Action::Last if covered || reading => {
                scrolls
                    || (self.is_reading_document()
                        && self.document_on_screen().is_some_and(|own| own.stops.len() > 1))
            }
            Action::Down | Action::Up | Action::First | Action::Last => {
                (if in_history { self.hits().len() } else { self.list.rows() }) > 1
            }
            Action::PageDown | Action::PageUp => scrolls,
            Action::NextWaiting => !covered && self.list.next_waiting().is_some(),
            Action::NextView | Action::PreviousView => !covered && self.selected().is_some(),
            Action::Read => !covered && !reading && self.selected().is_some(),
            Action::Back => {
                covered
                    || self.card().is_some_and(|card| card.form.current > 0)
                    || !matches!(self.focus, Focus::List)
                    || self.list.arrangement().is_narrowed()
            }
            Action::Filter => !covered && !reading && !snapshot.sessions.is_empty(),
            Action::Demo => !covered && self.data == Data::Real && snapshot.sessions.is_empty(),
            Action::Instructions => !covered,
            _ => !covered && self.inbox_action_label(action).is_some(),
        }
    }

    pub(super) fn act(&mut self, action: Action) -> Option<Request> {
        let screen = self.layers.screen();
        let covered = screen == UiLayer::Page;
        // The action is still tried: `can` may be a frame out of date, and some keys have a more exact refusal.
        if let Some(why) =
            self.why_not(action).filter(|_| !self.inbox.key_repeat.is_repeating() || self.card().is_none())
        {
            self.hint(&why);
        }
        match action {
            Action::Redraw => return Some(Request::Redraw),
            Action::Suspend => return Some(Request::Suspend),
            Action::Help => self.toggle_page(Page::Help),
            Action::Palette => self.open_palette(),
            Action::Theme => self.open_theme_picker(),
            Action::MoreList | Action::MoreDetail if covered => {}
            Action::MoreList => {
                (!self.split.shift(1)).then(|| self.hint("The list has all the room that it can get"))?
            }
            Action::MoreDetail => {
                (!self.split.shift(-1)).then(|| self.hint("The view has all the room that it can get"))?
            }
            Action::Problems => self.can(action).then(|| self.toggle_page(Page::Problems))?,
            Action::Quit if covered => self.back(),
            Action::Quit if self.data == Data::DemoOnRequest => return Some(Request::Exit(Exit::Switch)),
            Action::Quit => return Some(Request::Exit(Exit::Quit)),
            // The text box of a reply still opens, because the user starts typing right after that key.
            _ if self.needs_live_session(action) && action != Action::Reply => {}
            _ if self.pull_request_action_label(action).is_some() => self.act_on_pull_request(action)?,
            _ if self.worktree_action_label(action).is_some() => self.act_on_worktrees(action)?,
            _ if screen == UiLayer::Instructions => return self.act_on_instructions(action),
            _ if self.steering_action_label(action).is_some() => self.act_on_steering(action)?,
            _ if self.live_action_label(action).is_some() => self.start_passing()?,
            _ if self.conversation_action_label(action).is_some() => return self.act_in_conversation(action),
            Action::Principle if let Some(message) = self.principle_source() => {
                self.draft_principle_from(&message)
            }
            _ if self.list_action_label(action).is_some() => self.act_on_list(action)?,
            _ if !covered && self.review_action_label(action).is_some() => self.act_on_review(action)?,
            _ if !covered && self.plan_action_label(action).is_some() => return self.act_on_plan(action),
            _ if !covered && self.lifecycle_action_label(action).is_some() => {
                self.act_on_lifecycle(action)?
            }
            _ if self.verify_action_label(action).is_some() => self.act_on_verify(action)?,
            _ if !covered && self.evidence_action_label(action).is_some() => self.act_on_evidence(action)?,
            Action::Read if self.is_reading_document() && screen == UiLayer::Sessions => {
                return self.act_on_plan(Action::Comment);
            }
            // These skip the `can` check: it may be a frame out of date, and they are harmless when they do not apply.
            Action::Down => self.move_cursor(1),
            Action::Up => self.move_cursor(-1),
            Action::First => self.move_cursor(isize::MIN),
            Action::Last => self.move_cursor(isize::MAX),
            Action::PageDown => self.scroll().by_pages(1),
            Action::PageUp => self.scroll().by_pages(-1),
            Action::Approve
            | Action::ApproveWith
            | Action::Reject
            | Action::Reply
            | Action::Prompts
            | Action::Dismiss
            | Action::Snooze
            | Action::Open
            | Action::HandBack
            | Action::SetUp => (screen == UiLayer::Sessions).then(|| self.answer_with(action))??,
            _ if !self.can(action) => {}
            Action::NextWaiting => {
                self.select_row(self.list.next_waiting()?);
                // Return to the list, so that each card that does not fit needs its own key press to open.
                self.focus = Focus::List;
            }
            Action::NextView => self.pane.switch_view(&self.selected()?.clone(), self.card().is_some(), 1),
            Action::PreviousView => {
                self.pane.switch_view(&self.selected()?.clone(), self.card().is_some(), -1)
            }
            Action::Read => self.focus = Focus::Reading,
            Action::Back => self.back(),
            Action::Filter => self.focus = Focus::Filter,
            Action::Instructions => self.open_instructions()?,
            Action::Usage => self.toggle_page(Page::Usage),
            Action::Recap => self.toggle_page(Page::Recap),
            Action::Hosts => self.offer_hosts(),
            Action::History => self.toggle_history(),
            Action::Demo => return Some(Request::Exit(Exit::Switch)),
            _ => {}
        }
        None
    }

    fn move_cursor(&mut self, rows: isize) {
        match (self.layers.screen(), self.focus) {
            _ if self.is_reading_document() => self.pane.move_stop(rows),
            (UiLayer::Page, _) | (_, Focus::Reading) => self.scroll().by(rows),
            (UiLayer::History, _) => drop(self.move_in_history(|cursor| cursor.saturating_add_signed(rows))),
            _ => self.select_row(self.list.row_after(rows)),
        }
    }

    pub(super) fn scroll(&mut self) -> &mut Scroll {
        self.layers.get_mut::<OpenPage>().map_or(&mut self.pane.scroll, |open| &mut open.scroll)
    }

    pub(crate) fn back(&mut self) {
        if let Some(OpenPage { page, .. }) = self.layers.close() {
            self.presence.recap.take_if(|_| page == Page::Recap);
        } else if let Some(card) = self.inbox.card.as_mut().filter(|card| card.form.current > 0) {
            card.form.current -= 1;
        } else if !self.pane.close_file()
            && !matches!(std::mem::replace(&mut self.focus, Focus::List), Focus::Reading)
        {
            match (self.filter().is_empty(), self.layers.get()) {
                (true, Some(_)) | (_, Some(History { opened_by_link: true, .. })) => self.toggle_history(),
                (true, None) if self.presence.recap.is_some() => self.presence.recap = None,
                (true, None) => {
                    self.list.arrange(|own, _| (own.only_project, own.hides_idle) = (None, false))
                }
                (false, _) => self.edit_filter(String::clear),
            }
        }
    }

    /// Closes what covers the screen, and opens the screen if it is not open.
    pub(super) fn go_to_screen(&mut self, screen: UiLayer) {
        self.layers.close::<OpenPage>();
        if self.layers.has(UiLayer::Instructions) && screen != UiLayer::Instructions {
            self.close_instructions();
        }
        match screen {
            UiLayer::Instructions if self.layers.has(screen) => {}
            UiLayer::Instructions => {
                // A search that is being typed would keep getting the keys.
                if matches!(self.focus, Focus::Filter) {
                    self.focus = Focus::List;
                }
                self.open_instructions();
            }
            _ if self.layers.has(UiLayer::History) != (screen == UiLayer::History) => self.toggle_history(),
            _ => self.focus = Focus::List,
        }
    }

    fn handle_mouse(&mut self, mouse: MouseEvent) -> Option<Request> {
        let target = self.targets.at(Position::new(mouse.column, mouse.row))?;
        let wheel = match mouse.kind {
            MouseEventKind::ScrollDown => 1,
            MouseEventKind::ScrollUp => -1,
            MouseEventKind::Down(MouseButton::Left) => 0,
            _ => return None,
        };
        let has_dialog = self.layers.top() == UiLayer::Dialog;
        match (target, wheel) {
            (Target::Choice(choice), 0) => self.pick(choice),
            (Target::Row(row), _) if !has_dialog && self.shows_worktrees() => {
                self.point_at_worktree(row, wheel)
            }
            (Target::Row(row), _) if !has_dialog && !self.layers.has(UiLayer::Instructions) => {
                self.move_in_history(|at| if wheel == 0 { row } else { at.saturating_add_signed(wheel) })?
            }
            (Target::Row(row), 0) if !has_dialog => self.instructions_mut()?.move_to(row),
            (Target::Row(_) | Target::List | Target::Text, _)
                if self.layers.screen() == UiLayer::Instructions =>
            {
                self.instructions_mut().filter(|_| !has_dialog)?.move_by(wheel);
            }
            (Target::Link(link), 0) if !has_dialog => self.follow_link(link),
            (Target::Text | Target::Link(_), _) => self.scroll().by(wheel * WHEEL_ROWS),
            _ if has_dialog || self.is_editing() => {}
            (Target::ProjectRow(row), _) => self.point_at_project(row, wheel)?,
            (Target::Decision(id), 0) => self.select_row(self.list.row_of_decision(&id)?),
            (Target::Action(action), 0) => return self.act(action),
            (Target::Session(key), 0) => self.select_row(self.list.row_of(&key)?),
            (Target::Project(project), 0) => self.toggle_fold(project),
            (Target::Screen(screen), 0) => self.go_to_screen(screen),
            (Target::Tab(index), 0) => {
                self.pane.choose(*View::offered(self.selected()?, self.card().is_some()).get(index)?)
            }
            (Target::Session(_) | Target::Project(_) | Target::Decision(_) | Target::List, _) => {
                self.list.move_to(self.list.row_after(wheel))
            }
            (Target::Tab(_), _) => self.scroll().by(wheel * WHEEL_ROWS),
            (Target::Action(_) | Target::Screen(_) | Target::Choice(_) | Target::Row(_), _) => {}
        }
        None
    }
}
