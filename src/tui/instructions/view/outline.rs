//! Draws a file's outline with each passage's size, and the text of the passage under the cursor.

use ratatui::layout::Rect;

use super::{Context, plan};
use crate::config::UiConfig;
use crate::config::theme::Role;
use crate::instructions::line_endings::line_at;
use crate::instructions::outline::NodeKind;
use crate::instructions::stack::Allowance;
use crate::text::units::thousands;
use crate::tui::instructions::pruning::Pruning;
use crate::tui::widgets::{
    Canvas, Row, SIDE_BY_SIDE, Scroll, Target, inset, markdown, split, symbols, title_rule,
};

const BAR: usize = 8;
/// The most bytes shown of one passage.
const LONGEST: usize = 16 * 1024;

pub fn size_columns(chars: u64, largest: u64, whole: u64) -> Row {
    let filled = ((chars * BAR as u64 + largest / 2) / largest.max(1)) as usize;
    let bar = Row::blank(1).cell(symbols::FULL.repeat(filled.min(BAR)), BAR, Role::Meter);
    bar.text(format!("{:>9}", thousands(chars)), Role::Base)
        .text(format!("{:>6}%", chars * 100 / whole.max(1)), Role::Muted)
}

/// The areas of the outline and of the passage under its cursor.
fn areas(area: Rect) -> (Rect, Rect) {
    let (rest, width) = (split(area, 2).1, area.width / 2 + 4);
    if area.width < SIDE_BY_SIDE {
        return split(rest, rest.height * 2 / 3);
    }
    (Rect { width, ..rest }, Rect { x: rest.x + width, width: rest.width - width, ..rest })
}

pub fn lay_out(pruning: &mut Pruning, passage_scroll: &mut Scroll, ui: &UiConfig, area: Rect) {
    if let Some(view) = &mut pruning.plan {
        return plan::lay_out(view, ui, area);
    }
    let (list, passage) = areas(area);
    pruning.scroll.follow(pruning.rows.len(), list.height.into(), pruning.current().map(|_| pruning.cursor));
    let text = pruning.current().map_or("", |index| &pruning.text[pruning.outline.0[index].range.clone()]);
    let text = text[..text.floor_char_boundary(LONGEST)].trim_start();
    pruning.passage = markdown::render(text, inset(passage).width.into());
    passage_scroll.window(pruning.passage.len(), passage.height.saturating_sub(1).into());
}

pub fn draw(cx: Context<'_>, pruning: &Pruning, canvas: &mut Canvas<'_>, area: Rect) {
    if let Some(view) = &pruning.plan {
        return plan::draw(cx, view, canvas, area);
    }
    let (list, passage) = areas(area);
    canvas.rows(inset(area), &heading(cx, pruning, inset(area).width.into()));
    canvas.targets.add(list, Target::List);
    let cut = cx.cut_line(&pruning.source.real);
    let folded = pruning.rows.iter().filter(|(index, _)| !pruning.unfolded.contains(index));
    let largest = folded.map(|(index, _)| pruning.outline.0[*index].chars).max().unwrap_or(0);
    let mut rest = list;
    for at in pruning.scroll.shown() {
        let row = row(pruning, at, cut, largest, usize::from(list.width) - 1);
        canvas.item(&mut rest, &[row], at == pruning.cursor, Some(Target::Row(at)));
    }
    if pruning.current().is_none() {
        return canvas.row(inset(list), &Row::of("This file is empty.", Role::Muted));
    }
    canvas.row(inset(passage), &title_rule(&format!("line {}", pruning.line()), inset(passage).width.into()));
    canvas.scrolled(split(passage, 1).1, &pruning.passage, cx.screen.scroll);
}

fn heading(cx: Context<'_>, pruning: &Pruning, cells: usize) -> [Row; 2] {
    let (raw, readers) = (pruning.source.content(), cx.view.stack.readers.get(&pruning.source.real));
    let limit = readers.map_or(cx.view.budget.file_limit(), |readers| readers.strictest(raw));
    let (now, marked) = (limit.measure(raw), pruning.marked_size(limit.unit));
    let (size, unit) = (Allowance { used: now.used.saturating_sub(marked), ..now }, limit.unit.name());
    let over = size.used.saturating_sub(size.limit);
    let [chosen, left] = [marked, over].map(thousands);
    let (advice, role) = match (marked, over) {
        (0, 0) => ("Under budget.".to_owned(), Role::Muted),
        (0, _) => (format!("Mark {left} {unit} to move, to bring the file under budget."), Role::Base),
        (_, 0) => (format!("{chosen} marked, which brings the file under budget."), Role::Success),
        _ => (format!("{chosen} marked, {left} to go."), Role::Base),
    };
    let advice = Row::of(advice, role);
    let name = Row::of(cx.tilde(&pruning.source.path), Role::Strong);
    [name.spread(cx.gauge_with_figures(size, 12), cells), advice.spread(pruning.scroll.arrows(), cells)]
}

fn row(pruning: &Pruning, at: usize, cut: Option<usize>, largest: u64, cells: usize) -> Row {
    let (index, depth) = pruning.rows[at];
    let (node, is_open) = (&pruning.outline.0[index], pruning.unfolded.contains(&index));
    let fold = match (pruning.has_children(index), is_open) {
        (false, _) => "  ",
        (true, false) => "▸ ",
        (true, true) => "▾ ",
    };
    let role = match node.kind {
        _ if at == pruning.cursor => Role::Accent,
        NodeKind::Section(_) => Role::Strong,
        _ => Role::Base,
    };
    let lines = |offset| line_at(&pruning.text, offset);
    let cut_note = match cut {
        Some(line) if line <= lines(node.range.start) => Row::of(" not loaded", Role::Attention),
        Some(line) if line <= lines(node.range.end - 1) => {
            Row::of(format!(" cut at line {line}"), Role::Attention)
        }
        _ => Row::default(),
    };
    let size_columns =
        size_columns(node.chars, if is_open { u64::MAX / 2 } else { largest }, pruning.source.chars());
    Row::blank(1)
        .cell(if pruning.is_marked(index) { "●" } else { "" }, 2, Role::Success)
        .gap((depth * 2).min(cells / 3))
        .text(fold, Role::Muted)
        .text(&node.title, role)
        .spread(cut_note.then(size_columns), cells)
}
