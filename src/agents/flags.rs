//! The options on an agent's command line: which of them a later session gets, and which may be stored.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Contact, vendor};
use crate::domain::file_kinds::name_of;
use crate::domain::identity::Agent;
use crate::domain::session::Session;
use crate::system::process;
use crate::text::width::clip;

pub trait CommandLine: Sync {
    /// Every option that the tested version takes.
    fn options(&self) -> &'static [Group];

    /// The subcommands that open no session in the current terminal, with spaces between them.
    fn other_subcommands(&self) -> &'static str;

    /// The variable that tells the agent that a multiplexer passes on 24-bit colour.
    fn true_colour_variable(&self) -> Option<&'static str> {
        None
    }

    /// The options whose values may be paths, which the agent reads from the folder that it was started in.
    fn path_options(&self) -> &'static [&'static str] {
        &[]
    }

    /// The part of an option's value that may be stored and shown. It holds no prompt and no credential.
    fn storable(&self, name: &str, value: &str) -> Option<String>;

    /// Whether a session may be less restricted without this value, or without the part that is not stored.
    fn may_restrict(&self, name: &str, value: &str) -> bool;

    /// Changes the options that a session was started with to its current mode, model and restrictions.
    fn inherit(&self, origin: &Origin<'_>, flags: Flags) -> Inherited;
}

/// A session that is to be resumed or continued.
pub struct Origin<'a> {
    pub session: &'a Session,
    /// The live session, if a new session is to continue one.
    pub live: Option<&'a Contact>,
    pub are_flags_known: bool,
}

pub struct Inherited {
    pub flags: Flags,
    /// Messages that tell the user which settings are unknown or will differ.
    pub notes: Vec<String>,
}

/// How many values follow an option.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Values {
    None,
    One,
    Optional,
    Many,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OptionRole {
    /// The option applies to one launch only, as `--resume` does. No later session inherits it.
    Once,
    /// Like `Once`, and the agent opens no session in the current terminal, as with `--version`.
    NoSession,
    /// The option can widen permissions, so it is never added from config to a resumed or continued session.
    Loosens,
    /// The option can widen or restrict. It is added from config only if the session's own options are unknown.
    Mixed,
    /// The option only restricts a session or changes its display, so it may always be added from config.
    Safe,
}

/// Options with the same value count and role. Spaces separate options, and `|` separates an option's aliases.
pub struct Group(pub Values, pub OptionRole, pub &'static str);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flag {
    /// The option's canonical name, which is its first alias in its [`Group`].
    pub name: String,
    pub values: Vec<String>,
}

/// A session's options, without its prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flags {
    list: Vec<Flag>,
    /// The names of options that were unknown, or whose values were not stored in full.
    pub incomplete: Vec<String>,
    /// Whether one of the `incomplete` options may have been a restriction.
    #[serde(default)]
    pub may_lack_restriction: bool,
}

fn look_up(agent: Agent, name: &str) -> Option<(&'static str, Values, OptionRole)> {
    vendor(agent).options().iter().find_map(|Group(values, role, options)| {
        let names = options.split_whitespace().find(|names| names.split('|').any(|known| known == name))?;
        Some((names.split('|').next()?, *values, *role))
    })
}

fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

/// Splits `--name=value` and `-nvalue`.
fn split(word: &str) -> (&str, Option<&str>) {
    match word.split_at_checked(2) {
        Some(("--", _)) => word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))),
        Some((name, value)) if !value.is_empty() => (name, Some(value.strip_prefix('=').unwrap_or(value))),
        _ => (word, None),
    }
}

/// Splits a configured command into the program, with any wrapper, and the agent's options.
pub fn split_command(agent: Agent, command: &[String]) -> (&[String], &[String]) {
    let program = command.iter().rposition(|word| !is_option(word) && name_of(word.as_ref()) == agent.name());
    let is_agent_option = |word: &String| match program {
        Some(_) => is_option(word),
        // A short option may belong to the wrapper, so only long options count.
        None => word.starts_with("--") && look_up(agent, split(word).0).is_some(),
    };
    let after = program.map_or(1, |at| at + 1);
    let first = command.iter().skip(after).position(is_agent_option);
    command.split_at(first.map_or(command.len(), |at| at + after))
}

/// How many of a process's arguments name the agent's program, which may follow an interpreter such as `node`.
pub fn program_length(agent: Agent, arguments: &[String]) -> Option<usize> {
    Some(arguments.iter().take(2).position(|word| word.contains(agent.name()))? + 1)
}

/// Whether an argument is the path of an open file, as from `<(…)`, which no other process can use.
pub fn names_descriptor(word: &str) -> bool {
    word.rsplit_once("/fd/").is_some_and(|(_, number)| number.parse::<u32>().is_ok())
}

