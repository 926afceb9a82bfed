//! Finds the session that took over a plan which the user accepted with a cleared context.
//!
//! The session that made the plan records a rejection or no answer. Only the new session records the approval.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use crate::agents::records::Records;
use crate::domain::Time;
use crate::domain::identity::Agent;
use crate::domain::plan::{Plan, PlanStatus};
use crate::domain::prose::title;
use crate::domain::session::event::Event;
use crate::domain::session::transcript::Transcript;
use crate::domain::timeline::Mark;
use crate::system::files::{self, MB};
use crate::system::tail::{Reached, Tail};

/// How many of the transcripts that began after the plan are searched.
const CANDIDATES: usize = 16;
/// A transcript is read in slices of this size, and only as far as its first prompt.
const SLICE: u64 = 16 * 1024;
/// A file's times can lag behind the clock that dates the records.
const CLOCK_SLACK: chrono::TimeDelta = chrono::TimeDelta::seconds(2);

/// Approves the last plan of the ended session in `path`, if a transcript in the same folder begins with that plan.
pub fn apply(agent: Agent, path: &Path, transcript: &mut Transcript) -> Option<()> {
    let plan = transcript.plan_left_open()?;
    let since = plan.at? - CLOCK_SLACK;
    let began = |file: &Path| {
        let data = fs::metadata(file).ok()?;
        data.created().into_iter().chain(data.modified()).map(Time::from).min()
    };
    let others = files::list(path.parent()?).ok()?.into_iter();
    let others = others.filter(|file| file != path && file.extension() == path.extension());
    let later = others.filter_map(|file| Some((began(&file).filter(|began| *began >= since)?, file)));
    let at = later.k_smallest(CANDIDATES).find_map(|(_, file)| {
        accepted_in(agent, &file, path, plan, transcript.project.as_deref()).filter(|at| *at >= since)
    })?;
    let offset = transcript.recent.back().copied().unwrap_or_default();
    transcript.works.answer_plan(
        PlanStatus::Approved,
        Mark { at: Some(at), offset },
        &mut transcript.timeline,
    );
    Some(())
}

/// When `file` accepted the plan, if it did so before its first prompt.
fn accepted_in(
    agent: Agent,
    file: &Path,
    origin: &Path,
    plan: &Plan,
    project: Option<&Path>,
) -> Option<Time> {
    let (mut names_origin, mut is_in_project, mut has_prompt, mut accepted) = (None, false, false, None);
    let mut records = Records::new(agent, Tail::new(file));
    let mut reached = Reached::Budget;
    while matches!(reached, Reached::Budget) && !has_prompt && records.position() < MB {
        let read = records.read(SLICE, |event, mark| {
            let text = match event {
                _ if has_prompt => None,
                Event::PlanApproved(text) => text,
                Event::PlanFileApproved { path, .. } => files::read_text(&path).ok(),
                Event::MovedTo(cwd) => {
                    return is_in_project |= project.is_some_and(|own| cwd.starts_with(own));
                }
                Event::ContinuedFrom(earlier) => {
                    return names_origin = Some(earlier.file_name() == origin.file_name());
                }
                Event::Prompt(_) => return has_prompt = true,
                _ => None,
            };
            if text.is_some_and(|text| {
                names_origin.unwrap_or_else(|| is_in_project && title(&text) == plan.title)
            }) {
                accepted = mark.at;
            }
        });
        reached = read.ok()?;
    }
    accepted
}
