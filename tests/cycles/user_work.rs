//! Tests that a cycle tells its own changes from the user's commits and edits, and leaves the user's alone.

use ostler::system::process;
use serde_json::Value;

use super::stopping::{HANG, hanging};
use super::{COMMAND, cycle, git, project};
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

const ONE: [(&str, &[&str]); 1] = [("First", &["one"])];

fn subjects(env: &TestEnv) -> String {
    git(env, "log --format=%s").replace('\n', " ")
}

fn committed(env: &TestEnv) -> String {
    git(env, "show --name-only --no-renames --format=").replace('\n', " ")
}

#[test]
fn a_commit_and_a_file_that_the_user_makes_during_a_call_stay_theirs() {
    let user = "echo mine > notes; git add notes; git commit -qm Mine; echo TOKEN=1 > .env";
    let env = project("", &ONE, &[&format!("echo one >> code ## {user}")]);
    let (outcomes, said) = cycle(&env);
    assert_eq!((&*outcomes, &*subjects(&env)), ("interrupted:1", "Mine Before Start "));
    assert_has(&said, "the branch moved");
    assert_has(&said, "such as .env;");
    assert_has(&env.refused(&COMMAND), "such as .env;");
    env.write("src/app/.git/info/exclude", ".env");
    assert_eq!(cycle(&env).0, "green:1");
    assert_eq!((&*subjects(&env), &*committed(&env)), ("First Mine Before Start ", "code "));
}

#[test]
fn an_edit_that_no_call_accounts_for_stops_it() {
    for (agent, user, path) in [
        ("true", "echo mine >> code", "code"),
        ("cat unit.test.js", "echo // >> unit.test.js", "unit.test.js"),
        ("cargo fmt", "echo '// mine' >> unit.test.js", "unit.test.js"),
        ("rm -rf drafts", "mkdir drafts; echo mine > drafts/a", "drafts/a"),
        ("true", "git rm -q unit.test.js", "unit.test.js"),
        ("true", "echo mine > a; git add a; find a -delete", "a"),
    ] {
        let env = project("", &ONE, &[&format!("echo one >> code; {agent} ## {user}")]);
        assert_has(&cycle(&env).1, &format!("such as {path};"));
        assert_eq!(subjects(&env), "Before Start ");
    }
}

#[test]
fn what_an_agent_writes_through_the_shell_is_committed() {
    for (milestone, files) in [
        ("for f in code; do sed -i s/free/one/ $f; done", "code "),
        ("sed s/free/one/ code > ~/new; cat ~/new > code", "code "),
        ("echo one >> code; git add code; echo more >> code", "code "),
        ("echo one >> code; git stash -q; git stash pop -q", "code "),
        ("echo one >> code; mkdir a; cd a; echo b > 'b c'", "a/b c code "),
        ("echo one >> code; sed -i s/works/runs/ *.txt", "code other.txt "),
        ("echo one >> code; git mv other.txt moved.txt", "code moved.txt other.txt "),
        ("{ echo one; echo two; } >> code", "code "),
        ("echo one >> code; sh generate", "code made "),
        ("fmt() { sh ~/indent; }; echo one >> code; fmt", "code other.txt "),
    ] {
        let env = project("", &ONE, &[milestone]);
        env.write("indent", "sed -i 's/^/  /' other.txt");
        env.write("src/app/other.txt", "works\n");
        env.write("src/app/generate", "git --version > made");
        env.commit(&env.folder("app"), "More");
        assert_eq!((&*cycle(&env).0, &*committed(&env)), ("green:1", files), "{milestone}");
    }
}

#[test]
fn prepare_owns_the_test_that_it_generates_and_nothing_else() {
    let env = project("prepare = ['sh', '-c', 'sh ~/make']", &ONE, &["echo one >> code"]);
    env.write("make", "echo one > tests/generated; echo mine > tests/draft; : > ~/make");
    assert_has(&cycle(&env).1, "such as tests/draft;");
    git(&env, "stash -qu -- tests/draft");
    assert_eq!((&*cycle(&env).0, &*committed(&env)), ("green:1", "code tests/generated "));
}

