//! Draws a principle's draft, with its destination, that file's budget, and the principles that are like it.

use ratatui::layout::Rect;

use crate::config::theme::Role;
use crate::text::units::tilde;
use crate::text::width::clip;
use crate::tui::app::App;
use crate::tui::instructions::upkeep::principle::{PrincipleDraft, Target};
use crate::tui::instructions::view::Context;
use crate::tui::widgets::Panel;
use crate::tui::widgets::{Canvas, Row, inset, markdown, split, to_u16};

const LABEL: usize = 9;
const MOST_ALIKE: usize = 3;
/// The most bytes shown of the message.
const LONGEST: usize = 4 * 1024;

/// The draft's panel, and the rest. The two share a border.
fn areas(principle: &PrincipleDraft, area: Rect) -> (Rect, Rect) {
    let rows = principle.field.height(inset(Panel::inner(area)).width.into()).clamp(3, 8);
    let draft = split(area, (to_u16(rows) + 2).min(area.height / 2).max(3)).0;
    (draft, split(area, draft.height.saturating_sub(1)).1)
}

pub fn lay_out(principle: &mut PrincipleDraft, area: Rect) {
    principle.field.lay_out(inset(Panel::inner(areas(principle, area).0)));
}

pub fn draw(app: &App, principle: &PrincipleDraft, canvas: &mut Canvas<'_>, area: Rect) {
    let (draft, rest) = areas(principle, area);
    let inner = inset(canvas.panel(rest, Panel::default()));
    let cells = usize::from(inner.width);
    let cx = app
        .instructions()
        .and_then(|screen| Some(Context { app, screen, view: screen.stack_view.as_ref()? }));
    let mut rows = match (cx, &principle.target) {
        (Some(cx), Some(target)) => {
            [destination(cx, principle, target, cells), alike(app, principle, cells)].concat()
        }
        (Some(_), None) => {
            Row::of("This agent has no file here that ostler can write to.", Role::Failure).wrapped(cells)
        }
        (None, _) => vec![Row::of("Reading the instruction files…", Role::Muted)],
    };
    if !principle.message.is_empty() && principle.message != principle.field.text() {
        let message = &principle.message[..principle.message.floor_char_boundary(LONGEST)];
        rows.push(Row::default());
        rows.extend(labelled("From", markdown::render(message, cells.saturating_sub(LABEL))));
    }
    canvas.rows(inner, &rows);
    let panel = Panel::titled("New principle", true).with_note(Row::of("not saved", Role::Muted));
    let text = inset(canvas.panel(draft, panel));
    principle.field.draw_source(text, canvas.buffer, Some(canvas.theme));
}

fn labelled(label: &str, rows: Vec<Row>) -> Vec<Row> {
    Row::prefixed(rows, &Row::default().cell(label, LABEL, Role::Muted), &Row::blank(LABEL))
}

fn destination(cx: Context<'_>, principle: &PrincipleDraft, target: &Target, cells: usize) -> Vec<Row> {
    let (Target { file, place, .. }, room) = (target, cells.saturating_sub(LABEL));
    let new = |is_new| if is_new { " (new)" } else { "" };
    let trail = Some(target.trail().join(" > ")).filter(|trail| !trail.is_empty());
    let section = trail.unwrap_or_else(|| "above the first section".to_owned());
    let mut size = cx.allowance(&file.real, &file.raw);
    size.used += size.unit.count(&format!("- {}\n", principle.field.text()));
    let facts = [
        (
            "File",
            Row::of(tilde(&file.path, &cx.app.ui.user_home), Role::Strong)
                .text(new(!file.exists), Role::Muted),
        ),
        ("Section", Row::of(section, Role::Base).text(new(!place.new_headings.is_empty()), Role::Muted)),
        ("Budget", cx.gauge_with_figures(size, 12).text(" once it is added", Role::Muted)),
    ];
    facts.into_iter().flat_map(|(label, row)| labelled(label, row.wrapped(room))).collect()
}

fn alike(app: &App, principle: &PrincipleDraft, cells: usize) -> Vec<Row> {
    let room = cells.saturating_sub(LABEL);
    let found = principle.sentences.like(principle.field.text(), MOST_ALIKE);
    let rows = found.iter().flat_map(|sentence| {
        let place = format!("  {}:{}", tilde(&sentence.path, &app.ui.user_home), sentence.line);
        Row::of(clip(&sentence.text, room * 2), Role::Base).text(place, Role::Muted).wrapped(room)
    });
    let none = found.is_empty().then(|| Row::of("nothing in the files that load here", Role::Muted));
    labelled("Like it", rows.chain(none).collect())
}
