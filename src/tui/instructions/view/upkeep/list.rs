//! Draws a skill's files or the repeated passages beside the selected one, and two agents' files side by side.

use std::collections::BTreeSet;

use itertools::Itertools;
use ratatui::layout::Rect;

use crate::config::UiConfig;
use crate::config::theme::Role;
use crate::domain::file_kinds::{is_markdown, name_of};
use crate::instructions::comparison::ComparedRow;
use crate::instructions::line_endings::plain;
use crate::instructions::repeats::Repeat;
use crate::instructions::{frontmatter, skills};
use crate::protocol::upkeep::{Comparison, Listing, Query, SkillFile};
use crate::text::units::{amount, count, tilde};
use crate::text::width::clip;
use crate::tui::instructions::upkeep::list::List;
use crate::tui::widgets::Panel;
use crate::tui::widgets::{Canvas, Row, Target, inset, markdown, split, verbatim};

/// At this width or more, the selected item is described beside the list.
const SIDE_BY_SIDE: u16 = 110;
/// The most bytes shown of one passage.
const LONGEST: usize = 4 * 1024;

/// Two panels that share a border: the list and the selected item, or the two sides of a comparison.
fn areas(list: &List, area: Rect) -> [Rect; 2] {
    if area.width >= SIDE_BY_SIDE || matches!(list.query, Query::Comparison(_)) {
        let width = area.width / 2 + 1;
        return [
            Rect { width, ..area },
            Rect { x: area.x + width - 1, width: area.width - width + 1, ..area },
        ];
    }
    let top = split(area, (list.items() + 2).min(usize::from(area.height / 2)).max(3) as u16).0;
    [top, split(area, top.height.saturating_sub(1)).1]
}

pub fn lay_out(list: &mut List, ui: &UiConfig, area: Rect) {
    let [first, second] = areas(list, area).map(Panel::inner);
    let (cells, room) =
        ([first, second].map(|area| usize::from(inset(area).width)), usize::from(first.height));
    let Some(listing) = list.content().filter(|_| list.items() > 0) else { return };
    let item = |index: usize| match listing {
        Listing::SkillFiles(files) => vec![file_row(&files[index], cells[0])],
        Listing::Repeats(repeats) => vec![repeat_row(&repeats[index], cells[0])],
        Listing::Comparison(comparison) => compared_rows(&comparison.rows[index], cells, room),
    };
    // Only the items on screen are laid out, so a key costs the same in a file of any length.
    let mut used = 0;
    let fits = |index: &usize| {
        used += item(*index).len();
        used <= room
    };
    let top = (list.top.min(list.cursor)..=list.cursor).rev().take_while(fits).last().unwrap_or(list.cursor);
    let mut used = 0;
    let starts_inside = |rows: &Vec<Row>| {
        used += rows.len();
        used - rows.len() < room
    };
    let shown = (top..list.items()).map(item).take_while(starts_inside).collect();
    let detail = match listing {
        Listing::SkillFiles(files) => file_detail(&files[list.cursor], cells[1]),
        Listing::Repeats(repeats) => repeat_detail(&repeats[list.cursor], ui, cells[1]),
        Listing::Comparison(_) => Vec::new(),
    };
    list.detail_scroll.window(detail.len(), second.height.into());
    (list.top, list.shown, list.detail) = (top, shown, detail);
}

pub fn draw(list: &List, ui: &UiConfig, canvas: &mut Canvas<'_>, area: Rect) {
    let (title, if_empty) = match &list.query {
        Query::SkillFiles(file) => {
            let name = name_of(skills::folder_of(file).unwrap_or(file));
            (format!("Files of {name}"), "The skill's folder is empty.")
        }
        Query::Repeats => (
            "Repeated in several projects".to_owned(),
            "No passage is in more than one of the projects that ostler knows.",
        ),
        Query::Comparison(_) => {
            ("Two agents".to_owned(), "Neither agent has any text here. Go back, and create a file.")
        }
    };
    let Some(listing) = list.content().filter(|_| list.items() > 0) else {
        let note = match &list.listing {
            None => "Reading…".to_owned(),
            Some(Ok(_)) => if_empty.to_owned(),
            Some(Err(reason)) => format!("There is nothing to list: {reason}."),
        };
        let inner = inset(canvas.panel(area, Panel::titled(title, true)));
        return canvas.rows(inner, &Row::of(note, Role::Muted).wrapped(inner.width.into()));
    };
    let [first, second] = areas(list, area);
    let position = Row::of(format!("{} of {}", list.cursor + 1, list.items()), Role::Muted);
    let mut rest = match listing {
        Listing::Comparison(comparison) => {
            canvas.panel(first, side_panel(comparison, 0, ui));
            canvas.panel(second, side_panel(comparison, 1, ui));
            Panel::inner(area)
        }
        _ => {
            let inner = canvas.panel(second, Panel::default());
            canvas.scrolled(inner, &list.detail, list.detail_scroll);
            canvas.panel(first, Panel::titled(title, true).with_note(position))
        }
    };
    for (index, rows) in (list.top..).zip(&list.shown) {
        let rows = rows.iter().map(|row| Row::blank(1).then(row.clone())).collect_vec();
        canvas.item(&mut rest, &rows, index == list.cursor, Some(Target::Row(index)));
    }
}

