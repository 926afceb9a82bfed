//! The inbox, answering and alerts, on stand-in sessions with the real hook and store.

mod alerts;
mod answering;
mod cards;
mod hook;
mod inbox;
mod pairing;
mod reading;
mod setup;
mod store;
mod twins;
mod writing;
