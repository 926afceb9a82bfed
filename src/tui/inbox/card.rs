//! Renders a decision card. No part of a request that awaits approval is hidden.

use std::path::PathBuf;

use chrono::{DateTime, FixedOffset};

use super::state::{Card, Form};
use crate::config::keys::{Action, Keymap};
use crate::config::theme::Role;
use crate::domain::comment::PlanComments;
use crate::domain::file_kinds::name_of;
use crate::domain::identity::digest;
use crate::domain::inbox::decision::{Decision, Kind, Route, Standing, Unanswerable, Urgency};
use crate::domain::inbox::request::{Act, FileChange, Permission, Question, Request};
use crate::domain::launch::Reach;
use crate::domain::prose::headline;
use crate::domain::review::waiver::Waiver;
use crate::text::blank_runs;
use crate::text::escape::visible;
use crate::text::markdown::lossless_blocks;
use crate::text::units::count;
use crate::tui::widgets::verbatim::line_row;
use crate::tui::widgets::{Row, Text, findings, markdown, symbols, verbatim};

pub fn render(
    card: &Card,
    reach: Option<&Reach>,
    comments: &PlanComments,
    keymap: &Keymap,
    now: DateTime<FixedOffset>,
    cells: usize,
    add_plan: impl FnOnce(&mut Text, &str, Option<PathBuf>),
) -> Text {
    let decision = &*card.decision;
    let (mark, word, role) = symbols::decision(decision);
    let asker = decision.asker.as_ref().map(|asker| format!(" · from the subagent \"{}\"", visible(asker)));
    let mut text = Text::default();
    let mut heading = Row::of(format!("{mark} {word}"), role).text(asker.unwrap_or_default(), Role::Base);
    if let Some((version, reviewed)) = decision.history {
        heading = heading
            .text(format!(" · version {version} · "), Role::Muted)
            .text(reviewed.to_string(), if reviewed.is_clean() { Role::Success } else { Role::Base });
    }
    let unsent =
        comments.comments.iter().filter(|comment| !comment.is_sent && decision.kind() == Kind::Plan).count();
    let unsent = (unsent > 0).then(|| format!(" · {} to send", count(unsent, "comment")));
    text.rows.extend(heading.text(unsent.unwrap_or_default(), Role::Accent).wrapped(cells));
    for remark in remarks(decision, reach, keymap, now) {
        text.rows.extend(Row::of(remark, Role::Muted).wrapped(cells));
    }
    let source = digest(&format!("{} {:?}", decision.id, decision.request));
    match &*decision.request {
        Request::Permission(permission) => text.require(&source, self::permission(permission, cells)),
        Request::McpForm(form) => {
            let message = verbatim::text(&form.message, &Row::default(), Role::Strong, cells);
            text.require(&source, [message, details(&form.details(), cells)].concat())
        }
        Request::Plan(plan) if plan.text.is_empty() => {
            text.rows.extend(Row::of(&decision.summary, Role::Failure).wrapped(cells))
        }
        Request::Plan(plan) => add_plan(&mut text, &plan.text, plan.file.clone()),
        Request::PullRequest(card) => {
            crate::tui::pull_requests::card::add(&mut text, &source, decision, card, cells)
        }
        Request::Waiver(Waiver::Overrule { finding, because }) => {
            text.require(&source, dispute(finding, because, cells))
        }
        Request::Waiver(Waiver::SkipReview { because }) => {
            text.require(&source, side("The agent would skip a review, because", because, cells))
        }
        Request::Review(result) => findings::add_result(&mut text, &source, result, cells),
        Request::Context { note: Some(note) } => text.rows.extend(markdown::render(note, cells)),
        Request::Context { note: None } if decision.standing == Standing::Sent => {
            text.rows.extend(Row::of("The note appears here once it is written.", Role::Base).wrapped(cells))
        }
        Request::Context { note: None } => {
            let words = "The agent will soon compact its context. If you ask now, it writes down its goal, decisions, state and next steps, and gets them back afterwards.";
            text.rows.extend(Row::of(words, Role::Base).wrapped(cells));
        }
        Request::PlanDialog { title } => {
            let words = format!(
                "You answered \"{}\" here, but the agent's terminal may still ask \"Implement this plan?\". Enter there would start the work. Press Esc there to close the dialog.",
                visible(title)
            );
            text.rows.extend(Row::of(words, Role::Base).wrapped(cells));
        }
        Request::Drift(drift) => {
            let heading = format!("{} has changed since you approved it.", name_of(&drift.file));
            text.rows.extend(Row::of(visible(&heading), Role::Strong).wrapped(cells));
            text.require(&source, verbatim::diff(&drift.diff, cells));
        }
        Request::Turn { message, asks: false } => text.rows.extend(markdown::render(message, cells)),
        Request::Turn { message, asks: true } => {
            text.require(&source, markdown::render_blocks(&lossless_blocks(message), cells));
            text.require(&source, choices(card.turn_form.as_ref().map_or(&[], |form| form.choices()), cells));
        }
        Request::Dialog { question: None } => {}
        Request::Dialog { question: Some(question) } => {
            let lead = Row::of("The agent's turn ended with a question: ", Role::Muted);
            text.rows.extend(lead.text(visible(question), Role::Base).wrapped(cells));
        }
        Request::Failure { message } => {
            text.rows.extend(message.lines().flat_map(|line| Row::of(line, Role::Base).wrapped(cells)))
        }
        Request::Questions { questions, .. } => {
            for (index, asked) in questions.iter().enumerate() {
                text.rows.extend((index > 0).then(Row::default));
                text.focus =
                    if index == card.form.current && index > 0 { Some(text.rows.len()) } else { text.focus };
                text.require(&source, question(asked, index, &card.form, cells));
            }
            if questions.len() > 1 && card.form.is_complete() {
                text.rows.push(Row::default());
                let is_at_last = card.form.current + 1 == questions.len();
                if is_at_last && questions.last().is_some_and(|last| !last.takes_several) {
                    text.focus = Some(text.rows.len());
                }
                let source = digest(&format!("{source} {:?}", card.form.chosen));
                text.require(&source, answers(questions, &card.form, cells));
            }
        }
    }
    text
}

