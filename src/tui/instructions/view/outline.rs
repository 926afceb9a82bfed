//! Draws a file's outline with each passage's size, and the text of the passage under the cursor.

use ratatui::layout::Rect;

use super::{against, gauge};
use crate::config::UiConfig;
use crate::config::theme::Role;
use crate::instructions::line_endings::line_at;
use crate::instructions::outline::NodeKind;
use crate::protocol::instructions::StackView;
use crate::text::units::{thousands, tilde};
use crate::tui::instructions::pruning::Pruning;
use crate::tui::widgets::{
    Canvas, Learned, Row, SIDE_BY_SIDE, Scroll, Target, inset, markdown, scrolled, split, symbols,
    title_rule, window,
};

const BAR: usize = 8;
/// The most bytes shown of one passage.
const LONGEST: usize = 16 * 1024;

pub fn weight(chars: u64, heaviest: u64, whole: u64) -> Row {
    let filled = ((chars * BAR as u64 + heaviest / 2) / heaviest.max(1)) as usize;
    let bar = Row::default().gap(1).cell(symbols::FULL.repeat(filled.min(BAR)), BAR, Role::Meter);
    bar.text(format!("{:>9}", thousands(chars)), Role::Base)
        .text(format!("{:>6}%", chars * 100 / whole.max(1)), Role::Muted)
}

pub fn draw(
    pruning: &Pruning,
    scroll: Scroll,
    stack_view: &StackView,
    ui: &UiConfig,
    canvas: &mut Canvas<'_>,
    area: Rect,
) {
    let (top, rest) = split(area, 2);
    let (list, passage) = if area.width >= SIDE_BY_SIDE {
        let width = area.width / 2 + 4;
        (Rect { width, ..rest }, Rect { x: rest.x + width, width: rest.width - width, ..rest })
    } else {
        split(rest, rest.height * 2 / 3)
    };
    let (shown, arrows) = window(pruning.top, pruning.rows.len(), list.height.into(), Some(pruning.cursor));
    canvas.learned.push(Learned::OutlineTop(shown.start));
    canvas.rows(inset(top), &heading(pruning, stack_view, ui, arrows, inset(top).width.into()));
    canvas.targets.add(list, Target::List);
    let cut = super::cut_line(stack_view, &pruning.source.real);
    let folded = pruning.rows.iter().filter(|(index, _)| !pruning.unfolded.contains(index));
    let heaviest = folded.map(|(index, _)| pruning.outline.0[*index].chars).max().unwrap_or(0);
    let mut rest = list;
    for at in shown {
        let row = row(pruning, at, cut, heaviest, usize::from(list.width) - 1);
        canvas.item(&mut rest, &[row], at == pruning.cursor, Some(Target::Row(at)));
    }
    let Some(node) = pruning.current().map(|index| &pruning.outline.0[index]) else {
        return canvas.row(inset(list), &Row::of("This file is empty.", Role::Muted));
    };
    let (cells, text) = (usize::from(inset(passage).width), &pruning.text[node.range.clone()]);
    canvas.row(inset(passage), &title_rule(&format!("line {}", pruning.line()), cells));
    let text = text[..text.floor_char_boundary(LONGEST)].trim_start();
    let scroll = scrolled(canvas, split(passage, 1).1, &markdown::render(text, cells), scroll);
    canvas.learned.push(Learned::InstructionsScroll(scroll));
}

fn heading(pruning: &Pruning, stack_view: &StackView, ui: &UiConfig, arrows: Row, cells: usize) -> [Row; 2] {
    let (now, marked) = (pruning.source.chars(), pruning.marked_chars());
    let size = stack_view.budget.of_file(now.saturating_sub(marked));
    let meter = gauge(size, ui.budget_warn_at, 12).gap(1).then(against(size, ui.budget_warn_at));
    let advice = match (marked, size.used.checked_sub(size.limit).filter(|over| *over > 0)) {
        (0, Some(over)) => Row::of(
            format!("Mark {} characters to move, and it is under budget.", thousands(over)),
            Role::Base,
        ),
        (0, None) => Row::of("Under budget.", Role::Muted),
        (_, Some(over)) => {
            Row::of(format!("{} marked, {} to go.", thousands(marked), thousands(over)), Role::Base)
        }
        (_, None) => {
            Row::of(format!("{} marked, which leaves it under budget.", thousands(marked)), Role::Success)
        }
    };
    [
        Row::of(tilde(&pruning.source.path, &ui.user_home), Role::Strong).spread(meter, cells),
        advice.spread(arrows, cells),
    ]
}

fn row(pruning: &Pruning, at: usize, cut: Option<usize>, heaviest: u64, cells: usize) -> Row {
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
    let fate = match cut {
        Some(line) if line <= lines(node.range.start) => Row::of(" not loaded", Role::Attention),
        Some(line) if line <= lines(node.range.end - 1) => {
            Row::of(format!(" cut at line {line}"), Role::Attention)
        }
        _ => Row::default(),
    };
    let weight = weight(node.chars, if is_open { u64::MAX / 2 } else { heaviest }, pruning.source.chars());
    Row::default()
        .cell(if at == pruning.cursor { symbols::CURSOR } else { "" }, 1, Role::Accent)
        .cell(if pruning.is_marked(index) { "●" } else { "" }, 2, Role::Success)
        .gap((depth * 2).min(cells / 3))
        .text(fold, Role::Muted)
        .text(&node.title, role)
        .spread(fate.then(weight), cells)
}
