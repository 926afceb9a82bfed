//! Refuses a tmux that is too old, whose own errors would name only an option that it lacks.

use anyhow::{Result, ensure};

/// The first version with `copy-mode -q` and `load-buffer -w`.
const OLDEST: (u32, u32) = (3, 2);

/// `version` is such as `3.1c`, `tmux 3.3a` or `next-3.6`. One without a number, such as `master`, is accepted.
pub fn ensure_supported(version: &str) -> Result<()> {
    let version = version.trim().trim_start_matches("tmux ");
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    let (major, minor) = OLDEST;
    ensure!(
        numbers.next().zip(numbers.next()).is_none_or(|found| found >= OLDEST),
        "tmux {version} is too old; install {major}.{minor} or later, and restart its server"
    );
    Ok(())
}

#[test]
fn versions_are_compared_by_their_numbers() {
    for old in ["2.9a", "3.0a", "tmux 3.1c\n", "next-3.1"] {
        assert!(ensure_supported(old).is_err(), "{old}");
    }
    for new in ["3.2", "tmux 3.2a", "3.10", "4.0", "next-3.6", "openbsd-7.5", "master", ""] {
        assert!(ensure_supported(new).is_ok(), "{new}");
    }
}
