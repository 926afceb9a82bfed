//! Detects filters that can make a passing summary out of a part of a failing one.

use crate::domain::prose::is_among;
use crate::text::shell::ShellCommand;

pub const GREPS: &str = "grep egrep fgrep rg";
/// These programs change the text of a file that they show.
pub const EDITORS: &str = "sed awk cut perl";
/// No runner's summary line is wider than this, up to its last count.
const SUMMARY_WIDTH: usize = 100;
/// No runner's summary, with all its lines, is longer than this.
const SUMMARY_BYTES: usize = 500;

/// Whether each line that the filter prints says what it said before. An unknown filter is assumed to change lines.
pub fn keeps_lines_whole(filter: &ShellCommand) -> bool {
    let arguments = filter.arguments();
    let has_flag = |letters: &[char], names: &str| {
        arguments.iter().any(|word| match word.strip_prefix("--") {
            Some(name) => is_among(names, name.split('=').next().unwrap_or_default()),
            None => word.starts_with('-') && word.contains(letters),
        })
    };
    let is_at_least = |count: &str, least: usize| count.parse().is_ok_and(|count: usize| count >= least);
    match filter.program() {
        "cat" | "tee" | "head" | "uniq" | "less" | "more" => true,
        "rg" => !has_flag(&['o', 'r'], "only-matching replace"),
        program if is_among(GREPS, program) => !has_flag(&['o'], "only-matching"),
        "tail" => {
            let is_long = |word: &String| is_at_least(word.trim_start_matches("-c"), SUMMARY_BYTES);
            !has_flag(&['c'], "bytes") || arguments.iter().any(is_long)
        }
        "cut" => {
            let range = arguments.concat();
            let end = ["-c1-", "-c-", "-b1-", "-b-"].iter().find_map(|start| range.strip_prefix(start));
            end.is_some_and(|end| is_at_least(end, SUMMARY_WIDTH))
        }
        "tr" => matches!(arguments, [flag, set] if flag == "-d" && is_among(r"\r \0 \000", set)),
        "sed" => {
            let script = arguments.iter().find(|word| !word.starts_with('-'));
            arguments.iter().filter(|word| *word == "-e").count() <= 1
                && script.is_some_and(|script| only_prints(script) || only_removes_colours(script))
        }
        _ => false,
    }
}

/// Whether a sed script is an address and `p`. Every second part between its slashes is a pattern.
fn only_prints(script: &str) -> bool {
    script.split('/').step_by(2).flat_map(str::chars).all(|c| c.is_ascii_digit() || ",$+; p".contains(c))
}

fn only_removes_colours(script: &str) -> bool {
    let pattern = script.strip_prefix("s/").and_then(|rest| rest.strip_suffix("//g")).unwrap_or_default();
    [r"\x1b", r"\x1B", r"\033", r"\e"].iter().any(|escape| pattern.starts_with(escape))
        && !pattern.contains(['/', '.', '|'])
}
