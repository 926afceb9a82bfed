//! The `review` command, which prints its progress to standard error and then the last round.

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, value_parser};

use super::output::Output;
use crate::config::EngineConfig;
use crate::domain::identity::Agent;
use crate::domain::review::Subject;
use crate::domain::review::fresh::until_clean::USUAL_LIMIT;
use crate::domain::review::verdict::Verdict;
use crate::engine::oneshot::command::CommandRunner;
use crate::protocol::Command;
use crate::protocol::review::{ReviewCommand, ReviewOptions};
use crate::report;

#[derive(Debug, Args)]
pub struct Options {
    /// A session's name or repository, or the start of its id
    session: String,
    /// What to review. The default is the plan while the session plans, and otherwise the code
    #[arg(long, value_parser = subject_named())]
    of: Option<Subject>,
    /// The reviewer. The default is the author's kind; another sends your code to that agent's vendor
    #[arg(long, value_parser = reviewer_named())]
    agent: Option<Agent>,
    /// Send the findings to the author, and review each fix afresh until a round has none
    #[arg(long)]
    until_clean: bool,
    /// The most rounds of --until-clean
    #[arg(long, value_name = "N", requires = "until_clean", default_value_t = USUAL_LIMIT)]
    #[arg(value_parser = value_parser!(u8).range(1..=20))]
    rounds: u8,
    /// End the review that is under way
    #[arg(long, conflicts_with_all = ["of", "agent", "until_clean", "json"])]
    cancel: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

fn subject_named() -> impl TypedValueParser<Value = Subject> {
    PossibleValuesParser::new([Subject::Plan, Subject::Code].map(Subject::name))
        .map(|name| if name == Subject::Plan.name() { Subject::Plan } else { Subject::Code })
}

/// An agent that cannot review is left out of the help but still parsed, so that the refusal can give the reason.
fn reviewer_named() -> impl TypedValueParser<Value = Agent> {
    let values = Agent::ALL.map(|agent| PossibleValue::new(agent.name()).hide(!agent.can_review()));
    PossibleValuesParser::new(values).try_map(|name| Agent::from_str(&name, false))
}

pub fn run(config: EngineConfig, options: Options, output: &Output<'_>) -> Result<()> {
    let Options { session, of, agent, until_clean, rounds, cancel, json } = options;
    let runner = CommandRunner::open(config.clone());
    let session = runner.session(&session)?;
    if cancel {
        let reply = runner.perform(Command::Review { session, command: ReviewCommand::Cancel });
        return super::inbox::print_reply(reply, &config, output);
    }
    let options = ReviewOptions { of, agent, until_clean: until_clean.then_some(rounds) };
    let (reviews, card) = runner.review(session, options, |doing| output.progress_line(doing))?;
    let last = reviews.rounds.last().context("the conversation has left the work that was reviewed")?;
    let printed = if json {
        output.json(&report::review(&reviews, last))
    } else {
        let findings = last.findings.iter().flat_map(|finding| {
            let text = finding.describe();
            Vec::from_iter(
                text.lines()
                    .enumerate()
                    .map(|(at, line)| format!("{}{line}", if at == 0 { "  - " } else { "    " })),
            )
        });
        let hint = card
            .filter(|_| last.has_findings_to_send())
            .map(|id| format!("`ostler approve {id}` sends them to the author."));
        let summary = last.fault().is_none().then(|| format!("{}.", last.describe()));
        output.lines(summary.into_iter().chain(findings).chain(hint))
    };
    // A broken pipe counts as success, so it must not hide that there is no verdict.
    match (&reviews.stop, last.fault()) {
        (Some(stop), _) => bail!("the review stopped before it was clean: {}", stop.reason),
        (None, Some(fault)) => bail!("the review has no verdict: {fault}"),
        (None, None) if until_clean && last.verdict() != Verdict::Clean => bail!("the review was cancelled"),
        (None, None) if last.verdict() == Verdict::Clean && last.outdated.is_some() => {
            bail!("the {} changed while it was reviewed; review it again", last.of.name())
        }
        (None, None) => printed,
    }
}
