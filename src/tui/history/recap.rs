//! What happened while the user was away.

use chrono::TimeDelta;
use itertools::Itertools;

use crate::config::theme::Role;
use crate::domain::Time;
use crate::domain::history::{Milestone, ProjectRecap, Recap};
use crate::text::units::{count, elapsed};
use crate::tui::widgets::Row;

fn name(milestone: Milestone) -> &'static str {
    match milestone {
        Milestone::Finished => "finished",
        Milestone::Failed => "failed",
        Milestone::Compacted => "compacted",
        Milestone::PullRequest => "opened",
    }
}

fn waited<'a>(projects: impl Iterator<Item = &'a ProjectRecap>, until: Time) -> Option<String> {
    let waits: Vec<TimeDelta> = projects.flat_map(|one| &one.waits).map(|since| until - *since).collect();
    let (sessions, in_all) = (count(waits.len(), "session"), if waits.len() > 1 { " in all" } else { "" });
    (!waits.is_empty()).then(|| format!("{sessions} waited {}{in_all}", elapsed(waits.iter().sum())))
}

pub fn line(recap: &Recap, until: Time) -> String {
    let all = recap.projects.values().flat_map(|project| &project.milestones);
    let total = |milestone| match all.clone().filter(|(own, _)| *own == milestone).count() {
        0 => None,
        found if milestone == Milestone::PullRequest => Some(count(found, "PR")),
        found => Some(format!("{found} {}", name(milestone))),
    };
    let mut parts =
        Milestone::ALL.into_iter().filter_map(total).chain(waited(recap.projects.values(), until));
    format!("Since you left: {}", parts.join(", "))
}

pub fn rows(recap: &Recap, until: Time, cells: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for (title, project) in &recap.projects {
        rows.extend((!rows.is_empty()).then(Row::default));
        rows.push(Row::of(title, Role::Strong));
        let lead = |word, role| Row::blank(2).cell(word, 11, role);
        rows.extend(project.milestones.iter().flat_map(|(milestone, text)| {
            let role = if *milestone == Milestone::Failed { Role::Failure } else { Role::Muted };
            Row::of(text, Role::Base).hanging(&lead(name(*milestone), role), cells)
        }));
        let waited = waited([project].into_iter(), until);
        rows.extend(waited.map(|text| lead("needs you", Role::Attention).text(text, Role::Base)));
    }
    rows
}
