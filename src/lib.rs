//! A terminal dashboard for many Claude Code and Codex sessions.
//!
//! `docs/architecture.md` says what each module holds and which others it may use.

pub mod agents;
pub mod cli;
pub mod config;
pub mod cycle;
pub mod demo;
pub mod domain;
pub mod engine;
pub mod evidence;
pub mod github;
pub mod hook;
pub mod hosts;
pub mod index;
pub mod instructions;
pub mod plan;
pub mod protocol;
pub mod report;
pub mod runtime;
pub mod setup;
pub mod store;
pub mod system;
pub mod terminals;
pub mod text;
pub mod tui;
pub mod verify;
