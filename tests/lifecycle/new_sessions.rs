//! Tests of the form for a new session, and of the arguments that its choices become.

use crossterm::event::{Event, KeyCode};
use ostler::agents::Agent;
use ostler::agents::flags::{Flags, partition_options};
use ostler::agents::vendor;
use ostler::domain::launch::{Launch, Options, Start};
use ostler::domain::new_session::Choices;
use ostler::protocol::Command;
use proptest::prelude::*;

use super::stand_in;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks, seeded};

fn with_projects() -> TestEnv {
    let env = TestEnv::new();
    env.configure("roots = ['~/src']");
    for name in ["msgpack", "owner/pony-compiler", "website"] {
        env.repository(name);
    }
    env
}

fn form_for(env: &TestEnv, project: &str) -> TestDashboard {
    let mut dashboard = TestDashboard::open(env, 80, 24);
    dashboard.press("N").shows("~/src/website").type_in(project).press("enter");
    dashboard
}

/// Presses Enter, and returns the launch. The engine gets every other command, as it must start no agent here.
pub fn submit(dashboard: &mut TestDashboard) -> Option<Launch> {
    dashboard.buffer();
    dashboard.app.handle(Event::Key(KeyCode::Enter.into()));
    let mut launch = None;
    for command in dashboard.app.take_commands() {
        match command {
            Command::Launch(own) => launch = Some(own),
            other => dashboard.command(other),
        }
    }
    launch
}

/// The session's name, model, mode, worktree and task. One that is not set is empty.
pub fn described(launch: &Launch) -> [&str; 5] {
    let (Options::Chosen(choices), Start::Fresh { task, worktree }) = (&launch.options, &launch.start) else {
        panic!("{launch:?}");
    };
    [
        choices.name.as_ref().map(|name| name.as_str()),
        choices.model.as_ref().map(|model| model.as_str()),
        choices.mode.as_deref(),
        worktree.as_deref(),
        task.as_ref().map(|task| task.text()),
    ]
    .map(Option::unwrap_or_default)
}

#[test]
fn a_repository_is_picked_by_fuzzy_search_and_the_task_survives_esc() {
    let env = with_projects();
    env.folder("plain");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_lacks(&dashboard.press("N").shows("~/src/website").text(), "plain");
    dashboard.type_in("nowhere").press("enter").shows("Choose a repository first").press("ctrl-u");
    dashboard.type_in("pnycmp").press("enter").shows("Repository  ~/src/owner/pony-compiler");
    dashboard.type_in("Half a thought").press("tab tab tab").type_in("lexer").press("tab right esc");
    dashboard.press("N enter").shows("pony-compiler").shows("lexer").shows("Codex").shows("Half a thought");
    form_for(&env, "web").shows("Half a thought");
}

#[test]
fn each_project_has_its_own_choices_and_a_remembered_mode_says_so() {
    let env = with_projects();
    let mut dashboard = form_for(&env, "msgpack");
    dashboard.type_in("Go.").press("tab tab tab").type_in("Fix the lexer").press("tab tab").type_in("opus");
    dashboard.press("tab left right right right right right right right tab space enter");
    let launch = submit(&mut dashboard).unwrap();
    assert_eq!(described(&launch), ["Fix the lexer", "opus", "bypassPermissions", "fix-the-lexer", "Go."]);

    let mut dashboard = form_for(&env, "msgpack");
    dashboard.shows("bypassPermissions (remembered)  runs anything without asking");
    assert_eq!(submit(&mut dashboard), None);
    dashboard.shows("type a name for the worktree").type_in("second try").press("enter");
    assert_eq!(
        described(&submit(&mut dashboard).unwrap()),
        ["", "opus", "bypassPermissions", "second-try", "Go."]
    );

    let mut dashboard = form_for(&env, "msgpack");
    assert_lacks(&dashboard.press("tab tab tab tab right").shows("Codex").text(), "opus");
    dashboard.press("left").shows("(remembered)").press("enter tab").type_in("website").press("enter");
    assert_eq!(described(&submit(&mut dashboard).unwrap()), ["", "", "", "", "Go."]);
}

