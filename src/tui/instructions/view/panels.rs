//! Divides the Instructions screen into its panels: the projects, the files, the skills and the detail.

use ratatui::layout::Rect;

use crate::config::theme::Role;
use crate::tui::instructions::state::InstructionsScreen;
use crate::tui::widgets::{Canvas, Division, Row, Scroll, to_u16};

/// At this width or more, the detail is beside the lists. In less, it is below them.
const SIDE_BY_SIDE: u16 = 110;

/// Each panel's area with its borders. A panel shares its top edge with the one above it.
pub struct Areas {
    pub projects: Rect,
    pub files: Rect,
    pub skills: Rect,
    pub detail: Rect,
}

impl Areas {
    pub fn of(screen: &InstructionsScreen, division: Division, area: Rect) -> Self {
        let (is_wide, files) = (area.width >= SIDE_BY_SIDE, screen.first_skill());
        let [projects, files, skills] = [screen.projects.rows() + 1, files, screen.entries().len() - files]
            .map(|rows| to_u16(rows).max(1));
        let (width, room) = if is_wide {
            (division.share((area.width / 2).min(84), 44, area.width - 36), area.height.saturating_sub(4))
        } else {
            let inside = area.height.saturating_sub(5);
            (area.width, division.share(inside * 3 / 4, 4.min(inside), inside.saturating_sub(1)))
        };
        // The table's height does not depend on the selected project, so that it stays put while the user moves in it.
        let projects = projects.min((room * 2).div_ceil(5).max(2));
        let rest = room.saturating_sub(projects);
        let files = files.min(rest.saturating_sub(skills.min(rest / 3).max(1))).max(1);
        let skills = rest.saturating_sub(files).min(if is_wide { u16::MAX } else { skills });
        let mut y = area.y;
        let mut next = |rows: u16| {
            let own = Rect { y, width, height: rows.saturating_add(2), ..area }.intersection(area);
            y = y.saturating_add(rows).saturating_add(1);
            own
        };
        let [projects, files, skills] = [projects, files, skills].map(&mut next);
        let beside = Rect { x: area.x + width, width: area.width - width, ..area };
        Self { projects, files, skills, detail: if is_wide { beside } else { next(area.height) } }
    }
}

/// The columns of a row of a list in `area`, after the cursor's and before the right margin.
pub fn cells(area: Rect) -> usize {
    usize::from(area.width).saturating_sub(4)
}

/// Says how many rows are out of view.
pub fn hidden_rows(scroll: Scroll) -> Row {
    Row::of(scroll.arrows().plain().trim_start(), Role::Muted)
}

/// Writes column headings into a panel's top edge. Each comes with its distance from the right end of a row.
pub fn headings(canvas: &mut Canvas<'_>, area: Rect, after: usize, headings: &[(Row, usize)]) {
    for (heading, distance) in headings {
        let start = (cells(area) + 1).saturating_sub(distance + heading.width());
        if start > after + 2 {
            canvas.label(area.x + to_u16(start), area.y, heading);
        }
    }
}
