//! Tests of the `worktrees` and `clean` commands.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use ostler::engine::oneshot::command::CommandRunner;
use ostler::engine::oneshot::worktrees;
use ostler::protocol::Command;
use ostler::protocol::worktrees::WorktreeCommand;
use serde_json::json;

use super::Project;
use crate::support::test_env::{KillOnDrop, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

#[test]
fn worktrees_are_listed_with_their_session_changes_state_and_size() {
    let project = Project::new();
    let (env, busy, _) = (&project.env, project.pushed("busy"), project.merged("done"));
    project.worktree("fresh");
    project.commit(&busy, "more");
    for (name, text) in
        [("code", "new".to_owned()), ("notes", String::new()), ("build/big", "x".repeat(2_000_000))]
    {
        env.write(busy.join(name), text);
    }
    env.claude_in(&busy, "lexer").prompt("Work.").unwrap();
    let listed = project.listed();
    assert_json_includes(
        &listed,
        json!([
            {"path": busy, "repository": project.root, "branch": "busy", "state": "unpushed", "unpushed": 1,
             "uncommitted": ["code"], "untracked": ["notes"], "ignored": ["build/"], "can_clean": false,
             "sessions": [{"name": "lexer", "is_live": true}]},
            {"branch": "done", "state": "merged", "can_clean": true, "refusals": []},
            {"branch": "fresh", "state": "no_commits", "can_clean": true},
        ]),
    );
    assert!(listed[0]["size"].as_u64() > listed[1]["size"].as_u64());
    assert_has(&env.ok(&["worktrees"]), "lexer    1 unpushed  1 uncommitted, 1 untracked");
}

#[test]
fn each_kind_of_merge_is_known_without_gh_and_its_branch_goes_too() {
    let project = Project::new();
    for method in ["merge", "rebase", "squash"] {
        let tree = project.pushed(method);
        project.merge(method, method);
        // A later change to the same file must not hide the merge.
        project.env.write(project.root.join(format!("{method}-1")), "rewritten");
        project.env.commit(&project.root, "Later");
        project.env.write(tree.join(".env"), "KEY=1");
        let report = project.env.ok(&["clean", method, "--yes"]);
        assert_has(&report, "These ignored files are deleted:\n    .env\n");
        assert!(!tree.exists() && !project.has_branch(method), "{report}");
    }
    assert_lacks(&project.env.read("src/app/.git/config"), "[branch");
}

#[test]
fn a_merged_pull_request_counts_up_to_its_head() {
    let project = Project::new();
    let tree = project.pushed("work");
    project.note_merged("work");
    project.env.git(&tree, &["push", "-q", "origin", "--delete", "work"]);
    assert_json_includes(&project.listed(), json!([{"state": "merged", "pull_request": 7}]));
    project.commit(&tree, "afterthought");
    assert_has(&project.env.refused(&["clean", "work", "--yes"]), "it has 1 unpushed commit");
}

#[test]
fn a_change_of_white_space_after_a_squash_is_not_merged() {
    let project = Project::new();
    let tree = project.merged("work");
    project.env.write(tree.join("work-1"), "    work-1");
    project.env.commit(&tree, "Indent");
    assert_has(&project.env.refused(&["clean", "work", "--yes"]), "unpushed commits");
}

#[test]
fn a_branch_that_is_only_pushed_outlives_its_worktree() {
    let project = Project::new();
    let tree = project.pushed("work");
    assert_has(&project.env.ok(&["clean", "--merged", "--yes"]), "No merged worktree");
    assert_has(&project.env.refused(&["clean", "work"]), "pass --yes");
    assert!(tree.exists());
    assert_has(&project.env.ok(&["clean", "work", "--yes"]), "kept the branch work");
    assert!(!tree.exists() && project.has_branch("work"));
}

#[test]
fn cleaning_all_merged_ones_passes_over_the_rest_and_says_why() {
    let project = Project::new();
    let [done, dirty, used] = ["done", "dirty", "used"].map(|name| project.merged(name));
    let fresh = project.worktree("fresh");
    project.env.write(dirty.join("notes"), "");
    let _session = project.env.claude_in(&used, "lexer");
    let report = project.env.ok(&["clean", "--merged", "--yes"]);
    assert_has(&report, "dirty is kept: it has 1 untracked file: notes");
    assert_has(&report, "used is kept: the session \"lexer\" runs in it");
    assert_eq!([done, dirty, used, fresh].map(|tree| tree.exists()), [false, true, true, true]);
}

#[test]
fn a_lock_a_process_and_the_main_worktree_are_refused() {
    let project = Project::new();
    let (env, tree) = (&project.env, project.merged("work"));
    let refusal = || env.refused(&["clean", "work", "--yes"]);
    assert_has(&env.refused(&["clean", "src/app", "--yes"]), "is the main worktree");
    assert_has(&env.refused(&["clean", "nothing", "--yes"]), "no worktree has the path");

    env.git(&tree, &["worktree", "lock", "--reason", "on a stick", "."]);
    assert_has(&refusal(), "it is locked (on a stick)");
    env.git(&tree, &["worktree", "unlock", "."]);

    let shell = KillOnDrop(env.program("cat").current_dir(&tree).stdin(Stdio::piped()).spawn().unwrap());
    assert_has(&refusal(), &format!("it is in use by cat (pid {})", shell.0.id()));
    drop(shell);

    let mut session = env.claude_in(&tree, "lexer");
    session.prompt("One more thing.").unwrap();
    assert_has(&refusal(), "the session \"lexer\" is still at work");
    fs::remove_file(&session.registry_path).unwrap();

    let inside_agent = env
        .program(crate::support::test_env::OSTLER)
        .env("CLAUDECODE", "1")
        .args(["clean", "work", "-y"])
        .output();
    assert_has(&String::from_utf8_lossy(&inside_agent.unwrap().stderr), "inside an agent's session");
    assert!(tree.exists());
}

#[test]
fn what_changes_after_the_confirmation_stops_the_removal() {
    let changes: [fn(&Project, &Path); 3] = [
        |project, tree| drop(project.env.write(tree.join(".env"), "KEY=1")),
        |project, tree| drop(project.env.write(tree.join("notes"), "")),
        |project, tree| {
            project.commit(tree, "more");
            project.env.git(tree, &["push", "-q", "origin", "work"]);
        },
    ];
    for change in changes {
        let project = Project::new();
        let (tree, config) = (project.merged("work"), project.env.config().engine);
        let shown = worktrees::propose(config.clone(), Some(&tree)).unwrap().removals;
        change(&project, &tree);
        let reply = CommandRunner::open(config).perform(Command::Worktrees(WorktreeCommand::Clean(shown)));
        assert_has(&reply.unwrap_err().message, "is kept");
        assert!(tree.exists() && project.has_branch("work"));
    }
}

#[test]
fn odd_names_deleted_folders_submodules_and_fixtures_are_removed() {
    let project = Project::new();
    let (env, library) = (&project.env, project.remote.to_str().unwrap());
    project.output(&project.root, &["submodule", "add", library, "library"]).unwrap();
    env.git(&project.root, &["clone", "-q", "--bare", library, "fixture"]);
    env.write(project.root.join("fixture/refs/.keep"), "");
    env.commit(&project.root, "Library");
    let odd = project.root.join(".claude/worktrees/-f $(touch ran)\n\x1b[2J語");
    env.git(&project.root, &["worktree", "add", "-qb", "odd", odd.to_str().unwrap()]);
    project.output(&odd, &["submodule", "update", "--init"]).unwrap();
    assert_lacks(&env.ok(&["worktrees"]), "\x1b");
    assert_lacks(&env.ok(&["clean", "odd", "--yes"]), "\x1b");
    assert!(!odd.exists());

    fs::remove_dir_all(project.merged("gone")).unwrap();
    assert_json_includes(&project.listed(), json!([{"is_missing": true, "state": "merged"}]));
    env.ok(&["clean", "--merged", "--yes"]);
    assert!(project.listed() == json!([]) && !project.has_branch("gone"));
}

#[test]
fn a_branch_that_another_worktree_has_stays_and_so_does_the_default_branch() {
    let project = Project::new();
    let (env, _, _) = (&project.env, project.merged("one"), project.merged("two"));
    env.git(&project.root, &["checkout", "-q", "--ignore-other-worktrees", "two"]);
    env.git(&project.root, &["worktree", "add", "-q", "../trunk", "main"]);
    let report = env.ok(&["clean", "--merged", "--yes"]);
    assert_has(&report, "Removed 2 worktrees");
    assert_has(&report, "but kept the branch two: another worktree has it checked out");
    assert_has(&env.ok(&["clean", "src/trunk", "--yes"]), "kept the branch main");
    assert_eq!(["one", "two", "main"].map(|name| project.has_branch(name)), [false, true, true]);
}

#[test]
fn an_agents_lock_holds_only_while_that_agent_runs() {
    let project = Project::new();
    let (env, tree) = (&project.env, project.merged("work"));
    let agent = env.process();
    let reason = format!("claude agent a1 (pid {})", agent.0.id());
    env.git(&tree, &["worktree", "lock", "--reason", &reason, "."]);
    assert_has(&env.refused(&["clean", "work", "--yes"]), "it is locked");
    drop(agent);
    env.ok(&["clean", "work", "--yes"]);
    assert!(!tree.exists());
}
