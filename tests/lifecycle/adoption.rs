//! Tests of `adopt`, and of what is said about a session that ostler cannot reach. A script stands in for the agent.

use ostler::agents::claude::fake::FakeSession;
use ostler::demo::Demo;
use ostler::system::process;

use super::stand_in;
use crate::support::dashboard::TestDashboard;
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, TestEnv};
use crate::support::tmux::Tmux;
use crate::support::{assert_has, assert_lacks, until};

const SECRET: &str = "made-up-secret-4711";

/// A session that has asked a question in a plain terminal. Resuming it prints an error.
fn in_plain_tab(env: &TestEnv, options: &str) -> (FakeSession, Pty) {
    let script = r#"case "$*" in *--resume*) echo "$TOKEN $*" > ~/resumed; echo 'No such luck'; exit 1; esac; echo ready; read"#;
    stand_in(env, "claude", script);
    let line = format!("TOKEN={SECRET} TERM_PROGRAM=Tabs exec claude {options}");
    let (terminal, mut session) = (Pty::start(env, &["bash", "-c", &line]), env.claude("app"));
    terminal.shows("ready");
    session.run_as(terminal.pid()).unwrap();
    session.prompt_in("plan", "Name it.").unwrap();
    session.finish("What should it be called?").unwrap();
    (session, terminal)
}

#[test]
fn the_card_open_and_doctor_name_the_terminal() {
    let env = TestEnv::new();
    let (_session, _terminal) = in_plain_tab(&env, "");
    assert_has(&env.refused(&["open", "app"]), "it runs in Tabs, on /dev/");
    let doctor = env.run(&["doctor"]).out;
    assert_has(&doctor, "It runs in Tabs, on /dev/");
    assert_has(&doctor, "`ostler adopt app` moves it");
    TestDashboard::open(&env, 200, 60).shows("Tabs,").shows("/dev/").shows("adopts");
}

#[test]
fn nothing_is_ended_without_consent_or_with_an_option_that_would_be_lost() {
    let mut env = TestEnv::new();
    stand_in(&env, "tmux", "exit 1");
    let (mut session, terminal) = in_plain_tab(&env, "--disallowedTools Bash");
    let refusal = env.refused(&["adopt", "app"]);
    for part in ["It loses unsent text", "claude --disallowedTools Bash --permission-mode plan", "pass --yes"]
    {
        assert_has(&refusal, part);
    }
    assert_has(&env.refused(&["adopt", "app", "--yes"]), "not adopted: tmux failed");
    session.prompt("Go on.").unwrap();
    assert_has(&env.refused(&["adopt", "app"]), "It is working now, so ostler waits until it is idle");
    env.set("CLAUDECODE", "1");
    assert_has(&env.refused(&["adopt", "app", "--yes"]), "inside an agent's session");
    assert!(process::running(terminal.pid()).is_some());

    let env = TestEnv::new();
    stand_in(&env, "tmux", "exit 1");
    let _running = in_plain_tab(&env, "--settings <(echo)");
    assert_has(&env.refused(&["adopt", "app", "--yes"]), "from a pipe");
}

#[test]
#[ignore = "needs tmux"]
fn a_failed_resume_gives_the_command_and_the_text_and_stores_no_secret() {
    let env = TestEnv::new();
    let _server = Tmux::usual(&env);
    let (_session, terminal) = in_plain_tab(&env, "--disallowedTools Bash --effort low");
    let failure = env.refused(&["adopt", "app", "--yes", "-m", "/Call it lexer"]);
    assert!(process::running(terminal.pid()).is_none());
    let options = "--disallowedTools Bash --effort low --permission-mode plan --model claude-opus-4-6";
    assert_eq!(
        env.read("resumed").trim(),
        format!("{SECRET} {options} --resume app -- Message: /Call it lexer")
    );
    for part in
        ["No such luck", "`ostler resume app`", &format!("as: claude {options}"), "was: /Call it lexer"]
    {
        assert_has(&failure, part);
    }
    assert_lacks(&failure, SECRET);
    let holders = env.program("grep").args(["-rl", SECRET, "."]).output().unwrap().stdout;
    assert_eq!(String::from_utf8_lossy(&holders), "./resumed\n");
}