/// The answer that each digit key sends, on one row if they all fit.
fn choices(labels: &[String], cells: usize) -> Vec<Row> {
    let parts = (1..).zip(labels).map(|(number, label)| {
        (Row::of(format!("{number} "), Role::Key), Row::of(visible(label), Role::Base))
    });
    let in_line = Row::joined(parts.clone().map(|(key, label)| key.then(label)), &Row::blank(3));
    match in_line.width() {
        0 => Vec::new(),
        width if width <= cells => vec![in_line],
        _ => parts.flat_map(|(key, label)| label.hanging(&key, cells)).collect(),
    }
}

fn answers(questions: &[Question], form: &Form, cells: usize) -> Vec<Row> {
    let answer = |(asked, chosen): (&Question, &Vec<String>)| {
        let chosen = if asked.is_secret { "(secret)".to_owned() } else { chosen.join(", ") };
        let asked = Row::of(visible(&headline(&asked.text)), Role::Muted).clipped(cells / 2);
        asked.gap(1).text(visible(&chosen), Role::Accent).hanging(&Row::blank(2), cells)
    };
    [Row::of("Your answers", Role::Strong)]
        .into_iter()
        .chain(questions.iter().zip(&form.chosen).flat_map(answer))
        .collect()
}

fn remarks(
    decision: &Decision,
    reach: Option<&Reach>,
    keymap: &Keymap,
    now: DateTime<FixedOffset>,
) -> Vec<String> {
    let key =
        |action, does: &str| keymap.label(action).map(|key| format!(" {key} {does}.")).unwrap_or_default();
    let place = reach.and_then(|reach| Some(format!(" It runs in {}.", visible(reach.terminal.as_ref()?))));
    let to_pane = place.clone().unwrap_or_else(|| key(Action::Open, "opens the session's pane"));
    let can_adopt = reach.is_some_and(|reach| reach.can_adopt) && decision.can_be_dismissed();
    let adopt = can_adopt.then(|| key(Action::Adopt, "adopts it, so that you can reply from here"));
    let standing = match decision.standing {
        Standing::Open => None,
        Standing::Sent if decision.kind() == Kind::Context => return Vec::new(),
        Standing::Sent => {
            return vec!["This card leaves the inbox when the agent responds.".to_owned()];
        }
        Standing::Unconfirmed => {
            Some(format!("An answer was sent, but the agent has not responded.{to_pane}"))
        }
        Standing::Snoozed { until } => {
            Some(format!("Snoozed until {}.", until.with_timezone(now.offset()).format("%H:%M")))
        }
    };
    let route = match decision.route {
        Route::Closed(Unanswerable::NotSetUp) => {
            Some(format!("Watch-only.{to_pane}{}", key(Action::SetUp, "sets up answering from here")))
        }
        Route::Closed(_) if decision.urgency() == Urgency::Informational && !can_adopt => None,
        Route::Closed(unanswerable @ (Unanswerable::Disconnected | Unanswerable::AnswerInDoubt)) => {
            Some(format!(
                "Watch-only: {}.{}",
                unanswerable.explain(decision.session.home.agent),
                key(Action::Hosts, "shows the connection")
            ))
        }
        Route::Closed(Unanswerable::Cycle) => {
            Some("The work is left in place. Run the same command again to continue.".to_owned())
        }
        Route::Closed(
            unanswerable @ (Unanswerable::NoPane
            | Unanswerable::Nested
            | Unanswerable::Headless
            | Unanswerable::Editor),
        ) => Some(format!(
            "Watch-only: {}.{}{}",
            unanswerable.explain(decision.session.home.agent),
            place.unwrap_or_default(),
            adopt.unwrap_or_default()
        )),
        Route::Closed(
            unanswerable @ (Unanswerable::Dialog
            | Unanswerable::Unsupported
            | Unanswerable::Ambiguous
            | Unanswerable::OwnTerminal),
        ) => Some(format!(
            "Watch-only: {}.{}{to_pane}",
            unanswerable.explain(decision.session.home.agent),
            key(Action::PassKeys, "shows that terminal here, and passes your keys to it")
        )),
        Route::Closed(unanswerable) => {
            Some(format!("Watch-only: {}.{to_pane}", unanswerable.explain(decision.session.home.agent)))
        }
        Route::Hook { hides_dialog: true, .. } => Some(format!(
            "The {}'s own dialog is held back for up to a minute.{}",
            if decision.asker.is_some() { "subagent" } else { "agent" },
            key(Action::HandBack, "shows it now")
        )),
        _ => None,
    };
    let guess = decision
        .is_guess
        .then(|| "~ This is a guess. The agent's terminal shows what the agent is waiting for.".to_owned());
    let changed = decision
        .replaces
        .as_ref()
        .map(|_| "The plan file has changed since the agent asked. This is the current text.".to_owned());
    [standing, route, guess, changed].into_iter().flatten().collect()
}

