//! Reads as much of a diff as a question needs, and reads a file again only if it has changed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::changed_files::{self, FilePair};
use super::changed_paths::{ChangedPath, Listing, Since};
use super::hunks;
use super::renames::Renames;
use super::since_look::{self, Records};
use super::test_change::{TestChange, Units, bears_on_tests};
use super::weakened_tests::{Judgement, judge_changes};
use crate::domain::Time;
use crate::domain::evidence::reading::ReadingRecord;
use crate::domain::evidence::{Base, Commit, Depth, FileDiff};
use crate::domain::problem::Problem;

pub struct Diff {
    pub root: PathBuf,
    pub base: Base,
    pub commits: Vec<Commit>,
    pub files: Vec<FileDiff>,
    pub judgement: Judgement,
    pub problems: Vec<Problem>,
}

/// What was learnt from one path, and from which inputs.
struct Known {
    path: ChangedPath,
    record: Option<ReadingRecord>,
    /// `None` if the file is unchanged.
    change: Option<(FileDiff, TestChange)>,
    problem: Option<Problem>,
}

pub struct DiffReader {
    pub depth: Depth,
    sizes: HashMap<String, u64>,
    renames: Renames,
    /// Boxed, because up to half of a map's slots are empty.
    known: HashMap<PathBuf, Box<Known>>,
    /// How many files' texts the last read compared.
    pub compared: usize,
}

impl DiffReader {
    pub fn new(depth: Depth) -> Self {
        Self { depth, sizes: HashMap::new(), renames: Renames::default(), known: HashMap::new(), compared: 0 }
    }

    /// `records` matter only at [`Depth::Lines`].
    pub fn read(&mut self, folder: &Path, since: &Since, records: &Records, now: Time) -> Result<Diff> {
        let mut listing = Listing::read(folder, since, &mut self.sizes, now)?;
        self.renames.pair(&mut listing)?;
        self.update(&listing, records)?;
        let known = listing.paths.iter().filter_map(|changed| self.known.get(&changed.path)).collect_vec();
        let changes = known.iter().filter_map(|known| known.change.as_ref());
        let staged = |file: &FileDiff| {
            let (mut file, stage) = (file.clone(), listing.stage(&file.path));
            file.reading.since_look.iter_mut().for_each(|since_look| since_look.stage = stage);
            FileDiff { stage, ..file }
        };
        let files = changes.clone().map(|(file, _)| staged(file)).collect();
        let judgement = judge_changes(&changes.map(|(_, tests)| tests).collect_vec());
        let Listing { root, base, commits, mut problems, .. } = listing;
        problems.extend(known.iter().filter_map(|known| known.problem.clone()));
        Ok(Diff { root, base, commits, files, judgement, problems })
    }

    fn update(&mut self, listing: &Listing, records: &Records) -> Result<()> {
        let (depth, mut before, mut unread) = (self.depth, std::mem::take(&mut self.known), Vec::new());
        let record = |changed: &ChangedPath| since_look::record_of(records, &changed.path);
        let mut keep = |changed: &ChangedPath, change, problem| {
            let known = Known { path: changed.clone(), record: record(changed).cloned(), change, problem };
            self.known.insert(changed.path.clone(), Box::new(known));
        };
        for changed in &listing.paths {
            let is_current = |known: &Known| {
                changed.is_still(&known.path)
                    && known.record.as_ref() == record(changed)
                    && known.problem.is_none()
            };
            if let Some(known) = before.remove(&changed.path).filter(|known| is_current(known)) {
                keep(changed, known.change, None);
            } else if depth > Depth::Checks || changed.may_be_unchanged() || is_about_tests(changed) {
                unread.push(changed);
            } else {
                let change = (hunks::unread(changed), unread_tests(changed));
                keep(changed, Some(change), changed_files::problem_with(listing, changed));
            }
        }
        drop(before);
        self.compared = unread.len();
        changed_files::read_each(listing, &unread, |changed, pair, problem| {
            let change = |pair: FilePair| {
                let file = match depth {
                    Depth::Checks => hunks::unread(changed),
                    Depth::Counts => hunks::counted(&pair),
                    Depth::Lines => since_look::diff(&pair, record(changed)),
                };
                let tests = is_about_tests(changed).then(|| TestChange::of(&pair, Units::Changed));
                (file, tests.unwrap_or_else(|| unread_tests(changed)))
            };
            keep(changed, pair.map(change), problem);
        })
    }
}

fn is_about_tests(changed: &ChangedPath) -> bool {
    bears_on_tests(&changed.path, changed.renamed_from.as_deref())
}

fn unread_tests(changed: &ChangedPath) -> TestChange {
    TestChange::unread(&changed.path, changed.renamed_from.as_deref(), changed.new.is_none())
}
