//! Proposes to move a session to a terminal that ostler can reach, and reports the result. `takeover` makes the move.

use anyhow::{Context as _, Result, bail, ensure};

use super::restarts;
use super::takeover::{Invocation, Takeover};
use crate::agents::records::Records;
use crate::domain::identity::SessionKey;
use crate::domain::inbox::answer::Message;
use crate::domain::launch::{Adoption, Launch, Options, Reach, Start};
use crate::domain::session::Session;
use crate::domain::session::event::Event;
use crate::domain::session::state::Reported;
use crate::engine::inbox::demo_terminal;
use crate::engine::inbox::unsent_messages::add_to_draft;
use crate::engine::{Context, Effect};
use crate::protocol::{Failure, FailureKind, Outcome};
use crate::system::files::Stamp;
use crate::system::tail::Tail;
use crate::system::{process, save};
use crate::terminals;

pub fn propose(cx: &Context, session: &Session, reply: Option<Message>) -> Result<Effect> {
    let reach = ensure_adoptable(cx, session)?;
    let live = cx.contact(&session.key)?.live;
    let pid = live.process.pid.context("the session's process is not known")?;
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
        Some(format!("It ends in {from}, and resumes in {to} with its environment and mode.")),
        Some(
            "It loses unsent text in its prompt, and what you allowed or scheduled for this session only."
                .to_owned(),
        ),
        (live.reported == Reported::Background).then(|| "Its background commands are ended.".to_owned()),
    ];
    proposal.notes.splice(..0, losses.into_iter().flatten());
    proposal.launch.options = Options::Adopted(Box::new(Adoption {
        pid,
        birth: process::running(pid).context("the session has ended")?.birth(),
        idle_since: live.reported_since,
        transcript_length: live.transcript.as_deref().and_then(Stamp::of).map_or(0, |stamp| stamp.len),
        reply,
        command: proposal.command.clone(),
    }));
    Ok(Effect::reply(cx.request, Ok(Outcome::Proposed(vec![proposal]))))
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
    let session = cx.snapshot().session(key).context("the session has ended")?.clone();
    ensure_adoptable(cx, &session)?;
    let flags = cx.contact(key)?.live.flags.unwrap_or_default().to_stored(key.home.agent);
    cx.store.write(|store| store.set_flags(&key.stored(), &flags, cx.now))?;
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

/// Whether the transcript has the reply, if there is one.
pub fn has_reply(session: &Session, adoption: &Adoption) -> bool {
    let (Some(reply), Some(path)) = (&adoption.reply, &session.transcript) else {
        return adoption.reply.is_none();
    };
    let (tail, mut is_there) = (Tail::from_line_after(path, adoption.transcript_length), false);
    let mut visit = |event, _| is_there |= matches!(event, Event::Prompt(text) if reply.is_in(&text));
    // A transcript that cannot be read confirms nothing.
    let _ = Records::new(session.key.home.agent, tail).read(u64::MAX, &mut visit);
    is_there
}

pub fn finish(cx: &mut Context, key: &SessionKey, adoption: &Adoption) {
    let sent = Vec::from_iter(adoption.reply.iter().map(|reply| reply.text().to_owned()));
    cx.unstored.remove_from_draft(&mut cx.store, key, &sent);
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
