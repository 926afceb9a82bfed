//! The bottom row: the keys that work now, or the filter as it is typed.

use itertools::Itertools;
use ratatui::layout::{Position, Rect};

use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::domain::identity::DraftKey;
use crate::domain::inbox::decision::Kind;
use crate::text::units::count;
use crate::tui::app::{App, Data, Focus};
use crate::tui::detail::state::View;
use crate::tui::dialog::state::InputKind;
use crate::tui::inbox::state::{Card, Drawn};
use crate::tui::instructions::state::InstructionsScreen;
use crate::tui::layer::UiLayer;
use crate::tui::widgets::{Canvas, Row, Target, fitting, inset, key_hint, to_u16};

const GAP: usize = 3;
/// This many hints, such as the answers to a card, are dropped only after those for the palette and for quitting.
const MAIN_KEYS: usize = 4;

/// Draws the key bar. Returns the terminal cursor's position while the user types a filter or search.
pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) -> Option<Position> {
    let area = inset(area);
    let cells = usize::from(area.width);
    if matches!(app.focus, Focus::Filter) && !app.layers.has(UiLayer::Page) {
        let typed =
            Row::of(if app.layers.has(UiLayer::History) { "search: " } else { "filter: " }, Role::Muted)
                .text(app.filter(), Role::Base)
                .clipped(cells / 2);
        let cursor = Position::new(area.x + to_u16(typed.width()), area.y);
        let back = if app.filter().is_empty() { "back" } else { "clear" };
        canvas
            .row(area, &typed.spread(key_hint("enter", "keep").gap(GAP).then(key_hint("esc", back)), cells));
        return Some(cursor);
    }
    if let Some(keys) = fixed_keys(app) {
        let bar = |count| {
            Row::joined(keys[..count].iter().map(|(key, label)| key_hint(key, label)), &Row::blank(GAP))
        };
        canvas.row(area, &fitting((1..=keys.len()).rev().map(bar), cells));
        return None;
    }
    let mut hints = match app.layers.get().filter(|_| app.layers.screen() == UiLayer::Instructions) {
        Some(instructions) => on_instructions_screen(app, instructions),
        None => hints(app),
    };
    while hints.len() > 2 && hints.iter().map(|(row, _)| row.width() + GAP).sum::<usize>() > cells + GAP {
        hints.remove(least_needed(&hints, app.card().is_some() || app.layers.has(UiLayer::Instructions)));
    }
    let mut bar = Row::default();
    for (row, action) in hints {
        canvas.targets.add_span(area, bar.width(), row.width(), Target::Action(action));
        bar = bar.then(row).gap(GAP);
    }
    canvas.row(area, &bar);
    None
}

/// The hint to drop from a bar that does not fit. Help is never dropped, because it lists all the other keys.
fn least_needed(hints: &[(Row, Action)], is_crowded: bool) -> usize {
    let position = |wanted| hints.iter().position(|(_, action)| *action == wanted);
    let is_general =
        |(_, action): &(Row, Action)| matches!(action, Action::Palette | Action::Help | Action::Quit);
    let last_own = hints.iter().rposition(|hint| !is_general(hint)).unwrap_or(0);
    let general = || position(Action::Quit).or(position(Action::Palette));
    (position(Action::Quit).filter(|_| is_crowded))
        .or_else(|| general().filter(|_| last_own < MAIN_KEYS))
        .unwrap_or(last_own)
}

