//! The summary lines above a session's views.

use super::cells;
use crate::config::UiConfig;
use crate::config::theme::Role;
use crate::domain::Time;
use crate::domain::cycle::Cycle;
use crate::domain::evidence::gate::Guard;
use crate::domain::identity::Host;
use crate::domain::plan::progress::{Progress, Step, StepStatus};
use crate::domain::plan::work::Phase;
use crate::domain::review::Subject;
use crate::domain::review::review_summary::trend;
use crate::domain::review::verdict::Verdict;
use crate::domain::session::Session;
use crate::text::escape::visible;
use crate::text::units::{count, tilde};
use crate::tui::pull_requests::cell;
use crate::tui::widgets::{Row, fitting, meter, symbols};

/// Without `has_room`, shows only the checkpoint track, one summary line and any warnings.
pub fn rows(session: &Session, ui: &UiConfig, now: Time, cells: usize, has_room: bool) -> Vec<Row> {
    if let Some(Cycle { run, .. }) = session.cycle.as_deref() {
        let done = Row::of(format!(" {} of {} green · ", run.done(), run.total), Role::Base)
            .text(visible(session.status.activity.as_deref().unwrap_or_default()), Role::Muted);
        let mut rows = vec![meter::cycle(run, 12).then(done).clipped(cells)];
        rows.extend(has_room.then(|| Row::of(tilde(&run.file, &ui.user_home), Role::Muted).clipped(cells)));
        return rows;
    }
    let track = track(session, now, cells);
    let dotted = |parts: Vec<Option<String>>| {
        Row::of(parts.into_iter().flatten().collect::<Vec<_>>().join(" · "), Role::Muted)
    };
    // The usual agents are known by their models. Another may run any model.
    let profile = session.key.home.agent.profile();
    let product = (!profile.is_always_listed).then(|| profile.product.to_owned());
    let agent = vec![
        product,
        session.model.clone(),
        session.permission_mode.as_ref().map(|mode| format!("{mode} mode")),
    ];
    let warnings = session.progress.iter().flat_map(Progress::warnings);
    let warnings = warnings.map(|warning| Row::of(format!("▲ {warning}"), Role::Attention));
    if !has_room {
        let with_context = |context| dotted([agent.clone(), vec![Some(context)]].concat());
        let context =
            fitting([true, false].map(|long| with_context(symbols::tokens(&session.context, long))), cells);
        return track
            .into_iter()
            .chain([context])
            .chain(warnings.map(|warning| warning.clipped(cells)))
            .collect();
    }
    let place = &session.place;
    let folder = vec![
        place.cwd.as_ref().map(|cwd| tilde(cwd, &ui.user_home)),
        place.branch.clone(),
        place.worktree.as_ref().map(|_| "worktree".to_owned()),
    ];
    let compactions = session.progress.as_ref().map(|progress| progress.compactions).filter(|done| *done > 0);
    let findings = |subject: Subject| {
        Some(format!("{} {}", subject.name(), trend(session.progress.as_ref()?.current_reviews(), subject)?))
    };
    let compactions = compactions.map(|done| count(done as usize, "compaction"));
    let lines = [
        ("folder", folder),
        ("agent", [agent, vec![host(session), session.watch_only.then(|| "watch-only".to_owned())]].concat()),
        ("context", vec![Some(symbols::tokens(&session.context, true)), compactions]),
        (
            "review",
            vec![
                session
                    .progress
                    .as_ref()
                    .and_then(|own| Some(visible(&own.fresh.as_ref()?.describe()?).into())),
            ],
        ),
        ("findings", vec![findings(Subject::Plan), findings(Subject::Code)]),
        ("progress", session.progress.as_ref().map(amounts).unwrap_or_default()),
        ("tests", vec![session.tests.summary()]),
        ("verify", vec![session.verify.summary()]),
        ("gates", gates(session)),
        ("now", vec![cells::activity(session).filter(|_| session.is_under_way())]),
        ("loads", vec![session.is_over_budget.then(|| "instruction files that are over budget".to_owned())]),
        ("subagents", session.subagents.iter().cloned().map(Some).collect()),
        ("opened", vec![session.progress.as_ref().and_then(|progress| progress.pull_request.clone())]),
        ("GitHub", session.pull_request.as_deref().map(cell::facts).unwrap_or_default()),
    ];
    let known = lines.into_iter().filter(|(_, parts)| parts.iter().any(Option::is_some));
    let listed = known.flat_map(|(label, parts)| {
        dotted(parts).hanging(&Row::default().cell(label, 10, Role::Muted), cells).into_iter().take(2)
    });
    track
        .into_iter()
        .flat_map(|track| [track, Row::default()])
        .chain(listed)
        .chain(warnings.flat_map(|warning| warning.wrapped(cells)))
        .collect()
}

