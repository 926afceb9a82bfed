//! Symbols for states, steps and meters. Each meaning has its own shape, so it never depends on colour alone.

use crate::config::theme::Role;
use crate::domain::identity::Host;
use crate::domain::inbox::alert::Topic;
use crate::domain::inbox::decision::{self, Decision};
use crate::domain::inbox::request::Request;
use crate::domain::plan::progress::StepStatus;
use crate::domain::pull_request::news::PullTopic;
use crate::domain::session::Session;
use crate::domain::session::context::Context;
use crate::domain::session::state::{State, Wait};
use crate::text::units::thousands;

pub const CURSOR: &str = "▌";
pub const FULL: &str = "━";

pub fn state(state: State) -> (&'static str, Role) {
    match state {
        State::Working => ("●", Role::Working),
        State::Waiting(_) | State::Idle { asks: true } => ("◆", Role::Attention),
        State::Idle { asks: false } => ("○", Role::Muted),
        State::Failed => ("✗", Role::Failure),
        State::Ended => ("·", Role::Muted),
        State::Unknown => ("?", Role::Attention),
    }
}

/// The session's state symbol. It is muted if the request is answered, snoozed or already in front of the user.
pub fn session(session: &Session) -> (&'static str, Role) {
    match (session.status.state, session.needs_you) {
        (State::Idle { asks: false }, true) => state(State::Waiting(Wait::Question)),
        (own, false) if own.is_blocked() => (state(own).0, Role::Muted),
        (own, _) => state(own),
    }
}

/// The decision's symbol, label and colour role.
pub fn decision(decision: &Decision) -> (&'static str, &'static str, Role) {
    match Topic::of(decision) {
        _ if decision.standing == decision::Standing::Sent => ("›", "sent", Role::Working),
        _ if decision.is_contradicted => ("✗", "doubtful claim", Role::Failure),
        _ if let Request::PullRequest(card) = &*decision.request => match card.topic {
            PullTopic::FailedChecks | PullTopic::Conflict => ("✗", card.label(), Role::Failure),
            PullTopic::Comments | PullTopic::Ready => ("◆", card.label(), Role::Attention),
            PullTopic::Merged => ("○", card.label(), Role::Muted),
        },
        Topic::Asks => ("◆", "your turn", Role::Attention),
        Topic::Context if decision.urgency() == decision::Urgency::Informational => {
            ("○", "handoff", Role::Muted)
        }
        Topic::Review if decision.urgency() == decision::Urgency::Informational => {
            ("○", "review", Role::Muted)
        }
        Topic::Finished => ("○", "finished", Role::Muted),
        Topic::Failure => ("✗", "failed", Role::Failure),
        Topic::Question if decision.kind() == decision::Kind::McpForm => ("◆", "form", Role::Attention),
        Topic::SkipReview => ("◆", "skip review", Role::Attention),
        Topic::Plan if decision.can_be_dismissed() => ("◆", "open dialog", Role::Attention),
        _ => ("◆", decision.kind().name(), Role::Attention),
    }
}

/// Whether no user attends the run. A cycle's row has words of its own.
pub fn is_headless(session: &Session) -> bool {
    session.cycle.is_none() && session.process.as_ref().is_some_and(|process| process.host == Host::Headless)
}

/// The label that precedes a session's request to the user.
pub fn asking(state: State) -> Option<&'static str> {
    match state {
        State::Waiting(wait) => Some(wait.name()),
        State::Idle { asks: true } => Some("asks"),
        _ => None,
    }
}

pub fn step(standing: StepStatus) -> (&'static str, Role) {
    match standing {
        StepStatus::Done => ("●", Role::Base),
        StepStatus::Active => ("◐", Role::Working),
        StepStatus::Waiting => ("◆", Role::Attention),
        StepStatus::Skipped => ("-", Role::Muted),
        StepStatus::Ahead => ("○", Role::Muted),
    }
}

/// Context use such as `42%`, with `~` if the window size is a guess. An unknown value is a dash, never zero.
pub fn percent(context: &Context) -> String {
    context.percent().map_or_else(|| "-".to_owned(), |percent| format!("{}{percent}%", guess(context)))
}

/// `84k` for 83,700.
pub fn in_thousands(tokens: u64) -> String {
    format!("{}k", tokens.saturating_add(500) / 1000)
}

/// `84,000 of ~200,000, compacts at ~167,000`, or the same in thousands.
pub fn tokens(context: &Context, exact: bool) -> String {
    let guess = guess(context);
    let number = |tokens: u64| if exact { thousands(tokens) } else { in_thousands(tokens) };
    let used = context.used.map_or_else(|| "no count yet".to_owned(), number);
    let compacts = context
        .compacts_at
        .map_or_else(|| "never compacts".to_owned(), |at| format!("compacts at {guess}{}", number(at)));
    format!("{used} of {guess}{}, {compacts}", number(context.window))
}

/// The latest of `sizes`, as a sparkline.
pub fn trend(sizes: &[u64]) -> String {
    const LEVELS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇'];
    let latest = &sizes[sizes.len().saturating_sub(12)..];
    let (low, high) = (latest.iter().min().copied().unwrap_or(0), latest.iter().max().copied().unwrap_or(0));
    latest.iter().map(|size| LEVELS[((size - low) * 6 / (high - low).max(1)) as usize]).collect()
}

fn guess(context: &Context) -> &'static str {
    if context.window_known { "" } else { "~" }
}

/// The replacement for a symbol in ASCII mode. Each is one cell wide, like the symbol.
pub fn ascii(mark: char) -> Option<char> {
    Some(match mark {
        '▌' | '❯' | '›' => '>',
        '━' => '=',
        '╭' | '╮' | '╰' | '╯' | '├' | '┤' | '┬' | '┴' | '┼' | '┿' => '+',
        '✓' => 'v',
        '×' => 'x',
        '▲' => '^',
        '…' => '~',
        '█' => '#',
        '│' | '┃' => '|',
        '─' | '·' | '•' => '-',
        '●' => '*',
        '◐' => '+',
        '○' => 'o',
        '◆' => '!',
        '✗' => 'x',
        '▸' | '→' => '>',
        '▾' => 'v',
        '└' => '`',
        '▁' | '▂' => '_',
        '▃' | '▄' | '▅' => '-',
        '▆' | '▇' => '^',
        '↑' => '^',
        '↓' => 'v',
        _ => return None,
    })
}
