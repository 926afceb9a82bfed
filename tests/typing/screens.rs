//! Tests on screens of Claude Code 2.1.358, stored in `recorded/` in the form that `Screen::parse` reads.

use ostler::agents::claude::input_box::{Prompt, PromptContent, Refusal};
use ostler::agents::claude::keybindings::Bindings;
use ostler::agents::claude::typing::{Preparation, decide};
use ostler::terminals::PaneScreen;
use serde_json::{Value, json};

fn read(recording: &str) -> Result<Prompt, Refusal> {
    let path = format!("{}/tests/typing/recorded/{recording}.ansi", env!("CARGO_MANIFEST_DIR"));
    let name = if recording == "long-name" { "a very long name for a session" } else { "newname" };
    Prompt::read(&PaneScreen::parse(&std::fs::read_to_string(path).unwrap()).unwrap(), Some(name))
}

#[test]
fn each_recorded_screen_is_typed_into_or_refused() {
    let bindings = Bindings::parse("");
    let stash = Preparation::StashDraft(bindings.stash.clone().unwrap());
    let cases = [
        (
            "fresh empty stashed-later space help narrow vim-insert w16 queued sub sub-down2 classic-fresh \
             classic-suggestion classic-stashed native-suggestion",
            Ok(Preparation::None),
        ),
        ("shell-empty", Ok(Preparation::LeaveShellMode)),
        (
            "inside shell pasted vim-normal tall sub-draft-selected pill returned nocolor-suggestion",
            Ok(stash),
        ),
        ("stash-and-draft narrow-wrapped classic-w80 long-name", Err(Refusal::DraftAndStash)),
        ("at slash-draft classic-slash emoji", Err(Refusal::StashHidden)),
        ("search classic-search2 transcript short dialog-stashed", Err(Refusal::NoPrompt)),
        ("sub-view sub-view-typed", Err(Refusal::Subagent)),
        ("sub-view-small", Err(Refusal::PaneTooSmall)),
        ("history", Err(Refusal::History)),
        ("vim-visual", Err(Refusal::VimSelection)),
    ];
    for (recordings, wanted) in cases {
        for recording in recordings.split_whitespace() {
            let method = read(recording).and_then(|prompt| decide(&prompt, &bindings));
            assert_eq!(method.map(|method| method.preparation), wanted, "{recording}");
        }
    }
    assert_eq!(read("nocolor-suggestion").unwrap().content, PromptContent::Unclear);
}

#[test]
fn rebound_keys_are_followed() {
    let (enter, ctrl_s) = (Some("\r"), Some("\x13"));
    let cases: [(&str, Value, _, _); 9] = [
        ("Chat", json!({"enter": "chat:newline", "ctrl+n": "chat:submit"}), Some("\x1b[110;5u"), ctrl_s),
        ("Chat", json!({"Return": "chat:newline", "Cmd+Enter": "chat:submit"}), Some("\x1b[13;9u"), ctrl_s),
        ("Chat", json!({"enter": "chat:newline", "f5": "chat:submit", "x": "chat:submit"}), None, ctrl_s),
        ("Chat", json!({"enter": null, "ctrl+s": null}), enter, None),
        (
            "Chat",
            json!({"ctrl+s": "chat:submit", "ctrl+x s": "chat:stash"}),
            enter,
            Some("\x1b[120;5u\x1b[115;1u"),
        ),
        ("Chat", json!({"ctrl+s up": "app:toggleTodos"}), enter, None),
        ("Chat", json!({"enter": "chat:newline", "ctrl+c": "chat:submit"}), None, ctrl_s),
        ("Global", json!({"control+s": "app:toggleTodos"}), enter, None),
        ("Confirmation", json!({"enter": "confirm:no"}), enter, ctrl_s),
    ];
    for (context, keys, submit, stash) in cases {
        let text = json!({"bindings": [{"context": context, "bindings": keys}]}).to_string();
        let bindings = Bindings::parse(&text);
        let found = [&bindings.submit, &bindings.stash].map(|key| key.as_ref().map(|key| key.bytes()));
        assert_eq!(found, [submit, stash], "{text}");
        assert_eq!(Bindings::parse(&text[..text.len() - 1]), Bindings::parse(""));
    }
}
