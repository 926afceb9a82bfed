//! The dashboard's state, and how updates from the engine change it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use chrono::{DateTime, FixedOffset};
use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use super::Exit;
use super::conversation::state::ConversationState;
use super::detail::state::{DetailPanel, View};
use super::evidence::state::EvidenceState;
use super::history::state::{History, Presence, Search};
use super::inbox::state::{Drawn, Inbox};
use super::instructions::host_files::HostEdit;
use super::layer::{Layers, UiLayer};
use super::lifecycle::new_session::NewSession;
use super::live::state::LiveState;
use super::notice::Notice;
use super::plan::state::Reader;
use super::sessions::state::List;
use super::syntax::{Colours, Highlighter, Snippet};
use super::widgets::{Division, Field, Targets};
use super::worktrees::state::WorktreesState;
use crate::config::keys::{KeyScope, Keymap};
use crate::config::{Config, UiConfig};
use crate::domain::identity::{DraftKey, Home, SessionKey};
use crate::domain::launch::Program;
use crate::domain::session::Session;
use crate::domain::session::detail::Detail;
use crate::domain::snapshot::Snapshot;
use crate::protocol::instructions::InstructionsCommand;
use crate::protocol::{Alert, Command, Failure, FailureKind, Outcome, Reply, Update};
use crate::text::units::elapsed;

/// Whether the dashboard shows real sessions or the demo.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    Real,
    Demo,
    /// The demo was opened from the real dashboard, and quitting it returns there.
    DemoOnRequest,
}

/// An action that the app asks the event loop to perform.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Exit(Exit),
    Suspend,
    Redraw,
    /// Open the text in the user's editor, and give the result to [`App::edited`].
    Edit(String),
    /// Open the file in the user's editor. `line` counts from 1.
    EditFile {
        path: PathBuf,
        line: usize,
    },
    /// Open a copy of a host's file in the user's editor, and give the result to [`App::copy_edited`].
    EditCopy {
        text: String,
        line: usize,
        is_markdown: bool,
    },
    Attach(Program),
    /// Set `theme` in this config file.
    SaveTheme {
        file: PathBuf,
        name: String,
    },
    /// Write this escape sequence to the terminal.
    Emit(String),
    /// Copy a message that could not be delivered, and show `reason` to the user.
    CopyUndelivered {
        reason: String,
        text: String,
    },
    /// Copy `text` because the user asked for it. `what` names it, as in `the command`.
    Copy {
        what: String,
        text: String,
    },
}

/// The part of the screen that receives key presses.
#[derive(Clone, Copy, Debug)]
pub(super) enum Focus {
    List,
    Filter,
    /// The selected session's pane, which then fills the screen.
    Reading,
}

pub struct App {
    pub(super) ui: UiConfig,
    pub(super) keymap: Keymap,
    pub(super) data: Data,
    pub(super) now: DateTime<FixedOffset>,
    pub(super) layers: Layers,
    pub(super) list: List,
    pub(super) marked: std::collections::BTreeSet<SessionKey>,
    pub(super) inbox: Inbox,
    pub(super) pane: DetailPanel,
    pub(super) conversation: ConversationState,
    pub(super) live: LiveState,
    pub(super) reader: Reader,
    pub(super) evidence: EvidenceState,
    pub(super) highlighter: Highlighter,
    pub(super) search: Search,
    pub(super) worktrees: WorktreesState,
    pub(super) new_session: NewSession,
    pub(super) presence: Presence,
    pub(super) notice: Option<Notice>,
    /// Drafts typed in this dashboard. The snapshot's copies lag behind them.
    pub(super) drafts: BTreeMap<DraftKey, String>,
    /// Whether ostler runs in a tmux popup, where switching to a pane also quits the dashboard.
    is_popup: bool,
    pub(super) homes: Vec<Home>,
    pub(super) host_edit: Option<HostEdit>,
    /// The folder in which ostler was started.
    pub(super) folder: PathBuf,
    commands: Vec<Command>,
    /// The session whose detail the engine was last asked for.
    followed: Option<SessionKey>,
    /// Whether the cursor is to go to the session that is being started. Moving the cursor cancels that.
    pub(super) follows_launch: bool,
    pub(super) has_had_input: bool,
    pub(super) focus: Focus,
    pub(super) split: Division,
    /// The clickable areas of the last frame.
    pub(super) targets: Targets,
    pub(super) dirty: bool,
}