/// Whether the agent, given these arguments, opens an interactive session in the current terminal.
pub fn opens_session(agent: Agent, words: &[String]) -> bool {
    let first_operand = arguments(agent, words).find_map(|argument| match argument {
        Argument::Operand(word) => Some(word),
        _ => None,
    });
    first_operand.is_none_or(|word| vendor(agent).other_subcommands().split(' ').all(|name| name != word))
        && !arguments(agent, words)
            .any(|argument| matches!(argument, Argument::Known(_, OptionRole::NoSession)))
}

enum Argument<'a> {
    Known(Flag, OptionRole),
    /// The name of an option that ostler does not know.
    Unknown(&'a str),
    /// A subcommand, a prompt, or the value of an unknown option.
    Operand(&'a str),
}

/// The arguments before `--`, with each option's values attached to it.
fn arguments(agent: Agent, mut words: &[String]) -> impl Iterator<Item = Argument<'_>> {
    std::iter::from_fn(move || {
        let (argument, length) = first_argument(agent, words)?;
        words = &words[length..];
        Some(argument)
    })
}

/// Also returns the number of words that the argument has.
fn first_argument(agent: Agent, words: &[String]) -> Option<(Argument<'_>, usize)> {
    let (word, rest) = words.split_first().filter(|(word, _)| *word != "--")?;
    if !is_option(word) {
        return Some((Argument::Operand(word), 1));
    }
    let (name, joined) = split(word);
    let Some((name, count, role)) = look_up(agent, name) else { return Some((Argument::Unknown(name), 1)) };
    let (required, optional) = match count {
        _ if joined.is_some() => (0, 0),
        Values::None => (0, 0),
        Values::One => (1, 0),
        Values::Optional => (0, 1),
        Values::Many => (1, usize::MAX),
    };
    let more = rest.iter().skip(required).take_while(|word| !is_option(word)).take(optional).count();
    let taken = &rest[..rest.len().min(required) + more];
    let values = joined.into_iter().map(str::to_owned).chain(taken.iter().cloned()).collect();
    Some((Argument::Known(Flag { name: name.to_owned(), values }, role), 1 + taken.len()))
}

/// Divides the words into those of the options in `names`, under any alias, and all the others.
pub fn partition_options(agent: Agent, mut words: &[String], names: &[&str]) -> (Vec<String>, Vec<String>) {
    let (mut named, mut others) = (Vec::new(), Vec::new());
    while let Some((argument, length)) = first_argument(agent, words) {
        let is_named = matches!(argument, Argument::Known(flag, _) if names.contains(&&*flag.name));
        if is_named { &mut named } else { &mut others }.extend_from_slice(&words[..length]);
        words = &words[length..];
    }
    others.extend_from_slice(words);
    (named, others)
}

impl Flags {
    /// The options of a running agent. `None` if the command line is not the agent's, or has been overwritten.
    pub fn of_process(agent: Agent, arguments: &[String]) -> Option<Self> {
        let program = program_length(agent, arguments)? - 1;
        let words = &arguments[program + 1..];
        let is_retitled = arguments[program].starts_with(&format!("{} ", agent.name()))
            || (!words.is_empty() && words.iter().all(String::is_empty));
        (!is_retitled).then(|| Self::parse(agent, words))
    }

    /// Makes relative paths absolute, because a session may have left the folder that it was started in.
    pub fn with_absolute_paths(mut self, agent: Agent, pid: u32) -> Self {
        let start = LazyCell::new(|| process::launch(pid, &["PWD"]));
        let paths = self.list.iter_mut().filter(|flag| vendor(agent).path_options().contains(&&*flag.name));
        for value in paths.flat_map(|flag| &mut flag.values) {
            let Some(folder) = start.variable("PWD").map(Path::new).filter(|path| path.is_absolute()) else {
                break;
            };
            let path: PathBuf = folder.join(&*value).components().collect();
            if let Some(absolute) = path.to_str().filter(|_| !value.is_empty() && path.exists()) {
                absolute.clone_into(value);
            }
        }
        self
    }

    pub fn parse(agent: Agent, words: &[String]) -> Self {
        let mut flags = Self::default();
        for argument in arguments(agent, words) {
            match argument {
                // What follows an unknown option may be its value or the prompt, so neither is kept.
                Argument::Unknown(name) => {
                    flags.mark_incomplete(if name.contains(char::is_whitespace) {
                        "an option"
                    } else {
                        name
                    });
                    flags.may_lack_restriction = true;
                }
                Argument::Known(_, OptionRole::Once | OptionRole::NoSession) | Argument::Operand(_) => {}
                Argument::Known(flag, _) => flags.list.push(flag),
            }
        }
        flags
    }

