//! Proposes to move a session to a terminal that ostler can reach, and reports the result. `takeover` makes the move.

use anyhow::{Context as _, Result, bail, ensure};

use super::restarts;
use super::takeover::{Invocation, Takeover};
use crate::agents::records::Records;
use crate::agents::vendor;
use crate::domain::identity::SessionKey;
use crate::domain::inbox::answer::Message;
use crate::domain::inbox::decision::Unanswerable;
use crate::domain::launch::{Adoption, AdoptionReply, IdleState, Launch, Options, Reach, Start};
use crate::domain::session::Session;
use crate::domain::session::event::Event;
use crate::domain::session::state::Reported;
use crate::engine::inbox::demo_terminal;
use crate::engine::inbox::unsent_messages::add_to_draft;
use crate::engine::{Context, Effect};
use crate::protocol::{Failure, FailureKind, Outcome};
use crate::system::files::{MB, Stamp};
use crate::system::tail::Tail;
use crate::system::{process, save};
use crate::terminals;

/// How much of a transcript is searched for a reply, from where it ended when the session was adopted.
const REPLY_SEARCH: u64 = 2 * MB;

pub fn propose(cx: &Context, session: &Session, reply: Option<Message>) -> Result<Effect> {
    let reach = ensure_adoptable(cx, session)?;
    let to = cx.contact(&session.key)?;
    let (pid, live) = (vendor(session.key.home.agent).own_process(&to)?, to.live);
    let is_busy = session.is_under_way();
    if cx.config.mailboxes.is_none() {
        ensure!(
            terminals::for_start(cx.config.terminal_info.server.as_ref()).is_some(),
            "there is no terminal to move the session to; install {}",
            terminals::names()
        );
        Invocation::of_process(session.key.home.agent, pid)?;
    }
    let inherited = restarts::inherit_own(session, live.flags.unwrap_or_default());
    let mut proposal = restarts::proposal(session, Start::Resume(session.key.id.clone()), inherited);
    let (from, to) = (reach.terminal.unwrap_or(format!("pid {pid}")), terminals::names());
    let losses = [
        is_busy
            .then(|| format!("It is {} now, so ostler waits until it is idle.", session.status.state.name())),
        Some(format!("It ends in {from}, and resumes in {to} with its environment and mode.")),
        Some(
            "It loses unsent text in its prompt, and what you allowed or scheduled for this session only."
                .to_owned(),
        ),
        match live.reported {
            Reported::Background => Some("Its background commands are ended.".to_owned()),
            Reported::Idle => None,
            _ => Some("Any background commands are ended.".to_owned()),
        },
        (reach.obstacle == Some(Unanswerable::Embedded)).then(|| {
            "Its options keep it off the daemon, so you answer it in the Live view from then on.".to_owned()
        }),
    ];
    proposal.notes.splice(..0, losses.into_iter().flatten());
    proposal.launch.options = Options::Adopted(Box::new(Adoption {
        pid,
        birth: process::running(pid).context("the session has ended")?.birth(),
        idle: (!is_busy).then(|| idle_state(cx, &session.key)).transpose()?,
        has_withheld_reply: false,
        reply,
        command: proposal.command.clone(),
    }));
    Ok(Effect::reply(cx.request, Ok(Outcome::Proposed(vec![proposal]))))
}

pub fn idle_state(cx: &Context, key: &SessionKey) -> Result<IdleState> {
    let tracked = cx.sessions.get(key).context("the session has ended")?;
    let live = tracked.live();
    Ok(IdleState {
        since: live.reported_since.or(tracked.sources().transcript().turn_changed),
        transcript_length: live.transcript.as_deref().and_then(Stamp::of).map_or(0, |stamp| stamp.len),
    })
}

fn ensure_adoptable(cx: &Context, session: &Session) -> Result<Reach> {
    let snapshot = cx.snapshot();
    let reach = snapshot.reach(&session.key).context("a cycle cannot be adopted")?;
    match reach.why_not_adoptable(session) {
        Some(reason) => bail!(reason),
        None => Ok(reach.clone()),
    }
}

