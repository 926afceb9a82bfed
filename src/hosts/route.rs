//! Says which machine runs each command, and what becomes of it while that machine is not connected.

use crate::domain::identity::{DraftKey, SessionKey};
use crate::domain::machine::Machine;
use crate::protocol::Command;
use crate::protocol::instructions::InstructionsCommand;
use crate::protocol::new_session::NewSessionCommand;
use crate::protocol::pull_requests::PullCommand;
use crate::protocol::worktrees::{CleanTarget, WorktreeCommand};

pub enum Route {
    To(Machine, Delivery),
    /// Chooses what an engine keeps up to date. `off` goes to the machine that was chosen before, and the command
    /// is sent again after a reconnection.
    View {
        machine: Option<Machine>,
        off: Box<Command>,
    },
    /// Goes to every machine that is connected.
    Everywhere {
        is_repeated_on_connection: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// It has an effect and gets a reply. It is sent once at most, and a lost reply is reported.
    Act,
    /// It gets a reply only if it fails. Without a connection, it is refused.
    Ask,
    /// It records what the user has seen. Without a connection, it is dropped.
    Mark,
    /// It stores typed text. It is kept on this machine until the host has it.
    Text,
}

const HERE: Route = Route::To(Machine::LOCAL, Delivery::Act);

/// `paths` is the machine of a command that names only paths, or nothing.
pub fn route(command: &Command, paths: &Machine) -> Route {
    use Delivery::{Act, Ask, Mark, Text};
    let to = |session: &SessionKey, delivery| Route::To(session.machine().clone(), delivery);
    match command {
        Command::Answer { shown, .. } => to(&shown.session, Act),
        Command::Dismiss(id) | Command::Snooze(id) | Command::HandBack(id) => Route::To(id.machine(), Act),
        Command::Seen(id) => Route::To(id.machine(), Mark),
        Command::Send { session, .. }
        | Command::Open(session)
        | Command::SendComments(session)
        | Command::Lock { session, .. }
        | Command::Lift { session, .. }
        | Command::AskForHandoff(session)
        | Command::Continue(session)
        | Command::CancelAdoption(session)
        | Command::Rename { session, .. }
        | Command::Verify(session, _)
        | Command::Review { session, .. }
        | Command::Adopt { session, .. }
        | Command::Stop { session, .. } => to(session, Act),
        Command::Forget(session) | Command::PassKey(session, _) | Command::MarkFileRead { session, .. } => {
            to(session, Ask)
        }
        Command::ReadPlan { session, .. } | Command::SawFile { session, .. } => to(session, Mark),
        Command::Comment { session, .. } | Command::KeepDraft { key: DraftKey::Reply(session), .. } => {
            to(session, Text)
        }
        Command::KeepDraft { key: DraftKey::Task(home), .. } => Route::To(home.machine.clone(), Text),
        Command::KeepDraft {
            key: DraftKey::Principle(_) | DraftKey::Broadcast | DraftKey::Edit(..), ..
        } => HERE,
        Command::Resume(sessions) => sessions.first().map_or(HERE, |first| to(&first.key, Act)),
        Command::Launch(launch) => Route::To(launch.home.machine.clone(), Act),
        Command::OpenPane(pane) => Route::To(pane.machine.clone(), Act),
        Command::PullRequest(PullCommand::Fetch(session)) => to(session, Ask),
        Command::PullRequest(command) => to(command.session(), Act),
        Command::NewSession(NewSessionCommand::Remember(choices)) => {
            Route::To(choices.home.machine.clone(), Mark)
        }
        Command::NewSession(_) | Command::SetUp => Route::To(paths.clone(), Act),
        Command::Steer(command) => command.session().map_or(HERE, |session| to(session, Act)),
        Command::Worktrees(command) => match command {
            WorktreeCommand::Watch(_) => Route::Everywhere { is_repeated_on_connection: true },
            WorktreeCommand::Propose(CleanTarget::Session(session)) => to(session, Ask),
            WorktreeCommand::Propose(CleanTarget::Folder(_) | CleanTarget::Merged) => {
                Route::To(paths.clone(), Ask)
            }
            WorktreeCommand::Clean(all) => {
                all.first().map_or(HERE, |first| Route::To(first.machine.clone(), Act))
            }
        },
        Command::Host(_) => HERE,
        Command::Instructions(command) => route_for_files(command, paths.clone()),
        Command::Select(session) => view(session.as_ref(), Command::Select(None)),
        Command::WatchScreen(session) => view(session.as_ref(), Command::WatchScreen(None)),
        Command::ReadEvidence(query) => {
            view(query.as_ref().map(|query| &query.0), Command::ReadEvidence(None))
        }
        Command::ReadConversation(query) => {
            view(query.as_ref().map(|query| &query.session), Command::ReadConversation(None))
        }
        Command::Browse(_) | Command::Away(_) => Route::Everywhere { is_repeated_on_connection: true },
        Command::Present | Command::Refresh => Route::Everywhere { is_repeated_on_connection: false },
    }
}

fn view(session: Option<&SessionKey>, off: Command) -> Route {
    Route::View { machine: session.map(|session| session.machine().clone()), off: Box::new(off) }
}

fn route_for_files(command: &InstructionsCommand, machine: Machine) -> Route {
    use InstructionsCommand::*;
    let off = |command| Box::new(Command::Instructions(command));
    match command {
        Show(stack) => Route::View { machine: stack.as_ref().map(|_| machine), off: off(Show(None)) },
        Edit(path) => Route::View { machine: path.as_ref().map(|_| machine), off: off(Edit(None)) },
        KeepUnsaved { .. } => Route::To(machine, Delivery::Text),
        Seen { .. } => Route::To(machine, Delivery::Mark),
        Save { .. } | NewSkill { .. } | Apply(_) | Undo | Redo => Route::To(machine, Delivery::Act),
        Plan(_) | Upkeep(_) | DraftPlan(_) | RevisePlan(_) => Route::To(machine, Delivery::Ask),
    }
}

/// Leaves out the parts of a command that are for other machines, so that no machine learns of another's sessions.
pub fn part_for(machine: &Machine, command: Command) -> Command {
    match command {
        Command::Resume(mut sessions) => {
            sessions.retain(|past| past.key.machine() == machine);
            Command::Resume(sessions)
        }
        other => other,
    }
}
