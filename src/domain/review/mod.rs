//! Rounds of review within one piece of work.

pub mod assessment;
pub mod findings;
pub mod fresh;
pub mod requests;
pub mod review_summary;
pub mod verdict;
pub mod waiver;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::domain::Time;
use crate::domain::prose::{is_among, words};
use crate::domain::review::assessment::Assessment;
pub use crate::domain::review::requests::names_a_review;
use crate::domain::review::verdict::Verdict;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// The number of findings that the agent reported, or else the number that the reviews list.
    pub findings: Option<u32>,
    /// Whether `findings` comes from the agent's report of the round.
    pub is_reported: bool,
    /// Whether the reviewers approved in spite of their findings, or rated them all as minor.
    pub is_minor: bool,
    /// Whether a clean verdict was inferred from words that do not state it outright.
    pub is_inferred: bool,
    /// Whether the user asked for the round in prose, and the agent reviewed by itself.
    pub is_informal: bool,
    /// Whether the round ended with no reviewer, so that only the agent vouches for it.
    pub own_word: bool,
    /// Whether the round took place under a plan that has since changed.
    pub stale: bool,
    /// Whether the reviewed plan or code has been edited since the round began.
    pub is_outdated: bool,
    pub began: Option<Time>,
    pub ended: Option<Time>,
}

