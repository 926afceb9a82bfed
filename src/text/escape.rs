//! Sanitizes untrusted text, so that it cannot control the terminal or hide characters.

use std::borrow::Cow;
use std::fmt::Write;

use itertools::Itertools;
use regex::regex;

const TAB: &str = "    ";

/// Whether `c` is a control character, or one that reorders or breaks the text around it.
fn controls_display(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Makes one line of plain text: colour codes and control characters are dropped, and line breaks become spaces.
pub fn sanitize(text: &str) -> Cow<'_, str> {
    if text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'))
        || !text.contains(controls_display)
    {
        return Cow::Borrowed(text);
    }
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| ('\x20'..'\x40').contains(c)).is_some() {}
                chars.next_if(char::is_ascii_alphabetic);
            }
            '\t' => plain.push_str(TAB),
            '\n' | '\u{2028}' | '\u{2029}' => plain.push(' '),
            c if controls_display(c) => {}
            c => plain.push(c),
        }
    }
    Cow::Owned(plain)
}

/// The lines that a program's output leaves on a terminal: no escapes, controls, overwritten progress or blank ends.
pub fn printable(output: &str) -> String {
    let is_dropped = |c: char| controls_display(c) && c != '\n' && c != '\t';
    let is_plain =
        output.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
    let mut text = Cow::Borrowed(output);
    if !is_plain && output.contains(is_dropped) {
        let escapes =
            regex!(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])");
        let plain = escapes.replace_all(output, "");
        let last_written = |line: &str| {
            line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default().replace(is_dropped, "")
        };
        text = plain.split('\n').map(last_written).join("\n").into();
    }
    text.trim_start_matches('\n').trim_end().to_owned()
}

/// Characters that take no room on screen, or look like a space, and that a model still reads.
fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{ad}' | '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{200b}'
            | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0d}' | '\u{feff}' | '\u{ffa0}'
            | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}'
    )
}

/// Joiners and variation selectors. Emoji and some scripts need them, but elsewhere they can only hide text.
fn is_modifier(c: char) -> bool {
    matches!(c, '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}')
}

/// Makes one line with hidden characters shown as `<U+XXXX>`, for a request that awaits approval.
pub fn visible(text: &str) -> Cow<'_, str> {
    let matches = |c: char| controls_display(c) || is_invisible(c) || is_modifier(c);
    replace(text, matches, |c, out| {
        let is_in_place = |before: char| match before {
            '\u{fe0f}' => c == '\u{200d}',
            '0'..='9' | '#' | '*' => c == '\u{fe0f}',
            _ => !before.is_ascii() && !is_modifier(before),
        };
        match c {
            '\t' => out.write_str(TAB),
            _ if is_modifier(c) && out.chars().next_back().is_some_and(is_in_place) => out.write_char(c),
            _ => write!(out, "<U+{:04X}>", u32::from(c)),
        }
    })
}

/// Like [`visible`], but also escapes unusual spaces, which in a command or code do not act as a plain space.
pub fn visible_code(text: &str) -> String {
    let is_other_blank = |c: char| (c.is_whitespace() && c != ' ') || c == '\u{2800}';
    replace(&visible(text), is_other_blank, |c, out| write!(out, "<U+{:04X}>", u32::from(c))).into_owned()
}

/// Applies [`visible`] to each line of a text.
pub fn visible_lines(text: &str) -> String {
    text.lines().map(visible).collect::<Vec<_>>().join("\n")
}

/// Breaks up what an agent would take for a mention of a file, for a tag of its own, or for one of ostler's.
pub fn inert(text: &str) -> String {
    // Gemini CLI attaches a file for any `@` that has no backslash before it, even inside a word.
    let text = text.replace('@', r"\@");
    let text = regex!(r"<(/?[A-Za-z]+[-_])").replace_all(&text, "< $1");
    regex!(r"(?i)\[(ostler)").replace_all(&text, "($1").into_owned()
}

/// Escapes the characters that serde leaves in JSON and a terminal would act on. The JSON's meaning is unchanged.
pub fn json(document: &str) -> Cow<'_, str> {
    replace(document, |c| c != '\n' && controls_display(c), |c, out| write!(out, "\\u{:04x}", u32::from(c)))
}

fn replace(
    text: &str,
    matches: impl Fn(char) -> bool,
    with: impl Fn(char, &mut String) -> std::fmt::Result,
) -> Cow<'_, str> {
    if !text.contains(&matches) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if !matches(c) {
            out.push(c);
        } else if with(c, &mut out).is_err() {
            break;
        }
    }
    Cow::Owned(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_codes_and_controls_are_dropped() {
        assert_eq!(sanitize("\x1b[1;31mred\x1b[0m\x07\u{9b}\u{202e}\nnext"), "red next");
    }

    #[test]
    fn a_request_hides_nothing() {
        assert_eq!(visible("ls\r\x1b[2Krm \u{202e}x"), "ls<U+000D><U+001B>[2Krm <U+202E>x");
        assert_eq!(visible("a\u{200d}é\u{e0100}❤\u{fe0f}\u{fe0f}"), "a<U+200D>é<U+E0100>❤\u{fe0f}<U+FE0F>");
        assert_eq!(visible("👨‍👩‍👧 ❤️‍🔥 1️⃣"), "👨‍👩‍👧 ❤️‍🔥 1️⃣");
    }

    #[test]
    fn escaped_json_means_the_same() {
        let value = serde_json::json!({"name": "a\u{9b}31m\u{202e}\x1b"});
        let document = serde_json::to_string_pretty(&value).unwrap();
        let escaped = json(&document);
        assert!(escaped.is_ascii());
        assert_eq!(serde_json::from_str::<serde_json::Value>(&escaped).unwrap(), value);
    }
}
