//! Tests of the `checkpoint` commands that agents run.

use serde_json::json;

use super::{FILE, PLAN, SUBMIT_PLAN, planned};
use crate::support::assert_has;
use crate::support::hook::hook_output;
use crate::support::test_env::{OSTLER, TestEnv, assert_json_includes};

#[test]
fn a_plan_is_printed_with_its_hash_and_nothing_is_written() {
    let env = TestEnv::new();
    env.write(FILE, "# A\n");
    env.configure("not toml");
    let printed = env.ok(&["checkpoint", "plan", FILE]);
    for part in
        ["/home/src/app/PLAN.md\n", "title A\n", &ostler::domain::identity::digest("# A\n"), "end your turn"]
    {
        assert_has(&printed, part);
    }
    assert!(!env.home.join(".local").exists());
}

#[test]
fn a_wrong_call_says_how_to_correct_it() {
    let env = TestEnv::new();
    env.write("empty.md", "\n");
    for (words, code, advice) in [
        (&["plan", "gone.md"][..], 1, "write it as a Markdown file"),
        (&["plan", "empty.md"], 1, "write the plan in it first"),
        (&["review", "tests", "--findings", "1"], 2, "plan, code"),
        (&["review", "code"], 2, "--findings <N>"),
        (&["dispute", "--finding", "A", "--because", " "], 2, "the text is empty"),
        (&["skip-review"], 2, "--because <TEXT>"),
    ] {
        let ran = env.run(&[&["checkpoint"], words].concat());
        assert_eq!(ran.code, code, "{ran:?}");
        assert_has(&ran.err, advice);
    }
}

#[test]
fn only_a_command_that_stands_alone_becomes_a_dialog() {
    let (env, session) = planned();
    env.write("src/app/bin/ostler", "#!/bin/sh");
    let verdict = |command: &str, mut fields: serde_json::Value| {
        (fields["tool_name"], fields["tool_input"], fields["tool_use_id"]) =
            (json!("Bash"), json!({"command": command}), json!("call"));
        hook_output(&env, &session.hook_payload("PreToolUse", fields))["permissionDecision"]
            .as_str()
            .unwrap_or("nothing")
            .to_owned()
    };
    for (command, wanted) in [
        (SUBMIT_PLAN, "ask"),
        ("ostler checkpoint plan ~/src/app/'PLAN.md' 2>&1", "ask"),
        (&format!("{OSTLER} checkpoint skip-review --because \"a; b\""), "ask"),
        ("ostler checkpoint dispute --finding '$(a) `b`\n&& c' --because=d", "ask"),
        ("ostler checkpoint plan gone.md", "allow"),
        ("ostler checkpoint review code --findings 0", "allow"),
        ("ostler checkpoint review code --findings 0 && git push", "nothing"),
        ("bin/ostler checkpoint review code --findings 0", "nothing"),
        ("echo ostler checkpoint plan PLAN.md", "nothing"),
        ("bin/ostler checkpoint plan PLAN.md", "deny"),
        ("ostler checkpoint skip-review --because \"$(git push)\"", "deny"),
        ("ostler checkpoint skip-review --because \"`git push`\"", "deny"),
    ] {
        assert_eq!(verdict(command, json!({})), wanted, "{command}");
    }
    for form in [
        "_ && x",
        "cd a; _",
        "_\nx",
        "_ | x",
        "_ > x",
        "_ &",
        "(_)",
        "PATH=bin _",
        "env _",
        "_ <(x)",
        "_ <<E\nx\nE",
    ] {
        assert_eq!(verdict(&form.replace('_', SUBMIT_PLAN), json!({})), "deny", "{form}");
    }
    assert_eq!(verdict(SUBMIT_PLAN, json!({"agent_id": "helper"})), "deny");
}

#[test]
fn a_mention_or_a_command_that_never_ran_reports_nothing() {
    let (env, mut session) = planned();
    let report = "ostler checkpoint review code --findings 2";
    let printed = env.ok(&report.split(' ').skip(1).collect::<Vec<_>>());
    session.shell(&format!("echo '{report}'; cat log"), &printed).unwrap();
    session.shell(&format!("false && {report} || true"), "").unwrap();
    session.run("Read", json!({"file_path": "notes.md"}), &format!("{report}\n{printed}")).unwrap();
    let call = session.call("Bash", json!({"command": SUBMIT_PLAN})).unwrap();
    session.refuse(&call, "Exit code 1").unwrap();
    assert_json_includes(&env.only(), json!({"reviews": [], "plans": []}));
    session.shell("git add . && ostler checkpoint review code --findings $N", &printed).unwrap();
    assert_json_includes(&env.only(), json!({"reviews": [{"of": "code", "findings": 2}]}));
}

#[test]
fn with_no_hook_the_ask_waits_for_a_message_and_an_ordinary_prompt_approves_nothing() {
    let (env, mut session) = planned();
    let (call, _) = session.ask("Bash", json!({"command": SUBMIT_PLAN})).unwrap();
    assert_json_includes(&env.json(&["inbox"])["decisions"], json!([{"kind": "permission"}]));
    session.result(&call, &env.ok(&["checkpoint", "plan", FILE]), json!({})).unwrap();
    session.finish("I wait for your answer.").unwrap();
    assert_json_includes(
        &env.only(),
        json!({"state": "waiting", "phase": "approval", "plans": [{"title": "Cache it", "status": "pending"}]}),
    );
    assert_json_includes(
        &env.json(&["inbox"])["decisions"],
        json!([{"kind": "plan", "review": "never reviewed", "request": {"text": PLAN}}]),
    );
}

#[test]
fn setup_teaches_both_agents_in_a_few_words_and_takes_that_out_again() {
    let env = TestEnv::new();
    env.write(".codex/config.toml", "");
    env.ok(&["setup", "--yes"]);
    for agent in ["claude", "codex"] {
        let listing = env.json(&["instructions", "list", "--agent", agent]);
        assert_json_includes(
            &listing,
            json!({"skills": [{"name": "ostler", "load": "always"}], "warnings": []}),
        );
        assert!(listing["skills"][0]["listed"].as_u64().unwrap() < 150);
    }
    assert!(env.home.join(".claude/skills/ostler/bin/ostler").is_file());
    env.ok(&["setup", "--remove", "--yes"]);
    assert_eq!(env.home.join(".codex").read_dir().unwrap().count(), 1);
}
