//! Tests of a session's progress: phases, plans and review rounds.

use ostler::domain::evidence::checklist;
use ostler::domain::plan::last_agreed;
use ostler::domain::plan::progress::Progress;
use ostler::domain::review::review_summary::Reviewed;
use ostler::domain::session::state::State;
use ostler::domain::session::transcript::Transcript;

use super::{check, second, transcript_of};

fn progress(transcript: &Transcript) -> Progress {
    transcript.progress(State::Working, None, [].into_iter())
}

fn track(progress: &Progress) -> String {
    let marks: String = progress.track.iter().map(|step| b".~?x-"[step.standing as usize] as char).collect();
    format!("{marks} {}", progress.label())
}

fn timeline(transcript: Transcript) -> String {
    transcript
        .timeline
        .entries()
        .map(|moment| format!("{}: {}", moment.kind.name(), moment.text))
        .collect::<Vec<_>>()
        .join(" | ")
}

#[test]
fn the_track_follows_the_work() {
    let cases = [
        ("go", "...... exploring"),
        ("planmode write:any.md", "~..... planning"),
        ("write:PLAN.md rev:a", "x~.... review 1"),
        ("write:PLAN.md rev:a bad:a", "xx.... findings"),
        ("write:PLAN.md rev:a patch:PLAN.md", "x~.... review 1"),
        ("write:PLAN.md rev:a bad:a patch:PLAN.md", "~..... planning"),
        ("write:PLAN.md rev:a never:a", "~..... planning"),
        ("write:PLAN.md rev:a clean:a rev:b never:b", "xx.... reviewed"),
        ("write:PLAN.md says:Go_on?", "x-?... approval"),
        ("write:PLAN.md says:Go_on? go patch:PLAN.md", "x-x... approval"),
        ("write:PLAN.md says:Go_on? go write:PLAN.md", "~..... planning"),
        ("write:PLAN.md write:a.rs says:Go_on?", "x--~.. implement"),
        ("rev:a:plan", "x~.... review 1"),
        ("rev:a", "----~. review 1"),
        ("planmode rev:a", "~..... planning"),
        ("planmode rev:a:plan", "x~.... review 1"),
        ("write:a.rs rev:a:plan", "---x~. review 1"),
        ("write:a.rs rev:a never:a", "---~.. implement"),
        ("write:a.rs rev:a patch:a.rs", "---x~. review 1"),
        ("write:a.rs skill", "---x~. review 1"),
        ("propose:A through", "x--~.. implement"),
        ("propose:A approve through", "x-x~.. implement"),
        ("write:PLAN.md write:a.rs write:PLAN.md", "x--~.. implement"),
        ("write:PLAN.md write:a.rs patch:other-plan.md", "x--~.. implement"),
        ("write:PLAN.md write:a.rs write:other-plan.md", "~..... planning"),
        ("write:PLAN.md write:a.rs pr write:PLAN.md", "~..... planning"),
        ("propose:A approve write:a.rs write:PLAN.md", "~..... planning"),
        ("put:PLAN.md yes write:a.rs write:other-plan.md", "x-x~.. implement"),
        ("put:spec.md patch:spec.md", "x-?... approval"),
        ("put:spec.md approve", "x-?... approval"),
        ("write:spec.md plan:1", "xx.... findings"),
        ("write:a.rs write:spec.md plan:1", "-x-~.. implement"),
        ("put:PLAN.md yes plan:1", "xxx~.. implement"),
        ("write:a.rs pr plan:0 put:PLAN.md", "xx?... approval"),
        ("write:a.rs pr code:0", "---xxx reviewed"),
        ("write:pr-body.md write:PR_DESCRIPTION.md write:body.md", "...... exploring"),
        ("write:pr-notes.md", "---~.. implement"),
        ("write:description.md", "---~.. implement"),
        ("write:body.rs", "---~.. implement"),
    ];
    check(&cases, |transcript| track(&progress(&transcript)));
    let at_rest = |transcript: Transcript| {
        track(&transcript.progress(State::Idle { asks: false }, None, [].into_iter()))
    };
    check(
        &[
            ("write:a.rs", "---x.. implement"),
            ("propose:A approve", "x-x~.. approved"),
            ("write:a.rs rev:a", "---xx. reviewed"),
        ],
        at_rest,
    );
}

