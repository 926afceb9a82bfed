//! Finds fake greens: changes that make tests pass without making the code work.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use itertools::Itertools;

use super::changed_files::FilePair;
use super::loosened_assertions::is_looser;
use super::masked_source::Fragment;
use super::test_change::{OutlinedFile, TestChange, Units};
use super::test_matching::{Placed, differ, pair_similar, pair_units, shingles, similarity};
use super::test_outline::{Unit, UnitRole, is_literal};
use super::tokens::Tokens;
use crate::domain::evidence::FindingKind::{AssertionWeakened, TestRemoved, TestSkipped, WaitAdded};
use crate::domain::evidence::{Finding, FindingKind};
use crate::domain::prose::without_whitespace;

#[derive(Debug, PartialEq, Eq)]
pub struct NewTest {
    pub path: PathBuf,
    pub line: usize,
    pub name: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub new_tests: Vec<NewTest>,
    /// Whether every file that may hold tests could be analyzed.
    pub is_whole: bool,
}

struct Judge<'a> {
    files: &'a [&'a OutlinedFile],
    /// Each assertion that was added anywhere in the change, with the units that gained it.
    added_assertions: HashMap<&'a Tokens, Vec<&'a Unit>>,
    /// The names of the helper functions that contain assertions.
    asserting_helpers: HashSet<&'a str>,
    /// The skips and waits that were removed from a unit. Each excuses an identical one added to another unit.
    removed_markers: Vec<&'a Fragment>,
    findings: Vec<Finding>,
}

impl<'a> Judge<'a> {
    fn flag(
        &mut self,
        kind: FindingKind,
        file: usize,
        message: String,
        before: Option<&Fragment>,
        after: Option<&Fragment>,
    ) {
        self.findings.push(Finding {
            line: after.or(before).map(|fragment| fragment.line),
            before: before.map(|fragment| fragment.shown.clone()),
            after: after.map(|fragment| fragment.shown.clone()),
            ..Finding::new(kind, Some(self.files[file].path.to_owned()), message)
        });
    }

    /// An assertion with no literal (`assert reply.ok`) counts as moved only to a helper or a test with similar setup.
    fn has_moved(&self, fragment: &Fragment, from: &Unit) -> bool {
        let is_likely_destination = |to: &&Unit| {
            let (earlier, own) = (shingles(&from.head), shingles(&to.head));
            to.role == UnitRole::Helper
                || 10 * earlier.intersection(&own).count() >= 8 * earlier.len().min(own.len())
        };
        self.added_assertions.get(&fragment.tokens).is_some_and(|units| {
            fragment.tokens.iter().any(is_literal) || units.iter().any(is_likely_destination)
        })
    }

