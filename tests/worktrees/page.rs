//! Tests of the Worktrees page, and of the key that cleans a session's worktree.

use super::Project;
use crate::support::assert_lacks;
use crate::support::dashboard::TestDashboard;

#[test]
fn the_page_says_why_one_stays_and_removes_another_after_a_yes() {
    let project = Project::new();
    let (env, dirty, done) = (&project.env, project.merged("dirty"), project.merged("done"));
    env.write(dirty.join("notes"), "");
    for name in [".env", "1.o", "2.o", "3.o", "4.o", "5.o"] {
        env.write(done.join(name), "");
    }
    let mut dashboard = TestDashboard::open(env, 80, 24);
    dashboard.press("W").shows("Worktrees · 2").shows("It has 1 untracked file: notes.").shows(" KB");
    dashboard.press("enter").shows("dirty is kept");
    dashboard.press("j").shows("It can be removed.");
    dashboard.press("enter").shows("These ignored files are deleted: *.o (5), .env").press("esc");
    assert!(done.exists());
    dashboard.press("a").shows("Remove ~/src/app.worktrees/done?").press("y");
    dashboard.shows("Removed ~/src/app.worktrees/done and the branch done").shows("Worktrees · 1");
    assert!(dirty.exists() && !done.exists());
    assert_lacks(&dashboard.press("esc").text(), "Worktrees ·");
}

#[test]
fn the_key_offers_to_stop_a_session_only_once_its_work_is_merged() {
    let project = Project::new();
    let mut session = project.env.claude_in(&project.pushed("work"), "lexer");
    session.prompt("Work.").and_then(|()| session.finish("Done.")).unwrap();
    let mut dashboard = TestDashboard::open(&project.env, 100, 24);
    dashboard.press("ctrl-w").shows("runs in it, and it is not merged");
    project.merge("work", "squash");
    dashboard.press("ctrl-w").shows("Stop the session and remove the worktree");
}

#[test]
fn an_empty_page_and_a_session_in_no_worktree_say_so() {
    let project = Project::new();
    let _session = project.env.claude_in(&project.root, "lexer");
    let mut dashboard = TestDashboard::open(&project.env, 80, 24);
    dashboard.press("ctrl-w").shows("This session does not run in a linked worktree");
    dashboard.press("W").shows("have no worktrees").press("enter").shows("There is no worktree to clean up");
}