impl App {
    pub fn new(config: &Config, data: Data, now: DateTime<FixedOffset>) -> Self {
        Self {
            ui: config.ui.clone(),
            keymap: config.keymap.clone(),
            data,
            now,
            layers: Layers::default(),
            list: List::default(),
            marked: Default::default(),
            inbox: Inbox { prompts: config.prompts.clone(), ..Inbox::default() },
            pane: DetailPanel::default(),
            conversation: ConversationState::default(),
            live: LiveState::default(),
            reader: Reader::default(),
            evidence: EvidenceState::default(),
            highlighter: Highlighter::default(),
            search: Search::default(),
            worktrees: WorktreesState::default(),
            new_session: NewSession::default(),
            presence: Presence::default(),
            notice: None,
            drafts: BTreeMap::new(),
            is_popup: config.engine.terminal_info.is_popup(),
            homes: config.engine.homes.clone(),
            host_edit: None,
            folder: config.engine.terminal_info.folder.clone().unwrap_or_else(|| config.ui.user_home.clone()),
            commands: Vec::new(),
            followed: None,
            follows_launch: false,
            has_had_input: false,
            focus: Focus::List,
            split: Division::default(),
            targets: Targets::default(),
            dirty: true,
        }
    }

    pub fn selected(&self) -> Option<&Session> {
        self.layers.get::<History>().map_or_else(|| self.list.selected(), |history| history.session.as_ref())
    }

    pub(super) fn view(&self) -> Option<View> {
        let session = self.selected().filter(|_| !self.layers.has(UiLayer::Instructions))?;
        Some(self.pane.view(session, self.card().is_some()))
    }

    pub fn needs_drawing(&self) -> bool {
        self.dirty
    }

    /// Draws a frame. Returns the terminal cursor's position while the user types a filter or search.
    pub fn draw(&mut self, buffer: &mut Buffer) -> Option<Position> {
        self.dirty = false;
        self.inbox.card.iter_mut().for_each(|card| card.drawn = Drawn::Not);
        self.highlighter.start_frame();
        super::frame::draw(self, buffer)
    }

    /// The code that the last frame drew without its syntax colours.
    pub fn uncoloured(&self) -> Vec<Arc<Snippet>> {
        self.highlighter.uncoloured()
    }

    pub fn add_colours(&mut self, colours: Vec<Colours>) {
        self.highlighter.add(colours);
        self.dirty = true;
    }

    pub fn title(&self) -> String {
        match self.list.snapshot.needing_user() {
            0 => "ostler".to_owned(),
            count => format!("({count}) ostler"),
        }
    }

    /// Takes the commands that are queued for the engine.
    pub fn take_commands(&mut self) -> Vec<Command> {
        let selected = self.selected().map(|session| session.key.clone());
        if std::mem::replace(&mut self.followed, selected.clone()) != selected {
            self.commands.push(Command::Select(selected));
        }
        self.sync_conversation_query();
        self.sync_worktrees_query();
        self.sync_live_query();
        std::mem::take(&mut self.commands)
    }

    pub(super) fn issue_instructions(&mut self, command: InstructionsCommand) {
        self.issue(Command::Instructions(command));
    }

    pub(super) fn mark_dirty(&mut self) {
        self.dirty = true;
    }

    pub fn screen(&self) -> KeyScope {
        if self.layers.has(UiLayer::Instructions) { KeyScope::Instructions } else { KeyScope::Sessions }
    }

    pub(super) fn issue(&mut self, command: Command) {
        self.move_on_after(&command);
        if matches!(command, Command::Launch(_)) {
            self.hint("Starting…");
            self.follows_launch = true;
        }
        self.commands.push(command);
    }

    pub fn update(&mut self, update: Update) -> Option<Request> {
        match update {
            Update::Snapshot(snapshot) => self.show_snapshot(snapshot),
            Update::Detail(detail) => self.show_detail(detail),
            Update::Conversation(page) => self.show_conversation_page(page),
            Update::Screen(screen) => self.show_live_screen(screen),
            Update::Found(findings) => self.take_findings(findings),
            Update::Worktrees(update) => self.on_worktrees(update),
            Update::Instructions(update) => return self.on_instructions_update(update),
            Update::Alert(Alert::Escape(escape)) => return Some(Request::Emit(escape)),
            Update::Alert(Alert::Line { .. }) => {}
            Update::Reply(_, reply) => return self.on_reply(reply),
        }
        None
    }

