//! The numbers in the lines of a test runner's output.

use itertools::Itertools;

/// `None` means that no line gave the number, which is not the same as zero.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub passed: Option<u64>,
    pub failed: Option<u64>,
    pub total: Option<u64>,
    /// The failures that happened outside a test's body. They are also in `failed`.
    pub errors: u64,
    pub skipped: u64,
    pub filtered: u64,
    pub miscounted: u64,
    /// The passes, skips and failures in a progress line. A summary counts the same tests again.
    pub progress: [u64; 3],
    pub seconds: f32,
}

fn plus(one: Option<u64>, other: Option<u64>) -> Option<u64> {
    one.into_iter().chain(other).sum1()
}

impl Counts {
    pub fn of(captures: &[(&str, &str)]) -> Self {
        let mut counts = Self::default();
        for (key, text) in captures {
            let letters = |letters: &str| text.chars().filter(|c| letters.contains(*c)).count() as u64;
            match key.trim_end_matches(char::is_numeric) {
                "seconds" => counts.seconds = text.parse().unwrap_or_default(),
                "millis" => counts.seconds = text.parse::<f32>().unwrap_or_default() / 1000.0,
                "progress" => counts.progress = [letters("."), letters("sx"), letters("FE")],
                "counts" => counts.read_list(text),
                key => counts.note(key, text.parse::<u32>().unwrap_or(1)),
            }
        }
        counts
    }

    /// Reads a list such as `1 failed, 2 passed`. Such a list would name the failures if there were any.
    fn read_list(&mut self, list: &str) {
        self.note("failed", 0);
        let words = list.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        for (number, word) in words.tuple_windows() {
            number.parse().into_iter().for_each(|number| self.note(word, number));
        }
    }

    fn note(&mut self, word: &str, number: u32) {
        let number = u64::from(number);
        match word {
            "passed" => self.passed = plus(self.passed, Some(number)),
            "failed" | "failure" | "failures" | "timed" | "exec" => {
                self.failed = plus(self.failed, Some(number))
            }
            "error" | "errors" => {
                (self.failed, self.errors) = (plus(self.failed, Some(number)), self.errors + number)
            }
            "total" => self.total = plus(self.total, Some(number)),
            "skipped" | "ignored" | "xfailed" | "todo" | "pending" | "measured" => self.skipped += number,
            "deselected" | "filtered" => self.filtered += number,
            "miscounted" => self.miscounted += number,
            _ => {}
        }
    }

    pub fn sum(&self) -> u64 {
        self.passed.unwrap_or(0) + self.failed.unwrap_or(0) + self.skipped
    }

    pub fn add(self, other: Self) -> Self {
        Self {
            passed: plus(self.passed, other.passed),
            failed: plus(self.failed, other.failed),
            total: plus(self.total, other.total),
            errors: self.errors + other.errors,
            skipped: self.skipped + other.skipped,
            filtered: self.filtered + other.filtered,
            miscounted: self.miscounted + other.miscounted,
            progress: std::array::from_fn(|at| self.progress[at] + other.progress[at]),
            seconds: self.seconds.max(other.seconds),
        }
    }
}