/// Stores the options and the reply before anything ends, so that the session can be resumed whatever happens next.
pub fn prepare(cx: &mut Context, key: &SessionKey, adoption: &Adoption) -> Result<Takeover> {
    if let Some(reply) = &adoption.reply {
        add_to_draft(cx, key, reply.text());
    }
    let session = cx
        .snapshot()
        .session(key)
        .context("the session has ended, or another ostler is adopting it")?
        .clone();
    ensure_adoptable(cx, &session)?;
    let flags = cx.contact(key)?.live.flags.unwrap_or_default().to_stored(key.home.agent);
    cx.store.write(|store| store.set_flags(&key.stored(), &flags, cx.now))?;
    if let Some(reply) = reply_of(&session, adoption) {
        cx.store.write(|store| store.set_adoption_reply(&reply, cx.now))?;
    }
    Ok(Takeover { session, adoption: adoption.clone(), state: cx.config.state.clone() })
}

/// The demo has no process to move, so its session only becomes reachable. Returns `false` outside the demo.
pub fn move_in_demo(cx: &mut Context, key: &SessionKey, adoption: &Adoption) -> Result<bool> {
    let Some(terminal) = demo_terminal(&cx.config, &key.id) else { return Ok(false) };
    std::fs::remove_file(&terminal)?;
    if let Some(reply) = &adoption.reply {
        save::append_line(&terminal.with_extension(""), &serde_json::json!(reply.text()))?;
    }
    finish(cx, key, adoption);
    Ok(true)
}

fn reply_of(session: &Session, adoption: &Adoption) -> Option<AdoptionReply> {
    Some(AdoptionReply {
        session: session.key.clone(),
        message: adoption.reply.clone()?,
        transcript: session.transcript.clone()?,
        offset: adoption.idle?.transcript_length,
    })
}

/// Whether the reply is among the prompts after its offset. `None` while there is no prompt.
fn was_sent(reply: &AdoptionReply) -> Option<bool> {
    let (tail, mut is_there) = (Tail::from_line_after(&reply.transcript, reply.offset), None);
    let mut visit = |event, _| {
        if let Event::Prompt(text) = event {
            is_there = is_there.max(Some(reply.message.is_in(&text)));
        }
    };
    // A transcript that cannot be read confirms nothing.
    let _ = Records::new(reply.session.home.agent, tail).read(REPLY_SEARCH, &mut visit);
    is_there
}

/// Whether the transcript has the reply, if there is one.
pub fn has_reply(session: &Session, adoption: &Adoption) -> bool {
    adoption.reply.is_none()
        || reply_of(session, adoption).is_some_and(|reply| was_sent(&reply) == Some(true))
}

/// Takes replies that have arrived out of the drafts. The ostler that began the adoption may have been killed.
pub fn settle_replies(cx: &mut Context) {
    if cx.published.as_ref().is_some_and(|snapshot| snapshot.drafts.is_empty()) {
        return;
    }
    for reply in cx.store.read(|store| store.adoption_replies()) {
        let Some(is_sent) = was_sent(&reply) else { continue };
        if is_sent {
            cx.unstored.remove_from_draft(&mut cx.store, &reply.session, &[reply.message.text().to_owned()]);
        }
        cx.store.write_if_healthy(|store| store.remove_adoption_reply(&reply.session.stored()));
    }
}

pub fn finish(cx: &mut Context, key: &SessionKey, adoption: &Adoption) {
    let sent = Vec::from_iter(adoption.reply.iter().map(|reply| reply.text().to_owned()));
    cx.unstored.remove_from_draft(&mut cx.store, key, &sent);
    cx.store.write_if_healthy(|store| store.remove_adoption_reply(&key.stored()));
    // A marker that stays does no harm, because it expires.
    let _ = std::fs::remove_file(cx.store.folder.takeover_marker(&key.stored()));
}

/// Adds to a launch's failure what has become of the session, and how to get it back.
pub fn explain(failure: Failure, launch: &Launch) -> Failure {
    let (Start::Resume(id), Options::Adopted(adoption)) = (&launch.start, &launch.options) else {
        return failure;
    };
    if matches!(failure.kind, FailureKind::Held { .. }) {
        return failure;
    }
    if process::is_running(adoption.pid, adoption.birth) {
        return Failure { message: format!("not adopted: {}", failure.message), ..failure };
    }
    let message = format!(
        "the session has ended, and did not resume: {}. `ostler resume {id}` tries again; it ran in {} as: {}",
        failure.message.trim_end_matches('.'),
        launch.folder.display(),
        adoption.command
    );
    let text = adoption.reply.as_ref().map(|reply| reply.text().to_owned());
    Failure::new(text.map_or(FailureKind::Unconfirmed, |text| FailureKind::NoRoute { text }), message)
}
