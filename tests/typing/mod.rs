//! Typing into Claude Code's prompt, on recorded screens and on a model of the prompt.

mod model;
mod screens;
