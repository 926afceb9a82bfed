//! Tests of deriving a session's state and activity.

use ostler::domain::session::state::{Reported, State, StateInputs, Status, Wait};
use ostler::domain::session::transcript::Transcript;

use super::{check, second, transcript_of};

fn status(transcript: &Transcript, reported: Reported, since: Option<i64>, sides: &[&Transcript]) -> Status {
    let subagents = transcript
        .subagents
        .iter()
        .enumerate()
        .map(|(at, subagent)| (subagent, sides.get(at).copied()))
        .collect();
    StateInputs {
        reported: &reported,
        reported_since: since.map(second),
        process_began: None,
        transcript,
        subagents,
    }
    .status()
}

fn spelt(status: Status) -> String {
    let wait = if let State::Waiting(wait) = status.state { wait.name() } else { status.state.name() };
    let marks = [(status.state.is_blocked(), "!"), (status.state.is_in_turn(), "…")]
        .map(|(holds, mark)| if holds { mark } else { "" });
    format!("{wait}{} {}", marks.concat(), status.activity.unwrap_or_default())
}

#[test]
fn a_row_says_what_the_session_is_doing() {
    let when = |reported: Reported| move |transcript| spelt(status(&transcript, reported.clone(), None, &[]));
    let busy = [
        ("go", "working… thinking"),
        ("go sub:a detach:a:x", "working… thinking"),
        ("go sub:a call:make", "working… make"),
        ("go sub:a sub:b call:make", "working… make"),
        ("go sub:a delegate:a", "working… subagent: a"),
        ("go sub:a sub:b delegate:b", "working… 2 running: a, b"),
        ("go sub:a sub:b detach:b:x end", "working… subagent: b"),
        ("go sub:a sub:b mute:b delegate:a", "working… subagent: a"),
    ];
    check(&busy, when(Reported::Busy));
    check(&[("go call:make", "working… in the background")], when(Reported::Background));
    let idle = [
        ("go end", "idle "),
        ("go stop", "idle interrupted"),
        ("go says:Go_on?", "idle! Go on?"),
        ("go server:web detach:web:x end", "working… in the background: web"),
        ("go server:web detach:web:x stop", "idle interrupted"),
        ("go skip end", "question!… A typo."),
    ];
    check(&idle, when(Reported::Idle));
    let waiting = [
        ("call:a call:b", "permission!… a"),
        ("call:a dialog:b", "plan!… b"),
        ("question:a call:b", "permission!… b"),
        ("question:a", "question!… a"),
        ("delegate:a question:b", "question!… b"),
    ];
    check(&waiting, when(Reported::Waiting(Wait::Permission)));
    check(&[("call:a dialog:b question:c", "question!… c")], when(Reported::Waiting(Wait::Question)));
}

#[test]
fn a_wait_is_for_the_last_agent_that_had_called_by_then() {
    let (parent, side) = (transcript_of("sub:a call:own delegate:a"), transcript_of("go go go call:make"));
    let asked =
        |since| status(&parent, Reported::Waiting(Wait::Permission), Some(since), &[&side]).activity.unwrap();
    assert_eq!([2, 3].map(asked), ["own", "make (subagent: a)"]);
    let asked = |story, sides: &[&Transcript]| {
        status(&transcript_of(story), Reported::Waiting(Wait::Permission), None, sides).activity
    };
    assert_eq!(
        [asked("sub:a delegate:a", &[]), asked("sub:a delegate:a", &[&transcript_of("go")])],
        [Some("a".to_owned()), None]
    );
    assert_eq!(asked("sub:a delegate:a delegate:b", &[&transcript_of("go")]).unwrap(), "b");
}

#[test]
fn with_no_word_from_the_agent_a_state_dates_from_its_record() {
    let since = |story| status(&transcript_of(story), Reported::Nothing, None, &[]).since;
    assert_eq!(["used:1 go call:a", "used:1 go question:a"].map(since), [Some(second(1)), Some(second(2))]);
}

#[test]
fn the_end_of_a_file_is_enough_once_it_has_a_turn_and_a_figure() {
    let cases = [("go", "false"), ("used:1", "false"), ("go used:1", "true"), ("compact go", "true")];
    check(&cases, |transcript| transcript.has_enough_for_row().to_string());
}

#[test]
fn a_wait_for_leave_says_what_is_asked() {
    let waiting =
        status(&transcript_of("go call:a asking:a:Typo"), Reported::Waiting(Wait::Permission), None, &[]);
    crate::support::assert_has(&spelt(waiting), "Typo");
}

#[test]
fn a_terminal_is_no_subagent() {
    let roles = transcript_of("go sub:a server:b")
        .subagents
        .iter()
        .map(|running| running.subagent.role.is_agent())
        .collect::<Vec<_>>();
    assert_eq!(roles, [true, false]);
}
