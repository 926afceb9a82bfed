//! Tests `deliver` against a model that draws a screen and handles keys as Claude Code's prompt does.

use std::time::Duration;

use anyhow::{Result, ensure};
use ostler::agents::claude::input_box::{Prompt, Refusal};
use ostler::agents::claude::keybindings::{Bindings, KeyBytes};
use ostler::agents::claude::typing::{Terminal, deliver};
use ostler::domain::inbox::answer::Message;
use ostler::terminals::PaneScreen;
use serde_json::json;

use crate::support::rng::Rng;

const WIDTH: usize = 60;
const DRAFTS: [&str; 8] =
    ["", "", "", "x", "set the limit to 100", "one\n────\n❯ three", "see @src", "日本語\n"];

#[derive(Clone, Debug, Default, PartialEq)]
struct Text {
    words: String,
    is_shell: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum View {
    Prompt,
    Search,
    Transcript,
    Subagent,
    Visual,
    Dialog,
}

#[derive(Clone, Debug)]
struct Model {
    draft: Text,
    is_cursor_at_start: bool,
    stash: Option<Text>,
    view: View,
    has_placeholder: bool,
    has_colours: bool,
    submit_key: Option<&'static str>,
    stash_key: Option<&'static str>,
    is_user_typing: bool,
    /// A dialog opens after this many more reads of the screen.
    dialog_in: Option<usize>,
    keys: usize,
    received: Vec<Text>,
}

impl Model {
    /// Returns a random model and the `keybindings.json` that describes its keys.
    fn random(rng: &mut Rng) -> (Self, String) {
        let text =
            |rng: &mut Rng| Text { words: (*rng.pick(&DRAFTS)).to_owned(), is_shell: rng.below(5) == 0 };
        let (keys, submit_key, stash_key) = match rng.below(8) {
            0 => {
                (json!({"enter": "chat:newline", "ctrl+n": "chat:submit"}), Some("\x1b[110;5u"), Some("\x13"))
            }
            1 => (json!({"ctrl+s": "chat:submit", "alt+s": "chat:stash"}), Some("\r"), Some("\x1b[115;3u")),
            2 => (json!({"enter": "chat:newline"}), None, Some("\x13")),
            3 => (json!({"ctrl+s": null}), Some("\r"), None),
            _ => (json!({}), Some("\r"), Some("\x13")),
        };
        let others = [View::Search, View::Transcript, View::Subagent, View::Visual, View::Dialog];
        let model = Self {
            draft: text(rng),
            is_cursor_at_start: rng.below(3) == 0,
            stash: Some(text(rng)).filter(|text| !text.words.is_empty() && stash_key.is_some()),
            view: others.get(rng.below(20)).copied().unwrap_or(View::Prompt),
            has_placeholder: rng.below(2) == 0,
            has_colours: rng.below(6) > 0,
            submit_key,
            stash_key,
            is_user_typing: rng.below(10) == 0,
            dialog_in: Some(rng.below(40)).filter(|looks| *looks < 6),
            keys: 0,
            received: Vec::new(),
        };
        (model, json!({"bindings": [{"context": "Chat", "bindings": keys}]}).to_string())
    }

    fn is_completing(&self) -> bool {
        self.draft.words.ends_with("@src") && !self.is_cursor_at_start
    }

    fn draw(&self) -> String {
        let style = |code: &str, text: &str| match self.has_colours {
            true => format!("\x1b[{code}m{text}\x1b[0m"),
            false => text.to_owned(),
        };
        let rule = style("38;5;244", &"─".repeat(WIDTH));
        if matches!(self.view, View::Transcript | View::Dialog) {
            return format!("0 2 0 {WIDTH}\n❯ An earlier prompt\n{rule}\n  esc to cancel\n");
        }
        let notice = match self.stash {
            _ if self.is_completing() => "    + src/".to_owned(),
            Some(_) => format!("{:>1$}", "draft stashed", WIDTH - 2),
            None => String::new(),
        };
        let words = match &*self.draft.words {
            "" if self.has_placeholder => format!("\x1b[7mT\x1b[0m{}", style("2", "ry this")),
            words => words.replace('\n', "\n  "),
        };
        let lines: Vec<&str> = self.draft.words.split('\n').collect();
        let (column, row) = match self.view {
            View::Search => (18, lines.len() + 3),
            _ if self.is_cursor_at_start => (2, 2),
            _ => (2 + lines[lines.len() - 1].chars().count(), lines.len() + 1),
        };
        let footer = match self.view {
            View::Search => "search prompts: ",
            View::Subagent => "⏸ manual mode on\n\n  ◯ main",
            View::Visual => "-- VISUAL --",
            _ => "⏸ manual mode on",
        };
        let sign = if self.draft.is_shell { '!' } else { '❯' };
        format!("{column} {row} 0 {WIDTH}\n{notice}\n{rule}\n{sign}\u{a0}{words}\n{rule}\n  {footer}\n")
    }

