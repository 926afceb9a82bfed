//! Decides which text from a command line may be stored. A command is stored only if no argument could be a secret.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::text::redact;

/// The values under these keys are free text, or are usually credentials.
const PRIVATE_KEYS: [&str; 4] = ["env", "headers", "http_headers", "prompt"];
/// A list under one of these keys holds the arguments of one command.
const COMMAND_KEYS: [&str; 3] = ["command", "args", "notify"];
/// These options take no value, or a module as in `python -m pytest`. Any other may be followed by a password.
const PLAIN_OPTIONS: [&str; 7] = ["--", "-m", "-f", "-r", "-rf", "--force", "--hard"];

/// Whether a text may hold a credential. When in doubt, the answer is yes.
pub fn may_be_secret(text: &str) -> bool {
    static WORDS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i)token|secret|passw|credential|bearer|auth|api.?key|_key|\bsk-|://\S*[@?]").ok()
    });
    let is_random = |run: &str| run.len() >= 20 && run.contains(|c: char| c.is_ascii_digit());
    WORDS.as_ref().is_none_or(|words| words.is_match(text))
        || text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}

/// Whether a command has only a program, subcommands, paths, wildcards and options without values.
pub fn is_plain_command(command: &str) -> bool {
    let words: Vec<&str> = command.split_whitespace().collect();
    let Some(program) = words.first() else { return true };
    let takes_text = ["echo", "printf"].contains(program);
    is_name(program)
        && words.windows(2).all(|pair| {
            let word = pair[1].trim_end_matches(['*', ':']);
            let may_be_value = takes_text || (pair[0].starts_with('-') && !PLAIN_OPTIONS.contains(&pair[0]));
            match word.strip_prefix('-') {
                Some(long) if long.starts_with('-') => is_subcommand(long),
                Some(short) => short.len() <= 3 && short.chars().all(|c| c.is_ascii_alphanumeric()),
                None if word.is_empty() || word.starts_with(['/', '.', '~', '$']) => is_path(word),
                None => {
                    !may_be_value && (is_subcommand(word) || (word.contains(['/', '.']) && is_path(word)))
                }
            }
        })
}

/// Whether every command in a setting is plain. `key` is the setting's own name.
pub fn is_plain_setting(key: &str, value: &Value) -> bool {
    match value {
        _ if PRIVATE_KEYS.contains(&key) => false,
        Value::String(text) => key == "name" || !text.contains(char::is_whitespace) || is_plain_command(text),
        Value::Array(words) if COMMAND_KEYS.contains(&key) => {
            let program = (key == "args").then_some("program");
            let words: Vec<&str> =
                program.into_iter().chain(words.iter().filter_map(Value::as_str)).collect();
            is_plain_command(&words.join(" "))
        }
        Value::Array(items) => items.iter().all(|item| is_plain_setting(key, item)),
        Value::Object(fields) => fields.iter().all(|(key, value)| is_plain_setting(key, value)),
        _ => true,
    }
}

fn is_name(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "._-+/~*:${}\"'".contains(c))
        && !word.contains("://")
        && redact::name(word) == word
}

fn is_path(word: &str) -> bool {
    is_name(word) && !word.contains(':')
}

/// Whether a word looks like a subcommand. Only a short part, as in `test:e2e`, may have a digit.
fn is_subcommand(word: &str) -> bool {
    let is_plain = |part: &str| {
        part.len() < 16
            && part.chars().all(|c| c.is_ascii_lowercase() || (c.is_ascii_digit() && part.len() <= 3))
    };
    word == "HEAD" || word.split(['-', '_', ':', '*']).all(is_plain)
}
