//! Tests of cycles whose repository the user or an agent changes during or between runs.

use super::stopping::{HANG, hanging};
use super::{COMMAND, cycle, git, project};
use crate::support::{assert_has, assert_lacks};

#[test]
fn commits_made_after_a_crash_in_a_refactor_are_not_taken_back_with_it() {
    let env = project("[refactor]", &[("First", &["one"])], &["echo one >> code", HANG, "true"]);
    drop(hanging(&env));
    env.write("src/app/mine", "Mine.");
    git(&env, "add mine");
    git(&env, "commit -qm Mine");
    assert_eq!((cycle(&env).0, env.read("src/app/mine")), ("green:1".into(), "Mine.".into()));
    assert!(!env.folder("app").join("started").exists());
}

#[test]
fn a_commit_accepts_only_what_is_in_it() {
    let env = project("", &[("First", &["one"])], &["echo one >> code; echo >> tests/run"]);
    cycle(&env);
    env.write("src/app/tests/mine", "");
    git(&env, "add tests/mine");
    git(&env, "commit -qm Mine");
    assert_has(&cycle(&env).1, "tests/run was changed");
    git(&env, "commit -qm Accepted tests/run");
    assert_eq!(cycle(&env).0, "green:1");
}

#[test]
fn it_does_not_go_on_from_a_branch_that_an_agent_made() {
    let milestones = ["git checkout -qb own; echo >> tests/run; git commit -qam Sly", "echo one >> code"];
    let env = project("", &[("First", &["one"])], &milestones);
    assert_has(&cycle(&env).1, "left the branch, and tests/run was changed");
    assert_has(&env.refused(&COMMAND), "for refs/heads/own");
    git(&env, "checkout -q -");
    assert_eq!(cycle(&env).0, "green:2");
}

#[test]
fn flags_that_an_agent_wrote_into_the_file_wait_until_the_user_has_saved_it() {
    let edit = r#"printf '[green]\nflags = ["--anything"]\n' >> cycle.toml"#;
    for crashes in [false, true] {
        let milestone = if crashes { format!("{edit}; {HANG}") } else { edit.to_owned() };
        let env = project("", &[("First", &["one"])], &[&milestone, "echo one >> code"]);
        if crashes {
            drop(hanging(&env))
        } else {
            assert_has(&cycle(&env).1, "own file was changed")
        }
        (0..2).for_each(|_| assert_has(&env.refused(&COMMAND), "an agent may have changed"));
        assert_lacks(&env.read("prompts"), "--anything");
        env.write("src/app/cycle.toml", env.read("src/app/cycle.toml"));
        assert_eq!(cycle(&env).0, "green:2");
    }
}

#[test]
fn work_that_is_thrown_away_is_done_again_with_what_came_free_of_it() {
    let both = "printf 'one\\ntwo\\n' >> code";
    let milestones = [
        both,
        "true",
        "true",
        "echo one >> code",
        "echo > tidy",
        "echo two >> code",
        "true",
        "echo three >> code",
    ];
    let env = project(
        "attempts = 1\n[refactor]\nevery = 'scenario'",
        &[("First", &["one", "two", "three"])],
        &milestones,
    );
    assert_eq!(cycle(&env).0, "green:1 already_green:0 failed:1");
    git(&env, "stash -q");
    assert_eq!(cycle(&env).0, "green:1 green:1 green:2");
    assert_eq!(git(&env, "diff --name-only HEAD~"), "code\ntidy\n");
}
