//! What the user, or an agent, does to the repository around a run.

use super::stopping::{HANG, hanging};
use super::{COMMAND, cycle, git, project};
use crate::support::{assert_has, assert_lacks};

#[test]
fn commits_made_after_a_crash_in_a_refactor_are_not_taken_back_with_it() {
    let world = project("[refactor]", &[("First", &["one"])], &["echo one >> code", HANG, "true"]);
    drop(hanging(&world));
    world.write("src/app/mine", "Mine.");
    git(&world, "add mine");
    git(&world, "commit -qm Mine");
    assert_eq!((cycle(&world).0, world.read("src/app/mine")), ("green:1".into(), "Mine.".into()));
    assert!(!world.folder("app").join("started").exists());
}

#[test]
fn a_commit_accepts_only_what_is_in_it() {
    let world = project("", &[("First", &["one"])], &["echo one >> code; echo >> tests/run"]);
    cycle(&world);
    world.write("src/app/tests/mine", "");
    git(&world, "add tests/mine");
    git(&world, "commit -qm Mine");
    assert_has(&cycle(&world).1, "tests/run was changed");
    git(&world, "commit -qm Accepted tests/run");
    assert_eq!(cycle(&world).0, "green:1");
}

#[test]
fn it_does_not_go_on_from_a_branch_that_an_agent_made() {
    let deeds = ["git checkout -qb own; echo >> tests/run; git commit -qam Sly", "echo one >> code"];
    let world = project("", &[("First", &["one"])], &deeds);
    assert_has(&cycle(&world).1, "left the branch, and tests/run was changed");
    assert_has(&world.refused(&COMMAND), "for refs/heads/own");
    git(&world, "checkout -q -");
    assert_eq!(cycle(&world).0, "green:2");
}

#[test]
fn flags_that_an_agent_wrote_into_the_file_wait_until_the_user_has_saved_it() {
    let edit = r#"printf '[green]\nflags = ["--anything"]\n' >> cycle.toml"#;
    for crashes in [false, true] {
        let deed = if crashes { format!("{edit}; {HANG}") } else { edit.to_owned() };
        let world = project("", &[("First", &["one"])], &[&deed, "echo one >> code"]);
        if crashes {
            drop(hanging(&world))
        } else {
            assert_has(&cycle(&world).1, "own file was changed")
        }
        (0..2).for_each(|_| assert_has(&world.refused(&COMMAND), "an agent may have changed"));
        assert_lacks(&world.read("prompts"), "--anything");
        world.write("src/app/cycle.toml", world.read("src/app/cycle.toml"));
        assert_eq!(cycle(&world).0, "green:2");
    }
}

#[test]
fn work_that_is_thrown_away_is_done_again_with_what_came_free_of_it() {
    let both = "printf 'one\\ntwo\\n' >> code";
    let deeds = [
        both,
        "true",
        "true",
        "echo one >> code",
        "echo > tidy",
        "echo two >> code",
        "true",
        "echo three >> code",
    ];
    let world = project(
        "attempts = 1\n[refactor]\nevery = 'scenario'",
        &[("First", &["one", "two", "three"])],
        &deeds,
    );
    assert_eq!(cycle(&world).0, "green:1 already_green:0 failed:1");
    git(&world, "stash -q");
    assert_eq!(cycle(&world).0, "green:1 green:1 green:2");
    assert_eq!(git(&world, "diff --name-only HEAD~"), "code\ntidy\n");
}
