//! Which machine a session, a home folder or a pane is on.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

/// In `NAME@local`, this stands for this machine, so no host may have it as its name.
pub const LOCAL_NAME: &str = "local";
/// The commands that refuse `--host`.
pub const LOCAL_COMMANDS: [&str; 8] =
    ["checkpoint", "cycle", "demo", "init", "run", "serve", "status", "watch"];
const LONGEST_NAME: usize = 32;

thread_local! {
    static PEER: RefCell<Machine> = const { RefCell::new(Machine::LOCAL) };
}

/// This machine, or a host by its name in the config.
///
/// It is never serialised. A value that is decoded gets the machine that it came from, so a host has no way to say
/// that its session is on this machine or on another host.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Machine(Option<Arc<str>>);

impl Machine {
    pub const LOCAL: Self = Self(None);

    /// The name is also used in ids and as a file's name, which limits its characters.
    pub fn host(name: &str) -> Result<Self, String> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if name == LOCAL_NAME {
            Err(format!("the name \"{LOCAL_NAME}\" stands for this machine"))
        } else if is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= LONGEST_NAME {
            Ok(Self(Some(name.into())))
        } else {
            Err(format!(
                "a host's name has up to {LONGEST_NAME} letters, digits, dots, dashes and underscores, and starts with a letter or digit"
            ))
        }
    }

    pub fn is_local(&self) -> bool {
        self.0.is_none()
    }

    /// `None` for this machine.
    pub fn name(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// `text@host`, or the text alone on this machine.
    pub fn qualify(&self, text: &str) -> String {
        self.name().map_or_else(|| text.to_owned(), |name| format!("{text}@{name}"))
    }

    /// `text on host`, or the text alone on this machine.
    pub fn locate(&self, text: &str) -> String {
        self.name().map_or_else(|| text.to_owned(), |name| format!("{text} on {name}"))
    }

    /// Rewrites advice that this machine's ostler gave, so that it works for a user on another machine.
    pub fn readdress(&self, advice: &str) -> String {
        let Some(name) = self.name() else { return advice.to_owned() };
        let mut parts = advice.split("`ostler ");
        let start = parts.next().unwrap_or_default().to_owned();
        let advice = parts.fold(start, |before, rest| match rest.split([' ', '`']).next() {
            Some(command) if LOCAL_COMMANDS.contains(&command) => format!("{before}`ostler {rest}"),
            _ => format!("{before}`ostler --host {name} {rest}"),
        });
        advice.replace("in the config", &self.locate("in the config"))
    }

    /// The reverse of [`Self::qualify`].
    pub fn unqualify<'a>(&self, text: &'a str) -> &'a str {
        self.name().and_then(|name| text.strip_suffix(name)?.strip_suffix('@')).unwrap_or(text)
    }

    /// Runs `convert`, which decodes what this machine sent or encodes what it is to receive.
    pub fn as_peer<T>(&self, convert: impl FnOnce() -> T) -> T {
        struct Restore(Machine);
        impl Drop for Restore {
            fn drop(&mut self) {
                PEER.set(std::mem::take(&mut self.0));
            }
        }
        let _restore = Restore(PEER.replace(self.clone()));
        convert()
    }

    /// The machine of the surrounding [`Self::as_peer`], or else this one.
    pub fn peer() -> Self {
        PEER.with_borrow(Self::clone)
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name().unwrap_or(LOCAL_NAME))
    }
}
