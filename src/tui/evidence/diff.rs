//! Renders one file's diff, with changed words highlighted and the user's comments inline.

use ratatui::style::Modifier;

use crate::config::theme::Role;
use crate::domain::comment::Comment;
use crate::domain::evidence::{Evidence, FileDiff, Line};
use crate::text::escape::visible;
use crate::tui::widgets::document::{Document, Link, Stop, comment_rows, comments_at};
use crate::tui::widgets::{Row, Text, TextStyle};

/// A line is cut off after about this many rows. A longer line is usually generated code.
const ROWS: usize = 8;

fn rows(line: &Line, digits: usize, cells: usize) -> Vec<Row> {
    let role = match line.sign {
        '+' => Role::Added,
        '-' => Role::Removed,
        _ => Role::Muted,
    };
    let text = &line.text[..line.text.floor_char_boundary(ROWS * cells)];
    let (mut row, mut done) = (Row::default(), 0);
    for words in line.changed.iter().filter(|words| words.end <= text.len()) {
        row = row
            .text(visible(&text[done..words.start]), role)
            .text(visible(&text[words.clone()]), TextStyle { role, modifier: Modifier::REVERSED });
        done = words.end;
    }
    let row = row
        .text(visible(&text[done..]), role)
        .text(if text.len() < line.text.len() { " …" } else { "" }, Role::Muted);
    let number = Row::of(format!("{:>digits$} ", line.number), Role::Faint);
    row.hanging(&number.text(format!("{} ", line.sign), role), cells)
}

pub fn render(file: &FileDiff, evidence: &Evidence, comments: &[Comment], cells: usize) -> Text {
    let (mut text, mut stops) =
        (Text { rows: vec![super::view::file_row(file, cells)], ..Text::default() }, Vec::new());
    let lines = || file.hunks.iter().flatten();
    let blanks: Vec<Comment> = lines().map(|line| Comment::on_line(&file.path, line)).collect();
    let place = |comment: &Comment| {
        let alike = blanks.iter().enumerate().filter(|(_, blank)| blank.version == comment.version);
        alike
            .min_by_key(|(_, blank)| blank.block.zip(comment.block).map(|(now, then)| now.abs_diff(then)))
            .map(|(at, _)| at)
    };
    let places: Vec<_> = comments.iter().map(place).collect();
    let findings: Vec<_> =
        evidence.findings.iter().filter(|finding| finding.path.as_ref() == Some(&file.path)).collect();
    let digits = lines().map(|line| line.number).max().unwrap_or(0).to_string().len() + 1;
    for hunk in &file.hunks {
        text.rows.push(Row::of("─".repeat(digits + 2), Role::Faint));
        let first_change = hunk.iter().position(|line| line.sign != ' ');
        for (at, line) in hunk.iter().enumerate() {
            let (start, index, spot) = (text.rows.len(), stops.len(), (line.number, line.sign == '-'));
            text.rows.extend(rows(line, digits, cells));
            for finding in findings.iter().filter(|finding| finding.spot() == Some(spot)) {
                let mark = Row::blank(digits + 1).text("! ", Role::Attention);
                text.rows.extend(Row::of(&finding.message, Role::Attention).hanging(&mark, cells));
            }
            let own = comments_at(comments, &places, Some(index));
            text.rows.extend(own.iter().flat_map(|comment| comment_rows(comment, cells)));
            stops.push(Stop {
                rows: start..text.rows.len(),
                passage: line.text.clone(),
                heading: (first_change == Some(at)).then_some(1),
                comment: own.into_iter().rfind(|comment| !comment.is_sent).or(blanks.get(index)).cloned(),
                link: Some(Link::File(file.path.clone(), Some(spot))),
            });
        }
    }
    let hidden = file.added + file.removed - lines().filter(|line| line.sign != ' ').count();
    let note = match (file.unopened, hidden) {
        (Some(_), _) => "The file is listed, but was not opened.".to_owned(),
        (None, 0) if stops.is_empty() => {
            "Only the file's name, mode or line endings have changed.".to_owned()
        }
        (None, 0) => String::new(),
        (None, hidden) => format!("{hidden} more changed lines are not shown."),
    };
    text.rows.extend((!note.is_empty()).then(|| Row::of(note, Role::Muted)));
    Text { document: Some(Document { plan: None, stops }), ..text }
}
