//! Draws the selected session's pane: its summary, its tabs and the open view.

use ratatui::layout::Rect;

use super::state::View;
use crate::config::theme::Role;
use crate::domain::comment::PlanComments;
use crate::domain::detail::Detail;
use crate::tui::app::{App, Focus};
use crate::tui::dialog::state::{Dialog, Purpose};
use crate::tui::inbox::state::Drawn;
use crate::tui::sessions::{context, conversation, cycle, facts, timeline};
use crate::tui::widgets::{Canvas, Row, Target, Text, inset, narrow, page, scrolled, split};
use crate::tui::{evidence, inbox, plan};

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
                app.pane.view(session, app.card().is_some()),
                View::Plan | View::Decision | View::Changes
            ));
    app.targets.add(area, Target::Text);

    let (mut tabs, mut spans) = (Row::default(), Vec::new());
    let showing = app.pane.view(session, app.card().is_some());
    for &view in View::offered(session, app.card().is_some()) {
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
    let own_card = app.inbox.card.as_ref().filter(|_| showing == View::Decision);
    app.pane.lay_out(session, showing, own_card, measure, |detail| match (showing, detail) {
        (View::Decision, _) => own_card
            .map(|own| {
                let none = PlanComments::default();
                let comments = detail.map_or(&none, |detail| &detail.plan_comments);
                let add_plan =
                    |text: &mut _, plan: &_, file| plan::view::add(text, plan, file, comments, true, measure);
                let mut text = inbox::card::render(own, comments, &app.keymap, now, measure, add_plan);
                if has_checklist {
                    evidence::view::add_checklist(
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
        (View::Plan, Some(detail)) => plan::view::render(detail, session, measure),
        (View::Changes, Some(Detail { evidence: None, .. })) => Text::note("Reading the diff…", measure),
        (View::Changes, Some(Detail { evidence: Some(found), plan_comments, .. })) => {
            match found.files.iter().find(|own| Some(&own.path) == file.as_ref()) {
                Some(own) => evidence::diff::render(own, found, &plan_comments.on_code, measure),
                None => evidence::view::render(found, &plan_comments.on_code, now, measure),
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
    if let Some(card) = app.inbox.card.as_mut().filter(|_| showing == View::Decision) {
        card.drawn = if app.pane.unread.is_some() { Drawn::InPart } else { Drawn::Whole };
    }
}
