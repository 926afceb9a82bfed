//! Tests of the editor for instruction files.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crossterm::event::Event;
use ostler::config::keys::Key;
use ostler::tui::app::Request;

use super::{FILE, instructions, project};
use crate::support::dashboard::TestDashboard;
use crate::support::rng::Rng;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

const TEXT: &str = "one\n\ntwo\n\nthree\n";

#[test]
fn the_meter_moves_with_each_key_and_warns_before_the_save() {
    let env = project("語".repeat(39_999));
    let mut dashboard = instructions(&env);
    assert_has(&dashboard.press("e x").text(), "40,000 of 40,000 characters\n");
    assert_has(&dashboard.press("x").text(), "40,001 of 40,000 characters !");
    assert_has(&dashboard.press("ctrl-z ctrl-z").text(), "39,999 of");
}

#[test]
fn a_save_keeps_the_link_the_mode_and_the_line_ends_and_can_be_undone() {
    let env = TestEnv::new();
    let raw = "\u{feff}one\r\ntwo\nthree\r\n\tfour";
    let real = env.write("dotfiles/rules.md", raw);
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    env.link(FILE, "dotfiles/rules.md");
    let mut dashboard = instructions(&env);
    dashboard.press("e ctrl-f").type_in("THR").press("enter").event(Event::Paste("a\rb ".to_owned()));
    assert_has(&dashboard.press("ctrl-s").text(), "The change reaches app (claude)");
    assert_eq!(env.read(FILE), "\u{feff}one\r\ntwo\na\r\nb three\r\n\tfour");
    assert!(env.home.join(FILE).is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    dashboard.press("esc u");
    assert_eq!(env.read(FILE), raw);
}

#[test]
fn an_agents_change_is_reloaded_or_merged() {
    let env = project(TEXT);
    let mut dashboard = instructions(&env);
    dashboard.press("e");
    env.write(FILE, format!("{TEXT}four\n"));
    assert_has(&dashboard.refresh().text(), "is reloaded");
    dashboard.type_in("my");
    env.write(FILE, format!("{TEXT}four\nfive\n"));
    assert_has(&dashboard.refresh().text(), "merged in");
    dashboard.press("ctrl-s");
    assert_eq!(env.read(FILE), format!("my{TEXT}four\nfive\n"));
}

#[test]
fn a_change_just_before_the_save_is_not_overwritten_and_a_conflict_is_shown() {
    let env = project(TEXT);
    let mut dashboard = instructions(&env);
    dashboard.press("e").type_in("my");
    let theirs = TEXT.replace("one", "their one");
    env.write(FILE, &theirs);
    assert_has(
        &dashboard.press("ctrl-s").refresh().text(),
        "<<<<<<< yours\n myone\n =======\n their one\n >>>>>>> on disk",
    );
    assert_has(&dashboard.press("ctrl-s").text(), "resolve the conflict first");
    assert_eq!(env.read(FILE), theirs);
    dashboard.press("ctrl-k ctrl-k down ctrl-k ctrl-k down ctrl-k ctrl-k ctrl-s");
    assert_eq!(env.read(FILE), format!("myone\n{theirs}"));
}

#[test]
fn unsaved_text_outlasts_the_dashboard_and_meets_what_was_written_since() {
    let env = project(TEXT);
    instructions(&env).press("e").type_in("my");
    env.write(FILE, format!("{TEXT}four\n"));
    let mut dashboard = instructions(&env);
    assert_has(&dashboard.text(), "CLAUDE.md  not saved");
    dashboard.press("e ctrl-s esc");
    assert_eq!(env.read(FILE), format!("my{TEXT}four\n"));
    assert_lacks(&dashboard.refresh().text(), " *");
}

#[test]
fn a_file_that_cannot_be_saved_is_left_alone_and_the_text_is_kept() {
    let env = project(TEXT);
    fs::set_permissions(env.home.join(FILE), Permissions::from_mode(0o444)).unwrap();
    let mut dashboard = instructions(&env);
    assert_has(&dashboard.press("e x ctrl-s").text(), "is read-only");
    assert_has(&dashboard.press("esc e").text(), "xone");
    assert_eq!(env.read(FILE), TEXT);

    let env = project(b"caf\xe9");
    assert_has(&instructions(&env).press("e").text(), "is not UTF-8");
    assert_eq!(fs::read(env.home.join(FILE)).unwrap(), b"caf\xe9");

    let env = TestEnv::new();
    env.link(".claude/CLAUDE.md", "gone.md");
    let mut dashboard = instructions(&env);
    assert_lacks(&dashboard.press("e").text(), "not saved");
    assert_has(&dashboard.text(), "does not exist");
    assert!(env.home.join(".claude/CLAUDE.md").is_symlink());
}

#[test]
fn a_missing_layer_and_a_new_skill_start_from_templates() {
    let env = TestEnv::new();
    let mut dashboard = instructions(&env);
    dashboard.press("e ctrl-s esc");
    assert_has(&env.read(".claude/CLAUDE.md"), "## Conventions");
    assert_has(&dashboard.press("n enter").type_in("Lint").press("enter").text(), "lowercase");
    dashboard.press("ctrl-u").type_in("lint").press("enter").type_in("Linting.").press("enter x ctrl-s");
    assert_has(&env.read(".claude/skills/lint/SKILL.md"), "name: lint\ndescription: Linting.\n");
    assert!(env.read(".claude/skills/lint/SKILL.md").ends_with('x'));
}

#[test]
fn the_outside_editor_opens_at_the_section() {
    let env = project("## One\n\nText.\n\n## Two\n");
    let request = instructions(&env).press("enter j").event(Event::Key(Key::parse("E").unwrap().event()));
    assert!(
        matches!(&request, Some(Request::EditFile { path, line: 5 }) if path.ends_with(FILE)),
        "{request:?}"
    );
}

#[test]
fn the_usual_keys_move_select_and_cut() {
    for (keys, wanted) in [
        ("ctrl-right X alt-f alt-b Y", "oneX Ytwo_2, é👩‍👩‍👧\nab\nlast line"),
        ("end backspace ctrl-w ctrl-a ctrl-v", "éone two_2, \nab\nlast line"),
        ("right right right right right down down X up up Y", "one twYo_2, é👩‍👩‍👧\nab\nlast Xline"),
        ("shift-down shift-right ctrl-x ctrl-end ctrl-v", "b\nlast lineone two_2, é👩‍👩‍👧\na"),
        ("shift-end X down ctrl-u ctrl-u delete tab", "X   \nlast line"),
        ("alt-d pagedown enter ctrl-home ctrl-d ctrl-z ctrl-z ctrl-y", " two_2, é👩‍👩‍👧\nab\n\nlast line"),
        ("ctrl-f A enter ctrl-n ctrl-n X", "one two_2, é👩‍👩‍👧\nXab\nlast line"),
    ] {
        let env = project("one two_2, é👩‍👩‍👧\nab\nlast line");
        instructions(&env).press("e").press(keys).press("ctrl-s");
        assert_eq!(env.read(FILE), wanted, "{keys}");
    }
}

#[test]
fn whatever_is_pressed_what_is_typed_is_on_screen_and_undo_leads_back_to_the_file() {
    const KEYS: [&str; 16] = [
        "up",
        "down",
        "down",
        "pagedown",
        "pageup",
        "end",
        "shift-up",
        "shift-left",
        "ctrl-right",
        "ctrl-k",
        "ctrl-v",
        "backspace",
        "enter",
        "語",
        "space",
        "ctrl-end",
    ];
    let text = format!("{}\n\n\t{}\u{202e}\n{}\n", "some words ".repeat(30), "語".repeat(70), "x".repeat(76))
        .repeat(6);
    let (env, rng) = (project(&text), &mut Rng(1));
    let mut dashboard = instructions(&env);
    dashboard.press("e");
    for _ in 0..150 {
        dashboard.size = *rng.pick(&[(80, 24), (80, 24), (41, 12), (78, 20)]);
        assert_has(&dashboard.press(rng.pick::<&str>(&KEYS)).press("§").text(), "§");
        dashboard.press("ctrl-z");
    }
    dashboard.size = (80, 24);
    assert_has(&dashboard.text(), "not saved");
    assert_has(&dashboard.press(&["ctrl-z"; 150].join(" ")).press("ctrl-s").text(), "Nothing has changed");
}

#[test]
fn what_was_cut_outlasts_another_writers_change() {
    let env = TestEnv::new();
    env.write(".claude/CLAUDE.md", "# Rules\n\nOne.\n\nTwo.\n");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.press("i e").type_in("Mine").press("ctrl-u");
    env.write(".claude/CLAUDE.md", "# Rules\n\nOne.\n\nTwo.\nTheirs.\n");
    dashboard.later(1).press("ctrl-v ctrl-s");
    assert_eq!(env.read(".claude/CLAUDE.md"), "Mine# Rules\n\nOne.\n\nTwo.\nTheirs.\n");
}

#[test]
fn a_word_takes_its_accents_and_vowel_signs_along() {
    let env = TestEnv::new();
    env.write(".claude/CLAUDE.md", "cafe\u{301} x नमस्ते");
    TestDashboard::open(&env, 80, 24).press("i e ctrl-right s end ctrl-w ctrl-s");
    assert_eq!(env.read(".claude/CLAUDE.md"), "cafe\u{301}s x ");
}

#[test]
fn the_cursor_goes_through_every_row_of_a_very_long_line_and_back() {
    let (env, words) =
        (TestEnv::new(), (0..2_000).map(|number| format!("é{number:04} ")).collect::<String>());
    env.write(".claude/CLAUDE.md", format!("{words}\nEnd"));
    let mut dashboard = TestDashboard::open(&env, 200, 24);
    dashboard.press("i e");
    let shown: String = (0..8).map(|_| dashboard.press("pagedown").text()).collect();
    assert_eq!(words.split_whitespace().skip(700).find(|word| !shown.contains(word)), None);
    dashboard.press(&["pageup"; 8].join(" ")).press("x ctrl-s");
    assert_eq!(env.read(".claude/CLAUDE.md"), format!("x{words}\nEnd"));
}

#[test]
fn keys_that_follow_a_save_before_its_reply_lose_nothing_and_leave_nothing() {
    for (keys, saved, reopened) in [
        ("a ctrl-s esc", "aone", None),
        ("a ctrl-s b ctrl-s esc", "abone", None),
        ("a ctrl-s b esc", "aone", Some("abone")),
    ] {
        let env = project(TEXT);
        let mut dashboard = instructions(&env);
        dashboard.press("e");
        keys.split(' ')
            .for_each(|key| drop(dashboard.app.handle(Event::Key(Key::parse(key).unwrap().event()))));
        dashboard.settle();
        assert_eq!(env.read(FILE), TEXT.replace("one", saved), "{keys}");
        let store = ostler::store::Store::open(&ostler::store::Folder(env.config().engine.state)).unwrap();
        let unsaved = store.unsaved(&env.home.join(FILE).canonicalize().unwrap()).unwrap();
        assert_eq!(unsaved, reopened.map(|text| (Some(env.read(FILE)), TEXT.replace("one", text))), "{keys}");
    }
}

#[test]
fn the_count_of_matches_follows_the_cursor_and_the_text() {
    let env = project("a.b A.B axb\na.b\n");
    let mut dashboard = instructions(&env);
    assert_has(&dashboard.press("e ctrl-f a . b enter").text(), "match 1 of 3");
    assert_has(&dashboard.press("ctrl-n ctrl-n").text(), "match 3 of 3");
    assert_has(&dashboard.press("delete").text(), "2 matches");
    assert_has(&dashboard.press("ctrl-z ctrl-n").text(), "match 1 of 3");
}

#[test]
fn a_replacement_is_literal_and_all_of_them_are_one_step_to_undo() {
    let env = project("a.b, A.B, axb\na.b\n");
    let mut dashboard = instructions(&env);
    let replace = "ctrl-t ctrl-u a . b enter $ 0 a . b enter";
    assert_has(&dashboard.press("e").press(replace).text(), "Replace match 1 of 3 with \"$0a.b\"?");
    dashboard.press("3 ctrl-s");
    assert_eq!(env.read(FILE), "$0a.b, $0a.b, axb\n$0a.b\n");
    dashboard.press("ctrl-z ctrl-s");
    assert_eq!(env.read(FILE), "a.b, A.B, axb\na.b\n");
    dashboard.press("ctrl-home").press(replace).press("1 2 1 esc ctrl-s");
    assert_eq!(env.read(FILE), "$0a.b, A.B, axb\n$0a.b\n");
    assert_has(&dashboard.press("ctrl-t ctrl-u z enter").text(), "no match");
}

#[test]
fn reflow_keeps_the_cursor_at_its_word_and_leaves_frontmatter_alone() {
    let (header, words) = ("---\na: 1\nb: 2\n---\n", "word ".repeat(15));
    let text = format!("{header}- {words}last one\n\nmore\ntext\n");
    let env = project(&text);
    let mut dashboard = instructions(&env);
    assert_has(&dashboard.press("e down ctrl-q").text(), "there is no paragraph here");
    dashboard.press("ctrl-f l a s t enter right ctrl-q X ctrl-s");
    assert_eq!(env.read(FILE), format!("{header}- {}\n  lXast one\n\nmore\ntext\n", words.trim_end()));
    dashboard.press("ctrl-z ctrl-z ctrl-s");
    assert_eq!(env.read(FILE), text);
    dashboard.press("ctrl-home ctrl-shift-end alt-q ctrl-s");
    assert_eq!(env.read(FILE), format!("{header}- {}\n  last one\n\nmore text\n", words.trim_end()));
}

#[test]
fn markdown_is_coloured_even_when_its_fence_has_scrolled_away() {
    let env = project(format!("```\n{}# Ж\n```\n# Ф\nЮ `Щ`\n", "code\n".repeat(60)));
    let buffer = instructions(&env).press("e ctrl-end").buffer();
    let style = |symbol| buffer.content.iter().find(|cell| cell.symbol() == symbol).unwrap().style();
    assert_eq!(style("Ж"), style("Щ"));
    assert_ne!(style("Ж"), style("Ф"));
    assert_ne!(style("Ю"), style("Ф"));
    assert_ne!(style("Ю"), style("Щ"));
}
