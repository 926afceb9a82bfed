//! The rows that name a changed file: in the list beside the diff, in the summary, and above its diff.

use std::collections::HashSet;
use std::path::Path;

use ratatui::layout::Rect;

use super::reading::Progress;
use crate::config::theme::Role;
use crate::domain::evidence::{Evidence, FileDiff, FileStatus, Stage, Unopened};
use crate::text::escape::visible;
use crate::text::width::width;
use crate::tui::widgets::document::Link;
use crate::tui::widgets::{Canvas, Row, Scroll, Target, split};

/// The rows above the files: the summary's item, a blank row and the heading.
pub const HEAD_ROWS: u16 = 3;

fn status(file: &FileDiff) -> Row {
    match file.status {
        FileStatus::Added => Row::of("A ", Role::Added),
        FileStatus::Modified => Row::of("M ", Role::Base),
        FileStatus::Deleted => Row::of("D ", Role::Removed),
        FileStatus::Renamed => Row::of("R ", Role::Base),
    }
}

/// The counts of added and removed lines, each in at least `cells` columns.
fn size(file: &FileDiff, cells: usize) -> Row {
    let figure = |sign, lines| if lines == 0 { String::new() } else { format!(" {sign}{lines}") };
    match file.unopened {
        None => Row::of(format!("{:>cells$}", figure('+', file.added)), Role::Added)
            .text(format!("{:>cells$}", figure('-', file.removed)), Role::Removed),
        Some(Unopened::Binary) => Row::of(" binary", Role::Muted),
        Some(Unopened::TooLarge) => Row::of(" over the size limit", Role::Muted),
        Some(Unopened::Submodule) => Row::of(" submodule", Role::Muted),
        Some(Unopened::Unreadable) => Row::of(" unreadable", Role::Failure),
    }
}

fn stage(file: &FileDiff) -> &'static str {
    match file.stage {
        Stage::Committed => "committed",
        Stage::Staged => "staged",
        Stage::Unstaged => "unstaged",
        Stage::Untracked => "untracked",
    }
}

/// The path in at most `cells` columns. Its first folders are dropped if it is too long.
fn path(path: &Path, role: Role, cells: usize) -> Row {
    let path = path.to_string_lossy();
    let path = visible(&path);
    let name = path.rfind('/').map_or(0, |slash| slash + 1);
    let folder = if width(&path) <= cells {
        path[..name].to_owned()
    } else {
        let start = path.match_indices('/').map(|(at, _)| at).find(|at| width(&path[*at..]) < cells);
        start.map(|start| format!("…{}", &path[start..name])).unwrap_or_default()
    };
    Row::of(folder, Role::Muted).text(&path[name..], role)
}

/// The file's status and path, with `right` at the right edge.
fn row(file: &FileDiff, is_read: bool, right: Row, cells: usize) -> Row {
    let room = cells.saturating_sub(right.width() + 2);
    let name = path(&file.path, if is_read { Role::Muted } else { Role::Strong }, room);
    let from = file.renamed_from.as_ref().map(|from| format!("{} → ", visible(&from.to_string_lossy())));
    let from = from.filter(|from| width(from) + name.width() <= room).unwrap_or_default();
    status(file).text(from, Role::Muted).then(name).spread(right, cells)
}

fn read_mark(is_read: bool) -> Row {
    Row::of(if is_read { " ✓ read" } else { "" }, Role::Success)
}

pub fn summary_row(file: &FileDiff, is_read: bool, cells: usize) -> Row {
    let right =
        read_mark(is_read).gap(1).then(size(file, 6)).text(format!("  {:9}", stage(file)), Role::Muted);
    row(file, is_read, right, cells)
}

/// The row above a file's diff. `files` is given where no list shows the file's size and the progress.
pub fn header(file: &FileDiff, progress: &Progress, files: Option<&[&FileDiff]>, cells: usize) -> Row {
    let (shown, is_read) = (progress.shown(file), progress.is_read(file));
    let about = match (progress.is_since_look(), &file.reading.since_look) {
        (true, Some(_)) => "since you last looked",
        (true, None) => "not seen before",
        (false, _) => stage(file),
    };
    let about =
        Row::of(format!("  {about}"), if progress.is_since_look() { Role::Accent } else { Role::Muted });
    let whole = |files| {
        read_mark(is_read)
            .then(size(shown, 0))
            .then(about.clone())
            .text(format!(" · {}", progress.tally(files)), Role::Muted)
    };
    let right = files.map(whole).filter(|right| right.width() <= cells * 2 / 3);
    row(shown, false, right.unwrap_or(about), cells)
}

pub struct FileList<'a> {
    pub evidence: &'a Evidence,
    pub progress: &'a Progress,
    pub open: Option<&'a Path>,
    pub scroll: Scroll,
    pub is_focused: bool,
}

impl FileList<'_> {
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let (files, cells) = (self.progress.listed(self.evidence), usize::from(area.width).saturating_sub(2));
        let (mut head, mut rest) = split(area, HEAD_ROWS);
        let serious = self.evidence.findings.iter().filter(|finding| finding.kind.is_serious());
        let flagged: HashSet<&Path> = serious.filter_map(|finding| finding.path.as_deref()).collect();
        self.item(canvas, &mut head, Row::of("Summary and test runs", Role::Base).clipped(cells), None);
        let title = if self.progress.is_since_look() {
            Row::of("Since last look", Role::Accent)
        } else {
            Row::of("Files", Role::Muted)
        };
        let tally = if files.is_empty() { "none".to_owned() } else { self.progress.tally(&files) };
        let heading =
            title.then(self.scroll.arrows()).spread(Row::of(format!(" {tally}"), Role::Muted), cells);
        canvas.rows(head, &[Row::default(), Row::blank(1).then(heading)]);
        for file in &files[self.scroll.shown()] {
            let (shown, is_read) = (self.progress.shown(file), self.progress.is_read(file));
            let flag = Row::of(if flagged.contains(&*file.path) { " flagged" } else { "" }, Role::Attention);
            let right = if is_read { read_mark(true) } else { size(shown, 0) };
            self.item(canvas, &mut rest, row(shown, is_read, flag.then(right), cells), Some(&file.path));
        }
    }

    fn item(&self, canvas: &mut Canvas<'_>, rest: &mut Rect, row: Row, path: Option<&Path>) {
        let is_open = self.open == path;
        let link = path.map_or(Link::Summary, |path| Link::File(path.to_owned(), None));
        let row = Row::of(if is_open { "›" } else { " " }, Role::Muted).then(row);
        canvas.item(rest, &[row], is_open && self.is_focused, Some(Target::Link(link)));
    }
}
