//! Renders Markdown as rows of a given width.

use ratatui::style::Modifier;

use super::{Row, TextStyle, code};
use crate::config::theme::Role;
use crate::text::markdown::{Block, Content, TextRun, blocks};
use crate::tui::syntax::Language;

const COLUMN_GAP: usize = 2;
/// A table whose columns would be narrower than this is listed row by row instead.
const NARROWEST_COLUMN: usize = 8;

pub fn render(markdown: &str, cells: usize) -> Vec<Row> {
    render_blocks(&blocks(markdown), cells)
}

pub fn render_blocks(blocks: &[Block], cells: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for block in blocks {
        if !block.tight && !rows.is_empty() {
            rows.push(Row::default());
        }
        rows.extend(render_block(block, cells));
    }
    rows
}

pub fn render_block(block: &Block, cells: usize) -> Vec<Row> {
    // However deep the nesting, half the width is left for the text.
    let [lead, indent] =
        [&block.lead, &block.indent].map(|text| Row::of(text, Role::Muted).clipped(cells / 2));
    let cells = cells - lead.width();
    let wrapped = |runs, style| lines(runs, style).iter().flat_map(|line| line.wrapped(cells)).collect();
    let rows: Vec<Row> = match &block.content {
        Content::Heading { level: 1, runs } => {
            wrapped(runs, TextStyle { role: Role::Heading, modifier: Modifier::UNDERLINED })
        }
        Content::Heading { runs, .. } => wrapped(runs, Role::Heading.into()),
        Content::Paragraph(runs) => wrapped(runs, Role::Base.into()),
        Content::Code { language, code } => {
            let lines = code_lines(language.as_deref(), code);
            lines.iter().flat_map(|line| line.hanging(&Row::blank(2), cells)).collect()
        }
        Content::Table(table) => render_table(table, cells),
        Content::Rule => vec![Row::of("─".repeat(cells), Role::Faint)],
    };
    Row::prefixed(rows, &lead, &indent)
}

fn code_lines(language: Option<&str>, code: &str) -> Vec<Row> {
    let Some(language) = language else {
        return code.lines().map(|line| Row::of(line, Role::Code)).collect();
    };
    // A text that awaits approval shows the fence's info string as its first line.
    let role = |at, line| if at == 0 && line == language { Role::Muted } else { Role::Base };
    let mut lines: Vec<Row> =
        code.lines().enumerate().map(|(at, line)| Row::of(line, role(at, line))).collect();
    code::colour(&Language::named(language), &mut lines);
    lines
}

fn lines(runs: &[TextRun], plain: TextStyle) -> Vec<Row> {
    let (mut lines, mut line) = (Vec::new(), Row::default());
    for TextRun { text, emphasis } in runs {
        let set = [
            (emphasis.strong, Modifier::BOLD),
            (emphasis.italic, Modifier::ITALIC),
            (emphasis.struck, Modifier::CROSSED_OUT),
            (emphasis.link, Modifier::UNDERLINED),
        ];
        let modifier = set.into_iter().filter(|(on, _)| *on).fold(plain.modifier, |all, (_, one)| all | one);
        let style = TextStyle { role: if emphasis.code { Role::Code } else { plain.role }, modifier };
        for (index, part) in text.split('\n').enumerate() {
            if index > 0 {
                lines.push(std::mem::take(&mut line));
            }
            line = line.text(part, style);
        }
    }
    lines.push(line);
    lines
}

fn render_table(table: &[Vec<Vec<TextRun>>], cells: usize) -> Vec<Row> {
    let styled = |(index, row): (usize, &Vec<Vec<TextRun>>)| {
        let style = if index == 0 { Role::Heading } else { Role::Base };
        row.iter().map(|runs| Row::joined(lines(runs, style.into()), &Row::blank(1))).collect()
    };
    let table: Vec<Vec<Row>> = table.iter().enumerate().map(styled).collect();
    let columns = table.first().map_or(0, Vec::len);
    let natural: Vec<usize> = (0..columns)
        .map(|at| table.iter().filter_map(|row| row.get(at)).map(Row::width).max().unwrap_or(0))
        .collect();
    let total = |cap: usize| natural.iter().map(|width| cap.min(*width) + COLUMN_GAP).sum::<usize>();
    let Some(cap) = (NARROWEST_COLUMN..=cells).rev().find(|cap| total(*cap) <= cells + COLUMN_GAP) else {
        return table
            .into_iter()
            .flat_map(|row| Row::joined(row, &Row::of(" │ ", Role::Faint)).wrapped(cells))
            .collect();
    };
    let lines = |row: &Vec<Row>| {
        let cells = row.iter().zip(&natural).map(|(cell, width)| (cell.wrapped(cap), cap.min(*width)));
        Row::columns(&cells.collect::<Vec<_>>(), &Row::blank(COLUMN_GAP))
    };
    table.iter().flat_map(lines).collect()
}