#[test]
fn a_remembered_mode_that_has_not_been_drawn_starts_nothing() {
    let env = with_projects();
    let mut dashboard = form_for(&env, "msgpack");
    dashboard.press("up up right enter");
    assert_eq!(described(&submit(&mut dashboard).unwrap())[2], "plan");

    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.press("N").shows("~/src/website").type_in("msgpack");
    for _ in 0..2 {
        dashboard.app.handle(Event::Key(KeyCode::Enter.into()));
    }
    assert!(!dashboard.app.take_commands().iter().any(|command| matches!(command, Command::Launch(_))));
    assert_has(&dashboard.text(), "the mode has not been on screen");
}

#[test]
fn choices_replace_the_configured_options_and_nothing_else() {
    let env = TestEnv::new();
    env.repository("app");
    env.uninstall("tmux");
    stand_in(&env, "claude", r#"printf '[%s]' "$@" > ~/arguments; exit 1"#);
    env.configure(
        "claude.command = ['claude', '--dangerously-skip-permissions']
         claude.flags = ['--model=haiku', '--disallowedTools', 'Bash', 'Edit']",
    );
    let arguments = |more: &[&str]| {
        env.refused(&[&["new", "src/app", "Go on."], more].concat());
        env.read("arguments")
    };
    assert_eq!(
        arguments(&["--", "--verbose"]),
        "[--bg][--dangerously-skip-permissions][--model=haiku][--disallowedTools][Bash][Edit][--verbose][--][Go on.]"
    );
    assert_eq!(
        arguments(&["--mode", "plan", "--model", "opus", "--name=-p $(x)"]),
        "[--bg][--permission-mode][plan][--model][opus][--name=-p $(x)][--disallowedTools][Bash][Edit][--][Go on.]"
    );
    let refusal = |more: &[&str]| env.refused(&[&["new", "src/app"], more].concat());
    assert_has(&refusal(&["--agent", "codex", "--mode", "plan"]), "it has read-only, workspace-write");
    assert_has(&refusal(&["--mode", "plan", "--", "--dangerously-skip-permissions"]), "conflicts with");
    assert_eq!(env.run(&["new", "src/app", "--model=--dangerously-skip-permissions"]).code, 2);
}

#[test]
fn every_declared_mode_and_option_is_known_to_its_agent() {
    for agent in Agent::ALL {
        let options = vendor(agent).start_options();
        for mode in options.modes {
            let words = Vec::from_iter(mode.arguments.iter().map(|word| (*word).to_owned()));
            assert_eq!(partition_options(agent, &words, options.mode_options).0, words, "{agent:?}");
        }
        for option in options.mode_options.iter().chain(&options.model_option).chain(&options.name_option) {
            assert!(!partition_options(agent, &[(*option).to_owned()], &[option]).0.is_empty(), "{option}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn no_configured_option_overrides_a_chosen_mode(
        configured in prop::collection::vec(
            prop::sample::select(vec![
                "--yolo", "--full-auto", "--approve-for-me", "-s danger-full-access", "-sdanger-full-access",
                "--sandbox=danger-full-access", "-a never", "--search", "-m gpt", "--disable apps",
            ]),
            0..6,
        )
    ) {
        let words = Vec::from_iter(configured.iter().flat_map(|option| option.split(' ')).map(str::to_owned));
        let choices = Choices { mode: Some("read-only".to_owned()), ..Choices::default() };
        let arguments = Agent::Codex.chosen_arguments(&words, &choices).unwrap();
        let kept = configured.iter().filter(|option| ["--search", "-m gpt", "--disable apps"].contains(option));
        let wanted = Vec::from_iter(["--sandbox read-only --ask-for-approval on-request"].iter().chain(kept).copied());
        prop_assert_eq!(arguments.join(" "), wanted.join(" "));
        prop_assert!(Flags::parse(Agent::Codex, &arguments).values("--sandbox").eq(["read-only"]));
    }
}
