//! Tests of what the dashboard draws and how it handles input.

mod arranging;
mod conversation;
mod demo;
mod flow;
mod help;
mod layout;
mod list;
mod live;
mod palette;
mod syntax;
mod terminal;
mod text;
mod themes;