/// The keys of the open dialog or editor, which cannot be rebound.
fn fixed_keys(app: &App) -> Option<Vec<(&'static str, &'static str)>> {
    let (new_line, external, clear) = (("alt-enter", "new line"), ("ctrl-g", "$EDITOR"), ("ctrl-u", "clear"));
    Some(match app.input_kind() {
        Some(InputKind::Comment(..)) => vec![("enter/esc", "keep"), new_line, external, clear],
        Some(InputKind::Message(Some(DraftKey::Edit(..)), _)) => {
            vec![("enter", "save"), new_line, external, ("esc", "keep for later")]
        }
        Some(InputKind::Message(None, _)) => vec![("enter", "send"), new_line, external, ("esc", "cancel")],
        Some(InputKind::Message(..)) => {
            vec![("enter", "send"), new_line, external, ("esc", "keep for later")]
        }
        Some(InputKind::Line(_)) => vec![("enter", "continue"), clear, ("esc", "cancel")],
        _ if app.has_form() => app.form_keys()?,
        _ if app.layers.top() >= UiLayer::Dialog => vec![("enter", "choose"), ("esc", "cancel")],
        _ => app.editor_keys()?,
    })
}

fn on_instructions_screen(app: &App, instructions: &InstructionsScreen) -> Vec<(Row, Action)> {
    use Action::*;
    let in_mode: &[Action] = match instructions.pruning {
        Some(_) => &[Read, Pointer, Mark, ToSkill, ToLayer, Delete, Undo, Redo, Back, Reorder, Edit, Prune],
        None => &[
            Read, Prune, Undo, Redo, Edit, ToLayer, Changes, Warnings, NextPanel, Project, Agent, Back,
            NewSkill,
        ],
    };
    let actions = [
        &[Approve],
        &instructions.urgent_actions()[..],
        &instructions.upkeep_actions()[..],
        in_mode,
        &[Compare, Repeats, Reorder, EditOutside, AskToPrune, NewPrinciple],
    ]
    .concat();
    let own = actions.iter().unique().filter_map(|action| Some((*action, instructions.key_hint(*action)?)));
    own.chain(
        [(Palette, "commands"), (Help, "help"), (Quit, "quit")]
            .map(|(action, label)| (action, label.to_owned())),
    )
    .filter_map(|(action, meaning)| Some((key_hint(&app.keymap.label(action)?, &meaning), action)))
    .collect()
}