fn side(heading: &str, words: &str, cells: usize) -> Vec<Row> {
    let lines =
        blank_runs::fold(words, &[]).into_iter().flat_map(|line| line_row(&line, Role::Base).wrapped(cells));
    Row::of(heading, Role::Strong).wrapped(cells).into_iter().chain(lines).collect()
}

fn dispute(finding: &str, because: &str, cells: usize) -> Vec<Row> {
    let half = cells.saturating_sub(3) / 2;
    let (left, right) = (side("The reviewer found", finding, half), side("The agent says", because, half));
    Row::columns(&[(left, half), (right, half)], &Row::of(" │ ", Role::Faint))
}

fn permission(Permission { act, details: fields, .. }: &Permission, cells: usize) -> Vec<Row> {
    let change = |change: &FileChange| {
        let heading = Row::of(format!("{} ", visible(&change.verb)), Role::Base)
            .text(visible(&change.path.to_string_lossy()), Role::Strong);
        [heading.wrapped(cells), verbatim::file_diff(&change.path, &change.diff, cells)].concat()
    };
    let mut rows = match act {
        Act::Run(script) => verbatim::text(script, &Row::of("$ ", Role::Muted), Role::Strong, cells),
        Act::Edit(changes) => changes.iter().flat_map(change).collect(),
        Act::Use(tool) => Row::of(visible(tool), Role::Strong).wrapped(cells),
    };
    rows.extend(details(fields, cells));
    rows
}

fn details(details: &[(String, String)], cells: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    let names = details.iter().map(|(name, _)| name.len()).max().unwrap_or(0).min(cells / 2) + 2;
    for (name, value) in details {
        let (indent, name) = (Row::blank(2), Row::of(visible(name), Role::Muted));
        let lead = if name.width() < names {
            indent.then(name.fitted(names))
        } else {
            rows.extend(name.hanging(&indent, cells));
            indent.gap(2)
        };
        rows.extend(verbatim::text(value, &lead, Role::Base, cells));
    }
    rows
}

fn question(asked: &Question, index: usize, form: &Form, cells: usize) -> Vec<Row> {
    let (chosen, is_current) = (&form.chosen[index], index == form.current);
    let lead = Row::of(if is_current && form.chosen.len() > 1 { "❯ " } else { "  " }, Role::Accent);
    let mut rows = verbatim::text(&asked.text, &lead, Role::Strong, cells);
    let mark = |is_chosen: bool| match (asked.takes_several, is_chosen) {
        (true, true) => Row::of("[x] ", Role::Accent),
        (true, false) => Row::of("[ ] ", Role::Muted),
        (false, true) => Row::of("● ", Role::Accent),
        (false, false) => Row::of("○ ", Role::Muted),
    };
    for (number, option) in (1..).zip(&asked.options) {
        let lead = Row::of(format!("  {number} "), if is_current { Role::Key } else { Role::Muted })
            .then(mark(chosen.contains(&option.label)));
        let mut meaning =
            blank_runs::fold(&option.description, &[]).into_iter().map(|line| line_row(&line, Role::Muted));
        let label = Row::of(visible(&option.label), Role::Base).gap(2);
        rows.extend(label.then(meaning.next().unwrap_or_default()).hanging(&lead, cells));
        rows.extend(meaning.flat_map(|line| line.hanging(&Row::blank(lead.width()), cells)));
    }
    let own = chosen.iter().filter(|text| asked.options.iter().all(|option| option.label != **text));
    rows.extend(own.flat_map(|text| {
        Row::of(if asked.is_secret { "(secret)" } else { text }, Role::Base)
            .hanging(&Row::blank(4).then(mark(true)), cells)
    }));
    rows
}