    fn comment_of(&self, file: usize, fragment: &Fragment) -> Option<&'a Fragment> {
        let OutlinedFile { old, new, .. } = self.files[file];
        let is_it = |comment: &&Fragment| {
            let (own, sought) = (without_whitespace(&comment.shown), without_whitespace(&fragment.shown));
            own.contains(&sought) || sought.starts_with(own.trim_start_matches(['/', '#', '*']))
        };
        let is_new = |comment: &&Fragment| old.comments.iter().all(|earlier| earlier.shown != comment.shown);
        new.comments.iter().filter(is_new).find(is_it)
    }

    fn markers(&mut self, old: Option<&'a Unit>, (file, new): Placed<'a>) {
        let subject = if new.role == UnitRole::Rest { "test code" } else { &new.name };
        let inversions =
            old.map(|old| (&old.inversions, &new.inversions, TestSkipped, "no longer has to pass"));
        let none = &Unit::default();
        let before = old.unwrap_or(none);
        let lists = [
            (&before.skips, &new.skips, TestSkipped, "is skipped, focused or expected to fail"),
            (&before.waits, &new.waits, WaitAdded, "has a new fixed wait"),
        ];
        for (was, is, kind, words) in lists.into_iter().chain(inversions) {
            let (removed, added) = differ(was, is);
            // A skip that moves from one test to another disables a different test, so it is reported.
            let may_have_moved = kind == WaitAdded || before.role == UnitRole::Rest;
            for fragment in added.into_iter().skip(removed.len()) {
                if let Some(at) = self
                    .removed_markers
                    .iter()
                    .position(|left| may_have_moved && left.tokens == fragment.tokens)
                {
                    self.removed_markers.swap_remove(at);
                    continue;
                }
                let lines = [fragment, &new.head].into_iter().sorted_by_key(|one| (one.line, &one.shown));
                let shown = lines.unique_by(|one| one.line).map(|one| &one.shown).join(" ").trim().to_owned();
                let (head, after) =
                    (Some(&before.head).filter(|head| head.line > 0), Fragment { shown, ..fragment.clone() });
                self.flag(kind, file, format!("{subject} {words}"), head, Some(&after));
            }
        }
    }

    fn assertions(&mut self, (from, old): Placed<'a>, (file, new): Placed<'a>) {
        let language = self.files[file].language;
        let (mut removed, mut added) = differ(&old.assertions, &new.assertions);
        removed.retain(|fragment| !self.has_moved(fragment, old));
        let message = |what: &str| format!("an assertion in {} is {what}", new.name);
        for fragment in removed.clone() {
            if let Some(comment) = self.comment_of(file, fragment) {
                removed.retain(|other| other.line != fragment.line);
                self.flag(AssertionWeakened, file, message("commented out"), Some(fragment), Some(comment));
            }
        }
        let (is_one_for_one, has_added) = (removed.len() == 1 && added.len() == 1, !added.is_empty());
        let added_exact =
            added.iter().filter(|fragment| language.is_exact(&fragment.tokens.spaced())).count();
        let is_compensated = added_exact >= removed.len() && added.len() > removed.len();
        for (before, after) in
            pair_similar(&mut removed, &mut added, shingles, |old, new| Some(similarity(old, new)))
        {
            let is_name =
                |token: &&str| token.starts_with(|c: char| c.is_alphabetic() || c == '_') && token.len() > 1;
            let is_related =
                before.tokens.iter().skip(1).filter(is_name).any(|word| after.tokens.contains(word))
                    || is_one_for_one
                    || language.vacuous.is_match(&after.tokens.spaced());
            if is_related && !is_compensated && is_looser(before, after, language) {
                self.flag(AssertionWeakened, file, message("loosened"), Some(before), Some(after));
            }
        }
        let calls = |unit: &Unit| {
            unit.head.tokens.iter().filter(|token| self.asserting_helpers.contains(token)).count()
        };
        if removed.is_empty() || calls(new) > calls(old) {
            return;
        }
        for fragment in removed {
            // Several assertions may have been merged into one, or turned into the rows of a table.
            let mut literals = fragment.tokens.iter().filter(|token| is_literal(token));
            let is_merged = has_added && literals.all(|token| new.literals.contains(token));
            if !is_merged {
                self.flag(AssertionWeakened, from, message("deleted"), Some(fragment), None);
            }
        }
    }

    /// Flags tests that still exist but are no longer listed, in a language that runs only listed tests.
    fn listings(&mut self, pairs: &[(Placed<'a>, Placed<'a>)], removed: &[Placed<'a>]) {
        let listed: HashSet<&str> =
            self.files.iter().flat_map(|file| &file.new.listed).map(|(name, _)| &**name).collect();
        for (at, file) in self.files.iter().enumerate() {
            for (name, fragment) in &file.old.listed {
                let renamed = pairs
                    .iter()
                    .find(|((own, old), _)| old.name == *name && self.files[*own].language.lists_tests());
                let now = renamed.map_or(name, |(_, (_, new))| &new.name);
                if !listed.contains(&**now) && removed.iter().all(|(_, unit)| unit.name != *name) {
                    let message = format!("{name} is taken off the list of tests that run");
                    self.flag(TestSkipped, at, message, Some(fragment), self.comment_of(at, fragment));
                }
            }
        }
    }
}

/// Whether `old` was split: several new tests together have all its literals and nearly all its tokens.
fn is_split(old: &Unit, news: Vec<&Unit>) -> bool {
    fn words(unit: &Unit) -> impl Iterator<Item = &str> {
        unit.head.tokens.iter().filter(|token| token.len() > 1).chain(unit.literals.iter())
    }
    let (own, theirs): (HashSet<_>, HashSet<_>) =
        (words(old).collect(), news.iter().flat_map(|new| words(new)).collect());
    let mut values = old.literals.iter().filter(|value| value.len() > 1).peekable();
    news.len() > 1
        && values.peek().is_some()
        && values.all(|value| theirs.contains(value))
        && 10 * own.intersection(&theirs).count() >= 8 * own.len()
}

