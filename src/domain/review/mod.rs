//! Rounds of review within one piece of work.

pub mod review_summary;
pub mod verdict;
pub mod waiver;

use serde::{Deserialize, Serialize};

use crate::domain::Time;
use crate::domain::prose::words;
use crate::domain::review::verdict::Verdict;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SubagentOutcome {
    Reported(String),
    /// The agent recorded the verdict as structured data, along with the reviewer's report.
    Judged(Verdict, String),
    /// The subagent stopped, and the record holds no report.
    Silent,
    NeverRan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Plan,
    Code,
}

impl Subject {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Code => "code",
        }
    }
}

/// A review round as it is displayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub of: Subject,
    /// The round's number, from 1. The plan and the code of each piece of work are counted separately.
    pub round: usize,
    pub verdict: Verdict,
    pub reviewers: usize,
    /// The number of findings, if the agent reported one or the round was clean.
    pub findings: Option<u32>,
    /// Whether the round ended with no reviewer, so that only the agent vouches for it.
    pub own_word: bool,
    /// Whether the round took place under a plan that has since changed.
    pub stale: bool,
    /// Whether the reviewed plan or code has been edited since the round began.
    pub is_outdated: bool,
    pub began: Option<Time>,
    pub ended: Option<Time>,
}

/// Whether a subagent's description or a skill's name indicates a review.
///
/// "Fix review findings" and `receiving-code-review` follow a review, and are not reviews themselves.
pub fn names_a_review(name: &str) -> bool {
    const FOLLOW_UPS: [&str; 9] = [
        "fix",
        "address",
        "addressing",
        "apply",
        "resolve",
        "implement",
        "receiving",
        "respond",
        "incorporate",
    ];
    // A skill's name has the form `plugin:skill`.
    let mut parts = name.split(':').filter(|part| words(part).any(|word| word.starts_with("review")));
    let follows_up =
        |part: &str| words(part).next().is_some_and(|first| FOLLOW_UPS.contains(&first.as_str()));
    parts.next().is_some_and(|part| !follows_up(part))
}

#[derive(Clone, Debug, PartialEq)]
struct Reviewer {
    call: String,
    /// Set once the reviewer has moved to the background.
    id: Option<String>,
    label: String,
    verdict: Verdict,
}

