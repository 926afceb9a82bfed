//! The Instructions screen's overlays: the editor, a move's preview and a file's changes.

use ratatui::layout::Rect;

use super::{Context, warnings};
use crate::config::UiConfig;
use crate::config::theme::Role;
use crate::instructions::changeset::{Changeset, PathState};
use crate::instructions::line_endings::plain;
use crate::instructions::stack::{Allowance, SizeUnit};
use crate::protocol::instructions::Preview;
use crate::text::diff;
use crate::text::units::{amount, tilde};
use crate::tui::instructions::editor::Editor;
use crate::tui::instructions::state::{InstructionsScreen, Overlay};
use crate::tui::instructions::wording;
use crate::tui::widgets::{Canvas, Row, inset, split, title_rule, verbatim};

pub fn lay_out(screen: &mut InstructionsScreen, ui: &UiConfig, area: Rect) {
    if matches!(screen.overlay, Some(Overlay::Warnings)) {
        return warnings::lay_out(screen, ui, area);
    }
    let cells = usize::from(inset(area).width);
    let rows = match (&mut screen.overlay, screen.laid_out.take()) {
        (Some(Overlay::Editor(editor)), _) => return editor.field.lay_out(split(inset(area), 2).1),
        (_, Some((width, rows))) if width == cells => rows,
        (Some(Overlay::Preview(preview)), _) => self::preview(preview, ui, cells),
        (Some(Overlay::Changes { title, diff }), _) => {
            [vec![Row::of(title, Role::Strong)], verbatim::diff(diff, cells)].concat()
        }
        _ => return,
    };
    screen.scroll.window(rows.len(), area.height.into());
    screen.laid_out = Some((cells, rows));
}

pub fn draw(cx: Context<'_>, canvas: &mut Canvas<'_>, area: Rect) {
    if let Some(editor) = cx.app.editor() {
        self::editor(cx, editor, canvas, inset(area));
    } else if matches!(cx.screen.overlay, Some(Overlay::Warnings)) {
        warnings::draw(cx.screen, canvas, area);
    } else if let Some((_, rows)) = &cx.screen.laid_out {
        canvas.scrolled(area, rows, cx.screen.scroll);
    }
}

fn editor(cx: Context<'_>, editor: &Editor, canvas: &mut Canvas<'_>, area: Rect) {
    let cells = usize::from(area.width);
    // The editor's own count includes the line endings as they will be saved.
    let size = cx.allowance(&editor.path, editor.field.text());
    let used = if size.unit == SizeUnit::Characters { editor.chars } else { size.used };
    let meter = cx.gauge_with_figures(Allowance { used, ..size }, 10);
    let name = Row::of(cx.tilde(&editor.path), Role::Strong);
    let standing = match (editor.conflict(), editor.is_changed) {
        (Some(line), _) => format!("conflict at line {}", line + 1),
        (None, true) => "not saved".to_owned(),
        (None, false) => "saved".to_owned(),
    };
    let cut = cx.cut_line(&editor.path).map(|line| format!(" · cut from line {line}"));
    let (line, tokens) = (editor.field.cursor().0 + 1, amount(editor.tokens, "token"));
    let status = format!("{standing} · line {line} · ~{tokens}{}", cut.unwrap_or_default());
    let status = [status].into_iter().chain(editor.match_count()).collect::<Vec<_>>().join(" · ");
    let (top, text) = split(area, 2);
    canvas.rows(top, &[name.spread(Row::blank(1).then(meter), cells), title_rule(&status, cells)]);
    editor.field.draw_source(text, canvas.buffer, editor.is_markdown().then_some(canvas.theme));
}

fn preview(preview: &Preview, ui: &UiConfig, cells: usize) -> Vec<Row> {
    let mut rows = Row::of(&preview.changeset.label, Role::Strong).wrapped(cells);
    rows.extend(Row::of(wording::saving(preview), Role::Success).wrapped(cells));
    [rows, change_rows(&preview.changeset, &preview.notes, ui, cells)].concat()
}

pub fn change_rows(changeset: &Changeset, notes: &[String], ui: &UiConfig, cells: usize) -> Vec<Row> {
    let mark = Row::of("! ", Role::Attention);
    let mut rows =
        Vec::from_iter(notes.iter().flat_map(|note| Row::of(note, Role::Base).hanging(&mark, cells)));
    let steps = changeset.steps.iter().filter(|step| step.after != PathState::Folder);
    rows.extend(steps.flat_map(|step| {
        Row::of(wording::step_of_change(step, &ui.user_home), Role::Muted).hanging(&Row::blank(2), cells)
    }));
    for step in changeset.edits() {
        rows.extend([Row::default(), title_rule(&tilde(&step.path, &ui.user_home), cells)]);
        let diff = diff::unified(&plain(step.before.text()), &plain(step.after.text()));
        rows.extend(verbatim::diff(&diff, cells));
    }
    rows
}
