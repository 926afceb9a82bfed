//! Gives tests names of their own in the scratch copy, so that any runner's output identifies their results.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::change_tests::{ChangeTest, tests_in};
use super::scratch_copy::ScratchCopy;
use crate::evidence::languages::Language;
use crate::evidence::test_outline::TestOutline;
use crate::system::files;

/// A word for the test with this number. A test that uses snapshots has none, because they are stored under its name.
pub fn choose(test: &ChangeTest, number: usize) -> Option<String> {
    let uses_snapshots = test.body.iter().any(|token| token.to_lowercase().contains("snapshot"));
    (!uses_snapshots).then(|| format!("_ostler{number:06}"))
}

/// Adds each test's tag to its name. `path_of` says where the test is in the copy.
pub fn write(copy: &ScratchCopy, tests: &[ChangeTest], path_of: fn(&ChangeTest) -> &PathBuf) -> Result<()> {
    let tagged = tests.iter().filter_map(|test| Some((path_of(test), (test, test.tag.as_deref()?))));
    for (path, tests) in tagged.into_group_map() {
        let mut text = files::read_text(&copy.root.join(path))?;
        let outline = Language::of(path).map(|language| TestOutline::of(path, &text, language));
        let place = |(test, tag): (&ChangeTest, _)| {
            let unit = tests_in(outline.as_ref()?).filter(|unit| test.is_like(unit)).nth(test.repetition)?;
            Some((Reverse(unit.name_span.end), tag))
        };
        let places: Option<Vec<_>> = tests.into_iter().map(place).collect();
        let places = places.with_context(|| format!("cannot tell the tests of {} apart", path.display()))?;
        for (Reverse(at), tag) in places.into_iter().sorted() {
            text.insert_str(at, tag);
        }
        copy.write(path, &text)?;
    }
    Ok(())
}