#[test]
fn rounds_are_counted_once_and_keep_their_verdicts() {
    let cases = [
        ("rev:a1 rev:a2 clean:a2", "code 1 running ×2"),
        ("rev:a rev:b bad:a", "code 1 findings ×1, code 2 running ×1"),
        ("rev:a clean:a go rev:a", "code 1 clean ×1, code 2 running ×1"),
        ("skill skill rev:a", "code 1 running ×1"),
        ("skill says:No_findings. skill", "code 1 clean ×0, code 2 running ×0"),
        ("rev:a1 rev:a2 never:a2 clean:a1", "code 1 clean ×1"),
        ("rev:a clean:a never:a", "code 1 clean ×1"),
        ("rev:a1 rev:a2 detach:a2:x clean:a1 bad:x", "code 1 findings ×2"),
        ("rev:a1 rev:a2 detach:a2:x detach:a1:y bad:y go", "code 1 running ×2"),
        ("rev:a mute:a clean:a mute:a", "code 1 clean ×1"),
        ("rev:a clean:a bad:a", "code 1 findings ×1"),
        ("rev:a1 rev:a2 mute:a1 mute:a2 code:1 code:2 code:0", "code 1 findings ×2, code 2 clean ×0"),
        ("rev:a1 rev:a2 mute:a1 mute:a2 code:1 patch:a.rs code:1", "code 1 findings ×2, code 2 findings ×0"),
        ("rev:a clean:a pr code:1", "code 1 clean ×1, code 2 findings ×0"),
        ("plan:1 plan:0 put:PLAN.md yes code:0", "plan 1 findings ×0, plan 2 clean ×0, code 1 clean ×0"),
        ("plan:0 put:a.md yes write:a.rs plan:2 put:b.md", "plan 1 clean ×0, plan 1 findings ×0"),
        ("write:a.rs code:0 plan:2 put:b.md plan:0", "code 1 clean ×0, plan 1 findings ×0, plan 2 clean ×0"),
    ];
    check(&cases, |transcript| {
        let reviews = progress(&transcript).reviews.into_iter();
        let spelt = reviews
            .map(|one| format!("{} {} {:?} ×{}", one.of.name(), one.round, one.verdict, one.reviewers));
        spelt.collect::<Vec<_>>().join(", ").to_lowercase()
    });
}

#[test]
fn a_reviewer_from_before_the_process_began_is_waited_for_no_longer() {
    let label = |began| {
        transcript_of("write:a.rs rev:a")
            .progress(State::Working, Some(second(began)), [].into_iter())
            .label()
    };
    assert_eq!([0, 1, 2].map(label), ["review 1", "review 1", "reviewed"]);
}

#[test]
fn each_plan_is_listed_once_and_only_an_agreed_one_is_in_force() {
    let cases = [
        ("propose:A approve:B", "B approved; B from 0"),
        ("propose:A approve approve:A", "A approved; A from 0"),
        ("approve:A write:a.rs approve:A", "A approved, A approved; A from 1"),
        ("approve:A approve:B", "A approved, B approved; B from 1"),
        ("approve:A planmode", "A approved; none from 1"),
        ("put:a.md yes planmode", "a.md approved; a.md from 1"),
        ("put:a.md yes write:a.rs put:a.md no", "a.md approved, a.md sent back; a.md from 0"),
        ("put:a.md yes write:a.rs put:b.md no", "a.md approved, b.md sent back; none from 1"),
        ("put:a.md yes write:a.rs pr put:a.md", "a.md approved, a.md pending; none from 1"),
        ("put:a.md yes pr", "a.md approved; none from 0"),
        ("write:PLAN.md:Cache patch:PLAN.md says:Go_on? go", "Cache answered in prose; Cache from 0"),
        ("write:PLAN.md:Cache write:b-plan.md says:Go_on?", "b-plan.md pending; none from 0"),
        ("propose:A write:a.rs", "A left unanswered; none from 0"),
    ];
    check(&cases, |transcript| {
        let progress = progress(&transcript);
        let plans: Vec<_> =
            progress.plans.iter().map(|plan| format!("{} {}", plan.title, plan.status.name())).collect();
        format!(
            "{}; {} from {}",
            plans.join(", "),
            progress.plan_in_force().map_or("none", |plan| &plan.title),
            progress.first_plan
        )
    });
}

