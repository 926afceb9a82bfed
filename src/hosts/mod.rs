//! Other machines. Each runs its own engine behind `ostler serve --stdio`, and this module merges them with ours.
//!
//! Nothing that a host sends is trusted. `changes` bounds it, decoding labels it with the host, and `vetting` removes
//! whatever would act on this machine.

pub mod changes;
pub mod doctor;
mod faults;
pub mod follower;
mod host;
pub mod hub;
pub mod lines;
pub mod link;
pub mod merge;
pub mod oneshot;
pub mod process;
pub mod recent;
pub mod route;
pub mod serve;
pub mod transport;
mod unsent;
mod vetting;
pub mod wire;

use tokio::sync::mpsc::Receiver;

use crate::config::EngineConfig;
use crate::engine::RunMode;
use crate::protocol::Update;
use crate::runtime::{Client, Runtime};

/// Adds the config's hosts to this machine's engine. With no hosts, the client goes on talking to the engine directly.
pub fn join(
    runtime: &Runtime,
    config: EngineConfig,
    mode: RunMode,
    engine: (Client, Receiver<Update>),
) -> (Client, Receiver<Update>) {
    if config.hosts.is_empty() {
        return engine;
    }
    Client::spawn(runtime, move |inputs, publish| {
        hub::run(config, mode, Box::new(follower::Follower::start), engine, inputs, publish)
    })
}

/// Starts this machine's engine, and connects to the hosts.
pub fn start(runtime: &Runtime, config: EngineConfig, mode: RunMode) -> (Client, Receiver<Update>) {
    join(runtime, config.clone(), mode, runtime.start(config, mode))
}
