//! Types a message into a session's pane, which is the only input that Claude Code treats as the user's own.
//!
//! The prompt is read before any key is sent. A message is refused if it would harm the user's draft or stash.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::Claude;
use super::input_box::{Prompt, PromptContent, Refusal, Stash};
use super::keybindings::{Bindings, KeyBytes};
use super::live_sessions::{self, Sessions};
use crate::agents::{Contact, LiveSession, MaybeDelivered, Messaging, Source};
use crate::domain::identity::Host;
use crate::domain::inbox::answer::Message;
use crate::domain::session::state::Reported;
use crate::system::clock;
use crate::system::process;
use crate::terminals::{self, Console, HiddenTerminal};

/// How long the prompt must stay unchanged before ostler assumes that nobody is typing.
const QUIET_PERIOD: Duration = Duration::from_millis(300);
/// The quiet period for a pane that the user is looking at, where a pause between two keys can be longer.
const QUIET_PERIOD_IN_FRONT: Duration = Duration::from_millis(1200);
/// How many quiet periods to wait for the prompt to appear and stop changing.
const ATTEMPTS: usize = 4;
/// After a key is sent, the screen is polled at this interval, up to [`POLLS`] times.
const POLL_INTERVAL: Duration = Duration::from_millis(30);
const POLLS: usize = 50;
const ATTACH_TIMEOUT: Duration = Duration::from_secs(15);
/// A prompt that consists of one of these words ends the session.
const EXITS: [&str; 6] = ["exit", "quit", ":q", ":q!", ":wq", ":wq!"];

/// What must be done to the prompt before a message is pasted into it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Preparation {
    None,
    /// The prompt is empty, but would run the message in a shell.
    LeaveShellMode,
    StashDraft(KeyBytes),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Method {
    pub preparation: Preparation,
    pub submit: KeyBytes,
}

/// Chooses how to type a message into this prompt without losing a draft or a stash.
pub fn decide(prompt: &Prompt, bindings: &Bindings) -> Result<Method, Refusal> {
    let submit = bindings.submit.clone().ok_or(Refusal::NoSubmitKey)?;
    let preparation = match (&prompt.content, prompt.stash) {
        (PromptContent::Empty, _) if prompt.is_shell => Preparation::LeaveShellMode,
        (PromptContent::Empty, _) => Preparation::None,
        // The stash holds only one draft, so a second would overwrite the first.
        (_, Stash::Held) => return Err(Refusal::DraftAndStash),
        (_, Stash::Unknown) => return Err(Refusal::StashHidden),
        (_, Stash::Empty) => Preparation::StashDraft(bindings.stash.clone().ok_or(Refusal::NoStashKey)?),
    };
    Ok(Method { preparation, submit })
}

/// The terminal of one session.
pub trait Terminal {
    fn prompt(&mut self) -> Result<Result<Prompt, Refusal>>;

    /// Fails if the session's files or process show that keys would not reach its prompt.
    fn ensure_ready(&mut self) -> Result<()>;

    fn is_in_front(&mut self) -> bool;

    fn press(&mut self, key: &KeyBytes) -> Result<()>;

    fn submit(&mut self, text: &str, key: &KeyBytes) -> Result<()>;

    fn wait(&mut self, time: Duration);
}

pub(super) fn send(to: &Contact, message: &Message) -> Result<()> {
    deliver(&mut SessionPane::open(to)?, &Bindings::load(&to.home), message)
}

/// The session's own screen and keyboard. A background session is attached to for as long as the result lives.
pub(super) fn console(to: &Contact) -> Result<Box<dyn Console>> {
    let pid = to.pid()?;
    if to.live.process.host == Host::Background {
        return attach(to, pid);
    }
    let pane = terminals::pane_of(pid)?;
    pane.ensure_takes_keys()?;
    Ok(pane)
}

