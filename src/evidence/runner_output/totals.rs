//! Adds up what one runner said in one stream.

use itertools::Itertools;

use super::counts::Counts;
use super::streams::{Sign, Stream};
use crate::domain::evidence::activity::TestCounts;
use crate::evidence::runners::{Meaning, Runner};

pub struct Totals {
    pub runner: &'static Runner,
    pub summaries: usize,
    /// `None` if the runner gives no count.
    pub passed: Option<u64>,
    pub failed: u64,
    /// Whether the runner reported a pass or a failure, with or without a count.
    pub has_passed: bool,
    pub has_failed: bool,
    pub is_broken: bool,
    pub is_cut_short: bool,
    /// Whether the summary has a number for failures, so that a filter cannot keep it and hide them.
    pub states_failures: bool,
    /// Whether lines name failed tests though the summary counts none.
    pub is_contradicted: bool,
    pub selection: TestCounts,
    pub seconds: f32,
}

impl Totals {
    fn of(runner: &'static Runner, signs: &[&Sign]) -> Self {
        let with = |meaning: Meaning| signs.iter().filter(move |sign| sign.meaning == meaning);
        let has = |meaning: Meaning| with(meaning).next().is_some();
        let counted = with(Meaning::Counts).chain(with(Meaning::Summary));
        let mut counts = counted.fold(Counts::default(), |sum, sign| sum.add(sign.counts));
        let mut named = with(Meaning::FailedTest).map(|sign| &sign.name).unique().count() as u64;
        if let ([passed, skipped, failed], false) = (counts.progress, has(Meaning::Summary)) {
            counts.passed = counts.passed.or((passed + skipped + failed > 0).then_some(passed));
            (counts.skipped, named) = (counts.skipped + skipped, named.max(failed));
        }
        let the_rest = |known: u64| Some(counts.total?.saturating_sub(known + counts.skipped));
        let failed = counts.failed.or_else(|| the_rest(counts.passed?)).unwrap_or(named);
        let passed =
            counts.passed.or(the_rest(failed)).map(|passed| passed.saturating_sub(counts.miscounted));
        let has_result = passed.is_some() || has(Meaning::Passed) || counts.sum() + counts.filtered > 0;
        let summaries = with(Meaning::Summary).count().max(usize::from(has(Meaning::End) && has_result));
        Self {
            runner,
            summaries,
            passed,
            failed,
            has_passed: summaries > 0 && (passed > Some(0) || (has(Meaning::Passed) && counts.skipped == 0)),
            has_failed: failed > 0 || has(Meaning::Failed) || has(Meaning::FailedFile),
            is_broken: has(Meaning::Broken)
                || (has(Meaning::FailedFile) && failed == 0 && summaries > 0)
                || (counts.errors > 0 && failed == counts.errors && passed.unwrap_or(0) == 0),
            is_cut_short: has(Meaning::Start) || has(Meaning::Interrupted),
            states_failures: with(Meaning::Summary).any(|sign| sign.counts.failed.is_some()),
            is_contradicted: failed == 0 && (named > 0 || counts.progress[2] > 0),
            selection: TestCounts {
                ran: the_rest(0).unwrap_or(passed.unwrap_or(0) + failed.saturating_sub(counts.errors)),
                skipped: counts.skipped,
                filtered: counts.filtered,
                is_incomplete: has(Meaning::StoppedAtFailure) || (summaries == 0 && failed > 0),
            },
            seconds: counts.seconds,
        }
    }

    /// The totals of each runner that said something in the stream.
    pub fn all(stream: &Stream<'_>) -> Vec<Self> {
        let of_runner = |runner: &'static Runner| {
            let signs = stream.signs.iter().filter(|sign| sign.is_of(runner)).collect_vec();
            (!signs.is_empty()).then(|| Self::of(runner, &signs))
        };
        let mut all_totals = Runner::all().iter().filter_map(of_runner).collect_vec();
        let with_summary = all_totals.iter().filter(|totals| totals.summaries > 0);
        let included = with_summary.filter_map(|totals| totals.runner.includes.as_ref()).collect_vec();
        for totals in all_totals.iter_mut().filter(|totals| included.contains(&&totals.runner.name)) {
            *totals = Self {
                has_failed: totals.has_failed,
                is_broken: totals.is_broken,
                ..Self::of(totals.runner, &[])
            };
        }
        all_totals
    }
}
