//! Compares a plan with the version that the user read, and finds the passage that answers each comment.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use similar::{DiffTag, TextDiff};

use crate::domain::comment::{Comment, PlanComments};
use crate::domain::identity::digest;
use crate::text::diff::TIMEOUT;
use crate::text::markdown::{Block, lossless_blocks};
use crate::text::passage_matching::Passages;

/// With this share of words in common, a new block is an edit of the old one in its place.
const MIN_SIMILARITY: f64 = 0.4;
/// How many new blocks are tried as the edit of an old one.
const LOOKAHEAD: usize = 8;
/// Words are compared by this many first letters, so that "configure" matches "configurable".
const STEM_LETTERS: usize = 5;
/// Words that say nothing about a comment's subject. Those of fewer than four letters are ignored anyway.
const COMMON_WORDS: &str = "about also been could does from have here instead into just make more must need only \
    please should than that them then there they this very want what when where which will with would your";

pub struct Version {
    pub hash: String,
    pub blocks: Vec<Block>,
    /// The text of each block.
    pub passages: Vec<String>,
    words: Passages,
}

impl Version {
    pub fn of(markdown: &str) -> Self {
        let blocks = lossless_blocks(markdown);
        let passages: Vec<String> = blocks.iter().map(Block::text).collect();
        Self { hash: digest(markdown), words: Passages::of(&passages), blocks, passages }
    }
}

/// A block that was kept, edited, added or removed, by its index in each version that has it.
pub struct Entry {
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub is_changed: bool,
    /// An edited block is one change, and so is a run of added and removed blocks.
    pub starts_change: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The comment's own passage has changed.
    Changed,
    /// A change elsewhere has the comment's words.
    Guessed,
    Missing,
}

pub struct Placed<'a> {
    pub comment: &'a Comment,
    /// The index of the entry that the comment is shown under. `None` puts it at the end.
    pub entry: Option<usize>,
    /// Set for a sent comment on the version that the plan is compared with.
    pub answer: Option<Answer>,
}

pub struct Revision<'a> {
    /// The same as `now` if there is nothing to compare with.
    pub earlier: &'a Version,
    pub now: &'a Version,
    pub entries: Vec<Entry>,
}

impl<'a> Revision<'a> {
    pub fn new(earlier: Option<&'a Version>, now: &'a Version) -> Self {
        let mut revision = Self { earlier: earlier.unwrap_or(now), now, entries: Vec::new() };
        let [old, new] =
            [revision.earlier, now].map(|own| Vec::from_iter(own.passages.iter().map(String::as_str)));
        for operation in TextDiff::configure().timeout(TIMEOUT).diff_slices(&old, &new).ops() {
            match operation.as_tag_tuple() {
                (DiffTag::Equal, old, new) => {
                    old.zip(new).for_each(|(old, new)| revision.push(Some(old), Some(new), false))
                }
                (_, old, new) => revision.pair(old, new),
            }
        }
        revision
    }

    fn push(&mut self, old: Option<usize>, new: Option<usize>, is_changed: bool) {
        let is_one_sided = |old: Option<usize>, new: Option<usize>| old.is_none() || new.is_none();
        let continues = is_one_sided(old, new)
            && self.entries.last().is_some_and(|last| is_one_sided(last.old, last.new));
        self.entries.push(Entry { old, new, is_changed, starts_change: is_changed && !continues });
    }

    /// Adds the blocks `old` and the blocks `new` that replace them, pairing those that are alike.
    fn pair(&mut self, old: Range<usize>, mut new: Range<usize>) {
        let (earlier, now) = (&self.earlier.words, &self.now.words);
        let is_only_pair = (old.len(), new.len()) == (1, 1);
        for index in old.clone() {
            let score = |index, candidate| earlier.similarity(index, now, candidate);
            let fits_later_block = |candidate| {
                (index + 1..old.end)
                    .take(LOOKAHEAD)
                    .any(|later| score(later, candidate) > score(index, candidate))
            };
            let edit = (new.clone().take(LOOKAHEAD))
                .filter(|candidate| {
                    is_only_pair
                        || (score(index, *candidate) >= MIN_SIMILARITY && !fits_later_block(*candidate))
                })
                .min_by(|one, other| score(index, *other).total_cmp(&score(index, *one)));
            if let Some(edit) = edit {
                (new.start..edit).for_each(|added| self.push(None, Some(added), true));
                new.start = edit + 1;
            }
            self.push(Some(index), edit, true);
        }
        new.for_each(|added| self.push(None, Some(added), true));
    }

    /// The version and block that stand for an entry: the present ones, unless the block was removed.
    pub fn shown(&self, entry: &Entry) -> (&'a Version, usize) {
        entry.new.map_or((self.earlier, entry.old.unwrap_or_default()), |new| (self.now, new))
    }

    pub fn place<'c>(&self, plan_comments: &'c PlanComments) -> Vec<Placed<'c>> {
        let mut versions = HashMap::new();
        let mut block_now = |comment: &'c Comment| {
            if comment.version == self.now.hash {
                return comment.block;
            }
            let text = plan_comments.text_of(&comment.version)?;
            let then = versions.entry(&comment.version).or_insert_with(|| Version::of(text));
            then.words.find(comment.block?, &self.now.words)
        };
        let place = |comment: &'c Comment| {
            let is_on_earlier = comment.version == self.earlier.hash && comment.version != self.now.hash;
            let by_words = block_now(comment)
                .and_then(|block| self.entries.iter().position(|entry| entry.new == Some(block)));
            let by_position = || {
                let block = comment.block.filter(|_| is_on_earlier)?;
                self.entries.iter().position(|entry| entry.is_changed && entry.old == Some(block))
            };
            let entry = by_words.or_else(by_position);
            if !(is_on_earlier && comment.is_sent) {
                return Placed { comment, entry, answer: None };
            }
            let (entry, answer) = match entry {
                Some(at) if self.entries[at].is_changed => (entry, Answer::Changed),
                _ => self
                    .guess(comment, entry)
                    .map_or((entry, Answer::Missing), |at| (Some(at), Answer::Guessed)),
            };
            Placed { comment, entry, answer: Some(answer) }
        };
        plan_comments.comments.iter().map(place).collect()
    }

    /// The changed entry that gained most of the comment's words. `own` is the entry of the comment's passage.
    fn guess(&self, comment: &Comment, own: Option<usize>) -> Option<usize> {
        let asked = Passages::of([&comment.text]);
        let asked = stems(asked.words(0));
        let score = |(at, entry): (usize, &Entry)| {
            let had = entry.old.map(|old| stems(self.earlier.words.words(old))).unwrap_or_default();
            let gained = &stems(self.now.words.words(entry.new?)) - &had;
            let shared = asked.intersection(&gained).count();
            let is_next = own.is_some_and(|own| own + 1 == at);
            let needed = if is_next || asked.len() <= 2 { 1 } else { 2 };
            (shared >= needed).then_some((shared, is_next, at))
        };
        let changed = self.entries.iter().enumerate().filter(|(_, entry)| entry.is_changed);
        changed.filter_map(score).max().map(|(.., at)| at)
    }
}

fn stems(words: &[String]) -> BTreeSet<&str> {
    let is_telling = |word: &&String| {
        (word.len() >= 4 || !word.is_ascii())
            && !COMMON_WORDS.split_whitespace().any(|common| common == *word)
    };
    let end = |word: &str| word.char_indices().nth(STEM_LETTERS).map_or(word.len(), |(at, _)| at);
    words.iter().filter(is_telling).map(|word| word[..end(word)].trim_end_matches('s')).collect()
}
