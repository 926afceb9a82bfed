//! Tests of marking changed files as read, and of the changes since the user last looked.

use std::fs;

use super::{changes_view, numbered, on_branch};
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_mark_moves_on_outlasts_a_restart_and_lapses_when_the_file_changes() {
    for columns in [80, 120] {
        let (env, mut session) = on_branch(&[]);
        for name in ["a", "b", "c"] {
            session.write(name, &format!("text of {name}\n")).unwrap();
        }
        let mut dashboard = changes_view(&env, columns);
        assert_has(&dashboard.text(), "0 of 3 read");
        assert_has(&dashboard.press("} } m").text(), "text of c");
        let screen = dashboard.press("m").text();
        assert_has(&screen, "text of a");
        assert_has(&screen, "2 of 3 read");
        assert_has(&dashboard.press("m").text(), "Every file is marked as read");
        assert_has(&dashboard.press("m").text(), "2 of 3 read");

        let mut dashboard = changes_view(&env, columns);
        assert_has(&dashboard.press("}").text(), "2 of 3 read");
        assert_has(&dashboard.press("m").text(), "3 of 3 read");
        session.write("a", "other\n").unwrap();
        session.write("b", "other\n").unwrap();
        assert_has(&dashboard.later(3).text(), "1 of 3 read");
    }
}

#[test]
fn since_the_last_look_shows_only_later_changes_after_a_restart_and_writes_nothing_to_the_repository() {
    let (env, mut session) = on_branch(&[("a", &numbered("line")), ("b", "b\n"), ("c", "before\n")]);
    let early = numbered("line").replace("line 2\n", "early change\n");
    for (name, text) in [("a", &*early), ("b", "seen\n"), ("c", "taken back\n")] {
        session.write(name, text).unwrap();
    }
    let git_files =
        || env.program("ls").args(["-lR", "src/app/.git"]).current_dir(&env.home).output().unwrap().stdout;
    let before = git_files();
    assert_has(&changes_view(&env, 120).press("} } } D").text(), "Nothing has changed since you last looked");
    for (name, text) in [("a", &*early.replace("line 25", "late change")), ("c", "before\n"), ("d", "new\n")]
    {
        session.write(name, text).unwrap();
    }

    let mut dashboard = changes_view(&env, 120);
    let screen = dashboard.press("D").text();
    assert_has(&screen, "+ late change");
    assert_lacks(&screen, "early change");
    assert_has(&screen, "0 of 3 read");
    assert_has(&dashboard.later(11).text(), "+ late change");
    assert_has(&dashboard.press("}").text(), "not seen before");
    assert_has(&dashboard.press("}").text(), "- taken back");
    assert_has(&dashboard.press("D }").text(), "early change");
    assert_has(&dashboard.press("D").text(), "Nothing has changed since you last looked");
    assert!(!before.is_empty() && git_files() == before);
}

#[test]
fn a_diff_is_seen_only_to_its_end_and_with_the_user_present() {
    let (env, mut session) = on_branch(&[]);
    session.write("long", &numbered("line").repeat(3)).unwrap();
    assert_has(&changes_view(&env, 80).press("] D").text(), "not seen before");

    let mut dashboard = changes_view(&env, 80);
    dashboard.press("] G").text();
    for end in ["second\n", "second\nthird\n"] {
        fs::write(env.folder("app").join("long"), numbered("line").repeat(3) + end).unwrap();
        dashboard.later(11).text();
    }
    let screen = dashboard.press("D").text();
    assert_has(&screen, "90   line 30");
    assert_has(&screen, "91 + second");
    assert_has(&screen, "92 + third");
}

#[test]
fn after_a_rebase_the_whole_diff_counts_as_new() {
    let (env, mut session) = on_branch(&[("a", &numbered("line"))]);
    let (root, own) = (env.folder("app"), |text: String| text.replace("line 2\n", "own change\n"));
    session.write("a", &own(numbered("line"))).unwrap();
    env.commit(&root, "Own");
    changes_view(&env, 80).press("] j");
    env.git(&root, &["checkout", "-q", "main"]);
    env.write(root.join("a"), numbered("line").replace("line 25", "upstream"));
    env.commit(&root, "Upstream");
    env.git(&root, &["rebase", "-q", "main", "work"]);
    let screen = changes_view(&env, 120).press("D").text();
    assert_has(&screen, "+ own change");
    assert_lacks(&screen, "upstream");
}