    fn take_key(&mut self, key: &str) {
        assert_eq!(self.view, View::Prompt, "a key went astray");
        self.keys += 1;
        let is_empty = self.draft.words.is_empty();
        self.is_cursor_at_start = false;
        match key {
            _ if Some(key) == self.submit_key => {
                self.received.push(std::mem::take(&mut self.draft));
                self.draft = self.stash.take_if(|stash| !stash.is_shell).unwrap_or_default();
            }
            _ if Some(key) == self.stash_key && is_empty => {
                self.draft = self.stash.take().unwrap_or(self.draft.clone());
            }
            _ if Some(key) == self.stash_key => self.stash = Some(std::mem::take(&mut self.draft)),
            "\x7f" if is_empty => self.draft.is_shell = false,
            "!" if is_empty => self.draft.is_shell = true,
            _ => panic!("{key:?} would change the draft"),
        }
    }

    /// Returns the user's text, from both the draft and the stash.
    fn texts(&self) -> Vec<&Text> {
        let mut texts: Vec<_> = self.stash.iter().chain([&self.draft]).collect();
        texts.retain(|text| !text.words.is_empty());
        texts
    }
}

impl Terminal for Model {
    fn prompt(&mut self) -> Result<Result<Prompt, Refusal>> {
        let prompt = Prompt::read(&PaneScreen::parse(&self.draw()).unwrap(), None);
        if self.dialog_in == Some(0) {
            self.view = View::Dialog;
        }
        self.dialog_in = self.dialog_in.map(|looks| looks.saturating_sub(1));
        Ok(prompt)
    }

    fn ensure_ready(&mut self) -> Result<()> {
        ensure!(self.view != View::Dialog, "a dialog is open");
        Ok(())
    }

    fn is_in_front(&mut self) -> bool {
        self.is_user_typing
    }

    fn press(&mut self, key: &KeyBytes) -> Result<()> {
        self.take_key(key.bytes());
        Ok(())
    }

    fn submit(&mut self, text: &str, key: &KeyBytes) -> Result<()> {
        self.draft.words.push_str(text);
        self.press(key)
    }

    fn wait(&mut self, _: Duration) {
        if self.is_user_typing {
            self.draft.words.push('a');
            self.is_cursor_at_start = false;
        }
    }
}

/// Types into a prompt generated from the seed. Returns whether the message arrived, and panics if text was lost.
pub fn type_into_prompt(seed: u64, words: &str) -> bool {
    let (before, bindings) = Model::random(&mut Rng(seed));
    let mut after = before.clone();
    let result = deliver(&mut after, &Bindings::parse(&bindings), &Message::words(words).unwrap());
    let case = format!("a draft and a stash stay intact: seed {seed}: {result:?}\n{before:?}\n{after:?}");
    // A prefix or a space may be added so that the message is not run as a command.
    let is_message =
        |text: &Text| !text.is_shell && text.words.trim().trim_start_matches("Message: ") == words.trim();
    assert!(
        after.received.len() == usize::from(result.is_ok()) && after.received.iter().all(is_message),
        "{case}"
    );
    if before.is_user_typing {
        assert_eq!(after.keys, 0, "{case}");
        return result.is_ok();
    }
    assert_eq!(after.texts(), before.texts(), "{case}");
    // A dialog that opens midway can leave the draft in the stash, or the stash in the input box.
    if before.dialog_in.is_some() {
        return result.is_ok();
    }
    let is_unclear = !before.has_colours && (before.has_placeholder || before.is_cursor_at_start);
    if !is_unclear {
        // A restored stash that opens completions stays in the input box, because the stash is then not visible.
        let stays_in_box = before.stash.is_some() && after.is_completing();
        assert!(after.stash == before.stash || stays_in_box, "{case}");
        let had_stash_and_shell_mode = before.stash.is_some() && before.draft.is_shell;
        assert!(after.draft == before.draft || stays_in_box || had_stash_and_shell_mode, "{case}");
        assert!(result.is_ok() || after.keys == 0, "{case}");
        let can_stash = before.stash.is_none() && before.stash_key.is_some() && !before.is_completing();
        let has_room = before.draft.words.is_empty() || can_stash;
        let is_possible = before.view == View::Prompt && before.submit_key.is_some() && has_room;
        assert_eq!(result.is_ok(), is_possible, "{case}");
    }
    result.is_ok()
}

#[test]
fn a_message_arrives_beside_any_draft_and_stash_or_is_refused_before_a_key() {
    let delivered = (0..1_500).filter(|seed| type_into_prompt(*seed, "Use the first one.")).count();
    assert!(delivered > 300, "only {delivered} were delivered");
}
