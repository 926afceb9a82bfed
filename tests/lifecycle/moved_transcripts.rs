//! Tests of transcripts that their agent moves, as when a session enters a worktree.

use std::fs;
use std::path::{Path, PathBuf};

use ostler::engine::Input;

use crate::support::assert_has;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;

fn move_to(path: &mut PathBuf, folder: &Path) -> PathBuf {
    let new = folder.join(path.file_name().unwrap());
    fs::create_dir_all(folder).and_then(|()| fs::rename(&path, &new)).unwrap();
    std::mem::replace(path, new)
}

#[test]
fn a_moved_transcript_is_followed_and_is_never_a_problem() {
    let env = TestEnv::new();
    let (mut claude, mut codex) = (env.claude("a"), env.codex("b"));
    claude.finish("Here.").and_then(|()| codex.prompt("Go.")).unwrap();
    let mut dashboard = TestDashboard::open(&env, 160, 24);
    let old = vec![
        move_to(&mut claude.transcript, &env.home.join(".claude/projects/worktree")),
        move_to(&mut codex.rollout, &env.home.join(".codex/archived_sessions")),
    ];
    dashboard.step(Input::Changed(old));
    assert_eq!(dashboard.snapshot.problems, []);
    claude.finish("Moved.").and_then(|()| codex.finish("Moved.")).unwrap();
    let now = &dashboard.later(6).snapshot;
    assert_eq!(now.problems, []);
    assert_eq!(
        Vec::from_iter(now.sessions.iter().map(|one| one.status.activity.as_deref())),
        [Some("Moved."); 2]
    );
}

#[test]
fn a_rollout_that_is_found_nowhere_is_a_problem() {
    let env = TestEnv::new();
    let session = env.codex("a");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    fs::remove_file(&session.rollout).unwrap();
    assert_has(&dashboard.refresh().refresh().snapshot.problems[0].message, "cannot be read");
}

#[test]
fn a_moved_transcript_keeps_its_tokens() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go.").and_then(|()| session.finish("Done.")).unwrap();
    let spent = || env.json(&["usage"])["spending"][0]["week"].as_u64();
    let before = spent().unwrap();
    move_to(&mut session.transcript, &env.home.join(".claude/projects/worktree"));
    assert_eq!(spent(), Some(before));
}
