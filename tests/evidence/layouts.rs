//! Tests of the Changes view at each width: the file list, the two columns, and failed runs.

use ostler::config::theme::Role;
use proptest::prelude::*;

use super::{GREEN, RED, changes_view, numbered, on_branch};
use crate::support::{assert_has, assert_lacks, seeded};

fn line_with<'a>(screen: &'a str, text: &str) -> &'a str {
    screen.lines().find(|line| line.contains(text)).expect(screen)
}

#[test]
fn moving_in_the_list_previews_each_file_and_a_search_finds_one() {
    let (env, mut session) = on_branch(&[]);
    for number in 10..70 {
        session.write(&format!("src/file{number}.rs"), &format!("fn item{number}() {{}}\n")).unwrap();
    }
    let mut dashboard = changes_view(&env, 120);
    let screen = dashboard.press("enter j j").text();
    assert_has(&screen, "fn item11");
    assert_has(&screen, "▌A src/file11.rs");
    assert_has(&dashboard.press("G").text(), "▌A src/file69.rs");
    assert_has(&dashboard.press("/").type_in("FILE42").press("enter").text(), "fn item42");
    assert_has(&dashboard.press("enter").text(), "▌ 1 + fn item42");
    let keyword = env.config().ui.theme.style(Role::Keyword).fg;
    assert_eq!(Some(dashboard.add_colours().cell_at("fn item42").fg), keyword);
    assert_has(&dashboard.press("esc k").text(), "fn item41");
    assert_has(&dashboard.click("file40.rs").text(), "fn item40");
    dashboard.size.0 = 80;
    assert_lacks(&dashboard.text(), "file41.rs");
    assert_has(&dashboard.press("esc").text(), "▌A src/file40.rs");
}

#[test]
fn comments_hunks_and_digits_work_in_every_layout() {
    for (columns, keys, is_side_by_side) in
        [(80, "]", false), (80, "] |", true), (120, "]", false), (200, "]", true), (200, "] |", false)]
    {
        let (env, mut session) = on_branch(&[("a", &numbered("old"))]);
        let changed = numbered("old").replace("old 2\n", "new 2\nextra\n").replace("old 25", "new 25");
        session.write("a", &changed).unwrap();
        let mut dashboard = changes_view(&env, columns);
        let screen = dashboard.press(keys).text();
        assert_eq!(line_with(&screen, "2 - old 2").contains("2 + new 2"), is_side_by_side, "{screen}");
        assert_eq!(line_with(&screen, "25   old 24").contains("24   old 24"), is_side_by_side, "{screen}");
        assert_has(&screen, "16 unchanged lines");
        dashboard.press("c").type_in("Left").press("enter ] j | | c").type_in("Right").press("enter");
        assert_has(&dashboard.text(), "to send: Right");
        let sent = format!("{:?}", dashboard.press("C").requests);
        assert_has(&sent, r"> a:2\n> -old 2\n\nLeft");
        assert_has(&sent, r"> a:26\n> +new 25\n\nRight");
        assert_has(&dashboard.press("2").text(), "▌Test runs");
    }
}

#[test]
fn a_failed_run_opens_to_its_tests_and_their_output() {
    let (env, mut session) = on_branch(&[]);
    session.write("a.rs", "\n").unwrap();
    session.shell("cargo test", RED).unwrap();
    assert_has(&changes_view(&env, 80).press("enter G").text(), "panicked at");
    session.shell("cargo test", GREEN).unwrap();
    let mut dashboard = changes_view(&env, 80);
    assert_lacks(&dashboard.press("enter G").text(), "panicked at");
    assert_has(&dashboard.press("enter").text(), "panicked at");
    assert_lacks(&dashboard.press("enter").text(), "panicked at");
    assert_has(&dashboard.press("2").text(), "panicked at");
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn wrapping_loses_no_character_of_a_line(
        old in "([a-c]{1,30}[ \t]){1,6}",
        new in "([a-c]{1,30}[ \t]|[ǅ語]{1,9}){1,6}",
        columns in 60_u16..220,
        keys in "\\]( \\|)?",
    ) {
        let marked = |text: &str| text.replace('a', "@").replace('b', "^").replace('c', "&");
        let (env, mut session) = on_branch(&[("f", &marked(&old))]);
        session.write("f", &marked(&new)).unwrap();
        let mut dashboard = changes_view(&env, columns);
        dashboard.size.1 = 50;
        let screen = dashboard.press(&keys).text();
        let lines = marked(&(old + &new));
        for character in ['@', '^', '&', 'ǅ', '語'] {
            prop_assert_eq!(screen.matches(character).count(), lines.matches(character).count(), "{}", screen);
        }
    }
}
