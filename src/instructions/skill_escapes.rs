//! Escapes text that is moved into a skill, so that the agent does not run it or substitute placeholders in it.

use crate::domain::identity::Agent;

fn is_placeholder(after_dollar: &str) -> bool {
    let after_digits = after_dollar.trim_start_matches(|c: char| c.is_ascii_digit());
    after_dollar.starts_with("ARGUMENTS")
        || (after_digits.len() < after_dollar.len() && !after_digits.starts_with(is_word))
}

fn is_variable(text: &str) -> bool {
    Agent::profiles().filter_map(|agent| agent.skill_variables).any(|(start, _)| text.starts_with(start))
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Escapes `text` for a skill. The error holds the first line that cannot be escaped.
pub fn for_skill(text: &str) -> Result<String, String> {
    let mut escaped = String::with_capacity(text.len());
    let mut from = 0;
    for (at, mark) in text.match_indices(['$', '!']) {
        let (before, rest) = (&text[..at], &text[at + 1..]);
        let refuse = || {
            let line = text[before.rfind('\n').map_or(0, |newline| newline + 1)..].lines().next();
            Err(line.unwrap_or_default().trim().to_owned())
        };
        escaped.push_str(&text[from.min(at)..at]);
        from = at + 1;
        match mark {
            "!" if before.ends_with("```") => escaped.push_str(" !"),
            "!" if rest.starts_with('`') && before.chars().next_back().is_none_or(char::is_whitespace) => {
                escaped.push_str("! ")
            }
            // The agent would consume the backslash, and a second backslash does not escape it.
            "$" if is_placeholder(rest) && before.ends_with('\\') => return refuse(),
            "$" if is_placeholder(rest) => escaped.push_str("\\$"),
            // These variables cannot be escaped, but to a shell they mean the same without their braces.
            "$" if is_variable(&text[at..]) => {
                match rest[1..].split_once('}').filter(|(name, _)| name.chars().all(is_word)) {
                    Some((_, after)) if after.starts_with(is_word) => return refuse(),
                    Some((name, _)) => {
                        escaped.push_str(&format!("${name}"));
                        from += name.len() + 2;
                    }
                    None => escaped.push('$'),
                }
            }
            _ => escaped.push_str(mark),
        }
    }
    Ok(escaped + &text[from..])
}

/// Whether a skill's text has arguments, variables or commands that the agent fills in.
pub fn has_substitution(text: &str) -> bool {
    let mut marks = text.match_indices(['$', '!']).map(|(at, _)| (&text[..at], &text[at..]));
    marks.any(|(before, rest)| {
        let is_command = rest.starts_with("!`") && before.chars().next_back().is_none_or(char::is_whitespace);
        // A digit after `$` is more often a price than an argument.
        let is_argument = rest.starts_with("$ARGUMENTS") && !before.ends_with('\\');
        is_command || is_argument || is_variable(rest) || (rest.starts_with('!') && before.ends_with("```"))
    })
}

/// Removes the escapes that only a skill needs.
pub fn from_skill(text: &str) -> String {
    let mut parts = text.split("\\$");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| format!("{all}{}{part}", if is_placeholder(part) { "$" } else { "\\$" }))
}
