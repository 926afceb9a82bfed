//! Detects whether a script's output may come from a file that its tests did not write.

use std::path::PathBuf;

use super::test_scopes::enter;
use crate::domain::file_kinds::normalize;
use crate::domain::prose::is_among;
use crate::text::shell::ShellCommand;

const READERS: &str = "cat head tail less tac";
/// The first operand of these commands is a pattern or a program, not a file.
const FILTERS: &str = "grep rg sed awk";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputOrigin {
    /// The test command printed the output, or wrote the file that was shown.
    Tests,
    /// The script also showed a file that may hold the summary of another run.
    Mixed,
    OtherFile,
}

fn operands(command: &ShellCommand) -> impl Iterator<Item = &String> {
    let is_count = |word: &str| word.trim_start_matches('+').parse::<u64>().is_ok();
    command.arguments().iter().filter(move |word| !word.starts_with('-') && !is_count(word))
}

/// `tests` holds the indexes of the commands that may run tests. `is_runner` is true if they certainly do.
pub fn origin(
    commands: &[ShellCommand],
    folders: &[PathBuf],
    tests: &[usize],
    is_runner: bool,
) -> OutputOrigin {
    let (mut written, mut others) = (Vec::new(), Vec::new());
    let (mut is_redirected, mut has_reader, mut shows_own) = (false, false, false);
    for (at, (command, folder)) in commands.iter().zip(folders).enumerate() {
        let resolve = |path: &String| normalize(&enter(folder, path));
        let is_filter = is_among(FILTERS, command.program());
        if command.output.is_none() && (is_filter || is_among(READERS, command.program())) {
            has_reader = true;
            for path in operands(command).skip(usize::from(is_filter)).map(resolve) {
                match written.contains(&path) {
                    true => shows_own = true,
                    false => others.push((path, is_filter)),
                }
            }
        }
        let is_tee = command.program() == "tee" && tests.iter().any(|test| *test < at);
        if is_tee && !command.arguments().iter().any(|word| is_among("-a --append", word)) {
            written.extend(operands(command).map(resolve));
        }
        // A filter such as `pytest | tail > n.log` passes the output on.
        let is_piped = is_tee
            || (at > 0 && tests.contains(&(at - 1)) && operands(command).count() <= usize::from(is_filter));
        if let Some(output) = command.output.as_ref().filter(|_| tests.contains(&at) || is_piped) {
            is_redirected = true;
            // A file that is appended to still has the summaries of earlier runs.
            written.extend((!output.appends).then(|| resolve(&output.path)));
        }
    }
    let may_have_summary = |(path, is_filtered): &(PathBuf, bool)| {
        (!is_runner && !is_filtered) || path.extension().is_some_and(|end| end == "log" || end == "out")
    };
    let shows_other = others.iter().any(may_have_summary);
    match () {
        () if is_redirected && has_reader && !shows_own => OutputOrigin::OtherFile,
        () if shows_other && tests.is_empty() => OutputOrigin::OtherFile,
        () if shows_other => OutputOrigin::Mixed,
        () => OutputOrigin::Tests,
    }
}