#[test]
fn a_plans_card_says_how_it_was_reviewed() {
    let cases = [
        ("planmode rev:a:plan clean:a propose:A", "reviewed clean after 1 round true"),
        ("planmode rev:a:plan clean:a propose:A propose:B", "changed since its last review false"),
        ("write:PLAN.md rev:a clean:a put:PLAN.md put:PLAN.md", "reviewed clean after 1 round true"),
        ("plan:0", "reviewed clean after 1 round, on the agent's own word false"),
        ("plan:0 patch:PLAN.md", "changed since its last review false"),
        ("rev:a:plan bad:a plan:0", "findings still open after 1 round false"),
    ];
    check(&cases, |transcript| {
        let reviewed = Reviewed::of(&progress(&transcript).reviews, None);
        format!("{reviewed} {}", reviewed.is_clean())
    });
    let [plan, code] =
        ["rev:a:plan clean:a", "rev:a clean:a mute:a"].map(|story| progress(&transcript_of(story)));
    assert_eq!([1, 2].map(|at| Reviewed::of(&plan.reviews, Some(second(at))).is_clean()), [true, false]);
    assert_eq!(
        [1, 2].map(|at| checklist::review(&code, Some(second(at))).answer),
        [checklist::Holds::Yes, checklist::Holds::No]
    );
}

#[test]
fn a_loop_that_does_not_converge_and_an_unreviewed_pull_request_are_warned_of() {
    let unreviewed = "the pull request was opened with no clean review: it was never reviewed";
    let cases = [
        ("code:3 code:3 code:2", ""),
        ("plan:0 put:a.md yes code:2 code:1 code:2 rev:a", "the code review is not converging: 2 → 1 → 2"),
        (
            "code:9 code:8 code:7 code:6 code:5 code:4",
            "the code review is not converging: 9 → 8 → 7 → 6 → 5 → 4",
        ),
        ("write:a.rs skip yes pr", ""),
        ("write:a.rs skip no pr", unreviewed),
        ("planmode skip yes write:a.rs pr", unreviewed),
    ];
    check(&cases, |transcript| progress(&transcript).warnings().join(", "));
    for (story, stale_before, warnings) in [
        ("rev:a clean:a pr", 1, 0),
        ("rev:a clean:a pr", 2, 1),
        ("rev:a bad:a pr", 2, 1),
        ("rev:a clean:a", 2, 0),
    ] {
        let mut progress = progress(&transcript_of(&format!("approve:A {story}")));
        progress.apply_lock(String::new(), false, Some(second(stale_before)));
        assert_eq!(
            (progress.concerns.len(), usize::from(progress.unreviewed().is_some())),
            (warnings, warnings),
            "{story}"
        );
    }
}

#[test]
fn the_timeline_has_each_turning_point_once() {
    let cases = [
        ("write:a patch:a write:b go write:a", "edit: Edited a, b | you: Go. | edit: Edited a"),
        (
            "write:PLAN.md patch:PLAN.md says:Go_on?",
            "plan: Drafted PLAN.md | approval: Asked for approval of PLAN.md",
        ),
        ("says:Go_on? end stop", "asks: Go on? | stopped: Interrupted"),
        ("approve:A approve:A", "approval: Plan approved: A"),
        ("propose:A approve:A", "approval: Asked for approval of A | approval: Plan approved: A"),
        ("skip no", "dispute: Asks for permission to skip a review | dispute: Skip refused: A typo."),
        (
            "rev:a:plan clean:a clean:a rev:b",
            "review: Round 1 of plan review: a plan | review: a plan: clean | review: Round 1 of code review: b",
        ),
        (
            "skill skill code:1 skill",
            "review: Round 1 of code review: review | review: Round 1 of code review: 1 finding, on the agent's own word | review: Round 2 of code review: review",
        ),
    ];
    check(&cases, timeline);
    let long = transcript_of(&"go ".repeat(2_002));
    assert_eq!(
        (long.timeline.entries().count(), long.timeline.dropped(), long.recent.len()),
        (2_000, 2, 300)
    );
    let mut answered = transcript_of("go stop go");
    answered.timeline.insert(second(1), ostler::domain::timeline::EntryKind::Answer, "Yes".into());
    assert_eq!(timeline(answered), "you: Go. | stopped: Interrupted | answer: Yes | you: Go.");
}

