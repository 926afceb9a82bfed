//! The sessions that fill the demo's list: small work, work in worktrees, and each state of the tests.

use std::io::Result;
use std::path::PathBuf;

use serde_json::json;

use super::scripted::{Asking, Busy, Scripted};
use super::sessions::{approved, minutes};
use super::tool_calls::{Edit, ToolCalls, list_tasks};
use super::{DemoHome, projects};
use crate::agents::{claude, codex};
use crate::domain::identity::Agent;

pub fn start(home: &DemoHome) -> Result<Vec<Box<dyn Scripted>>> {
    let [proven, unproven] = super::verification::start(home)?;
    Ok(vec![
        Box::new(proven),
        Box::new(unproven),
        Box::new(small_fix(home)?),
        Box::new(open_pull_request(home)?),
        Box::new(permissions_in_a_row(home)?),
        Box::new(failing_tests(home)?),
        Box::new(stale_tests(home)?),
        Box::new(committed_fix(home)?),
        Box::new(answered_question(home)?),
        Box::new(super::failed_push::start(home)?),
        Box::new(super::other_agents::opencode(home)?),
        Box::new(super::other_agents::gemini(home)?),
    ])
}

/// Starts a Claude Code session in a new worktree, and returns it with its folder.
pub fn claude_in_worktree(
    home: &DemoHome,
    project: &str,
    branch: &str,
    id: &str,
    name: &str,
) -> Result<(claude::fake::FakeSession, PathBuf)> {
    let root = projects::worktree(home, project, branch)?;
    Ok((claude::fake::FakeSession::start(&home.home(Agent::Claude), &root, id, name)?, root))
}

fn codex_in_worktree(
    home: &DemoHome,
    project: &str,
    branch: &str,
    number: u32,
    name: &str,
) -> Result<(codex::fake::FakeSession, PathBuf)> {
    let root = projects::worktree(home, project, branch)?;
    let mut session = codex::fake::FakeSession::start(&home.home(Agent::Codex), &root, number)?;
    session.name(name)?;
    Ok((session, root))
}

fn small_fix(home: &DemoHome) -> Result<Busy> {
    let (mut session, root) =
        claude_in_worktree(home, "msgpack", "far-dates", "2e6a90c1-demo", "timestamp overflow")?;
    (session.ago, session.tokens) = (minutes(6), 34_000);
    session.prompt("Dates after 2262 overflow. Fix it.")?;
    let old = "-> i64 {\n    seconds * 1_000_000_000 + i64::from(fraction)";
    let new = "-> i128 {\n    i128::from(seconds) * 1_000_000_000 + i128::from(fraction)";
    session.edit_file(&root, Edit("src/timestamp.rs", old, new))?;
    session.ago = minutes(1);
    session.pass_tests("cargo test", "test result: ok. 86 passed; 0 failed; 0 ignored")?;
    session.say("The tests pass. I am checking the callers for a narrowing cast.")?;
    Busy::begin(session, &["cargo clippy", "rg 'as i64' src", "cargo doc --no-deps"])
}

fn open_pull_request(home: &DemoHome) -> Result<claude::fake::FakeSession> {
    let (mut session, root) =
        claude_in_worktree(home, "ponyc", "docs-build", "c83d15f7-demo", "fix the docs build")?;
    (session.ago, session.tokens) = (minutes(141), 18_000);
    session.prompt("The docs build has failed since Tuesday. Fix it and open a pull request.")?;
    session.command("mkdocs build", 1, "ERROR - The \"minify_html\" plugin is not installed")?;
    session.edit_file(&root, Edit("docs/mkdocs.yml", "minify_html", "minify:\n      minify_html: true"))?;
    session.ago = minutes(128);
    session.pass_tests("pytest docs", "=== 18 passed in 0.01s ===")?;
    session.review("Review the diff", "No findings.")?;
    session.ago = minutes(124);
    session.shell("gh pr create --fill", "https://example.com/ponyc/pull/412")?;
    session.finish("The plugin was renamed. The docs build again, and the pull request is open.")?;
    Ok(session)
}

fn permissions_in_a_row(home: &DemoHome) -> Result<Asking> {
    let (mut session, root) =
        claude_in_worktree(home, "lori", "new-certs", "e1047b3a-demo", "renew test certificates")?;
    (session.ago, session.tokens) = (minutes(5), 27_000);
    session.prompt("The certificates in the TLS tests expire next week. Renew them.")?;
    session.edit_file(&root, Edit("tests/make_certs.sh", "rsa:2048 -days 365", "rsa:4096 -days 3650"))?;
    session.ago = minutes(2);
    session.say("The script now makes certificates that last ten years. The old ones have to go first.")?;
    let commands = &["rm -r tests/certs", "sh tests/make_certs.sh"];
    Asking::begin(home, session, commands, "The new certificates are in `tests/certs`.")
}

