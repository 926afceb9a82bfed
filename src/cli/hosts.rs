//! Sends a command to the machine that has its session or decision, where that machine's ostler runs it.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{ArgMatches, CommandFactory, Parser};
use itertools::Itertools;

use super::arguments::{Arguments, CliCommand, DecisionCommand};
use super::output::Output;
use super::steering::SteeringArguments;
use super::worktrees::WorktreeArguments;
use crate::config::hosts::HostConfig;
use crate::config::{Config, EngineConfig};
use crate::domain::machine::{LOCAL_COMMANDS, LOCAL_NAME, Machine};
use crate::domain::snapshot::Snapshot;
use crate::engine::agent_sign;
use crate::engine::oneshot::command::CommandRunner;
use crate::hosts::oneshot::{self, CommandLink, Console, SURVEY_TIMEOUT, Survey, Surveyed};
use crate::hosts::transport::attach_program;
use crate::hosts::wire::{AttachTarget, Caller, CommandLine};
use crate::text::escape::{sanitize, visible};
use crate::tui::external_programs;

/// If a name fits a session here, the hosts get only this long to show that it fits one of theirs too.
const NAMESAKE_TIMEOUT: Duration = Duration::from_secs(3);

/// The names of the arguments that say what a command acts on.
const DECISION: &str = "id";
const SESSION: &str = "session";
/// These commands have another argument that may end in `@host`. Without that ending, no host is searched for it.
const OTHER_SUBJECTS: [(&str, &str); 3] =
    [("clean", "worktree"), ("queue", "number"), ("broadcast", "project")];

/// The output of these commands suggests further ones. That of the others may quote a session, and stays as it is.
const ADVISING_COMMANDS: [&str; 4] = ["doctor", "merge", "setup", "stop"];

struct Subject {
    /// The name of its argument.
    argument: &'static str,
    query: String,
}

/// Refuses `--host` for the commands that only make sense on this machine.
pub fn check(host: Option<&str>, command: Option<&CliCommand>) -> Result<()> {
    let is_for_here = || {
        let parsed = Arguments::command().get_matches();
        command.is_none() || parsed.subcommand_name().is_some_and(|name| LOCAL_COMMANDS.contains(&name))
    };
    match host {
        Some(host) if is_for_here() && host != LOCAL_NAME => {
            bail!("this command runs only on this machine; leave out `--host {host}`")
        }
        _ => Ok(()),
    }
}

/// Runs the command on the machine that it is for. Returns `None` if the caller is to run it here, with `config`.
pub fn route(
    config: &mut Config,
    host: Option<&str>,
    command: Option<&CliCommand>,
) -> Result<Option<ExitCode>> {
    if config.engine.hosts.is_empty() && host.is_none() {
        return Ok(None);
    }
    let Some(words) = std::env::args_os().map(|word| word.into_string().ok()).collect::<Option<Vec<_>>>()
    else {
        return host.map_or(Ok(None), |_| Err(anyhow!("a command for another machine must be valid UTF-8")));
    };
    let (words, chosen) = choose_machine(words, host, &config.engine)?;
    let Some(machine) = chosen else { return search(config, words, command) };
    config.engine.hosts.retain(|host| host.machine == machine);
    match (config.engine.hosts.first(), command) {
        (None, _) => run_here(config, words),
        (Some(_), Some(command)) if is_listing(command) => {
            config.engine.lists_only_hosts = true;
            search(config, words, Some(command))
        }
        (Some(host), _) => {
            let link = CommandLink::open(host).with_context(|| format!("cannot reach {machine}"))?;
            // Attaching reports no fault of its own, and needs to know which options this machine's ssh has.
            if let Some(CliCommand::DecisionCommand(DecisionCommand::Open { .. })) = command {
                drop(link);
                return attach(host, subject(&words).map(|subject| subject.query).unwrap_or_default());
            }
            let local = CommandRunner::open(config.engine.clone()).snapshot;
            run_on(link, &machine, words, config, &local)
        }
    }
}

/// Whether the command runs here, on what all machines have sent.
fn is_listing(command: &CliCommand) -> bool {
    matches!(
        command,
        CliCommand::Sessions { .. }
            | CliCommand::Inbox { .. }
            | CliCommand::History { .. }
            | CliCommand::Usage { .. }
            | CliCommand::Worktrees(WorktreeArguments::Worktrees { .. })
            | CliCommand::Steering(SteeringArguments::Queue { change: None })
            | CliCommand::DecisionCommand(DecisionCommand::Next)
    )
}

