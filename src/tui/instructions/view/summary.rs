//! The summary of the instructions file under the cursor.

use super::Context;
use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::instructions::frontmatter::Frontmatter;
use crate::instructions::line_endings::plain;
use crate::instructions::outline::Outline;
use crate::instructions::stack::{FileText, Load, tokens};
use crate::instructions::warnings::Warning;
use crate::protocol::instructions::Growth;
use crate::text::units::thousands;
use crate::tui::instructions::state::Entry;
use crate::tui::instructions::wording;
use crate::tui::widgets::{Row, symbols, title_rule};

pub fn rows(cx: Context<'_>, entry: Entry<'_>, cells: usize) -> Vec<Row> {
    let target = entry.source().and_then(FileText::link_target);
    let target = target.map(|target| format!(" → {}", cx.tilde(target))).unwrap_or_default();
    let key = |action| cx.app.keymap.label(action).unwrap_or_default();
    let mut facts = Vec::new();
    match entry {
        Entry::Slot(_) => facts
            .push(Row::of(format!("There is no such file. {} creates it.", key(Action::Edit)), Role::Muted)),
        Entry::Layer(layer) => {
            let size = cx.view.budget.of_file(layer.source.chars());
            let share =
                format!(" · {}", wording::window_share(tokens(layer.source.content()), &cx.view.stack));
            facts.push(cx.figures(size).text(share, Role::Muted));
            let reason = layer.load.reason().filter(|_| !matches!(layer.load, Load::Cut { .. }));
            facts.extend(reason.map(|reason| Row::of(reason, Role::Muted)));
            let growth = cx.view.growth.get(&layer.source.real);
            facts.extend(growth.and_then(|growth| self::growth(growth, &key(Action::Changes))));
        }
        Entry::Skill(skill) => {
            let description =
                Frontmatter::of(&plain(skill.source.content())).and_then(|fields| fields.text("description"));
            facts.extend(description.map(|text| Row::of(text, Role::Base).clipped(cells * 2 - 10)));
            facts.extend(skill.load.reason().map(|reason| Row::of(reason, Role::Muted)));
            facts.push(
                Row::of("skill list: ", Role::Muted).then(cx.gauge_with_figures(cx.view.stack.listing, 10)),
            );
            facts.extend(skill.uses.map(|_| Row::of(wording::period(cx.view.recorded_since), Role::Muted)));
        }
    }
    let mut rows = vec![title_rule(&format!("{}{target}", cx.tilde(entry.path())), cells)];
    rows.extend(facts.iter().flat_map(|fact| fact.wrapped(cells)));
    let problems = cx.view.stack.problems.iter().filter(|problem| problem.path == entry.path());
    rows.extend(problems.flat_map(|one| problem(&one.message, cells)));
    let warnings = cx.view.stack.warnings.iter().filter(|one| one.path == entry.path());
    rows.extend(warnings.take(4).flat_map(|one| warning(one, cells)));
    rows.extend(entry.source().map(|source| sections(source, cells)).unwrap_or_default());
    rows
}

pub fn problem(message: &str, cells: usize) -> Vec<Row> {
    Row::of(format!("The file {message}"), Role::Base).hanging(&Row::of("✗ ", Role::Failure), cells)
}

pub fn warning(warning: &Warning, cells: usize) -> Vec<Row> {
    let lead = if warning.hint { Row::of("· ", Role::Muted) } else { Row::of("! ", Role::Attention) };
    Row::of(warning.line.map(|line| format!("line {line}: ")).unwrap_or_default(), Role::Muted)
        .text(&warning.message, Role::Base)
        .hanging(&lead, cells)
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
    let heading = Row::of("SECTIONS", Role::Muted).spread(Row::of("CHARACTERS  SHARE", Role::Muted), cells);
    let rows = sections.iter().map(|node| {
        Row::of(&node.title, Role::Base)
            .spread(super::outline::size_columns(node.chars, largest, source.chars()), cells)
    });
    [Row::default(), heading].into_iter().chain(rows).collect()
}
