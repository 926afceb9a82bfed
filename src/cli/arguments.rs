//! What can be typed after `ostler`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;

use super::pruning::{HistoryOptions, PlanOptions};
use crate::domain::evidence::gate::Gate;
use crate::domain::identity::Agent;
use crate::hook::Checkpoint;

const ID: &str = "A decision's id from `ostler inbox`, or the start of one";
pub const SESSION: &str = "A session's name or repository, or the start of its id";
const CYCLE: &str = "FILE lists the scenarios, in TOML:
  test = [\"pytest\", \"{scenario}\"]
  off_limits = [\"tests/**\"]
  green.flags = [\"--permission-mode\", \"acceptEdits\"]
  [[feature]]
  name = \"Totals\"
  scenarios = [\"tests/test_cart.py::test_empty\"]";

/// Watch, answer and check your coding-agent sessions from one dashboard
#[derive(Debug, Parser)]
#[command(name = "ostler", version)]
pub struct Arguments {
    /// Read settings from FILE instead of ~/.config/ostler/config.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Run the command on another machine, from [hosts] in the config
    #[arg(long, global = true, value_name = "NAME")]
    pub host: Option<String>,
    #[command(subcommand)]
    pub command: Option<CliCommand>,
}

#[derive(Debug, Subcommand)]
pub enum CliCommand {
    /// List the live sessions
    Sessions {
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Show one session with its timeline
    Show {
        /// A session's name, the start of its id, or the path of a transcript
        #[arg(value_name = "SESSION|TRANSCRIPT")]
        session: PathBuf,
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Print one line of counts, for a status bar or a prompt
    Status,
    /// List the decisions that need you, with an id for each
    Inbox {
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    #[command(flatten)]
    DecisionCommand(DecisionCommand),
    #[command(flatten)]
    Steering(super::steering::SteeringArguments),
    #[command(flatten)]
    PullRequest(super::pull_requests::PullRequestCommand),
    /// Start a session in a new tmux window
    New(super::new::New),
    /// Give a session a name
    Rename {
        #[arg(help = SESSION)]
        session: String,
        /// The new name
        name: String,
    },
    /// Run an agent here, in a terminal that ostler can reach
    Run {
        /// Which agent
        agent: Agent,
        /// Arguments for the agent
        #[arg(value_name = "ARG", trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Print shell functions that start each agent with `ostler run`
    Init {
        /// Your shell
        shell: super::init::Shell,
    },
    /// Move an idle session to a terminal that ostler can reach
    Adopt {
        #[arg(help = SESSION)]
        session: String,
        /// A message to send once it has moved
        #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
        message: Option<String>,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Start a past session again, in its own folder
    Resume {
        /// The session's title, or the start of its id
        #[arg(required_unless_present = "lost")]
        session: Option<String>,
        /// Resume every session that a crash or a reboot ended
        #[arg(long, conflicts_with = "session")]
        lost: bool,
    },
    /// List or search past sessions
    History {
        /// Words of the title, repository, branch, prompts or replies
        query: Vec<String>,
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    #[command(flatten)]
    Worktrees(super::worktrees::WorktreeArguments),
    /// Show the quotas, and which sessions used the most tokens
    Usage {
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Show what a session changed, and which tests it ran
    Evidence {
        /// A session's name, the start of its id, or the path of a transcript
        #[arg(required_unless_present = "repo")]
        session: Option<PathBuf>,
        /// Read this working tree instead of a session
        #[arg(long, value_name = "DIR", conflicts_with = "session", requires = "base")]
        repo: Option<PathBuf>,
        /// The branch or commit to compare the working tree with
        #[arg(long, value_name = "REF", requires = "repo")]
        base: Option<String>,
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Run the tests, and then the new tests without the change
    Verify(super::verify::VerifyArguments),
    /// Have a fresh, read-only agent review a session's plan or code
    Review(super::review::Options),
    /// Have headless agents make a list of tests pass, one by one
    #[command(after_help = CYCLE)]
    Cycle {
        /// The scenarios, and how to test them
        file: PathBuf,
        /// Show the cycle's last run, and run nothing
        #[arg(long)]
        report: bool,
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Give alerts without the dashboard
    Watch {
        /// Print one JSON object for each alert
        #[arg(long)]
        json: bool,
    },
    /// List, check and prune instruction files and skills
    #[command(subcommand)]
    Instructions(Instructions),
    /// Submit a plan, report a review, or ask for an exception
    #[command(subcommand)]
    Checkpoint(Checkpoint),
    /// Install the plugin that lets you answer Claude Code from here
    Setup(Setup),
    /// Print what a session's terminal shows
    Peek {
        #[arg(help = SESSION)]
        session: String,
    },
    /// Run the engine for a dashboard on another machine
    Serve(super::serve::Serve),
    /// Check everything that answering and alerts depend on
    Doctor,
    /// Open the dashboard on made-up sessions
    Demo,
    /// Print a completion script for a shell
    Completions {
        /// Your shell
        shell: Shell,
    },
    /// Print the man page
    Manual,
}

#[derive(Debug, Subcommand)]
pub enum DecisionCommand {
    /// Say yes to a permission, a plan or any other decision
    Approve {
        #[arg(help = ID)]
        id: String,
        /// Also allow similar requests from now on, as `ostler inbox` describes
        #[arg(long)]
        always: bool,
        /// The permission mode to go on in after a plan: default, acceptEdits or auto
        #[arg(long, conflicts_with = "always")]
        mode: Option<String>,
        /// A note for the agent
        #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
        message: Option<String>,
    },
    /// Say no to a decision, or send a plan back
    Reject {
        #[arg(help = ID)]
        id: String,
        /// The reason, for the agent
        #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
        message: Option<String>,
    },
    /// Answer questions, or reply to a finished turn
    Answer {
        #[arg(help = ID)]
        id: String,
        /// One for each question: an option, several with commas between, or your own words
        #[arg(required = true, allow_hyphen_values = true)]
        text: Vec<String>,
    },
    /// Clear a finished or failed turn from the inbox
    Dismiss {
        #[arg(help = ID)]
        id: String,
    },
    /// Hide a decision from the inbox for a while
    Snooze {
        #[arg(help = ID)]
        id: String,
    },
    /// Send a message to a session
    Send {
        #[arg(help = SESSION)]
        session: String,
        /// The message
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Run the message as a slash command instead of sending it as text
        #[arg(long)]
        command: bool,
        /// Send it when the turn has ended without a question or a failure
        #[arg(long, conflicts_with = "command")]
        queue: bool,
    },
    /// Lock a plan that you answered in prose, to learn of changes
    Lock {
        #[arg(help = SESSION)]
        session: String,
    },
    /// Exempt one session from a gate of its project
    Lift {
        #[arg(help = SESSION)]
        session: String,
        /// The gate to lift
        #[arg(value_parser = gate_named())]
        gate: Gate,
        /// Restore the gate
        #[arg(long)]
        restore: bool,
    },
    /// Ask a session for a note that outlasts a compaction
    Handoff {
        #[arg(help = SESSION)]
        session: String,
        /// Instead, start a fresh session from its note, its plan and its rulings
        #[arg(long = "continue")]
        continues: bool,
    },
    /// End a session. Its worktree and branch stay
    Stop {
        #[arg(help = SESSION)]
        session: String,
        /// Do not ask first if work is under way
        #[arg(long, short)]
        yes: bool,
    },
    /// Go to a session's pane
    Open {
        #[arg(help = SESSION)]
        session: String,
    },
    /// Go to the session that has waited longest
    Next,
}

#[derive(Debug, Args)]
pub struct Setup {
    /// Do not ask first
    #[arg(long, short)]
    pub yes: bool,
    /// Show what would be written, and stop
    #[arg(long)]
    pub dry_run: bool,
    /// Also read the quota from Claude Code's status line, its only source
    #[arg(long, conflicts_with = "remove")]
    pub quota: bool,
    /// Install or remove only this agent's plugin, which setup otherwise leaves out
    #[arg(long, conflicts_with = "quota")]
    pub agent: Option<Agent>,
    /// Remove everything that setup installed
    #[arg(long)]
    pub remove: bool,
}

#[derive(Debug, Subcommand)]
pub enum Instructions {
    /// List what an agent loads in a folder, with its warnings
    List {
        /// Where a session would start
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
        /// Which agent
        #[arg(long, value_enum, default_value_t)]
        agent: Agent,
        /// Print one JSON document
        #[arg(long)]
        json: bool,
        /// Wait until the uses of skills are counted, however many transcripts are unread
        #[arg(long)]
        wait: bool,
    },
    /// Print the warnings, and fail if there is any but a hint
    Check {
        /// Where a session would start
        #[arg(value_name = "DIR", default_value = ".")]
        folders: Vec<PathBuf>,
        /// Which agent
        #[arg(long, value_enum, default_value_t)]
        agent: Agent,
        /// Judge only the repository's own files, for every agent and subfolder
        #[arg(long, conflicts_with = "agent")]
        project: bool,
    },
    /// Measure every known project against each agent's limits, worst first
    Projects {
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Move a section of an instruction file into a new skill
    Extract {
        /// The instruction file
        file: PathBuf,
        /// The section's heading. If it is not unique, add its parent: "Testing > Style"
        #[arg(long, value_name = "HEADING", allow_hyphen_values = true)]
        section: String,
        /// The skill's name, in lowercase letters, digits and hyphens
        #[arg(long, value_name = "NAME")]
        skill: String,
        /// When an agent should load the skill
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        description: String,
        /// Leave the heading, and a line that names the skill
        #[arg(long)]
        pointer: bool,
        /// Show the change, and stop
        #[arg(long)]
        dry_run: bool,
    },
    #[command(flatten)]
    Upkeep(super::upkeep::Upkeep),
    /// Undo ostler's last change to an instruction file
    Undo(HistoryOptions),
    /// Make the last undone change again
    Redo(HistoryOptions),
    /// Propose the moves that bring a file under its limit, or make them
    Plan(PlanOptions),
}

impl ValueEnum for Agent {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.name().into())
    }
}

fn gate_named() -> impl TypedValueParser<Value = Gate> {
    PossibleValuesParser::new(Gate::ALL.map(Gate::name))
        .try_map(|name| Gate::ALL.into_iter().find(|gate| gate.name() == name).ok_or("no such gate"))
}
