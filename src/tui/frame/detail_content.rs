//! Chooses the feature that renders each view of the detail pane.

use crate::domain::comment::PlanComments;
use crate::domain::session::Session;
use crate::tui::app::App;
use crate::tui::detail::state::View;
use crate::tui::sessions::{context, cycle, timeline};
use crate::tui::widgets::Text;
use crate::tui::{evidence, inbox, plan};

const QUESTION_ROWS: usize = 3;

/// Brings the pane's cached text up to date.
pub fn render(app: &mut App, session: &Session, cells: usize) {
    let (view, file) = (app.pane.view(session, app.card().is_some()), app.pane.file.clone());
    if view == View::Conversation {
        return app.lay_out_conversation(session, cells);
    }
    let (card, has_checklist) =
        (app.inbox.card.as_ref().filter(|_| view == View::Decision), app.shows_checklist());
    app.pane.render_if_stale(session, view, card, cells, |detail| match (view, detail) {
        (View::Decision, _) if let Some(card) = card => {
            let (none, reach) = (PlanComments::default(), app.list.snapshot.reach(&session.key));
            let comments = detail.map_or(&none, |detail| &detail.plan_comments);
            let add_plan =
                |text: &mut _, plan: &_, file| plan::view::add(text, plan, file, comments, true, cells);
            let mut text = inbox::card::render(card, reach, comments, &app.keymap, app.now, cells, add_plan);
            if has_checklist {
                // The checklist must not push the question off a low pane.
                text.keeps_in_view = Some(text.rows.len().saturating_sub(QUESTION_ROWS));
                let found = detail.and_then(|detail| detail.evidence.as_deref());
                evidence::view::add_checklist(&mut text, found, card.turn_form.is_none(), cells);
            }
            text
        }
        (View::Verify, _) => crate::tui::verify::view::render(&session.verify, cells),
        (View::Cycle, _) if let Some(cycle) = &session.cycle => cycle::render(cycle, false, cells),
        (View::Decision | View::Live | View::Conversation | View::Cycle, _) | (_, None) => Text::default(),
        (View::Timeline, Some(detail)) => timeline::render(&detail.timeline, app.now, cells),
        (View::Context, Some(detail)) => context::render(detail, session, &app.ui, cells),
        (View::Plan, Some(detail)) => plan::view::render(detail, session, cells),
        (View::Changes, Some(detail)) => app.evidence.render(detail, file.as_deref(), app.now, cells),
    });
}
