//! Tests of the inbox, answers and alerts, using fake sessions with the real hook and store.

mod alerts;
mod answering;
mod blocked;
mod cards;
mod duplicate_calls;
mod forms;
mod gate_config;
mod hook;
mod hosts;
mod listing;
mod pairing;
mod presence;
mod privacy;
mod protocol;
mod reading;
mod setup;
mod store;
mod subagents;
mod writing;