/// The machine that `--host` or `NAME@host` names, and the words without that `@host`.
fn choose_machine(
    words: Vec<String>,
    host: Option<&str>,
    config: &EngineConfig,
) -> Result<(Vec<String>, Option<Machine>)> {
    let machines = || config.hosts.iter().map(|host| &host.machine).chain([&Machine::LOCAL]);
    let named = |name: &str| machines().find(|machine| machine.to_string() == name).cloned();
    let unknown = |name| format!("no host is called \"{name}\"; the choices are {}", machines().join(", "));
    let flagged = host.map(|name| named(name).with_context(|| unknown(name))).transpose()?;
    let query = subject(&words).map(|subject| subject.query).unwrap_or_default();
    let suffixed = query.rsplit_once('@').and_then(|(bare, name)| Some((bare, named(name)?)));
    let Some((bare, machine)) = suffixed else { return Ok((words, flagged)) };
    if let Some(other) = flagged.filter(|other| *other != machine) {
        bail!("\"{query}\" is not on {other}");
    }
    // A message may be the same word, so only the parser can tell which one is the subject.
    let replaced = words.iter().enumerate().find_map(|(at, word)| {
        let mut words = words.clone();
        words[at] = format!("{}{bare}", word.strip_suffix(&query)?);
        subject(&words).is_some_and(|subject| subject.query == bare).then_some(words)
    });
    Ok((replaced.with_context(|| format!("\"{query}\" names no session"))?, Some(machine)))
}

fn innermost(outer: &ArgMatches) -> &ArgMatches {
    outer.subcommand().map_or(outer, |(_, inner)| innermost(inner))
}

fn subject(words: &[String]) -> Option<Subject> {
    let all = Arguments::command().try_get_matches_from(words).ok()?;
    let own = innermost(&all);
    let other = OTHER_SUBJECTS.into_iter().find(|(command, _)| all.subcommand_name() == Some(command));
    [DECISION, SESSION].into_iter().chain(other.map(|(_, argument)| argument)).find_map(|argument| {
        let query = own.try_get_raw(argument).ok()??.next()?.to_str()?.to_owned();
        Some(Subject { argument, query })
    })
}

/// Looks for the command's subject on all machines.
fn search(config: &Config, words: Vec<String>, command: Option<&CliCommand>) -> Result<Option<ExitCode>> {
    let open = || CommandRunner::open(config.engine.clone()).snapshot;
    if let Some(CliCommand::DecisionCommand(DecisionCommand::Next)) = command {
        let all = oneshot::survey(&config.engine, open);
        let session = &super::inbox::longest_waiting(&all).context("nothing needs you")?.session;
        let host = config.engine.hosts.iter().find(|host| host.machine == *session.machine());
        return host.map_or(Ok(None), |host| attach(host, session.id.clone()));
    }
    if let Some(CliCommand::Steering(
        steering @ (SteeringArguments::Broadcast { .. } | SteeringArguments::Retry { session: None, .. }),
    )) = command
    {
        return steer_everywhere(config, words, steering);
    }
    // A past session and a transcript's path are in no snapshot.
    let is_live = |own: &Subject| {
        [DECISION, SESSION].contains(&own.argument)
            && !own.query.contains('/')
            && !matches!(command, Some(CliCommand::Resume { .. }))
    };
    let Some(subject) = subject(&words).filter(is_live) else { return Ok(None) };
    let local = open();
    let is_here = !subject.matches(&local).is_empty();
    // The id of a host's decision is always shown with its host.
    if is_here && subject.argument == DECISION {
        return Ok(None);
    }
    let hosts =
        Survey::start(&config.engine.hosts).finish(if is_here { NAMESAKE_TIMEOUT } else { SURVEY_TIMEOUT });
    let found = subject.matches(&oneshot::merged(&local, &hosts));
    if !found.iter().map(|(machine, _)| machine).all_equal() {
        let choices = found.iter().map(|(machine, id)| format!("{id}@{machine}")).join(", ");
        bail!("\"{}\" fits on several machines; give one of these: {choices}", subject.query);
    }
    if found.is_empty() {
        let problems = Vec::from_iter(hosts.iter().filter_map(|host| host.status.problem()));
        Output { ui: &config.ui }.problems(&problems)?;
    }
    let mut visits = config.engine.hosts.iter().zip(hosts).filter_map(|(host, own)| Some((host, own.visit?)));
    let chosen = visits.find(|(host, _)| found.iter().any(|(machine, _)| *machine == host.machine));
    drop(visits);
    match (chosen, command) {
        (None, _) => Ok(None),
        (Some((host, _)), Some(CliCommand::DecisionCommand(DecisionCommand::Open { .. }))) => {
            attach(host, subject.query)
        }
        (Some((host, visit)), _) => run_on(visit.into_connection(), &host.machine, words, config, &local),
    }
}

