//! The integration tests, in one binary so that it links once. `real` needs `tests/install-agents` and `--ignored`.

mod agents;
mod architecture;
mod command_line;
mod config;
mod cycles;
mod domain;
mod evidence;
mod faults;
mod hosts;
mod inbox;
mod instructions;
mod lifecycle;
mod plan;
mod pull_requests;
mod real;
mod released;
mod review;
mod screens;
mod sessions;
mod simulation;
mod snapshots;
mod steering;
mod support;
mod typing;
mod verify;
mod worktrees;