pub fn judge(pairs: &[FilePair]) -> Judgement {
    let changes = pairs.iter().map(|pair| TestChange::of(pair, Units::All)).collect_vec();
    judge_changes(&changes.iter().collect_vec())
}

pub fn judge_changes(changes: &[&TestChange]) -> Judgement {
    let files = changes.iter().filter_map(|change| change.outlined.as_deref()).collect_vec();
    let [mut olds, mut news] = [true, false].map(|is_old| {
        let units = files.iter().enumerate().flat_map(|(at, file)| {
            if is_old { &file.old } else { &file.new }.units.iter().map(move |unit| (at, unit))
        });
        units.collect::<Vec<Placed<'_>>>()
    });
    let same = pair_units(&mut olds, &mut news);
    let [old_helpers, new_helpers] = [&mut olds, &mut news]
        .map(|all| all.extract_if(.., |(_, unit)| unit.role != UnitRole::Test).collect::<Vec<_>>());

    let fresh = || news.iter().chain(&new_helpers);
    // The assertions of a helper that is never called do not count.
    let mut uncalled: HashSet<&str> = new_helpers.iter().map(|(_, unit)| &*unit.name).collect();
    if !uncalled.is_empty() {
        files.iter().flat_map(|file| file.words.iter()).for_each(|word| _ = uncalled.remove(word));
    }
    let in_use = fresh().filter(|(_, unit)| unit.role == UnitRole::Test || !uncalled.contains(&*unit.name));
    let added = same.iter().flat_map(|((_, old), (_, new))| {
        differ(&old.assertions, &new.assertions).1.into_iter().map(move |fragment| (fragment, *new))
    });
    let used = in_use.flat_map(|(_, unit)| unit.assertions.iter().map(move |fragment| (fragment, *unit)));
    let added_assertions =
        added.chain(used).map(|(fragment, unit)| (&fragment.tokens, unit)).into_group_map();
    let left = same
        .iter()
        .flat_map(|((_, old), (_, new))| [differ(&old.skips, &new.skips).0, differ(&old.waits, &new.waits).0])
        .flatten();
    let mut judge = Judge {
        files: &files,
        added_assertions,
        asserting_helpers: files.iter().flat_map(|file| file.asserting_helpers.iter()).collect(),
        removed_markers: left
            .chain(olds.iter().chain(&old_helpers).flat_map(|(_, unit)| unit.skips.iter().chain(&unit.waits)))
            .collect(),
        findings: Vec::new(),
    };
    for (old, new) in &same {
        judge.markers(Some(old.1), *new);
        if new.1.role != UnitRole::Rest {
            judge.assertions(*old, *new);
        }
    }
    fresh().for_each(|new| judge.markers(None, *new));
    for (file, unit) in &olds {
        let has_moved = !unit.assertions.is_empty()
            && unit.assertions.iter().all(|fragment| judge.has_moved(fragment, unit));
        let beside = news.iter().filter(|(own, _)| own == file).map(|(_, new)| *new);
        if !has_moved && !is_split(unit, beside.collect()) {
            judge.flag(TestRemoved, *file, format!("{} is removed", unit.name), Some(&unit.head), None);
        }
    }
    judge.listings(&same, &olds);
    let is_accounted_for = |module: &str| {
        changes.iter().any(|change| {
            change.gone.as_ref().is_some_and(|path| path.with_extension("").iter().any(|part| part == module))
                || change.hidden.added_modules.iter().any(|added| added == module)
        })
    };
    judge.findings.extend(changes.iter().flat_map(|change| change.hidden.findings(is_accounted_for)));
    let new_test = |(file, unit): Placed<'_>| NewTest {
        path: files[file].path.to_owned(),
        line: unit.head.line,
        name: unit.name.clone(),
    };
    let new_tests = news.into_iter().map(new_test).collect();
    Judgement {
        findings: judge.findings,
        new_tests,
        is_whole: !changes.iter().any(|change| change.is_unjudged),
    }
}
