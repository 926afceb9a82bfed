//! Parses a source file into its tests, with the assertions, skips and waits of each.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use itertools::Itertools;
use regex::Regex;

use super::languages::Language;
use super::masked_source::{Fragment, MaskedSource};
use super::tokens::Tokens;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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
    /// The distinct strings and numbers in the unit and its attributes, sorted.
    pub literals: Tokens,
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

impl TestOutline {
    pub fn of(path: &Path, text: &str, language: &Language) -> Self {
        TestSource::new(path, text, language).outline(|_| true)
    }
}

/// Where a test or a helper is in its file.
struct Place {
    role: UnitRole,
    head: usize,
    name: Range<usize>,
    body: Range<usize>,
    span: Range<usize>,
}

/// A file whose units have been found but not yet parsed, which is most of the work.
pub struct TestSource<'a> {
    source: MaskedSource<'a>,
    language: &'a Language,
    is_test_file: bool,
    blocks: Vec<Range<usize>>,
    places: Vec<Place>,
}

/// Each match's start, the position of its head, and its name.
fn named(pattern: &Regex, code: &str) -> Vec<(usize, usize, Range<usize>)> {
    let place = |found: regex::Captures<'_>| {
        let name = found.name("name")?.range();
        let start = found.name("start").map(|start| start.start());
        Some((start.unwrap_or(found.get_match().start()), start.unwrap_or(name.start), name))
    };
    pattern.captures_iter(code).filter_map(place).collect()
}

impl<'a> TestSource<'a> {
    pub fn new(path: &Path, text: &'a str, language: &'a Language) -> Self {
        let source = MaskedSource::new(text, language);
        let blocks = named(&language.test_blocks, &source.code)
            .into_iter()
            .map(|(start, head, _)| start..source.code[..source.block_end(head)].trim_end().len())
            .collect();
        let is_test_file = language.test_files.is_match(&path.to_string_lossy());
        let unplaced = Self { source, language, is_test_file, blocks, places: Vec::new() };
        Self { places: unplaced.find_places(), ..unplaced }
    }

    fn is_test_code(&self, at: usize) -> bool {
        self.is_test_file || self.blocks.iter().any(|block| block.contains(&at))
    }

    fn find_places(&self) -> Vec<Place> {
        let (Self { source, language, is_test_file, .. }, code) = (self, &*self.source.code);
        let has_tests = *is_test_file || language.has_inline_tests();
        let tests = if has_tests { named(&language.test, code) } else { Vec::new() };
        let has_helpers = *is_test_file || !self.blocks.is_empty();
        let mut helpers = if has_helpers { named(&language.helper, code) } else { Vec::new() };
        helpers.retain(|(start, ..)| self.is_test_code(*start));
        let test_starts = tests.iter().map(|(start, ..)| *start).collect_vec();
        let tests = tests.into_iter().map(|place| (place, UnitRole::Test));
        let mut found = tests.chain(helpers.into_iter().map(|place| (place, UnitRole::Helper))).collect_vec();
        found.sort_by_key(|((_, _, name), role)| (name.start, *role != UnitRole::Test));
        let mut places = Vec::<Place>::new();
        for ((start, head, name), role) in found {
            if places.last().is_some_and(|outer| outer.span.contains(&name.start)) {
                continue;
            }
            let end = source.block_end(head).max(name.end);
            let next_test = test_starts.get(test_starts.partition_point(|test| *test < head));
            if role == UnitRole::Helper && next_test.is_some_and(|test| *test < end) {
                continue;
            }
            let previous_end = places.last().map_or(0, |last| last.span.end);
            let span = source.with_attributes(start, language).max(previous_end).min(name.start)..end;
            let body = name.end + usize::from(code[name.end..].starts_with(['"', '`']) && name.end < end);
            places.push(Place { role, head, name, body: body..end, span });
        }
        places
    }

