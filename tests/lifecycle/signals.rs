//! Tests that a process is signalled only when it certainly belongs to exactly one session.

use ostler::agents::claude::fake::FakeSession;
use ostler::system::process::{self, Handle};
use serde_json::json;

use crate::support::registry::{CONTAINER, register, stop, was_signalled};
use crate::support::rng::{Rng, number_from_env};
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

#[test]
fn stop_signals_a_process_exactly_when_that_session_alone_owns_it_before_and_at_the_signal() {
    let (first, mut stops) = (number_from_env("OSTLER_SEED").unwrap_or(0), 0);
    for seed in first..first + 200 {
        let (env, mut rng) = (TestEnv::new(), Rng(seed));
        let processes = [env.process(), env.process(), env.process()];
        let mut sessions = ["a", "b", "c"].map(|name| env.claude(name));
        let assign = |session: &mut FakeSession, rng: &mut Rng| {
            let index = rng.below(processes.len());
            register(session, processes[index].0.id(), rng).then_some(index)
        };
        let mut owners = sessions.each_mut().map(|session| assign(session, &mut rng));
        let seen = owners[0];

        let jobs = stop(&env, "a");
        // The job runs later, and any registry entry may have changed by then.
        if let Some(changed) = Some(rng.below(6)).filter(|index| *index < sessions.len()) {
            owners[changed] = assign(&mut sessions[changed], &mut rng);
        }
        jobs.into_iter().for_each(|job| drop(job.run()));

        let owned = seen.filter(|_| owners[0] == seen && !owners[1..].contains(&seen));
        stops += usize::from(owned.is_some());
        let signalled = processes.map(was_signalled);
        assert_eq!(
            signalled,
            [0, 1, 2].map(|index| owned == Some(index)),
            "seed {seed}: {seen:?}, {owners:?}"
        );
    }
    assert!(stops > 10, "only {stops} cases stopped anything");
}

#[test]
fn a_session_whose_process_cannot_be_identified_is_listed_and_is_never_lost_resumed_or_typed_into() {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.prompt("Work.").unwrap();
    session.registry["tmux"] = json!("work:@1.%1");
    for (pid, domain) in
        [(4_000_000, json!(CONTAINER)), (std::process::id(), json!(CONTAINER)), (0, json!(null))]
    {
        (session.registry["pid"], session.registry["pidDomain"]) = (json!(pid), domain);
        session.finish("Done.").unwrap();
        let listing = env.json(&["sessions"]);
        assert_json_includes(
            &listing,
            json!({"sessions": [{"process": {"pid": null, "tmux": null}}], "problems": [{}]}),
        );
        assert_eq!(env.json(&["history"])["lost"], json!([]));
        assert_has(&env.refused(&["resume", "app"]), "that session is running");
        assert_has(&env.refused(&["stop", "app"]), "cannot be identified");
        assert_has(&env.refused(&["send", "app", "Hello"]), "nothing can be typed");
    }
}

#[test]
fn a_handle_reaches_no_process_but_the_one_that_it_was_opened_on() {
    let env = TestEnv::new();
    let process = env.process();
    let (pid, birth) = (process.0.id(), process::running(process.0.id()).unwrap().birth());
    assert!(Handle::open(0).is_none() && Handle::open(u32::MAX).is_none());
    assert!(Handle::open_if_started_at(pid, birth - 1).is_none());
    let handle = Handle::open_if_started_at(pid, birth).unwrap();
    assert!(!was_signalled(process));
    assert!(handle.terminate().is_err());
}

#[test]
fn no_code_for_an_agent_signals_without_the_ownership_check() {
    let mut paths = vec![std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/agents")];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(ostler::system::files::list(&path).unwrap());
        } else if !path.ends_with("process_owner.rs") {
            let source = std::fs::read_to_string(path).unwrap();
            ["Handle::", "kill_process"].into_iter().for_each(|call| assert_lacks(&source, call));
        }
    }
}
