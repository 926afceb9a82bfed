use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::board::Board;
use crate::support::hook::{Hook, ask, ask_to_run};
use crate::support::world::{OSTLER, World, assert_fits};
use crate::support::{assert_has, assert_lacks};

fn ids(world: &World) -> Vec<String> {
    let inbox = world.json(&["inbox"]);
    inbox["decisions"].as_array().unwrap().iter().map(|one| one["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn of_three_requests_the_one_on_screen_is_answered() {
    let world = World::new();
    let mut session = world.claude("a");
    let [mut first, second, mut third] =
        ["one", "two", "three"].map(|name| ask_to_run(&world, &mut session, name).0);
    let mut board = Board::open(&world, 80, 24);
    assert_has(&board.press("tab").text(), "$ two");
    board.press("y");
    assert_eq!(second.decision(), json!({"behavior": "allow"}));
    assert!(first.is_waiting() && third.is_waiting());
}

#[test]
fn an_answer_shows_as_sent_until_the_agent_moves_and_is_kept() {
    let world = World::new();
    let mut session = world.claude("a");
    let (hook, call) = ask_to_run(&world, &mut session, "make");
    let mut board = Board::open(&world, 80, 24);
    board.press("y");
    let printed = hook.finish();
    assert_has(&board.refresh().text(), "› sent");
    assert_has(&board.later(1).press("y").text(), "already been answered");
    session.obey(&call, &printed).unwrap();
    let screen = board.press("esc").refresh().text();
    assert_lacks(&screen, "NEEDS YOU");
    assert_has(&screen, "• a: Allowed: make");
    assert_fits(
        &world.json(&["show", "a"])["timeline"],
        json!([{"kind": "answer", "text": "Allowed: make"}]),
    );
}

#[test]
fn an_answer_that_the_agent_never_takes_is_reported() {
    let world = World::new();
    let (hook, _) = ask_to_run(&world, &mut world.claude("a"), "make");
    let mut board = Board::open(&world, 100, 24);
    board.press("y");
    hook.finish();
    assert_has(&board.later(20).text(), "has not shown that it has it");
    assert_eq!(board.snapshot.needing_user(), 1);
}

#[test]
fn an_answer_that_the_terminal_overtook_says_so() {
    let world = World::new();
    let mut session = world.claude("a");
    let (_hook, call) = ask_to_run(&world, &mut session, "make");
    let mut board = Board::open(&world, 80, 24);
    board.press("y");
    let content = json!([{"type": "tool_result", "tool_use_id": call, "is_error": true}]);
    session
        .append(json!({"type": "user", "message": {"content": content}, "toolDenialKind": "user-rejected"}))
        .unwrap();
    assert_has(&board.refresh().text(), "answered in the agent's terminal first");
    assert_has(&world.ok(&["show", "a"]), "Too late");
}

#[test]
fn a_stale_card_answers_nothing() {
    let world = World::new();
    let mut session = world.claude("a");
    let (first, call) = ask_to_run(&world, &mut session, "make");
    let mut board = Board::open(&world, 80, 24);
    session.result(&call, "", Value::Null).unwrap();
    assert_eq!(first.finish(), "");
    let (mut second, _) = ask_to_run(&world, &mut session, "make");
    assert_has(&board.press("y").text(), "answered in the agent's terminal");
    assert_has(&board.press("y").text(), "had just changed");
    assert!(second.is_waiting());
    board.later(1).press("y");
    assert_eq!(second.decision()["behavior"], "allow");
}

#[test]
fn of_two_dashboards_and_many_commands_one_answer_wins() {
    let world = World::new();
    let mut session = world.claude("a");
    let (hook, call) = ask_to_run(&world, &mut session, "make");
    let (mut one, mut other) = (Board::open(&world, 80, 24), Board::open(&world, 80, 24));
    other.press("n").type_in("No.");
    one.press("y");
    assert_has(&other.press("enter").text(), "already been answered");
    assert!(session.obey(&call, &hook.finish()).unwrap());

    let (hook, call) = ask_to_run(&world, &mut session, "make again");
    let id = ids(&world).remove(0);
    let start = |verb| {
        world.program(OSTLER).args([verb, &*id]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    let racers =
        ["approve", "reject", "approve", "reject", "approve", "reject"].map(|verb| (verb, start(verb)));
    let allowed = session.obey(&call, &hook.finish()).unwrap();
    let winners: Vec<&str> = racers
        .into_iter()
        .filter_map(|(verb, mut child)| child.wait().unwrap().success().then_some(verb))
        .collect();
    assert_eq!(winners, [if allowed { "approve" } else { "reject" }]);
}

#[test]
fn a_hook_that_comes_before_its_record_or_its_dialog_is_paired_later() {
    let world = World::new();
    let mut session = world.claude("a");
    let input = json!({"command": "make"});
    let hook = Hook::start(&world, session.payload("Bash", input.clone()).to_string().as_bytes());
    let mut board = Board::open(&world, 80, 24);
    session.ask("Bash", input).unwrap();
    board.shows("y allow").later(1).press("y");
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
fn a_request_whose_input_another_hook_rewrote_shows_what_will_run() {
    let world = World::new();
    let mut session = world.claude("a");
    session.ask("Bash", json!({"command": "make"})).unwrap();
    let _hook = Hook::waiting(&world, &session.payload("Bash", json!({"command": "nice make"})));
    assert_fits(&world.json(&["inbox"])["decisions"], json!([{"summary": "nice make", "answerable": true}]));
}

#[test]
fn always_shows_what_it_adds_before_it_is_sent() {
    let world = World::new();
    let (_, mut payload) = world.claude("a").ask("Bash", json!({"command": "touch x"})).unwrap();
    let suggestions =
        json!([{"type": "setMode", "mode": "acceptEdits", "destination": "session"}, {"type": "novel"}]);
    payload["permission_suggestions"] = suggestions.clone();
    let mut hook = Hook::waiting(&world, &payload);
    let mut board = Board::open(&world, 80, 24);
    assert_has(
        &board.press("a").text(),
        "switch to acceptEdits mode, which allows all edits, for this session",
    );
    assert_has(&board.text(), r#"{"type":"novel"}"#);
    assert!(hook.is_waiting());
    board.press("esc a enter");
    assert_eq!(hook.decision(), json!({"behavior": "allow", "updatedPermissions": suggestions}));
}

#[test]
fn a_plan_waits_for_the_user_and_is_approved_with_its_input_and_a_mode() {
    let world = World::new();
    let input = json!({"plan": "# Cache", "planFilePath": world.write("plan.md", "# Cache\n")});
    let (mut hook, _) = ask(&world, &mut world.claude("a"), "ExitPlanMode", input.clone());
    let mut board = Board::open(&world, 80, 24);
    board.later(86_400).press("enter esc tab j k");
    assert!(hook.is_waiting());
    board.press("g a 2");
    let mode = json!([{"type": "setMode", "mode": "acceptEdits", "destination": "session"}]);
    assert_eq!(
        hook.decision(),
        json!({"behavior": "allow", "updatedInput": input, "updatedPermissions": mode})
    );
}

#[test]
fn a_plan_whose_file_changed_is_refused_and_shown_anew() {
    let world = World::new();
    let input = json!({"plan": "# Cache", "planFilePath": world.write("plan.md", "# Cache")});
    let (mut hook, _) = ask(&world, &mut world.claude("a"), "ExitPlanMode", input);
    let mut board = Board::open(&world, 80, 24);
    board.text();
    world.write("plan.md", "# Drop the tables");
    let screen = board.press("y").text();
    assert_has(&screen, "the plan has changed since it was shown");
    assert_has(&screen, "Drop the tables");
    assert!(hook.is_waiting());
}

#[test]
fn questions_are_answered_by_digit_and_in_the_users_own_words() {
    let world = World::new();
    let question = |text: &str, several: bool| json!({"question": text, "multiSelect": several, "options": [{"label": "A"}, {"label": "B"}, {"label": "C"}]});
    let questions = json!([question("One?", false), question("Several?", true), question("Free?", false)]);
    let (hook, _) = ask(&world, &mut world.claude("a"), "AskUserQuestion", json!({"questions": questions}));
    Board::open(&world, 160, 45).press("1 esc 2 1 2 3 2 y r").type_in("Mine").press("enter y");
    let answers = json!({"One?": "B", "Several?": "A, C", "Free?": "Mine"});
    assert_eq!(hook.decision()["updatedInput"], json!({"questions": questions, "answers": answers}));
}

#[test]
fn an_answer_of_the_wrong_shape_or_from_an_agent_is_refused() {
    let mut world = World::new();
    let (mut hook, _) = ask_to_run(&world, &mut world.claude("a"), "make");
    let id = ids(&world).remove(0);
    assert_has(&world.refused(&["answer", &id, "yes"]), "takes an approval or a rejection");
    assert_has(&world.refused(&["approve", &id, "--always"]), "offers no \"always\"");
    assert_has(&world.refused(&["approve", ""]), "empty id");
    for variable in ["CODEX_THREAD_ID", "CLAUDECODE"] {
        world.set(variable, "1");
        for words in [&["approve", &id][..], &["reject", &id], &["dismiss", &id], &["send", "a", "yes"]] {
            assert_has(&world.refused(words), &format!("{variable} is set"));
        }
    }
    assert!(hook.is_waiting());
}
