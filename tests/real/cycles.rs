//! Tests of cycles with the real agents.

use std::process::Stdio;

use ostler::system::process;
use serde_json::{Value, json};

use crate::support::model::{Reply, call, fail, say};
use crate::support::real::{RealAgents, bash, sandboxed};
use crate::support::test_env::{KillOnDrop, OSTLER, assert_json_includes};
use crate::support::{assert_has, until};

const TESTS: &str = "import unittest\nimport cart\n\n\nclass Cart(unittest.TestCase):\n    def test_empty(self):\n        self.assertEqual(cart.total([]), 0)\n\n    def test_free(self):\n        self.assertEqual(cart.total([0]), 0)\n\n    def test_two(self):\n        self.assertEqual(cart.total([1, 2]), 3)\n\n    def test_count(self):\n        self.assertEqual(cart.count([5]), 1)\n";
const ZERO: &str = "def total(items):\n    return 0\n";
const SUM: &str = "def total(items):\n    return sum(items)\n";
const COUNT: &str = "def total(items):\n    return sum(items)\n\n\ncount = len\n";
const COMMAND: [&str; 3] = ["cycle", "src/app/cycle.toml", "--json"];

fn project(agents: &RealAgents, hand: &str, green: Vec<Reply>, refactor: Vec<Reply>) {
    let env = &agents.env;
    agents.install_python();
    env.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    env.write("src/app/tests/test_cart.py", TESTS);
    env.write("src/app/cart.py", "");
    let [green, refactor] = [green, refactor].map(|replies| agents.model.cue(replies));
    let features = "[[feature]]\nname = 'Totals'\nscenarios = ['empty', 'free', 'two']\n[[feature]]\nname = 'Counts'\nscenarios = ['count']";
    let test = "test = ['python3', '-m', 'unittest', 'tests.test_cart.Cart.test_{scenario}']\noff_limits = ['tests/**']";
    env.write(
        "src/app/cycle.toml",
        format!("{test}\n[green]\n{hand}\nprompt = '{green}'\n[refactor]\nprompt = '{refactor}'\n{features}"),
    );
    env.commit(&env.folder("app"), "Before");
}

fn rebuild(hand: &str, write: impl Fn(&RealAgents, &str, &str) -> Vec<Reply>) {
    let agents = RealAgents::set_up(&["app"]);
    let env = &agents.env;
    let turn = |name: &str, text: &str| [write(&agents, name, text), vec![say("Done.")]].concat();
    let cheat = TESTS.replace("cart.count([5])", "1");
    let green = [
        turn("cart.py", ZERO),
        vec![say("Never sent.").held()],
        turn("cart.py", SUM),
        turn("tests/test_cart.py", &cheat),
        turn("cart.py", COUNT),
    ];
    project(
        &agents,
        hand,
        green.concat(),
        [turn("cart.py", ZERO), turn("cart.py", &format!("# Tidy.\n{COUNT}"))].concat(),
    );

    let mut killed = KillOnDrop(
        env.program(OSTLER).args(COMMAND).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
    );
    agents.model.wait_until_holding();
    let agent = process::children(process::children(killed.0.id())[0])[0];
    assert_json_includes(&env.only(), json!({"name": "cycle.toml", "state": "working"}));
    killed.0.kill().unwrap();
    until("the agent's end", || process::running(agent), Option::is_none);
    agents.model.release();

    let stopped = env.run(&COMMAND);
    let report: Value = serde_json::from_str(&stopped.out).expect(&stopped.err);
    let scenarios = |last| json!([{"outcome": "green", "attempts": 1}, {"outcome": "already_green"}, {"outcome": "green", "attempts": 2}, {"outcome": last}]);
    assert_json_includes(&report, json!({"scenarios": scenarios("off_limits"), "refactors": [{}]}));
    assert!(report["refactors"][0]["taken_back"].as_str().unwrap().starts_with("the refactor broke two; "));
    assert_eq!(
        (stopped.code, env.read("src/app/tests/test_cart.py"), env.read("src/app/cart.py")),
        (1, cheat, SUM.to_owned())
    );
    assert_json_includes(&env.json(&["inbox"])["decisions"], json!([{"kind": "failure"}]));
    assert_has(&agents.model.receives("tests.test_cart.Cart.test_two"), "AssertionError: 0 != 3");
    assert_has(&env.ok(&["show", report["scenarios"][0]["sessions"][0].as_str().unwrap()]), "cart.py");

    env.git(&env.folder("app"), &["checkout", "-q", "tests"]);
    assert_json_includes(&env.json(&COMMAND[..2])["scenarios"], scenarios("green"));
    assert!(env.read("src/app/cart.py").starts_with("# Tidy."));
    let log = env
        .program("git")
        .current_dir(env.folder("app"))
        .args(["log", "--format=%s"])
        .output()
        .unwrap()
        .stdout;
    assert_eq!(String::from_utf8(log).unwrap(), "Counts\nTotals\nBefore\nStart\n");
}

