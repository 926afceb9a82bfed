//! Detects renames. git cannot do this for us, because it pairs only tracked files.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::changed_files::read_each;
use super::changed_paths::{ChangedPath, Listing};

/// With more pairs of a deleted and an added file than this, only files with the same lines count as a rename.
const MAX_PAIRS: usize = 20_000;

/// The sorted hashes of a file's distinct lines.
type Lines = Box<[u64]>;

/// Keeps the lines of the deleted and added files, so that only those that have changed are read again.
#[derive(Default)]
pub struct Renames {
    /// A file that is not text has no lines.
    known: HashMap<PathBuf, (ChangedPath, Option<Lines>)>,
    hasher: RandomState,
}

impl Renames {
    /// Merges each deleted path into the added one that has most of its lines.
    pub fn pair(&mut self, listing: &mut Listing) -> Result<()> {
        let positions =
            |is_wanted: fn(&ChangedPath) -> bool| listing.paths.iter().positions(is_wanted).collect_vec();
        let deleted = positions(|path| matches!((&path.old, &path.new), (Some(Ok(_)), None)));
        let added = positions(|path| matches!((&path.old, &path.new), (None, Some(Ok(_)))));
        if deleted.is_empty() || added.is_empty() {
            self.known.clear();
            return Ok(());
        }
        self.update(listing, deleted.iter().chain(&added).map(|at| &listing.paths[*at]))?;
        let lines = |at: usize| Some((at, self.known.get(&listing.paths[at].path)?.1.as_deref()?));
        let [deleted, added] = [deleted, added].map(|side| side.into_iter().filter_map(lines).collect_vec());
        let is_many = deleted.len() * added.len() > MAX_PAIRS;
        let mut alike = Vec::new();
        for ((from, old), (to, new)) in itertools::iproduct!(&deleted, &added) {
            let shared = match is_many {
                true => old.len() * usize::from(old.first() == new.first() && old == new),
                false => old.iter().merge_join_by(*new, Ord::cmp).filter(|line| line.is_both()).count(),
            };
            if let Some(percent @ 50..) = (shared * 200).checked_div(old.len() + new.len()) {
                alike.push((percent, *from, *to));
            }
        }
        alike.sort_by_key(|(percent, ..)| std::cmp::Reverse(*percent));
        let paths = &mut listing.paths;
        for (_, from, to) in alike {
            if paths[from].old.is_some() && paths[to].old.is_none() {
                (paths[to].old, paths[to].renamed_from) =
                    (paths[from].old.take(), Some(paths[from].path.clone()));
            }
        }
        paths.retain(|path| path.old.is_some() || path.new.is_some());
        Ok(())
    }

    fn update<'a>(&mut self, listing: &Listing, paths: impl Iterator<Item = &'a ChangedPath>) -> Result<()> {
        let (mut before, mut unread) = (std::mem::take(&mut self.known), Vec::new());
        for changed in paths {
            match before.remove_entry(&changed.path).filter(|(_, (earlier, _))| changed.is_still(earlier)) {
                Some(known) => self.known.extend([known]),
                None => unread.push(changed),
            }
        }
        read_each(listing, &unread, |changed, pair, problem| {
            let lines = pair.and_then(|pair| pair.old.or(pair.new)?.ok()).map(|text| {
                let lines = text.lines().map(str::trim).filter(|line| line.len() > 1);
                lines.map(|line| self.hasher.hash_one(line)).sorted_unstable().dedup().collect()
            });
            if problem.is_none() {
                self.known.insert(changed.path.clone(), (changed.clone(), lines));
            }
        })
    }
}
