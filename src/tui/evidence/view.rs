//! The summary of the Changes view: the evidence about a change and its test runs, as one list that links to the diffs.

use chrono::{DateTime, FixedOffset};

use super::reading::Progress;
use super::state::EvidenceState;
use super::{file_list, runs};
use crate::config::theme::Role;
use crate::domain::comment::PlanComments;
use crate::domain::evidence::checklist::{Check, CheckTopic, Holds};
use crate::domain::evidence::{Evidence, Finding, Footprint, FootprintKind};
use crate::domain::prose::headline;
use crate::domain::review::Subject;
use crate::domain::review::fresh::FreshReviews;
use crate::text::escape::visible;
use crate::text::units::count;
use crate::tui::widgets::document::{Link, comment_rows};
use crate::tui::widgets::{Row, Text, findings};

pub const FINDINGS: &str = "Findings";
pub const FILES: &str = "Files";
pub const RUNS: &str = "Test runs";

pub fn lines(evidence: &Evidence, now: DateTime<FixedOffset>) -> Vec<String> {
    let text = render(
        &Evidence { problems: Vec::new(), ..evidence.clone() },
        &PlanComments::default(),
        None,
        now,
        110,
    );
    text.rows.iter().map(Row::plain).collect()
}

fn check_row(key: &str, check: &Check, cells: usize) -> Row {
    let (answer, role) = match check.answer {
        _ if !check.is_expected => ("- ", Role::Muted),
        Holds::Yes => ("✓ ", Role::Success),
        Holds::No if check.is_outdated => ("▲ ", Role::Attention),
        Holds::No => ("✗ ", Role::Failure),
        Holds::Unknown => ("? ", Role::Base),
    };
    let because = if check.because.is_empty() || !check.is_expected {
        String::new()
    } else {
        format!(" · {}", check.because)
    };
    Row::of(key, Role::Key)
        .text(answer, role)
        .text(check.label(), if check.is_expected { Role::Base } else { Role::Muted })
        .text(because, Role::Muted)
        .clipped(cells)
}

/// Adds the checklist to a card. Its rows are there before the evidence loads, so that the layout does not shift.
pub fn add_checklist(text: &mut Text, evidence: Option<&Evidence>, has_digits: bool, cells: usize) {
    text.rows.push(Row::default());
    for (index, topic) in CheckTopic::ALL.into_iter().enumerate() {
        let key = if has_digits { format!("{} ", index + 1) } else { String::new() };
        let waiting = Row::of(format!("{key}… {}", topic.name()), Role::Muted);
        text.links.push((text.rows.len(), Link::Topic(topic)));
        let check = evidence.and_then(|evidence| evidence.checklist.get(index));
        text.rows.push(check.map_or(waiting, |check| check_row(&key, check, cells)));
    }
}

fn finding_rows(finding: &Finding, cells: usize) -> Vec<Row> {
    let mark =
        if finding.kind.is_serious() { Row::of("! ", Role::Attention) } else { Row::of("· ", Role::Muted) };
    let place = finding.path.as_ref().map(|path| {
        format!("{}{} ", path.display(), finding.line.map(|line| format!(":{line}")).unwrap_or_default())
    });
    let mut rows = Row::of(visible(&place.unwrap_or_default()), Role::Strong)
        .text(visible(&finding.message), Role::Base)
        .text(if finding.kind.is_breach() { " (found afterwards, so not blocked)" } else { "" }, Role::Muted)
        .hanging(&mark, cells);
    for (sign, text, role) in
        [("  - ", &finding.before, Role::Removed), ("  + ", &finding.after, Role::Added)]
    {
        rows.extend(
            text.iter().flat_map(|text| Row::of(visible(text), role).hanging(&Row::of(sign, role), cells)),
        );
    }
    rows
}

fn footprint_rows(item: &Footprint, cells: usize) -> Vec<Row> {
    let label = match item.kind {
        FootprintKind::Shared => "shared",
        FootprintKind::Outside => "outside",
        FootprintKind::Push => "pushed",
        FootprintKind::Manifest => "manifest",
        FootprintKind::Ci => "CI",
        FootprintKind::Instructions => "instructions",
        FootprintKind::Unplanned => "not in plan",
    };
    let with = item.with.as_ref().map(|other| format!(" with \"{other}\"")).unwrap_or_default();
    Row::of(visible(&item.what), Role::Base)
        .text(with, Role::Muted)
        .hanging(&Row::default().cell(label, 14, Role::Muted), cells)
}

