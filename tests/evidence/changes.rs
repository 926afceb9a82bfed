//! Tests of the diff of a session's changes, and of comments on it.

use std::fs;

use chrono::TimeDelta;
use ratatui::style::Modifier;
use serde_json::json;

use super::{evidence, numbered, on_branch};
use crate::support::dashboard::TestDashboard;
use crate::support::hook::Dialog;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

#[test]
fn the_diff_has_all_since_the_branch_left_whatever_its_stage() {
    let (env, _session) = on_branch(&[
        ("a", "1\n"),
        ("b", "1\n"),
        ("c", "1\n"),
        ("gone", "1\n"),
        ("old", &numbered("line")),
        ("touched", "1\n"),
        (".gitignore", "ignored"),
    ]);
    let root = env.folder("app");
    env.git(&root, &["checkout", "-q", "main"]);
    env.write(root.join("later on main"), "1\n");
    env.commit(&root, "Elsewhere");
    env.git(&root, &["checkout", "-q", "work"]);
    env.write(root.join("a"), "2\n3\n");
    env.commit(&root, "Change a");
    env.write(root.join("b"), "2\n");
    env.git(&root, &["add", "b"]);
    for (name, text) in [
        ("c", "2\n"),
        ("new\n\"é", "1\n"),
        ("image", "\0"),
        ("ignored", "1\n"),
        ("touched", "1\n"),
        ("renamed", &(numbered("line") + "more\n")),
    ] {
        env.write(root.join(name), text);
    }
    fs::File::create(root.join("huge")).unwrap().set_len(9 << 20).unwrap();
    ["gone", "old"].iter().for_each(|name| fs::remove_file(root.join(name)).unwrap());
    let files = json!([
        {"path": "a", "added": 2, "removed": 1, "stage": "committed"},
        {"path": "b", "stage": "staged"},
        {"path": "c", "stage": "unstaged"},
        {"path": "gone", "status": "deleted"},
        {"path": "huge", "unopened": "too_large"},
        {"path": "image", "unopened": "binary"},
        {"path": "new\n\"é", "stage": "untracked"},
        {"path": "renamed", "renamed_from": "old", "added": 1, "removed": 0},
    ]);
    let wanted = json!({"files": files, "commits": [{"subject": "Change a"}], "problems": []});
    assert_json_includes(&evidence(&env), wanted.clone());
    assert_json_includes(&env.json(&["evidence", "--repo", "src/app", "--base", "main"]), wanted);
    assert_has(&env.refused(&["evidence", "--repo", "src/app", "--base=--output=x"]), "names no commit");
    assert_has(&env.refused(&["evidence", "--repo", ".config", "--base", "main"]), "cannot read the folder");
}

