//! Finds the keys that submit and stash in Claude Code's prompt, according to the user's `keybindings.json`.

use std::borrow::Cow;
use std::path::Path;

use crate::agents::json::Object;
use crate::system::files;

const SUBMIT: &str = "chat:submit";
const STASH: &str = "chat:stash";
/// The contexts whose bindings apply in the prompt. The last binding of a key wins, whichever of them it is in.
const CONTEXTS: [&str; 2] = ["Chat", "Global"];
const SHIFT: u8 = 1;
const ALT: u8 = 2;
const CTRL: u8 = 4;
const SUPER: u8 = 8;
const ENTER: Stroke = Stroke { key: '\r', modifiers: 0 };
const CTRL_S: Stroke = Stroke { key: 's', modifiers: CTRL };

/// The bytes that a terminal sends for a key, or for a sequence of keys that acts as one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyBytes(Cow<'static, str>);

impl KeyBytes {
    pub const BACKSPACE: Self = Self(Cow::Borrowed("\x7f"));
    pub const SHELL_MODE: Self = Self(Cow::Borrowed("!"));

    pub fn bytes(&self) -> &str {
        &self.0
    }
}

/// The keys for the two actions. A field is `None` if no key that ostler can send is bound to the action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bindings {
    pub submit: Option<KeyBytes>,
    pub stash: Option<KeyBytes>,
}

impl Bindings {
    pub(super) fn load(home: &Path) -> Self {
        Self::parse(&files::read_text(&home.join("keybindings.json")).unwrap_or_default())
    }

    /// Text that is not JSON gives the defaults, as it does in Claude Code.
    pub fn parse(text: &str) -> Self {
        let mut bound = vec![(vec![Some(ENTER)], SUBMIT.to_owned()), (vec![Some(CTRL_S)], STASH.to_owned())];
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        let file = Object::of(if is_json { text } else { "{}" });
        for block in file.get("bindings").items().map(|block| block.object()) {
            if !CONTEXTS.contains(&&*block.str("context")) {
                continue;
            }
            for (keys, action) in block.object("bindings").entries() {
                let strokes: Vec<_> = keys.split_whitespace().map(Stroke::parse).collect();
                // Enter submits even with no binding.
                let unbound = if strokes == [Some(ENTER)] { SUBMIT } else { "" };
                let action = action.string().unwrap_or_else(|| unbound.to_owned());
                bound.retain(|(earlier, _)| *earlier != strokes);
                bound.push((strokes, action));
            }
        }
        // A key that is the prefix of a longer binding is unusable, because Claude Code would wait for more keys.
        let is_prefix = |strokes: &[Option<Stroke>]| {
            bound.iter().any(|(other, action)| {
                !action.is_empty() && other.len() > strokes.len() && other.starts_with(strokes)
            })
        };
        let key_for = |wanted: &str| {
            let usable = bound.iter().filter(|(strokes, action)| action == wanted && !is_prefix(strokes));
            usable.into_iter().find_map(|(strokes, _)| {
                strokes.first()?.filter(Stroke::can_begin)?;
                let bytes: Option<String> = strokes.iter().map(|stroke| stroke.map(Stroke::bytes)).collect();
                Some(KeyBytes(bytes?.into()))
            })
        };
        Self { submit: key_for(SUBMIT), stash: key_for(STASH) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stroke {
    key: char,
    modifiers: u8,
}

impl Stroke {
    /// `None` for a key that ostler does not send, such as an arrow.
    fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let mut parts = text.rsplit('+');
        let key = match parts.next()? {
            "enter" | "return" => '\r',
            "space" => ' ',
            name => name.parse().ok().filter(char::is_ascii_graphic)?,
        };
        let modifier = |name| match name {
            "shift" => Some(SHIFT),
            "alt" | "opt" | "option" | "meta" => Some(ALT),
            "ctrl" | "control" => Some(CTRL),
            "cmd" | "command" | "super" | "win" => Some(SUPER),
            _ => None,
        };
        Some(Self { key, modifiers: parts.try_fold(0, |all, name| Some(all | modifier(name)?))? })
    }

    /// Whether a binding can start with this key. A plain character is typed as text, and Ctrl+C/D/M/Z are reserved.
    fn can_begin(&self) -> bool {
        let is_reserved = self.modifiers == CTRL && "cdmz".contains(self.key);
        (self.key == '\r' || self.modifiers & !SHIFT != 0) && !is_reserved
    }

    /// Claude Code reads the "CSI u" form in any terminal, and only that form can express keys such as Ctrl+Enter.
    fn bytes(self) -> String {
        match self {
            ENTER => "\r".to_owned(),
            CTRL_S => "\x13".to_owned(),
            Self { key, modifiers } => format!("\x1b[{};{}u", u32::from(key), modifiers + 1),
        }
    }
}
