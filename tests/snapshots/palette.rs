//! Snapshot tests of the command palette, the theme picker and a search of Help.

use super::Fixture;
use super::screens::{assert_sizes, open};

#[test]
fn screens_that_find_things() {
    let mut fixture = Fixture::new();
    fixture.demo.add_more_sessions().unwrap();
    for (name, keys) in [
        ("palette", ":"),
        ("palette_search", ": l o r i"),
        ("theme_picker", "T down"),
        ("help_search", "? / p l a n"),
    ] {
        assert_sizes(name, open(&fixture).press(keys).refresh());
    }
}