#[test]
fn a_note_ages_by_what_is_added_and_by_each_compaction_or_fresh_session() {
    let mut fresh = transcript_of("go");
    fresh.inherit(transcript_of("used:100 used:300 note used:350 compact used:20 used:30"));
    assert_eq!(fresh.handoff.map(|note| (note.tokens_old, note.compactions_since)), Some((60, 2)));
}

#[test]
fn a_first_plan_after_code_begins_new_work_and_one_after_notes_does_not() {
    let is_same_work =
        |transcript: Transcript| transcript.works.current.rounds.last_subject().is_some().to_string();
    check(
        &[
            ("go patch:a.rs code:0 put:PLAN.md", "false"),
            ("go patch:README.md rev:a clean:a put:PLAN.md", "true"),
        ],
        is_same_work,
    );
}

#[test]
fn rounds_are_counted_apart_for_the_plan_and_the_code() {
    let rounds = |transcript| {
        format!("{:?}", Vec::from_iter(progress(&transcript).reviews.iter().map(|review| review.round)))
    };
    check(&[("go write:PLAN.md plan:1 plan:0 patch:a.rs code:0", "[1, 2, 1]")], rounds);
}

#[test]
fn leaving_plan_mode_forgets_that_mode() {
    check(
        &[("go planmode", "plan"), ("go planmode left", ""), ("go mode:auto left", "auto")],
        |transcript| transcript.mode.unwrap_or_default(),
    );
}

#[test]
fn a_reply_closes_its_own_question_and_any_other_prompt_closes_all() {
    let open = |transcript: Transcript| transcript.aside.open.iter().map(|(id, ..)| id.as_str()).collect();
    check(&[("go aside:a aside:b reply:a", "b"), ("go aside:a aside:b reply:a go", "")], open);
}

#[test]
fn an_ask_stays_open_beside_a_later_one() {
    let count = |transcript: Transcript| transcript.open_asks().count().to_string();
    check(&[("go call:a asking:a call:b asking:b", "2")], count);
}

#[test]
fn a_plan_is_known_by_the_dialog_that_shows_it_and_by_no_other_call() {
    let reference = |transcript| progress(&transcript).plans[0].reference.clone();
    check(&[("go dialog:a propose:Cache", "a"), ("go call:a propose:Cache", "plan 2")], reference);
}

#[test]
fn a_reviewer_that_speaks_again_changes_its_verdict_only_by_stating_another() {
    let verdict = |transcript| progress(&transcript).reviews[0].verdict.name().to_owned();
    check(
        &[("go patch:a.rs rev:a clean:a bad:a", "findings"), ("go patch:a.rs rev:a clean:a mute:a", "clean")],
        verdict,
    );
}

#[test]
fn a_refused_amendment_leaves_the_plan_before_it_and_another_refused_plan_does_not() {
    let agreed = |transcript| format!("{:?}", last_agreed(&progress(&transcript).plans));
    let cases = [
        ("go put:PLAN.md yes put:PLAN.md no", "Some(0)"),
        ("go propose:One approve propose:Two propose:Three", "None"),
        ("go put:PLAN.md yes put:OTHER.md no put:PLAN.md no", "None"),
    ];
    check(&cases, agreed);
}

#[test]
fn a_verdict_goes_to_the_round_that_runs_and_the_last_word_of_a_dead_agent_ends_one() {
    let verdicts = |transcript: Transcript| {
        let reviews = transcript.progress(State::Ended, None, [].into_iter()).reviews;
        reviews.iter().map(|review| review.verdict.name()).collect::<Vec<_>>().join(" ")
    };
    check(
        &[
            ("go patch:a.rs rev:a clean:a end go patch:a.rs rev:a bad:a", "clean findings"),
            ("go patch:a.rs skill tells:No_findings.", "clean"),
        ],
        verdicts,
    );
}
