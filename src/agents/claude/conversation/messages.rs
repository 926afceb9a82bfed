//! Decodes the text of a user record: a prompt, a command that the user typed, or a notice wrapped in tags.

use crate::agents::claude::{teams, user_records};
use crate::agents::conversation::{common_steps, tags};
use crate::agents::json::{Object, tagged};
use crate::domain::conversation::builder::{CallUpdate, Step};
use crate::domain::conversation::{Call, CallKind, Content, Outcome, SubagentRef};
use crate::domain::session::event::{Ending, Event};

pub const REMINDER: &str = "system-reminder";
/// What Claude Code adds to a prompt for the model alone.
const CONTEXT: [&str; 6] = [
    REMINDER,
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "local-command-caveat",
    "user-prompt-submit-hook",
];
const OUTPUTS: [&str; 4] = ["local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr"];
/// The id of the latest command that the user typed. Its output follows in a record that does not name it.
const TYPED: &str = "typed command";

/// `holder` is the record or attachment that holds the text.
pub fn decode(text: &str, holder: &Object<'_>, steps: &mut Vec<Step>) {
    let (text, origin) = (tags::strip(text.trim(), &CONTEXT, &[]), holder.object("origin").str("kind"));
    let text = text.trim();
    let has = |name: &str| text.strip_prefix('<').is_some_and(|rest| rest.starts_with(name));
    if text.starts_with("[Request interrupted by user") {
        steps.extend(common_steps(&Event::TurnEnded(Ending::Interrupted)));
    } else if has("task-notification") {
        text.split("<task-notification>").skip(1).for_each(|one| notification(one, steps));
    } else if teams::is_message(text, &origin) {
        steps.extend(agent_messages(text).into_iter().map(|call| Step::Add(call.into())));
    } else if has("command-") {
        let part = |name| tagged(text, name).unwrap_or_default();
        let line = format!("{} {}", part("command-name"), part("command-args")).trim().to_owned();
        // A skill's record starts with its message, and the model answers it like a prompt.
        steps.push(if has("command-message") {
            Step::Add(Content::Prompt(line.into()))
        } else {
            typed(line)
        });
    } else if has("bash-input") {
        steps.push(typed(format!("!{}", tagged(text, "bash-input").unwrap_or_default())));
    } else if OUTPUTS.into_iter().any(has) {
        let parts = OUTPUTS.iter().filter_map(|name| tagged(text, name)).filter(|part| !part.is_empty());
        let output = tags::strip(&Vec::from_iter(parts).join("\n"), &[], &["persisted-output"]);
        steps.push(Step::Update(TYPED.to_owned(), CallUpdate { output, ..CallUpdate::default() }));
    } else if !text.is_empty() && !text.starts_with("Caveat: The messages below") {
        let text = user_records::without_plan_footer(text);
        // Tags that the user typed are part of the message.
        let text = if origin == "human" { text.to_owned() } else { tags::as_labels(text) };
        steps.push(Step::Add(match &*origin {
            "peer" | "task-notification" => Call::report("Message", "", text, Outcome::Succeeded).into(),
            _ => Content::Prompt(text.into()),
        }));
    }
}

fn typed(line: String) -> Step {
    Step::begin(
        TYPED,
        Call { kind: CallKind::UserCommand, outcome: Outcome::Succeeded, ..Call::command(line) },
    )
}

/// The end of a background command or subagent. It is shown where it arrived, and also settles the call.
fn notification(text: &str, steps: &mut Vec<Step>) {
    let head = text.split_once("<result>").map_or(text, |(head, _)| head);
    let part = |name| tags::first(head, name).unwrap_or_default();
    let (id, summary) = (part("task-id"), part("summary"));
    let status =
        summary.rsplit_once("exit code ").and_then(|(_, code)| code.trim_end_matches(')').parse().ok());
    let outcome = match part("status") {
        "completed" => Some(status.map_or(Outcome::Succeeded, Outcome::of_status)),
        "failed" => Some(status.map_or(Outcome::Failed, Outcome::of_status)),
        "killed" | "stopped" => Some(Outcome::Interrupted),
        _ => None,
    };
    steps.push(Step::Update(id.to_owned(), CallUpdate { outcome, ..CallUpdate::default() }));
    let report = tagged(text, "result").or(tags::first(head, "event")).unwrap_or_default().to_owned();
    let subagent = summary.starts_with("Agent ").then(|| SubagentRef {
        call: id.to_owned(),
        id: Some(id.to_owned()),
        began: None,
    });
    let subject = if summary.is_empty() { "A background task reported" } else { summary };
    steps.push(Step::Add(Call { subagent, ..Call::report("", subject, report, Outcome::Succeeded) }.into()));
}

/// What teammates or other sessions sent. A notice in JSON becomes words.
fn agent_messages(text: &str) -> Vec<Call> {
    let message = |(name, body): (&str, &str)| {
        let notice = Object::of(body);
        let (news, body) = match &*notice.str("type") {
            "" => ("wrote".to_owned(), body.to_owned()),
            "idle_notification" => ("is idle".to_owned(), notice.str("result").into_owned()),
            other => (other.replace('_', " "), notice.str("reason").into_owned()),
        };
        Call::report(name, &news, body, Outcome::Succeeded)
    };
    let calls: Vec<Call> = teams::messages(text).map(message).collect();
    let whole = || {
        let body = tags::replace(text, |_, inner| Some(inner.to_owned()));
        vec![Call::report("Another session", "wrote", body, Outcome::Succeeded)]
    };
    if calls.is_empty() { whole() } else { calls }
}
