//! The summary of the instructions file under the cursor.

use ratatui::layout::Rect;

use super::{Context, panels, warnings};
use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::instructions::frontmatter::Frontmatter;
use crate::instructions::line_endings::plain;
use crate::instructions::outline::Outline;
use crate::instructions::stack::{FileText, Load, tokens};
use crate::instructions::warnings::WarningCode;
use crate::protocol::instructions::Growth;
use crate::text::units::thousands;
use crate::tui::instructions::state::Entry;
use crate::tui::instructions::warning_list::Finding;
use crate::tui::instructions::wording;
use crate::tui::widgets::{Canvas, Panel, Row, inset, symbols};

pub fn draw(cx: Context<'_>, entry: Entry<'_>, canvas: &mut Canvas<'_>, area: Rect) {
    let target = entry.source().and_then(FileText::link_target);
    let target = target.map(|target| format!(" → {}", cx.tilde(target))).unwrap_or_default();
    let inside = canvas.panel(area, Panel::titled(format!("{}{target}", cx.tilde(entry.path())), false));
    let mut rows = rows(cx, entry, panels::cells(area));
    let sections = entry.source().map(|source| sections(source, panels::cells(area))).unwrap_or_default();
    let room = usize::from(inside.height).saturating_sub(rows.len());
    // With little room, the largest sections are worth more than the blank line and the heading above them.
    rows.extend(sections.into_iter().skip(if room < 5 { 2 } else { 0 }));
    canvas.rows(inset(inside), &rows);
}

/// The file's size against its strictest limit, and who else reads it.
fn size(cx: Context<'_>, source: &FileText) -> Row {
    let readers = cx.view.stack.readers.get(&source.real).into_iter().flat_map(|readers| &readers.agents);
    let others = readers.filter(|agent| **agent != cx.view.stack.agent);
    let others: String = others.map(|agent| format!(" · {} reads it too", agent.product())).collect();
    let size = cx.allowance(&source.real, source.content());
    let excess = if size.is_exceeded() {
        format!(" {} over", thousands(size.used - size.limit))
    } else {
        String::new()
    };
    cx.figures(size).text(excess, Role::Failure).text(others, Role::Muted)
}

fn rows(cx: Context<'_>, entry: Entry<'_>, cells: usize) -> Vec<Row> {
    let key = |action| cx.app.keymap.label(action).unwrap_or_default();
    let mut facts = Vec::new();
    match entry {
        Entry::Slot(_) => facts
            .push(Row::of(format!("There is no such file. {} creates it.", key(Action::Edit)), Role::Muted)),
        Entry::Layer(layer) => {
            facts.push(size(cx, &layer.source));
            facts.push(Row::of(
                wording::window_share(tokens(layer.source.content()), &cx.view.stack),
                Role::Muted,
            ));
            let reason = layer.load.reason().filter(|_| !matches!(layer.load, Load::Cut { .. }));
            facts.extend(reason.map(|reason| Row::of(reason, Role::Muted)));
            let growth = cx.view.growth.get(&layer.source.real);
            facts.extend(growth.and_then(|growth| self::growth(growth, &key(Action::Changes))));
        }
        Entry::Skill(skill) => {
            let description =
                Frontmatter::of(&plain(skill.source.content())).and_then(|fields| fields.text("description"));
            facts.extend(
                description.map(|text| Row::of(text, Role::Base).clipped((cells * 2).saturating_sub(10))),
            );
            facts.push(size(cx, &skill.source));
            facts.extend(skill.load.reason().map(|reason| Row::of(reason, Role::Muted)));
            let listed = format!("takes {} in the list of skills, which has ", thousands(skill.listed));
            facts.push(Row::of(listed, Role::Muted).then(cx.figures(cx.view.stack.listing)));
            let period = skill.uses.map(|_| wording::period(cx.view.recorded_since));
            facts.push(Row::of(period.as_deref().unwrap_or(wording::COUNTING), Role::Muted));
        }
    }
    let mut rows: Vec<Row> = facts.iter().flat_map(|fact| fact.wrapped(cells)).collect();
    let findings = Finding::all(&cx.view.stack).into_iter().filter(|one| one.path() == entry.path());
    // The size and the sections say what this warning would.
    let repeats = |one: &Finding<'_>| matches!(one, Finding::Warning(warning) if warning.code == WarningCode::FileTooLarge);
    rows.extend(findings.filter(|one| !repeats(one)).take(4).flat_map(|one| warnings::finding(one, cells)));
    rows
}

fn growth(growth: &Growth, key: &str) -> Option<Row> {
    let (change, sizes) = (growth.this_week.unsigned_abs(), &growth.sizes);
    let verb = if growth.this_week > 0 { "grew" } else { "shrank" };
    let trend =
        (change > 0).then(|| format!("{} {verb} {} this week", symbols::trend(sizes), thousands(change)));
    let unseen = growth.last_seen.as_ref().map(|_| format!("changed since you last looked: {key} shows how"));
    let parts: Vec<String> = trend.into_iter().chain(unseen).collect();
    (!parts.is_empty()).then(|| Row::of(parts.join(" · "), Role::Base))
}

/// The file's main sections, largest first.
fn sections(source: &FileText, cells: usize) -> Vec<Row> {
    let outline = Outline::of(&plain(source.content()));
    let mut sections = outline.main_sections();
    sections.sort_by_key(|node| std::cmp::Reverse(node.chars));
    let Some(largest) = sections.first().map(|node| node.chars) else { return Vec::new() };
    let heading = Row::of("Sections", Role::Muted).spread(Row::of("Characters  Share", Role::Muted), cells);
    let rows = sections.iter().map(|node| {
        Row::of(&node.title, Role::Base)
            .spread(super::outline::size_columns(node.chars, largest, source.chars()), cells)
    });
    [Row::default(), heading].into_iter().chain(rows).collect()
}
