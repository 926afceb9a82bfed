//! Draws the selected project's instruction files in load order, and its skills.

use ratatui::layout::Rect;

use super::{Context, panels};
use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::domain::file_kinds::name_of;
use crate::instructions::stack::{Allowance, Layer, LayerScope, Load, Skill};
use crate::text::units::thousands;
use crate::text::width::width;
use crate::tui::instructions::projects::PanelName;
use crate::tui::instructions::state::{Entry, InstructionsScreen};
use crate::tui::instructions::wording;
use crate::tui::widgets::{Canvas, Panel, Row, Scroll, Target, fitting, inset};

const SCOPE: usize = 8;
const METER: usize = 11;
const SIZE: usize = 8;
const USED: usize = 14;

pub fn lay_out(screen: &mut InstructionsScreen, areas: &panels::Areas) {
    let (files, all, cursor) = (screen.first_skill(), screen.entries().len(), screen.cursor);
    let room = |area| usize::from(Panel::inner(area).height);
    screen.list_scroll.follow(files, room(areas.files), (cursor < files).then_some(cursor));
    screen.skill_scroll.follow(
        all - files,
        room(areas.skills),
        cursor.checked_sub(files).filter(|_| cursor < all),
    );
}

pub fn draw_files(cx: Context<'_>, canvas: &mut Canvas<'_>, area: Rect) {
    let (screen, cells) = (cx.screen, panels::cells(area));
    let panel = Panel::titled(super::title(screen), screen.focused_panel() == PanelName::Files);
    let (of_user, of_agent) = (cx.view.budget.of_total(&cx.view.stack), cx.view.stack.total);
    let total = if of_agent.share() > of_user.share() { of_agent } else { of_user };
    let hidden = panels::hidden_rows(screen.list_scroll);
    let totals = [true, false].map(|with_unit| total_in_words(cx, total, with_unit));
    let totals = totals.into_iter().chain([Row::default()]);
    let totals = totals.filter(|total| total.width() == 0 || !screen.projects.is_global);
    let notes = totals.map(|total| {
        Row::joined([hidden.clone(), total].into_iter().filter(|one| one.width() > 0), &Row::blank(2))
    });
    let note = fitting(notes, cells.saturating_sub(panel.title.width() + 3));
    let inside = canvas.panel(area, panel.with_note(note));
    draw_entries(cx, canvas, inside, screen.list_scroll, 0);
}

fn total_in_words(cx: Context<'_>, total: Allowance, with_unit: bool) -> Row {
    let (role, unit) =
        (cx.figure_role(total), if with_unit { format!(" {}", total.unit.name()) } else { String::new() });
    let used = Row::of(thousands(total.used), role);
    if total.is_exceeded() {
        used.text(format!("{unit} in all, "), Role::Muted)
            .text(format!("{} over", thousands(total.used - total.limit)), role)
    } else {
        used.text(format!(" of {}{unit} in all", thousands(total.limit)), Role::Muted)
    }
}

pub fn draw_skills(cx: Context<'_>, canvas: &mut Canvas<'_>, area: Rect) {
    let (screen, indexed) = (cx.screen, cx.view.indexed);
    let mut panel = Panel::titled("Skills", screen.focused_panel() == PanelName::Skills);
    panel.title = panel.title.then(screen.skill_scroll.arrows());
    let title = panel.title.width();
    let inside = canvas.panel(area, panel);
    if screen.first_skill() == screen.entries().len() {
        let key = cx.app.keymap.label(Action::NewSkill).map(|key| format!(" {key} creates one."));
        return canvas
            .row(inset(inside), &Row::of(format!("No skills yet.{}", key.unwrap_or_default()), Role::Muted));
    }
    let used = if indexed < 1.0 { format!("Counting {:.0}%", indexed * 100.0) } else { "Used".to_owned() };
    panels::headings(
        canvas,
        area,
        title,
        &[(Row::of("Size", Role::Muted), USED), (Row::of(used, Role::Muted), 0)],
    );
    draw_entries(cx, canvas, inside, screen.skill_scroll, screen.first_skill());
}

/// `first` is the position of the list's first entry among all entries.
fn draw_entries(cx: Context<'_>, canvas: &mut Canvas<'_>, mut rest: Rect, scroll: Scroll, first: usize) {
    let (entries, cells) = (cx.screen.entries(), usize::from(rest.width).saturating_sub(2));
    for (index, entry) in
        entries.into_iter().enumerate().skip(first + scroll.top()).take(scroll.shown().len())
    {
        let is_current = index == cx.screen.cursor;
        let role = if is_current { Role::Strong } else { Role::Base };
        let row = match entry {
            Entry::Layer(layer) => self::layer(cx, layer, role, cells),
            Entry::Skill(skill) => self::skill(cx, skill, role, cells),
            Entry::Slot(slot) => Row::default()
                .cell(slot.scope.name(), SCOPE, Role::Muted)
                .text(name_of(&slot.path), Role::Muted)
                .then(flag(cx, entry))
                .text("  none yet", Role::Muted),
        };
        let row = Row::of(if is_current { "▸" } else { " " }, Role::Accent).then(row.clipped(cells));
        canvas.item(&mut rest, &[row], is_current && !cx.screen.projects.has_focus, Some(Target::Row(index)));
    }
}

