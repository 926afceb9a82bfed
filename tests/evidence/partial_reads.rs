//! Tests that reading only the needed files, and only the changed ones again, gives what a full read gives.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use chrono::{TimeDelta, Utc};
use ostler::domain::evidence::{Depth, FileDiff, Stage};
use ostler::evidence::changed_files::{Changes, FilePair, Since};
use ostler::evidence::diff_reader::{Diff, DiffReader};
use ostler::text::diff;

use super::fakes::{FILES, judge_both_ways};
use super::{numbered, on_branch};
use crate::support::rng::Rng;
use crate::support::test_env::TestEnv;

const OTHER_FILES: [(&str, &str); 9] = [
    ("src/plain.rs", "fn check(n: u8) {\n    assert_eq!(n, 1);\n    sleep(1);\n}\n"),
    ("src/laws.rs", "#[quickcheck]\nfn law(n: u8) {\n    assert_eq!(n, 10);\n}\n"),
    ("cart.py", "def test_mode():\n    assert mode() == 1\n"),
    ("cart.ts", "it('is no test', () => {\n  expect(1).toBe(1)\n})\n"),
    ("notes.txt", "one\ntwo\nthree\n"),
    ("pytest.ini", "[pytest]\n"),
    ("tests/main.rs", "mod first;\nmod second;\n"),
    (
        "tests/first.rs",
        "fn check(n: u8) {\n    assert_eq!(n, 1);\n}\n\n#[test]\nfn one() {\n    check(1);\n}\n",
    ),
    (
        "tests/test_twins.py",
        "class TestA:\n    @skip\n    def test_it(self):\n        assert go() == 1\n\n    def check(self):\n        \
         assert ok()\n\nclass TestB:\n    def test_it(self):\n        assert go() == 1\n\n    def test_more(self):\n        \
         assert ok()\n        self.later()\n",
    ),
];
const NEW_LINES: [&str; 12] = [
    "    @skip",
    "    #[ignore]",
    "    time.sleep(2)",
    "        self.check()",
    "    def later(self):\n        assert go() == 1",
    "addopts = --deselect a.py::b",
    "mod second;",
    "\"\"\"",
    "/*",
    "while True:",
    "\0",
    "é\r",
];

fn files() -> Vec<(&'static str, &'static str)> {
    [&FILES[..], &OTHER_FILES].concat()
}

fn edited(text: &str, rng: &mut Rng) -> String {
    let mut lines: Vec<String> = text.split('\n').map(str::to_owned).collect();
    let (at, other) = (rng.below(lines.len()), rng.below(lines.len()));
    match rng.below(6) {
        0 => drop(lines.drain(at..lines.len().min(at + 1 + rng.below(4)))),
        1 => lines.swap(at, other),
        2 => lines.insert(at, (*rng.pick(&NEW_LINES)).to_owned()),
        3 => lines.insert(at, lines[other].clone()),
        // These two keep the file's size.
        4 => lines.iter_mut().for_each(|line| *line = line.replace("==", ">=")),
        _ => lines[at] = lines[at].replace("test", "tost").replace("10", "99"),
    }
    lines.join("\n")
}

#[test]
fn leaving_out_unchanged_tests_and_lines_changes_no_finding_and_no_count() {
    let (mut rng, mut findings) = (Rng(1), 0);
    for _ in 0..300 {
        let pair = |(path, old): (&str, &str)| {
            let new = (0..rng.below(4)).fold(old.to_owned(), |text, _| edited(&text, &mut rng));
            let counted = diff::changed_lines(&diff::lines(old, &new));
            assert_eq!(diff::added_and_removed(old, &new), counted, "{old:?} to {new:?}");
            let (old, new) = (Some(Ok(old.to_owned())), Some(Ok(new)));
            FilePair { path: path.into(), renamed_from: None, stage: Stage::Staged, old, new, modified: None }
        };
        findings += judge_both_ways(&Vec::from_iter(files().into_iter().map(pair))).findings.len();
    }
    assert!(findings > 300, "{findings}");
}

fn since() -> Since {
    Since::Leaving("main".to_owned())
}

