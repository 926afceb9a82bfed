//! One-shot commands over several machines.

use serde_json::json;

use super::two_machines::{TwoMachines, host_table};
use crate::support::hook::ask_to_run;
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

#[test]
fn listings_have_every_machine_with_its_host() {
    let machines = TwoMachines::new();
    let _here = machines.near.claude("docs");
    machines.far.claude("api").finish("Shall I go on?").unwrap();
    let both = json!([{"id": "api", "host": "far"}, {"id": "docs", "host": null}]);
    assert_json_includes(&machines.near.json(&["sessions"]), json!({"sessions": both, "problems": []}));
    assert_json_includes(&machines.near.json(&["--host", "far", "sessions"])["sessions"], json!([both[0]]));
    assert_json_includes(&machines.near.json(&["--host", "local", "sessions"])["sessions"], json!([both[1]]));
    assert_json_includes(
        &machines.near.json(&["inbox"])["decisions"],
        json!([{"session": "api", "host": "far"}]),
    );
    assert_json_includes(&machines.near.json(&["show", "api"]), both[0].clone());
    assert_has(&machines.near.ok(&["sessions"]), "api@far");
    assert_has(&machines.near.refused(&["--host", "fra", "inbox"]), "the choices are far, local");
    assert_has(&machines.near.refused(&["--host", "far", "status"]), "only on this machine");
}

#[test]
fn a_decision_is_answered_on_the_machine_that_its_id_names() {
    let machines = TwoMachines::new();
    let (mut here, mut there) = (machines.near.claude("api"), machines.far.claude("api"));
    let (mut near_hook, _) = ask_to_run(&machines.near, &mut here, "make");
    let (far_hook, call) = ask_to_run(&machines.far, &mut there, "make");
    let id =
        machines.near.json(&["--host", "far", "inbox"])["decisions"][0]["id"].as_str().unwrap().to_owned();
    std::thread::scope(|scope| {
        // The message is the same word as the id, and must keep its `@far`.
        let rejecting = scope.spawn(|| machines.near.ok(&["reject", "-m", &id, &id]));
        let printed = far_hook.finish();
        assert_has(&printed, &id);
        there.apply_hook_output(&call, &printed).unwrap();
        rejecting.join().unwrap();
    });
    assert!(near_hook.is_waiting());
    assert_has(&machines.near.refused(&["approve", &id]), "ostler: far: ");
    assert!(near_hook.is_waiting());
}

#[test]
fn a_name_that_fits_on_two_machines_needs_its_host() {
    let machines = TwoMachines::new();
    let _sessions = [machines.near.claude("api"), machines.far.claude("api")];
    // A host that is slow to answer is not waited for when the name fits here.
    let refusal = crate::support::until("both", || machines.near.run(&["show", "api"]), |ran| ran.code == 1);
    assert_has(&refusal.err, "api@local, api@far");
    assert_eq!(machines.near.json(&["show", "api@far"])["host"], "far");
    let attempts = machines.attempts();
    assert_eq!(machines.near.json(&["show", "api@local"])["host"], json!(null));
    assert_eq!(machines.attempts(), attempts);
}

#[test]
fn an_agent_here_cannot_answer_for_one_on_a_host() {
    let mut machines = TwoMachines::new();
    let mut session = machines.far.claude("api");
    let (mut hook, _) = ask_to_run(&machines.far, &mut session, "make");
    machines.near.set("CLAUDECODE", "1");
    let id = machines.near.json(&["inbox"])["decisions"][0]["id"].as_str().unwrap().to_owned();
    for words in
        [&["approve", &id][..], &["approve", &id[..12]], &["send", "api", "Go."], &["stop", "api@far", "-y"]]
    {
        assert_has(&machines.near.refused(words), "only the user answers");
    }
    assert!(hook.is_waiting());
}