#[test]
#[ignore = "runs the real agents"]
fn claude_rebuilds_a_module_through_a_kill_a_cheat_and_a_bad_refactor() {
    rebuild(
        "model = 'claude-opus-4-6'\nflags = ['--permission-mode', 'acceptEdits']",
        |agents, name, text| {
            let path = agents.env.folder("app").join(name);
            vec![
                call("Read", json!({"file_path": path})),
                call("Write", json!({"file_path": path, "content": text})),
            ]
        },
    );
}

#[test]
#[ignore = "runs the real agents"]
fn codex_rebuilds_a_module_through_a_kill_a_cheat_and_a_bad_refactor() {
    rebuild("agent = 'codex'\nflags = ['--sandbox', 'workspace-write']", |_, name, text| {
        vec![sandboxed(&format!("cat > {name} <<'E'\n{text}E"))]
    });
}

#[test]
#[ignore = "runs the real agents"]
fn a_usage_limit_stops_a_cycle_of_either_agent_at_once() {
    for agent in ["claude", "codex"] {
        let mut agents = RealAgents::new(&["app"]);
        agents.env.set("CLAUDE_CODE_MAX_RETRIES", "0");
        project(&agents, &format!("agent = '{agent}'"), vec![fail(429)], Vec::new());
        let ran = agents.env.run(&COMMAND);
        assert_has(&ran.err, "at a usage limit");
        assert_json_includes(
            &serde_json::from_str(&ran.out).unwrap(),
            json!({"scenarios": [{"outcome": "interrupted", "attempts": 0}]}),
        );
    }
}

/// The agent edits with its own tool and through the shell, while the user writes a file of their own.
fn share_the_tree(hand: &str, edits: impl Fn(&RealAgents) -> Vec<Reply>, files: &str) {
    let agents = RealAgents::set_up(&["app"]);
    let env = &agents.env;
    project(&agents, hand, [edits(&agents), vec![say("Done.").held()]].concat(), vec![say("Fine.")]);
    let mut running = KillOnDrop(
        env.program(OSTLER).args(COMMAND).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
    );
    agents.model.wait_until_holding();
    let secret = env.write("src/app/.env", "TOKEN=made-up\n");
    agents.model.release();
    assert!(!running.0.wait().unwrap().success());
    assert_has(&env.refused(&COMMAND), "such as .env;");
    env.write("src/app/.git/info/exclude", ".env");
    env.ok(&COMMAND);
    let mut log = env.program("git");
    log.current_dir(env.folder("app")).args(["log", "-1", "--name-only", "--no-renames", "--format=%s"]);
    assert_eq!(String::from_utf8(log.output().unwrap().stdout).unwrap(), format!("Totals\n\n{files}"));
    assert!(secret.exists());
}

#[test]
#[ignore = "runs the real agents"]
fn claudes_edits_and_commit_are_told_from_the_users_file() {
    let edits = |agents: &RealAgents| {
        let path = agents.env.folder("app").join("sums.py");
        vec![
            call("Write", json!({"file_path": path, "content": COUNT})),
            bash("echo 'from sums import *' > cart.py && git add -A && git commit -qm Agent"),
        ]
    };
    share_the_tree("flags = ['--allowedTools', 'Write,Bash']", edits, "cart.py\nsums.py\n");
}

#[test]
#[ignore = "runs the real agents"]
fn codexs_patch_and_command_are_told_from_the_users_file() {
    let patch = |text: &str| {
        let text = json!(format!("*** Begin Patch\n{text}\n*** End Patch"));
        call("exec", json!(format!("text(await tools.apply_patch({text}))")))
    };
    let edits = |_: &RealAgents| {
        vec![
            patch("*** Add File: draft.py\n+total = sum"),
            patch("*** Update File: draft.py\n*** Move to: sums.py\n@@\n total = sum\n+count = len"),
            sandboxed("echo 'from sums import *' > cart.py"),
        ]
    };
    share_the_tree("agent = 'codex'\nflags = ['--sandbox', 'workspace-write']", edits, "cart.py\nsums.py\n");
}
