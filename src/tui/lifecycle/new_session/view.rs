//! Draws the form: a row for each entry, and below them the task or the list that is being searched.

use ratatui::layout::Rect;

use super::form::{Entry, Form};
use super::issues::{IssuePicker, Preview};
use crate::config::theme::Role;
use crate::domain::identity::Home;
use crate::text::escape::visible;
use crate::text::units::tilde;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Field, Row, Target, fitting, split, title_rule, to_u16};

/// The cells of the focus mark and a label.
const LABEL: u16 = 14;
/// The entries above the task.
const ROWS: usize = Entry::ALL.len() - 1;
/// The title, the rule above the lower part, and one row of that part.
const OTHER_ROWS: u16 = 3;

struct Areas {
    /// The entries that fit, which include the focused one.
    entries: Vec<(Entry, Rect)>,
    rule: Rect,
    lower: Rect,
}

impl Areas {
    fn of(form: &Form, area: Rect) -> Self {
        let is_showing = matches!(form.issues, IssuePicker::Showing(..)) && form.focus == Entry::Issue;
        let count =
            usize::from(area.height.saturating_sub(OTHER_ROWS)).min(if is_showing { 2 } else { ROWS });
        let first = (form.focus as usize + 1).min(ROWS).saturating_sub(count);
        let (rows, rest) = split(split(area, 1).1, to_u16(count));
        let (rule, lower) = split(rest, 1);
        Self {
            entries: Entry::ALL[first..].iter().copied().zip(rows.rows()).collect(),
            rule,
            lower: indented(lower, 2),
        }
    }
}

fn indented(area: Rect, cells: u16) -> Rect {
    let cells = cells.min(area.width);
    Rect { x: area.x + cells, width: area.width - cells, ..area }
}

impl App {
    pub(crate) fn lay_out_form(&mut self, area: Rect) {
        let Some(form) = &self.new_session.form else { return };
        let (areas, choices) = (Areas::of(form, area), self.list_in_form(form).len());
        let Some(form) = &mut self.new_session.form else { return };
        form.cursor = form.cursor.min(choices.saturating_sub(1));
        form.task.lay_out(areas.lower);
        for (entry, row) in areas.entries {
            if entry == Entry::Mode {
                form.drawn_mode = Some(form.mode);
            }
            if entry == form.focus
                && let Some(field) = form.field()
            {
                field.lay_out(indented(row, LABEL));
            }
        }
        if let IssuePicker::Showing(preview, _) = &mut form.issues {
            preview.lay_out(areas.lower);
        }
    }

    pub(crate) fn draw_form(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let Some(form) = &self.new_session.form else { return };
        let (areas, cells) = (Areas::of(form, area), usize::from(area.width));
        canvas.row(area, &title_rule("New session", cells));
        for (entry, row) in areas.entries {
            let (mark, role) = if entry == form.focus { ("❯ ", Role::Accent) } else { ("  ", Role::Muted) };
            canvas.row(row, &Row::of(mark, role).text(format!("{entry:?}"), role));
            canvas.targets.add(row, Target::Choice(entry as usize));
            self.draw_value(form, entry, canvas, indented(row, LABEL));
        }
        let title = match (form.focus, &form.issues) {
            (Entry::Repository, _) => "Repositories",
            (Entry::Issue, IssuePicker::Showing(..)) => "The task. Anyone may have written the quoted part",
            (Entry::Issue, _) => "Open issues",
            _ => "Task",
        };
        canvas.row(areas.rule, &title_rule(title, cells));
        self.draw_lower(form, canvas, areas.lower);
    }

    fn draw_value(&self, form: &Form, entry: Entry, canvas: &mut Canvas<'_>, area: Rect) {
        let (is_focused, cells) = (form.focus == entry, usize::from(area.width));
        let (plain, muted) =
            (|text: &str| Row::of(visible(text), Role::Base), |text: &str| Row::of(text, Role::Muted));
        // An entry with a field shows the row only while that field is empty.
        let (field, row): (Option<&Field>, Row) = match entry {
            Entry::Repository => {
                let chosen =
                    form.folder.as_ref().map(|folder| plain(&self.path_on(&form.home.machine, folder)));
                let hint = || muted("type to search, or a path");
                (is_focused.then_some(&form.query), chosen.filter(|_| !is_focused).unwrap_or_else(hint))
            }
            Entry::Issue => {
                let shown = if let IssuePicker::Showing(preview, _) = &form.issues {
                    Some(&preview.issue)
                } else {
                    None
                };
                let chosen = shown
                    .or(form.issue.as_ref())
                    .map(|issue| plain(&format!("#{} {}", issue.number, issue.title)));
                let hint = || muted(if is_focused { "type to search, or a number" } else { "none" });
                ((is_focused && shown.is_none()).then_some(&form.query), chosen.unwrap_or_else(hint))
            }
            Entry::Name => (Some(&form.name), muted("from the task")),
            Entry::Agent => (None, plain(&self.home_label(&form.home))),
            Entry::Model => (Some(&form.model), muted("as configured")),
            Entry::Mode => (None, mode_row(form, cells)),
            Entry::Worktree => {
                let row = match (form.uses_worktree, form.branch_name()) {
                    (false, _) => muted("none"),
                    (true, Some(name)) => plain(&name).text("  from the name", Role::Muted),
                    (true, None) => plain("a new one").text("  it needs a name", Role::Muted),
                };
                (Some(&form.branch), row)
            }
            Entry::Task => return,
        };
        match field {
            Some(field) if is_focused => {
                if field.text().is_empty() {
                    canvas.row(indented(area, 1), &row.clipped(cells.saturating_sub(1)));
                }
                field.draw(area, canvas.buffer);
            }
            Some(field) if !field.text().is_empty() => canvas.row(area, &plain(field.text()).clipped(cells)),
            _ => canvas.row(area, &row.clipped(cells)),
        }
    }

