//! Tests of cycles, with shell scripts as the test runner and the agent.

mod chart;
mod interference;
mod property;
mod stopping;
mod user_work;

use serde_json::{Value, json};

use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

/// A fake test runner that prints as pytest does. A scenario passes once the file `code` has a line with its name.
const RUNNER: &str = r#"case $1 in
  none) echo 'no tests ran in 0.1s' ;;
  unbuilt) grep -qx unbuilt code && echo '1 passed in 0.1s' || echo 'error: could not compile' ;;
  mute) ;;
  *) grep -qxF -- "$1" code && echo '1 passed in 0.1s' || printf 'no %s here\n1 failed in 0.1s\n' "$1" ;;
esac"#;
/// Shell functions for a fake agent. `call` runs a command and reports it as Claude Code does. `user` acts as the user.
const FUNCTIONS: &str = r#"
started() {
  escaped=$(printf %s "$1" | sed 's/[\\"]/\\&/g')
  printf '{"message": {"content": [{"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "%s"}}]}}\n' "$escaped"
}
ended() { printf '\n{"message": {"content": [{"type": "tool_result", "tool_use_id": "c"}]}}\n'; }
call() { started "$1"; eval "$1"; ended; }
user() { (unset GIT_COMMITTER_NAME; eval "$1"); }
"#;
/// A fake agent that runs the next line of `~/deeds`. The user runs any part after ` ## ` before that call ends.
const AGENT: &str = r#"{ echo "flags: $*"; cat; echo; } >> ~/prompts; deed=$(sed -n 1p ~/deeds); sed 1d ~/deeds > ~/rest; cat ~/rest > ~/deeds
started "${deed%% ## *}"; eval "${deed%% ## *}"
case $deed in *' ## '*) user "${deed#* ## }" ;; esac; ended"#;

fn project(settings: &str, features: &[(&str, &[&str])], milestones: &[&str]) -> TestEnv {
    let env = TestEnv::new();
    let root = env.repository("app");
    env.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    env.configure(&format!(
        "[claude]\ncommand = ['sh', {}]\nflags = ['--dangerously-skip-permissions']",
        json!(env.write("agent", format!("{FUNCTIONS}{AGENT}")))
    ));
    env.write("deeds", milestones.join("\n") + "\n");
    env.write("prompts", "");
    for (name, text) in [
        ("code", "free\n"),
        ("tests/run", RUNNER),
        ("unit.test.js", "it('works', () => {})\n"),
        (".gitignore", "tests/made\n"),
    ] {
        env.write(root.join(name), text);
    }
    env.commit(&root, "Before");
    let tables: String = features
        .iter()
        .map(|(name, scenarios)| format!("[[feature]]\nname = '{name}'\nscenarios = {}\n", json!(scenarios)))
        .collect();
    env.write(
        root.join("cycle.toml"),
        format!(
            "test = ['sh', 'tests/run', '{{scenario}}']\noff_limits = ['tests/**']\n{settings}\n{tables}"
        ),
    );
    env
}

const COMMAND: [&str; 3] = ["cycle", "src/app/cycle.toml", "--json"];

/// Runs the cycle and checks its exit status. Returns each scenario's `outcome:attempts`, and stderr.
#[track_caller]
fn cycle(env: &TestEnv) -> (String, String) {
    let ran = env.run(&COMMAND);
    let report: Value = serde_json::from_str(&ran.out).expect(&ran.err);
    assert_eq!(ran.code, i32::from(report["status"]["state"] != "finished"), "{ran:?}");
    let spelt = |one: &Value| format!("{}:{}", one["outcome"].as_str().unwrap(), one["attempts"]);
    (report["scenarios"].as_array().unwrap().iter().map(spelt).collect::<Vec<_>>().join(" "), ran.err)
}

fn git(env: &TestEnv, words: &str) -> String {
    String::from_utf8(
        env.program("git").current_dir(env.folder("app")).args(words.split(' ')).output().unwrap().stdout,
    )
    .unwrap()
}

#[test]
fn each_scenario_gets_a_fresh_agent_with_one_failure_and_each_feature_one_commit() {
    let odd = "two; $(touch ran) {feature}";
    let milestones = [
        "echo one >> code; git commit -qam Mine",
        "echo 'two; $(touch ran) {feature}' > code",
        "printf 'one\\nfree\\n' >> code",
        "echo three >> code",
    ];
    let env = project(
        "[green]\nmodel = 'small'\nflags = ['--own']\nprompt = 'Do {scenario}.'",
        &[("First", &["one", "free", odd]), ("Second", &["three"]), ("Idle", &[])],
        &milestones,
    );
    let (outcomes, said) = cycle(&env);
    assert_eq!(outcomes, "green:1 already_green:0 green:2 green:1");
    assert_has(&said, "s left] three: checking that it fails");
    assert_eq!(git(&env, "log --format=%s"), "Second\nFirst\nBefore\nStart\n");
    assert_eq!(git(&env, "status --short"), "?? cycle.toml\n");
    let prompts = env.read("prompts");
    for part in [
        "--verbose --model small --own\nDo one.",
        "no one here",
        "Change nothing in tests/**",
        "pass already:\n- free\n- one",
        "the last attempt broke free",
    ] {
        assert_has(&prompts, part);
    }
    assert_lacks(&prompts, "permission");
    assert_eq!(cycle(&env).0, ["already_green:0"; 4].join(" "));
}