#[test]
#[ignore = "needs tmux"]
fn a_busy_session_is_waited_for_and_a_reply_never_answers_a_question_that_was_not_seen() {
    for (ending, last_argument) in [("Done.", "Go on."), ("Shall I delete it?", "app")] {
        let env = TestEnv::new();
        let _server = Tmux::usual(&env);
        let (mut session, terminal) = in_plain_tab(&env, "");
        session.prompt("Work.").unwrap();
        let mut adopting = Pty::start(&env, &[OSTLER, "adopt", "app", "--yes", "-m", "Go on."]);
        until("the draft", || TestDashboard::open(&env, 80, 24).snapshot.drafts.len(), |count| *count == 1);
        assert!(process::running(terminal.pid()).is_some());
        session.finish(ending).unwrap();
        adopting.exit_code();
        assert!(env.read("resumed").trim().ends_with(last_argument), "{}", env.read("resumed"));
    }
}

#[test]
#[ignore = "needs tmux"]
fn relative_paths_are_those_of_the_folder_in_which_the_agent_was_started() {
    let env = TestEnv::new();
    let _server = Tmux::usual(&env);
    let (settings, library) = (env.write("rules.json", "{}"), env.folder("lib"));
    let _running = in_plain_tab(&env, "--settings ./rules.json --add-dir src/lib --agent src");
    let wanted = format!("--settings {} --add-dir {} --agent src", settings.display(), library.display());
    env.refused(&["adopt", "app", "--yes"]);
    assert_has(&env.read("resumed"), &wanted);
    assert_has(&env.refused(&["resume", "app"]), &wanted);
}

#[test]
fn the_dashboard_waits_for_a_busy_session_until_that_is_cancelled() {
    let mut demo = Demo::create().unwrap();
    demo.add_more_sessions().unwrap();
    let config = demo.config(&TestEnv::new().config());
    let mut dashboard = TestDashboard::unread(&config, 160, 40);
    dashboard.refresh();
    let mut session =
        FakeSession::start(&config.engine.homes[0].path, &config.engine.user_home, "busy", "busy").unwrap();
    std::fs::write(config.engine.mailboxes.as_ref().unwrap().join("busy.terminal"), "Tabs").unwrap();
    session.prompt("Work.").unwrap();
    dashboard.refresh().press("/").type_in("busy").press("enter");
    let is_adoptable = |dashboard: &TestDashboard| {
        dashboard.snapshot.reaches.iter().any(|reach| reach.session.id == "busy" && reach.can_adopt)
    };
    dashboard.press("A").shows("Adopt the session once it is idle").press("1").shows("cancel adoption");
    assert!(is_adoptable(dashboard.later(5).later(5)));
    dashboard.press("A").shows("stays where it is");
    session.finish("Done.").unwrap();
    assert!(is_adoptable(dashboard.later(5).later(5)));

    session.prompt("Work.").unwrap();
    dashboard.refresh().press("A 1");
    session.finish("Done.").unwrap();
    assert!(!is_adoptable(dashboard.later(5).later(5).refresh()));
}

#[test]
fn a_reply_offers_to_adopt_in_the_demo() {
    let mut demo = Demo::create().unwrap();
    demo.add_more_sessions().unwrap();
    let mut dashboard = TestDashboard::unread(&demo.config(&TestEnv::new().config()), 80, 24);
    dashboard.refresh().press("/").type_in("explain the resolver").press("enter");
    dashboard.press("r").type_in("Thanks.").press("enter");
    dashboard.shows("Ghostty").shows("Adopt the session, and send your reply").press("1");
    dashboard.shows("Adopted the session");
    demo.listen().unwrap();
    dashboard.refresh().press("A").shows("ostler reaches this session already");
    dashboard.open_view("Conversation").shows("I have your message");
}
