//! Finds a passage in a later version of its text by fuzzy matching. An ambiguous match is rejected.

use itertools::Itertools;

use super::writing_systems::is_unspaced;

/// Two passages with a smaller share of words in common do not match.
const MIN_SIMILARITY: f64 = 0.6;
/// By how much the best match must beat the second.
const MIN_MARGIN: f64 = 0.08;
/// The weight of each neighbouring passage in a match's score.
const NEIGHBOUR_WEIGHT: f64 = 0.1;

/// Each passage's words, in sorted order.
pub struct Passages(Vec<Vec<String>>);

impl Passages {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a String>) -> Self {
        let words = |text: &String| {
            // In writing systems without spaces, each character counts as a word.
            let spaced: String = text
                .to_lowercase()
                .chars()
                .flat_map(|c| if is_unspaced(c) { [' ', c, ' '].to_vec() } else { vec![c] })
                .collect();
            let words = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            words.map(str::to_owned).sorted().collect()
        };
        Self(texts.into_iter().map(words).collect())
    }

    /// The index in `later` of the passage at `index`. Each passage must be the other's clear best match.
    pub fn find(&self, index: usize, later: &Self) -> Option<usize> {
        let found = self.best(index, later)?;
        let copies = |all: &Self, own: usize| all.0.iter().filter(|other| **other == all.0[own]).count();
        // If a duplicate passage was added or removed, the neighbours may now surround a different copy.
        (later.best(found, self) == Some(index) && copies(self, index) == copies(later, found))
            .then_some(found)
    }

    /// The share of their words that the passage at `index` and the one at `later_index` in `later` have in common.
    pub fn similarity(&self, index: usize, later: &Self, later_index: usize) -> f64 {
        similarity(&self.0[index], &later.0[later_index])
    }

    /// The words of the passage at `index`, in lower case.
    pub fn words(&self, index: usize) -> &[String] {
        &self.0[index]
    }

    fn best(&self, index: usize, other: &Self) -> Option<usize> {
        let own = self.0.get(index)?;
        let score = |candidate: usize| {
            let neighbour = |step: isize| {
                let beside =
                    |all: &'_ Self, at: usize| at.checked_add_signed(step).filter(|at| *at < all.0.len());
                match (beside(self, index), beside(other, candidate)) {
                    (Some(mine), Some(theirs)) => similarity(&self.0[mine], &other.0[theirs]),
                    (mine, theirs) => f64::from(mine == theirs),
                }
            };
            // A passage with exactly the same words beats any match of the neighbours.
            let same = f64::from(*own == other.0[candidate]);
            similarity(own, &other.0[candidate]) + same + NEIGHBOUR_WEIGHT * (neighbour(-1) + neighbour(1))
        };
        let mut scores: Vec<(f64, usize)> =
            (0..other.0.len()).map(|candidate| (score(candidate), candidate)).collect();
        scores.sort_by(|one, other| other.0.total_cmp(&one.0));
        let (best, found) = *scores.first()?;
        let is_clear = scores.get(1).is_none_or(|(second, _)| best - second >= MIN_MARGIN);
        (is_clear && similarity(own, &other.0[found]) >= MIN_SIMILARITY).then_some(found)
    }
}

/// The share of their words that two passages have in common.
fn similarity(one: &[String], other: &[String]) -> f64 {
    let (mut left, mut right, mut shared) = (0, 0, 0);
    while let (Some(a), Some(b)) = (one.get(left), other.get(right)) {
        shared += usize::from(a == b);
        (left, right) = (left + usize::from(a <= b), right + usize::from(b <= a));
    }
    if one.is_empty() && other.is_empty() {
        1.0
    } else {
        (2 * shared) as f64 / (one.len() + other.len()) as f64
    }
}
