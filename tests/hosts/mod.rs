//! Other machines. A second temporary home stands for the host, and a command reaches it.

mod commands;
mod connecting;
mod dashboard;
mod editor;
mod listings;
mod outages;
mod pull_requests;
mod serving;
mod two_machines;
mod untrusted;
