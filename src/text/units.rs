//! Formats numbers, durations, paths and phrases for display.

use std::path::Path;

use chrono::TimeDelta;

/// Formats a duration in one unit: `8s`, `14m`, `3h`, `2d`. A negative duration gives `0s`.
pub fn elapsed(span: TimeDelta) -> String {
    match span.num_seconds().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3_600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn thousands(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1_000), number % 1_000),
    }
}

/// Formats a number with its noun: `1 token`, `2,000 tokens`.
pub fn amount(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number), if number == 1 { "" } else { "s" })
}

pub fn count(number: usize, noun: &str) -> String {
    amount(number as u64, noun)
}

/// Joins items as a sentence does: `A, B or C`.
pub fn series<'a>(items: impl IntoIterator<Item = &'a str>, conjunction: &str) -> String {
    match &Vec::from_iter(items)[..] {
        [most @ .., last] if !most.is_empty() => format!("{} {conjunction} {last}", most.join(", ")),
        one_or_none => one_or_none.concat(),
    }
}

/// Formats a size in one unit: `12 KB`, `340 MB`, `1.5 GB`.
pub fn disk_size(bytes: u64) -> String {
    match bytes.div_ceil(1_000) {
        kilobytes @ ..1_000 => format!("{kilobytes} KB"),
        kilobytes @ ..999_500 => format!("{} MB", (kilobytes + 500) / 1_000),
        kilobytes => format!("{:.1} GB", kilobytes as f64 / 1e6),
    }
}

pub fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// The path with `~` for the home folder.
pub fn tilde(path: &Path, home: &Path) -> String {
    match path.strip_prefix(home) {
        Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => path.display().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_change_at_their_boundaries() {
        let spans =
            [-5, 59, 60, 3_599, 3_600, 172_799, 172_800].map(|seconds| elapsed(TimeDelta::seconds(seconds)));
        assert_eq!(spans, ["0s", "59s", "1m", "59m", "1h", "47h", "2d"]);
        assert_eq!([999, 1_000, 1_002_030].map(thousands), ["999", "1,000", "1,002,030"]);
        assert_eq!([1, 2_000].map(|number| amount(number, "token")), ["1 token", "2,000 tokens"]);
    }
}
