//! Prints command results. Control characters in untrusted text are neutralized here.

use std::io::{self, Write};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use crate::config::UiConfig;
use crate::domain::problem::Problem;
use crate::text::escape::{self, sanitize};
use crate::text::units::tilde;
use crate::text::width::{pad, width};
use crate::tui::symbols;

pub struct Output<'a> {
    pub ui: &'a UiConfig,
}

impl Output<'_> {
    pub fn json(&self, document: &impl Serialize) -> Result<()> {
        let text = serde_json::to_string_pretty(document)?;
        // Use a single write, because standard output is flushed at each write that contains a newline.
        Ok(io::stdout().write_all(format!("{}\n", escape::json(&text)).as_bytes())?)
    }

    pub fn line(&self, line: impl Into<String>) -> Result<()> {
        self.lines([line.into()])
    }

    pub fn lines(&self, lines: impl IntoIterator<Item = String>) -> Result<()> {
        Ok(io::stdout().write_all(self.plain(lines).as_bytes())?)
    }

    /// Prints problems to standard error, so that the command's main output can be piped.
    pub fn problems(&self, problems: &[Problem]) -> Result<()> {
        let line = |problem: &Problem| {
            format!("problem: {}: {}", tilde(&problem.path, &self.ui.user_home), problem.message)
        };
        Ok(io::stderr().write_all(self.plain(problems.iter().map(line)).as_bytes())?)
    }

    /// Prints a progress line to standard error. A write error is ignored, as it should not stop the command.
    pub fn progress_line(&self, line: String) {
        let _ = io::stderr().write_all(self.plain([line]).as_bytes());
    }

    fn plain(&self, lines: impl IntoIterator<Item = String>) -> String {
        let text: String =
            lines.into_iter().map(|line| format!("{}\n", sanitize(&line).trim_end())).collect();
        if self.ui.ascii { text.chars().map(|c| symbols::ascii(c).unwrap_or(c)).collect() } else { text }
    }
}

/// Aligns the rows' cells in columns.
pub fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    clipped_columns(&Vec::from_iter(rows), [usize::MAX; N])
}

/// Like [`columns`], but each column is at most as wide as its entry in `limits`.
pub fn clipped_columns<const N: usize>(rows: &[[String; N]], limits: [usize; N]) -> Vec<String> {
    let widest =
        |at: usize| rows.iter().map(|row| width(&sanitize(&row[at]))).max().unwrap_or(0).min(limits[at]);
    let widths: [usize; N] = std::array::from_fn(widest);
    let line = |row: &[String; N]| {
        row.iter().zip(widths).map(|(cell, cells)| pad(&sanitize(cell), cells)).join("  ")
    };
    rows.iter().map(line).collect()
}

pub fn show_progress(share: f64) {
    if io::IsTerminal::is_terminal(&io::stderr()) {
        // A failure to show progress should not stop the command.
        let _ = write!(io::stderr(), "Reading transcripts: {:.0}%\r", share * 100.0);
    }
}
