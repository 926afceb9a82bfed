//! Fits a screen into fewer columns than its terminal has. Only blank space and rules are left out.

use crate::domain::session::screen::{Glyph, Screen};
use crate::text::width::width;

/// An agent keeps its prompt at the bottom of a tall terminal, far from what it said last.
const MOST_BLANK_ROWS: usize = 1;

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
    let mut runs = Vec::from_iter(row.chunk_by(|one, next| one == next && is_filler(one)));
    if row.len() - runs.len() < excess {
        return wrap(row, cells);
    }
    for _ in 0..excess {
        runs.iter_mut().max_by_key(|run| run.len()).into_iter().for_each(|run| *run = &run[1..]);
    }
    vec![runs.concat()]
}

fn wrap(row: &[Glyph], cells: usize) -> Vec<Vec<Glyph>> {
    let (mut rows, mut current, mut used) = (Vec::new(), Vec::new(), 0);
    let end = row.iter().rposition(|glyph| glyph.text != " " || glyph.has_cursor).map_or(0, |last| last + 1);
    for glyph in &row[..end] {
        if used + width(&glyph.text) > cells {
            rows.push(std::mem::take(&mut current));
            used = 0;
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
