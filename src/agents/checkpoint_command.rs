//! The `checkpoint` commands: their arguments, their output, and how they are recognized in a transcript.
//!
//! The commands write no files, because they may run in a sandbox.

use std::path::{Path, PathBuf};

use clap::{Parser, Subcommand, ValueEnum};
use serde::{Deserialize, Serialize};

use serde_json::json;

use crate::domain::identity::digest;
use crate::domain::plan::checkpoint::{Ask, ReviewReport};
use crate::domain::prose::title;
use crate::domain::review::Subject;
use crate::domain::review::waiver::Waiver;
use crate::domain::session::event::Event;
use crate::system::files;
use crate::text::escape::sanitize;
use crate::text::shell;

pub const SKILL: &str = include_str!("skill.md");
const TEXT_LIMIT: usize = 8_000;
const WRAPPERS: [&str; 7] = ["env", "command", "exec", "timeout", "nohup", "time", "nice"];
const PLAN_LINES: [&str; 3] = ["ostler: plan ", "ostler: title ", "ostler: sha256 "];
const ASKED: &str = "ostler: this is not an answer. Unless the user's answer follows, in a message that starts with \"[ostler:\", end your turn now and wait for it.";
/// Starts the output line that holds a waiver's texts after shell expansion, which the command line may not show.
const TEXTS: &str = "ostler: asked ";
const HANDED_OFF: &str = "ostler: handoff note ";
const REPORTED: &str = "ostler: reported a round of ";

#[derive(Clone, Debug, Subcommand, Serialize, Deserialize)]
pub enum Checkpoint {
    /// Ask for approval of the plan in FILE
    Plan { file: PathBuf },
    /// Report a finished round of review
    Review {
        of: ReviewTarget,
        /// How many findings the reviewer had. 0 is a clean round
        #[arg(long, value_name = "N")]
        findings: u32,
        /// The findings, in a sentence or two
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: Option<String>,
    },
    /// Report a handoff note, to be given back after a compaction
    Handoff { file: PathBuf },
    /// Ask for permission to overrule a reviewer
    Dispute {
        /// The finding, in the reviewer's words
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = words)]
        finding: String,
        /// Why the finding should not be acted on
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = words)]
        because: String,
    },
    /// Ask for permission to skip a review
    SkipReview {
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = words)]
        because: String,
    },
}

#[derive(Clone, Copy, Debug, ValueEnum, Serialize, Deserialize)]
pub enum ReviewTarget {
    Plan,
    Code,
}

fn words(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("the text is empty, and the user decides from this text alone"),
        text if text.len() > TEXT_LIMIT => Err("the text is over the limit of 8,000 bytes; give the gist"),
        text => Ok(text.to_owned()),
    }
}

pub fn read_plan(file: &Path) -> Result<String, String> {
    match files::read_text(file) {
        Ok(text) if text.trim().is_empty() => {
            Err(format!("{} is empty; write the plan in it first", file.display()))
        }
        Ok(text) => Ok(text),
        Err(error) => Err(format!(
            "cannot read the plan {}: {error}; write it as a Markdown file, and give its path",
            file.display()
        )),
    }
}

impl Checkpoint {
    /// Returns the lines to print, or an error that tells the agent what to correct.
    pub fn run(&self) -> Result<Vec<String>, String> {
        Ok(match self {
            Self::Plan { file } => {
                let file = std::path::absolute(file)
                    .map_err(|error| format!("cannot find {}: {error}", file.display()))?;
                let text = read_plan(&file)?;
                let facts = [file.display().to_string(), title(&text), digest(&text)];
                PLAN_LINES
                    .iter()
                    .zip(facts)
                    .map(|(lead, fact)| format!("{lead}{}", sanitize(&fact)))
                    .chain([ASKED.to_owned()])
                    .collect()
            }
            Self::Review { of, findings, .. } => {
                let next = match findings {
                    0 => "The loop is over.",
                    _ => {
                        "Fix or dispute each, then ask a fresh reviewer, and tell it the user's rulings so far."
                    }
                };
                vec![
                    format!("{REPORTED}{} review, findings: {findings}", Subject::from(*of).name()),
                    next.to_owned(),
                ]
            }
            Self::Handoff { file } => match (files::read_text(file), std::path::absolute(file)) {
                (Ok(text), Ok(file)) if !text.trim().is_empty() => {
                    vec![format!("{HANDED_OFF}{}", sanitize(&file.display().to_string()))]
                }
                _ => {
                    return Err(format!(
                        "{} cannot be read, or is empty; write the note first, and give its path",
                        file.display()
                    ));
                }
            },
            Self::Dispute { finding, because } => {
                vec![format!("{TEXTS}{}", json!([finding, because])), ASKED.to_owned()]
            }
            Self::SkipReview { because } => {
                vec![format!("{TEXTS}{}", json!(["", because])), ASKED.to_owned()]
            }
        })
    }