    fn on_reply(&mut self, reply: Reply) -> Option<Request> {
        if reply.is_err() {
            self.return_to_refused();
        }
        match reply {
            Ok(Outcome::Started { session, report }) => {
                self.notify(&report);
                let is_at_list = self.layers.top() == UiLayer::Sessions && matches!(self.focus, Focus::List);
                if self.follows_launch && is_at_list {
                    self.go_to_session(&session);
                    self.sync_card(false);
                    self.sync_evidence_query();
                }
            }
            Ok(Outcome::Done(text)) => self.notify(&text),
            Ok(Outcome::Each(results)) => self.show_results(&results),
            Ok(Outcome::Proposed(proposals)) => {
                self.confirm_launch(&proposals);
                self.dirty = true;
            }
            Ok(Outcome::TestCommandOffered(session, command)) => self.offer_test_command(session, command),
            Ok(Outcome::NewSession(reply)) => self.on_form_reply(reply),
            Ok(Outcome::Attach(program)) => return Some(Request::Attach(program)),
            Ok(Outcome::Switched) => return self.is_popup.then_some(Request::Exit(Exit::Quit)),
            Err(Failure { kind: FailureKind::NoRoute { text }, message, .. }) => {
                return Some(Request::CopyUndelivered { reason: message, text });
            }
            // Open the menu only if no dialog is open, or it would capture keys that the user is typing.
            Err(Failure { kind: FailureKind::Held { pane }, message, .. })
                if !self.layers.has(UiLayer::Dialog) =>
            {
                let choices = vec![("Open the session's pane".to_owned(), vec![Command::OpenPane(*pane)])];
                self.offer(message, Vec::new(), choices);
                (self.notice, self.dirty) = (None, true);
            }
            Err(Failure { kind: FailureKind::Held { pane }, message, .. }) => {
                self.show_error(&format!("{message}, in {} pane {}", pane.terminal, pane.id))
            }
            Err(failure) => self.show_error(&failure.to_string()),
        }
        None
    }

    pub fn edited(&mut self, text: &str) {
        if !self.layers.has(UiLayer::Dialog) {
            self.on_plan_edited(text);
        }
        self.change_text(|field| {
            *field = Field::new("");
            field.paste(text);
            true
        });
    }

    fn show_snapshot(&mut self, snapshot: Arc<Snapshot>) {
        // Once the engine has a draft, use its copy: the engine clears sent text and adds back refused text.
        let earlier = &self.list.snapshot.drafts;
        self.drafts.retain(|key, text| earlier.get(&key.stored()).map_or("", String::as_str) != text);
        // The first requests are known only once the transcripts have been read.
        let is_starting = !self.has_had_input && self.list.snapshot.is_loading();
        self.revise_notice_about_hosts(&snapshot);
        self.list.show(snapshot.with_ended_rows());
        if is_starting {
            self.list.move_to(0);
        }
        self.move_to_follow_up();
        self.sync_card(!self.list.is_loaded);
        if self.selected().is_none() && matches!(self.focus, Focus::Reading) {
            self.focus = Focus::List;
        }
        (self.list.is_loaded, self.dirty) = (true, true);
        self.sync_evidence_query();
    }

    fn show_detail(&mut self, detail: Arc<Detail>) {
        if let (Some(History { session: Some(shown), .. }), Some(read)) =
            (self.layers.get_mut(), &detail.past)
            && shown.key == read.key
        {
            shown.clone_from(read);
        }
        self.pane.set_detail(detail);
        self.dirty = true;
    }

    pub fn set_time(&mut self, now: DateTime<FixedOffset>) {
        let (before, after) = (std::mem::replace(&mut self.now, now).to_utc(), now.to_utc());
        self.dirty |= self.notice.take_if(|notice| notice.has_expired(after)).is_some();
        let done = self.card().and_then(|card| Some(card.decision.done.as_ref()?.at));
        let waits = self.list.inbox().iter().map(|decision| decision.since).chain([done]);
        let waits = waits.chain(self.list.snapshot.hosts.iter().map(|host| host.stale_since));
        let quotas = self.list.snapshot.quotas.iter();
        let figures = quotas.clone().filter(|quota| quota.age(after).is_some()).map(|quota| quota.as_of);
        let pulls = self.list.sessions().filter_map(|session| session.pull_request.as_ref());
        let figures = figures.chain(pulls.map(|pull| pull.age(after).and(Some(pull.as_of))));
        let mut times =
            self.list.sessions().map(|session| session.status.since).chain(waits).chain(figures).flatten();
        let mut windows = quotas.flat_map(|quota| &quota.windows);
        let has_changed = times.any(|since| elapsed(before - since) != elapsed(after - since))
            || windows.any(|window| window.is_current(before) != window.is_current(after));
        drop(times);
        self.dirty |= has_changed;
    }
}