fn hints(app: &App) -> Vec<(Row, Action)> {
    let covered = app.layers.has(UiLayer::Page);
    let scrolling = covered || matches!(app.focus, Focus::Reading);
    let own = |action| {
        let label = app.feature_action_label(action).or(app.inbox_action_label(action));
        label.filter(|_| !app.shows_worktrees()).unwrap_or_default()
    };
    // Until all of a request has been on screen, the key that would answer it scrolls to the unread part.
    let unread_label = app.card().and_then(|card| match card.drawn {
        Drawn::Not => Some("back to the card".to_owned()),
        Drawn::InPart => Some(format!("read on ({} unread)", count(app.pane.unread_rows(), "line"))),
        Drawn::Whole => None,
    });
    let unread_label_if = |sends: fn(&Card) -> bool| {
        unread_label
            .as_deref()
            .filter(|_| app.card().is_some_and(|card| card.drawn == Drawn::Not || sends(card)))
    };
    let is_watch_only = app
        .card()
        .is_some_and(|card| card.decision.needs_user() && card.decision.why_unanswerable().is_some());
    let back = match app.card().map(|card| card.form.current) {
        Some(1..) if !covered => "previous question",
        _ if scrolling => "back",
        _ if app.filter().is_empty() && app.layers.has(UiLayer::History) => "sessions",
        _ if app.filter().is_empty() => "",
        _ => "clear filter",
    };
    let is_over_budget = app.selected().is_some_and(|session| session.is_over_budget);
    let is_about_context = app.view() == Some(View::Context)
        || app.card().is_some_and(|card| card.decision.kind() == Kind::Context);
    let is_dialog = app.card().is_some_and(|card| card.decision.kind() == Kind::Dialog);
    let if_marked = |action| if app.steering_action_label(Action::Back).is_some() { own(action) } else { "" };
    let obstacle = app.selected().and_then(|session| app.list.snapshot.reach(&session.key)?.obstacle);
    let offers_steering =
        obstacle.is_none() && !scrolling && app.card().is_none() && app.can(Action::Interrupt);
    // On a review's own card, the key that approves sends the findings.
    let sends_findings = app.shows_open_findings()
        && !(app.view() == Some(View::Decision)
            && app.card().is_some_and(|card| card.decision.kind() == Kind::Review));
    let is_live = app.view() == Some(View::Live);
    let in_history = app.layers.has(UiLayer::History);
    let arrangement = app.list.arrangement();
    let filter = if in_history { "search" } else { "filter" };
    let offers_handoff = is_about_context && app.card().is_none();
    let quit = if app.data == Data::DemoOnRequest { "leave demo" } else { "quit" };
    let wanted: [(&[Action], &str); _] = [
        (&[Action::Read], app.worktree_action_label(Action::Read).unwrap_or_default()),
        (&[Action::ApproveWith], app.worktree_action_label(Action::ApproveWith).unwrap_or_default()),
        (&[Action::Approve], unread_label_if(Card::sends_on_approve).unwrap_or(own(Action::Approve))),
        (&[Action::ApproveWith], if unread_label.is_some() { "" } else { own(Action::ApproveWith) }),
        (&[Action::PassKeys], if is_dialog && !is_live { "answer here" } else { "" }),
        (&[Action::Reject], own(Action::Reject)),
        (&[Action::NextFinding], if app.shows_open_findings() { own(Action::NextFinding) } else { "" }),
        (&[Action::Overrule], if app.shows_open_findings() { own(Action::Overrule) } else { "" }),
        (&[Action::SendComments], if sends_findings { own(Action::SendComments) } else { "" }),
        (&[Action::Reply], own(Action::Reply)),
        (&[Action::Queue], if_marked(Action::Queue)),
        (&[Action::Snooze], if_marked(Action::Snooze)),
        (&[Action::Stop], if_marked(Action::Stop)),
        (&[Action::Back], if_marked(Action::Back)),
        (&[Action::Interrupt], if offers_steering { own(Action::Interrupt) } else { "" }),
        (&[Action::Queue], if offers_steering { own(Action::Queue) } else { "" }),
        (&[Action::Merge], app.pull_request_hint(Action::Merge)),
        (&[Action::PullRequest], app.pull_request_hint(Action::PullRequest)),
        (&[Action::Resume], app.pull_request_hint(Action::Resume)),
        (&[Action::Adopt], own(Action::Adopt)),
        (&[Action::Resume], if in_history { own(Action::Resume) } else { "" }),
        (&[Action::Continue], if is_about_context { own(Action::Continue) } else { "" }),
        (&[Action::Handoff], if offers_handoff { own(Action::Handoff) } else { "" }),
        (&[Action::Read], own(Action::Read)),
        (&[Action::OnlyProject], if arrangement.only_project.is_some() { "all projects" } else { "" }),
        (&[Action::HideIdle], if arrangement.hides_idle { "show idle" } else { "" }),
        (&[Action::PreviousHunk, Action::NextHunk], own(Action::NextHunk)),
        (&[Action::Comment], own(Action::Comment)),
        (&[Action::MarkRead], own(Action::MarkRead)),
        (&[Action::Lock], own(Action::Lock)),
        (&[Action::SendComments], if app.shows_open_findings() { "" } else { own(Action::SendComments) }),
        (&[Action::Dismiss], if app.is_on_ended_row() { "dismiss" } else { own(Action::Dismiss) }),
        (&[Action::Verify], if app.suggests_verifying() { own(Action::Verify) } else { "" }),
        (&[Action::Back], back),
        (&[Action::SinceLastLook], own(Action::SinceLastLook)),
        (&[Action::SideBySide], own(Action::SideBySide)),
        (&[Action::PreviousFile, Action::NextFile], own(Action::NextFile)),
        (&[Action::FindNext], own(Action::FindNext)),
        (&[Action::Filter], own(Action::Filter)),
        (&[Action::Copy], if scrolling { own(Action::Copy) } else { "" }),
        (&[Action::FoldAll], if scrolling { own(Action::FoldAll) } else { "" }),
        (&[Action::Outline], own(Action::Outline)),
        (&[Action::Problems], if covered { "" } else { "problems" }),
        (&[Action::Demo], "demo"),
        (&[Action::NextWaiting], "next"),
        (&[Action::HandBack], own(Action::HandBack)),
        (&[Action::Open], own(Action::Open)),
        (&[Action::SetUp], if is_watch_only || app.card().is_none() { own(Action::SetUp) } else { "" }),
        (&[Action::Instructions], if is_over_budget { "prune instructions" } else { "" }),
        (&[Action::EditOutside], own(Action::EditOutside)),
        (
            &[Action::Principle],
            if scrolling || app.view() != Some(View::Conversation) { own(Action::Principle) } else { "" },
        ),
        (&[Action::Snooze], own(Action::Snooze)),
        (&[Action::Down, Action::Up], if scrolling && !app.shows_worktrees() { "scroll" } else { "move" }),
        (&[Action::Gates], own(Action::Gates)),
        (
            &[Action::Review],
            if matches!(app.view(), Some(View::Changes | View::Plan)) { own(Action::Review) } else { "" },
        ),
        (&[Action::Read], if scrolling || is_live || app.selected().is_none() { "" } else { "read" }),
        (&[Action::Filter], if scrolling { "" } else { filter }),
        (&[Action::PreviousView, Action::NextView], "view"),
        (&[Action::New], own(Action::New)),
        (&[Action::Sort], own(Action::Sort)),
        (&[Action::History], if in_history { "" } else { "history" }),
        (&[Action::Instructions], if is_over_budget { "" } else { "instructions" }),
        (&[Action::Usage], if covered { "" } else { "usage" }),
        (&[Action::Stop], own(Action::Stop)),
        (&[Action::Clean], if covered { "" } else { "clean up" }),
        (&[Action::Rename], own(Action::Rename)),
        (&[Action::Prompts], own(Action::Prompts)),
        (&[Action::SetUp], if is_watch_only || app.card().is_none() { "" } else { own(Action::SetUp) }),
        (&[Action::FoldProject], own(Action::FoldProject)),
        (&[Action::PageDown, Action::PageUp], "page"),
        (&[Action::Palette], if covered { "" } else { "commands" }),
        (&[Action::Help], if covered { "" } else { "help" }),
        (&[Action::Quit], if covered { "" } else { quit }),
    ];
    // Hide these hints in views where their keys would only return to the card.
    let is_for_card = |action: &Action| match action {
        Action::Dismiss if app.card().is_none() => false,
        Action::Approve => app.view() == Some(View::Changes),
        Action::Reject if app.verify_action_label(*action).is_some() => false,
        Action::Reject | Action::Dismiss | Action::Snooze | Action::HandBack => {
            app.view() != Some(View::Decision)
        }
        _ => false,
    };
    let offer = |(actions, meaning): (&[Action], &str)| {
        let action = *actions
            .last()
            .filter(|action| !meaning.is_empty() && app.can(**action) && !is_for_card(action))?;
        let keys: Vec<String> = actions.iter().filter_map(|action| app.keymap.label(*action)).collect();
        // A slash between two brackets would read as a key itself.
        let joint = if keys.iter().any(|key| key.contains(char::is_alphanumeric)) { "/" } else { " " };
        (!keys.is_empty()).then(|| (key_hint(&keys.join(joint), meaning), action))
    };
    let digits = match app.card().map_or(0, Card::options) {
        _ if covered || app.pane.file.is_some() => None,
        _ if app.checklist_has_digits() => Some(key_hint("1-4", "evidence")),
        0 => None,
        options => {
            Some(key_hint(&format!("1-{options}"), unread_label_if(Card::sends_on_digit).unwrap_or("choose")))
        }
    };
    let digits = digits.map(|hint| (hint, Action::Read));
    digits.into_iter().chain(wanted.into_iter().filter_map(offer).unique_by(|(_, action)| *action)).collect()
}
