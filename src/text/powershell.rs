//! Rewrites a PowerShell script as a plain list of POSIX commands, so that one parser serves both shells.

use itertools::Itertools;

/// Commands that run their argument as a script, or as a program with its arguments.
const LAUNCHERS: [&str; 7] =
    ["invoke-expression", "iex", "start-process", "saps", "start", "pwsh", "powershell"];
const LAUNCHER_OPTIONS: [&str; 8] = [
    "-command",
    "-c",
    "-filepath",
    "-argumentlist",
    "-wait",
    "-nonewwindow",
    "-noprofile",
    "-noninteractive",
];
const MAX_NESTING: usize = 4;

/// Only programs and their arguments are kept. The result is for analysis, and must never be run.
pub fn as_posix(script: &str) -> String {
    let lines = commands(script, MAX_NESTING).into_iter();
    lines.filter_map(|words| shlex::try_join(words.iter().map(String::as_str)).ok()).join("\n")
}

fn commands(script: &str, nesting: usize) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    for mut words in statements(script) {
        // The program may follow an assignment, or the dot that sources a script.
        let assignment =
            words.iter().position(|word| word == "=").filter(|_| words[0].starts_with(['$', '[']));
        words.drain(..assignment.map_or(usize::from(words[0] == "."), |at| at + 1));
        let Some(program) = words.first_mut() else { continue };
        let name = program.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
        *program = match name.trim_end_matches(".exe") {
            "set-location" | "push-location" | "sl" | "chdir" => "cd".to_owned(),
            name => name.to_owned(),
        };
        if nesting > 0 && LAUNCHERS.contains(&program.as_str()) {
            words.retain(|word| !LAUNCHER_OPTIONS.contains(&&*word.to_lowercase()));
            found.extend(commands(&words[1..].join(" "), nesting - 1));
        } else {
            found.push(words);
        }
    }
    found
}

/// The unquoted words of each statement. No statement is empty.
fn statements(script: &str) -> Vec<Vec<String>> {
    let (mut statements, mut words, mut word) = (Vec::new(), Vec::<String>::new(), String::new());
    let (mut quote, mut chars) = (None, script.chars().chain(['\n']).filter(|c| *c != '\r').peekable());
    while let Some(c) = chars.next() {
        let is_target =
            words.is_empty() && word.starts_with(['$', '[']) || words.len() == 1 && word.is_empty();
        let ends_statement = match (quote, c) {
            (None, '`') if chars.next_if_eq(&'\n').is_some() => false,
            (None | Some('"'), '`') => {
                word.extend(chars.next());
                continue;
            }
            (Some(open), _) if c == open => {
                quote = None;
                continue;
            }
            (None, '\'' | '"') => {
                quote = Some(c);
                continue;
            }
            (None, '#') if word.is_empty() => {
                chars.find(|c| *c == '\n');
                true
            }
            (None, ';' | '\n' | '|' | '&' | '{' | '}' | '(' | ')') => true,
            (None, ' ' | '\t' | ',') => false,
            (None, '=') if is_target => false,
            _ => {
                word.push(c);
                continue;
            }
        };
        words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
        words.extend((c == '=').then(|| c.to_string()));
        statements.extend((ends_statement && !words.is_empty()).then(|| std::mem::take(&mut words)));
    }
    statements
}