    fn home_label(&self, home: &Home) -> String {
        match self.homes_on(&home.machine).iter().filter(|other| other.agent == home.agent).count() {
            1 => home.agent.product().to_owned(),
            _ => {
                format!("{} ({})", home.agent.product(), tilde(&home.path, self.user_home_on(&home.machine)))
            }
        }
    }

    fn list_in_form(&self, form: &Form) -> Vec<String> {
        match (form.focus, &form.issues) {
            (Entry::Repository, _) => self
                .matching_repositories(form)
                .iter()
                .map(|path| self.path_on(&form.home.machine, path))
                .collect(),
            (Entry::Issue, _) => {
                form.matching_issues().iter().map(|one| format!("#{} {}", one.number, one.title)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn draw_lower(&self, form: &Form, canvas: &mut Canvas<'_>, area: Rect) {
        let (cells, list) = (usize::from(area.width), self.list_in_form(form));
        let (text, role) = match (form.focus, &form.issues) {
            (Entry::Issue, IssuePicker::Showing(preview, _)) => {
                return canvas.rows(area, preview.rows.0.get(preview.scroll.shown()).unwrap_or_default());
            }
            (Entry::Issue, IssuePicker::Reading(..)) => ("Reading the issue…", Role::Muted),
            _ if !list.is_empty() => return draw_list(&list, form.cursor, canvas, area),
            (Entry::Repository, _) if self.search.findings.is_none() => {
                ("Looking for repositories…", Role::Muted)
            }
            (Entry::Repository, _) => (
                "No repository matches. Type a path that starts with / or ~/, or set `roots` in config.",
                Role::Muted,
            ),
            (Entry::Issue, IssuePicker::NotAsked) => {
                ("Enter asks GitHub for them, through your gh.", Role::Muted)
            }
            (Entry::Issue, IssuePicker::Listing) => ("Asking GitHub…", Role::Muted),
            (Entry::Issue, IssuePicker::Failed(reason)) => (&**reason, Role::Failure),
            (Entry::Issue, IssuePicker::Listed(all)) if all.is_empty() => ("There are none.", Role::Muted),
            (Entry::Issue, IssuePicker::Listed(_)) => {
                ("None of the newest matches. Type a number for any other.", Role::Muted)
            }
            (Entry::Task, _) => return form.task.draw(area, canvas.buffer),
            _ => {
                let lines = form
                    .task
                    .text()
                    .lines()
                    .flat_map(|line| Row::of(visible(line), Role::Base).wrapped(cells));
                canvas.targets.add(area, Target::Choice(Entry::Task as usize));
                return canvas.rows(area, &lines.take(area.height.into()).collect::<Vec<_>>());
            }
        };
        canvas.rows(area, &Row::of(visible(text), role).wrapped(cells));
    }
}

/// A mode that lets the agent act unasked stands out, and one that the user did not choose just now says so.
fn mode_row(form: &Form, cells: usize) -> Row {
    let Some(mode) = form.mode else { return Row::of("as configured", Role::Muted) };
    let (role, detail) =
        if mode.is_unguarded { (Role::Attention, Role::Attention) } else { (Role::Base, Role::Muted) };
    let name =
        Row::of(mode.name, role).text(if form.is_mode_remembered { " (remembered)" } else { "" }, role);
    fitting([name.clone().gap(2).text(mode.meaning, detail), name], cells)
}

fn draw_list(labels: &[String], cursor: usize, canvas: &mut Canvas<'_>, mut area: Rect) {
    let height = usize::from(area.height);
    for (index, label) in labels.iter().enumerate().skip((cursor + 1).saturating_sub(height)).take(height) {
        let row = Row::blank(1).text(visible(label), Role::Base).clipped(area.width.into());
        canvas.item(&mut area, &[row], index == cursor, Some(Target::Choice(Entry::ALL.len() + index)));
    }
}

impl Preview {
    fn lay_out(&mut self, area: Rect) {
        if self.rows.1 != area.width {
            let (was_read, cells) = (self.is_read(), usize::from(area.width));
            let wrap = |line: &str| match line.strip_prefix('>') {
                Some(quoted) => {
                    let (text, lead) =
                        (visible(quoted.strip_prefix(' ').unwrap_or(quoted)), Row::of("> ", Role::Muted));
                    Row::quoted([Row::of(text, Role::Base)], &lead, cells)
                }
                None => Row::of(visible(line), Role::Muted).wrapped(cells),
            };
            self.rows = (self.issue.task().lines().flat_map(wrap).collect(), area.width);
            self.rows_seen = if was_read { self.rows.0.len() } else { 0 };
        }
        let shown = self.scroll.window(self.rows.0.len(), area.height.into());
        if shown.start <= self.rows_seen {
            self.rows_seen = self.rows_seen.max(shown.end);
        }
    }
}
