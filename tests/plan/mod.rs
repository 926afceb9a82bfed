//! Tests of the `checkpoint` commands, the plan reader and the lock on an approved plan.

mod commands;
mod lock;
mod properties;
mod reading;
mod revisions;
mod rounds;
mod rulings;
mod verdicts;

use ostler::agents::claude::fake::FakeSession;

use crate::support::hook::Dialog;
use crate::support::test_env::TestEnv;

const PLAN: &str = "# Cache it\n\n## Steps\n\n- [ ] Add a cache in front of the parser.\n- [ ] Expire entries after one hour.\n\n## Risks\n\nMemory may grow.\n";
const FILE: &str = "src/app/PLAN.md";
const SUBMIT_PLAN: &str = "ostler checkpoint plan PLAN.md";

/// Creates a session that has written its plan.
fn planned() -> (TestEnv, FakeSession) {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.prompt("Plan it.").unwrap();
    session.write("PLAN.md", PLAN).unwrap();
    (env, session)
}

/// Creates a session whose plan the user has approved in the terminal.
fn approved() -> (TestEnv, FakeSession) {
    let (env, mut session) = planned();
    Dialog::open(&env, &mut session, SUBMIT_PLAN).allowed_by("user_temporary", &env, &mut session);
    (env, session)
}

fn round(session: &mut FakeSession, of: &str, findings: u32) {
    session.review("Review it", "My words.").unwrap();
    session.shell(&format!("ostler checkpoint review {of} --findings {findings}"), "").unwrap();
}