    fn name(&self, place: &Place) -> &'a str {
        self.source.text.get(place.name.clone()).unwrap_or_default()
    }

    /// Everything that the tokens of a unit and of its fragments depend on.
    fn content(&self, Place { role, name, span, .. }: &Place) -> (UnitRole, usize, &[u8], &[u8]) {
        let [text, code] = [self.source.text, &self.source.code].map(|all| &all.as_bytes()[span.clone()]);
        (*role, name.start - span.start, text, code)
    }

    /// The names whose units are the same in both versions of the file, and in the same order.
    pub fn unchanged_names(&self, other: &Self) -> HashSet<&'a str> {
        let [own, others] =
            [self, other].map(|file| file.places.iter().into_group_map_by(|place| file.name(place)));
        let is_same = |name: &str, places: &[&Place]| {
            let theirs = others.get(name).into_iter().flatten().map(|place| other.content(place));
            places.iter().map(|place| self.content(place)).eq(theirs)
        };
        own.into_iter().filter(|(name, places)| is_same(name, places)).map(|(name, _)| name).collect()
    }

    /// The distinct words in the units' bodies, among which are the names of all helpers that they call.
    pub fn words(&self) -> Tokens {
        let bodies = self.places.iter().map(|place| &self.source.code[place.body.clone()]);
        let words = bodies.flat_map(|body| body.split(|c: char| !c.is_alphanumeric() && c != '_'));
        // A string is blanked with underscores.
        words.filter(|word| word.bytes().any(|byte| byte != b'_')).unique().collect()
    }

    /// The names of the helpers that contain assertions.
    pub fn asserting_helpers(&self) -> Tokens {
        let asserts =
            |place: &&Place| self.source.calls(&self.language.assertion, &place.span).next().is_some();
        let helpers = self.places.iter().filter(|place| place.role == UnitRole::Helper);
        helpers.filter(asserts).map(|place| self.name(place)).collect()
    }

    /// Parses the units whose names `is_wanted` accepts, and the test code outside all units.
    pub fn outline(&self, is_wanted: impl Fn(&str) -> bool) -> TestOutline {
        let Self { source, language, places, .. } = self;
        let wanted = places.iter().filter(|place| is_wanted(self.name(place)));
        let units = wanted.map(|place| self.unit(place)).chain([self.rest()]).collect();
        let listing = |(start, _, name): (usize, usize, Range<usize>)| {
            (source.code[name].to_owned(), source.line_from(start, source.code.len()))
        };
        let is_code = |span: &&Range<usize>| {
            let comment = &source.text[(*span).clone()];
            language.assertion.is_match(comment) || language.listed.is_match(comment)
        };
        let in_words =
            |span: &Range<usize>| Fragment { tokens: Tokens::default(), ..source.fragment(span.clone()) };
        TestOutline {
            units,
            listed: named(&language.listed, &source.code).into_iter().map(listing).collect(),
            comments: source.comments.iter().filter(is_code).map(in_words).collect(),
            blocks: self.blocks.clone(),
        }
    }

    fn unit(&self, place: &Place) -> Unit {
        let (source, Place { role, head, name, body, span }) = (&self.source, place);
        let head =
            Fragment { tokens: source.tokens(body.clone()), ..source.line_from(*head, source.code.len()) };
        let attributes = source.tokens(span.start..name.start.saturating_sub(1).max(span.start));
        let literals = attributes.iter().chain(head.tokens.iter()).filter(|token| is_literal(token));
        let mut unit = Unit {
            role: *role,
            name: self.name(place).to_owned(),
            literals: literals.sorted().dedup().collect(),
            head,
            span: span.clone(),
            name_span: name.clone(),
            ..Unit::default()
        };
        self.add_fragments(&mut unit, span, |_| true);
        unit
    }

    fn rest(&self) -> Unit {
        let (code, mut rest) = (&self.source.code, Unit::default());
        let edges = self.places.iter().flat_map(|place| [place.span.start, place.span.end]);
        let first_block = self.blocks.first().map_or(code.len(), |block| block.start);
        for (start, end) in [0].into_iter().chain(edges).chain([code.len()]).tuples() {
            let gap = if self.is_test_file { start..end } else { start.max(first_block)..end };
            if code.get(gap.clone()).is_some_and(|code| !code.trim_start().is_empty()) {
                self.add_fragments(&mut rest, &gap, |at| self.is_test_code(at));
            }
        }
        rest
    }

    /// Adds the assertions and markers that start where `counts` says. Nothing outside `region` bears on them.
    fn add_fragments(&self, unit: &mut Unit, region: &Range<usize>, counts: impl Fn(usize) -> bool) {
        let (Self { source, language, .. }, mut done) = (self, 0);
        for found in source.calls(&language.assertion, region) {
            if found.start >= done {
                let span = source.statement(&found, region.end);
                done = span.end;
                unit.assertions.extend(counts(span.start).then(|| source.fragment(span)));
            }
        }
        let line =
            |found: Range<usize>| counts(found.start).then(|| source.line_from(found.start, region.end));
        unit.skips.extend(source.matches(&language.skip, region).filter_map(line));
        unit.inversions.extend(source.matches(&language.inverted, region).filter_map(line));
        let fixed =
            source.calls(&language.wait, region).filter(|found| !source.is_polling(found.start, region));
        unit.waits.extend(fixed.filter_map(line));
    }
}
