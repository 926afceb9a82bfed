//! The pull requests of a host's sessions.

use std::fs;

use serde_json::json;

use super::two_machines::TwoMachines;
use crate::support::github::Github;

#[test]
#[ignore = "needs gh"]
fn a_hosts_pull_request_is_followed_after_a_yes_and_its_worktree_is_cleaned_there() {
    let machines = TwoMachines::new();
    let (far, worktree) = (&machines.far, machines.far.home.join("src/fix"));
    let (github, repository) = (Github::start(far), far.repository("widget"));
    github.connect(far, &repository);
    far.configure(&github.config_table(far));
    far.git(&repository, &["worktree", "add", "-qb", "fix", worktree.to_str().unwrap()]);
    far.write("src/fix/work", "");
    far.commit(&worktree, "Fix it");
    far.git(&worktree, &["push", "-qu", "origin", "fix"]);
    let head = far.read("src/widget/.git/refs/heads/fix");
    github.set_pull(7, json!({"headRefName": "fix", "headRefOid": head.trim(), "isDraft": true}));
    let mut session = far.claude_in(&worktree, "fix");
    session.prompt("Fix it.").unwrap();
    session.finish("It is fixed.").unwrap();

    let mut dashboard = machines.dashboard();
    dashboard.shows("ostler can follow your pull requests").press("#").shows("of all sessions on far");
    assert_eq!(github.count(""), 0);
    dashboard.press("1").shows("#7 draft");

    fs::remove_file(&session.registry_path).unwrap();
    dashboard.until("the session's end", |own| own.snapshot.ended.len() == 1);
    github.set_pull(7, json!({"state": "MERGED"}));
    dashboard.press("#").shows("Merged ·").press("esc g").shows("y clean up");
    // The path may exist on this machine too, so the question must come from the host.
    dashboard.press("y").shows("Remove ~/src/fix@far?").press("enter");
    dashboard.until("the removal", |_| !worktree.exists());
}
