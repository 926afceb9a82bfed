//! Stores a session's options when it starts, so that it can be resumed with them even if no dashboard saw it.

use crate::agents::claude::hook::{Caller, Payload};
use crate::agents::flags::Flags;
use crate::domain::session::identity::Agent;
use crate::store::{Folder, Store};
use crate::system::clock;
use crate::system::process;

pub fn remember(folder: &Folder, payload: &Payload<'_>, caller: &Caller) -> Option<()> {
    let flags = Flags::of_process(Agent::Claude, &process::launch(caller.pid?, &[]).arguments)?;
    Store::open(folder)
        .ok()?
        .set_flags(&payload.session(), &flags.to_stored(Agent::Claude), clock::now())
        .ok()
}
