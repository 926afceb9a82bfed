//! Tests of the built-in themes' contrast, and of the theme picker.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crossterm::event::Event;
use ostler::config::keys::Key;
use ostler::config::theme::setting::with_theme;
use ostler::config::theme::{BUILT_IN, Role, Theme};
use ostler::config::{Config, Environment};
use ostler::tui::app::{App, Data};
use proptest::prelude::*;
use ratatui::style::{Color, Modifier};
use strum::IntoEnumIterator;

use crate::support::dashboard::TestDashboard;
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, TestEnv};
use crate::support::{assert_has, seeded};

const CONFIG: &str = ".config/ostler/config.toml";
const NORD: Color = Color::Rgb(0x2e, 0x34, 0x40);

/// The relative luminance of WCAG 2, of an RGB colour or of one from the 6×6×6 cube of 256-colour terminals.
fn luminance(colour: Color) -> f64 {
    let channels = match colour {
        Color::Rgb(red, green, blue) => [red, green, blue],
        Color::Indexed(index @ 16..232) => {
            [36, 6, 1].map(|step| [0, 95, 135, 175, 215, 255][usize::from((index - 16) / step % 6)])
        }
        other => panic!("{other} is not a fixed colour"),
    };
    let linear =
        |value: f64| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    channels
        .into_iter()
        .zip([0.2126, 0.7152, 0.0722])
        .map(|(value, weight)| linear(f64::from(value) / 255.0) * weight)
        .sum()
}

fn contrast(one: Color, other: Color) -> f64 {
    let [one, other] = [one, other].map(|colour| luminance(colour) + 0.05);
    one.max(other) / one.min(other)
}

/// Each pair of a role and a background whose contrast is too low.
fn faults(theme: &Theme) -> Vec<String> {
    let base = theme.style(Role::Base);
    let mut faults = Vec::new();
    for behind in [Role::Base, Role::Selection, Role::AddedLine, Role::RemovedLine] {
        for role in Role::iter() {
            let (own, below) = (theme.style(role), base.patch(theme.style(behind)));
            let style = if role == Role::Base { below } else { below.patch(own) };
            let least = match (role, behind) {
                // Borders carry no meaning.
                (Role::Faint, _) => 1.1,
                (Role::Base | Role::Strong, _) | (_, Role::Base) => 4.5,
                _ => 3.5,
            };
            let ratio = contrast(style.fg.unwrap(), style.bg.unwrap());
            faults.extend(
                (ratio < least).then(|| format!("{}: {role:?} on {behind:?} is {ratio:.2}", theme.name)),
            );
        }
    }
    let selection = contrast(base.bg.unwrap(), theme.style(Role::Selection).bg.unwrap());
    faults.extend((selection < 1.19).then(|| format!("{}: the selection is {selection:.2}", theme.name)));
    faults
}

