//! Phrases about a pruning plan that the dashboard and the command line share.

use crate::domain::file_kinds::name_of;
use crate::instructions::pruning::{Place, Plan, PlannedMove, TARGET_PERCENT, target_of};
use crate::text::units::{count, thousands};

/// Says how large the file called `name` is, and what the plan achieves.
pub fn summary(plan: &Plan, name: &str) -> String {
    let (before, after) = (plan.limit.measure(plan.source.content()), plan.limit.measure(plan.text_after()));
    let (limit, left) = (plan.limit.describe(), thousands(after.used));
    let now = match before.used.checked_sub(before.limit + 1) {
        Some(excess) => format!("{name} is {} over {limit}.", thousands(excess + 1)),
        None => format!("{name} takes {} of {limit}.", thousands(before.used)),
    };
    let goal = match after.is_exceeded() {
        true => "still over the limit".to_owned(),
        false => format!("above the target of {} ({TARGET_PERCENT}%)", thousands(target_of(plan.limit))),
    };
    let outcome = match (plan.chosen().next().is_some(), plan.reaches_target()) {
        _ if plan.problem.is_some() => return now,
        (false, true) => "It needs no pruning.".to_owned(),
        (false, false) => {
            format!("No move is chosen, so it is {goal}. Shorten it, or move a part that stays.")
        }
        (true, true) => format!("This plan brings it to {left}."),
        (true, false) => format!(
            "This plan brings it only to {left}, which is {goal}. Shorten it, or move a part that stays."
        ),
    };
    format!("{now} {outcome}")
}

/// Names a place, without the details that only its resolved move has.
pub fn place(place: &Place) -> String {
    match place {
        Place::Skill { name, .. } => format!("skill {name}"),
        Place::Folder(folder) => format!("folder {}/", folder.display()),
        Place::Rule { name, .. } => format!("rule {name}"),
        Place::File { name } => format!("file {name}.md"),
    }
}

pub fn destination(planned: &PlannedMove) -> String {
    match (&planned.choice.place, &planned.path) {
        _ if !planned.choice.moves => "stays".to_owned(),
        (Place::Folder(folder), Some(path)) => format!("to {}", folder.join(name_of(path)).display()),
        (other, _) => format!("to {}", place(other)),
    }
}

/// What makes an agent load the moved text, if the user can change that.
pub fn description(planned: &PlannedMove) -> Option<String> {
    match &planned.choice.place {
        _ if !planned.choice.moves => None,
        Place::Skill { description, .. } => Some(format!("\"{description}\"")),
        Place::Rule { patterns, .. } => {
            let matches = planned.matches.map(|files| format!(": {} today", count(files, "file")));
            Some(format!("loads with {}{}", patterns.join(" or "), matches.unwrap_or_default()))
        }
        Place::Folder(_) | Place::File { .. } => None,
    }
}
