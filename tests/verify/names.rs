//! Each test gets its own result, whatever it is called. These tests use real runners, so they run with `--ignored`.

use super::runners::{node, python};
use super::*;

/// Each new test as `path:line result`, in order.
fn places(command: &[&str], before: &[(&str, &str)], change: &[(&str, &str)]) -> Vec<String> {
    let env = TestEnv::new();
    changed_project(&env, before, change);
    configure(&env, "app", command, "");
    let report = verify(&env, &REPO).1;
    let spelt = |test: &Value| {
        format!("{}:{} {}", test["path"], test["line"], test["without_change"]).replace('"', "")
    };
    let mut all: Vec<String> = report["new_tests"].as_array().unwrap().iter().map(spelt).collect();
    all.sort();
    all
}

#[test]
#[ignore = "needs pytest"]
fn python_tests_of_one_name_are_told_apart() {
    const TESTS: &str = "from unittest import TestCase
from calc import size
class TestNegative(TestCase):
    def test_size(self): assert size(-1) == 1
class TestPositive(TestCase):
    def test_size(self): assert size(1) == 1
";
    for (runner, file) in [("pytest", "test_größe 2.py"), ("unittest", "test_size.py")] {
        let change = [("calc.py", "size = abs\n"), (file, TESTS)];
        assert_eq!(
            places(&[&python(), "-m", runner], &[("calc.py", "size = int\n")], &change),
            [format!("{file}:4 failed"), format!("{file}:6 passed")]
        );
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_new_case_in_a_table_is_a_new_test() {
    let with = |cases: &str| {
        format!(
            "import pytest\nfrom calc import size\n@pytest.mark.parametrize('n', [{cases}])\n\
             def test_size(n): assert size(n) > 0\n"
        )
    };
    for (cases, wanted) in
        [("1, 2", &["test_a.py:4 passed"][..]), ("1, -1", &["test_a.py:4 failed"]), (" 1, ", &[])]
    {
        let before = [("calc.py", "size = int\n"), ("test_a.py", &with("1"))];
        let change = [("calc.py", "size = abs\n"), ("test_a.py", &with(cases))];
        assert_eq!(places(&[&python(), "-m", "pytest"], &before, &change), wanted);
    }
}

#[test]
#[ignore = "needs node"]
fn node_tests_with_repeated_or_computed_names_are_told_apart() {
    const HEAD: &str = "const { describe, it } = require('node:test'), assert = require('node:assert'), size = require('./size');";
    const TESTS: &str = "
describe('negative', () => { const n = -1;
  it('works', () => assert.ok(size(n) > 0));
});
describe('positive', () => { const n = 1;
  it('works', () => assert.ok(size(n) > 0));
});
for (const n of [1, 2]) it(`keeps ${n}`, () => assert.equal(size(n), n));
it('fixes #12', () => assert.equal(size(-2), 2));
it('is older', () => assert.equal(size(3), 3));
";
    let older = format!("{HEAD}\nit('is older', () => assert.equal(size(-3), 3));\n");
    let before = [("size.js", "module.exports = Number;\n"), ("old.test.js", &older)];
    let change = [("size.js", "module.exports = Math.abs;\n"), ("a.test.js", &format!("{HEAD}{TESTS}"))];
    let wanted = ["10 passed", "3 failed", "6 passed", "8 passed", "9 failed"];
    assert_eq!(places(&[&node(), "--test"], &before, &change), wanted.map(|one| format!("a.test.js:{one}")));
}

#[test]
#[ignore = "builds with cargo"]
fn a_unit_test_and_an_integration_test_of_one_name_are_told_apart() {
    const NEW: &str = "pub fn size(n: i32) -> i32 { n.abs() }
#[cfg(test)]
mod tests {
    #[test]
    fn works() { assert_eq!(super::size(-1), 1) }
}
";
    let manifest = ("Cargo.toml", "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    let before = [manifest, ("src/lib.rs", "pub fn size(n: i32) -> i32 { n }\n")];
    let hollow = ("tests/a.rs", "#[test]\nfn works() { assert_eq!(calc::size(1), 1) }\n");
    let path = format!("PATH={}:/usr/bin:/bin", Path::new(env!("CARGO")).parent().unwrap().display());
    assert_eq!(
        places(&["env", &path, "cargo", "test"], &before, &[("src/lib.rs", NEW), hollow]),
        ["src/lib.rs:5 failed", "tests/a.rs:2 passed"]
    );
}
