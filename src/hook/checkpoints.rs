//! Turns checkpoint commands that need approval into permission dialogs, and locks the plan that the user approves.

use std::time::{Duration, Instant};

use crate::agents::checkpoint_command::{Script, read_plan};
use crate::agents::hook::{Caller, HookCall, HookVerdict, Payload, Tool};
use crate::domain::comment::with_comments;
use crate::domain::identity::digest;
use crate::domain::plan::checkpoint::{Ask, Settlement};
use crate::domain::prose::title;
use crate::domain::review::waiver::{Ruling, Waiver, WaiverRequest, briefing};
use crate::domain::session::transcript::Transcript;
use crate::store::{Folder, Store};
use crate::system::clock;
use crate::system::files;
use crate::text::escape::visible;

/// Records reach the transcript a few tenths of a second after their events.
const RECORD_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(25);
const ALONE: &str = "Run `ostler checkpoint` by itself, so that the user's answer approves nothing else: no other command, pipe, \
                     redirection, variable or substitution. Put text in single quotes, and give a path where you would have used cd.";
const UNANSWERED: &str = "The user has not answered that checkpoint: something else let the command run. End your turn now. Their answer will come as a message.";

pub fn before(
    folder: &Folder,
    payload: &dyn Payload,
    caller: &Caller,
    call: &HookCall,
) -> Option<HookVerdict> {
    let script = match &call.tool {
        Tool::Shell(script) => script,
        Tool::OtherShell(script) => {
            let asks = Script::of(script).invocations.iter().any(|invocation| invocation.asks());
            return asks.then(|| HookVerdict::Deny("Run `ostler checkpoint` with the Bash tool.".to_owned()));
        }
        _ => return None,
    };
    let script = Script::of(script);
    // Any program could be named ostler, so a program that is run by path must be identical to this one.
    let is_ostler =
        |program: &str| program == "ostler" || files::is_this_program(&payload.origin().cwd.join(program));
    let is_ours = script.is_alone && is_ostler(&script.invocations.first()?.program);
    if !script.invocations.iter().any(|invocation| invocation.asks()) {
        return is_ours.then_some(HookVerdict::Allow);
    }
    let refusal = match () {
        () if !script.is_alone => Some(ALONE),
        () if !is_ours => {
            Some("That is not the ostler that the user set up. Run it as `ostler`, with no folder.")
        }
        () if payload.origin().is_subagent || payload.in_lead(caller).is_some() => {
            Some("Only the main agent asks the user. Put this in your report to it.")
        }
        () => None,
    };
    if let Some(refusal) = refusal {
        return Some(HookVerdict::Deny(refusal.to_owned()));
    }
    // If no dialog is shown, the command runs, and either reports its error or tells the agent to end its turn.
    let dialog = || {
        let (text, question) = match script
            .single_request()
            .filter(|_| !caller.is_headless)?
            .resolved(Some(&payload.origin().cwd))
        {
            Ask::Plan { file, .. } => {
                let text = read_plan(&file).ok()?;
                let question = format!(
                    "Approve the plan \"{}\"? Yes locks {} as it is now (sha256 {}).",
                    title(&text),
                    file.display(),
                    &digest(&text)[..12]
                );
                (text, question)
            }
            Ask::Waiver(Waiver::Overrule { .. }) => (
                String::new(),
                "Overrule the reviewer? Yes sides with the agent, and No keeps the finding.".to_owned(),
            ),
            Ask::Waiver(Waiver::SkipReview { .. }) => {
                (String::new(), "Let the agent skip this review?".to_owned())
            }
        };
        Store::open(folder)
            .ok()?
            .keep_ask(&payload.origin().session(), &call.id, &text, clock::now())
            .ok()?;
        Some(HookVerdict::Ask(visible(&question).into_owned()))
    };
    Some(dialog().unwrap_or(HookVerdict::Allow))
}

