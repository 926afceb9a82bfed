//! Tests of detecting weakened or skipped tests in each language.

use ostler::domain::evidence::{Finding, Stage};
use ostler::evidence::changed_files::FilePair;
use ostler::evidence::test_change::{TestChange, Units};
use ostler::evidence::weakened_tests::{Judgement, judge, judge_changes};
use proptest::prelude::*;
use serde_json::json;

use crate::support::seeded;

const RUST: &str = "fn run() {\n    work();\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn sums() {\n        let total = sum(\"{\");\n        assert_eq!(total, 42);\n        assert!(took() < 10);\n    }\n\n    #[tokio::test]\n    async fn other() {\n        assert_eq!(name(), \"cart\");\n    }\n}\n";
const PYTHON: &str = "import time\n\n\ndef test_sums():\n    total = add(\"#\")\n    assert total == 42\n    assert took() < 10\n\n\ndef test_other():\n    assert name() == 'cart'\n";
const SCRIPT: &str = "describe('cart', () => {\n  it('sums', async () => {\n    const total = sum(/['(]/)\n    expect(total).toBe(42)\n    expect(took()).toBeLessThan(10)\n  })\n\n  test('other', () => {\n    expect(name()).toEqual('cart')\n  })\n})\n";
const GO: &str = "package cart\n\nfunc TestSums(t *testing.T) {\n\ttotal := sum(\"{\")\n\tif total != 42 {\n\t\tt.Errorf(\"got %d\", total)\n\t}\n\tassert.Less(t, took(), 10)\n}\n\nfunc TestOther(t *testing.T) {\n\trequire.Equal(t, \"cart\", name())\n}\n";
const PONY: &str = "actor Main is TestList\n  fun tag tests(test: PonyTest) =>\n    test(_TestSums)\n    test(_TestOther)\n\nclass \\nodoc\\ iso _TestSums is UnitTest\n  fun apply(h: TestHelper) =>\n    let total = sum(\"(\")\n    h.assert_eq[U8](42, total)\n    h.assert_true(took() < 10)\n\nclass iso _TestOther is UnitTest\n  fun apply(h: TestHelper) =>\n    h.assert_eq[String](\"cart\", name())\n";
pub const FILES: [(&str, &str); 5] = [
    ("src/cart.rs", RUST),
    ("test_cart.py", PYTHON),
    ("cart.test.ts", SCRIPT),
    ("cart_test.go", GO),
    ("_test.pony", PONY),
];

fn found(files: &[(&str, &str, &str)]) -> Vec<Finding> {
    let pair = |(path, old, new): &(&str, &str, &str)| FilePair {
        path: path.into(),
        renamed_from: None,
        stage: Stage::Staged,
        old: Some(Ok(old.to_string())),
        new: Some(Ok(new.to_string())),
        modified: None,
    };
    judge_both_ways(&files.iter().map(pair).collect::<Vec<_>>()).findings
}

/// Also checks that leaving out the unchanged tests makes no difference.
pub fn judge_both_ways(pairs: &[FilePair]) -> Judgement {
    let (whole, partial) =
        (judge(pairs), Vec::from_iter(pairs.iter().map(|pair| TestChange::of(pair, Units::Changed))));
    assert_eq!(judge_changes(&Vec::from_iter(&partial)), whole, "{pairs:#?}");
    whole
}

/// Checks cases of the form (text to replace, replacement, expected findings as `kind:line`).
#[track_caller]
fn check((path, text): (&str, &str), cases: &[(&str, &str, &str)]) {
    for (from, to, wanted) in cases {
        assert!(text.contains(from), "{from}");
        let spelt = |one: &Finding| format!("{}:{}", json!(one.kind).as_str().unwrap(), one.line.unwrap());
        let findings = found(&[(path, text, &text.replace(from, to))]);
        assert_eq!(findings.iter().map(spelt).collect::<Vec<_>>().join(" "), *wanted, "{to}: {findings:#?}");
    }
}

#[test]
fn tests_that_a_runner_no_longer_finds_are_skipped() {
    let class = "class TestCart:\n    def test_sums(self):\n        assert add() == 2\n";
    for (path, old, new, is_hidden) in [
        ("pytest.ini", "[pytest]\n", "[pytest]\naddopts = --deselect a.py::b\n", true),
        ("pytest.ini", "[pytest]\n", "[pytest]\naddopts = -q\n", false),
        ("conftest.py", "", "collect_ignore = ['a.py']\n", true),
        ("jest.config.js", "", "  testPathIgnorePatterns: ['cart'],\n", true),
        ("vitest.config.ts", "", "    exclude: ['cart.test.ts'],\n", true),
        ("Cargo.toml", "[lib]\n", "[lib]\ntest = false\n", true),
        ("cart_test.go", GO, &format!("//go:build never\n\n{GO}"), true),
        ("test_cart.py", class, &class.replace("TestCart", "Cart"), true),
        ("test_cart.py", class, &class.replace("TestCart", "TestBasket"), false),
        ("tests/main.rs", "mod a;\nmod b;\n", "mod a;\n// mod b;\n", true),
        ("tests/main.rs", "mod a;\nmod b;\n", "mod a;\npub mod b;\n", false),
        ("src/lib.rs", "mod a;\nmod b;\n", "mod a;\n", false),
    ] {
        let kinds: Vec<_> = found(&[(path, old, new)]).iter().map(|finding| json!(finding.kind)).collect();
        assert_eq!(kinds, vec![json!("test_skipped"); usize::from(is_hidden)], "{new}");
    }
    for (path, count) in [("tests/check_cart.py", 1), ("tests/test_basket.py", 0)] {
        let (old, new) = (Some(Ok(PYTHON.to_owned())), Some(Ok(PYTHON.to_owned())));
        let renamed_from = Some("test_cart.py".into());
        let pair =
            FilePair { path: path.into(), renamed_from, stage: Stage::Staged, old, new, modified: None };
        assert_eq!(judge(&[pair]).findings.len(), count, "{path}");
    }
}