fn add_files(text: &mut Text, evidence: &Evidence, state: Option<&EvidenceState>, cells: usize) {
    let (Some(base), unread) = (&evidence.base, Progress::default()) else { return };
    let progress = state.map_or(&unread, |state| &state.progress);
    let files = progress.listed(evidence);
    let since = if progress.is_since_look() { "since you last looked" } else { &base.since };
    let heading = format!("{FILES}, {since}");
    match state {
        _ if files.is_empty() => text.section(&heading, true, "none has changed"),
        Some(state) if state.has_list() => {
            let shown = files.iter().map(|file| progress.shown(file));
            let (added, removed) = shown.fold((0, 0), |sum, file| (sum.0 + file.added, sum.1 + file.removed));
            return text.section(
                &heading,
                true,
                &format!("{} added, {removed} removed", count(added, "line")),
            );
        }
        Some(_) => text.section(&format!("{heading} · {}", progress.tally(&files)), false, ""),
        None => text.section(&heading, false, ""),
    }
    for file in files {
        let row = file_list::summary_row(progress.shown(file), progress.is_read(file), cells);
        text.add_stop(vec![row], Some(Link::File(file.path.clone(), None)));
    }
}

/// How the last fresh review stands, with its findings on the code.
fn add_review(text: &mut Text, written: &PlanComments, evidence: &Evidence, cells: usize) {
    let on_code =
        |reviews: &&FreshReviews| reviews.rounds.last().is_some_and(|round| round.of == Subject::Code);
    let Some(status) = written.reviews.as_deref().filter(on_code).and_then(FreshReviews::describe) else {
        return;
    };
    text.section("Review", false, "");
    text.add_stop(Row::of(visible(&status), Role::Base).wrapped(cells), None);
    let Some(round) = written.round_on(Subject::Code) else { return };
    for finding in &round.findings {
        let path = finding.path.clone().filter(|path| evidence.files.iter().any(|file| file.path == *path));
        let link = path.map(|path| Link::File(path, finding.line.map(|line| (line, false))));
        text.add_stop(findings::listed(finding, round.sent.is_some(), cells), link).findings =
            vec![finding.id];
    }
}

/// `state` is `None` for a command's output.
pub(super) fn render(
    evidence: &Evidence,
    written: &PlanComments,
    state: Option<&EvidenceState>,
    now: DateTime<FixedOffset>,
    cells: usize,
) -> Text {
    let Evidence { checklist, problems, findings, files, footprint, test_runs, commits, .. } = evidence;
    let mut text = Text::default();
    for (key, check) in (1..).zip(checklist) {
        text.add_stop(vec![check_row(&format!("{key} "), check, cells)], Some(Link::Topic(check.check)));
    }
    text.section("Could not be read", problems.is_empty(), "");
    for problem in problems {
        let message = format!("{}: {}", problem.path.display(), problem.message);
        text.add_stop(Row::of(message, Role::Failure).wrapped(cells), None);
    }
    add_review(&mut text, written, evidence, cells);
    text.section(FINDINGS, findings.is_empty(), "none");
    for finding in findings {
        let path = finding.path.clone().filter(|path| files.iter().any(|file| file.path == *path));
        text.add_stop(finding_rows(finding, cells), path.map(|path| Link::File(path, finding.spot())));
    }
    add_files(&mut text, evidence, state, cells);
    text.section("Footprint", footprint.is_empty(), "");
    for item in footprint {
        text.add_stop(footprint_rows(item, cells), None);
    }
    text.section(RUNS, test_runs.is_empty(), if checklist.is_empty() { "" } else { "none was seen" });
    for (index, run) in test_runs.iter().enumerate().rev() {
        runs::add(&mut text, (index, run), state.map(|state| state.is_run_open(evidence, index)), now, cells);
    }
    text.section(&count(commits.len(), "commit"), commits.is_empty(), "");
    for commit in commits {
        let row = Row::of(format!("{} ", commit.id), Role::Muted).text(&commit.subject, Role::Base);
        text.add_stop(vec![row.clipped(cells)], None);
    }
    let comments = &written.on_code;
    text.section("Comments", comments.iter().all(|comment| comment.is_sent), "");
    for comment in comments.iter().filter(|comment| !comment.is_sent) {
        let passage = vec![Row::of(headline(&comment.passage), Role::Base).clipped(cells)];
        text.add_stop([passage, comment_rows(comment, cells)].concat(), None).comment = Some(comment.clone());
    }
    text
}
