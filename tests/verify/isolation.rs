//! A verification leaves the user's repository as it was, and leaves nothing behind.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use ostler::system::{files, process};
use serde_json::json;

use super::*;
use crate::support::test_env::{KillOnDrop, OSTLER, assert_json_includes};
use crate::support::{assert_has, eventually, until};

/// Makes the run in the scratch copy write its pid, and then wait for ever.
const HANG_IN_COPY: &str = "case $PWD in */copy/*) echo $$ > \"$HOME/pid\"; exec sleep 1000;; esac\n";

fn contents(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let read = |path: PathBuf| {
        if path.is_dir() { contents(&path) } else { [(path.clone(), fs::read(path).ok())].into() }
    };
    files::entries(folder).into_iter().flat_map(read).collect()
}

fn start_hanging(env: &TestEnv) -> (KillOnDrop, u32) {
    env.write("before", HANG_IN_COPY);
    let child = KillOnDrop(
        env.program(OSTLER)
            .args(["verify", "app", "--json"])
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap(),
    );
    let read = || fs::read_to_string(env.home.join("pid")).unwrap_or_default().trim().parse::<u32>();
    (child, eventually("the run in the copy", read))
}

#[test]
fn the_files_index_stash_and_hooks_are_left_alone() {
    let (env, root) = shell_project(&[("code.sh", "answer=0\n")]);
    env.git(&root, &["stash", "-q"]);
    write_all(&env, &root, &[HONEST]);
    env.git(&root, &["add", "-A"]);
    write_all(&env, &root, &[FIX, HOLLOW]);
    env.write(".gitconfig", format!("[core]\nhooksPath = {}/hooks\n", env.home.display()));
    for hook in ["post-checkout", "post-index-change", "reference-transaction"] {
        let path = env.write(format!("hooks/{hook}"), "#!/bin/sh\ntouch \"$HOME/hooked\"\n");
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let before = contents(&root);
    assert_eq!(results(&verify(&env, &REPO).1), ["hollow_test passed", "honest_test failed"]);
    assert!(contents(&root) == before);
    assert!(!env.home.join("hooked").exists());
    assert_eq!(files::entries(&env.temporary), [] as [PathBuf; 0]);
}

#[test]
fn nothing_is_left_after_kill_9_and_the_session_can_be_verified_again() {
    let (env, root) = shell_project(&[FIX, HONEST]);
    let (_session, before) = (finished_session(&env, "Done."), contents(&root));
    let (child, pid) = start_hanging(&env);
    assert_eq!(env.only()["verify"]["running"], true);
    assert_has(&env.refused(&["verify", "app"]), "already being verified");

    drop(child);
    until("an empty temporary folder", || files::entries(&env.temporary), Vec::is_empty);
    until("the end of the tests", || process::running(pid).is_some(), |is_running| !is_running);
    assert!(contents(&root) == before);
    assert_has(env.only()["verify"]["error"].as_str().unwrap(), "ostler was closed");
    env.write("before", "");
    assert_eq!(verify(&env, &["app"]).1["without_change"], "failed");
}

#[test]
fn a_dashboard_shows_and_cancels_the_verification_of_another_process() {
    let (env, _) = shell_project(&[FIX, HONEST]);
    let _session = finished_session(&env, "Done.");
    let (mut child, pid) = start_hanging(&env);
    let mut dashboard = crate::support::dashboard::TestDashboard::open(&env, 80, 24);
    dashboard.shows("verify 2/3").press("v").shows("Cancel the verification").press("enter");
    let status = until("the end of the command", || child.0.try_wait().unwrap(), Option::is_some);
    assert_eq!((status.unwrap().code(), process::running(pid).is_some()), (Some(1), false));
    assert_json_includes(&env.only(), json!({"verify": {"running": false, "error": null, "last": null}}));
}

#[test]
fn tests_that_hang_are_stopped_at_the_deadline() {
    let (env, _) = shell_project(&[FIX, HONEST]);
    configure(&env, "app", &["sleep", "1000"], "test_timeout = 1");
    let (code, report) = verify(&env, &REPO);
    assert_eq!((code, &report["outcome"]), (1, &json!("unknown")));
    assert_has(report["output"].as_str().unwrap(), "stopped at the deadline of 1 second");
}

#[test]
fn the_copy_gets_ignored_files_but_not_those_built_from_the_change() {
    let env = TestEnv::new();
    configure(&env, "app", &["sh", "check"], "");
    let root = changed_project(
        &env,
        &[&BEFORE[..], &[(".gitignore", "data\nbuilt\n")]].concat(),
        &[("data/answer", "42\n")],
    );
    let old = fs::File::open(root.join("data/answer")).unwrap();
    old.set_modified(std::time::UNIX_EPOCH).unwrap();
    write_all(&env, &root, &[FIX, ("tests/data_test.sh", "[ $answer = \"$(cat data/answer)\" ]\n")]);
    assert_eq!(results(&verify(&env, &REPO).1), ["data_test failed"]);

    // With a copy of this file, the test would seem to pass without the change. Without one, it would seem to fail.
    write_all(&env, &root, &[("built", FIX.1), ("tests/built_test.sh", ". ./built && [ $answer = 42 ]\n")]);
    let report = verify(&env, &REPO).1;
    assert_eq!(results(&report), ["built_test unknown", "data_test failed"]);
    assert_has(report["reason"].as_str().unwrap(), "do not pass even with the change");
}

#[test]
fn a_path_into_the_project_leads_into_the_copy() {
    let (mut env, root) =
        shell_project(&[FIX, ("tests/path_test.sh", ". \"$PROJECT/code.sh\" && [ $answer = 42 ]\n")]);
    env.set("PROJECT", root.to_str().unwrap());
    assert_eq!(results(&verify(&env, &REPO).1), ["path_test failed"]);
}

#[test]
fn a_link_into_the_project_leads_into_the_copy() {
    let test =
        ". ./linked.sh; [ $answer = 42 ] || { echo lost > tests/notes; echo new > tests/later; false; }\n";
    let (env, root) = shell_project(&[FIX, ("notes.txt", "kept\n"), ("tests/link_test.sh", test)]);
    for (link, target) in
        [("linked.sh", "code.sh"), ("tests/notes", "notes.txt"), ("tests/later", "later.txt")]
    {
        std::os::unix::fs::symlink(root.join(target), root.join(link)).unwrap();
    }
    env.git(&root, &["add", "linked.sh"]);
    env.git(&root, &["commit", "-qm", "Link"]);
    env.git(&root, &["branch", "-f", "main"]);
    let before = contents(&root);
    assert_eq!(results(&verify(&env, &REPO).1), ["link_test failed"]);
    assert!(contents(&root) == before);
}
