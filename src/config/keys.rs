//! Key bindings. One table of actions drives key dispatch, the key bar and help.

use std::collections::BTreeMap;

use anyhow::Result;
use crokey::KeyCombination;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde::Deserialize;
use toml::Spanned;

use super::toml_file::TomlSource;
use crate::domain::identity::Agent;

/// The screen on which an action works. For a shared key, an action of one screen takes priority over `Both`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyScope {
    Sessions,
    Instructions,
    Both,
}

impl KeyScope {
    pub fn overlaps(self, other: Self) -> bool {
        self == other || self == Self::Both || other == Self::Both
    }
}

macro_rules! actions {
    ($($topic:literal { $($screen:ident: $variant:ident $name:literal [$($key:literal),*] $help:expr;)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
        pub enum Action {
            $($(#[serde(rename = $name)] $variant,)*)*
        }

        impl Action {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];
            /// All actions, grouped by topic as in help.
            pub const TOPICS: &[(&str, &[Self])] = &[$(($topic, &[$(Self::$variant),*])),*];

            /// The action's name in the config file.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)*)* }
            }

            pub fn help(self) -> String {
                match self { $($(Self::$variant => String::from($help),)*)* }
            }

            pub fn screen(self) -> KeyScope {
                match self { $($(Self::$variant => KeyScope::$screen,)*)* }
            }

            fn default_keys(self) -> &'static [&'static str] {
                match self { $($(Self::$variant => &[$($key),*],)*)* }
            }
        }
    };
}

actions! {
    "moving" {
        Both: Down "down" ["j", "down"] "Next row, or scroll down when reading";
        Both: Up "up" ["k", "up"] "Previous row, or scroll up when reading";
        Both: First "first" ["g", "home"] "First row, or the top";
        Both: Last "last" ["shift-g", "end"] "Last row, or the end";
        Sessions: NextWaiting "next_waiting" ["tab"] "Next decision that needs you";
        Both: NextView "next_view" ["l", "right"] "Next view of the session, or unfold";
        Both: PreviousView "previous_view" ["h", "left"] "Previous view of the session, or fold";
        Both: PageDown "page_down" ["pagedown", "ctrl-d", "space"] "Scroll the view down a page";
        Both: PageUp "page_up" ["pageup", "ctrl-u", "b"] "Scroll the view up a page";
        Both: Read "read" ["enter"] "Read the view on the whole screen, or open the outline";
        Both: Back "back" ["esc"] "Go back, or clear the filter";
        Sessions: Filter "filter" ["/"] "Filter the sessions, or search the plan that you are reading";
        Both: Instructions "instructions" ["i"] "Switch between sessions and instructions";
        Sessions: History "history" ["s"] "Search past sessions, or go back to the live ones";
        Both: MoreList "more_list" [">"] "Give the list more room";
        Both: MoreDetail "more_detail" ["<"] "Give the view more room";
    }
    "the list" {
        Sessions: FoldProject "fold_project" ["shift-z"] "Fold or unfold the project";
        Sessions: OnlyProject "only_project" ["."] "Show only this project, or all again";
        Sessions: HideIdle "hide_idle" ["-"] "Hide the idle sessions, or show them again";
        Sessions: Sort "sort" ["shift-o"] "Sort by urgency, context, age or project";
    }
    "instructions" {
        Instructions: Edit "edit" ["e"] "Edit the file, or create it";
        Instructions: Prune "prune" ["shift-p"] "Plan the moves that bring the file under its limit";
        Instructions: Mark "mark" ["space"] "Mark a passage of the outline, or keep or move a part in a plan";
        Instructions: Reorder "reorder" ["o"] "Order the outline by size, or the skills by size or use";
        Instructions: ToSkill "to_skill" ["s"] "Move the marked passages to a skill";
        Instructions: ToLayer "to_layer" ["m"] "Move the marked passages to a layer or a rule, or bring a skill inline";
        Instructions: Delete "delete" ["d"] "Delete the marked passages, or the skill";
        Instructions: Pointer "pointer" ["t"] "Leave a line that points to moved text";
        Instructions: Undo "undo" ["u"] "Undo ostler's last change";
        Instructions: Redo "redo" ["shift-u"] "Make the last undone change again";
        Instructions: Warnings "warnings" ["w"] "List the warnings";
        Instructions: Changes "changes" ["c"] "Show what changed in the file since you last looked";
        Instructions: AskToPrune "ask_to_prune" ["shift-a"] "Ask an agent to prune the file";
        Instructions: NewSkill "new_skill" ["n"] "Create a skill";
        Instructions: NextPanel "next_panel" ["tab"] "Go to the projects, their files or their skills";
        Instructions: Project "project" ["p"] "Choose the project";
        Instructions: Agent "agent" ["a"] "Show what the other agent loads";
    }
    "upkeep" {
        Instructions: RenameSkill "rename_skill" ["r"] "Rename the skill";
        Instructions: SwitchSkill "switch_skill" ["x"] "Disable the skill, or enable it";
        Instructions: SkillFiles "skill_files" ["f"] "Browse and edit the skill's files";
        Instructions: NewPrinciple "new_principle" ["+"] "Write a principle into a file";
        Instructions: Repeats "repeats" ["shift-r"] "List the passages that several projects repeat";
        Instructions: Compare "compare" ["="] "Compare the two agents' files";
        Instructions: Import "import" ["shift-i"] "Make one of the compared files import the other";
    }
    "answering" {
        Both: Approve "approve" ["y"] "Say yes, or send the answers that you chose";
        Sessions: ApproveWith "approve_with" ["a"] "Allow always, approve into a mode, or say yes with a note";
        Sessions: Reject "reject" ["n"] "Say no, with a reason if you like";
        Sessions: Reply "reply" ["r"] "Write a reply, or your own answer to a question";
        Sessions: Prompts "prompts" ["p"] "Send a saved prompt";
        Sessions: Dismiss "dismiss" ["x"] "Dismiss a finished or failed turn";
        Sessions: Snooze "snooze" ["z"] "Hide the decision for a while";
        Sessions: Open "open" ["o"] "Go to the session's pane";
        Sessions: PassKeys "pass_keys" ["ctrl-o"] "Show the agent's screen, and type into it";
        Sessions: TakeKeys "take_keys" ["ctrl-]"] "Stop typing into the agent's screen";
        Sessions: HandBack "hand_back" ["shift-h"] "Let a subagent's own dialog appear";
        Sessions: SetUp "setup" ["shift-s"]
            format!("Enable answering for {}", Agent::products(|agent| agent.hook.is_some()));
    }
    "steering" {
        Sessions: Interrupt "interrupt" ["shift-i"] "Stop the turn, and keep the session";
        Sessions: Queue "queue" ["shift-q"] "Queue a message for the end of the turn, or edit the queue";
        Sessions: MarkSession "mark_session" ["*"] "Mark the session, to write to, snooze or stop several at once";
        Sessions: Broadcast "broadcast" ["shift-b"] "Send a message to all listed sessions, or to the marked ones";
    }
    "reading" {
        Sessions: Comment "comment" ["c"] "Comment on a passage of the plan, or a line of a diff";
        Sessions: SendComments "send_comments" ["shift-c"] "Send unsent comments and findings";
        Sessions: Review "review" ["shift-v"] "Have a fresh agent review the plan or the code, or cancel that";
        Sessions: NextFinding "next_finding" ["shift-j"] "Go to the reviewer's next finding";
        Sessions: Overrule "overrule" ["shift-k"] "Overrule a reviewer's finding, or keep it again";
        Sessions: Outline "outline" ["t"] "Go to a heading of the plan";
        Sessions: FindNext "find_next" ["ctrl-n"] "Go to the next match";
        Sessions: FindPrevious "find_previous" ["ctrl-p"] "Go to the previous match";
        Sessions: FoldAll "fold_all" ["e"] "Unfold or fold the output of all calls";
        Sessions: Copy "copy" ["shift-y"] "Copy the message, command or output";
        Sessions: Lock "lock" ["shift-l"] "Lock a plan that you answered in prose, or that has changed";
        Sessions: Principle "principle" ["shift-p"] "Draft a principle, from the message or from a ruling";
        Sessions: NextHunk "next_hunk" ["]"] "Next hunk, or next change of a revised plan";
        Sessions: PreviousHunk "previous_hunk" ["["] "Previous hunk, or previous change of a revised plan";
        Sessions: NextFile "next_file" ["}"] "Next changed file";
        Sessions: PreviousFile "previous_file" ["{"] "Previous changed file";
        Sessions: MarkRead "mark_read" ["m"] "Mark the changed file as read, or as unread";
        Sessions: SinceLastLook "since_last_look" ["shift-d"] "Show only what changed since you last looked, or all";
        Sessions: SideBySide "side_by_side" ["|"] "Show the diff side by side, or in one column";
        Both: EditOutside "edit_outside" ["shift-e"] "Edit the plan or the file in $EDITOR";
    }
    "sessions" {
        Sessions: New "new" ["shift-n"] "Start a session";
        Sessions: Rename "rename" ["="] "Rename the session";
        Sessions: Stop "stop" ["shift-x"] "Stop the session";
        Sessions: Resume "resume" ["shift-r"] "Resume a past session, or those that were lost";
        Sessions: Adopt "adopt" ["shift-a"] "Move the session to a terminal that ostler can reach";
        Sessions: PullRequest "pull_request" ["#"] "Show the pull request, with its checks and comments";
        Sessions: Merge "merge" ["shift-m"] "Merge the pull request, after its checklist";
        Sessions: Handoff "handoff" ["f"] "Ask for a handoff note";
        Sessions: Continue "continue" ["shift-f"] "Continue in a fresh session, from the note, the plan and the rulings";
        Sessions: Verify "verify" ["v"] "Run the tests, and then the new tests without the change";
        Sessions: Gates "gates" ["shift-u"] "Lift a gate for the session, or restore it";
        Sessions: Usage "usage" ["u"] "Show quotas, their rate of use, and the largest users of tokens";
        Sessions: Worktrees "worktrees" ["shift-w"] "List the worktrees, with their state and size";
        Sessions: Clean "clean" ["ctrl-w"] "Remove the worktree; after a merge, also its session and branch";
        Sessions: Recap "recap" ["w"] "What happened since you left";
        Sessions: Hosts "hosts" ["@"] "Show the other machines, or connect to one again";
    }
    "the program" {
        Both: Problems "problems" ["!"] "List what could not be read";
        Sessions: Demo "demo" ["d"] "Try the demo, when there are no sessions";
        Both: Palette "palette" [":"] "Find any command or session";
        Both: Theme "theme" ["shift-t"] "Choose a theme";
        Both: Help "help" ["?"] "Keys and symbols";
        Both: Redraw "redraw" ["ctrl-l"] "Redraw the screen";
        Both: Suspend "suspend" ["ctrl-z"] "Suspend to the shell";
        Both: Quit "quit" ["q"] "Quit, as ctrl-c always does";
    }
}

/// A key or a list of keys, as written in the config file.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected a key such as \"ctrl-n\", or a list of keys")]
pub enum Binding {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl Key {
    /// Drops Shift from character keys: the character already reflects it, and only some terminals report it.
    fn new(code: KeyCode, modifiers: KeyModifiers) -> Self {
        match code {
            KeyCode::Tab if modifiers.contains(KeyModifiers::SHIFT) => Self::new(KeyCode::BackTab, modifiers),
            // Terminals send one byte for both, which crossterm reports as the digit.
            KeyCode::Char('5') if modifiers == KeyModifiers::CONTROL => {
                Self::new(KeyCode::Char(']'), modifiers)
            }
            KeyCode::Char(_) | KeyCode::BackTab => Self { code, modifiers: modifiers - KeyModifiers::SHIFT },
            _ => Self { code, modifiers },
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        // crokey would parse "G" as "g", and does not support non-ASCII letters.
        if let Ok(character) = name.parse::<char>() {
            return Some(Self::new(KeyCode::Char(character), KeyModifiers::NONE));
        }
        match crokey::parse(name).ok()? {
            KeyCombination { codes: crokey::OneToThree::One(code), modifiers } => {
                Some(Self::new(code, modifiers))
            }
            _ => None,
        }
    }

    pub fn event(self) -> KeyEvent {
        KeyEvent::new(self.code, self.modifiers)
    }

    pub fn label(self) -> String {
        let modifiers =
            [(KeyModifiers::CONTROL, "ctrl-"), (KeyModifiers::ALT, "alt-"), (KeyModifiers::SHIFT, "shift-")];
        let held = modifiers.into_iter().filter(|(modifier, _)| self.modifiers.contains(*modifier));
        let prefix: String = held.map(|(_, name)| name).collect();
        let name = match self.code {
            KeyCode::Char(character) if character != ' ' => character.to_string(),
            KeyCode::BackTab => "shift-tab".to_owned(),
            KeyCode::Enter => "enter".to_owned(),
            other => other.to_string().to_lowercase().replace(' ', ""),
        };
        prefix + &name
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        Self::new(event.code, event.modifiers)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keymap(Vec<(Key, Action)>);

impl Keymap {
    /// A binding replaces its action's default keys, and overrides other actions' defaults that use the same keys.
    pub(super) fn with(bindings: BTreeMap<Action, Spanned<Binding>>, source: &TomlSource) -> Result<Self> {
        let mut map = Self(Vec::new());
        for (action, binding) in &bindings {
            let names = match binding.get_ref() {
                Binding::One(name) => std::slice::from_ref(name),
                Binding::Several(names) => names,
            };
            let error = |message: String| source.error(binding.span(), message);
            for name in names {
                let expected =
                    "expected a character or a name such as \"enter\", \"pagedown\", \"f5\" or \"ctrl-n\"";
                let key =
                    Key::parse(name).ok_or_else(|| error(format!("unknown key \"{name}\", {expected}")))?;
                let other = map.conflicting_action(key, *action);
                if let Some(other) = other.filter(|other| other.screen() == action.screen()) {
                    return Err(error(format!("\"{name}\" is also bound to {}", other.name())));
                }
                map.0.push((key, *action));
            }
        }
        let chosen = map.clone();
        for action in Action::ALL.iter().filter(|action| !bindings.contains_key(action)) {
            for key in action.default_keys().iter().filter_map(|name| Key::parse(name)) {
                if chosen.conflicting_action(key, *action).is_none() {
                    map.0.push((key, *action));
                }
            }
        }
        map.0.sort_by_key(|(_, action)| *action);
        Ok(map)
    }

    fn conflicting_action(&self, key: Key, action: Action) -> Option<Action> {
        self.actions(key, action.screen()).find(|other| *other != action)
    }

    fn actions(&self, key: Key, screen: KeyScope) -> impl Iterator<Item = Action> {
        let bound = self.0.iter().filter(move |(own, _)| *own == key).map(|(_, action)| *action);
        bound.filter(move |action| action.screen().overlaps(screen))
    }

    pub fn action(&self, event: KeyEvent, screen: KeyScope) -> Option<Action> {
        self.actions(event.into(), screen).min_by_key(|action| action.screen())
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = Key> {
        self.0.iter().filter(move |(_, bound)| *bound == action).map(|(key, _)| *key)
    }

    /// The first key of an action, if it has any.
    pub fn label(&self, action: Action) -> Option<String> {
        self.keys(action).next().map(Key::label)
    }
}
