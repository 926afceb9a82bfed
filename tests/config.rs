//! Tests of the config file and themes.

use ostler::config::keys::Action;
use ostler::config::theme::{BUILT_IN, Role};
use ratatui::style::{Color, Modifier};

use crate::support::assert_has;
use crate::support::test_env::TestEnv;

const EXAMPLE: &str = include_str!("../config.example.toml");

#[test]
fn the_example_holds_the_defaults_however_it_is_saved() {
    let env = TestEnv::new();
    let defaults = env.config();
    for text in [EXAMPLE.to_owned(), format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"))] {
        env.configure(&text);
        assert_eq!(env.config(), defaults);
    }
}

#[test]
fn the_example_names_every_key() {
    let env = TestEnv::new();
    let example: toml::Table = EXAMPLE.parse().unwrap();
    let tables = example.iter().filter_map(|(name, value)| Some((format!("[{name}]"), value.as_table()?)));
    let mut checked = 0;
    for (header, table) in tables.chain([(String::new(), &example)]) {
        // The error for an unknown key lists the valid keys.
        env.configure(&format!("{header}\nnonsense = 'x'"));
        let complaint = env.run(&["status"]).err;
        for key in complaint.split_once("expected").unwrap_or_default().1.split('`').skip(1).step_by(2) {
            assert!(table.contains_key(key), "{header} lacks {key}");
            checked += 1;
        }
    }
    assert!(checked > Action::ALL.len());
}

#[test]
fn a_mistake_is_reported_with_its_file_line_and_what_was_expected() {
    for (text, expected) in [
        ("asci = true", "unknown field `asci`, expected one of `theme`"),
        ("mouse = 'yes'", "expected a boolean"),
        ("context.warn_at = 0", "expected a whole number from 1 to 100, found 0"),
        ("theme = 'neon'", "expected one of terminal, dark, light, colorblind"),
        ("keys.quit = 'hyper-q'", "unknown key \"hyper-q\", expected a character"),
        ("keys = {help = 'x', quit = 'x'}", "\"x\" is also bound to help"),
        ("claude.homes = ['work']", "expected a path that starts with / or ~/"),
    ] {
        let env = TestEnv::new();
        env.configure(&format!("# Mine\r\n\r\n{text}\r\n"));
        let complaint = env.refused(&["sessions"]);
        assert_has(&complaint, ".config/ostler/config.toml:3: ");
        assert_has(&complaint, expected);
    }
}

#[test]
fn config_is_found_by_flag_and_by_variable() {
    let mut env = TestEnv::new();
    let path = env.write("elsewhere/ostler/config.toml", "wrong = 1");
    assert_has(&env.refused(&["status", "--config", path.to_str().unwrap()]), "`wrong`");
    assert_has(&env.refused(&["status", "--config", "missing.toml"]), "cannot read missing.toml");
    env.set("XDG_CONFIG_HOME", env.home.join("elsewhere").to_str().unwrap());
    assert_has(&env.refused(&["status"]), "`wrong`");
}

#[test]
fn every_built_in_theme_sets_attention_apart() {
    let env = TestEnv::new();
    for (name, _) in BUILT_IN {
        env.configure(&format!("theme = '{name}'"));
        let theme = env.config().ui.theme;
        for other in [Role::Base, Role::Working, Role::Failure, Role::Success] {
            assert_ne!(theme.style(Role::Attention).fg, theme.style(other).fg, "{name}");
        }
    }
}

#[test]
fn a_users_theme_extends_a_built_in_one_and_its_mistakes_are_placed() {
    let env = TestEnv::new();
    env.configure("theme = 'dark'");
    env.write(".config/ostler/themes/dark.toml", "inherits = 'dark'\n[palette]\nwarm = '#010203'");
    let style = env.config().ui.theme.style(Role::Attention);
    assert_eq!((style.fg, style.add_modifier), (Some(Color::Rgb(1, 2, 3)), Modifier::BOLD));
    env.write(".config/ostler/themes/dark.toml", "[roles]\nkey = 'mauve'");
    assert_has(&env.refused(&["status"]), "themes/dark.toml:2: unknown colour \"mauve\"");
}
