//! Says why a key cannot act, so that no key press passes in silence.

use super::app::{App, Focus};
use super::detail::state::View;
use super::layer::UiLayer;
use crate::config::keys::{Action, KeyScope};
use crate::domain::inbox::decision::Kind;

impl App {
    /// Why the action would do nothing now, or `None` if it would act.
    pub(super) fn why_not(&self, action: Action) -> Option<String> {
        if self.can(action) {
            return None;
        }
        let key = |action| self.keymap.label(action).unwrap_or_else(|| format!("`{}`", action.name()));
        let (screen, is_for_sessions) = (self.layers.screen(), action.screen() == KeyScope::Sessions);
        Some(match action {
            Action::Problems => "Everything could be read".to_owned(),
            _ if let Some(why) = self.why_not_on_worktrees(action) => why.to_owned(),
            _ if let Some(why) = self.why_not_on_pull_request(action) => why,
            _ if screen == UiLayer::Page => format!("Close this page first, with {}", key(Action::Back)),
            _ if screen == UiLayer::Instructions && is_for_sessions => {
                format!("That works on the Sessions screen; {} goes there", key(Action::Instructions))
            }
            _ if let Some(screen) = self.instructions() => screen.why_not(action, &key),
            _ if action.screen() == KeyScope::Instructions => {
                format!("That works on the Instructions screen; {} goes there", key(Action::Instructions))
            }
            _ if screen == UiLayer::History && is_for_live_sessions(action) => {
                format!("That works on live sessions; {} goes back to them", key(Action::History))
            }
            _ => self.why_not_on_sessions(action, &key),
        })
    }

