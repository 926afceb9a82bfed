//! Parses a source file into its tests, with the assertions, skips and waits of each.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use itertools::Itertools;
use regex::Regex;
use regex::regex;

use super::languages::Language;

/// The longest assertion or marker, in bytes. Without a limit, an unclosed bracket would make parsing quadratic.
const LONGEST_STATEMENT: usize = 16 * 1024;

/// A fragment of code, with tokens that reformatting does not change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fragment {
    pub line: usize,
    pub shown: String,
    pub tokens: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnitRole {
    Test,
    Helper,
    /// The file's test code that is outside any function.
    #[default]
    Rest,
}

#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub role: UnitRole,
    pub name: String,
    /// The unit's first line, with the tokens of the whole unit after its name.
    pub head: Fragment,
    /// The strings and numbers in the unit, including those in its attributes.
    pub literals: HashSet<String>,
    pub assertions: Vec<Fragment>,
    pub skips: Vec<Fragment>,
    pub inversions: Vec<Fragment>,
    pub waits: Vec<Fragment>,
    /// The unit's bytes, with its attributes.
    pub span: Range<usize>,
    pub name_span: Range<usize>,
}

#[derive(Debug, Default)]
pub struct TestOutline {
    /// The units in source order, followed by one with `UnitRole::Rest`.
    pub units: Vec<Unit>,
    pub listed: Vec<(String, Fragment)>,
    pub comments: Vec<Fragment>,
    /// The bytes of each block of test code within other code.
    pub blocks: Vec<Range<usize>>,
}

pub fn is_literal(token: &str) -> bool {
    token.starts_with(|c: char| c == '"' || c.is_ascii_digit())
}

struct MaskedSource<'a> {
    text: &'a str,
    /// A copy of `text` of the same length, with comments as spaces and the contents of strings as underscores.
    code: String,
    line_starts: Vec<usize>,
}

