//! The output of the `show` and `evidence` commands.

use anyhow::Result;
use chrono::Local;

use super::output::{Output, columns};
use super::sessions::{activity, checkpoints};
use crate::domain::evidence::Evidence;
use crate::domain::review::Review;
use crate::domain::session::event::Ending;
use crate::report::{Report, SessionReport};
use crate::system::clock;
use crate::text::units::{count, elapsed, tilde};
use crate::tui::symbols;

pub fn report(report: &SessionReport, output: &Output<'_>) -> Result<()> {
    let mut timeline = Vec::new();
    for entry in &report.timeline {
        let time = entry.at.map(|at| at.with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string());
        timeline.push([time.unwrap_or_default(), entry.kind.name().to_owned(), entry.text.clone()]);
        let quoted = entry.words.iter().flat_map(|words| words.lines());
        timeline.extend(quoted.map(|line| [String::new(), String::new(), format!("  {line}")]));
    }
    let dropped = (report.timeline_dropped > 0)
        .then(|| format!("After {} not kept here:", count(report.timeline_dropped, "earlier event")));
    let mut lines = vec![report.session.name.clone(), String::new()];
    lines.extend(columns(facts(report, output)));
    lines.push(String::new());
    lines.extend(dropped);
    lines.extend(columns(timeline));
    output.lines(lines)?;
    output.problems(&report.problems)
}

fn facts(SessionReport { session, .. }: &SessionReport, output: &Output<'_>) -> Vec<[String; 2]> {
    let path =
        |path: &Option<std::path::PathBuf>| path.as_ref().map(|path| tilde(path, &output.ui.user_home));
    let since = session.status.since.map(|since| format!(" for {}", elapsed(clock::now() - since)));
    let last_turn = session.last_turn.as_ref().map(|ending| match ending {
        Ending::Finished => "finished".to_owned(),
        Ending::Interrupted => "interrupted".to_owned(),
        Ending::Failed(message) => format!("failed: {message}"),
    });
    let context =
        format!("{}: {}", symbols::percent(&session.context), symbols::tokens(&session.context, true));
    let mut facts = vec![
        ("id", Some(session.key.id.clone())),
        ("agent", Some(session.key.home.agent.product().to_owned())),
        ("state", Some(session.status.state.name().to_owned() + &since.unwrap_or_default())),
        ("activity", Some(activity(session))),
        ("last turn", last_turn),
        ("folder", path(&session.place.cwd)),
        ("repository", session.place.repo.clone()),
        ("branch", session.place.branch.clone()),
        ("model", session.model.clone()),
        ("mode", session.permission_mode.clone()),
        ("context", Some(context)),
        ("tests", session.tests.summary()),
        ("checkpoints", Some(checkpoints(session))),
    ];
    if let Some(progress) = &session.progress {
        for plan in &progress.plans {
            facts.push(("plan", Some(format!("{} ({})", plan.title, plan.status.name()))));
        }
        facts.extend(progress.reviews.iter().map(|review| ("review", Some(describe(review)))));
        facts.push(("steps", progress.steps.map(|(done, all)| format!("{done} of {all} done"))));
        facts.push(("tasks", progress.tasks.as_ref().map(|tasks| tasks.describe())));
        facts.push(("changes", progress.changes.describe()));
        if let Some(handoff) = &progress.handoff {
            let text = format!("{}, {} tokens old", handoff.file.display(), handoff.tokens_old);
            facts.push(("handoff", Some(text)));
        }
        facts.extend(progress.warnings().into_iter().map(|warning| ("warning", Some(warning.to_owned()))));
        facts.push(("pull request", progress.pull_request.clone()));
        facts.push(("compactions", (progress.compactions > 0).then(|| progress.compactions.to_string())));
    }
    facts.extend(session.subagents.iter().map(|subagent| ("subagent", Some(subagent.clone()))));
    facts.push(("transcript", path(&session.transcript)));
    facts
        .into_iter()
        .filter_map(|(label, value)| Some([label.to_owned(), value.filter(|value| !value.is_empty())?]))
        .collect()
}

fn describe(review: &Review) -> String {
    let verdict = review.describe();
    let whose = if review.own_word { ", on the agent's own word" } else { "" };
    let stale = if review.stale { ", stale" } else { "" };
    format!("{}, round {}: {verdict}{whose}{stale}", review.of.name(), review.round)
}

pub fn evidence(evidence: &Evidence, json: bool, output: &Output<'_>) -> Result<()> {
    if json {
        return output.json(&evidence.report());
    }
    output.lines(crate::tui::evidence_lines(evidence, clock::local_now()))?;
    output.problems(&evidence.problems)
}
