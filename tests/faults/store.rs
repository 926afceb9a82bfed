//! Tests that the user's text is not lost when the store cannot be written.

use chrono::{TimeDelta, Utc};
use ostler::agents::hook::Caller;
use ostler::hook::{Paths, respond};
use ostler::store::{Folder, Store};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::dashboard::TestDashboard;
use crate::support::hook::ask;
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, TestEnv, assert_json_includes};

/// Creates a file to edit, a plan to comment on, and a store whose triggers reject text until the test drops them.
fn with_a_full_store() -> (TestEnv, Connection) {
    let env = TestEnv::new();
    env.write(".claude/CLAUDE.md", "# App\n");
    let mut session = env.claude("a");
    session.write("PLAN.md", "# Go\n").and_then(|()| session.finish("Done.")).unwrap();
    let folder = Folder(env.config().engine.state);
    let store = Store::open(&folder).map(|_| Connection::open(folder.database()).unwrap()).unwrap();
    for table in ["unsaved", "drafts", "comments"] {
        store
            .execute_batch(&format!(
                "CREATE TRIGGER no_{table} BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'full'); END"
            ))
            .unwrap();
    }
    (env, store)
}

#[test]
fn text_that_the_store_cannot_take_is_said_to_be_held_and_is_stored_once_it_can_be() {
    let (env, store) = with_a_full_store();
    let mut dashboard = TestDashboard::open(&env, 120, 30);
    assert_has(&dashboard.later(1).press("r").type_in("Reply").text(), "only in memory");
    dashboard
        .press("esc")
        .click(" Plan")
        .press("enter c")
        .type_in("Remark")
        .press("enter esc i e")
        .type_in("Mine");
    assert_has(&dashboard.press("esc").text(), "only in memory");
    assert_has(&dashboard.press("e").text(), "Mine# App");
    store.execute_batch("DROP TRIGGER no_unsaved; DROP TRIGGER no_drafts; DROP TRIGGER no_comments").unwrap();
    dashboard.later(6);
    for (keys, text) in [("i e", "Mine# App"), ("r", "Reply"), ("l l l l", "Remark")] {
        assert_has(&TestDashboard::open(&env, 120, 30).press(keys).text(), text);
    }
}

#[test]
fn text_that_the_store_never_took_is_printed_on_the_way_out() {
    let (env, _store) = with_a_full_store();
    let mut pty = Pty::start(&env, &[OSTLER]);
    for (keys, shown) in
        [("", "Done."), ("i", "e edit"), ("e", "ctrl-s"), ("Mine\r", "Mine"), ("\x03", "+Mine")]
    {
        pty.send(keys);
        pty.shows(shown);
    }
    pty.exit_code();
    pty.wait_until_restored();
}

#[test]
fn a_popup_stays_open_until_that_text_has_been_read() {
    let (mut env, _store) = with_a_full_store();
    env.set("TMUX", &format!("{}/no-server,1,0", env.home.display()));
    let mut pty = Pty::start(&env, &[OSTLER]);
    for (keys, shown) in [("", "Done."), ("rMine", "only in memory"), ("\x03", "Press Enter")] {
        pty.send(keys);
        pty.shows(shown);
    }
    assert_has(&pty.screen().contents(), "Mine");
    assert_has(&pty.screen().contents(), "on the clipboard");
    pty.send("\r");
    assert_eq!(pty.exit_code(), 0);
}

#[test]
fn a_held_comment_stays_in_view_and_nothing_leaves_without_it() {
    let (env, store) = with_a_full_store();
    let mut session = env.claude("b");
    let (mut hook, _) = ask(&env, &mut session, "ExitPlanMode", json!({"plan": "# Go"}));
    let mut dashboard = TestDashboard::open(&env, 120, 30);
    assert_has(&dashboard.later(2).press("enter c").type_in("Remark").press("enter").text(), "Remark");
    dashboard.press("c").type_in("able").press("enter");
    assert_has(&dashboard.later(2).press("y").text(), "a comment is not stored yet");
    assert!(hook.is_waiting());
    store.execute_batch("DROP TRIGGER no_comments").unwrap();
    dashboard.later(2).press("y");
    assert_has(&dashboard.later(1).text(), "Remarkable");
    hook.finish();
}