impl Review {
    pub fn describe(&self) -> String {
        match self.verdict {
            Verdict::Findings => {
                Assessment::Findings { count: self.findings, are_minor: self.is_minor }.describe()
            }
            _ if self.is_inferred => Assessment::Clean { is_inferred: true }.describe(),
            other => other.name().to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Reviewer {
    call: String,
    /// Set once the reviewer has moved to the background.
    id: Option<String>,
    label: String,
    assessment: Assessment,
}

impl Reviewer {
    /// The words of the label that stay the same when this reviewer runs again.
    fn name(&self) -> BTreeSet<String> {
        const FILLER: &str = "re review rereview reviewer round pass again second third final the of";
        words(&self.label).filter(|word| !is_among(FILLER, word) && word.parse::<u32>().is_err()).collect()
    }

    fn is(&self, id: &str) -> bool {
        self.call == id || self.id.as_deref() == Some(id)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Round {
    of: Subject,
    began: Option<Time>,
    batch: Option<String>,
    reviewers: Vec<Reviewer>,
    /// The agent's own verdict, which is used when a review skill launches no reviewer.
    own: Assessment,
    is_informal: bool,
    /// Whether more reviewers can still join the round.
    open: bool,
    /// The number of findings that the agent reported for the round.
    reported: Option<u32>,
    /// The number of reports received. There may be one for each reviewer.
    reports: usize,
    ended: Option<Time>,
    is_outdated: bool,
    is_stale: bool,
    /// Whether the user has since overruled a finding or waived the review.
    is_waived: bool,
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
            own: Assessment::Running,
            is_informal: false,
            open: true,
            reported: None,
            reports: 0,
            ended: None,
            is_outdated: false,
            is_stale: false,
            is_waived: false,
            is_sealed: false,
        }
    }

    /// The agent's report of zero findings makes the round clean, unless a reviewer had more than minor ones.
    fn assessment(&self) -> Assessment {
        let stated = Assessment::of_all(self.reviewers.iter().map(|reviewer| reviewer.assessment));
        match (stated, self.reported) {
            (Assessment::Running, _) | (Assessment::Findings { are_minor: false, .. }, Some(0)) => stated,
            (_, Some(0)) => Assessment::Clean { is_inferred: false },
            (_, count @ Some(_)) => Assessment::Findings { count, are_minor: false },
            (_, None) if self.reviewers.is_empty() => self.own,
            (_, None) => stated,
        }
    }

    fn verdict(&self) -> Verdict {
        self.assessment().verdict()
    }
}

/// Each reviewer's findings that no edit or ruling has addressed, and whether the agent reported their round.
#[derive(Default)]
struct OpenFindings(BTreeMap<BTreeSet<String>, (Assessment, bool)>);

impl OpenFindings {
    /// Takes in the next round, and returns its assessment. It is not clean while another reviewer's findings are open.
    fn assess(&mut self, round: &Round) -> Assessment {
        let own = round.assessment();
        let is_blocking = |one| matches!(one, Assessment::Findings { are_minor: false, .. });
        let passes =
            |one| matches!(one, Assessment::Clean { .. } | Assessment::Findings { are_minor: true, .. });
        if round.reviewers.is_empty() || round.is_outdated || round.is_stale || round.is_waived {
            return own;
        }
        // Reported rounds are one loop, whatever their reviewers are called.
        if round.reported.is_some() && passes(own) {
            self.0.retain(|_, (_, is_reported)| !*is_reported);
        }
        for reviewer in round.reviewers.iter().filter(|reviewer| passes(reviewer.assessment)) {
            self.0.remove(&reviewer.name());
        }
        for reviewer in round.reviewers.iter().filter(|reviewer| is_blocking(reviewer.assessment)) {
            self.0.insert(reviewer.name(), (reviewer.assessment, round.reported.is_some()));
        }
        if passes(own) && !self.0.is_empty() {
            Assessment::of_all(self.0.values().map(|(open, _)| *open))
        } else {
            own
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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

    /// Adds a finished round that the agent did by itself, because the user asked for it in prose.
    pub fn add_informal(&mut self, of: Subject, began: Option<Time>, ended: Option<Time>, own: Assessment) {
        self.0.push(Round { own, ended, is_informal: true, open: false, ..Round::new(of, began) });
    }

    /// Whether the last round was opened by a skill, and has had no reviewer and no verdict yet.
    pub fn awaits_own_verdict(&self) -> bool {
        self.0.last().is_some_and(|round| round.own == Assessment::Running)
    }

    /// Goes on with the round of a skill that had stopped to ask what to review.
    pub fn reopen(&mut self) {
        let is_untouched = |round: &&mut Round| {
            round.reviewers.is_empty() && round.reports == 0 && !round.is_sealed && !round.is_outdated
        };
        if let Some(round) = self.0.last_mut().filter(is_untouched) {
            (round.own, round.open) = (Assessment::Running, true);
        }
    }

    /// Removes the round of a skill that has turned out not to be a review.
    pub fn withdraw_request(&mut self) {
        self.0.pop_if(|round| round.own == Assessment::Running);
    }

    pub fn launch(&mut self, of: Subject, at: Option<Time>, batch: &str, call: &str, label: &str) {
        if !self.0.last().is_some_and(|round| round.open && round.batch.as_deref() == Some(batch)) {
            self.request(of, at);
        }
        if let Some(round) = self.0.last_mut() {
            round.batch = Some(batch.to_owned());
            round.own = Assessment::Unknown;
            let (call, label) = (call.to_owned(), label.to_owned());
            round.reviewers.push(Reviewer { call, id: None, label, assessment: Assessment::Running });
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
                (of, Some(findings.saturating_add(round.reported.unwrap_or(0))), Assessment::Unknown, false);
            round.reports += 1;
            round.ended = round.ended.or(at);
        }
    }

    /// Marks the rounds on `of` as outdated, because what they reviewed has been edited.
    pub fn outdate(&mut self, of: Subject) {
        let rounds = self.0.iter_mut().rev().filter(|round| round.of == of);
        rounds.take_while(|round| !round.is_outdated).for_each(|round| round.is_outdated = true);
    }

    /// Marks all code reviews so far as stale, because the plan has changed.
    pub fn make_stale(&mut self) {
        self.0.iter_mut().for_each(|round| round.is_stale = round.of == Subject::Code);
    }

    /// Notes the user's ruling for the agent, after which any reviewer can find `of` clean.
    pub fn waive(&mut self, of: Subject) {
        self.0.iter_mut().filter(|round| round.of == of).for_each(|round| round.is_waived = true);
    }

    pub fn seal(&mut self) {
        self.close(Assessment::Unknown);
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
            self.reviewers().find(|r| r.call == call && r.id.is_none() && r.assessment == Assessment::Running)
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
        assess: impl FnOnce() -> Assessment,
    ) -> Option<(String, Assessment)> {
        let is_running = |reviewer: &Reviewer| reviewer.is(id) && reviewer.assessment == Assessment::Running;
        if let Some(round) = self.recent().find(|round| round.reviewers.iter().any(is_running)) {
            round.ended = at;
        }
        let reviewer =
            self.reviewers().filter(|r| r.is(id)).min_by_key(|r| r.assessment != Assessment::Running)?;
        let assessment = assess();
        let has_changed = reviewer.assessment == Assessment::Running
            || (assessment != Assessment::Unknown && assessment != reviewer.assessment);
        has_changed.then(|| {
            reviewer.assessment = assessment;
            (reviewer.label.clone(), assessment)
        })
    }

    /// Removes a reviewer that never started, and its round if that has no other reviewer.
    pub fn withdraw(&mut self, call: &str) -> Option<String> {
        let round = self.0.last_mut()?;
        let index =
            round.reviewers.iter().position(|r| r.call == call && r.assessment == Assessment::Running)?;
        let reviewer = round.reviewers.remove(index);
        if round.reviewers.is_empty() {
            self.0.pop();
        }
        Some(reviewer.label)
    }

    /// Closes the round, so later reviewers start a new one. `own` gives the verdict if it launched no reviewer.
    pub fn close(&mut self, own: Assessment) {
        if let Some(round) = self.0.last_mut() {
            if round.own == Assessment::Running {
                round.own = own;
            }
            round.open = false;
        }
    }

    /// Stops waiting for the rounds that began before `before`, or for all rounds if that is `None`.
    pub fn give_up(&mut self, before: Option<Time>) {
        for round in self.0.iter_mut().filter(|round| before.is_none() || round.began < before) {
            let assessments = round.reviewers.iter_mut().map(|reviewer| &mut reviewer.assessment);
            for running in assessments.chain([&mut round.own]).filter(|one| **one == Assessment::Running) {
                *running = Assessment::Unknown;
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
        let (mut plan, mut code) = ((0, OpenFindings::default()), (0, OpenFindings::default()));
        self.0.iter().map(move |round| {
            let (counter, open) = if round.of == Subject::Plan { &mut plan } else { &mut code };
            *counter += 1;
            let assessment = open.assess(round);
            Review {
                of: round.of,
                round: *counter,
                verdict: assessment.verdict(),
                reviewers: round.reviewers.len(),
                findings: match assessment {
                    Assessment::Clean { .. } => Some(0),
                    Assessment::Findings { count, .. } => count,
                    Assessment::Running | Assessment::Unknown => round.reported,
                },
                is_reported: round.reported.is_some_and(|count| count > 0),
                is_minor: matches!(assessment, Assessment::Findings { are_minor: true, .. }),
                is_inferred: assessment == Assessment::Clean { is_inferred: true },
                is_informal: round.is_informal,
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
