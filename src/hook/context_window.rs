//! Keeps the size of the context window, which an agent tells its hooks but does not write to its transcript.

use std::fs::File;
use std::path::Path;

use crate::agents::hook::{Caller, Payload};
use crate::agents::vendor;
use crate::domain::session::context::{Limits, ToldWindow, Usage};
use crate::store::Folder;
use crate::system::{clock, files};

/// A failure is safe: the window is then guessed.
pub(super) fn record(folder: &Folder, payload: &dyn Payload, caller: &Caller) -> Option<()> {
    let (model, tokens) = payload.window().filter(|_| !payload.origin().is_subagent)?;
    let (path, text) =
        (folder.window(&payload.origin().session()), format!("{} {tokens} {model}", caller.pid?));
    // The same text is not written again, because the engine could read the file while it is empty.
    match files::read_text(&path) {
        Ok(known) if known == text => File::open(path).ok()?.set_modified(clock::now().into()).ok(),
        _ => folder.write_marker(&path, &text).ok(),
    }
}

/// For the hook that runs after every batch of calls: it touches no file if the guess for the model is right.
pub(super) fn correct_guess(folder: &Folder, payload: &dyn Payload, caller: &Caller) -> Option<()> {
    let (model, tokens) = payload.window()?;
    let guess =
        vendor(caller.agent).context(&Usage { model: Some(model), ..Usage::default() }, &Limits::default());
    (guess.window != tokens).then(|| record(folder, payload, caller))?
}

pub fn read(path: &Path) -> Option<ToldWindow> {
    let text = files::read_text(path).ok()?;
    let [pid, tokens, model] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
    Some(ToldWindow {
        pid: pid.parse().ok()?,
        tokens: tokens.parse().ok()?,
        model: model.to_owned(),
        at: files::modified(path)?,
    })
}