#[test]
fn a_held_reply_that_was_sent_does_not_come_back_as_a_draft() {
    let (env, store) = with_a_full_store();
    let (mut config, mail) = (env.config(), env.folder("mail"));
    config.engine.mailboxes = Some(mail);
    let mut session = env.claude("b");
    let mut dashboard = TestDashboard::unread(&config, 120, 30);
    dashboard.later(1).click("b  ").press("r").type_in("Reply").press("enter");
    session.prompt("Reply").unwrap();
    assert_has(&dashboard.later(1).text(), "Message delivered");
    store.execute_batch("DROP TRIGGER no_drafts").unwrap();
    dashboard.later(6);
    assert_eq!(Store::open(&Folder(config.engine.state)).unwrap().drafts().unwrap().len(), 0);
}

#[test]
fn comments_that_were_sent_count_as_sent_once_the_store_can_note_it() {
    let (env, store) = with_a_full_store();
    store.execute_batch("DROP TRIGGER no_comments; CREATE TRIGGER no_mark BEFORE UPDATE ON comments BEGIN SELECT RAISE(FAIL, 'full'); END").unwrap();
    let (mut config, mail) = (env.config(), env.folder("mail"));
    config.engine.mailboxes = Some(mail.clone());
    let mut session = env.claude("b");
    session.write("PLAN.md", "# Go\n").and_then(|()| session.finish("Done.")).unwrap();
    let mut dashboard = TestDashboard::unread(&config, 120, 30);
    dashboard.later(1).click("b  ").click(" Plan").press("enter c").type_in("Remark").press("enter C");
    assert_has(&dashboard.press("C").text(), "still being delivered");
    dashboard.press("j");
    session.prompt(&serde_json::from_str::<String>(&env.read(mail.join("b"))).unwrap()).unwrap();
    assert_has(&dashboard.later(1).text(), "Message delivered");
    assert_has(&dashboard.press("C").text(), "the agent has your comments");
    assert_eq!(env.read(mail.join("b")).lines().count(), 1);
    store.execute_batch("DROP TRIGGER no_mark").unwrap();
    dashboard.later(6);
    assert_eq!(Store::open(&Folder(config.engine.state)).unwrap().unsent_comments("claude/b").unwrap(), []);
}

#[test]
fn a_session_that_starts_prunes_the_store_for_a_user_with_no_dashboard() {
    let env = TestEnv::new();
    let (session, state) = (env.claude("a"), Folder(env.config().engine.state));
    let (mut store, file) = (Store::open(&state).unwrap(), env.home.join("gone.md"));
    store.note_size(&file, 1, "x", Utc::now() - TimeDelta::days(731)).unwrap();
    let start = session.hook_payload("SessionStart", json!({"source": "startup"}));
    respond(&Paths { state, config: None }, &start.to_string(), &Caller::default());
    assert_eq!((store.sizes(&file).unwrap(), store.seen(&file).unwrap()), (Vec::new(), None));
}

#[test]
fn in_time_the_store_holds_only_what_the_user_wrote_and_never_sent() {
    let env = TestEnv::new();
    env.configure("[projects.\"~/src/a\"]\nrequire_plan = true");
    env.write(".claude/CLAUDE.md", "# Rules\n");
    let mut session = env.claude("a");
    let (hook, call) = ask(&env, &mut session, "ExitPlanMode", json!({"plan": "# Go"}));
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.later(2).press("enter c").type_in("Sent").press("enter y");
    session.apply_hook_output(&call, &hook.finish()).unwrap();
    dashboard.later(2).press("r").type_in("Unsent").press("esc");
    env.ok(&["lift", "a", "require_plan"]);
    let folder = Folder(env.config().engine.state);
    let filled = || {
        let store = rusqlite::Connection::open(folder.database()).unwrap();
        let names: Vec<String> = store
            .prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
            .unwrap()
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap)
            .collect();
        Value::from_iter(
            names
                .into_iter()
                .filter(|name| store.prepare(&format!("SELECT 1 FROM {name}")).unwrap().exists([]).unwrap()),
        )
    };
    ["answers", "comments", "lifts", "locks", "seen", "sizes"]
        .into_iter()
        .for_each(|table| assert_has(&filled().to_string(), table));
    (0..2).for_each(|_| Store::open(&folder).unwrap().prune(Utc::now() + TimeDelta::days(731)).unwrap());
    assert_json_includes(&filled(), json!(["drafts", "presence"]));
}
