//! Separates the tests of a change from its code.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::regex;

use crate::domain::prose::is_among;
use crate::domain::verification::{CheckedTest, TestResult};
use crate::evidence::changed_files::FilePair;
use crate::evidence::languages::Language;
use crate::evidence::test_outline::{TestOutline, Unit, UnitRole};
use crate::evidence::tokens::Tokens;
use crate::evidence::{source_files, weakened_tests};

const TEST_FOLDERS: &str = "test tests __tests__ spec e2e testdata __fixtures__ __mocks__ __snapshots__";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestKind {
    New,
    /// An older test that the change edits. It counts only if it fails without the change.
    Edited,
    /// A whole file, in a language whose single tests are not recognized.
    NewFile,
    EditedFile,
}

#[derive(Clone, Debug)]
pub struct ChangeTest {
    pub path: PathBuf,
    /// Where the test is in the code from before the change. This differs from `path` after a rename.
    pub old_path: PathBuf,
    pub line: usize,
    pub name: String,
    pub kind: TestKind,
    pub is_skipped: bool,
    /// The test's tokens, which tell it from another of its name.
    pub body: Tokens,
    /// How many earlier tests of the file have the same name and body.
    pub repetition: usize,
    /// Whether another test in the changed files has this name.
    pub has_namesake: bool,
    /// The word that is added to its name in the scratch copy, if the name alone does not identify its result.
    pub tag: Option<String>,
    /// `None` until a run has shown it.
    pub result: Option<TestResult>,
}

impl ChangeTest {
    pub fn is_file(&self) -> bool {
        matches!(self.kind, TestKind::NewFile | TestKind::EditedFile)
    }

    pub fn is_like(&self, unit: &Unit) -> bool {
        unit.name == self.name && unit.head.tokens == self.body
    }

    pub fn checked(&self) -> Option<CheckedTest> {
        let result = match (self.kind, self.result.unwrap_or(TestResult::Unknown)) {
            (TestKind::Edited, result) if result != TestResult::Failed => return None,
            // The file may or may not have gained a test.
            (TestKind::EditedFile, TestResult::Passed) => TestResult::Unknown,
            (_, result) => result,
        };
        Some(CheckedTest { path: self.path.clone(), line: self.line, name: self.name.clone(), result })
    }
}

#[derive(Default)]
pub struct ChangeTests {
    pub tests: Vec<ChangeTest>,
    /// Source files with tests in them, each as its old code followed by its new tests.
    pub mixed_files: Vec<(PathBuf, String)>,
    /// How many tests of each name the changed files have, old ones included.
    name_counts: HashMap<String, usize>,
}

fn is_named_as_test(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    regex!(r"(^|[._-])(?i:tests?|spec)$|^tests?[._-]|^Test[A-Z]|[a-z0-9](Tests?|Spec|IT)$").is_match(&stem)
}

/// Whether the whole file belongs to the tests, as their code or their data.
pub fn is_test_file(path: &Path) -> bool {
    let mut folders = path.parent().into_iter().flatten().filter_map(OsStr::to_str);
    folders.any(|folder| is_among(TEST_FOLDERS, folder))
        || path.extension().is_some_and(|extension| extension == "snap")
        || match Language::of(path) {
            Some(language) => language.test_files.is_match(&path.to_string_lossy()),
            None => is_test_program(path),
        }
}

fn is_test_program(path: &Path) -> bool {
    let is_program = path.extension().and_then(OsStr::to_str).is_some_and(|extension| {
        is_among("bats dart feature", extension)
            || (source_files::is_code(path) && !is_among("toml yaml yml ini cfg", extension))
    });
    is_program && is_named_as_test(path)
}

pub fn tests_in(outline: &TestOutline) -> impl Iterator<Item = &Unit> {
    outline.units.iter().filter(|unit| unit.role == UnitRole::Test)
}

/// The text without these parts, which must be in order.
pub fn without(text: &str, parts: impl IntoIterator<Item = Range<usize>>) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for part in parts {
        kept.push_str(text.get(from..part.start).unwrap_or_default());
        from = from.max(part.end);
    }
    kept + text.get(from..).unwrap_or_default()
}

/// The test modules and test functions at the top level of a source file. Only these can move to other code.
fn movable_parts(text: &str, outline: &TestOutline) -> Vec<Range<usize>> {
    let functions = tests_in(outline).map(|unit| unit.span.clone());
    let functions = functions.filter(|span| !outline.blocks.iter().any(|block| block.contains(&span.start)));
    let is_top_level = |part: &Range<usize>| {
        (part.start == 0 || text[..part.start].ends_with('\n'))
            && !text[part.start..].starts_with([' ', '\t'])
    };
    let parts = outline.blocks.iter().cloned().chain(functions);
    parts.filter(is_top_level).sorted_by_key(|part| part.start).collect()
}

