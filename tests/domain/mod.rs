//! Tests of the domain rules. A story is a list of events, written as one word each and spaced a second apart.

mod alerts;
mod answers;
mod figures;
mod forms;
mod prose;
mod questions;
mod sessions;
mod state;
mod test_status;
mod work;

use ostler::domain::Time;
use ostler::domain::file_kinds::Change;
use ostler::domain::plan::checkpoint::{Ask, ReviewReport, Settlement};
use ostler::domain::review::SubagentOutcome;
use ostler::domain::review::Subject;
use ostler::domain::review::waiver::{Ruling, Waiver};
use ostler::domain::session::event::*;
use ostler::domain::session::transcript::Transcript;
use ostler::domain::timeline::Mark;

fn second(number: i64) -> Time {
    Time::from_timestamp(1_000_000 + number, 0).unwrap()
}

fn events(word: &str) -> Vec<Event> {
    let parts: Vec<&str> = word.split(':').collect();
    let (own, more) = (parts.get(1).unwrap_or(&"").to_string(), parts.get(2).copied().unwrap_or_default());
    let edit = |change| Event::Edited(Edit { path: format!("/app/{own}").into(), change });
    let subagent = |role| {
        Event::SubagentBegan(Subagent {
            call: own.clone(),
            label: format!("{own} {more}").trim().into(),
            role,
        })
    };
    let ended = |outcome| Event::SubagentEnded { id: own.clone(), outcome };
    let put = |ask| Event::Submitted { call: "put".into(), ask };
    let settled = |ruling| Event::Settled(Settlement { reference: "put".into(), ruling, note: None });
    let call = |kind| Event::CallBegan(Call { id: own.clone(), label: own.clone(), kind });
    let finish = Event::TurnEnded(Ending::Finished);
    vec![match parts[0] {
        "go" => Event::Prompt("Go.".into()),
        "says" => return vec![Event::Said(own.replace('_', " ")), finish],
        "tells" => Event::Said(own.replace('_', " ")),
        "end" => finish,
        "stop" => Event::TurnEnded(Ending::Interrupted),
        "planmode" => Event::PlanModeEntered,
        "left" => Event::PlanModeLeft,
        "write" => {
            edit(Change::Written { heading: Some(more.to_owned()).filter(|heading| !heading.is_empty()) })
        }
        "patch" => edit(Change::Patched),
        "propose" => Event::PlanProposed(own),
        "approve" => Event::PlanApproved(Some(own).filter(|text| !text.is_empty())),
        "through" => Event::PlanAllowedByHook,
        "put" => put(Ask::Plan { file: format!("/app/{own}").into(), title: None, hash: None }),
        "skip" => put(Ask::Waiver(Waiver::SkipReview { because: "A typo.".into() })),
        "yes" => settled(Ruling::Granted),
        "no" => settled(Ruling::Refused),
        "skill" => Event::ReviewRequested("review".into()),
        // Reviewers whose names have the same first character are launched together.
        "rev" => subagent(SubagentRole::Reviewer { batch: own[..1].into() }),
        "sub" => subagent(SubagentRole::Subagent),
        "server" => subagent(SubagentRole::Terminal),
        "detach" => Event::SubagentDetached { call: own, id: more.into() },
        "clean" => ended(SubagentOutcome::Reported("No findings.".into())),
        "bad" => ended(SubagentOutcome::Reported("Verdict: reject".into())),
        "mute" => ended(SubagentOutcome::Silent),
        "never" => ended(SubagentOutcome::NeverRan),
        "plan" | "code" => {
            let of = if parts[0] == "plan" { Subject::Plan } else { Subject::Code };
            Event::Reported(ReviewReport { of, findings: own.parse().unwrap(), summary: None })
        }
        "pr" => Event::PullRequestOpened { url: None },
        "call" => call(CallKind::Plain),
        "question" => call(CallKind::Question),
        "dialog" => call(CallKind::Plan),
        "delegate" => call(CallKind::Delegation),
        "aside" => Event::Asked { id: own, questions: Vec::new() },
        "reply" => return vec![Event::Replied(own), Event::Prompt("That one.".into())],
        "asking" => {
            Event::Asking { call: own, ask: Ask::Waiver(Waiver::SkipReview { because: more.into() }) }
        }
        "mode" => Event::Mode(own),
        "used" => Event::Used(own.parse().unwrap()),
        "note" => Event::HandedOff("/app/note.md".into()),
        "compact" => Event::Compacted(Compaction { automatic: true, before: None, after: None }),
        other => panic!("no such word: {other}"),
    }]
}

fn transcript_of(story: &str) -> Transcript {
    let mut transcript = Transcript::default();
    for (number, word) in story.split_whitespace().enumerate() {
        let mark = Mark { at: Some(second(number as i64)), offset: number as u64 };
        events(word).into_iter().for_each(|event| transcript.apply(event, mark));
    }
    transcript
}

/// Checks each story against its expected result, and reports all the cases that fail.
#[track_caller]
fn check(cases: &[(&str, &str)], digest: impl Fn(Transcript) -> String) {
    let found = cases.iter().map(|(story, wanted)| (story, wanted, digest(transcript_of(story))));
    let wrong: Vec<String> =
        found.filter(|(_, wanted, found)| *wanted != found).map(|case| format!("{case:?}")).collect();
    assert!(wrong.is_empty(), "story, wanted, found:\n{}", wrong.join("\n"));
}
