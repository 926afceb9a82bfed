//! Tests that this build opens everything that a released version stored. See `0.1.0/README.md`.

mod fixture;

use std::collections::BTreeMap;

use ratatui::style::Color;
use rusqlite::types::Value as Cell;
use serde_json::json;

use self::fixture::{database, lori, msgpack, restore, website};
use crate::support::dashboard::TestDashboard;
use crate::support::hook::hook_output;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

const INSTRUCTIONS: &str = "src/msgpack/CLAUDE.md";

/// Opens the dashboard with the session `msgpack` selected.
fn dashboard(env: &TestEnv) -> TestDashboard {
    msgpack(env);
    let mut dashboard = TestDashboard::open(env, 120, 50);
    dashboard.press("G");
    assert_eq!(dashboard.selected(), "msgpack");
    dashboard
}

/// Returns every row of every table, with its values by column.
fn rows(env: &TestEnv) -> Vec<(String, BTreeMap<String, Cell>)> {
    let database = database(env);
    let mut tables = database
        .prepare("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
        .unwrap();
    let mut rows = Vec::new();
    for table in tables.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap) {
        let mut query = database.prepare(&format!("SELECT * FROM {table}")).unwrap();
        let columns: Vec<String> = query.column_names().map(str::to_owned).collect();
        let values = query.query_map([], |row| {
            columns.iter().map(|column| Ok((column.clone(), row.get(column.as_str())?))).collect()
        });
        rows.extend(values.unwrap().map(|values| (table.clone(), values.unwrap())));
    }
    rows
}

#[test]
fn opening_the_store_keeps_every_row() {
    let env = restore();
    let before = rows(&env);
    assert_eq!(before.len(), 40);
    lori(&env);
    website(&env);
    msgpack(&env);
    assert_eq!(env.json(&["sessions"])["problems"], json!([]));
    TestDashboard::open(&env, 120, 50).refresh();
    let after = rows(&env);
    for (table, mut old) in before {
        // A dashboard updates the time at which it last saw each live session.
        if table == "sightings" {
            old.retain(|column, _| column == "session");
        }
        let is_kept = |(name, new): &(String, BTreeMap<String, Cell>)| {
            *name == table && old.iter().all(|(column, value)| new.get(column) == Some(value))
        };
        assert!(after.iter().any(is_kept), "{table} lost {old:?}");
    }
}

#[test]
fn the_drafts_of_a_reply_and_a_new_task_return() {
    let env = restore();
    let mut dashboard = dashboard(&env);
    let reply = dashboard.press("r").text();
    assert_has(&reply, "Also handle the empty input — naïve");
    assert_has(&reply, "and it's a second line");
    dashboard.press("esc N").shows("~/src/msgpack").type_in("msgpack").press("enter");
    assert_has(&dashboard.text(), "Add a fuzz target");
}

#[test]
fn comments_stand_under_their_lines_and_only_the_unsent_are_sent() {
    let env = restore();
    let mut dashboard = dashboard(&env);
    let assert_under = |screen: &str, line: &str, comment: &str| {
        let next = screen.lines().skip_while(|shown| !shown.contains(line)).nth(1);
        assert_has(next.expect(screen), comment);
    };
    let plan = dashboard.click(" Plan  Changes").text();
    assert_under(&plan, "Add a streaming decoder.", "you said: Say which module.");
    assert_under(&plan, "Limit the stack to 512 levels.", "to send: Does the encoder need tests?");
    // The new file's hunk is the last of four.
    let diff = dashboard.press("l enter").shows("decoder.py").press("] ] ] ]").text();
    assert_under(&diff, "DEPTH = 512", "to send: Name the unit.");
    assert_under(&diff, "CHUNK = 4096", "you said: Why this size?");
    // The session has no pane, so the message goes to the clipboard.
    let message = format!("{:?}", dashboard.press("C").requests);
    assert_has(&message, "Name the unit.");
    assert_has(&message, "Does the encoder need tests?");
    assert_lacks(&message, "Why this size?");
    assert_lacks(&message, "Say which module.");
}

#[test]
fn the_locked_plan_still_detects_drift() {
    let env = restore();
    msgpack(&env);
    let hash = "05e3817f34b2792042d48acecb37d39d158244f4aaf6cd83a2085d2202a87b24";
    let plans = || env.json(&["show", "msgpack"])["plans"].take();
    // The file changes before this build first reads it, so the lock cannot be rebuilt from the file.
    let approved = env.read("src/msgpack/PLAN.md");
    env.write("src/msgpack/PLAN.md", approved.replace("512", "64"));
    assert_json_includes(&plans(), json!([{"status": "drifted", "sha256": hash}]));
    let inbox = env.ok(&["inbox"]);
    assert_has(&inbox, "Limit the stack to 512 levels.");
    assert_has(&inbox, "Limit the stack to 64 levels.");
    env.write("src/msgpack/PLAN.md", approved);
    assert_json_includes(&plans(), json!([{"status": "approved", "sha256": hash}]));
}