/// The line of a new example in the documentation or of a new in-source test, which cannot be separated.
fn new_embedded_test(old: &str, new: &str) -> Option<usize> {
    let pattern = regex!(r"(?m)^[ \t]*(//[/!] ```|>>> )|\bimport\.meta\.vitest\b");
    let (before, after) = (pattern.find_iter(old).count(), pattern.find_iter(new).collect_vec());
    after.get(before).map(|found| new[..found.start()].matches('\n').count() + 1)
}

/// The number of values in the table of cases that stands before a test's name, or 0 if it has no table.
fn size_of_cases(text: &str, test: &Unit) -> usize {
    let attributes = text.get(test.span.start..test.name_span.start).unwrap_or_default();
    let table = regex!(r"\bparametrize\b|#\[(case|test_case)\b|\.(each|for)\b").find(attributes);
    let values = regex!(r#""[^"\n]*"|'[^'\n]*'|#[^\[\n].*|//.*|\w+"#);
    let is_value = |found: &regex::Match<'_>| !found.as_str().starts_with(['#', '/']);
    table.map_or(0, |table| values.find_iter(&attributes[table.end()..]).filter(is_value).count())
}

impl ChangeTests {
    pub fn of(files: &[FilePair]) -> Self {
        let new_tests = weakened_tests::judge(files).new_tests;
        let new_tests = new_tests.iter().map(|test| (&*test.path, test.line)).collect();
        let mut all = Self::default();
        files.iter().filter(|file| file.new.is_some()).for_each(|file| all.add(file, &new_tests));
        for test in &mut all.tests {
            test.has_namesake = all.name_counts.get(&test.name) > Some(&1);
        }
        all
    }

    fn add(&mut self, file: &FilePair, new_tests: &HashSet<(&Path, usize)>) {
        let (path, is_test_file) = (&file.path, is_test_file(&file.path));
        let old_path = file.renamed_from.as_ref().filter(|_| !is_test_file).unwrap_or(path);
        let test = |line, name: &str, kind, result| ChangeTest {
            path: path.clone(),
            old_path: old_path.clone(),
            line,
            name: name.to_owned(),
            kind,
            is_skipped: false,
            body: Tokens::default(),
            repetition: 0,
            has_namesake: false,
            tag: None,
            result,
        };
        let Some((language, [old, new])) = Language::of(path).zip(file.texts()) else {
            let kind = if file.old.is_none() { TestKind::NewFile } else { TestKind::EditedFile };
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            return self.tests.extend(is_test_program(path).then(|| test(1, &name, kind, None)));
        };
        let [before, after] = [old, new].map(|text| TestOutline::of(path, text, language));
        let (moved, known) =
            (movable_parts(new, &after), tests_in(&before).into_group_map_by(|unit| &unit.name));
        let mut repetitions = HashMap::new();
        for unit in tests_in(&after) {
            *self.name_counts.entry(unit.name.clone()).or_default() += 1;
            let repetition = *repetitions
                .entry((&unit.name, &unit.head.tokens))
                .and_modify(|seen| *seen += 1)
                .or_insert(0);
            let has_new_cases = known.get(&unit.name).is_some_and(|earlier| {
                earlier.iter().all(|earlier| size_of_cases(old, earlier) < size_of_cases(new, unit))
                    && earlier.iter().any(|earlier| earlier.head.tokens == unit.head.tokens)
            });
            let is_same = |earlier: &&Unit| {
                earlier.head.tokens == unit.head.tokens && earlier.literals == unit.literals
            };
            let kind = match has_new_cases || new_tests.contains(&(&**path, unit.head.line)) {
                true => TestKind::New,
                false if known.get(&unit.name).is_some_and(|earlier| earlier.iter().any(is_same)) => continue,
                false => TestKind::Edited,
            };
            let result = match () {
                () if is_test_file => None,
                // The module that holds the test does not exist without the change.
                () if file.old.is_none() => Some(TestResult::Broken),
                () if moved.iter().any(|part| part.contains(&unit.span.start)) => None,
                () => Some(TestResult::OutOfReach),
            };
            self.tests.push(ChangeTest {
                is_skipped: !unit.skips.is_empty(),
                body: unit.head.tokens.clone(),
                repetition,
                ..test(unit.head.line, &unit.name, kind, result)
            });
        }
        if is_test_file {
            return;
        }
        let embedded = new_embedded_test(old, new);
        self.tests.extend(
            embedded.map(|line| {
                test(line, "an example in the source", TestKind::New, Some(TestResult::OutOfReach))
            }),
        );
        let removed = movable_parts(old, &before);
        if file.old.is_some() && !(moved.is_empty() && removed.is_empty()) {
            let tests = moved.into_iter().map(|part| &new[part]).join("\n");
            self.mixed_files.push((old_path.clone(), format!("{}\n{tests}\n", without(old, removed))));
        }
    }
}