#[test]
fn a_hosts_question_is_asked_at_this_terminal() {
    let machines = TwoMachines::new();
    machines.far.write(".claude/settings.json", "{}");
    assert_has(&machines.near.refused(&["--host", "far", "setup"]), "pass --yes");
    for (key, code) in [("n\n", 1), ("y\n", 0)] {
        assert!(!machines.far.config().engine.hook_program.exists());
        let mut pty = Pty::start(&machines.near, &[OSTLER, "--host", "far", "setup"]);
        pty.shows("far: Go ahead? [y/N]");
        pty.send(key);
        assert_eq!(pty.exit_code(), code);
    }
    assert!(machines.far.config().engine.hook_program.exists());
    assert!(!machines.near.config().engine.hook_program.exists());
}

#[test]
fn a_command_that_a_host_suggests_works_on_this_machine() {
    let machines = TwoMachines::new();
    machines.far.write(".claude/settings.json", "{}");
    let mut session = machines.far.claude_in(&machines.far.repository("api"), "api");
    session.prompt("Run `ostler setup`.").unwrap();
    session.finish("Shall I go on?").unwrap();
    assert_has(&machines.near.refused(&["resume", "old@far"]), "`ostler --host far history` lists them");
    assert_has(&machines.near.run(&["--host", "far", "doctor"]).out, "`ostler --host far setup");
    assert_eq!(
        machines.near.config().engine.hosts[0]
            .machine
            .readdress("`ostler adopt 1` moves it, or `ostler run`"),
        "`ostler --host far adopt 1` moves it, or `ostler run`"
    );
    assert_has(&machines.near.ok(&["show", "api@far"]), "Run `ostler setup`.");
    machines.dashboard().shows("Shall I go on?").press("v").shows("in the config on far");
}

#[test]
fn a_path_that_this_machines_shell_expanded_is_pointed_out() {
    let machines = TwoMachines::new();
    let refusal = |path: &str| machines.near.refused(&["--host", "far", "new", path]);
    assert_has(&refusal(machines.near.home.join("src/api").to_str().unwrap()), "A relative path starts");
    assert_lacks(&refusal("src/api"), "A relative path starts");
}

#[test]
fn a_relative_path_starts_in_the_hosts_home_and_json_in_a_file_is_printed_as_it_is() {
    let machines = TwoMachines::new();
    machines.far.write("src/api/CLAUDE.md", "# Rules\n\n\"host\": null\n");
    let add = "--host far instructions add src/api/CLAUDE.md Test. --section Rules --dry-run";
    assert_has(&machines.near.ok(&Vec::from_iter(add.split(' '))), r#""host": null"#);
}

#[test]
fn a_host_does_not_pass_a_command_on_to_its_own_hosts() {
    let machines = TwoMachines::new();
    machines.far.configure(&host_table("back", &machines.near, "touch $HOME/reached"));
    let _session = machines.far.claude("api");
    assert_lacks(&machines.near.ok(&["sessions"]), "back");
    assert_has(&machines.near.refused(&["show", "nothing@far"]), "no session is called");
    machines.dashboard().shows("api@far");
    assert!(!machines.near.home.join("reached").exists());
}

#[test]
fn a_command_whose_connection_drops_is_reported_as_unknown() {
    let machines = TwoMachines::with_script(r#""$0" serve --stdio < /dev/null; read command"#);
    for (words, advice) in [
        (&["send", "api@far", "Go."][..], "look at `ostler show api@far`"),
        (&["approve", "3f9a1c07be42@far"], "`ostler inbox` shows"),
    ] {
        assert_has(
            &machines.near.refused(words),
            &format!("unknown whether the command was carried out; {advice}"),
        );
    }
}

#[test]
fn a_broadcast_goes_to_each_machine_that_has_a_session_for_it() {
    let machines = TwoMachines::new();
    let mut sessions = [machines.near.claude("docs"), machines.far.claude("api")];
    sessions.iter_mut().for_each(|session| session.prompt("Go.").unwrap());
    let ran = machines.near.run(&["broadcast", "Then rest.", "--queue"]);
    assert_has(&ran.out, "On far:");
    let (_, here) = ran.out.split_once("On this machine:").unwrap();
    assert_has(here, "docs");
    assert_lacks(here, "api");
    assert_lacks(&machines.near.run(&["broadcast", "Hello.", "--project", "api"]).out, "docs");
    let ran = machines.near.run(&["broadcast", "Hello.", "--project=api@far"]);
    assert_has(&(ran.out + &ran.err), "api · api");
}
