//! Other machines. Each runs its own engine behind `ostler serve --stdio`, and this module merges them with ours.
//!
//! Nothing that a host sends is trusted. `changes` bounds it, decoding labels it with the host, and `vetting` removes
//! whatever would act on this machine.

pub mod changes;
pub mod doctor;
mod faults;
mod follower;
mod host;
mod hub;
mod lines;
mod link;
mod merge;
pub mod oneshot;
pub mod process;
pub mod recent;
mod route;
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

/// Starts this machine's engine and connects to the hosts. With no hosts, the client talks to the engine directly.
pub fn start(runtime: &Runtime, config: EngineConfig, mode: RunMode) -> (Client, Receiver<Update>) {
    if config.hosts.is_empty() {
        return runtime.start(config, mode);
    }
    let (engine, updates) = runtime.start(config.clone(), mode);
    Client::spawn(runtime, move |inputs, publish| hub::run(config, mode, (engine, updates), inputs, publish))
}
