//! Source text with its comments and strings blanked, in which brackets and indentation show where things end.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;
use regex::{Regex, regex};

use super::languages::Language;
use super::tokens::Tokens;

/// The longest assertion or marker, in bytes. Without a limit, an unclosed bracket would make parsing quadratic.
const LONGEST_STATEMENT: usize = 16 * 1024;

/// A fragment of code, with tokens that reformatting does not change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fragment {
    pub line: usize,
    pub shown: String,
    pub tokens: Tokens,
}

pub struct MaskedSource<'a> {
    pub text: &'a str,
    /// A copy of `text` of the same length, with comments as spaces and the contents of strings as underscores.
    pub code: String,
    pub comments: Vec<Range<usize>>,
    line_starts: Vec<usize>,
}

impl<'a> MaskedSource<'a> {
    pub fn new(text: &'a str, language: &Language) -> Self {
        let (mut code, mut comments) = (String::with_capacity(text.len()), Vec::new());
        for found in language.not_code().find_iter(text) {
            let own = found.as_str().trim_start_matches(['(', ',', '=']).trim_start();
            code.push_str(&text[code.len()..found.end() - own.len()]);
            if found.as_str().starts_with(['/', '#']) {
                code.extend(own.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
                comments.push(found.range());
            } else {
                let quote = if own.starts_with('`') { "`" } else { "\"" };
                code.extend([quote, &"_".repeat(own.len().saturating_sub(2)), quote]);
            }
        }
        code.push_str(&text[code.len()..]);
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes());
        Self { text, code, comments, line_starts: [0].into_iter().chain(breaks.map(|at| at + 1)).collect() }
    }

    /// The matches within `region`, without their leading space.
    pub fn matches(&self, pattern: &Regex, region: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        pattern.find_iter(&self.code[region.clone()]).map(|found| {
            let end = region.start + found.end();
            end - found.as_str().trim_start().len()..end
        })
    }

    /// Like [`Self::matches`], without the names in the definitions of functions.
    pub fn calls(&self, pattern: &Regex, region: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.matches(pattern, region).filter(|found| {
            let before = &self.code[region.start..found.start];
            !["fn ", "def ", "func ", "function "].iter().any(|word| before.ends_with(word))
        })
    }

    fn line_start(&self, at: usize) -> usize {
        memchr::memrchr(b'\n', &self.code.as_bytes()[..at]).map_or(0, |newline| newline + 1)
    }

    fn indent(&self, line_start: usize) -> usize {
        self.code[line_start..].bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    /// Finds the first newline or `;` outside brackets for which `ends` is true, or an unmatched closing bracket.
    fn end(&self, from: usize, limit: usize, ends: impl Fn(usize, &str) -> bool) -> usize {
        let mut depth = 0;
        for (at, byte) in (from..limit).zip(self.code[from..].bytes()) {
            match byte {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' if depth == 0 => return at,
                b')' | b']' | b'}' => depth -= 1,
                b'\n' | b';' if depth == 0 && ends(at, &self.code[at + 1..]) => return at,
                _ => {}
            }
        }
        self.text.floor_char_boundary(limit)
    }

    /// Finds the end of a block, which is before the next line that is indented no deeper than its first.
    pub fn block_end(&self, from: usize) -> usize {
        let own = self.indent(self.line_start(from));
        self.end(from, self.code.len(), |at, rest| {
            if self.code.as_bytes()[at] != b'\n' || self.indent(at + 1) > own {
                return false;
            }
            let line = rest.lines().next().unwrap_or_default().trim_start();
            !line.is_empty() && !line.starts_with('{') && !line.starts_with("where")
        })
    }

    /// The statement that begins with `found`. It ends by `limit`.
    pub fn statement(&self, found: &Range<usize>, limit: usize) -> Range<usize> {
        let ends = |at: usize, _: &str| {
            at + 1 >= found.end
                && !self.code[at + 1..limit].trim_start().starts_with('.')
                && !self.code[..at].ends_with('\\')
        };
        found.start..self.end(found.start, limit.min(found.start + LONGEST_STATEMENT), ends)
    }

    /// Returns the start of the line at `at`, moved back over the attributes above that line.
    pub fn with_attributes(&self, at: usize, language: &Language) -> usize {
        let mut start = self.line_start(at);
        let (own, mut above) = (self.indent(start), start);
        while above > 0 && start - above < LONGEST_STATEMENT {
            above = self.line_start(above - 1);
            let line = self.code[above..].lines().next().unwrap_or_default().trim();
            if language.attribute.find(line).is_some_and(|found| found.start() == 0)
                && self.indent(above) == own
            {
                // The attribute belongs to this item only if there is no other code between them.
                match self.code[self.end(above, start, |_, _| true)..start].trim().is_empty() {
                    true => start = above,
                    false => break,
                }
            } else if !line.is_empty() && self.indent(above) <= own && !line.starts_with([')', ']']) {
                break;
            }
        }
        start
    }

    pub fn tokens(&self, span: Range<usize>) -> Tokens {
        let span = self.code.ceil_char_boundary(span.start)..self.code.ceil_char_boundary(span.end);
        let found = regex!(r#"\d[\d_]*(\.\d+)?([eE]-?\d+)?\b|\w+|["'`]_*["'`]|\S"#)
            .find_iter(&self.code[span.clone()]);
        let mut tokens = Vec::<Cow<'_, str>>::new();
        for token in found.filter(|token| !matches!(token.as_str(), ";" | "\\")) {
            tokens.pop_if(|last| last == "," && matches!(token.as_str(), ")" | "]" | "}"));
            tokens.push(if token.as_str().starts_with(['"', '`']) {
                let string = self.text.get(span.start + token.start()..span.start + token.end());
                format!("\"{}\"", string.unwrap_or_default().replace(['"', '\'', '`', '\\'], "")).into()
            } else {
                token.as_str().into()
            });
        }
        tokens.into_iter().collect()
    }

    pub fn fragment(&self, span: Range<usize>) -> Fragment {
        let line = self.line_starts.partition_point(|start| *start <= span.start);
        let from =
            self.text.ceil_char_boundary(self.line_starts[line - 1].max(span.start.saturating_sub(80)));
        let shown = self.text.get(from..span.end).unwrap_or_default().split_whitespace().take(60).join(" ");
        Fragment { line, shown: shown.chars().take(240).collect(), tokens: self.tokens(span) }
    }

    /// The rest of the line from `at`. It ends by `limit`.
    pub fn line_from(&self, at: usize, limit: usize) -> Fragment {
        let line = self.code[at..limit].lines().next();
        self.fragment(at..at + line.map_or(0, |line| line.floor_char_boundary(240)))
    }

    /// Whether the sleep at `at` is in a conditional loop within `region`. Such a sleep is polling, not a fixed wait.
    pub fn is_polling(&self, at: usize, region: &Range<usize>) -> bool {
        let start = self.line_start(at).max(region.start);
        let mut depth = self.indent(start);
        let above = self.code[region.start..start].lines().rev().take(12);
        let enclosing = above.filter(|line| !line.trim().is_empty()).filter(|line| {
            let (own, inner) = (line.len() - line.trim_start().len(), depth);
            depth = depth.min(own);
            own < inner
        });
        let loops = ["while ", "while(", "loop ", "for {", "do {"];
        enclosing.map(str::trim_start).any(|line| loops.iter().any(|word| line.starts_with(word)))
    }
}