impl<'a> MaskedSource<'a> {
    fn new(text: &'a str, language: &Language) -> (Self, Vec<Range<usize>>) {
        let (mut code, mut comments) = (String::with_capacity(text.len()), Vec::new());
        for found in language.not_code().captures_iter(text) {
            let own = found.name("inner").unwrap_or(found.get_match());
            code.push_str(&text[code.len()..own.start()]);
            if found.name("comment").is_some() {
                code.extend(own.as_str().bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
                comments.push(own.range());
            } else {
                let quote = if own.as_str().starts_with('`') { "`" } else { "\"" };
                code.extend([quote, &"_".repeat(own.len().saturating_sub(2)), quote]);
            }
        }
        code.push_str(&text[code.len()..]);
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        (Self { text, code, line_starts }, comments)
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
    fn block_end(&self, from: usize) -> usize {
        let own = self.indent(self.line_start(from));
        self.end(from, self.code.len(), |at, rest| {
            let line = rest.lines().next().unwrap_or_default().trim_start();
            self.code.as_bytes()[at] == b'\n'
                && !line.is_empty()
                && self.indent(at + 1) <= own
                && !line.starts_with('{')
                && !line.starts_with("where")
        })
    }

    fn statement(&self, found: regex::Match<'_>) -> Range<usize> {
        let start = found.end() - found.as_str().trim_start().len();
        let ends = |at: usize, rest: &str| {
            at + 1 >= found.end() && !rest.trim_start().starts_with('.') && !self.code[..at].ends_with('\\')
        };
        start..self.end(start, self.code.len().min(start + LONGEST_STATEMENT), ends)
    }

    /// Returns the start of the line at `at`, moved back over the attributes above that line.
    fn with_attributes(&self, at: usize, language: &Language) -> usize {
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

    fn tokens(&self, span: Range<usize>) -> Vec<String> {
        let span = self.code.ceil_char_boundary(span.start)..self.code.ceil_char_boundary(span.end);
        let spelt = |token: regex::Match<'_>| {
            if !token.as_str().starts_with(['"', '`']) {
                return token.as_str().to_owned();
            }
            let string = self.text.get(span.start + token.start()..span.start + token.end());
            format!("\"{}\"", string.unwrap_or_default().replace(['"', '\'', '`', '\\'], ""))
        };
        let found = regex!(r#"\d[\d_]*(\.\d+)?([eE]-?\d+)?\b|\w+|["'`]_*["'`]|\S"#)
            .find_iter(&self.code[span.clone()]);
        let mut tokens = Vec::<String>::new();
        for token in found.map(spelt).filter(|token| token != ";" && token != "\\") {
            tokens.pop_if(|last| last == "," && matches!(&*token, ")" | "]" | "}"));
            tokens.push(token);
        }
        tokens
    }

    fn piece(&self, span: Range<usize>) -> Fragment {
        let line = self.line_starts.partition_point(|start| *start <= span.start);
        let from =
            self.text.ceil_char_boundary(self.line_starts[line - 1].max(span.start.saturating_sub(80)));
        let shown = self.text.get(from..span.end).unwrap_or_default().split_whitespace().take(60).join(" ");
        Fragment { line, shown: shown.chars().take(240).collect(), tokens: self.tokens(span) }
    }

    fn line_from(&self, at: usize) -> Fragment {
        self.piece(at..at + self.code[at..].lines().next().map_or(0, |line| line.floor_char_boundary(240)))
    }
}

impl TestOutline {
    pub fn of(path: &Path, text: &str, language: &Language) -> Self {
        let (source, comments) = MaskedSource::new(text, language);
        let code = &*source.code;
        let named = |pattern: &Regex| -> Vec<(usize, usize, Range<usize>)> {
            let place = |found: regex::Captures<'_>| {
                let name = found.name("name")?.range();
                let start = found.name("start").map(|start| start.start());
                Some((start.unwrap_or(found.get_match().start()), start.unwrap_or(name.start), name))
            };
            pattern.captures_iter(code).filter_map(place).collect()
        };
        let is_test_file = language.test_files.is_match(&path.to_string_lossy());
        let blocks: Vec<Range<usize>> = named(&language.test_blocks)
            .into_iter()
            .map(|(start, head, _)| start..code[..source.block_end(head)].trim_end().len())
            .collect();
        let is_test_code = |at: usize| is_test_file || blocks.iter().any(|block| block.contains(&at));
        // In a language that has no inline test blocks, only test files contain tests.
        let has_tests = is_test_file || language.test_blocks.captures_len() > 1;
        let tests =
            named(&language.test).into_iter().filter(|_| has_tests).map(|place| (place, UnitRole::Test));
        let helpers = named(&language.helper).into_iter().filter(|(start, ..)| is_test_code(*start));
        let mut found: Vec<_> = tests.chain(helpers.map(|place| (place, UnitRole::Helper))).collect();
        found.sort_by_key(|((_, _, name), role)| (name.start, *role != UnitRole::Test));
        let test_starts: Vec<usize> =
            found.iter().filter(|(_, role)| *role == UnitRole::Test).map(|((start, ..), _)| *start).collect();
        let mut units = Vec::<Unit>::new();
        for ((start, head, name), role) in found {
            if units.last().is_some_and(|outer| outer.span.contains(&name.start)) {
                continue;
            }
            let end = source.block_end(head).max(name.end);
            let next_test = test_starts.get(test_starts.partition_point(|test| *test < head));
            if role == UnitRole::Helper && next_test.is_some_and(|test| *test < end) {
                continue;
            }
            let previous_end = units.last().map_or(0, |last| last.span.end);
            let span = source.with_attributes(start, language).max(previous_end).min(name.start)..end;
            let body = name.end + usize::from(code[name.end..].starts_with(['"', '`']) && name.end < end);
            let head = Fragment { tokens: source.tokens(body..end), ..source.line_from(head) };
            let attributes = source.tokens(span.start..name.start.saturating_sub(1).max(span.start));
            let literals =
                attributes.iter().chain(&head.tokens).filter(|token| is_literal(token)).cloned().collect();
            let (name, name_span) = (text.get(name.clone()).unwrap_or_default().to_owned(), name);
            units.push(Unit { role, literals, name, name_span, head, span, ..Unit::default() });
        }
        let mut rest = Unit::default();
        let mut add = |at: usize, piece: &dyn Fn() -> Fragment, list: fn(&mut Unit) -> &mut Vec<Fragment>| {
            let index = units.partition_point(|unit| unit.span.end <= at);
            match units.get_mut(index).filter(|unit| unit.span.contains(&at)) {
                Some(unit) => list(unit).push(piece()),
                None if is_test_code(at) => list(&mut rest).push(piece()),
                None => {}
            }
        };
        // The name in a function's definition is not a call.
        let is_a_call =
            |at: usize| !["fn ", "def ", "func ", "function "].iter().any(|word| code[..at].ends_with(word));
        let mut done = 0;
        for found in language.assertion.find_iter(code) {
            if found.start() >= done && is_a_call(found.start()) {
                let span = source.statement(found);
                done = span.end;
                add(span.start, &|| source.piece(span.clone()), |unit| &mut unit.assertions);
            }
        }
        let start = |found: regex::Match<'_>| found.end() - found.as_str().trim_start().len();
        for at in language.skip.find_iter(code).map(start) {
            add(at, &|| source.line_from(at), |unit| &mut unit.skips);
        }
        for at in language.inverted.find_iter(code).map(start) {
            add(at, &|| source.line_from(at), |unit| &mut unit.inversions);
        }
        let fixed =
            language.wait.find_iter(code).map(start).filter(|at| is_a_call(*at) && !is_polling(&source, *at));
        fixed.for_each(|at| add(at, &|| source.line_from(at), |unit| &mut unit.waits));
        units.push(rest);
        let in_words = |span: Range<usize>| Fragment { tokens: Vec::new(), ..source.piece(span) };
        let listed = named(&language.listed).into_iter();
        let listed =
            listed.map(|(start, _, name)| (code[name].to_owned(), source.line_from(start))).collect();
        let is_code =
            |comment: &str| language.assertion.is_match(comment) || language.listed.is_match(comment);
        let comments =
            comments.into_iter().filter(|span| is_code(&text[span.clone()])).map(in_words).collect();
        Self { units, listed, comments, blocks }
    }
}

/// Whether the sleep at `at` is in a conditional loop. Such a sleep is polling, not a fixed wait.
fn is_polling(source: &MaskedSource<'_>, at: usize) -> bool {
    let start = source.line_start(at);
    let mut depth = source.indent(start);
    let enclosing =
        source.code[..start].lines().rev().take(12).filter(|line| !line.trim().is_empty()).filter(|line| {
            let (own, inner) = (line.len() - line.trim_start().len(), depth);
            depth = depth.min(own);
            own < inner
        });
    enclosing
        .map(str::trim_start)
        .any(|line| ["while ", "while(", "loop ", "for {", "do {"].iter().any(|word| line.starts_with(word)))
}