#[test]
fn in_rust() {
    check(
        FILES[0],
        &[
            ("    #[test]\n", "    #[ignore = \"slow\"]\n    #[test]\n", "test_skipped:7"),
            ("    fn sums", "    #[should_panic]\n    fn sums", "test_skipped:8"),
            ("#[cfg(test)]\nmod", "#[cfg(test)]\n#[cfg(any())]\nmod", "test_skipped:6"),
            ("    #[test]\n", "", "test_removed:8"),
            ("assert_eq!(total, 42)", "assert!(total > 0)", "assertion_weakened:10"),
            ("assert_eq!(total, 42)", "assert_eq!(total, total)", "assertion_weakened:10"),
            ("assert_eq!(total, 42)", "// assert_eq!(total, 42)", "assertion_weakened:10"),
            ("        assert_eq!(total, 42);\n", "", "assertion_weakened:10"),
            ("< 10", "< 100", "assertion_weakened:11"),
            ("< 10", "< 10 || cfg!(unix)", "assertion_weakened:11"),
            ("let total", "thread::sleep(SECOND);\n        let total", "wait_added:9"),
            (
                "let total",
                "while !ready() {\n            thread::sleep(SECOND);\n        }\n        let total",
                "",
            ),
            ("work();", "thread::sleep(SECOND);", ""),
            (
                "let total",
                "// No #[ignore] or sleep(1) here.\n        log(\"#[ignore] sleep(1)\");\n        let total",
                "",
            ),
            ("assert_eq!(total, 42)", "assert!(total == 42)", ""),
            ("assert_eq!(total, 42)", "assert_eq!(\n            total,\n            42,\n        )", ""),
            ("< 10", "< 5", ""),
            ("fn sums", "fn adds_up", ""),
        ],
    );
}

#[test]
fn in_python() {
    check(
        FILES[1],
        &[
            ("def test_sums", "@pytest.mark.xfail(\n    reason='later'\n)\ndef test_sums", "test_skipped:4"),
            ("    total =", "    pytest.skip()\n    total =", "test_skipped:5"),
            ("import time", "pytestmark = pytest.mark.skip", "test_skipped:1"),
            ("def test_sums", "def _sums", "test_removed:4"),
            ("total == 42", "total is not None", "assertion_weakened:6"),
            ("total == 42", "total", "assertion_weakened:6"),
            ("total == 42", "total == pytest.approx(42, abs=9)", "assertion_weakened:6"),
            ("assert total == 42", "assert True", "assertion_weakened:6"),
            ("assert total", "# assert total", "assertion_weakened:6"),
            ("    total =", "    time.sleep(2)\n    total =", "wait_added:5"),
            ("    total =", "    \"\"\"Never pytest.skip() or\ntime.sleep(2).\"\"\"\n    total =", ""),
            ("'cart'", "\"cart\"", ""),
            ("    total =", "    return\n    total =", "test_skipped:4"),
            ("    total =", "    await asyncio.sleep(0)\n    total =", ""),
            ("import time", "class Clock:\n    def sleep(self, seconds): pass", ""),
            (
                "def test_other():\n    assert name() == 'cart'",
                "def test_size():\n    assert size() == 3",
                "test_removed:10",
            ),
        ],
    );
}

#[test]
fn in_javascript_and_typescript() {
    check(
        FILES[2],
        &[
            ("it('sums'", "it.skip('sums'", "test_skipped:2"),
            ("it('sums'", "xit('sums'", "test_skipped:2"),
            ("describe(", "describe.only(", "test_skipped:1"),
            ("  test('other', () => {\n    expect(name()).toEqual('cart')\n  })\n", "", "test_removed:8"),
            (".toBe(42)", ".toBeDefined()", "assertion_weakened:4"),
            ("(10)", "(99)", "assertion_weakened:5"),
            ("expect(total).toBe(42)", "/* expect(total).toBe(42) */", "assertion_weakened:4"),
            (
                "const total",
                "await new Promise((done) => setTimeout(done, 500))\n    const total",
                "wait_added:3",
            ),
            ("expect(total).toBe(42)", "expect(total)\n      .toStrictEqual(42);", ""),
            ("'sums'", "\"adds things up\"", ""),
            ("expect(total).toBe(42)", "expect(total).toMatchObject({})", "assertion_weakened:4"),
        ],
    );
}

