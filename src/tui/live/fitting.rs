//! Fits a screen into fewer columns than its terminal has. Only blank space and rules are left out.

use crate::domain::session::screen::{Glyph, Screen};
use crate::text::width::width;

/// An agent keeps its prompt at the bottom of a tall terminal, far from what it said last.
const MOST_BLANK_ROWS: usize = 1;
/// An indent of up to this many cells is never shortened, because it lines up the entries of a list.
const KEPT_INDENT: usize = 6;

pub fn fit(screen: &Screen, cells: usize) -> Vec<Vec<Glyph>> {
    let runs = screen.rows.chunk_by(|one, next| one.is_empty() && next.is_empty());
    runs.flat_map(|run| run.iter().take(MOST_BLANK_ROWS)).flat_map(|row| fit_row(row, cells)).collect()
}

fn is_filler(glyph: &Glyph) -> bool {
    !glyph.has_cursor && glyph.text.chars().all(|c| matches!(c, ' ' | '\u{2500}'..='\u{259f}'))
}

/// Shortens the longest stretches of padding or rule if that is enough, and otherwise wraps the row.
fn fit_row(row: &[Glyph], cells: usize) -> Vec<Vec<Glyph>> {
    let excess = row.iter().map(|glyph| width(&glyph.text)).sum::<usize>().saturating_sub(cells);
    let (indent, rest) = row.split_at(row.iter().take(KEPT_INDENT).take_while(|one| one.text == " ").count());
    let mut runs = Vec::from_iter(rest.chunk_by(|one, next| one == next && is_filler(one)));
    if rest.len() - runs.len() < excess {
        return wrap(row, cells);
    }
    for _ in 0..excess {
        runs.iter_mut().max_by_key(|run| run.len()).into_iter().for_each(|run| *run = &run[1..]);
    }
    vec![[indent, &runs.concat()].concat()]
}

/// Breaks after a space, unless that would leave more than half of the row empty.
fn wrap(row: &[Glyph], cells: usize) -> Vec<Vec<Glyph>> {
    let (mut rows, mut current, mut used) = (Vec::new(), Vec::<Glyph>::new(), 0);
    let end = row.iter().rposition(|glyph| glyph.text != " " || glyph.has_cursor).map_or(0, |last| last + 1);
    for glyph in &row[..end] {
        while used > 0 && used + width(&glyph.text) > cells {
            let space = current.iter().rposition(|one| one.text == " ").filter(|at| *at >= current.len() / 2);
            let word = current.split_off(space.map_or(current.len(), |at| at + 1));
            used = word.iter().map(|one| width(&one.text)).sum();
            rows.push(std::mem::replace(&mut current, word));
        }
        used += width(&glyph.text);
        current.push(glyph.clone());
    }
    rows.push(current);
    rows
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::terminals::PaneScreen;

    #[test]
    fn a_list_keeps_its_indent_and_words_stay_whole() {
        let rows = ["    2. Opus   for work", "enter saves, esc cancels"];
        let screen = PaneScreen::of_rows(&rows, 40, (0, 0), false).unwrap().styled;
        let text = |row: &Vec<Glyph>| row.iter().map(|glyph| &*glyph.text).collect::<String>();
        let fitted = Vec::from_iter(fit(&screen, 20).iter().map(text));
        assert_eq!(fitted, ["    2. Opus for work", "enter saves, esc ", "cancels"]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(128) })]

        #[test]
        fn every_row_fits_and_no_text_is_lost(
            rows in prop::collection::vec("(a|b|日| {1,30}|─{1,30}){0,8}", 1..6),
            cells in 2..60_usize,
        ) {
            let rows = Vec::from_iter(rows.iter().map(String::as_str));
            let screen = PaneScreen::of_rows(&rows, 240, (0, 0), false).unwrap().styled;
            let fitted = fit(&screen, cells);
            for row in &fitted {
                prop_assert!(row.iter().map(|glyph| width(&glyph.text)).sum::<usize>() <= cells);
            }
            let text: String = fitted.iter().flatten().map(|glyph| &*glyph.text).collect();
            prop_assert_eq!(text.replace([' ', '─'], ""), rows.concat().replace([' ', '─'], ""));
        }
    }
}