#[test]
fn on_the_default_branch_it_starts_where_the_session_did() {
    let mut env = TestEnv::new();
    env.set("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    let root = env.repository("app");
    env.write(root.join("before"), "1\n");
    env.commit(&root, "Before");
    env.variables.pop();
    let mut session = env.claude("app");
    session.ago = TimeDelta::hours(1);
    session.prompt("Work.").unwrap();
    env.write(root.join("since"), "1\n");
    env.commit(&root, "Since");
    assert_json_includes(
        &evidence(&env),
        json!({"files": [{"path": "since"}], "commits": [{"subject": "Since"}]}),
    );
}

#[test]
fn reading_runs_none_of_the_repositorys_programs_and_leaves_its_index_alone() {
    let (env, _session) =
        on_branch(&[("a", "1\n"), ("b", "1\n"), (".gitattributes", "* diff=own filter=own\n")]);
    let (root, trap) = (env.folder("app"), format!("touch {}/ran; cat", env.home.display()));
    for setting in [
        "diff.external",
        "diff.own.command",
        "diff.own.textconv",
        "core.fsmonitor",
        "filter.own.clean",
        "filter.own.smudge",
        "core.pager",
    ] {
        env.git(&root, &["config", setting, &trap]);
    }
    env.write(root.join("a"), "2\n");
    env.write(root.join("b"), "1\n");
    let index = || ostler::system::files::Stamp::of(&root.join(".git/index"));
    let before = index();
    assert_json_includes(&evidence(&env), json!({"files": [{"path": "a", "added": 1}], "problems": []}));
    assert_eq!((index(), env.home.join("ran").exists()), (before, false));
}

#[test]
fn the_footprint_names_what_reaches_beyond_the_plan() {
    let (env, mut session) = on_branch(&[]);
    session
        .write(
            "PLAN.md",
            "# Do it\n\nChange `cache.rs`, the parser, Cargo.toml, CLAUDE.md, and all in .github/.\n",
        )
        .unwrap();
    Dialog::open(&env, &mut session, "ostler checkpoint plan PLAN.md").allowed_by(
        "user_temporary",
        &env,
        &mut session,
    );
    for name in [
        "src/cache.rs",
        "src/parser.rs",
        "src/extra.rs",
        "src/block.json",
        "Cargo.toml",
        ".github/workflows/ci.yml",
        "CLAUDE.md",
        "../../.profile",
    ] {
        session.write(name, "x\n").unwrap();
    }
    session.shell("echo git push && git push --force origin work", "").unwrap();
    let mut other = env.claude_in(&env.folder("app"), "rival");
    other.edit("src/cache.rs").unwrap();
    let wanted = json!([
        {"kind": "shared", "what": "src/cache.rs", "with": "rival"},
        {"kind": "outside", "what": env.home.join(".profile")},
        {"kind": "push", "what": "git push --force origin work"},
        {"kind": "manifest", "what": "Cargo.toml"},
        {"kind": "ci"},
        {"kind": "instructions"},
        {"kind": "unplanned", "what": "src/block.json"},
        {"kind": "unplanned", "what": "src/extra.rs"},
    ]);
    assert_json_includes(&evidence(&env)["footprint"], wanted);
    assert_has(&TestDashboard::open(&env, 100, 40).text(), "\"rival\" has edited cache.rs too");
}

#[test]
fn hunk_keys_go_through_every_file_and_comments_on_lines_go_as_one_message() {
    let (env, mut session) = on_branch(&[("a.txt", &numbered("one line")), ("b.txt", "b\n")]);
    let changed =
        numbered("one line").replace("one line 2\n", "one word 2\n").replace("line 25", "line 25\x1b[2J");
    session.write("a.txt", &changed).unwrap();
    session.write("b.txt", "c\n").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.click(" Changes").text(), "M a.txt");
    assert_has(&dashboard.press("]").text(), "▌  2 - one line 2");
    let marked: String = dashboard
        .buffer()
        .content
        .iter()
        .filter(|cell| cell.modifier.contains(Modifier::UNDERLINED))
        .map(|cell| cell.symbol())
        .collect();
    assert!(marked.starts_with("lineword"), "{marked}");
    dashboard.press("j c").type_in("Why?").press("enter");
    assert_has(&dashboard.press("] j").text(), "▌ 25 + one line 25<U+001B>[2J");
    session.write("a.txt", &format!("first\n{changed}")).unwrap();
    assert_has(&dashboard.later(3).press("g").inside(), "3 + one word 2\n     ┃ to send: Why?");
    dashboard.press("G ] c").type_in("Keep b.").press("enter");
    assert_has(&dashboard.press("[").text(), "▌ 25 - one line 25");
    assert_has(&dashboard.press("esc").text(), "▌M a.txt");
    let sent = format!("{:?}", dashboard.press("C").requests);
    assert_has(&sent, r"> a.txt:2\n> +one word 2\n\nWhy?");
    assert_has(&sent, r"> b.txt:1\n> -b\n\nKeep b.");
    assert_lacks(&dashboard.click(" Plan ").text(), "Why?");
}

#[test]
fn work_from_before_the_session_is_shown_under_the_commit_that_it_is_measured_from() {
    let env = TestEnv::new();
    let root = env.repository("app");
    env.write(root.join("earlier.rs"), "fn main() {}\n");
    let mut session = env.claude("app");
    session.ago = chrono::TimeDelta::seconds(-5);
    session.prompt("Work.").unwrap();
    let wanted = json!({"base": {"since": "since the last commit before the session"}, "files": [{"path": "earlier.rs"}]});
    assert_json_includes(&evidence(&env), wanted);
}
