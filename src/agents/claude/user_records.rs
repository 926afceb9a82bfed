//! Decodes the text of a user record, which is either the user's prompt or one of Claude Code's own notices.

use super::context::{LONG_SUFFIX, tokens};
use super::plugin::RELOAD;
use crate::agents::json::{Object, tagged};
use crate::domain::handoff;
use crate::domain::plan::checkpoint::Settlement;
use crate::domain::review::{SubagentOutcome, names_a_review};
use crate::domain::session::event::{Ending, Event};
use crate::text::escape::sanitize;

const ACCEPTED_PLAN: &str = "Implement the following plan:";
const PLAN_FOOTER: &str = "If you need specific details from before exiting plan mode";
/// Prefixes of text that Claude Code records as a user message, but that starts no turn.
const NOTICES: [&str; 6] = [
    "<local-command-",
    "<bash-",
    "<system-reminder>",
    "<user-memory-input>",
    "Operation stopped by hook",
    "Caveat: The messages below",
];

/// `origin` is empty in Claude Code versions that do not record a message's origin.
pub fn decode(text: &str, origin: &str, events: &mut Vec<Event>) {
    let text = without_editor_context(text);
    if text.starts_with("[Request interrupted by user") {
        events.push(Event::TurnEnded(Ending::Interrupted));
    } else if text.starts_with("<task-notification>") {
        notification(text, events);
        events.push(Event::TurnBegan);
    } else if let Some(plan) =
        text.strip_prefix(ACCEPTED_PLAN).filter(|_| !matches!(origin, "peer" | "task-notification"))
    {
        accepted_plan(plan, events);
    } else if text.starts_with("<command-") {
        command(text, events);
    } else if matches!(origin, "peer" | "task-notification")
        || super::teams::is_message(text, origin)
        || (!matches!(origin, "" | "human") && Settlement::opening(text).is_some())
    {
        events.push(Event::TurnBegan);
    } else if !text.is_empty() && !NOTICES.iter().any(|notice| text.starts_with(notice)) {
        events.extend(handoff::predecessor(text).map(Event::ContinuedFrom));
        events.push(Event::Prompt(text.to_owned()));
        let name = text
            .split_whitespace()
            .next()
            .filter(|word| word.strip_prefix('/').is_some_and(|name| !name.contains(['/', '.'])));
        events.extend(
            name.filter(|name| names_a_review(name)).map(|name| Event::ReviewRequested(name.to_owned())),
        );
    }
}

/// Removes the open file or selection that an IDE inserts before the user's text.
fn without_editor_context(text: &str) -> &str {
    let typed =
        ["</ide_selection>", "</ide_opened_file>"].iter().filter_map(|end| Some(text.rsplit_once(end)?.1));
    typed.min_by_key(|rest| rest.len()).filter(|_| text.starts_with("<ide_")).unwrap_or(text).trim()
}

/// Removes the note for the model that follows a plan which was carried into a cleared context.
pub fn without_plan_footer(text: &str) -> &str {
    text.rsplit_once(PLAN_FOOTER)
        .filter(|_| text.starts_with(ACCEPTED_PLAN))
        .map_or(text, |(plan, _)| plan.trim_end())
}

fn accepted_plan(text: &str, events: &mut Vec<Event>) {
    let (plan, footer) = text.rsplit_once(PLAN_FOOTER).unwrap_or((text, ""));
    let earlier = footer.split_once("transcript at: ").and_then(|(_, rest)| rest.lines().next());
    events.extend(earlier.map(|path| Event::ContinuedFrom(path.trim().into())));
    events.push(Event::PlanApproved(Some(plan.trim().to_owned())));
    events.push(Event::PlanModeLeft);
    events.push(Event::Prompt(ACCEPTED_PLAN.replace(':', ".")));
}

fn command(text: &str, events: &mut Vec<Event>) {
    let Some(name) = tagged(text, "command-name") else { return };
    let is_review = names_a_review(name);
    built_in_command(text, events);
    // A skill's record starts with its message. A built-in command's starts with its name, and the model never sees it.
    if text.starts_with("<command-message>") || is_review {
        let arguments = tagged(text, "command-args").unwrap_or_default();
        events.push(Event::Prompt(format!("{name} {arguments}").trim_end().to_owned()));
    }
    if is_review {
        events.push(Event::ReviewRequested(name.to_owned()));
    } else if name == "/clear" {
        events.push(Event::Cleared);
    }
}

pub fn built_in_command(text: &str, events: &mut Vec<Event>) {
    if let Some(name) = tagged(text, "command-name") {
        events.push(Event::Commanded(name.to_owned()));
        events.extend((name == RELOAD).then_some(Event::PluginsReloaded));
    }
}

/// Decodes notifications that a background subagent or command has ended. Each is recorded several times.
pub fn notification(text: &str, events: &mut Vec<Event>) {
    for one in text.split("<task-notification>").skip(1) {
        let head = one.split_once("<result>").map_or(one, |(head, _)| head);
        let Some(id) = tagged(head, "task-id") else { continue };
        let outcome = match (tagged(head, "status"), tagged(one, "result")) {
            (None | Some("running"), _) => continue,
            (Some("completed"), Some(report)) => SubagentOutcome::Reported(report.to_owned()),
            _ => SubagentOutcome::Silent,
        };
        events.push(Event::SubagentEnded { id: id.to_owned(), outcome });
    }
}

/// The id of the subagent that runs a slash command, and that command.
pub fn forked_skill(text: &str) -> Option<(String, String)> {
    let launch = Object::of(tagged(text, "forked-skill-launch")?);
    Some((launch.string("agentId")?, launch.string("description").or(launch.string("skillName"))?))
}

/// Derives the model's id from the output of `/model`, which has only a display name such as `Opus 4.6 (1M context)`.
pub fn chosen_model(text: &str) -> Option<String> {
    let name = sanitize(text.strip_prefix("<local-command-stdout>Set model to ")?).to_lowercase();
    let words: Vec<&str> = name.split([' ', '`', '<', '(']).filter(|word| !word.is_empty()).collect();
    let pair = words.windows(2).find(|pair| pair[1].split('.').all(|number| number.parse::<u8>().is_ok()))?;
    let suffix = if name.contains("1m context") { LONG_SUFFIX } else { "" };
    Some(format!("claude-{}-{}{suffix}", pair[0], pair[1].replace('.', "-")))
}

/// The size of the context window in the output of `/context`, such as `**Tokens:** 50k / 200k (25%)`.
pub fn stated_window(text: &str) -> Option<u64> {
    let (_, figures) = text.strip_prefix("## Context Usage")?.split_once("**Tokens:**")?;
    tokens(figures.split_once('/')?.1.split_whitespace().next()?)
}
