//! The Changes view: the evidence about a change and its test runs, as one list that links to the diffs.

use chrono::{DateTime, FixedOffset};

use crate::config::theme::Role;
use crate::domain::comment::Comment;
use crate::domain::evidence::activity::{TestOutcome, TestRun};
use crate::domain::evidence::checklist::{Check, CheckTopic, Holds};
use crate::domain::evidence::{
    Evidence, FileDiff, FileStatus, Finding, Footprint, FootprintKind, Stage, Unopened,
};
use crate::domain::prose::headline;
use crate::text::escape::visible;
use crate::text::units::count;
use crate::tui::widgets::document::{Link, comment_rows};
use crate::tui::widgets::{Row, Text};

pub const FINDINGS: &str = "FINDINGS";
pub const RUNS: &str = "TEST RUNS";

pub fn lines(evidence: &Evidence, now: DateTime<FixedOffset>) -> Vec<String> {
    let text = render(&Evidence { problems: Vec::new(), ..evidence.clone() }, &[], now, 110);
    text.rows.iter().map(Row::plain).collect()
}

fn check_row(key: &str, check: &Check, cells: usize) -> Row {
    let (answer, role) = match check.answer {
        _ if !check.is_expected => ("- ", Role::Muted),
        Holds::Yes => ("● ", Role::Success),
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

pub fn file_row(file: &FileDiff, cells: usize) -> Row {
    let (letter, role) = match file.status {
        FileStatus::Added => ("A ", Role::Added),
        FileStatus::Modified => ("M ", Role::Base),
        FileStatus::Deleted => ("D ", Role::Removed),
        FileStatus::Renamed => ("R ", Role::Base),
    };
    let figure = |sign, lines| if lines == 0 { String::new() } else { format!("{sign}{lines}") };
    let size = match file.unopened {
        None => Row::of(format!("{:>6}", figure('+', file.added)), Role::Added)
            .text(format!("{:>6}", figure('-', file.removed)), Role::Removed),
        Some(Unopened::Binary) => Row::of("binary", Role::Muted),
        Some(Unopened::TooLarge) => Row::of("over the size limit", Role::Muted),
        Some(Unopened::Submodule) => Row::of("submodule", Role::Muted),
        Some(Unopened::Unreadable) => Row::of("unreadable", Role::Failure),
    };
    let stage = match file.stage {
        Stage::Committed => "committed",
        Stage::Staged => "staged",
        Stage::Unstaged => "unstaged",
        Stage::Untracked => "untracked",
    };
    let from = file.renamed_from.as_ref().map(|from| format!("{} → ", from.display())).unwrap_or_default();
    Row::of(letter, role)
        .text(visible(&from), Role::Muted)
        .text(visible(&file.path.to_string_lossy()), Role::Strong)
        .spread(Row::blank(1).then(size).text(format!("  {stage:9}"), Role::Muted), cells)
}

fn finding_rows(finding: &Finding, cells: usize) -> Vec<Row> {
    let is_serious = finding.kind.is_fake_green() || finding.kind.is_breach();
    let mark = if is_serious { Row::of("! ", Role::Attention) } else { Row::of("· ", Role::Muted) };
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

fn run_row(run: &TestRun, now: DateTime<FixedOffset>, cells: usize) -> Row {
    let (mark, role) = match run.score.outcome {
        TestOutcome::Passed if !run.stale => ("●", Role::Success),
        TestOutcome::Failed | TestOutcome::Broken => ("✗", Role::Failure),
        TestOutcome::Passed | TestOutcome::Empty => ("○", Role::Attention),
        TestOutcome::Unknown => ("?", Role::Base),
    };
    let time =
        run.at.map(|at| at.with_timezone(now.offset()).format("%H:%M").to_string()).unwrap_or_default();
    Row::default()
        .cell(time, 6, Role::Muted)
        .cell(format!("{mark} {}{}", run.score.describe(), if run.stale { ", stale" } else { "" }), 25, role)
        .text(&run.command, Role::Base)
        .clipped(cells)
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

pub fn render(evidence: &Evidence, comments: &[Comment], now: DateTime<FixedOffset>, cells: usize) -> Text {
    let Evidence { checklist, problems, findings, files, footprint, test_runs, commits, .. } = evidence;
    let mut text = Text::default();
    for (key, check) in (1..).zip(checklist) {
        text.add_stop(vec![check_row(&format!("{key} "), check, cells)], Some(Link::Topic(check.check)));
    }
    text.section("COULD NOT BE READ", problems.is_empty(), "");
    for problem in problems {
        let message = format!("{}: {}", problem.path.display(), problem.message);
        text.add_stop(Row::of(message, Role::Failure).wrapped(cells), None);
    }
    text.section(FINDINGS, findings.is_empty(), "none");
    for finding in findings {
        let path = finding.path.clone().filter(|path| files.iter().any(|file| file.path == *path));
        text.add_stop(finding_rows(finding, cells), path.map(|path| Link::File(path, finding.spot())));
    }
    if let Some(base) = &evidence.base {
        text.section(&format!("FILES, {}", base.since), files.is_empty(), "none has changed");
        for file in files {
            text.add_stop(vec![file_row(file, cells)], Some(Link::File(file.path.clone(), None)));
        }
    }
    text.section("FOOTPRINT", footprint.is_empty(), "");
    for item in footprint {
        text.add_stop(footprint_rows(item, cells), None);
    }
    text.section(RUNS, test_runs.is_empty(), if checklist.is_empty() { "" } else { "none was seen" });
    for run in test_runs.iter().rev() {
        text.add_stop(vec![run_row(run, now, cells)], None);
    }
    text.section(&count(commits.len(), "commit").to_uppercase(), commits.is_empty(), "");
    for commit in commits {
        let row = Row::of(format!("{} ", commit.id), Role::Muted).text(&commit.subject, Role::Base);
        text.add_stop(vec![row.clipped(cells)], None);
    }
    text.section("COMMENTS", comments.iter().all(|comment| comment.is_sent), "");
    for comment in comments.iter().filter(|comment| !comment.is_sent) {
        let passage = vec![Row::of(headline(&comment.passage), Role::Base).clipped(cells)];
        text.add_stop([passage, comment_rows(comment, cells)].concat(), None).comment = Some(comment.clone());
    }
    text
}