pub(super) fn poll_until<T>(mut visit: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + RECORD_TIMEOUT;
    loop {
        match visit() {
            None if Instant::now() < deadline => std::thread::sleep(POLL_INTERVAL),
            found => return found,
        }
    }
}

/// Returns the message for the agent after a call ran. Only the transcript shows whether the user approved the call.
pub fn after(folder: &Folder, payload: &dyn Payload, call: &HookCall) -> Option<String> {
    let ask = match &call.tool {
        Tool::Shell(script) => {
            Some(Script::of(script).single_request()?.resolved(Some(&payload.origin().cwd)))
        }
        Tool::PlanDialog if !payload.origin().is_subagent => None,
        _ => return None,
    };
    let (mut store, session) = (Store::open(folder).ok()?, payload.origin().session());
    let kept = store.ask(&session, &call.id).ok()?;
    if ask.is_some() && kept.is_none() {
        return None;
    }
    let ended = poll_until(|| payload.ending_of(&call.id)).filter(|ended| !ended.has_failed)?;
    let granted = kept.as_ref().filter(|kept| kept.is_granted);
    if !ended.was_by_user && granted.is_none() {
        return ask.map(|_| UNANSWERED.to_owned());
    }
    let mut settlement = Settlement {
        reference: call.id.clone(),
        ruling: Ruling::Granted,
        note: granted.and_then(|kept| kept.note.clone()),
    };
    let (text, file, shown) = match ask {
        Some(Ask::Waiver(waiver)) => return Some(settlement.message(Some(&waiver))),
        Some(Ask::Plan { file, .. }) => (read_plan(&file).unwrap_or_default(), Some(file), kept.as_ref()),
        // Claude Code's own plan dialog lets the user edit the plan, and returns the text that they approved.
        None => ended.plan.map(|(text, file)| (text, file, granted.filter(|_| !ended.was_by_user)))?,
    };
    if shown.is_some_and(|shown| shown.text.trim() != text.trim()) {
        return Some(Settlement { ruling: Ruling::Void, ..settlement }.message(None));
    }
    store.set_lock(&session, &call.id, file.as_deref(), &text, clock::now()).ok()?;
    // An answer given through ostler already has the comments in its note.
    let comments = store.unsent_on_plan(&session).unwrap_or_default();
    if granted.is_none() && !comments.is_empty() && store.mark_sent(&session, &comments).is_ok() {
        settlement.note = with_comments(None, &comments);
    }
    Some(settlement.message(None))
}

/// The rulings go to every subagent, because the start event does not say whether it is a reviewer.
pub fn rulings(store: &Store, payload: &dyn Payload) -> Option<String> {
    let has_overruled =
        store.fresh_reviews(&payload.origin().session()).is_ok_and(|own| own.rulings().next().is_some());
    (has_overruled || store.has_waiver_requests().ok()?).then_some(())?;
    let mut fold = payload.origin().fold();
    let began = Instant::now();
    // A very recent ruling may not be in the transcript yet.
    poll_until(|| {
        fold.read(u64::MAX).ok();
        let may_be_ruled = fold.transcript.works.open_waiver_requests().next().is_some()
            && began.elapsed() < RECORD_TIMEOUT / 10;
        (fold.transcript.open_asks().next().is_none() && !may_be_ruled).then_some(())
    });
    briefing(&rulings_of(Some(store), &payload.origin().session(), &fold.transcript))
}

/// The current work's waiver requests, and the findings of ostler's reviewers that the user overruled.
pub(super) fn rulings_of(
    store: Option<&Store>,
    session: &str,
    transcript: &Transcript,
) -> Vec<WaiverRequest> {
    let mut reviews = store.and_then(|store| store.fresh_reviews(session).ok()).unwrap_or_default();
    reviews.drop_rewound(&transcript.abandoned);
    reviews.rounds.retain(|round| round.basis.work == transcript.works.number());
    transcript.works.current.waiver_requests.iter().cloned().chain(reviews.rulings()).collect()
}
