//! Tests against the pinned versions of Claude Code and Codex.

mod checkpoints;
mod claude_answers;
mod claude_sessions;
mod codex_answers;
mod codex_mcp;
mod codex_threads;
mod conversation;
mod cycles;
mod gates;
mod instruction_layouts;
mod instructions;
mod lifecycle;
mod live;
mod naming;
mod other_terminals;
mod panes;
mod progress;
mod reach;
mod replies;
mod rewinds;
mod skills;
mod steering;
mod test_status;
mod verify;
mod watching;
mod worktrees;