    pub fn ask(&self) -> Option<Ask> {
        Some(match self.clone() {
            Self::Plan { file } => {
                let at_home =
                    file.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
                Ask::Plan { file: at_home.unwrap_or(file), title: None, hash: None }
            }
            Self::Dispute { finding, because } => Ask::Waiver(Waiver::Overrule { finding, because }),
            Self::SkipReview { because } => Ask::Waiver(Waiver::SkipReview { because }),
            Self::Review { .. } | Self::Handoff { .. } => return None,
        })
    }
}

impl From<ReviewTarget> for Subject {
    fn from(of: ReviewTarget) -> Self {
        match of {
            ReviewTarget::Plan => Self::Plan,
            ReviewTarget::Code => Self::Code,
        }
    }
}

/// A checkpoint command in a script.
#[derive(Debug, Serialize, Deserialize)]
pub struct Invocation {
    pub program: String,
    verb: String,
    /// `None` if the arguments are invalid, or are known only after shell expansion.
    pub checkpoint: Option<Checkpoint>,
}

impl Invocation {
    pub fn asks(&self) -> bool {
        matches!(&*self.verb, "plan" | "dispute" | "skip-review")
    }
}

/// The checkpoint commands that a script runs, as opposed to those that it mentions.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Script {
    pub invocations: Vec<Invocation>,
    /// Whether the script is a single checkpoint command with literal arguments.
    pub is_alone: bool,
}

impl Script {
    pub fn of(script: &str) -> Self {
        #[derive(Parser)]
        struct Line {
            #[command(subcommand)]
            checkpoint: Checkpoint,
        }
        if !script.contains("checkpoint") {
            return Self::default();
        }
        let (mut invocations, mut is_wrapped) = (Vec::new(), false);
        for command in shell::commands(script) {
            let start = command
                .words
                .windows(2)
                .position(|pair| pair[0].rsplit('/').next() == Some("ostler") && pair[1] == "checkpoint");
            let Some(start) = start.filter(|start| *start == 0 || WRAPPERS.contains(&command.program()))
            else {
                continue;
            };
            let words = &command.words[start..];
            is_wrapped |= start > 0;
            invocations.push(Invocation {
                program: words[0].clone(),
                verb: words.get(2).cloned().unwrap_or_default(),
                checkpoint: Line::try_parse_from(&words[1..]).ok().map(|line| line.checkpoint),
            });
        }
        Self {
            is_alone: invocations.len() == 1 && !is_wrapped && shell::is_one_plain_command(script),
            invocations,
        }
    }

    /// The script's request, if the script is a single checkpoint command and so can be shown in a dialog.
    pub fn single_request(&self) -> Option<Ask> {
        self.invocations.first().filter(|_| self.is_alone)?.checkpoint.as_ref()?.ask()
    }

    /// Adds the events of a finished script. A checkpoint among other commands counts only if its output is there.
    pub fn ran(&self, call: &str, output: &str, succeeded: bool, events: &mut Vec<Event>) {
        let after = |lead: &'static str| output.lines().filter_map(move |line| line.strip_prefix(lead));
        let is_sure = self.is_alone && succeeded;
        let (mut rounds, mut receipts, mut plans) = (after(REPORTED), after(ASKED), PLAN_LINES.map(after));
        let mut texts = after(TEXTS).map(serde_json::from_str::<[String; 2]>);
        for (index, invocation) in self.invocations.iter().enumerate() {
            if invocation.verb == "handoff" {
                let given = if let Some(Checkpoint::Handoff { file }) = &invocation.checkpoint {
                    Some(file.clone())
                } else {
                    None
                };
                events.extend(
                    after(HANDED_OFF)
                        .next_back()
                        .map(PathBuf::from)
                        .or(given.filter(|_| is_sure))
                        .map(Event::HandedOff),
                );
            } else if invocation.verb == "review" {
                let printed = rounds.next().and_then(|line| {
                    let (of, findings) = line.split_once(" review, findings: ")?;
                    Some((ReviewTarget::from_str(of, false).ok()?, findings.trim().parse().ok()?))
                });
                let (given, summary) = match invocation.checkpoint.clone() {
                    Some(Checkpoint::Review { of, findings, summary }) => (Some((of, findings)), summary),
                    _ => (None, None),
                };
                events.extend(printed.or(given.filter(|_| is_sure)).map(|(of, findings)| {
                    Event::Reported(ReviewReport { of: of.into(), findings, summary })
                }));
            } else if let Some(mut ask) = invocation
                .checkpoint
                .as_ref()
                .and_then(Checkpoint::ask)
                .filter(|_| receipts.next().is_some() || is_sure)
            {
                if let Ask::Plan { file, title, hash } = &mut ask {
                    let [path, printed_title, printed_hash] =
                        plans.each_mut().map(|lines| lines.next().map(str::to_owned));
                    path.into_iter().for_each(|path| *file = path.into());
                    (*title, *hash) = (printed_title, printed_hash);
                } else if let Some(Ok([finding, because])) = texts.next() {
                    ask = Ask::Waiver(if finding.is_empty() {
                        Waiver::SkipReview { because }
                    } else {
                        Waiver::Overrule { finding, because }
                    });
                }
                events.push(Event::Submitted {
                    call: if index == 0 { call.to_owned() } else { format!("{call}.{index}") },
                    ask,
                });
            }
        }
    }
}