#[test]
fn the_hook_enforces_the_gates_except_the_lifted_one() {
    let env = restore();
    let session = msgpack(&env);
    let verdict = |tool: &str, input| {
        let call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": "next"});
        hook_output(&env, &session.hook_payload("PreToolUse", call))["permissionDecision"].clone()
    };
    let write = || verdict("Write", json!({"file_path": env.folder("msgpack").join("a.snap")}));
    assert_eq!(verdict("Bash", json!({"command": "gh pr create"})), "deny");
    assert_eq!(write(), json!(null));
    env.ok(&["lift", "msgpack", "off_limits", "--restore"]);
    assert_eq!(write(), "deny");
}

#[test]
fn an_answer_stays_in_the_timeline() {
    let env = restore();
    lori(&env);
    assert_has(&env.ok(&["show", "lori"]), "Allowed: touch first (Only this once.)");
}

#[test]
fn a_snooze_lasts_until_its_time_and_a_dismissal_stays() {
    let env = restore();
    lori(&env);
    website(&env);
    let mut dashboard = TestDashboard::open(&env, 120, 50);
    assert_has(&dashboard.text(), "nobody needs you");
    assert_has(&dashboard.later(5 * 3600).text(), "1 needs you");
    assert_lacks(&env.ok(&["inbox"]), "Two links are dead");
    // Without the stored rows both decisions are open, so it was those rows that hid them.
    database(&env).execute("DELETE FROM marks", []).unwrap();
    let inbox = env.ok(&["inbox"]);
    assert_has(&inbox, "touch released");
    assert_has(&inbox, "Two links are dead");
}

#[test]
fn unsaved_instructions_return_in_the_editor() {
    let env = restore();
    let saved = env.read(INSTRUCTIONS);
    dashboard(&env).press("I").shows("CLAUDE.md").press("e").shows("Unsaved thought.").press("ctrl-s");
    assert_eq!(env.read(INSTRUCTIONS), format!("Unsaved thought. {saved}"));
}

#[test]
fn undo_takes_back_the_move_to_a_skill() {
    let env = restore();
    env.ok(&["instructions", "undo"]);
    assert_eq!(
        env.read(INSTRUCTIONS),
        "# msgpack\n\nKeep the decoder free of allocations.\n\n## Releasing\n\n\
         Tag the commit, then publish the package.\n\n## Style\n\nUse short names.\n"
    );
    assert!(!env.home.join("src/msgpack/.claude").exists());
}

#[test]
fn the_finished_cycle_has_its_report_and_its_row() {
    let env = restore();
    let report = ["cycle", "src/cart/cycle.toml", "--report"];
    assert_has(&env.ok(&report), "2 of 2 green");
    let scenarios = json!([
        {"name": "empty", "outcome": "already_green", "attempts": 0},
        {"name": "one_item", "outcome": "green", "attempts": 1, "seconds": 0.468, "model": "claude haiku"},
    ]);
    assert_json_includes(
        &env.json(&report),
        json!({"status": {"state": "finished"}, "scenarios": scenarios}),
    );
    assert_has(&TestDashboard::open(&env, 120, 50).text(), "2/2 green");
}

#[test]
fn the_quotas_are_shown() {
    let usage = restore().ok(&["usage"]);
    assert_has(&usage, "23%");
    assert_has(&usage, "41%");
}

#[test]
fn the_config_and_its_theme_apply() {
    let env = restore();
    let mut dashboard = dashboard(&env);
    assert_eq!(dashboard.buffer()[(0, 0)].bg, Color::Rgb(0x1f, 0x1f, 0x28));
    assert_has(&dashboard.text(), "of 400,000");
    assert_lacks(&dashboard.press("p").text(), "Summarise the open risks.");
    assert_has(&dashboard.press("ctrl-p").text(), "Summarise the open risks.");
    dashboard.press("esc f2").shows("of 5,000 characters");
}

#[test]
fn the_plugin_is_brought_up_to_date_and_can_be_removed() {
    let env = restore();
    let (program, old) = (".local/share/ostler/ostler", "the old program");
    env.write(program, old);
    env.link(".claude/skills/ostler/bin/ostler", program);
    env.ok(&["sessions"]);
    assert_ne!(std::fs::read(env.home.join(program)).unwrap(), old.as_bytes());
    let doctor = env.ok(&["doctor"]);
    assert_has(&doctor, "ok    plugin");
    assert_has(&doctor, "ok    program");
    let plan = env.ok(&["setup", "--quota", "--dry-run"]);
    assert_lacks(&plan, "~/.claude");

    env.ok(&["setup", "--remove", "--yes"]);
    assert!(!env.home.join(".claude/skills").exists());
    assert_has(&env.read(".claude/settings.json"), r#""command": "echo my own line""#);
}