fn file_row(file: &SkillFile, cells: usize) -> Row {
    Row::of(&file.name, Role::Base)
        .spread(Row::of(format!(" {}", amount(file.bytes, "byte")), Role::Muted), cells)
}

fn file_detail(file: &SkillFile, cells: usize) -> Vec<Row> {
    let text = match &file.start {
        Ok(text) => text,
        Err(_) => return Row::of("This file is not text that ostler can show.", Role::Muted).wrapped(cells),
    };
    let mut rows = match is_markdown(&skills::enabled(file.name.as_ref())) {
        true => markdown::render(frontmatter::body(&plain(text)), cells),
        false => verbatim::text(&plain(text), &Row::default(), Role::Base, cells),
    };
    rows.extend(
        ((text.len() as u64) < file.bytes).then(|| Row::of("… Edit the file to see the rest.", Role::Muted)),
    );
    rows
}

fn repeat_row(repeat: &Repeat, cells: usize) -> Row {
    let text = repeat
        .text
        .split_whitespace()
        .skip_while(|word| word.len() == 1 && "-*+".contains(word))
        .take(40)
        .join(" ");
    let projects = Row::of(format!(" {}", count(repeat.projects.len(), "project")), Role::Muted);
    Row::of(text, Role::Base).spread(projects, cells)
}

fn repeat_detail(repeat: &Repeat, ui: &UiConfig, cells: usize) -> Vec<Row> {
    let files = repeat.files.iter().map(|path| tilde(path, &ui.user_home)).join(", ");
    let mut rows = Row::of(format!("In {files}"), Role::Muted).wrapped(cells);
    rows.push(Row::default());
    rows.extend(repeat.headings.iter().flat_map(|heading| Row::of(heading, Role::Heading).wrapped(cells)));
    rows.extend(markdown::render(&clip(&repeat.text, LONGEST * 2), cells));
    rows
}

fn side_panel(comparison: &Comparison, side: usize, ui: &UiConfig) -> Panel {
    let own = &comparison.files.sides[side];
    let lacking: BTreeSet<_> = comparison.rows.iter().flat_map(|row| &row.lacking[side]).collect();
    let state = match (own.file.exists, lacking.len()) {
        (false, _) => "no file yet".to_owned(),
        (true, 0) => "nothing only here".to_owned(),
        (true, number) => format!("+ {number} only here"),
    };
    let state = if own.loads_other { format!("loads both · {state}") } else { state };
    let file = if comparison.files.owner.is_some() {
        name_of(&own.file.path)
    } else {
        tilde(&own.file.path, &ui.user_home)
    };
    Panel::titled(file, true)
        .with_note(Row::of(own.agent.product(), Role::Muted))
        .with_footer(Row::of(state, Role::Muted))
}

/// Both sides of a heading or a passage. A `+` marks text that the other agent does not load.
fn compared_rows(row: &ComparedRow, cells: [usize; 2], most: usize) -> Vec<Row> {
    let columns = [0, 1].map(|side| {
        let (mark, role) = match (row.is_heading, row.lacking[side].is_empty()) {
            (true, _) => ("  ", Role::Heading),
            (false, true) => ("  ", Role::Muted),
            (false, false) => ("+ ", Role::Base),
        };
        let text = row.texts[side].as_deref().unwrap_or_default();
        let lines = text[..text.floor_char_boundary(LONGEST)].lines().take(most + 1);
        let mut rows =
            lines.flat_map(|line| Row::of(line, role).wrapped(cells[side].saturating_sub(2))).collect_vec();
        if rows.len() > most {
            rows.truncate(most.saturating_sub(1));
            rows.push(Row::of("…", Role::Muted));
        }
        (Row::prefixed(rows, &Row::of(mark, Role::Added), &Row::blank(2)), cells[side])
    });
    Row::columns(&columns, &Row::of(" │ ", Role::Accent))
}
