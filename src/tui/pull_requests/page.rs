//! All that is known of a pull request, for its page and for `ostler pr`.

use crate::config::theme::Role;
use crate::domain::pull_request::merge_checklist::{Item, Weight};
use crate::domain::pull_request::{Check, CheckStatus, Log, PullRequest, Thread};
use crate::text::escape::visible;
use crate::text::units::{capitalized, count, elapsed};
use crate::tui::app::App;
use crate::tui::widgets::Row;

/// A command's lines are left for the terminal to wrap.
const UNLIMITED: usize = 10_000;

impl App {
    pub(crate) fn pull_request_rows(&self, cells: usize) -> Vec<Row> {
        rows(self, cells)
    }
}

fn rows(app: &App, cells: usize) -> Vec<Row> {
    let words = |text: &str, role| Row::of(visible(text), role).wrapped(cells);
    let fault = app.list.snapshot.github_on(&app.machine_on_screen()).fault.iter();
    let fault: Vec<Row> =
        fault.flat_map(|fault| words(&format!("▲ {}", capitalized(fault)), Role::Attention)).collect();
    let Some(pull) = app.selected().and_then(|session| session.pull_request.as_deref()) else {
        let branch =
            app.selected().and_then(|session| session.place.branch.as_deref()).unwrap_or("this session");
        return [words(&format!("No pull request is known for {branch}."), Role::Base), fault].concat();
    };
    let age = pull.age(app.now.to_utc()).map(|age| format!("These facts are {} old.", elapsed(age)));
    [fault, age.map(|age| words(&age, Role::Attention)).unwrap_or_default(), describe(pull, cells)].concat()
}

pub fn lines(pull: &PullRequest) -> Vec<String> {
    describe(pull, UNLIMITED).iter().map(Row::plain).collect()
}

fn describe(pull: &PullRequest, cells: usize) -> Vec<Row> {
    let title = Row::of(format!("#{} ", pull.number), Role::Accent).text(visible(&pull.title), Role::Strong);
    let state =
        format!("{} · commit {} · {}", capitalized(pull.status().phrase()), pull.short_head(), pull.url);
    let section = |heading: &str, rows: Vec<Row>| match rows.is_empty() {
        true => rows,
        false => [vec![Row::default(), Row::of(heading, Role::Strong)], rows].concat(),
    };
    let mut threads: Vec<Row> = pull.threads.iter().flat_map(|one| thread(one, cells)).collect();
    let listed = pull.threads.iter().filter(|thread| thread.path.is_some()).count();
    if pull.is_open() && pull.unresolved > listed {
        threads.push(Row::of(
            format!("  {} on GitHub", count(pull.unresolved - listed, "more thread")),
            Role::Muted,
        ));
    }
    [
        title.wrapped(cells),
        Row::of(visible(&state), Role::Muted).wrapped(cells),
        section("Before a merge", checklist(&pull.checklist(), cells)),
        section("Comments", threads),
        section("Checks", pull.checks.iter().flat_map(|one| check(one, cells)).collect()),
    ]
    .concat()
}

pub fn checklist(items: &[Item], cells: usize) -> Vec<Row> {
    let rows = |item: &Item| {
        let role = match item.weight {
            Weight::Fine => Role::Success,
            Weight::Note => Role::Muted,
            Weight::Warning => Role::Attention,
            Weight::Obstacle => Role::Failure,
        };
        Row::of(visible(&item.text), Role::Base).hanging(&Row::of(format!("  {} ", item.mark()), role), cells)
    };
    items.iter().flat_map(rows).collect()
}

fn check(check: &Check, cells: usize) -> Vec<Row> {
    let role = match check.status {
        CheckStatus::Failed => Role::Failure,
        CheckStatus::Pending => Role::Working,
        CheckStatus::Passed => Role::Success,
        CheckStatus::Skipped => Role::Muted,
    };
    let lead = Row::blank(2).cell(<&str>::from(check.status), 9, role);
    let more = match &check.log {
        Log::End(log) => log.clone(),
        Log::Unreadable { reason, .. } => format!("Its log could not be read: {reason}"),
        Log::NotFetched => {
            check.url.clone().filter(|_| check.status == CheckStatus::Failed).unwrap_or_default()
        }
    };
    [Row::of(visible(&check.name), Role::Base).hanging(&lead, cells), quoted(&more, cells)].concat()
}

fn thread(thread: &Thread, cells: usize) -> Vec<Row> {
    let comments =
        thread.comments.iter().flat_map(|one| quoted(&format!("{}: {}", one.author, one.text), cells));
    let place = Row::of(visible(&thread.place()), Role::Accent).hanging(&Row::blank(2), cells);
    place.into_iter().chain(comments).collect()
}

fn quoted(text: &str, cells: usize) -> Vec<Row> {
    let bar = Row::of("    │ ", Role::Faint);
    Row::quoted(text.lines().map(|line| Row::of(visible(line), Role::Base)), &bar, cells)
}