    fn mark_incomplete(&mut self, name: &str) {
        if !self.incomplete.iter().any(|known| known == name) {
            self.incomplete.push(name.to_owned());
        }
    }

    /// The options that a later session starts from: the session's own, plus configured ones that cannot loosen them.
    pub fn merge(agent: Agent, own: Option<Self>, configured: Self) -> Self {
        let is_known = own.is_some();
        let mut merged = own.unwrap_or_default();
        let is_wanted = |flag: &Flag| match look_up(agent, &flag.name) {
            Some((.., OptionRole::Safe)) => !merged.list.contains(flag),
            Some((.., OptionRole::Mixed)) => !is_known,
            _ => false,
        };
        let added: Vec<Flag> = configured.list.into_iter().filter(is_wanted).collect();
        merged.list.extend(added);
        merged.incomplete.extend(configured.incomplete.into_iter().filter(|_| !is_known));
        merged.may_lack_restriction |= configured.may_lack_restriction && !is_known;
        merged
    }

    pub fn from_stored(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    /// Serializes the options for the store, without prompts and credentials.
    pub fn to_stored(&self, agent: Agent) -> String {
        let mut stored = Self { list: Vec::new(), ..self.clone() };
        for flag in &self.list {
            let values: Vec<String> =
                flag.values.iter().filter_map(|value| vendor(agent).storable(&flag.name, value)).collect();
            if values != flag.values {
                stored.mark_incomplete(&flag.name);
                let mut lost = flag.values.iter().filter(|value| !values.contains(value));
                stored.may_lack_restriction |=
                    lost.any(|value| vendor(agent).may_restrict(&flag.name, value));
            }
            if values.is_empty() == flag.values.is_empty() {
                stored.list.push(Flag { name: flag.name.clone(), values });
            }
        }
        serde_json::to_string(&stored).unwrap_or_default()
    }

    /// Removes permission grants if a restriction may be missing, since that restriction may have limited them.
    /// `without_grants` returns what is left of an option. The result is a note that names the affected options.
    pub fn remove_grants(
        &mut self,
        origin: &Origin<'_>,
        without_grants: impl Fn(&Flag) -> Option<Flag>,
    ) -> Option<String> {
        if origin.are_flags_known && !self.may_lack_restriction {
            return None;
        }
        let mut names = BTreeSet::new();
        for flag in std::mem::take(&mut self.list) {
            let rest = without_grants(&flag);
            if rest.as_ref() != Some(&flag) {
                names.insert(flag.name);
            }
            self.list.extend(rest);
        }
        let names = Vec::from_iter(names).join(", ");
        (!names.is_empty()).then(|| {
            format!("A restriction may be missing, so what these options grant is left out: {names}.")
        })
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &String> {
        self.list.iter().filter(move |flag| flag.name == name).flat_map(|flag| &flag.values)
    }

    pub fn has(&self, name: &str) -> bool {
        self.list.iter().any(|flag| flag.name == name)
    }

    /// Removes every use of an option, and returns its last value.
    pub fn remove(&mut self, name: &str) -> Option<String> {
        self.list.extract_if(.., |flag| flag.name == name).last()?.values.pop()
    }

    /// Adds an option at the end, where it overrides earlier ones.
    pub fn push(&mut self, name: &str, value: impl Into<String>) {
        let flag = Flag { name: name.to_owned(), values: vec![value.into()] };
        self.list.retain(|known| *known != flag);
        self.list.push(flag);
    }

    pub fn words(&self) -> Vec<String> {
        self.list.iter().flat_map(|flag| flag.words(Clone::clone)).collect()
    }

    /// Describes the options on one line for the user. Credentials are hidden and long values are shortened.
    pub fn describe(&self, agent: Agent) -> String {
        const LONGEST: usize = 80;
        let describe = |flag: &Flag| {
            flag.words(|value| match vendor(agent).storable(&flag.name, value) {
                Some(value) if value.is_empty() || value.contains(' ') => {
                    format!("'{}'", clip(&value, LONGEST))
                }
                Some(value) => clip(&value, LONGEST),
                None => "…".to_owned(),
            })
        };
        self.list.iter().flat_map(describe).collect::<Vec<_>>().join(" ")
    }
}

impl Flag {
    pub(super) fn words(&self, write: impl Fn(&String) -> String) -> Vec<String> {
        // As a separate argument, a value that starts with `-` would be read as an option.
        if self.values.iter().any(|value| is_option(value)) {
            return self.values.iter().map(|value| format!("{}={}", self.name, write(value))).collect();
        }
        [self.name.clone()].into_iter().chain(self.values.iter().map(write)).collect()
    }
}