    fn why_not_on_sessions(&self, action: Action, key: &dyn Fn(Action) -> String) -> String {
        use Action::*;
        let (session, decision) = (self.selected(), self.card().map(|card| &card.decision));
        let in_view =
            |view: &str| format!("That works in the {view} view; {} changes the view", key(NextView));
        let is_reading = matches!(self.focus, Focus::Reading);
        match action {
            Demo => "The demo opens here only when no session is running; `ostler demo` always does",
            Recap => "Nothing has happened while you were away",
            Hosts => "No other machine is listed; add one under [hosts] in the config",
            NextWaiting if self.list.inbox().is_empty() => "Nobody needs you",
            NextWaiting => "No other decision is waiting",
            Resume => return format!("No session was lost; {} finds a past one to resume", key(History)),
            SetUp => "Answering is already set up",
            TakeKeys => return format!("No keys are being passed; {} starts that", key(PassKeys)),
            Back => return format!("There is nothing to go back to; {} quits", key(Quit)),
            FoldProject | OnlyProject | HideIdle | Sort if is_reading => {
                return format!("That works in the list; {} goes back to it", key(Back));
            }
            FoldProject if session.is_some() => "Projects fold only in the list by project, with no filter",
            _ if self.list.folded_project().is_some() && self.layers.screen() == UiLayer::Sessions => {
                return format!("This project is folded; {} unfolds it", key(Read));
            }
            Broadcast => self.why_not_steer(action),
            _ if session.is_none() => "No session is selected",
            Interrupt | Queue | MarkSession => self.why_not_steer(action),
            Reply | Prompts | Open | PassKeys if session.is_some_and(|session| session.cycle.is_some()) => {
                "A cycle takes no messages and has no pane"
            }
            Approve | ApproveWith | Reject | Dismiss | Snooze | HandBack if decision.is_none() => {
                return format!("This session asks nothing; {} writes to it", key(Reply));
            }
            Approve | ApproveWith | Reject
                if let Some(why) = decision.and_then(|one| one.why_unanswerable()) =>
            {
                return why;
            }
            Approve | ApproveWith | Reject if decision.is_some_and(|one| one.kind() == Kind::Question) => {
                return format!("Choose an answer with a digit, or write your own with {}", key(Reply));
            }
            ApproveWith if self.can(Approve) => {
                return format!("This request has only a plain yes, {}", key(Approve));
            }
            Approve | ApproveWith | Reject if decision.is_some_and(|one| one.can_be_dismissed()) => {
                return format!(
                    "That is no answer to this card; {} replies and {} dismisses it",
                    key(Reply),
                    key(Dismiss)
                );
            }
            Dismiss => {
                return format!(
                    "The agent is blocked until you answer; {} hides the card for a while",
                    key(Snooze)
                );
            }
            Snooze => "This card does not wait for you",
            HandBack => "No dialog is being held back",
            Prompts if self.inbox.prompts.is_empty() => "No prompts are saved; add `prompts` to the config",
            Prompts | Reply => "Answer the session's request first",
            Down | Up | First | Last if !is_reading => "There is no other row",
            Down | Up | First | Last | PageDown | PageUp => "The whole view is on screen",
            Read => "There is nothing to open here",
            Comment => "Comments go on a plan or a diff; open one in the Plan or Changes view",
            SendComments if decision.is_some_and(|one| one.kind() == Kind::Plan) => {
                return format!(
                    "Comments on a waiting plan go with your answer, {} or {}",
                    key(Approve),
                    key(Reject)
                );
            }
            SendComments => "There is no comment to send",
            Review if session.is_some_and(|session| session.cycle.is_some()) => "A cycle cannot be reviewed",
            Review => "The session's transcript is still being read",
            NextFinding | Overrule => {
                return format!("There are no findings; {} starts a review", key(Review));
            }
            Outline | Filter if !is_reading => return format!("Start reading first, with {}", key(Read)),
            Outline => "This view has no headings",
            Filter => "This view cannot be searched",
            FindNext | FindPrevious => return format!("Search first, with {} while reading", key(Filter)),
            FoldAll | Copy if self.view() != Some(View::Conversation) => return in_view("Conversation"),
            FoldAll => "No call here has output to fold",
            Copy => "There is nothing to copy here",
            Lock => "There is no approved plan file that needs locking",
            Principle => "A principle starts from a message in the Conversation view, or from a ruling",
            EditOutside => "There is no plan file or handoff note on screen",
            NextHunk | PreviousHunk if self.document_on_screen().is_some_and(|own| own.plan.is_some()) => {
                "This plan has no changes since a version that you read"
            }
            NextHunk | PreviousHunk | NextFile | PreviousFile | MarkRead | SinceLastLook | SideBySide => {
                if self.view() != Some(View::Changes) {
                    return in_view("Changes");
                }
                self.why_not_on_changes()
            }
            Adopt => return self.why_not_adopt(),
            Verify if session.is_some_and(|session| session.cycle.is_some()) => "A cycle runs its own tests",
            Verify => "This session's transcript is still being read",
            Rename => "A cycle cannot be renamed",
            Handoff => "This session has no transcript yet",
            Continue => {
                return format!(
                    "A fresh session needs a note, a plan or a ruling; {} asks for a note",
                    key(Handoff)
                );
            }
            Gates => "This project has no gates in the config",
            _ => "That does nothing for this session now",
        }
        .to_owned()
    }
}

fn is_for_live_sessions(action: Action) -> bool {
    use Action::*;
    let answers = [
        Approve,
        ApproveWith,
        Reject,
        Reply,
        Prompts,
        Dismiss,
        Snooze,
        Open,
        HandBack,
        SetUp,
        NextWaiting,
        PassKeys,
    ];
    let steering = [Interrupt, Queue, MarkSession, Broadcast, Stop, Handoff, Continue, Rename, Adopt];
    let checks = [Comment, SendComments, Lock, EditOutside, Gates, Verify, Review, NextFinding, Overrule];
    let others = [PullRequest, Merge, FoldProject, OnlyProject, HideIdle, Sort, Demo];
    [&answers[..], &steering, &checks, &others].iter().any(|group| group.contains(&action))
}
