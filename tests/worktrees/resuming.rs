//! Tests of resuming a session whose worktree is gone. No agent is installed, so each launch ends once its folder is back.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::Project;
use crate::support::assert_has;

fn leave_session(project: &Project, folder: &Path) {
    let mut session = project.env.claude_in(folder, "lexer");
    session.prompt("Work.").unwrap();
    let message = json!({"content": "Go on."});
    session.append(json!({"type": "user", "gitBranch": "work", "message": message})).unwrap();
    fs::remove_file(&session.registry_path).unwrap();
    project.env.ok(&["history"]);
}

fn resume(project: &Project, note: &str) {
    let refusal = project.env.refused(&["resume", "lexer"]);
    assert_has(&refusal, note);
    assert_has(&refusal, "is not on the PATH");
}

#[test]
fn a_cleaned_worktree_comes_back_at_the_default_branch() {
    let project = Project::new();
    let tree = project.merged("work");
    leave_session(&project, &tree);
    project.env.ok(&["clean", "work", "--yes"]);
    resume(&project, "It is made again, on a new branch work from the default branch.");
    assert_eq!(project.output(&tree, &["rev-parse", "HEAD"]), project.output(&tree, &["rev-parse", "main"]));
}

#[test]
fn a_worktree_that_git_removed_comes_back_on_its_branch() {
    for place in ["src/app.worktrees/work", "src/app/.claude/worktrees/work", "elsewhere/work"] {
        let project = Project::new();
        let tree = project.env.home.join(place);
        project.env.git(&project.root, &["worktree", "add", "-qb", "work", tree.to_str().unwrap()]);
        project.commit(&tree, "unmerged");
        leave_session(&project, &tree);
        project.env.git(&project.root, &["worktree", "remove", tree.to_str().unwrap()]);
        resume(&project, "on the branch work");
        assert!(tree.join("unmerged").exists(), "{place}");
    }
}

#[test]
fn a_deleted_folder_comes_back_with_its_staged_changes() {
    let project = Project::new();
    let tree = project.pushed("work");
    project.env.write(tree.join("staged"), "kept");
    project.env.git(&tree, &["add", "staged"]);
    leave_session(&project, &tree);
    fs::remove_dir_all(&tree).unwrap();
    resume(&project, "with the files that git has for it");
    assert_eq!(project.output(&tree, &["status", "--short"]).unwrap(), "A  staged");
}

#[test]
fn a_folder_that_was_no_worktree_is_not_made_again() {
    let project = Project::new();
    let folder = project.env.folder("app/docs");
    leave_session(&project, &folder);
    fs::remove_dir(&folder).unwrap();
    assert_has(&project.env.refused(&["resume", "lexer"]), "there is no folder");
}

#[test]
fn a_deleted_branch_comes_back_as_it_was_pushed_unless_it_was_merged() {
    for is_merged in [false, true] {
        let project = Project::new();
        let tree = project.pushed("work");
        leave_session(&project, &tree);
        if is_merged {
            project.note_merged("work");
        }
        project.env.git(&project.root, &["worktree", "remove", tree.to_str().unwrap()]);
        project.env.git(&project.root, &["branch", "-qD", "work"]);
        resume(&project, if is_merged { "from the default branch" } else { "as it was last pushed" });
        assert_eq!(tree.join("work-2").exists(), !is_merged);
    }
}

#[test]
fn a_branch_that_the_agent_did_not_record_is_known_by_the_worktrees_name() {
    let project = Project::new();
    let tree = project.pushed("café");
    let mut session = project.env.claude_in(&tree, "lexer");
    session.prompt("Work.").unwrap();
    fs::remove_file(&session.registry_path).unwrap();
    project.env.git(&project.root, &["worktree", "remove", tree.to_str().unwrap()]);
    resume(&project, "on the branch café");
}

#[test]
fn a_worktree_that_comes_back_is_set_up_like_a_new_one() {
    let project = Project::new();
    project.env.configure("roots = ['~/src']\n[projects.'~/src/app']\nworktree_copy = ['.env']");
    project.env.write(project.root.join(".env"), "mine");
    let tree = project.merged("work");
    leave_session(&project, &tree);
    project.env.ok(&["clean", "work", "--yes"]);
    resume(&project, "It is made again");
    assert_eq!(fs::read_to_string(tree.join(".env")).unwrap(), "mine");
}