impl Reviewer {
    fn is(&self, id: &str) -> bool {
        self.call == id || self.id.as_deref() == Some(id)
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Round {
    of: Subject,
    began: Option<Time>,
    batch: Option<String>,
    reviewers: Vec<Reviewer>,
    /// The agent's own verdict, which is used when a review skill launches no reviewer.
    own: Verdict,
    /// Whether more reviewers can still join the round.
    open: bool,
    /// The number of findings that the agent reported for the round.
    reported: Option<u32>,
    /// The number of reports received. There may be one for each reviewer.
    reports: usize,
    ended: Option<Time>,
    is_outdated: bool,
    is_stale: bool,
    /// Whether the work has since passed a checkpoint. Later reports do not belong to this round.
    is_sealed: bool,
}

impl Round {
    fn new(of: Subject, began: Option<Time>) -> Self {
        Self {
            of,
            began,
            batch: None,
            reviewers: Vec::new(),
            own: Verdict::Running,
            open: true,
            reported: None,
            reports: 0,
            ended: None,
            is_outdated: false,
            is_stale: false,
            is_sealed: false,
        }
    }

    /// If a reviewer had findings, the agent cannot make the round clean by reporting zero.
    fn verdict(&self) -> Verdict {
        match (Verdict::of_all(self.reviewers.iter().map(|reviewer| reviewer.verdict)), self.reported) {
            (stated @ (Verdict::Running | Verdict::Findings), _) => stated,
            (_, Some(0)) => Verdict::Clean,
            (_, Some(_)) => Verdict::Findings,
            (_, None) if self.reviewers.is_empty() => self.own,
            (stated, None) => stated,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rounds(Vec<Round>);

impl Rounds {
    /// Opens a round for a review skill, unless one is already waiting for its reviewers.
    pub fn request(&mut self, of: Subject, at: Option<Time>) -> bool {
        let new = !self.0.last().is_some_and(|round| round.open && round.reviewers.is_empty());
        if new {
            self.0.push(Round::new(of, at));
        }
        new
    }

    pub fn launch(&mut self, of: Subject, at: Option<Time>, batch: &str, call: &str, label: &str) {
        if !self.0.last().is_some_and(|round| round.open && round.batch.as_deref() == Some(batch)) {
            self.request(of, at);
        }
        if let Some(round) = self.0.last_mut() {
            round.batch = Some(batch.to_owned());
            round.own = Verdict::Unknown;
            let (call, label) = (call.to_owned(), label.to_owned());
            round.reviewers.push(Reviewer { call, id: None, label, verdict: Verdict::Running });
        }
    }

    /// Adds a report to the round inferred for it. A clean report after the findings were fixed starts a new round.
    pub fn report(&mut self, of: Subject, findings: u32, at: Option<Time>) {
        let belongs_to_round = |last: &Round| {
            let speaks_of_fixes = findings == 0 && last.is_outdated && last.verdict() != Verdict::Clean;
            (last.reports == 0 || (last.reports < last.reviewers.len() && !last.is_outdated))
                && !last.is_sealed
                && !speaks_of_fixes
        };
        if !self.0.last().is_some_and(belongs_to_round) {
            self.0.push(Round::new(of, at));
        }
        if let Some(round) = self.0.last_mut() {
            (round.of, round.reported, round.own, round.open) =
                (of, Some(findings.saturating_add(round.reported.unwrap_or(0))), Verdict::Unknown, false);
            round.reports += 1;
            round.ended = round.ended.or(at);
        }
    }

    /// Marks the latest round on `of` as outdated, because what it reviewed has been edited.
    pub fn outdate(&mut self, of: Subject) {
        if let Some(round) = self.0.iter_mut().rfind(|round| round.of == of) {
            round.is_outdated = true;
        }
    }

    /// Marks all code reviews so far as stale, because the plan has changed.
    pub fn make_stale(&mut self) {
        self.0.iter_mut().for_each(|round| round.is_stale = round.of == Subject::Code);
    }

    pub fn seal(&mut self) {
        self.close(|| Verdict::Unknown);
        self.0.iter_mut().for_each(|round| round.is_sealed = true);
    }

    pub fn is_sealed(&self) -> bool {
        self.0.last().is_some_and(|round| round.is_sealed)
    }

    /// Removes and returns the plan review rounds that came after the last plan was submitted.
    pub fn take_next_plan_rounds(&mut self) -> Self {
        let last = self.0.iter().rposition(|round| round.is_sealed || round.of != Subject::Plan);
        let kept = last.map_or(0, |last| last + 1);
        Self(self.0.split_off(kept))
    }

    pub fn detach(&mut self, call: &str, id: &str) {
        if let Some(reviewer) =
            self.reviewers().find(|r| r.call == call && r.id.is_none() && r.verdict == Verdict::Running)
        {
            reviewer.id = Some(id.to_owned());
        }
    }

    /// Records a reviewer's verdict, and returns it with the reviewer's label if it has changed.
    ///
    /// A report may be delivered again, or follow a bare notice that the reviewer has stopped.
    pub fn conclude(
        &mut self,
        id: &str,
        at: Option<Time>,
        verdict: impl FnOnce() -> Verdict,
    ) -> Option<(String, Verdict)> {
        let is_running = |reviewer: &Reviewer| reviewer.is(id) && reviewer.verdict == Verdict::Running;
        if let Some(round) = self.recent().find(|round| round.reviewers.iter().any(is_running)) {
            round.ended = at;
        }
        let reviewer = self.reviewers().filter(|r| r.is(id)).min_by_key(|r| r.verdict != Verdict::Running)?;
        let verdict = verdict();
        let has_changed = reviewer.verdict == Verdict::Running
            || (verdict != Verdict::Unknown && verdict != reviewer.verdict);
        has_changed.then(|| {
            reviewer.verdict = verdict;
            (reviewer.label.clone(), verdict)
        })
    }

    /// Removes a reviewer that never started, and its round if that has no other reviewer.
    pub fn withdraw(&mut self, call: &str) -> Option<String> {
        let round = self.0.last_mut()?;
        let index = round.reviewers.iter().position(|r| r.call == call && r.verdict == Verdict::Running)?;
        let reviewer = round.reviewers.remove(index);
        if round.reviewers.is_empty() {
            self.0.pop();
        }
        Some(reviewer.label)
    }

    /// Closes the round, so later reviewers start a new one. `own` gives the verdict if it launched no reviewer.
    pub fn close(&mut self, own: impl FnOnce() -> Verdict) {
        if let Some(round) = self.0.last_mut() {
            if round.own == Verdict::Running {
                round.own = own();
            }
            round.open = false;
        }
    }

    /// Stops waiting for the rounds that began before `before`, or for all rounds if that is `None`.
    pub fn give_up(&mut self, before: Option<Time>) {
        for round in self.0.iter_mut().filter(|round| before.is_none() || round.began < before) {
            let verdicts = round.reviewers.iter_mut().map(|reviewer| &mut reviewer.verdict);
            for verdict in verdicts.chain([&mut round.own]).filter(|verdict| **verdict == Verdict::Running) {
                *verdict = Verdict::Unknown;
            }
        }
    }

    pub fn running(&self) -> Option<Subject> {
        self.0.last().filter(|round| round.verdict() == Verdict::Running).map(|round| round.of)
    }

    pub fn count(&self, of: Subject) -> usize {
        self.0.iter().filter(|round| round.of == of).count()
    }

    pub fn last_subject(&self) -> Option<Subject> {
        self.0.last().map(|round| round.of)
    }

    pub fn list(&self) -> impl Iterator<Item = Review> {
        let (mut plan, mut code) = (0, 0);
        self.0.iter().map(move |round| {
            let counter = if round.of == Subject::Plan { &mut plan } else { &mut code };
            *counter += 1;
            Review {
                of: round.of,
                round: *counter,
                verdict: round.verdict(),
                reviewers: round.reviewers.len(),
                findings: match round.verdict() {
                    Verdict::Clean => Some(0),
                    Verdict::Findings => round.reported.filter(|count| *count > 0),
                    Verdict::Running | Verdict::Unknown => round.reported,
                },
                own_word: round.reviewers.is_empty() && round.verdict() != Verdict::Running,
                stale: round.is_stale,
                is_outdated: round.is_outdated,
                began: round.began,
                ended: round.ended,
            }
        })
    }

    /// The latest rounds, newest first. The reviewers of older ones stopped long ago.
    fn recent(&mut self) -> impl Iterator<Item = &mut Round> {
        self.0.iter_mut().rev().take(32)
    }

    fn reviewers(&mut self) -> impl Iterator<Item = &mut Reviewer> {
        self.recent().flat_map(|round| &mut round.reviewers)
    }
}

#[cfg(test)]
mod tests {
    use super::names_a_review;

    #[test]
    fn reviews_are_told_from_work_that_follows_one() {
        for name in [
            "Security review",
            "superpowers:code-reviewer",
            "plan_review",
            "Re-review the fix",
            "Review and fix",
            "Post-fix review",
            "Bug fix code review",
        ] {
            assert!(names_a_review(name), "{name}");
        }
        for name in
            ["Fix review findings", "superpowers:receiving-code-review", "Build the preview pane", "Explore"]
        {
            assert!(!names_a_review(name), "{name}");
        }
    }
}
