//! Runs this machine's engine for a dashboard or a `watch` on another machine.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, bail};
use tokio::sync::mpsc::Receiver;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use super::{Output, Server, is_late, message};
use crate::config::EngineConfig;
use crate::domain::Time;
use crate::domain::inbox::decision::DecisionId;
use crate::domain::machine::Machine;
use crate::engine::RunMode;
use crate::hosts::changes::Encoder;
use crate::hosts::route::{Delivery, Route, route};
use crate::hosts::wire::{Envelope, Note, REQUEST_LIFETIME, ToHost};
use crate::protocol::{Failure, Update};
use crate::runtime::{Client, Runtime};
use crate::store::{Folder, Store};

pub fn follow(server: &mut Server, config: EngineConfig, is_dashboard: bool) -> Result<()> {
    let mode = if is_dashboard { RunMode::Dashboard } else { RunMode::Watch { has_terminal: false } };
    let (runtime, store) = (Runtime::new()?, Folder(config.state.clone()));
    let (mut client, updates) = runtime.start(config, mode);
    let ((ended, mut ending), output) = (oneshot::channel(), server.output.clone());
    // This thread is never joined, as it stays blocked for as long as the connection is frozen.
    thread::spawn(move || ended.send(send_updates(updates, &output)).is_ok());
    let served = runtime.block_on(async {
        loop {
            tokio::select! {
                sent = &mut ending => return sent?,
                incoming = server.incoming.recv() => match message(incoming)? {
                    Some(envelope) => {
                        let note = take(envelope, server.began.elapsed(), &mut client, &store).await?;
                        // If the heartbeat's thread has ended, so has the connection.
                        note.into_iter().for_each(|note| drop(server.notes.send(note)));
                    }
                    None => return Ok(()),
                },
            }
        }
    });
    runtime.block_on(client.stop()).failure.map_or(served, |reason| bail!(reason))
}

/// Handles a message that arrives `age` after the greeting. Returns the note that answers it.
pub async fn take(
    envelope: Envelope,
    age: Duration,
    client: &mut Client,
    store: &Folder,
) -> Result<Option<Note>> {
    let is_late = is_late(&envelope, age);
    Ok(match envelope.message {
        ToHost::Request(request) => {
            let (id, is_typing) = (request.id, request.command.is_typing());
            let has_effect = matches!(route(&request.command, &Machine::LOCAL), Route::To(_, delivery) if delivery != Delivery::Mark);
            if (is_late && has_effect) || (is_typing && !record_typing(store, envelope.sent)) {
                Some(Note::Late(id))
            } else {
                client.forward((*request).into());
                is_typing.then_some(Note::Taken(id))
            }
        }
        ToHost::Check(decision) => {
            let store = store.clone();
            Some(spawn_blocking(move || check(&store, decision)).await??)
        }
        ToHost::Survey | ToHost::List(_) | ToHost::Follow { .. } | ToHost::Run(_) | ToHost::Consent(_) => {
            bail!("an engine is running already")
        }
    })
}

/// Returns false if newer text has come over another connection. A connection that the client has given up may still
/// deliver, and its text must not replace that. A client that is still there sends refused text again.
fn record_typing(store: &Folder, sent: Time) -> bool {
    let newest = fs::read_to_string(store.last_typed()).ok().and_then(|text| text.parse::<Time>().ok());
    // Older text is refused as late anyway, so a larger difference comes from another clock.
    let is_just_after =
        |newest: Time| newest > sent && (newest - sent).to_std().is_ok_and(|lead| lead <= REQUEST_LIFETIME);
    if newest.is_some_and(is_just_after) {
        return false;
    }
    // The text must be taken even if this cannot be written.
    let _ = fs::write(store.last_typed(), sent.to_rfc3339());
    true
}

fn check(store: &Folder, decision: DecisionId) -> Result<Note> {
    let answer = Store::open(store)?.description_of(&decision.0)?;
    Ok(Note::Checked(decision, answer))
}

/// Ends when the engine or the connection does.
fn send_updates(mut updates: Receiver<Update>, output: &Output) -> Result<()> {
    let (mut encoder, mut batch) = (Encoder::default(), Vec::new());
    while updates.blocking_recv_many(&mut batch, usize::MAX) > 0 {
        for (at, update) in batch.iter().enumerate() {
            let next = batch.get(at + 1);
            if matches!(update, Update::Alert(_)) || next.is_some_and(|next| next.supersedes(update)) {
                continue;
            }
            let line = match encoder.encode(update) {
                Ok(line) => line,
                Err(error) if matches!(update, Update::Snapshot(_)) => {
                    bail!("cannot send the sessions: {error}")
                }
                Err(error) => {
                    let failure = Failure::refused(format!("cannot show that here: {error}"));
                    encoder.encode(&Update::Reply(None, Err(failure.hint("open ostler on the host"))))?
                }
            };
            if output.write(&line).is_err() {
                return Ok(());
            }
        }
        batch.clear();
    }
    Ok(())
}