/// A terminal of the user's that is attached to the job is not used, because it may have moved on to another.
fn attach(to: &Contact, pid: u32) -> Result<Box<dyn Console>> {
    const FAILED: &str = "cannot attach to the background session";
    // Attaching would start a stopped session again.
    ensure!(process::running(pid).is_some(), "the session has ended");
    let terminal = HiddenTerminal::start(&Claude.attach(to).context(FAILED)?).context(FAILED)?;
    let deadline = Instant::now() + ATTACH_TIMEOUT;
    while Prompt::read(&terminal.capture().context(FAILED)?, to.live.name.as_deref())
        == Err(Refusal::NoPrompt)
    {
        ensure_prompt_ready(to, pid)?;
        ensure!(Instant::now() < deadline, "{FAILED}: it showed no prompt; open it to see why");
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(Box::new(terminal))
}

/// Types the message, and leaves the draft and the stash where they were.
pub fn deliver(terminal: &mut impl Terminal, bindings: &Bindings, message: &Message) -> Result<()> {
    terminal.ensure_ready()?;
    let before = settled_prompt(terminal)?;
    ensure!(!message.is_outdated_by_draft(&before.draft_rows()), Refusal::Rewound);
    let method = decide(&before, bindings)?;
    terminal.ensure_ready()?;
    match &method.preparation {
        Preparation::None => {}
        Preparation::LeaveShellMode => leave_shell_mode(terminal)?,
        Preparation::StashDraft(key) => stash_draft(terminal, &before, key)?,
    }
    terminal.submit(&typed(message), &method.submit)?;
    // The message is already sent. If restoring fails, the user's text is still in the prompt or in the stash.
    let _ = restore(terminal, &before, bindings);
    Ok(())
}

/// Returns the prompt once it has stayed unchanged for a quiet period.
pub(super) fn settled_prompt(terminal: &mut impl Terminal) -> Result<Prompt> {
    let quiet = if terminal.is_in_front() { QUIET_PERIOD_IN_FRONT } else { QUIET_PERIOD };
    let mut last = terminal.prompt()?;
    for _ in 0..ATTEMPTS {
        terminal.wait(quiet);
        let earlier = std::mem::replace(&mut last, terminal.prompt()?);
        match (&earlier, &last) {
            (Ok(earlier), Ok(prompt)) if earlier == prompt => return Ok(prompt.clone()),
            (Ok(_), Ok(Prompt { content: PromptContent::Draft { .. }, .. })) => break,
            _ => terminal.ensure_ready()?,
        }
    }
    bail!(last.err().unwrap_or(Refusal::UserIsTyping))
}

/// Polls until the prompt satisfies `is_wanted`. Returns false on timeout, and fails as soon as a dialog opens.
fn wait_for(terminal: &mut impl Terminal, is_wanted: impl Fn(&Prompt) -> bool) -> Result<bool> {
    for _ in 0..POLLS {
        let is_there = terminal.prompt()?.is_ok_and(|prompt| is_wanted(&prompt));
        terminal.ensure_ready()?;
        if is_there {
            return Ok(true);
        }
        terminal.wait(POLL_INTERVAL);
    }
    Ok(false)
}

fn leave_shell_mode(terminal: &mut impl Terminal) -> Result<()> {
    terminal.press(&KeyBytes::BACKSPACE)?;
    let has_left = wait_for(terminal, |prompt| !prompt.is_shell && !prompt.has_draft())?;
    ensure!(has_left, "the agent's prompt is in shell mode; leave that in its pane");
    Ok(())
}

fn stash_draft(terminal: &mut impl Terminal, before: &Prompt, key: &KeyBytes) -> Result<()> {
    const IN_STASH: &str = "the draft in its prompt is stashed, and returns with the next message";
    terminal.press(key)?;
    let is_stashed = |prompt: &Prompt| prompt.stash == Stash::Held && !prompt.has_draft() && !prompt.is_shell;
    match wait_for(terminal, is_stashed) {
        Ok(true) => Ok(()),
        Ok(false) => match terminal.prompt()? {
            // The stash key changed nothing, so the text is a placeholder and not a draft.
            Ok(prompt)
                if prompt == *before && prompt.content == PromptContent::Unclear && !prompt.is_shell =>
            {
                terminal.ensure_ready()
            }
            Ok(prompt) if prompt.stash == Stash::Held => bail!("{}; {IN_STASH}", Refusal::UserIsTyping),
            _ => bail!(
                "the agent's prompt did not stash the draft in it; send or clear that draft in its pane"
            ),
        },
        Err(error) => bail!("{error:#}; {IN_STASH}"),
    }
}

/// Restores the prompt. After a message, Claude Code unstashes a draft, but leaves a shell command in the stash.
fn restore(terminal: &mut impl Terminal, before: &Prompt, bindings: &Bindings) -> Result<()> {
    let (key, is_due): (_, fn(&Prompt) -> bool) = match (&before.content, before.stash) {
        (PromptContent::Empty, Stash::Held) => {
            (bindings.stash.clone(), |prompt| prompt.has_draft() && prompt.stash == Stash::Empty)
        }
        _ if !before.is_shell => return Ok(()),
        (PromptContent::Empty, _) => {
            (Some(KeyBytes::SHELL_MODE), |prompt| !prompt.has_draft() && !prompt.is_shell)
        }
        _ => (bindings.stash.clone(), |prompt| !prompt.has_draft() && prompt.stash == Stash::Held),
    };
    if let Some(key) = key
        && wait_for(terminal, is_due)?
        && is_due(&settled_prompt(terminal)?)
    {
        terminal.ensure_ready()?;
        terminal.press(&key)?;
    }
    Ok(())
}

pub(super) struct SessionPane<'a> {
    to: &'a Contact,
    pid: u32,
    pub pane: Box<dyn Console>,
}