fn failing_tests(home: &DemoHome) -> Result<codex::fake::FakeSession> {
    const OUTPUT: &str = "\
=================================== FAILURES ===================================
_______________________ test_close_sends_what_is_queued ________________________

>       assert pair.server.received == b\"bye\"
E       AssertionError: assert b'' == b'bye'

tests/test_connection.py:5: AssertionError
=========================== short test summary info ============================
FAILED tests/test_connection.py::test_close_sends_what_is_queued - AssertionError
======================== 1 failed, 208 passed in 4.12s =========================";
    let (mut session, root) = codex_in_worktree(home, "lori", "flaky-close", 2, "flaky close test")?;
    session.ago = minutes(12);
    session.prompt("The test of closing fails about once in twenty runs. Find out why.")?;
    session
        .edit_file(&root, Edit("tests/test_connection.py", "time.sleep(0.1)", "pair.server.wait_closed()"))?;
    session.ago = minutes(2);
    session.command("pytest", 1, OUTPUT)?;
    session.say("Without the sleep it fails every time, so `close` drops what is still queued.")?;
    session.ago = minutes(0);
    session.call("exec_command", &json!({"cmd": "rg -n 'def close' lori"}))?;
    session.count(57_000, &[])?;
    Ok(session)
}

fn stale_tests(home: &DemoHome) -> Result<Busy> {
    const TASKS: [&str; 7] = [
        "Measure the present lookup",
        "Add a hash table of methods",
        "Look methods up in the table",
        "Fill the table for traits",
        "Free the table with its type",
        "Measure again",
        "Run the full suite",
    ];
    const TABLE: &str = "#include \"table.h\"\n\nmethod_t* table_get(table_t* table, const char* name)\n{\n  size_t slot = hash_str(name) & table->mask;\n\n  // Names are interned, so equal names have equal pointers.\n  while(table->slots[slot] != NULL && table->slots[slot]->name != name)\n    slot = (slot + 1) & table->mask;\n\n  return table->slots[slot];\n}\n";
    const SEARCH: &str = "  for(size_t i = 0; i < type->count; i++)\n  {\n    if(strcmp(type->methods[i].name, name) == 0)\n      return type->methods[i].ast;\n  }\n\n  return NULL;\n";
    const LOOKUP: &str = "  method_t* method = table_get(&type->table, name);\n  return method == NULL ? NULL : method->ast;\n";
    let (mut session, root) =
        claude_in_worktree(home, "ponyc", "method-table", "38b7f6d2-demo", "faster method lookup")?;
    (session.ago, session.tokens) = (minutes(48), 96_000);
    let steps: String = (1..).zip(TASKS).map(|(number, task)| format!("{number}. {task}.\n")).collect();
    let plan = format!("# Find methods by hash\n\n{steps}");
    approved(&mut session, "A fifth of the type checker's time goes to finding methods.", &plan)?;
    session.edit_file(&root, Edit("src/type/table.c", "", TABLE))?;
    session.ago = minutes(17);
    session.command("ctest", 0, "100% tests passed, 0 tests failed out of 1204")?;
    list_tasks(&mut session, &TASKS, 2)?;
    session.ago = minutes(4);
    session.edit_file(&root, Edit("src/type/lookup.c", SEARCH, LOOKUP))?;
    Busy::begin(session, &["cmake --build build", "rg 'methods\\[' src", "perf report --stdio"])
}

fn committed_fix(home: &DemoHome) -> Result<codex::fake::FakeSession> {
    let (mut session, root) = codex_in_worktree(home, "msgpack", "edition-2024", 3, "move to edition 2024")?;
    session.ago = minutes(34);
    session.prompt("Move the crate to the 2024 edition, and commit that.")?;
    session.edit_file(&root, Edit("Cargo.toml", "2021", "2024"))?;
    session.ago = minutes(26);
    projects::git(&root, &["commit", "-qam", "Use edition 2024"]);
    let committed = "[edition-2024 7c1e0b9] Use edition 2024\n 1 file changed, 1 insertion(+), 1 deletion(-)";
    session.command("git commit -am 'Use edition 2024'", 0, committed)?;
    session.count(21_000, &[])?;
    session.finish("The crate is on the 2024 edition. No source file had to change.")?;
    Ok(session)
}

fn answered_question(home: &DemoHome) -> Result<claude::fake::FakeSession> {
    let (mut session, _) =
        claude_in_worktree(home, "corral", "resolver", "a7f2043e-demo", "explain the resolver")?;
    (session.ago, session.tokens) = (minutes(200), 23_000);
    // This session runs in a plain tab, so it can be adopted.
    let terminal = home.mailboxes().join(session.id()).with_extension("terminal");
    super::write(&terminal, "Ghostty, on /dev/ttys004")?;
    session.prompt("How does the resolver choose between two versions that both fit?")?;
    session.run("Read", json!({"file_path": "src/lock.ts"}), "export interface Entry {")?;
    session
        .finish("It keeps the version in the lock file if that still fits. Otherwise it takes the newest.")?;
    Ok(session)
}
