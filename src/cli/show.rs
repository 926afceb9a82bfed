//! The output of the `show` and `evidence` commands.

use anyhow::Result;
use chrono::Local;

use super::output::{Output, columns};
use super::sessions::{activity, checkpoints};
use crate::domain::evidence::Evidence;
use crate::domain::session::event::Ending;
use crate::domain::session::timeline::TimelineEntry;
use crate::report::{Report, SessionReport};
use crate::system::clock;
use crate::text::units::{count, elapsed, tilde};
use crate::tui::symbols;

pub fn report(report: &SessionReport, output: &Output<'_>) -> Result<()> {
    let moment = |moment: &TimelineEntry| {
        let time = moment.at.map(|at| at.with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string());
        let words = moment
            .words
            .iter()
            .flat_map(|words| words.lines())
            .map(|line| [String::new(), String::new(), format!("  {line}")]);
        [[time.unwrap_or_default(), moment.kind.name().to_owned(), moment.text.clone()]]
            .into_iter()
            .chain(words)
            .collect::<Vec<_>>()
    };
    let dropped = (report.timeline_dropped > 0)
        .then(|| format!("After {} not kept here:", count(report.timeline_dropped, "earlier event")));
    let mut lines = vec![report.session.name.clone(), String::new()];
    lines.extend(columns(&facts(report, output), [usize::MAX; 2]));
    lines.push(String::new());
    lines.extend(dropped);
    lines.extend(columns(&report.timeline.iter().flat_map(moment).collect::<Vec<_>>(), [usize::MAX; 3]));
    output.lines(lines)?;
    output.problems(&report.problems)
}

fn facts(SessionReport { session, .. }: &SessionReport, output: &Output<'_>) -> Vec<[String; 2]> {
    let path =
        |path: &Option<std::path::PathBuf>| path.as_ref().map(|path| tilde(path, &output.ui.user_home));
    let since = session
        .status
        .since
        .map(|since| format!(" for {}", elapsed(clock::now() - since)))
        .unwrap_or_default();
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
        ("state", Some(format!("{}{since}", session.status.state.name()))),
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
        facts.extend(
            progress
                .plans
                .iter()
                .map(|plan| ("plan", Some(format!("{} ({})", plan.title, plan.status.name())))),
        );
        facts.extend(progress.reviews.iter().map(|review| {
            let verdict = review
                .findings
                .filter(|found| *found > 0)
                .map_or_else(|| review.verdict.name().to_owned(), |found| count(found as usize, "finding"));
            let remarks = [(review.own_word, ", on the agent's own word"), (review.stale, ", stale")];
            let remarks: String =
                remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark).collect();
            ("review", Some(format!("{}, round {}: {verdict}{remarks}", review.of.name(), review.round)))
        }));
        facts.push(("steps", progress.steps.map(|(done, all)| format!("{done} of {all} done"))));
        facts.push((
            "handoff",
            progress
                .handoff
                .as_ref()
                .map(|handoff| format!("{}, {} tokens old", handoff.file.display(), handoff.tokens_old)),
        ));
        facts.extend(progress.warnings.iter().map(|warning| ("warning", Some(warning.clone()))));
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

pub fn evidence(evidence: &Evidence, json: bool, output: &Output<'_>) -> Result<()> {
    if json {
        return output.json(&evidence.report());
    }
    output.lines(crate::tui::evidence_lines(evidence, clock::local_now()))?;
    output.problems(&evidence.problems)
}
