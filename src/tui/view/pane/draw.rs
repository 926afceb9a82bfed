//! Draws the selected session's pane: its summary, its tabs and the open view.

use super::{Text, View};

use ratatui::layout::Rect;

use crate::config::theme::Role;
use crate::domain::comment::PlanComments;
use crate::domain::detail::{Detail, PlanText};
use crate::domain::plan::PlanStatus;
use crate::domain::session::Session;
use crate::tui::app::{App, Focus};
use crate::tui::card::Drawn;
use crate::tui::dialog::{Dialog, Purpose};
use crate::tui::row::{Canvas, Row};
use crate::tui::view::page::{self};
use crate::tui::view::{
    Target, card, context, conversation, cycle, diff, evidence, facts, inset, narrow, plan, scrolled, split,
    timeline,
};

/// The maximum text width. Longer lines are hard to read.
const MAX_TEXT_WIDTH: usize = 120;
/// The minimum spare width for showing a plan's outline beside it.
const OUTLINE: u16 = 18;
/// At this height or more, the session's full summary is shown.
const TALL_HEIGHT: u16 = 24;

pub fn draw(app: &mut App, canvas: &mut Canvas<'_>, area: Rect) {
    let Some(session) = &app.selected().cloned() else { return };
    let cells = usize::from(inset(area).width);
    let is_reading = matches!(app.focus, Focus::Reading);
    // A plan, card or diff that is being read gets as many rows as possible.
    let roomy = area.height >= TALL_HEIGHT
        && !(is_reading
            && matches!(
                app.pane.view(session, app.card.is_some()),
                View::Plan | View::Decision | View::Changes
            ));
    app.targets.add(area, Target::Text);

    let (mut tabs, mut spans) = (Row::default(), Vec::new());
    let showing = app.pane.view(session, app.card.is_some());
    for &view in View::offered(session, app.card.is_some()) {
        let open = view == showing;
        let tab = Row::of(
            if open { format!("[{}]", view.name()) } else { format!(" {} ", view.name()) },
            if open { Role::Accent } else { Role::Muted },
        );
        spans.push((tabs.width(), tab.width(), view));
        tabs = tabs.then(tab);
    }
    let title = Row::of(session.place.project(), Role::Strong)
        .text(" · ", Role::Muted)
        .text(&session.name, Role::Base);
    let rule = |before: Row, after: Row| {
        let before = before.clipped(cells.saturating_sub(after.width() + 2));
        let length = cells.saturating_sub(before.width() + after.width());
        before.text("─".repeat(length), Role::Faint).then(after)
    };
    let facts = facts::rows(session, &app.ui, cells, roomy);
    let (head, tab_row, tab_column) = if roomy {
        let head = [
            vec![title.clipped(cells)],
            facts,
            vec![Row::default(), rule(tabs.gap(1), Row::default()), Row::default()],
        ]
        .concat();
        let tab_row = head.len() - 2;
        (head, tab_row, 0)
    } else {
        let column = cells.saturating_sub(tabs.width());
        let top = rule(Row::of("─ ", Role::Faint).then(title).gap(1), Row::default().gap(1).then(tabs));
        // These views need the space more than the summary does, so keep only its first line.
        let below = if matches!(showing, View::Decision | View::Changes | View::Cycle) {
            facts[..1].to_vec()
        } else {
            [facts, vec![Row::default()]].concat()
        };
        ([vec![top], below].concat(), 0, column)
    };
    for (column, width, view) in spans {
        app.targets.add_span(
            inset(split(area, narrow(tab_row)).1),
            tab_column + column,
            width,
            Target::View(view),
        );
    }
    let (top, body) = split(area, narrow(head.len()));
    canvas.rows(inset(top), &head);

    let (measure, now) = (cells.min(MAX_TEXT_WIDTH), app.now);
    app.pane.file.take_if(|_| app.pane.showing.as_ref().is_some_and(|(shown, ..)| *shown != session.key));
    let (file, has_checklist) = (app.pane.file.clone(), app.shows_checklist());
    let own_card = app.card.as_ref().filter(|_| showing == View::Decision);
    app.pane.lay_out(session, showing, own_card, measure, |detail| match (showing, detail) {
        (View::Decision, _) => own_card
            .map(|own| {
                let mut text = card::render(
                    own,
                    detail.map_or(&PlanComments::default(), |detail| &detail.plan_comments),
                    &app.keymap,
                    now,
                    measure,
                );
                if has_checklist {
                    evidence::add_checklist(
                        &mut text,
                        detail.and_then(|detail| detail.evidence.as_deref()),
                        own.turn_form.is_none(),
                        measure,
                    );
                }
                text
            })
            .unwrap_or_default(),
        (View::Cycle, _) => {
            session.cycle.as_ref().map(|cycle| cycle::render(cycle, false, measure)).unwrap_or_default()
        }
        (_, None) => Text::default(),
        (View::Conversation, Some(detail)) => conversation::render(&detail.conversation, measure),
        (View::Timeline, Some(detail)) => timeline::render(&detail.timeline, now, measure),
        (View::Context, Some(detail)) => context::render(detail, session, &app.ui, measure),
        (View::Plan, Some(detail)) => self::plan(detail, session, measure),
        (View::Changes, Some(Detail { evidence: None, .. })) => Text::note("Reading the diff…", measure),
        (View::Changes, Some(Detail { evidence: Some(found), plan_comments, .. })) => {
            match found.files.iter().find(|own| Some(&own.path) == file.as_ref()) {
                Some(own) => diff::render(own, found, &plan_comments.on_code, measure),
                None => evidence::render(found, &plan_comments.on_code, now, measure),
            }
        }
    });
    app.pane.apply_goal();
    app.pane.scroll_to_unread(measure, body.height.into());
    app.pane.scrolls_to_cursor |= matches!(app.layers.get(), Some(Dialog::Writing(writing)) if matches!(writing.purpose, Purpose::Comment(..)));
    let cursor = is_reading.then(|| app.pane.sync_cursor_and_scroll(body.height.into())).flatten();
    scrolled(canvas, body, &app.pane.text.rows, &mut app.pane.scroll);
    let shown = app.pane.scroll.shown();
    app.pane.unread = app.pane.shown_rows.record(&app.pane.text.passages, measure, &shown);
    for (row, link) in app.pane.text.links.iter().filter(|(row, _)| shown.contains(row)) {
        app.targets.add_span(split(body, narrow(row - shown.start)).1, 0, cells, Target::Link(link.clone()));
    }
    if let (Some(cursor), Some(page)) = (cursor, &app.pane.text.page) {
        page::mark(canvas, body, &app.pane.text.rows, app.pane.scroll.top(), &cursor, &app.reader.sought);
        let beside = Rect { x: body.x + narrow(measure + 4), ..body }.intersection(inset(body));
        canvas.rows(
            beside,
            &page::outline(page, app.pane.stop, beside.width.into())
                .into_iter()
                .filter(|_| beside.width >= OUTLINE && page.plan.is_some())
                .collect::<Vec<_>>(),
        );
    }
    if let Some(card) = app.card.as_mut().filter(|_| showing == View::Decision) {
        card.drawn = if app.pane.unread.is_some() { Drawn::InPart } else { Drawn::Whole };
    }
}