/// Runs the command on each machine that has a session for it.
fn steer_everywhere(
    config: &Config,
    words: Vec<String>,
    steering: &SteeringArguments,
) -> Result<Option<ExitCode>> {
    let (survey, local) =
        (Survey::start(&config.engine.hosts), CommandRunner::open(config.engine.clone()).snapshot);
    let has_session = |snapshot: &Snapshot| !steering.targets(snapshot).is_empty();
    let mut results = Vec::new();
    for Surveyed { status, visit } in survey.finish(SURVEY_TIMEOUT) {
        results.extend(
            status.fault().map(|fault| Err(anyhow!("{}: nothing was sent, as {fault}", status.machine))),
        );
        if let Some(visit) = visit.filter(|visit| has_session(&visit.snapshot)) {
            writeln!(io::stdout(), "On {}:", status.machine)?;
            results.push(run_on(visit.into_connection(), &status.machine, words.clone(), config, &local));
        }
    }
    if results.is_empty() {
        return Ok(None);
    } else if has_session(&local) {
        writeln!(io::stdout(), "On this machine:")?;
        results.push(run_here(config, words));
    }
    let (codes, errors): (Vec<_>, Vec<_>) = results.into_iter().partition_result();
    ensure!(errors.is_empty(), "{}", errors.iter().map(|error| format!("{error:#}")).join("\n"));
    Ok(codes.into_iter().find(|code| *code != Some(ExitCode::SUCCESS)).unwrap_or(Some(ExitCode::SUCCESS)))
}

fn run_here(config: &Config, words: Vec<String>) -> Result<Option<ExitCode>> {
    super::run_configured(config.clone(), Arguments::try_parse_from(words)?.command).map(Some)
}

impl Subject {
    /// The machine and the id there of everything that fits.
    fn matches(&self, snapshot: &Snapshot) -> Vec<(Machine, String)> {
        if self.argument == SESSION {
            let sessions = snapshot.named(&self.query).into_iter();
            return sessions.map(|session| (session.key.machine().clone(), session.key.id.clone())).collect();
        }
        let fitting = snapshot.decisions.iter().filter(|decision| decision.id.0.starts_with(&self.query));
        let machines = fitting.map(|decision| (decision.session.machine(), &decision.id.0));
        machines.map(|(machine, id)| (machine.clone(), machine.unqualify(id).to_owned())).collect()
    }
}

fn attach(host: &HostConfig, session: String) -> Result<Option<ExitCode>> {
    external_programs::run(&attach_program(host, &AttachTarget::Session(session))?)?;
    Ok(Some(ExitCode::SUCCESS))
}

fn run_on(
    link: CommandLink,
    machine: &Machine,
    words: Vec<String>,
    config: &Config,
    local: &Snapshot,
) -> Result<Option<ExitCode>> {
    let is_agent = agent_sign(&config.engine, local).is_some();
    let caller = Caller { is_agent, has_terminal: io::stdin().is_terminal() };
    let advice = match subject(&words) {
        Some(Subject { argument: DECISION, .. }) => "`ostler inbox` shows what is still open".to_owned(),
        Some(Subject { argument: SESSION, query }) => {
            let session = machine.qualify(&query);
            format!("look at `ostler show {}` before you give it again", shlex::try_quote(&session)?)
        }
        _ => "look at the result before you give it again".to_owned(),
    };
    let parsed = Arguments::command().try_get_matches_from(&words)?;
    let gives_advice = parsed.subcommand_name().is_some_and(|name| ADVISING_COMMANDS.contains(&name));
    let is_json = matches!(innermost(&parsed).try_get_one::<bool>("json"), Ok(Some(true)));
    let home = &config.engine.user_home;
    let is_only_here = |path: &Path| path.starts_with(home) && !path.starts_with(link.user_home());
    let paths = words.iter().skip(1).map(Path::new);
    let has_own_path = paths.filter(|path| *path != config.engine.config_file).any(is_only_here);
    match link.run(CommandLine { words, caller }, &mut Terminal { machine, gives_advice, is_json })? {
        Ok(status) => {
            // The shell expands `~` before ostler sees it.
            if status != 0 && has_own_path {
                writeln!(
                    io::stderr(),
                    "`~` is your home folder on this machine. A relative path starts in the one on {machine}."
                )?;
            }
            Ok(Some(ExitCode::from(status)))
        }
        Err(fault) => {
            bail!("{machine}: {}, so it is unknown whether the command was carried out; {advice}", fault.what)
        }
    }
}

struct Terminal<'a> {
    machine: &'a Machine,
    gives_advice: bool,
    is_json: bool,
}

impl Console for Terminal<'_> {
    fn print(&mut self, line: &str, is_error: bool) -> Result<()> {
        let (line, machine) = (sanitize(line), self.machine);
        match line.strip_prefix("ostler: ") {
            Some(error) if is_error => {
                writeln!(io::stderr(), "ostler: {machine}: {}", machine.readdress(error))?
            }
            _ if is_error => writeln!(io::stderr(), "{line}")?,
            _ if self.gives_advice => writeln!(io::stdout(), "{}", machine.readdress(&line))?,
            // To the host, its own sessions are local. JSON has one field a line, so this matches nothing else.
            _ if self.is_json && line.trim_matches([' ', ',']) == r#""host": null"# => {
                writeln!(io::stdout(), "{}", line.replace("null", &format!("\"{machine}\"")))?
            }
            _ => writeln!(io::stdout(), "{line}")?,
        }
        Ok(())
    }

    fn ask(&mut self, question: &str) -> Result<bool> {
        Ok(io::stdin().is_terminal()
            && super::setup::confirm(&format!("{}: {}", self.machine, visible(question)))?)
    }
}
