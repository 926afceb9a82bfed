//! `verify` with the real pytest, cargo and node. These need those programs, so they run with `--ignored`.

use std::process::Command;

use ostler::system::{files, run};

use super::*;

/// The path of an interpreter that has pytest. A version manager's launcher would need the user's environment.
pub fn python() -> String {
    let path_of = |python: &str| {
        let output =
            Command::new(python).args(["-c", "import pytest, sys; print(sys.executable)"]).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    ["python3", "/usr/bin/python3"].into_iter().find_map(path_of).expect("this test needs pytest")
}

pub fn node() -> String {
    let mut node = Command::new(run::find("node").expect("this test needs node"));
    String::from_utf8(node.args(["-p", "process.execPath"]).output().unwrap().stdout)
        .unwrap()
        .trim()
        .to_owned()
}

#[test]
#[ignore = "needs pytest"]
fn pytest_tests_the_copy_despite_an_editable_install() {
    let env = TestEnv::new();
    let root = changed_project(
        &env,
        &[
            (".gitignore", ".venv\n"),
            ("src/calc/__init__.py", "def half(n):\n    return n // 2\n"),
            ("tests/test_half.py", "from calc import half\n\ndef test_even():\n    assert half(4) == 2\n"),
        ],
        &[
            ("src/calc/__init__.py", "def half(n):\n    return n / 2\n"),
            ("src/thirds.py", "def third(n):\n    return n / 3\n"),
            (
                "tests/test_third.py",
                "from thirds import third\n\ndef test_third():\n    assert third(9) == 3\n",
            ),
            (
                "tests/test_odd.py",
                "import pytest\nfrom calc import half\n\ndef test_odd():\n    assert half(3) == 1.5\n\n\
                 def test_zero():\n    assert not half(0)\n\n@pytest.mark.skip\ndef test_later():\n    assert half(1)\n",
            ),
        ],
    );
    let venv = ["-m", "venv", "--without-pip", "--system-site-packages", ".venv"];
    assert!(env.program(&python()).args(venv).current_dir(&root).status().unwrap().success());
    // This file is what `pip install -e` writes.
    env.write(
        files::entries(&root.join(".venv/lib"))[0].join("site-packages/calc.pth"),
        root.join("src").to_str().unwrap(),
    );
    let found = Command::new(python())
        .args(["-c", "import pytest; print(pytest.__path__[0] + '/..')"])
        .output()
        .unwrap();
    env.write(files::entries(&root.join(".venv/lib"))[0].join("site-packages/pytest.pth"), found.stdout);
    configure(&env, "app", &["~/src/app/.venv/bin/python", "-m", "pytest", "-x", "-q"], "");
    let report = verify(&env, &REPO).1;
    assert_eq!(
        results(&report),
        ["test_later not_run", "test_odd failed", "test_third broken", "test_zero passed"],
        "{report:#}"
    );
    assert_eq!((&report["passed"], &report["stale"]), (&4.into(), &false.into()));
}

#[test]
#[ignore = "builds with cargo"]
fn cargo_tests_inside_source_files_run_on_the_old_code_in_a_build_folder_of_their_own() {
    const OLD: &str = "pub fn half(n: i32) -> i32 {\n    n / 3\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn exists() {}\n}\n";
    const NEW: &str = "pub fn half(n: i32) -> i32 {
    n / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exists() {}

    #[test]
    fn halves_six() {
        assert_eq!(half(6), 3);
    }

    #[test]
    fn doubles() {
        assert!(double(4) > 7);
    }
}

/// ```
/// assert_eq!(calc::double(1), 2);
/// ```
pub fn double(n: i32) -> i32 {
    n * 2
}
";
    let env = TestEnv::new();
    let manifest = ("Cargo.toml", "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    let hollow = ("tests/zero.rs", "#[test]\nfn zero_stays() {\n    assert!(calc::half(0) == 0);\n}\n");
    changed_project(&env, &[manifest, ("src/lib.rs", OLD)], &[("src/lib.rs", NEW), hollow]);
    env.write(".cargo/config.toml", "[build]\ntarget-dir = \"shared\"\n");
    let path = format!("PATH={}:/usr/bin:/bin", Path::new(env!("CARGO")).parent().unwrap().display());
    // The marker is written at the end of each run, and the first is the one in the user's tree.
    configure(
        &env,
        "app",
        &["env", &path, "sh", "-c", "cargo test --no-fail-fast; s=$?; mkdir -p ~/marker; exit $s"],
        "",
    );
    let report = verify(&env, &REPO).1;
    let wanted =
        ["an example in the source out_of_reach", "doubles broken", "halves_six failed", "zero_stays passed"];
    assert_eq!(results(&report), wanted, "{report:#}");
    assert_eq!(report["stale"], false);
    assert!(env.home.join("shared/debug").exists());
    assert_eq!(env.program("find").args(["shared", "-newer", "marker"]).output().unwrap().stdout, b"");
}

#[test]
#[ignore = "needs node"]
fn node_tests_the_copy_of_a_workspace_package_with_the_installed_ones() {
    const TESTS: &str = "const test = require('node:test');
const assert = require('node:assert');
const { half } = require('@app/calc');

test('halves', () => {
  assert.equal(half(0), require('zero'));
});

test('halves an odd number', () => {
  assert.strictEqual(half(3), 1.5);
});
";
    let env = TestEnv::new();
    changed_project(
        &env,
        &[(".gitignore", "node_modules\n"), ("packages/calc/index.js", "exports.half = (n) => n >> 1;\n")],
        &[
            ("node_modules/zero/index.js", "module.exports = 0;\n"),
            ("packages/calc/index.js", "exports.half = (n) => n / 2;\n"),
            ("packages/calc/third.js", "module.exports = (n) => n / 3;\n"),
            ("half.test.js", TESTS),
            (
                "third.test.js",
                "const third = require('@app/calc/third');\nconst test = require('node:test');\ntest('thirds', () => { third(3); });\n",
            ),
        ],
    );
    env.link("src/app/node_modules/@app/calc", "src/app/packages/calc");
    configure(&env, "app", &[&node(), "--test"], "");
    let report = verify(&env, &REPO).1;
    assert_eq!(
        results(&report),
        ["halves an odd number failed", "halves passed", "thirds broken"],
        "{report:#}"
    );
}
