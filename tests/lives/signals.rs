//! A process is signalled only when it is certainly one session's.

use std::os::unix::process::ExitStatusExt;

use chrono::{TimeDelta, Utc};
use ostler::agents::claude::stand_in::StandIn;
use ostler::domain::command::Command;
use ostler::domain::identity::{Agent, Home, SessionKey};
use ostler::engine::{Effect, Engine, Input, Post};
use ostler::system::process::{self, Handle};
use serde_json::{Value, json};

use crate::support::dice::{Dice, setting};
use crate::support::world::{Owned, World, assert_fits};
use crate::support::{assert_has, assert_lacks};

const CONTAINER: &str = "linux:0123456789abcdef0123456789abcdef:pid:[1]";

/// It ends the process by closing its input, so a signal that came before shows in the status.
fn was_signalled(mut process: Owned) -> bool {
    drop(process.0.stdin.take());
    process.0.wait().unwrap().signal().is_some()
}

/// Writes a random entry that names the process, and says whether it proves that the process wrote it.
fn register(session: &mut StandIn, pid: u32, dice: &mut Dice) -> bool {
    session.run_as(pid).unwrap();
    let started = process::running(pid).unwrap().started;
    let after = |seconds| json!((started + TimeDelta::seconds(seconds)).timestamp_millis());
    let exact = json!(started.format("%a %b %e %T %Y").to_string());
    let (is_proof, changes) = match dice.below(12) {
        0 => (false, json!({"pidDomain": CONTAINER})),
        1 => (false, json!({"procStart": "1", "startedAt": after(-3600)})),
        2 => (false, json!({"procStart": null, "startedAt": after(-3600)})),
        3 => (false, json!({"procStart": null, "startedAt": after(3600)})),
        4 => (false, json!({"procStart": null, "startedAt": null})),
        5 => (false, json!({"pid": 0})),
        6 => (true, json!({"procStart": null, "startedAt": after(1)})),
        7 => (true, json!({"procStart": exact, "startedAt": after(3600)})),
        _ => (true, json!({})),
    };
    session.registry["pidDomain"] = Value::Null;
    for (key, value) in changes.as_object().unwrap() {
        session.registry[key] = value.clone();
    }
    session.status("idle").unwrap();
    is_proof
}

#[test]
fn stop_signals_a_process_exactly_when_that_session_alone_owns_it_before_and_at_the_signal() {
    let (first, mut stops) = (setting("OSTLER_SEED").unwrap_or(0), 0);
    for seed in first..first + 200 {
        let (world, mut dice) = (World::new(), Dice(seed));
        let processes = [world.process(), world.process(), world.process()];
        let mut sessions = ["a", "b", "c"].map(|name| world.claude(name));
        let assign = |session: &mut StandIn, dice: &mut Dice| {
            let index = dice.below(processes.len());
            register(session, processes[index].0.id(), dice).then_some(index)
        };
        let mut owners = sessions.each_mut().map(|session| assign(session, &mut dice));
        let seen = owners[0];

        let home = Home { agent: Agent::Claude, path: world.home.join(".claude") };
        let stop = Command::Stop { session: SessionKey { id: "a".to_owned(), home }, is_sure: true };
        let effects = Engine::new(world.config().watching, Post::Once).step(Input::Command(stop), Utc::now());
        // The job runs later, when any entry may have changed.
        if let Some(changed) = Some(dice.below(6)).filter(|index| *index < sessions.len()) {
            owners[changed] = assign(&mut sessions[changed], &mut dice);
        }
        for effect in effects {
            if let Effect::Run(job) = effect {
                job();
            }
        }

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
    let world = World::new();
    let mut session = world.claude("app");
    session.prompt("Work.").unwrap();
    session.registry["tmux"] = json!("work:@1.%1");
    for (pid, domain) in
        [(4_000_000, json!(CONTAINER)), (std::process::id(), json!(CONTAINER)), (0, json!(null))]
    {
        (session.registry["pid"], session.registry["pidDomain"]) = (json!(pid), domain);
        session.finish("Done.").unwrap();
        let listing = world.json(&["sessions"]);
        assert_fits(
            &listing,
            json!({"sessions": [{"process": {"pid": null, "tmux": null}}], "problems": [{}]}),
        );
        assert_eq!(world.json(&["history"])["lost"], json!([]));
        assert_has(&world.refused(&["resume", "app"]), "that session is running");
        assert_has(&world.refused(&["stop", "app"]), "cannot be identified");
        assert_has(&world.refused(&["send", "app", "Hello"]), "nothing can be typed");
    }
}

#[test]
fn a_handle_reaches_no_process_but_the_one_that_it_was_opened_on() {
    let world = World::new();
    let process = world.process();
    let (pid, birth) = (process.0.id(), process::running(process.0.id()).unwrap().birth());
    assert!(Handle::open(0).is_none() && Handle::open(u32::MAX).is_none());
    assert!(Handle::open_if_born(pid, birth - 1).is_none());
    let handle = Handle::open_if_born(pid, birth).unwrap();
    assert!(!was_signalled(process));
    assert!(handle.terminate().is_err());
}

#[test]
fn no_code_for_an_agent_signals_without_the_ownership_check() {
    let mut paths = vec![std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/agents")];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(ostler::system::files::list(&path).unwrap());
        } else if !path.ends_with("ownership.rs") {
            let source = std::fs::read_to_string(path).unwrap();
            ["Handle::", "kill_process"].into_iter().for_each(|call| assert_lacks(&source, call));
        }
    }
}
