//! Reads Claude Code's prompt from its screen, to tell whether typing into it is safe.
//!
//! The prompt is a box between two horizontal rules. Notices are on the row above it, or in the footer below it.

use std::fmt;

use crate::terminals::{Cell, PaneScreen, ScreenRow};

const RULE: char = '─';
const PROMPT_SIGN: &str = "❯\u{a0}";
const SHELL_SIGN: &str = "!\u{a0}";
/// The column at which text begins, in the box and around it.
const MARGIN: usize = 2;
const STASH_NOTICE: &str = "draft stashed";
/// In a pane narrower than this, the stash notice is truncated.
const NOTICE_WIDTH: usize = 24;
/// In a pane with fewer rows than this, the list of subagents is truncated.
const LIST_HEIGHT: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    pub content: PromptContent,
    pub is_shell: bool,
    pub stash: Stash,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PromptContent {
    /// Nothing, white space, or a placeholder such as a suggested prompt.
    Empty,
    /// The visible rows, and the cursor's row and column in the box if it is there.
    Draft { rows: Vec<String>, cursor: Option<(usize, usize)> },
    /// Either a placeholder or a draft with the cursor at its start. Without colours, the two look the same.
    Unclear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stash {
    Empty,
    Held,
    /// The area where the stash notice would appear is covered or truncated.
    Unknown,
}

/// The reason why ostler must not type into the prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NoPrompt,
    Subagent,
    PaneTooSmall,
    History,
    Rewound,
    VimSelection,
    UserIsTyping,
    DraftAndStash,
    StashHidden,
    NoSubmitKey,
    NoStashKey,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoPrompt => {
                "the agent's prompt does not have the keyboard; close what is open in its pane, or enlarge the pane"
            }
            Self::Subagent => "the agent's pane shows a subagent, which would get the message; go back to main there",
            Self::PaneTooSmall => "the agent's pane is too small to show whether a subagent is in view; enlarge it",
            Self::History => "the agent's prompt shows an entry of its history; send that or leave it in its pane",
            Self::Rewound => {
                "the agent's prompt holds an earlier message, as after a rewind, so the question may be gone; check its pane"
            }
            Self::VimSelection => "the agent's prompt is in Vim's visual or replace mode; press Esc in its pane",
            Self::UserIsTyping => "someone is typing in its prompt; try again in a moment",
            Self::DraftAndStash => "the agent's prompt has both a draft and a stash; send or clear the draft in its pane",
            Self::StashHidden => {
                "the agent's prompt has a draft, and its pane does not show whether a stash is held; send or clear the draft"
            }
            Self::NoSubmitKey => "keybindings.json leaves no key for chat:submit that ostler can press; bind one",
            Self::NoStashKey => {
                "the agent's prompt has a draft, and keybindings.json leaves no key for chat:stash; send or clear the draft"
            }
        })
    }
}

impl std::error::Error for Refusal {}

impl Prompt {
    /// `name` is the session's own name, which labels the upper rule.
    pub fn read(screen: &PaneScreen, name: Option<&str>) -> Result<Self, Refusal> {
        let layout = Layout::find(screen).filter(Layout::has_keyboard).ok_or(Refusal::NoPrompt)?;
        layout.ensure_main_agent(name)?;
        if layout.upper_rule.text.contains("─ History ") {
            // While history is shown, any earlier draft is hidden, and sending a message would discard it.
            return Err(Refusal::History);
        }
        if layout.footer_has("-- VISUAL") || layout.footer_has("-- REPLACE") {
            return Err(Refusal::VimSelection);
        }
        let is_shell = layout.is_shell();
        Ok(Self { content: layout.content(), is_shell, stash: layout.stash(is_shell) })
    }

    pub fn has_draft(&self) -> bool {
        matches!(self.content, PromptContent::Draft { .. })
    }

    /// The visible rows of the draft, without the prompt's sign.
    pub fn draft_rows(&self) -> Vec<&str> {
        let PromptContent::Draft { rows, .. } = &self.content else { return Vec::new() };
        rows.iter().map(|row| row.trim_start_matches(PROMPT_SIGN)).collect()
    }
}

struct Layout<'a> {
    screen: &'a PaneScreen,
    above: Option<&'a ScreenRow>,
    upper_rule: &'a ScreenRow,
    /// The rows inside the box. There is always at least one.
    rows: &'a [ScreenRow],
    footer: &'a [ScreenRow],
    /// The index of the first of `rows` on the screen.
    top: usize,
    /// Whether the start of the draft has scrolled out of the box.
    is_scrolled: bool,
}

impl<'a> Layout<'a> {
    /// Continuation rows of a draft and status line rows are indented, so they never match a rule or prompt sign.
    fn find(screen: &'a PaneScreen) -> Option<Self> {
        let all = &screen.rows;
        let bottom = all.iter().rposition(|row| row.text.starts_with(RULE))?;
        let is_unindented = |row: &ScreenRow| row.cells.first().is_some_and(|cell| cell.column < MARGIN);
        let first = all[..bottom].iter().rposition(is_unindented)?;
        let is_scrolled = ![PROMPT_SIGN, SHELL_SIGN].iter().any(|sign| all[first].text.starts_with(sign));
        let top = first + usize::from(is_scrolled);
        let upper_rule = &all[top.checked_sub(1)?];
        let is_box = upper_rule.text.ends_with(RULE) && (!is_scrolled || upper_rule.text.contains('↑'));
        (is_box && top < bottom).then(|| Self {
            screen,
            above: top.checked_sub(2).map(|index| &all[index]),
            upper_rule,
            rows: &all[top..bottom],
            footer: &all[bottom + 1..],
            top,
            is_scrolled,
        })
    }

