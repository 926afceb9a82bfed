//! The user's answers to requests, and their validation.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::decision::{Decision, Kind, Unanswerable};
use super::question_form::{Form, asks_for_a_fact};
use super::request::{Question, Request};
use crate::domain::plan::checkpoint::Settlement;
use crate::domain::prose::{self, headline, without_whitespace};
use crate::domain::review::waiver::Ruling;

pub const GO_AHEAD: &str = "Yes, go ahead.";
const TRY_AGAIN: &str = "Please try again.";
const DO_NOT: &str = "No, do not go ahead.";
/// The maximum size of one message or note, in bytes.
const MESSAGE_LIMIT: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    Yes {
        scope: Scope,
        note: Option<String>,
    },
    No {
        reason: Option<String>,
    },
    /// For each question, the chosen labels or the user's own text.
    Choices(Vec<Vec<String>>),
    Reply(Message),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    Once,
    Always,
    /// Approves a plan, and names the permission mode to continue in.
    InMode(String),
}

/// A message to send as the user. It is never blank, and has no control characters except newlines and tabs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    text: String,
    is_command: bool,
    /// The headlines of the user's earlier prompts, if this is a ready-made answer to the latest question.
    earlier_prompts: Vec<String>,
}

impl Message {
    pub fn words(text: &str) -> Result<Self, String> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let text: String = text.chars().filter(|c| matches!(c, '\n' | '\t') || !c.is_control()).collect();
        match text.trim() {
            "" => Err("the message is empty".to_owned()),
            text if text.len() > MESSAGE_LIMIT => Err(format!(
                "the message is over the {} KB limit; put it in a file, and name that",
                MESSAGE_LIMIT / 1000
            )),
            text => Ok(Self { text: text.to_owned(), is_command: false, earlier_prompts: Vec::new() }),
        }
    }

    /// Builds a message that runs one of the agent's slash commands.
    pub fn command(text: &str) -> Result<Self, String> {
        match Self::words(text)? {
            words if words.text.starts_with('/') => Ok(Self { is_command: true, ..words }),
            _ => Err("a command starts with /".to_owned()),
        }
    }

    pub fn after_prompts(self, earlier_prompts: Vec<String>) -> Self {
        Self { earlier_prompts, ..self }
    }

    /// Whether these rows of a draft begin with an earlier prompt. A rewind puts that prompt back, and takes the
    /// question away.
    pub fn is_outdated_by_draft(&self, rows: &[&str]) -> bool {
        let beginnings: Vec<String> =
            (1..=rows.len()).map(|count| without_whitespace(&rows[..count].concat())).collect();
        self.earlier_prompts.iter().map(|prompt| without_whitespace(prompt)).any(|prompt| {
            let cut = prompt.strip_suffix('…');
            beginnings.iter().any(|draft| *draft == prompt || cut.is_some_and(|cut| draft.starts_with(cut)))
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_command(&self) -> bool {
        self.is_command
    }

    /// Whether `recorded` contains this message. Whitespace is ignored, because the agent may rewrap the text.
    pub fn is_in(&self, recorded: &str) -> bool {
        without_whitespace(recorded).contains(&without_whitespace(&self.text))
    }
}

impl Answer {
    pub const YES: Self = Self::Yes { scope: Scope::Once, note: None };

    /// Picks one of the choices in a question that ended a turn.
    pub fn choice(label: &str) -> Self {
        Self::Choices(vec![vec![label.to_owned()]])
    }

    /// Parses typed input: one text for each question, or the reply to a turn.
    pub fn typed(request: &Request, texts: &[String]) -> Result<Self, String> {
        match request {
            Request::Questions { questions, .. } if questions.len() == texts.len() => Ok(Self::Choices(
                questions.iter().zip(texts).map(|(question, text)| chosen(question, text)).collect(),
            )),
            Request::Questions { questions, .. } => {
                Err(format!("give one argument for each question; the agent asks {}", questions.len()))
            }
            _ => {
                let (text, form) = (texts.join(" "), request.form());
                let mut choices = (1..).zip(form.iter().flat_map(Form::choices));
                let is_named = |(number, label): &(usize, &String)| {
                    text.trim() == number.to_string() || text.trim().to_lowercase() == label.to_lowercase()
                };
                match choices.find(is_named) {
                    Some((_, label)) => Ok(Self::choice(label)),
                    None => Message::words(&text).map(Self::Reply),
                }
            }
        }
    }

    /// Converts the answer to the form that `request` accepts. For a finished turn, even yes becomes a message.
    pub fn adapt_to(self, request: &Request) -> Result<Self, String> {
        let reply = |opening: &str, more: &Option<String>| {
            let words = format!("{opening} {}", more.as_deref().unwrap_or_default());
            Message::words(&format!("{}\n\n{}", words.trim_end(), quotation(request))).map(Self::Reply)
        };
        let form = request.form();
        let is_about_a_fact = matches!(request, Request::Turn { message, .. } if asks_for_a_fact(message));
        if let Self::Yes { note: Some(text), .. } | Self::No { reason: Some(text) } = &self {
            Message::words(text)?;
        }
        match (&self, request) {
            (Self::Yes { scope: Scope::Once, note }, _) if let Some(form) = &form => match form {
                Form::YesNo => reply(if is_about_a_fact { "Yes." } else { GO_AHEAD }, note),
                Form::Choice(choices) => Err(format!(
                    "yes does not answer this question; use `ostler answer` with one of: {}",
                    choices.join(" | ")
                )),
                Form::Open => {
                    Err("yes does not answer this question; use `ostler answer` with your own words"
                        .to_owned())
                }
            },
            (Self::Choices(chosen), _) if let Some(form) = &form => match &chosen.concat()[..] {
                [label] if form.choices().contains(label) => reply(label, &None),
                _ => Err("the question does not offer that choice".to_owned()),
            },
            (Self::No { reason }, Request::Turn { asks: true, .. }) => {
                reply(if is_about_a_fact { "No." } else { DO_NOT }, reason)
            }
            (Self::Yes { scope: Scope::Once, note }, Request::Failure { .. }) => reply(TRY_AGAIN, note),
            (Self::Yes { scope: Scope::Once, note: None }, Request::Context { note: None }) => Ok(self),
            (Self::Yes { scope: Scope::Once, note }, Request::PullRequest(card)) => {
                Message::words(&card.message_with(note.as_deref())?).map(Self::Reply)
            }
            (_, Request::PullRequest(_)) => Err("approve this card, or dismiss it".to_owned()),
            (_, Request::Review(_)) => Ok(self),
            (_, Request::Dialog { .. }) => Err(Unanswerable::Dialog.explain(Default::default())),
            (_, Request::McpForm(form)) if !form.takes_yes_or_no() => {
                Err(Unanswerable::Unsupported.explain(Default::default()))
            }
            (
                Self::Yes { scope: Scope::Once, note: None } | Self::No { reason: None },
                Request::McpForm(_),
            ) => Ok(self),
            (_, Request::McpForm(_)) => {
                Err("this form takes an approval or a rejection, with no message".to_owned())
            }
            (_, Request::PlanDialog { .. }) => {
                Err("press Esc in the agent's terminal, or dismiss this item".to_owned())
            }
            (_, Request::Context { .. }) => {
                Err("approve with no message to ask for a handoff note, or dismiss".to_owned())
            }
            (Self::Reply(_), Request::Turn { .. } | Request::Failure { .. })
            | (
                Self::Yes { scope: Scope::Once, .. } | Self::No { .. },
                Request::Permission(_) | Request::Plan(_) | Request::Waiver(_) | Request::Drift(_),
            ) => Ok(self),
            (Self::Yes { scope: Scope::Always, .. }, Request::Permission(asked))
                if !asked.always.is_empty() =>
            {
                Ok(self)
            }
            (Self::Yes { scope: Scope::Always, .. }, _) => {
                Err("the agent offers no \"always\" for this".to_owned())
            }
            (Self::Yes { scope: Scope::InMode(mode), .. }, Request::Plan(plan)) => {
                let modes: Vec<&str> = plan.modes.iter().map(|mode| mode.label.as_str()).collect();
                match modes.contains(&mode.as_str()) {
                    true => Ok(self),
                    false if modes.is_empty() => Err("this agent offers no choice of mode".to_owned()),
                    false => Err(format!("the modes are {}", modes.join(", "))),
                }
            }
            (Self::Choices(choices), Request::Questions { questions, .. }) => {
                let is_blank = |chosen: &Vec<String>| chosen.iter().all(|text| text.trim().is_empty());
                let is_whole = choices.len() == questions.len() && !choices.iter().any(is_blank);
                if is_whole { Ok(self) } else { Err("every question needs an answer".to_owned()) }
            }
            (_, Request::Questions { .. }) => Err("the agent asks questions; use `ostler answer`".to_owned()),
            (Self::Yes { scope: Scope::InMode(_), .. }, _) => Err("only a plan takes a mode".to_owned()),
            (_, Request::Permission(_) | Request::Plan(_) | Request::Waiver(_) | Request::Drift(_)) => {
                Err("this request takes an approval or a rejection".to_owned())
            }
            (_, Request::Turn { .. } | Request::Failure { .. }) => {
                Err("this turn asks nothing; reply or dismiss it".to_owned())
            }
        }
    }

    /// The user's note, reason or reply.
    pub fn words(&self) -> Option<&str> {
        match self {
            Self::Yes { note: text, .. } | Self::No { reason: text } => text.as_deref(),
            Self::Reply(message) => Some(message.text()),
            Self::Choices(_) => None,
        }
    }

    /// Replaces the user's note, reason or reply with `words`.
    pub fn with_words(self, words: Option<String>) -> Result<Self, String> {
        let words = words.map(|words| Message::words(&words)).transpose()?;
        let text = words.as_ref().map(|words| words.text.clone());
        Ok(match (self, words) {
            (Self::Yes { scope, .. }, _) => Self::Yes { scope, note: text },
            (Self::No { .. }, _) => Self::No { reason: text },
            (Self::Reply(_), Some(words)) => Self::Reply(words),
            (other, _) => other,
        })
    }

    /// The message for the agent, when the request came from a checkpoint command.
    pub fn settlement(&self, decision: &Decision) -> String {
        let ruling = if matches!(self, Self::Yes { .. }) { Ruling::Granted } else { Ruling::Refused };
        let waiver = if let Request::Waiver(waiver) = &*decision.request { Some(waiver) } else { None };
        Settlement { reference: decision.reference.clone(), ruling, note: self.words().map(str::to_owned) }
            .message(waiver)
    }

    /// Every text in the answer that the user may have typed.
    pub fn texts(&self) -> Vec<String> {
        match self {
            Self::Choices(choices) => choices.concat(),
            _ => self.words().map(str::to_owned).into_iter().collect(),
        }
    }

    /// Describes the answer for the timeline.
    pub fn describe(&self, request: &Request) -> String {
        let (yes, no) = match Kind::of(request) {
            Kind::Plan => ("Approved", "Sent back"),
            Kind::McpForm => ("Accepted", "Declined"),
            Kind::Dispute => ("Sided with the agent", "Sided with the reviewer"),
            Kind::SkipReview => ("Allowed a review to be skipped", "Refused to skip a review"),
            Kind::Drift => ("Locked again", "Asked to restore the plan"),
            _ => ("Allowed", "Refused"),
        };
        let verb = match self {
            Self::Yes { scope: Scope::Always, .. } => "Always allowed".to_owned(),
            Self::Yes { scope: Scope::InMode(mode), .. } => format!("Approved, for {mode} mode"),
            Self::Yes { .. } => yes.to_owned(),
            Self::No { .. } => no.to_owned(),
            Self::Reply(_) if Kind::of(request) == Kind::PullRequest => {
                return format!("Sent to the agent: {}", request.summary());
            }
            Self::Reply(message) => return format!("Replied: {}", headline(message.text())),
            Self::Choices(choices) => return format!("Answered: {}", headline(&answered(request, choices))),
        };
        let words = self.words().map(|words| format!(" ({})", headline(words))).unwrap_or_default();
        format!("{verb}: {}{words}", request.summary())
    }
}

/// Quotes the question that a predefined answer is for, because a rewind can remove a question without a record.
fn quotation(request: &Request) -> String {
    let Request::Turn { message, asks: true } = request else { return String::new() };
    let (question, opening) =
        (prose::question(message).unwrap_or_default(), headline(message).replace("**", ""));
    // "Shall I go on?" may have been asked before, so the start of the message identifies which one is meant.
    let place = match opening == question {
        true => String::new(),
        false => format!(", in your message that began \"{opening}\""),
    };
    format!("(This answers only your question \"{question}\"{place}.)")
}

fn answered(request: &Request, choices: &[Vec<String>]) -> String {
    let Request::Questions { questions, .. } = request else { return String::new() };
    let pair = |(question, chosen): (&Question, &Vec<String>)| {
        let answer = if question.is_secret { "(secret)".to_owned() } else { chosen.join(", ") };
        format!("{} {answer}", question.text)
    };
    questions.iter().zip(choices).map(pair).join(" · ")
}

/// Matches `text` to option labels, ignoring case. Commas separate several. Anything else is a free-text answer.
fn chosen(question: &Question, text: &str) -> Vec<String> {
    let label = |text: &str| {
        let mut labels = question.options.iter().map(|option| &option.label);
        labels.find(|label| label.to_lowercase() == text.trim().to_lowercase()).cloned()
    };
    let several =
        || text.split(',').map(label).collect::<Option<Vec<_>>>().filter(|_| question.takes_several);
    label(text).map(|one| vec![one]).or_else(several).unwrap_or_else(|| vec![text.to_owned()])
}
