//! Matches the tests and assertions before a change with those after it.

use std::collections::HashSet;

use itertools::Itertools;

use super::masked_source::Fragment;
use super::test_outline::{Unit, UnitRole};

/// The most pairwise comparisons. Above this, only an identical name or body makes a pair.
const MAX_COMPARISONS: usize = 250_000;

/// A unit with the index of its file.
pub type Placed<'a> = (usize, &'a Unit);

/// Returns the Dice coefficient of two sets: 0 if they are disjoint, and 1 if they are equal.
pub fn similarity<T: std::hash::Hash + Eq>(one: &HashSet<T>, other: &HashSet<T>) -> f64 {
    2.0 * one.intersection(other).count() as f64 / (one.len() + other.len()).max(1) as f64
}

/// Returns every pair of adjacent tokens.
pub fn shingles(fragment: &Fragment) -> HashSet<(&str, &str)> {
    fragment.tokens.iter().tuple_windows().collect()
}

/// Pairs items greedily by the `score` of their `traits`, best first, and removes the pairs from both lists.
pub fn pair_similar<T: Copy, K>(
    olds: &mut Vec<T>,
    news: &mut Vec<T>,
    traits: impl Fn(T) -> K,
    score: impl Fn(&K, &K) -> Option<f64>,
) -> Vec<(T, T)> {
    if !(1..=MAX_COMPARISONS).contains(&(olds.len() * news.len())) {
        return Vec::new();
    }
    let [old, new] = [&*olds, &*news].map(|all| all.iter().map(|one| traits(*one)).collect::<Vec<_>>());
    let places = (0..old.len()).cartesian_product(0..new.len());
    let mut scores: Vec<_> =
        places.filter_map(|(from, to)| Some((score(&old[from], &new[to])?, from, to))).collect();
    scores.sort_by(|one, other| other.0.total_cmp(&one.0));
    let [mut old, mut new] = [&*olds, &*news].map(|all| all.iter().copied().map(Some).collect::<Vec<_>>());
    let pairs = scores
        .into_iter()
        .filter_map(|(_, from, to)| old[from].zip(new[to]).inspect(|_| (old[from], new[to]) = (None, None)))
        .collect();
    (*olds, *news) = (old.into_iter().flatten().collect(), new.into_iter().flatten().collect());
    pairs
}

/// Pairs the items that have equal keys, and removes the pairs from both lists.
fn pair_equal<T: Copy, K: std::hash::Hash + Eq>(
    olds: &mut Vec<T>,
    news: &mut Vec<T>,
    key: impl Fn(T) -> K,
) -> Vec<(T, T)> {
    let mut waiting = news.iter().enumerate().rev().map(|(at, new)| (key(*new), at)).into_group_map();
    let (mut pairs, mut left) = (Vec::new(), news.iter().copied().map(Some).collect::<Vec<_>>());
    olds.retain(|old| {
        let equal = waiting.get_mut(&key(*old)).and_then(Vec::pop).and_then(|at| left[at].take());
        pairs.extend(equal.map(|new| (*old, new)));
        equal.is_none()
    });
    *news = left.into_iter().flatten().collect();
    pairs
}

/// Returns the fragments that are only in `old`, and those that are only in `new`.
pub fn differ<'a>(old: &'a [Fragment], new: &'a [Fragment]) -> (Vec<&'a Fragment>, Vec<&'a Fragment>) {
    let (mut removed, mut added) = (old.iter().collect(), new.iter().collect());
    pair_equal(&mut removed, &mut added, |fragment: &Fragment| &fragment.tokens);
    (removed, added)
}

pub fn words(name: &str) -> HashSet<String> {
    let spaced: String = name
        .chars()
        .flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain(c.to_lowercase()))
        .collect();
    spaced
        .split(|c: char| !c.is_alphanumeric())
        .map(|word| word.trim_end_matches('s').to_owned())
        .filter(|word| !["", "test", "should"].contains(&&**word))
        .collect()
}

/// Pairs old units with new ones. The removed units remain in `olds`, and the added units in `news`.
///
/// A renamed test matches if its body or name is very similar. The threshold is lower if it keeps most of its literals.
pub fn pair_units<'a>(
    olds: &mut Vec<Placed<'a>>,
    news: &mut Vec<Placed<'a>>,
) -> Vec<(Placed<'a>, Placed<'a>)> {
    let mut same = pair_equal(olds, news, |(file, unit)| (file, unit.role, &unit.name, &unit.head.tokens));
    same.extend(pair_equal(olds, news, |(_, unit)| (unit.role, &unit.name, &unit.head.tokens)));
    same.extend(pair_equal(olds, news, |(file, unit)| (file, unit.role, &unit.name)));
    same.extend(pair_equal(olds, news, |(_, unit)| (unit.role, &unit.head.tokens)));
    same.extend(pair_equal(olds, news, |(_, unit)| (unit.role, &unit.name)));
    let traits = |(_, unit): Placed<'a>| {
        (unit, shingles(&unit.head), words(&unit.name), unit.literals.iter().collect::<HashSet<_>>())
    };
    same.extend(pair_similar(olds, news, traits, |old, new| {
        let ((old, old_body, old_name, old_values), (new, new_body, new_name, new_values)) = (old, new);
        let (body, name) = (similarity(old_body, new_body), similarity(old_name, new_name));
        let keeps_values =
            old_values.is_empty() || 2 * old_values.intersection(new_values).count() > old_values.len();
        let is_same = body >= 0.85
            || (body >= 0.2 && name >= 0.75)
            || (keeps_values && (body >= 0.6 || (body >= 0.2 && name >= 0.55)));
        (old.role == UnitRole::Test && new.role == UnitRole::Test && is_same).then_some(body + name)
    }));
    same
}
