//! A cycle leaves the user's commits and edits alone, and still knows its own.

use ostler::system::process;
use serde_json::Value;

use super::stopping::{HANG, hanging};
use super::{COMMAND, cycle, git, project};
use crate::support::world::World;
use crate::support::{assert_has, assert_lacks};

const ONE: [(&str, &[&str]); 1] = [("First", &["one"])];

fn subjects(world: &World) -> String {
    git(world, "log --format=%s").replace('\n', " ")
}

fn committed(world: &World) -> String {
    git(world, "show --name-only --no-renames --format=").replace('\n', " ")
}

#[test]
fn a_commit_and_a_file_that_the_user_makes_during_a_call_stay_theirs() {
    let user = "echo mine > notes; git add notes; git commit -qm Mine; echo TOKEN=1 > .env";
    let world = project("", &ONE, &[&format!("echo one >> code ## {user}")]);
    let (outcomes, said) = cycle(&world);
    assert_eq!((&*outcomes, &*subjects(&world)), ("interrupted:1", "Mine Before Start "));
    assert_has(&said, "the branch moved");
    assert_has(&said, "such as .env;");
    assert_has(&world.refused(&COMMAND), "such as .env;");
    world.write("src/app/.git/info/exclude", ".env");
    assert_eq!(cycle(&world).0, "green:1");
    assert_eq!((&*subjects(&world), &*committed(&world)), ("First Mine Before Start ", "code "));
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
        let world = project("", &ONE, &[&format!("echo one >> code; {agent} ## {user}")]);
        assert_has(&cycle(&world).1, &format!("such as {path};"));
        assert_eq!(subjects(&world), "Before Start ");
    }
}

#[test]
fn what_an_agent_writes_through_the_shell_is_committed() {
    for (deed, files) in [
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
        let world = project("", &ONE, &[deed]);
        world.write("indent", "sed -i 's/^/  /' other.txt");
        world.write("src/app/other.txt", "works\n");
        world.write("src/app/generate", "git --version > made");
        world.commit(&world.folder("app"), "More");
        assert_eq!((&*cycle(&world).0, &*committed(&world)), ("green:1", files), "{deed}");
    }
}

#[test]
fn prepare_owns_the_test_that_it_generates_and_nothing_else() {
    let world = project("prepare = ['sh', '-c', 'sh ~/make']", &ONE, &["echo one >> code"]);
    world.write("make", "echo one > tests/generated; echo mine > tests/draft; : > ~/make");
    assert_has(&cycle(&world).1, "such as tests/draft;");
    git(&world, "stash -qu -- tests/draft");
    assert_eq!((&*cycle(&world).0, &*committed(&world)), ("green:1", "code tests/generated "));
}

#[test]
fn an_agents_commit_stays_once_it_is_pushed_or_built_on() {
    for (user, log) in [
        ("git update-ref refs/remotes/origin/main HEAD", "Agent Before Start "),
        ("git commit -q --allow-empty -m Mine", "Mine Agent Before Start "),
        ("git commit -q --amend -m Mine", "Mine Before Start "),
    ] {
        let world = project("", &ONE, &[&format!("echo one >> code; git commit -qam Agent ## {user}")]);
        assert_has(&cycle(&world).1, "the agent moved the branch");
        assert_eq!(cycle(&world).0, "already_green:1");
        assert_eq!(subjects(&world), log);
    }
}

#[test]
fn edits_after_a_crash_are_not_taken_back_with_the_refactor() {
    let world = project("[refactor]", &ONE, &["echo one >> code", HANG, "true"]);
    let (child, command) = hanging(&world);
    drop(child);
    crate::support::until("the command's end", || process::running(command), Option::is_none);
    world.write("src/app/started", "half\nmine\n");
    world.write("src/app/new", "mine\n");
    assert_has(&world.refused(&COMMAND), "such as new, started;");
    git(&world, "add new started");
    git(&world, "commit -qm Mine new started");
    assert_eq!(cycle(&world).0, "green:1");
    assert_eq!((&*world.read("src/app/started"), &*committed(&world)), ("half\nmine\n", "code "));
}

#[test]
fn what_the_user_stages_while_a_commit_hook_runs_stays_out_of_the_commit() {
    let world = project("", &ONE, &["echo one >> code"]);
    let hook = world
        .write("src/app/.git/hooks/pre-commit", "#!/bin/sh\nunset GIT_INDEX_FILE; echo > mine; git add mine");
    std::fs::set_permissions(hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    cycle(&world);
    assert_eq!((&*committed(&world), &*git(&world, "status -suno")), ("code ", "A  mine\n"));
}

#[test]
fn a_run_that_an_earlier_release_stopped_goes_on_once_its_changes_are_committed() {
    let world = project("attempts = 1", &ONE, &["echo half >> code", "echo one >> code"]);
    cycle(&world);
    // That release listed the paths in the store, and kept no record of who changed them.
    std::fs::remove_file(world.folder("app").join(".git/ostler-changes.json")).unwrap();
    let folder = ostler::store::Folder(world.config().watching.state.clone());
    let (mut store, file) =
        (ostler::store::Store::open(&folder).unwrap(), world.folder("app").join("cycle.toml"));
    let mut bookmark: Value = serde_json::from_str(&store.bookmark(&file).unwrap().unwrap()).unwrap();
    bookmark["left"] = ["code"].into();
    let run = store.runs(&file).unwrap().remove(0);
    store.keep_run(&run, &bookmark.to_string(), run.since).unwrap();
    assert_has(&world.refused(&COMMAND), "such as code;");
    git(&world, "commit -qm Mine code");
    let (outcomes, said) = cycle(&world);
    assert_eq!(outcomes, "green:2");
    assert_lacks(&said, "took back");
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_ends_with_its_agent_but_not_with_prepare() {
    let daemon = |name: &str| format!("bash -c \"set -m; sleep 600 & echo \\$! > ~/{name}\"");
    let world = project(
        "prepare = ['sh', '-c', 'sh ~/serve']",
        &ONE,
        &[&format!("echo one >> code; {}", daemon("left"))],
    );
    world.write("serve", daemon("server"));
    assert_eq!(cycle(&world).0, "green:1");
    let [left, server] = ["left", "server"].map(|name| world.read(name).trim().parse::<u32>().unwrap());
    let alive =
        [left, server].map(|pid| process::Handle::open(pid).map(|handle| handle.terminate()).is_some());
    assert_eq!(alive, [false, true]);
}