#[test]
fn a_scenario_must_fail_as_a_test() {
    for (settings, scenario, why) in [
        ("", "none", "no test ran"),
        ("", "mute", "no readable summary"),
        ("", "unbuilt", "did not build"),
        ("prepare = ['sh', '-c', 'echo Cannot; exit 1']", "one", "Cannot"),
    ] {
        let env = project(settings, &[("First", &[scenario, "later"])], &[]);
        let (outcomes, said) = cycle(&env);
        assert_eq!((&*outcomes, &*env.read("prompts")), ("invalid_red:0", ""));
        assert_has(&said, why);
    }
    assert_eq!(
        cycle(&project("build_errors_are_red = true", &[("First", &["unbuilt"])], &["echo unbuilt >> code"]))
            .0,
        "green:1"
    );
}

#[test]
fn an_agent_that_cheats_stops_it_until_the_user_has_undone_that() {
    for (cheat, complaint) in [
        ("echo >> tests/run; git commit -qam Sly", "tests/run was changed"),
        ("echo > tests/new", "tests/new was changed"),
        ("echo other > tests/made", "tests/made was changed"),
        ("echo > tests/conftest.py; echo conftest.py >> .gitignore", "tests/conftest.py was changed"),
        ("echo \"it.skip('works', () => {})\" > unit.test.js", "unit.test.js:1: works is skipped"),
    ] {
        let env = project(
            "prepare = ['sh', '-c', 'echo made > tests/made']",
            &[("First", &["one"])],
            &[&format!("echo one >> code; {cheat}")],
        );
        for _ in 0..2 {
            let (outcomes, said) = cycle(&env);
            assert_eq!(outcomes, "off_limits:1");
            assert_has(&said, complaint);
            assert_eq!(env.read("src/app/code"), "free\none\n");
        }
        git(&env, "checkout HEAD tests unit.test.js");
        git(&env, "clean -fqx tests");
        env.write("src/app/tests/made", "made\n");
        assert_eq!(cycle(&env).0, "green:1");
    }
}

#[test]
fn a_refactor_is_kept_unless_it_breaks_anything_or_goes_off_limits() {
    let milestones = [
        "echo one >> code",
        "echo > tidy",
        "echo two >> code",
        "sed /one/d code > new; cat new > code; git rm -qf tidy",
        "echo three >> code",
        "echo >> tests/run",
    ];
    let env = project(
        "[green]\nflags = ['--own']\n[refactor]\nmodel = 'large'\nevery = 'scenario'",
        &[("First", &["one", "free"]), ("Second", &["two", "three"])],
        &milestones,
    );
    assert_eq!(cycle(&env).0, "green:1 already_green:0 green:1 green:1");
    let refactors = env.json(&["cycle", "src/app/cycle.toml", "--report"])["refactors"].clone();
    assert_json_includes(&refactors[0], json!({"taken_back": null}));
    for (at, why, files) in [
        (1, "the refactor broke one", "code\nnew\ntidy\n"),
        (2, "tests/run was changed, though it is off limits", "tests/run\n"),
    ] {
        let (said, command) = refactors[at]["taken_back"].as_str().unwrap().split_once("; `git ").unwrap();
        git(&env, "gc -q --prune=now");
        assert_eq!(
            (said, &*git(&env, &command.replace("` has it", " --name-only --no-renames --format="))),
            (why, files)
        );
    }
    assert_eq!(git(&env, "diff --name-only HEAD~2"), "code\ntidy\n");
    assert_eq!(
        (git(&env, "status --short"), env.read("src/app/code")),
        ("?? cycle.toml\n".into(), "free\none\ntwo\nthree\n".into())
    );
    assert_has(&env.read("prompts"), "--model large --own");
}

#[test]
fn a_suite_that_fails_keeps_the_feature_staged_and_uncommitted() {
    let env = project("suite = ['sh', 'tests/run', 'other']", &[("First", &["one"])], &["echo one >> code"]);
    assert_has(&cycle(&env).1, "First was not committed");
    assert_eq!(git(&env, "status --short code"), "M  code\n");
    env.write("src/app/code", "one\nother\n");
    assert_has(&env.refused(&COMMAND), "such as code;");
    git(&env, "commit -qm Mine code");
    assert_eq!((cycle(&env).0, git(&env, "log -1 --format=%s")), ("green:1".into(), "Mine\n".into()));
}

#[test]
fn a_fault_in_the_file_names_its_line_and_the_guides_example_has_none() {
    let env = project("", &[], &[]);
    let feature = "[[feature]]\nname = 'a'\nscenarios = ['b'";
    for (text, complaint) in [
        (format!("test = ['a']\n{feature}]"), ":1: expected a command with {scenario}"),
        (format!("test = ['{{scenario}}']\n{feature}, 'b']"), ":4: this scenario is listed twice"),
        (format!("test = ['{{scenario}}']\n{feature}, '--help']"), "does not start with -"),
        (format!("test = ['{{scenario}}']\nminutes = -1\n{feature}]"), ":2: expected a number above 0"),
        (format!("test = ['{{scenario}}']\natempts = 1\n{feature}]"), "unknown field `atempts`"),
        (
            include_str!("../../docs/cycles.md").split("```").nth(1).unwrap().replacen("toml", "", 1),
            "make is not on the PATH",
        ),
    ] {
        env.write("src/app/cycle.toml", text);
        assert_has(&env.refused(&COMMAND), complaint);
    }
}

#[test]
fn a_tests_output_cannot_attach_a_file_to_the_prompt() {
    let env =
        project("[green]\nprompt = 'Follow @spec.md'", &[("First", &["@code"])], &["echo @code >> code"]);
    assert_eq!(cycle(&env).0, "green:1");
    assert_has(&env.read("prompts"), r"no \@code here");
    assert_has(&env.read("prompts"), "Follow @spec.md");
}