/// A word for what needs attention in this file.
fn flag(cx: Context<'_>, entry: Entry<'_>) -> Row {
    let (real, stack) = (entry.source().map_or(entry.path(), |source| &source.real), &cx.view.stack);
    let is_over =
        entry.source().is_some_and(|source| cx.allowance(&source.real, source.content()).is_exceeded());
    let (word, role) = match entry {
        _ if cx.view.unsaved.iter().any(|path| path == real) => ("not saved".to_owned(), Role::Attention),
        _ if stack.problems.iter().any(|one| one.path == entry.path()) => {
            ("unreadable".to_owned(), Role::Failure)
        }
        Entry::Layer(Layer { load: Load::Cut { line: 1, .. }, .. }) => ("dropped".to_owned(), Role::Failure),
        Entry::Layer(Layer { load: Load::Cut { line, .. }, .. }) => {
            (format!("cut at line {line}"), Role::Failure)
        }
        _ if is_over => ("over".to_owned(), Role::Failure),
        _ if stack.warnings.iter().any(|one| one.path == entry.path() && !one.hint) => {
            ("warning".to_owned(), Role::Attention)
        }
        _ if cx.view.growth.get(real).is_some_and(|growth| growth.last_seen.is_some()) => {
            ("changed".to_owned(), Role::Accent)
        }
        _ => return Row::default(),
    };
    Row::blank(2).text(word, role)
}

/// Lays out a row so that the name is clipped before its flag is, and the note only gets what room is left.
fn named(scope: &str, name: Row, flag: Row, note: &str, figures: Row, cells: usize) -> Row {
    let room = cells.saturating_sub(SCOPE + flag.width() + figures.width());
    let note = if note.is_empty() || name.width() + 8 > room { String::new() } else { format!("  {note}") };
    let left = Row::default().cell(scope, SCOPE, Role::Muted).then(name.clipped(room)).then(flag);
    left.text(note, Role::Muted).spread(figures, cells)
}

/// Drops folders from the start of a path that is too long, because its end tells it from its neighbours.
fn path_within(path: &str, cells: usize) -> String {
    let endings = path.match_indices('/').map(|(at, _)| format!("…{}", &path[at..]));
    let mut forms = [path.to_owned()].into_iter().chain(endings);
    forms.find(|form| width(form) <= cells).unwrap_or_else(|| path.to_owned())
}

fn layer(cx: Context<'_>, layer: &Layer, role: Role, cells: usize) -> Row {
    let (path, is_nested) = (&layer.source.path, cx.view.stack.is_nested(layer));
    let scope = match layer {
        Layer { depth: 1.., .. } => "",
        Layer { is_rule: true, .. } => "rule",
        _ if is_nested => "folder",
        _ => layer.scope.name(),
    };
    let name = match path.strip_prefix(&cx.view.stack.folder) {
        _ if layer.depth > 0 => format!("{}└ @{}", "  ".repeat(cells.min(layer.depth - 1)), name_of(path)),
        Ok(inside) if !layer.is_rule => inside.display().to_string(),
        Err(_) if !layer.is_rule && layer.scope == LayerScope::Project => cx.tilde(path),
        _ => name_of(path),
    };
    let flag = flag(cx, Entry::Layer(layer));
    let name = path_within(&name, cells.saturating_sub(SCOPE + flag.width() + SIZE));
    let name = Row::of(name, if layer.load.is_shadowed() && role == Role::Base { Role::Muted } else { role });
    let size = format!("{:>SIZE$}", thousands(layer.source.chars()));
    // A subfolder's file says by its path when it loads.
    let note = match &layer.load {
        Load::Conditional(reason) if layer.is_rule || !is_nested => reason,
        Load::Shadowed(reason) => reason,
        _ => "",
    };
    let has_meter = note.is_empty() && SCOPE + name.width() + flag.width() + 1 + METER + SIZE <= cells;
    let meter = has_meter.then(|| cx.gauge(cx.allowance(&layer.source.real, layer.source.content()), METER));
    let figures =
        meter.unwrap_or_default().text(size, if layer.sent.is_empty() { Role::Muted } else { Role::Base });
    named(scope, name, flag, note, figures, cells)
}

fn skill(cx: Context<'_>, skill: &Skill, role: Role, cells: usize) -> Row {
    let is_off = skill.load.is_shadowed();
    let name = Row::of(&skill.name, if is_off && role == Role::Base { Role::Muted } else { role });
    let used = skill.uses.map_or_else(|| "…".to_owned(), |uses| wording::uses(uses, cx.app.now.to_utc()));
    let figures = Row::of(format!("{:>SIZE$}", thousands(skill.source.chars())), Role::Base)
        .text(format!("{used:>USED$}"), Role::Muted);
    let state = match is_off {
        true if crate::instructions::skills::is_disabled(&skill.source.path) => "disabled",
        true => "not loaded",
        false => "",
    };
    named(skill.scope.name(), name, flag(cx, Entry::Skill(skill)), state, figures, cells)
}