    fn cursor(&self) -> Option<(usize, usize)> {
        let row = self.screen.cursor_row.checked_sub(self.top).filter(|row| *row < self.rows.len())?;
        Some((row, self.screen.cursor_column))
    }

    fn footer_has(&self, text: &str) -> bool {
        self.footer.iter().any(|row| row.text.contains(text))
    }

    /// Whether a paste would reach the prompt. It does with a subagent or task selected, but not during a search.
    fn has_keyboard(&self) -> bool {
        let footer_row = self.screen.cursor_row.checked_sub(self.top + self.rows.len() + 1);
        let is_selected =
            |row: &ScreenRow| row.text.starts_with('❯') || row.cells.iter().any(|cell| cell.is_inverse);
        self.cursor().is_some()
            || (self.screen.cursor_column == 0
                && footer_row.and_then(|row| self.footer.get(row)).is_some_and(is_selected))
    }

    fn ensure_main_agent(&self, name: Option<&str>) -> Result<(), Refusal> {
        if self.footer_has("◯ main") {
            return Err(Refusal::Subagent);
        }
        // When the pane shows a subagent, the upper rule is labelled with the subagent's name.
        let label = self.upper_rule.text.trim_end_matches(RULE).rsplit(RULE).next().unwrap_or_default();
        let label = label.trim().trim_end_matches('…');
        let is_own =
            label.is_empty() || label.starts_with('↑') || name.is_some_and(|name| name.starts_with(label));
        let is_listed =
            self.footer.iter().any(|row| row.text.ends_with("● main") || row.text.ends_with("⏺ main"));
        match is_own || is_listed || self.screen.rows.len() >= LIST_HEIGHT {
            true => Ok(()),
            false => Err(Refusal::PaneTooSmall),
        }
    }

    fn is_shell(&self) -> bool {
        match self.is_scrolled {
            true => self.footer_has("! for shell mode"),
            false => self.rows[0].text.starts_with(SHELL_SIGN),
        }
    }

    fn content(&self) -> PromptContent {
        let cells: Vec<&Cell> =
            self.rows.iter().flat_map(|row| &row.cells).filter(|cell| cell.column >= MARGIN).collect();
        let is_at_start = self.cursor().is_none_or(|cursor| cursor == (0, MARGIN));
        // The cursor is drawn on the first character of a placeholder, which then is not dim.
        let is_dim = |cells: &[&Cell]| !cells.is_empty() && cells.iter().all(|cell| cell.is_dim);
        let is_placeholder = match cells.split_first() {
            Some((first, rest)) if first.is_inverse => is_dim(rest),
            _ => is_dim(&cells),
        };
        let has_styles =
            self.screen.rows.iter().flat_map(|row| &row.cells).any(|cell| cell.is_coloured || cell.is_dim);
        let is_hidden = self.is_scrolled || self.screen.rows[self.top + self.rows.len()].text.contains('↓');
        match () {
            () if !is_hidden && (cells.is_empty() || (is_at_start && is_placeholder)) => PromptContent::Empty,
            () if !is_hidden && is_at_start && !has_styles => PromptContent::Unclear,
            () => PromptContent::Draft {
                rows: self.rows.iter().map(|row| row.text.clone()).collect(),
                cursor: self.cursor(),
            },
        }
    }

    fn stash(&self, is_shell: bool) -> Stash {
        if self.above.into_iter().chain(self.footer).any(|row| row.text.contains(STASH_NOTICE)) {
            return Stash::Held;
        }
        let is_cut = self.screen.width < NOTICE_WIDTH || self.above.is_none();
        let is_covered = (is_shell || self.may_complete()) && !self.shows_notices();
        let is_help_open = self.footer_has("/ for commands");
        if is_cut || is_covered || is_help_open { Stash::Unknown } else { Stash::Empty }
    }

    /// Whether the draft has a word that may open a list of completions, which would cover the notices.
    fn may_complete(&self) -> bool {
        let mut words = self.rows.iter().flat_map(|row| row.text.split_whitespace());
        let is_channel =
            |word: &str| word.strip_prefix('#').is_some_and(|name| name.starts_with(char::is_alphabetic));
        words.any(|word| word.starts_with(['/', '@', ':']) || is_channel(word))
    }

    /// Whether the row above the box and the footer look as they do with no list of completions open.
    fn shows_notices(&self) -> bool {
        let is_notice_row = |row: &ScreenRow| match (row.cells.first(), row.cells.last()) {
            (Some(first), Some(last)) => {
                first.column > 2 * MARGIN && last.column + 1 + MARGIN >= self.screen.width
            }
            _ => true,
        };
        let hints = ["⏸", "⏵⏵", "! for shell mode", "-- INSERT", "paste again"];
        self.above.is_some_and(is_notice_row) && hints.iter().any(|hint| self.footer_has(hint))
    }
}
