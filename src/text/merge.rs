//! A three-way merge of texts, line by line.
//!
//! `similar::TextMerge` reports a conflict for edits to adjacent lines, such as two items of a list. This merges them.

use std::ops::Range;

use similar::{DiffTag, TextDiff};

use super::diff::TIMEOUT;

const OURS: &str = "<<<<<<< yours";
const DIVIDER: &str = "=======";
const THEIRS: &str = ">>>>>>> on disk";

#[derive(Debug, PartialEq, Eq)]
pub struct Merged {
    /// The merged text. Where the changes conflict, it has both versions between conflict markers.
    pub text: String,
    pub has_conflict: bool,
}

/// Lines of the base, and the lines that replace them.
type Hunk<'a> = (Range<usize>, &'a [&'a str]);

fn hunks<'a>(base: &[&str], changed: &'a [&'a str]) -> Vec<Hunk<'a>> {
    let diff = TextDiff::configure().timeout(TIMEOUT).diff_slices(base, changed);
    let changes = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    changes.map(|op| (op.old_range(), &changed[op.new_range()])).collect()
}

/// Adjacent ranges do not overlap, but two insertions at the same place do.
fn overlaps(one: &Range<usize>, other: &Range<usize>) -> bool {
    (one.start < other.end && other.start < one.end) || one == other
}

pub fn merge(base: &str, ours: &str, theirs: &str) -> Merged {
    let [base, ours, theirs] = [base, ours, theirs].map(|text| text.split('\n').collect::<Vec<_>>());
    let side = |number: usize, lines| hunks(&base, lines).into_iter().map(move |hunk| (number, hunk));
    let mut all: Vec<(usize, Hunk<'_>)> = side(0, &ours).chain(side(1, &theirs)).collect();
    all.sort_by_key(|(_, (range, _))| (range.start, range.end));
    let (mut lines, mut done, mut has_conflict) = (Vec::<&str>::new(), 0, false);
    let mut rest = &all[..];
    while let Some((_, (first, _))) = rest.first() {
        let (mut span, mut count) = (first.clone(), 1);
        while let Some((_, (next, _))) = rest.get(count).filter(|(_, (next, _))| overlaps(&span, next)) {
            (span.end, count) = (span.end.max(next.end), count + 1);
        }
        let group;
        (group, rest) = rest.split_at(count);
        let version = |wanted: usize| {
            let (mut version, mut at) = (Vec::<&str>::new(), span.start);
            for (_, (range, new)) in group.iter().filter(|(side, _)| *side == wanted) {
                version.extend(base[at..range.start].iter().chain(*new));
                at = range.end;
            }
            [&version, &base[at..span.end]].concat()
        };
        let (yours, on_disk) = (version(0), version(1));
        lines.extend(&base[done..span.start]);
        done = span.end;
        match () {
            () if on_disk == base[span.clone()] || yours == on_disk => lines.extend(yours),
            () if yours == base[span.clone()] => lines.extend(on_disk),
            () => {
                has_conflict = true;
                lines.extend([&[OURS][..], &yours, &[DIVIDER], &on_disk, &[THEIRS]].concat());
            }
        }
    }
    lines.extend(&base[done..]);
    Merged { text: lines.join("\n"), has_conflict }
}

/// The index of the first line that is still a conflict marker.
pub fn unresolved<'a>(mut lines: impl Iterator<Item = &'a str>) -> Option<usize> {
    lines.position(|line| line == OURS || line == THEIRS)
}
