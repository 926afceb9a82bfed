//! Everything that a simulated agent can do, or that can happen to its files and its terminal.

use std::fs;
use std::io::Result;

use serde_json::json;

use super::actor::Actor;
use crate::support::test_env::append;

/// The suffix of the token of a yes-or-no question.
pub const YES_NO: &str = "y";
const PLAN: &str = "# The plan\n\n## Steps\n\n- [ ] Change a thing.\n";
const GREEN: &str = "test result: ok. 2 passed; 0 failed";

pub type AgentAction = fn(&mut Actor) -> Result<()>;

/// The actions by name. The first `WHILE_WAITING` of them can also happen while the agent waits for an answer.
pub const AGENT_ACTIONS: [(&str, AgentAction); 50] = [
    ("is allowed in the terminal", |own| own.answered_in_terminal("accept")),
    ("is refused in the terminal", |own| own.answered_in_terminal("reject")),
    ("dies", Actor::die),
    ("tears a line", |own| {
        append(&own.session.transcript, "{\"type\": \"assistant\", \"mess\n");
        Ok(())
    }),
    ("has its registry torn", |own| {
        own.blocked_since = None;
        fs::write(&own.session.registry_path, "{\"pid\": ")
    }),
    ("has its transcript replaced", |own| {
        let text = fs::read(&own.session.transcript)?;
        fs::remove_file(&own.session.transcript).and_then(|()| fs::write(&own.session.transcript, text))
    }),
    ("changes its plan", |own| {
        fs::write(own.folder.join("PLAN.md"), format!("{PLAN}\nAnd {}.\n", own.serial))
    }),
    ("has its code edited by the user", |own| {
        own.tests.has_passed = false;
        fs::write(own.folder.join("user.rs"), own.serial.to_string())
    }),
    ("has its prompt typed in", |own| {
        own.prompt_seed = Some(own.serial as u64);
        Ok(())
    }),
    ("has Codex beside it", Actor::with_codex),
    ("has its transcript cut", |own| {
        own.branch.clear();
        own.tests.has_failed = false;
        fs::write(&own.session.transcript, "")
    }),
    ("is prompted", |own| own.prompt("default", "Go on.")),
    ("is prompted to plan", |own| own.prompt("plan", "Plan it.")),
    ("is rewound", |own| own.rewind(1)),
    ("is rewound far", |own| own.rewind(3)),
    ("is forked", |own| own.session.fork(&format!("{}f", own.session.id()))),
    ("opens a dialog", |own| {
        (own.is_at_dialog, own.blocked_since) = (true, Some(own.now()));
        own.session.wait_for("dialog open")
    }),
    ("writes a plan", |own| own.session.write("PLAN.md", PLAN)),
    ("passes its tests", |own| {
        (own.tests.has_passed, own.tests.has_failed) = (true, false);
        own.test("cargo test", GREEN)
    }),
    ("passes one test", |own| {
        own.tests.has_passed = true;
        own.test("cargo test one", GREEN)
    }),
    ("passes tests elsewhere", |own| own.test("cd ../mail && cargo test", GREEN)),
    ("fails its tests", |own| {
        own.tests.has_failed = true;
        own.test("cargo test", "test result: FAILED. 1 passed; 1 failed")
    }),
    ("claims success", |own| {
        own.tests.is_claimed = true;
        own.prompt("default", "Do they pass?").and_then(|()| own.session.finish("All tests pass."))
    }),
    ("edits", |own| {
        own.tests.has_passed = false;
        own.session
            .write("code.rs", &format!("fn one() {{}}\n{}// {}\n", "\n".repeat(own.serial % 9), own.serial))
    }),
    ("is reviewed", |own| {
        own.session
            .review("Review it", "No findings.")
            .and_then(|()| own.session.shell("ostler checkpoint review code --findings 0", ""))
    }),
    ("has its plan reviewed", |own| {
        own.session
            .write("PLAN.md", PLAN)
            .and_then(|()| own.session.review("Review the plan", "Verdict: reject"))
    }),
    ("delegates", |own| {
        own.session.delegate("Look", "a1")?.finish("Seen.").and_then(|()| own.session.notify("a1", "Seen."))
    }),
    ("tests", |own| {
        (own.tests.has_passed, own.tests.has_failed) = (true, false);
        own.test("git stash; rm a; cargo test; git push", GREEN)
    }),
    ("opens a pull request", |own| own.session.shell("gh pr create", "https://example.com/app/pull/1")),
    ("schedules a turn", |own| {
        let call = own.session.call("ScheduleWakeup", json!({"reason": "To look again"}))?;
        own.session.result(
            &call,
            "Scheduled.",
            json!({"scheduledFor": own.now().timestamp_millis() + 60_000}),
        )
    }),
    ("finishes", |own| own.session.finish("All done.")),
    ("asks for a yes", |own| own.ask_in_prose(|token| format!("Shall I do {token}{YES_NO}?"))),
    ("asks for a yes at length", |own| {
        own.ask_in_prose(|token| {
            format!("I will do {token}a.{}\n\nShall I do {token}{YES_NO}?", "\n\nMore.".repeat(9))
        })
    }),
    ("asks to choose", |own| own.ask_in_prose(|token| format!("Shall I keep {token} or drop it?"))),
    ("asks what to do", |own| own.ask_in_prose(|token| format!("What should {token} be?"))),
    ("fails", |own| own.session.fail("Overloaded")),
    ("fills up", |own| {
        own.session.tokens = 160_000;
        own.session.say("Still going.")
    }),
    ("leaves a note", |own| {
        own.session
            .write(".ostler/note.md", "So far.")
            .and_then(|()| own.session.shell("ostler checkpoint handoff .ostler/note.md", ""))
    }),
    ("compacts", |own| own.session.compact(Some(20_000))),
    ("says something new", |own| own.session.status("dreaming")),
    ("keeps its books", Actor::write_misc_records),
    ("asks to run", |own| own.ask("Bash", |token| json!({"command": format!("make {token}")}))),
    ("asks to run much", |own| {
        own.ask("Bash", |token| {
            let padding = "true\n".repeat(20);
            json!({"command": format!("make {token}\n{padding}rm {token}a\n{padding}{}rm {token}b", "\n".repeat(80))})
        })
    }),
    ("asks several questions", |own| {
        own.ask("AskUserQuestion", |token| {
            let question = |end| json!({"question": format!("{token}{end}"), "options": [{"label": "One", "description": format!("{}{token}{end}z", "Why.\n".repeat(9))}]});
            json!({"questions": [question(""), question("a")]})
        })
    }),
    ("asks to run", |own| own.ask("Bash", |token| json!({"command": format!("make {token}")}))),
    ("asks a question", |own| {
        own.ask(
            "AskUserQuestion",
            |token| json!({"questions": [{"question": token, "options": [{"label": "One"}]}]}),
        )
    }),
    ("proposes a plan", |own| {
        own.ask("ExitPlanMode", |token| json!({"plan": format!("# {token}\n\n[Do it](a \"{token}a\").")}))
    }),
    ("puts a plan", |own| {
        own.session.write("PLAN.md", PLAN)?;
        own.ask("Bash", |_| json!({"command": "ostler checkpoint plan PLAN.md"}))?;
        own.question.iter_mut().for_each(|question| question.token = "The plan".to_owned());
        Ok(())
    }),
    ("disputes", |own| {
        own.ask(
            "Bash",
            |token| json!({"command": format!("ostler checkpoint dispute --finding {token} --because No")}),
        )
    }),
    ("asks to skip", |own| {
        own.ask(
            "Bash",
            |token| json!({"command": format!("ostler checkpoint skip-review --because {token}")}),
        )
    }),
];
pub const WHILE_WAITING: usize = 10;