#[test]
fn every_role_of_a_fixed_theme_is_legible_on_each_of_its_backgrounds() {
    let themes = TestEnv::new().config().ui.themes;
    let faults: Vec<String> =
        BUILT_IN[1..].iter().flat_map(|(name, _)| faults(&themes.load(name).unwrap())).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_default_theme_is_legible_on_a_dark_and_on_a_light_terminal() {
    let theme = TestEnv::new().config().ui.theme;
    for role in Role::iter() {
        let style = theme.style(role);
        match (style.fg, style.bg) {
            // Terminals keep these three dark enough for white.
            (None | Some(Color::Red | Color::Blue | Color::Magenta), None) => {}
            (Some(text), None) => {
                let ratios =
                    [Color::Rgb(255, 255, 255), Color::Rgb(30, 30, 30)].map(|paper| contrast(text, paper));
                assert!(ratios.iter().all(|ratio| *ratio >= 3.0), "{role:?}: {ratios:?}");
            }
            (text, Some(behind)) => assert!(contrast(text.unwrap(), behind) >= 4.5, "{role:?}"),
        }
    }
}

#[test]
fn the_tints_of_a_diff_follow_the_background_of_a_users_theme() {
    let env = TestEnv::new();
    env.write(
        ".config/ostler/themes/mine.toml",
        "inherits = 'dark'\n[roles]\nbase = '#000000 on #ffffff'\nremoved_line = ''",
    );
    let theme = env.config().ui.themes.load("mine").unwrap();
    assert!(contrast(Color::Rgb(0, 0, 0), theme.style(Role::AddedLine).bg.unwrap()) > 15.0);
    assert_eq!(theme.style(Role::RemovedLine).bg, None);
}

fn background(dashboard: &mut TestDashboard) -> Color {
    dashboard.buffer()[(0, 12)].bg
}

#[test]
fn the_picker_previews_each_theme_and_esc_puts_the_old_one_back() {
    let env = TestEnv::new();
    env.write(".config/ostler/themes/mine.toml", "[roles]\nbase = 'on #010203'");
    env.write(".config/ostler/themes/wrong.toml", "[roles]\nbase = 'mauve'");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_eq!(background(dashboard.press("T down")), Color::Rgb(0x16, 0x18, 0x1d));
    assert_eq!(background(dashboard.type_in("mine")), Color::Rgb(1, 2, 3));
    assert_eq!(background(dashboard.press("esc")), Color::Reset);
    assert_has(&dashboard.press("T").type_in("wrong").text(), "mauve");
    assert_eq!(dashboard.event(Event::Key(Key::parse("enter").unwrap().event())), None);
    assert_eq!(background(&mut dashboard), Color::Reset);
}

#[test]
fn the_picker_respects_no_color_and_says_so() {
    let env = TestEnv::new();
    let _session = env.claude("a");
    let environment = Environment { no_color: true, ..Environment::at(&env.home) };
    let config = Config { ui: Config::load(&environment, None).unwrap().ui, ..env.config() };
    let mut dashboard = TestDashboard::unread(&config, 80, 24);
    assert_has(&dashboard.refresh().press("T").type_in("nord").text(), "NO_COLOR is set");
    let cells = dashboard.press("enter").buffer().content;
    assert!(cells.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
    assert!(cells.iter().any(|cell| cell.modifier.contains(Modifier::REVERSED)));
}

#[test]
fn the_demo_takes_a_theme_but_does_not_save_it() {
    let env = TestEnv::new();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.app = App::new(&env.config(), Data::Demo, dashboard.now());
    dashboard.press("T").type_in("nord");
    assert_eq!(dashboard.event(Event::Key(Key::parse("enter").unwrap().event())), None);
    assert_eq!(background(&mut dashboard), NORD);
}

/// Starts the dashboard, waits for its first frame, and chooses Nord after `change`.
fn choose_nord(env: &TestEnv, change: impl FnOnce()) -> Pty {
    let mut pty = Pty::start(env, &[OSTLER]);
    pty.shows("No sessions");
    change();
    pty.send("Tnord\r");
    pty
}

#[test]
fn a_kept_theme_outlasts_the_demo_and_a_restart() {
    let env = TestEnv::new();
    let mut pty = choose_nord(&env, || {});
    pty.shows("Saved the theme nord");
    pty.send("d");
    pty.shows("msgpack");
    assert_eq!(pty.screen().cell(0, 0).unwrap().bgcolor(), vt100::Color::Rgb(0x2e, 0x34, 0x40));
    assert_eq!(background(&mut TestDashboard::open(&env, 80, 24)), NORD);
}

#[test]
fn saving_keeps_the_symlink_the_mode_and_the_comments() {
    let env = TestEnv::new();
    let real = env.write("dotfiles/ostler.toml", "# Mine\ntheme   = 'dark'  # at night\n");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    env.link(CONFIG, "dotfiles/ostler.toml");
    choose_nord(&env, || {}).shows("Saved the theme nord");
    assert_eq!(env.read(&real), "# Mine\ntheme   = \"nord\"  # at night\n");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_broken_or_read_only_config_is_left_alone() {
    for (text, mode, cause) in [("mouse = ", 0o644, "config.toml:1"), ("mouse = true", 0o444, "read-only")] {
        let env = TestEnv::new();
        let change = || fs::set_permissions(env.write(CONFIG, text), Permissions::from_mode(mode)).unwrap();
        let screen = choose_nord(&env, change).shows("lasts only until you quit");
        assert_has(&screen.replace([' ', '\n'], ""), cause);
        assert_eq!(env.read(CONFIG), text);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn setting_the_theme_changes_nothing_else(
        lines in prop::sample::subsequence(
            vec!["# é theme = 'old'", "", "prompts = ['''\ntheme = 'x'\n''']", "\"theme\"='dark' # why", "# Keys", "[keys]", "theme = 'f2'"],
            0..=7,
        ),
        ending in prop::sample::select(&["\n", "\r\n"][..]),
        mark in prop::sample::select(&["", "\u{feff}"][..]),
        name in "[a-z\"'\\\\ é-]{1,6}",
    ) {
        let before = format!("{mark}{}", lines.join(ending));
        let parsed = |text: &str| text.trim_start_matches('\u{feff}').parse::<toml::Table>();
        let Ok(mut table) = parsed(&before) else { return Ok(()) };
        let after = with_theme(Path::new("config.toml"), &before, &name).unwrap();
        table.insert("theme".into(), name.into());
        prop_assert_eq!(parsed(&after).unwrap(), table);
        prop_assert!(after.starts_with(mark));
        for line in lines.iter().filter(|line| line.starts_with('#')) {
            prop_assert!(after.contains(line));
        }
    }
}