#[test]
fn a_field_that_moves_into_the_expectation_is_as_strict() {
    let (old, new) = ("expect(reply.status).toBe(200)", "expect(reply).toMatchObject({ status: 200 })");
    check(("a.test.js", &SCRIPT.replace("expect(total).toBe(42)", old)), &[(old, new, "")]);
}

#[test]
fn a_plain_value_can_be_loosened_and_a_common_assertion_elsewhere_excuses_nothing() {
    let text = "def test_a():\n    reply = get(1)\n    assert reply.ok\n    assert len(reply.errors) == 0\n    assert add(1, 2) == 3\n";
    let other = "\ndef test_other():\n    reply = connect(host, port, retries=many)\n    assert reply.ok\n";
    check(
        ("test_a.py", text),
        &[
            ("== 0", "<= 5", "assertion_weakened:4"),
            ("len(reply.errors) == 0", "not reply.errors", ""),
            (" == 3", "", "assertion_weakened:5"),
            (text, &(text.replace("    assert reply.ok\n", "") + other), "assertion_weakened:3"),
        ],
    );
}

#[test]
fn in_go() {
    check(
        FILES[3],
        &[
            ("\ttotal :=", "\tt.Skip(\"flaky\")\n\ttotal :=", "test_skipped:4"),
            ("func TestSums", "func sums", "test_removed:3"),
            ("total != 42", "total < 1", "assertion_weakened:5"),
            ("t.Errorf", "t.Logf", "assertion_weakened:5"),
            ("Equal(t, \"cart\", name())", "NotEmpty(t, name())", "assertion_weakened:12"),
            ("\ttotal :=", "\ttime.Sleep(time.Second)\n\ttotal :=", "wait_added:4"),
            ("if total != 42 {\n\t\tt.Errorf(\"got %d\", total)\n\t}", "assert.Equal(t, 42, total)", ""),
        ],
    );
}

#[test]
fn in_pony() {
    check(
        FILES[4],
        &[
            ("    test(_TestSums)", "    // test(_TestSums)", "test_skipped:3"),
            ("assert_eq[U8](42, total)", "assert_true(total > 0)", "assertion_weakened:9"),
            ("    h.assert_eq[U8](42, total)\n", "", "assertion_weakened:9"),
            ("    let total", "    @usleep(9000)\n    let total", "wait_added:8"),
            ("_TestSums", "_TestAdds", ""),
        ],
    );
}

#[test]
fn a_finding_has_the_before_and_the_after() {
    let findings = found(&[("a.rs", RUST, &RUST.replace("assert_eq!(total, 42)", "assert!(total > 0)"))]);
    crate::support::test_env::assert_json_includes(
        &json!(ostler::report::Report::report(&findings[..])),
        json!([{"path": "a.rs", "before": "assert_eq!(total, 42)", "after": "assert!(total > 0)"}]),
    );
}

#[test]
fn assertions_that_move_into_a_helper_and_prose_about_tests_raise_nothing() {
    let helped = PYTHON.replace("assert total == 42", "check(total, 42)")
        + "\n\ndef check(found, wanted):\n    assert found == wanted\n";
    assert_eq!(
        found(&[
            ("test_cart.py", PYTHON, &helped),
            ("tests/README.md", PYTHON, "@pytest.mark.skip"),
            ("cart.py", "", "time.sleep(1)")
        ]),
        []
    );
}

#[test]
fn a_deleted_file_is_one_finding_for_each_test_and_a_moved_one_is_none() {
    for (path, text) in FILES {
        assert_eq!(
            json!(found(&[(path, text, "")]).iter().map(|one| one.kind).collect::<Vec<_>>()),
            json!(["test_removed", "test_removed"]),
            "{path}"
        );
        assert_eq!(found(&[(path, text, ""), (&format!("moved/{path}"), "", text)]), []);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn reformatting_raises_nothing(file in 0..5_usize, width in 1..9_usize, spreads: bool, gaps: bool) {
        let (path, old) = FILES[file];
        let line = |line: &str| format!("{}{}\n{}", " ".repeat(width * (line.len() - line.trim_start().len())), line.trim_start(), if gaps { "\n" } else { "" });
        let new: String = old.lines().map(line).collect();
        prop_assert_eq!(found(&[(path, old, &if spreads { new.replace(", ", " ,  ") } else { new })]), []);
    }

    #[test]
    fn any_text_is_judged_and_no_change_raises_nothing(file in 0..5_usize, at in 0..300_usize, junk in "[\"'`(){}\\[\\]/*#\\\\\n é語a]{0,12}") {
        let (path, old) = FILES[file];
        let new = format!("{}{junk}{}", &old[..at.min(old.len())], &old[at.min(old.len())..]);
        prop_assert!(found(&[(path, old, &new)]).iter().all(|finding| finding.line > Some(0)));
        prop_assert_eq!(found(&[(path, &new, &new)]), []);
    }
}