#[test]
fn an_agents_commit_stays_once_it_is_pushed_or_built_on() {
    for (user, log) in [
        ("git update-ref refs/remotes/origin/main HEAD", "Agent Before Start "),
        ("git commit -q --allow-empty -m Mine", "Mine Agent Before Start "),
        ("git commit -q --amend -m Mine", "Mine Before Start "),
    ] {
        let env = project("", &ONE, &[&format!("echo one >> code; git commit -qam Agent ## {user}")]);
        assert_has(&cycle(&env).1, "the agent moved the branch");
        assert_eq!(cycle(&env).0, "already_green:1");
        assert_eq!(subjects(&env), log);
    }
}

#[test]
fn edits_after_a_crash_are_not_taken_back_with_the_refactor() {
    let env = project("[refactor]", &ONE, &["echo one >> code", HANG, "true"]);
    let (child, command) = hanging(&env);
    drop(child);
    crate::support::until("the command's end", || process::running(command), Option::is_none);
    env.write("src/app/started", "half\nmine\n");
    env.write("src/app/new", "mine\n");
    assert_has(&env.refused(&COMMAND), "such as new, started;");
    git(&env, "add new started");
    git(&env, "commit -qm Mine new started");
    assert_eq!(cycle(&env).0, "green:1");
    assert_eq!((&*env.read("src/app/started"), &*committed(&env)), ("half\nmine\n", "code "));
}

#[test]
fn what_the_user_stages_while_a_commit_hook_runs_stays_out_of_the_commit() {
    let env = project("", &ONE, &["echo one >> code"]);
    let hook = env
        .write("src/app/.git/hooks/pre-commit", "#!/bin/sh\nunset GIT_INDEX_FILE; echo > mine; git add mine");
    std::fs::set_permissions(hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    cycle(&env);
    assert_eq!((&*committed(&env), &*git(&env, "status -suno")), ("code ", "A  mine\n"));
}

#[test]
fn a_run_that_an_earlier_release_stopped_goes_on_once_its_changes_are_committed() {
    let env = project("attempts = 1", &ONE, &["echo half >> code", "echo one >> code"]);
    cycle(&env);
    // The earlier release listed the changed paths in the store, and did not record who changed them.
    std::fs::remove_file(env.folder("app").join(".git/ostler-changes.json")).unwrap();
    let folder = ostler::store::Folder(env.config().engine.state.clone());
    let (mut store, file) =
        (ostler::store::Store::open(&folder).unwrap(), env.folder("app").join("cycle.toml"));
    let mut resume_point: Value = serde_json::from_str(&store.resume_point(&file).unwrap().unwrap()).unwrap();
    resume_point["left"] = ["code"].into();
    let run = store.runs(&file).unwrap().remove(0);
    store.keep_run(&run, &resume_point.to_string(), run.since).unwrap();
    assert_has(&env.refused(&COMMAND), "such as code;");
    git(&env, "commit -qm Mine code");
    let (outcomes, said) = cycle(&env);
    assert_eq!(outcomes, "green:2");
    assert_lacks(&said, "took back");
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_ends_with_its_agent_but_not_with_prepare() {
    let daemon = |name: &str| format!("bash -c \"set -m; sleep 600 & echo \\$! > ~/{name}\"");
    let env = project(
        "prepare = ['sh', '-c', 'sh ~/serve']",
        &ONE,
        &[&format!("echo one >> code; {}", daemon("left"))],
    );
    env.write("serve", daemon("server"));
    assert_eq!(cycle(&env).0, "green:1");
    let [left, server] = ["left", "server"].map(|name| env.read(name).trim().parse::<u32>().unwrap());
    let alive =
        [left, server].map(|pid| process::Handle::open(pid).map(|handle| handle.terminate()).is_some());
    assert_eq!(alive, [false, true]);
}
