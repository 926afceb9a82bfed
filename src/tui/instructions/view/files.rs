//! The Instructions screen's file list: the layers in load order, then the skills.

use ratatui::layout::Rect;

use super::Context;
use crate::config::theme::Role;
use crate::domain::Time;
use crate::domain::file_kinds::name_of;
use crate::instructions::stack::{Layer, LayerScope, Load, Skill};
use crate::protocol::instructions::StackView;
use crate::text::units::thousands;
use crate::tui::instructions::state::{Entry, InstructionsScreen};
use crate::tui::instructions::wording;
use crate::tui::widgets::{Canvas, Row, Target};

const SCOPE: usize = 9;
/// The width of all the columns to the right of a name.
const FIGURES: usize = 32;

pub fn lay_out(screen: &mut InstructionsScreen, area: Rect) {
    let entries = screen.entries();
    // The layers have a heading, and so do the skills.
    let row_of = |index: usize| index + 1 + usize::from(matches!(entries.get(index), Some(Entry::Skill(_))));
    let (rows, cursor) =
        (entries.len().checked_sub(1).map_or(0, row_of) + 1, screen.entry().map(|_| row_of(screen.cursor)));
    if screen.cursor == 0 {
        screen.list_scroll.move_top(0);
    }
    screen.list_scroll.follow(rows, area.height.into(), cursor);
}

pub fn draw(cx: Context<'_>, canvas: &mut Canvas<'_>, area: Rect) {
    let Context { app, screen, view } = cx;
    let cells = usize::from(area.width).saturating_sub(2 + 3);
    let name = cells.saturating_sub(SCOPE + FIGURES);
    let heading = Row::default().cell("LAYERS", cells.saturating_sub(10), Role::Muted);
    // Each row is paired with the index of its entry, or `None` for a heading.
    let mut rows = vec![(None, heading.text("CHARACTERS", Role::Muted))];
    for (index, entry) in screen.entries().into_iter().enumerate() {
        if matches!(entry, Entry::Skill(_)) && index == view.stack.files.len() + view.stack.slots.len() {
            let title = if view.indexed < 1.0 {
                format!("SKILLS · counting uses {:.0}%", view.indexed * 100.0)
            } else {
                "SKILLS".to_owned()
            };
            let columns = format!("{:>6}{:>9}{:>8}{:>9}", "USES", "LAST", "LISTED", "SIZE");
            let heading = Row::default().cell(title, SCOPE + name, Role::Muted);
            rows.push((None, heading.text(columns, Role::Muted)));
        }
        let role = if index == screen.cursor { Role::Accent } else { Role::Base };
        let row = match entry {
            Entry::Layer(layer) => self::layer(cx, layer, role, cells),
            Entry::Skill(skill) => self::skill(skill, app.now.to_utc(), role, name),
            Entry::Slot(slot) => {
                let role = if index == screen.cursor { role } else { Role::Muted };
                Row::default()
                    .cell(slot.scope.name(), SCOPE, Role::Muted)
                    .text(name_of(&slot.path), role)
                    .text("  none yet", Role::Muted)
            }
        };
        rows.push((Some(index), row.fitted(cells).then(flag(entry, view))));
    }

    let mut rest = area;
    for (index, row) in &rows[screen.list_scroll.shown()] {
        let is_selected = *index == Some(screen.cursor);

        canvas.item(&mut rest, &[Row::blank(2).then(row.clone())], is_selected, index.map(Target::Row));
    }
    if screen.list_scroll.top() == 0 {
        canvas.row(Rect { x: area.x + 8, ..area }.intersection(area), &screen.list_scroll.arrows());
    }
}

fn flag(entry: Entry<'_>, view: &StackView) -> Row {
    let real = entry.source().map_or(entry.path(), |source| &source.real);
    let has_warning = view.stack.warnings.iter().any(|warning| warning.path == entry.path() && !warning.hint)
        || view.stack.problems.iter().any(|problem| problem.path == entry.path());
    match () {
        () if view.unsaved.iter().any(|path| path == real) => Row::of(" *", Role::Accent),
        () if has_warning => Row::of(" !", Role::Attention),
        () if view.growth.get(real).is_some_and(|growth| growth.last_seen.is_some()) => {
            Row::of(" +", Role::Accent)
        }
        () => Row::default(),
    }
}

fn layer(cx: Context<'_>, layer: &Layer, role: Role, cells: usize) -> Row {
    let path = &layer.source.path;
    let scope = match layer {
        Layer { depth: 1.., .. } => "",
        Layer { is_rule: true, .. } => "rule",
        _ => layer.scope.name(),
    };
    let name = match path.strip_prefix(&cx.view.stack.folder) {
        _ if layer.depth > 0 => format!("{}└ @{}", "  ".repeat(layer.depth - 1), name_of(path)),
        Ok(inside) if !layer.is_rule => inside.display().to_string(),
        Err(_) if !layer.is_rule && layer.scope == LayerScope::Project => cx.tilde(path),
        _ => name_of(path),
    };
    let role = if layer.load.is_shadowed() && role == Role::Base { Role::Muted } else { role };
    let left = Row::default().cell(scope, SCOPE, Role::Muted).text(name, role);
    let size_role = if layer.sent.is_empty() { Role::Muted } else { Role::Base };
    let size = Row::of(format!("{:>9}", thousands(layer.source.chars())), size_role);
    let bar = cx.gauge(cx.view.budget.of_file(layer.source.chars()), 12);
    match &layer.load {
        Load::Always => left.spread(bar.then(size), cells),
        Load::Cut { line, .. } => {
            left.text(format!("  cut at line {line}"), Role::Attention).spread(bar.then(size), cells)
        }
        Load::Conditional(reason) | Load::Shadowed(reason) => {
            left.text(format!("  {reason}"), Role::Muted).spread(size, cells)
        }
    }
}

fn skill(skill: &Skill, now: Time, role: Role, name: usize) -> Row {
    let (uses, last) = skill.uses.map_or_else(
        || ("…".to_owned(), String::new()),
        |uses| (uses.count.to_string(), wording::last_use(uses, now)),
    );
    let role = if skill.load.is_shadowed() && role == Role::Base { Role::Muted } else { role };
    let title = Row::of(&skill.name, role)
        .text(if skill.load.is_shadowed() { "  not loaded" } else { "" }, Role::Muted);
    Row::default()
        .cell(skill.scope.name(), SCOPE, Role::Muted)
        .then(title.fitted(name))
        .text(format!("{uses:>6}"), Role::Base)
        .text(format!("{last:>9}{:>8}", thousands(skill.listed)), Role::Muted)
        .text(format!("{:>9}", thousands(skill.source.chars())), Role::Base)
}