/// A count of files alone is not worth a row.
fn amounts(progress: &Progress) -> Vec<Option<String>> {
    let tasks = progress.tasks.as_ref().map(|tasks| visible(&tasks.describe()).into_owned());
    vec![tasks, progress.changes.label().and(progress.changes.describe())]
}

fn gates(session: &Session) -> Vec<Option<String>> {
    let alike = |guard: Guard| {
        let names: Vec<&str> =
            session.gates.iter().filter(|own| own.guard == guard).map(|own| own.gate.name()).collect();
        (!names.is_empty()).then(|| format!("{}: {}", names.join(", "), guard.explain()))
    };
    [Guard::Lifted, Guard::Refused, Guard::Found].map(alike).into()
}

fn host(session: &Session) -> Option<String> {
    let process = session.process.as_ref()?;
    match (process.host, &process.pane) {
        (Host::Terminal, Some(pane)) => {
            crate::terminals::ALL.iter().find_map(|terminal| terminal.describe(pane))
        }
        (Host::Terminal, None) => process.pid.map(|pid| format!("pid {pid}")),
        (Host::Daemon, _) => Some("on the daemon".to_owned()),
        (Host::Background, _) => Some("in the background".to_owned()),
        (Host::Headless, _) => Some("headless".to_owned()),
        (Host::Editor, _) => Some("in an editor or app".to_owned()),
    }
}

/// The steps of the work. Small work, with no plan, review or pull request, has no track.
pub fn track(session: &Session, now: Time, cells: usize) -> Option<Row> {
    let pull = session.pull_request.as_deref().filter(|_| !session.is_planning());
    if let Some(pull) = pull.filter(|_| session.process.is_none()) {
        return Some(cell::step(pull, now, true));
    }
    let Some(progress) = &session.progress else {
        return session.cycle.is_none().then(|| Row::of("Reading the transcript…", Role::Muted));
    };
    let has_happened = |step: &Step| !matches!(step.standing, StepStatus::Ahead | StepStatus::Skipped);
    if !progress.track.iter().any(|step| step.step != Phase::Implementing && has_happened(step)) {
        return None;
    }
    // Without a plan, its review and approval were never due.
    let has_plan = progress.track[..3].iter().any(has_happened);
    let steps = &progress.track[if has_plan { 0 } else { 3 }..];
    let line = |steps: &[Step], link: &str, long: bool| {
        let row = |one: &Step| match pull.filter(|_| one.step == Phase::PullRequest) {
            Some(pull) => cell::step(pull, now, long),
            None => step(one, long),
        };
        Row::joined(steps.iter().map(row), &Row::of(link, Role::Faint))
    };
    let whole = [(" ── ", true), (" ─ ", true), (" ─ ", false), ("  ", false)];
    // If the track does not fit, the steps before the current one are dropped first.
    let current = steps.iter().rposition(has_happened).unwrap_or(0);
    let cut = (1..=current).map(|first| Row::of("… ", Role::Faint).then(line(&steps[first..], " ─ ", false)));
    Some(fitting(whole.into_iter().map(|(link, long)| line(steps, link, long)).chain(cut), cells))
}

fn step(step: &Step, long: bool) -> Row {
    let (mark, role) = symbols::step(step.standing);
    let name = if step.step == Phase::PullRequest && !long { "PR" } else { step.step.step_name() };
    let row = match step.standing {
        StepStatus::Skipped => Row::of(format!("no {name}"), role),
        StepStatus::Ahead => Row::of(name, role),
        StepStatus::Done => Row::of(format!("✓ {name}"), role),
        StepStatus::Active | StepStatus::Waiting => Row::of(format!("{mark} {name}"), role),
    };
    let Some(review) = step.review else { return row };
    let row = if review.round > 1 { row.text(format!(" ×{}", review.round), role) } else { row };
    match review.verdict {
        // The work has returned to an earlier step, so the last verdict is about outdated code.
        _ if step.standing == StepStatus::Ahead => row,
        _ if review.stale => row.text(" stale", Role::Attention),
        Verdict::Clean if review.own_word || review.is_inferred => row.text(" ~clean", Role::Base),
        Verdict::Clean => row.text(" clean", Role::Success),
        Verdict::Findings => row.text(" findings", Role::Base),
        Verdict::Running | Verdict::Unknown => row,
    }
}