fn plan(detail: &Detail, session: &Session, cells: usize) -> Text {
    let Some(PlanText { status, text: markdown, file }) = &detail.plan else {
        return Text::note(
            "No plan yet. One appears here when the agent uses plan mode or writes a plan file.",
            cells,
        );
    };
    let progress = session.progress.as_ref();
    // Prefer the plan in the session's progress, which also has the lock.
    let held = status.and(progress.and_then(|progress| progress.plans.last()));
    let steps = progress
        .and_then(|progress| progress.steps)
        .map(|(done, all)| format!(" · {done} of {all} steps done"))
        .unwrap_or_default();
    let standing =
        match (held.map(|plan| plan.status).or(*status), held.and_then(|plan| plan.locked.as_ref())) {
            // The checkpoint track already shows that the plan is pending.
            (Some(PlanStatus::Pending), _) => None,
            (Some(PlanStatus::Approved), Some(hash)) => Some(
                Row::of("Approved", Role::Success)
                    .text(format!(" · locked as {}{steps}", &hash[..12]), Role::Muted),
            ),
            (Some(PlanStatus::Approved), None) => Some(Row::of("Approved", Role::Success)),
            (Some(PlanStatus::Drifted), _) => {
                Some(Row::of("This plan has changed since you approved it", Role::Attention))
            }
            (Some(status), _) => Some(Row::of(format!("This plan was {}", status.name()), Role::Muted)),
            (None, _) => Some(Row::of("A draft, not yet submitted", Role::Muted)),
        };
    let mut text = Text {
        rows: standing.into_iter().flat_map(|row| [row, Row::default()]).collect(),
        ..Text::default()
    };
    match markdown {
        Ok(markdown) => plan::add(
            &mut text,
            markdown,
            file.clone(),
            &detail.plan_comments,
            matches!(status, None | Some(PlanStatus::Pending)),
            cells,
        ),
        Err(reason) => text.rows.extend(Row::of(reason, Role::Failure).wrapped(cells)),
    }
    text
}