/// Reads as if the last change were long ago, so that what the reader knows of a file counts.
fn read_later(reader: &mut DiffReader, root: &Path) -> Diff {
    reader.read(root, &since(), &Default::default(), Utc::now() + TimeDelta::hours(1)).unwrap()
}

fn change_at_random(env: &TestEnv, rng: &mut Rng, step: u64) {
    let ((name, original), root) = (*rng.pick(&files()), env.folder("app"));
    let (path, other) = (root.join(name), root.join(rng.pick(&["old.py", "test_new.py", "tests/second.rs"])));
    let text = fs::read_to_string(&path).unwrap_or_else(|_| original.to_owned());
    match rng.below(10) {
        0 => drop(fs::remove_file(&path)),
        1 => drop(fs::rename(&path, &other)),
        2 => drop(env.write(&other, edited(&text, rng))),
        3 => drop(env.write(&path, original)),
        4 => env.git(&root, &["add", "-A"]),
        5 => env.git(&root, &["commit", "-qm", "More", "--allow-empty"]),
        _ => drop(env.write(&path, edited(&text, rng))),
    }
    // The steps may be quicker than the file system's clock.
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(step + 1);
    [path, other].iter().flat_map(fs::File::open).for_each(|file| file.set_modified(time).unwrap());
}

#[test]
fn every_depth_read_again_and_again_agrees_with_a_full_read() {
    let (env, _session) = on_branch(&files());
    let (root, mut rng) = (env.folder("app"), Rng(2));
    let mut readers = [Depth::Checks, Depth::Counts, Depth::Lines].map(DiffReader::new);
    let names = |file: &FileDiff| (file.path.clone(), file.renamed_from.clone(), file.stage, file.modified);
    let counts = |file: &FileDiff| (names(file), file.status, file.added, file.removed, file.unopened);
    for step in 0..25 {
        (0..3).for_each(|part| change_at_random(&env, &mut rng, 3 * step + part));
        let (whole, fresh) =
            (Changes::read(&root, &since()).unwrap(), read_later(&mut DiffReader::new(Depth::Lines), &root));
        let listed = whole
            .files
            .iter()
            .map(|own| (own.path.clone(), own.renamed_from.clone(), own.stage, own.modified));
        let (listed, judgement) = (Vec::from_iter(listed), judge_both_ways(&whole.files));
        let diffs @ [_, counted, lined] = &readers.each_mut().map(|reader| read_later(reader, &root));
        for diff in diffs {
            assert_eq!(Vec::from_iter(diff.files.iter().map(names)), listed, "step {step}");
            assert_eq!((&diff.judgement, &diff.problems), (&judgement, &whole.problems), "step {step}");
        }
        assert!(counted.files.iter().map(counts).eq(fresh.files.iter().map(counts)), "step {step}");
        assert_eq!(lined.files, fresh.files, "step {step}");
    }
}

#[test]
fn checks_read_only_what_bears_on_tests_and_again_only_what_has_changed() {
    let names = ["a.py", "b.txt", "test_a.py", "test_b.py"];
    let (env, _session) = on_branch(&names.map(|name| (name, "1\n")));
    let root = env.folder("app");
    names.iter().for_each(|name| drop(env.write(root.join(name), numbered("line"))));
    let mut readers = [Depth::Checks, Depth::Lines].map(DiffReader::new);
    let mut compared = || {
        readers.each_mut().map(|reader| {
            assert_eq!(read_later(reader, &root).files.len(), names.len());
            reader.compared
        })
    };
    assert_eq!([compared(), compared()], [[2, 4], [0, 0]]);
    ["a.py", "test_a.py"].iter().for_each(|name| drop(env.write(root.join(name), "other\n")));
    assert_eq!(compared(), [1, 2]);
}

#[test]
fn a_file_that_has_only_just_changed_is_read_again() {
    let (env, _session) = on_branch(&[]);
    let (root, mut reader) = (env.folder("app"), DiffReader::new(Depth::Counts));
    let written = fs::metadata(env.write(root.join("a"), "1\n")).unwrap().modified().unwrap();
    for _ in 0..2 {
        reader.read(&root, &since(), &Default::default(), written.into()).unwrap();
        assert_eq!(reader.compared, 1);
    }
}