impl<'a> SessionPane<'a> {
    pub(super) fn open(to: &'a Contact) -> Result<Self> {
        let pid = to.pid()?;
        Ok(Self { to, pid, pane: console(to)? })
    }
}

impl Terminal for SessionPane<'_> {
    fn prompt(&mut self) -> Result<Result<Prompt, Refusal>> {
        Ok(Prompt::read(&self.pane.capture()?, self.to.live.name.as_deref()))
    }

    fn ensure_ready(&mut self) -> Result<()> {
        ensure_prompt_ready(self.to, self.pid)
    }

    fn is_in_front(&mut self) -> bool {
        // Someone may be typing in another terminal that is attached to the same job.
        let is_attached = |job: &str| live_sessions::viewers(&self.to.home, job).len() > 1;
        let job = self.to.live.job.as_deref().filter(|_| self.to.live.process.host == Host::Background);
        self.pane.is_in_front() || job.is_some_and(is_attached)
    }

    fn press(&mut self, key: &KeyBytes) -> Result<()> {
        self.pane.press(key.bytes())
    }

    fn submit(&mut self, text: &str, key: &KeyBytes) -> Result<()> {
        self.pane.paste(text, key.bytes()).context(MaybeDelivered)
    }

    fn wait(&mut self, time: Duration) {
        std::thread::sleep(time);
    }
}

/// The session as its registry file describes it now.
pub(super) fn read_again(to: &Contact) -> Result<LiveSession> {
    let mut live_sessions = Sessions::new(&to.home).scan(clock::now()).live_sessions.into_iter();
    live_sessions
        .find(|live| live.id == to.live.id && live.process.pid == to.live.process.pid)
        .context("the session has ended")
}

/// Fails unless keys would reach the prompt. In a dialog, Enter would approve. A shell or editor would run the text.
fn ensure_prompt_ready(to: &Contact, pid: u32) -> Result<()> {
    match read_again(to)?.reported {
        Reported::Waiting(_) => bail!("a dialog is open in it; answer that first"),
        Reported::Nothing | Reported::Unrecognised(_) => {
            bail!("the agent does not say that its prompt is ready")
        }
        _ => {}
    }
    ensure!(process::has_keyboard(pid), "another program has the keyboard in its pane");
    Ok(())
}

/// The prefix that stops Claude Code from treating `text` as a command.
pub(super) fn escape_prefix(text: &str) -> &'static str {
    match () {
        // Slash commands and exit words run even after a leading space.
        () if text.starts_with('/') || EXITS.contains(&text) => "Message: ",
        () if text.starts_with(['!', '#', '&', '?']) => " ",
        () => "",
    }
}

fn typed(message: &Message) -> String {
    let text = message.text();
    let before = if message.is_command() { "" } else { escape_prefix(text) };
    // Without a trailing space, Enter would continue the line or accept a completion instead of submitting.
    let completes = text.split_whitespace().next_back().is_some_and(|word| word.starts_with(['@', '/', ':']));
    let after = if text.ends_with('\\') || completes { " " } else { "" };
    format!("{before}{text}{after}")
}
