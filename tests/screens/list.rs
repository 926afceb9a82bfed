//! Tests of the session list: order, filter, scrolling, mouse and key bar.

use crossterm::event::MouseEventKind;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

#[test]
fn rows_keep_their_order_and_the_cursor_its_session() {
    let env = TestEnv::new();
    let [mut beta, _delta, mut gamma] = ["beta", "delta", "gamma"].map(|name| env.claude(name));
    beta.prompt("Go").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_eq!(dashboard.press("j").selected(), "delta");
    beta.finish("Done.").unwrap();
    gamma.prompt("Go").unwrap();
    assert_eq!(dashboard.refresh().names(), ["beta", "delta", "gamma"]);
    env.claude("alpha");
    assert_eq!(dashboard.refresh().selected(), "delta");
    std::fs::remove_file(beta.registry_path).unwrap();
    assert_eq!(dashboard.refresh().selected(), "delta");
}

#[test]
fn the_filter_narrows_the_list_and_says_when_nothing_fits() {
    let env = TestEnv::new();
    let _sessions = (env.claude("alpha"), env.codex("quiet"));
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_eq!(dashboard.press("/").type_in("CODEX q").selected(), "quiet");
    assert_lacks(&dashboard.text(), "alpha");
    assert_has(&dashboard.type_in("x").text(), "No session matches \"CODEX qx\"");
    assert_has(&dashboard.press("esc").text(), "alpha");
}

#[test]
fn a_long_list_scrolls_with_the_cursor() {
    let env = TestEnv::new();
    (0..40).for_each(|index| drop(env.claude(&format!("repo{index:02}"))));
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.text(), "↓");
    let screen = dashboard.press("G").text();
    assert_has(&screen, "▌repo39");
    assert_lacks(&screen, "repo00");
}

#[test]
fn the_mouse_picks_sessions_and_views_and_scrolls() {
    let env = TestEnv::new();
    let (_alpha, mut beta) = (env.claude("alpha"), env.claude("beta"));
    (0..30).for_each(|index| beta.prompt(&format!("Step {index}.")).unwrap());
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_eq!(dashboard.click("beta").selected(), "beta");
    assert_lacks(&dashboard.point_at("Step 29.", MouseEventKind::ScrollUp).text(), "Step 29.");
    assert_has(&dashboard.click("Timeline").text(), "[Timeline]");
}

#[test]
fn text_that_is_being_read_stays_put_as_more_arrives() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    (0..30).for_each(|index| session.prompt(&format!("Step {index}.")).unwrap());
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.press("enter g").text(), "Step 0.");
    session.say("News.").unwrap();
    assert_has(&dashboard.refresh().text(), "Step 0.");
    dashboard.press("G");
    session.say("Later news.").unwrap();
    assert_has(&dashboard.refresh().text(), "Later news.");
}

#[test]
fn the_key_bar_offers_only_what_works_under_the_users_own_keys() {
    let env = TestEnv::new();
    env.configure("[keys]\nfilter = 'f'");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    let bar = |dashboard: &mut TestDashboard| dashboard.text().lines().last().unwrap().to_owned();
    assert_eq!(
        bar(&mut dashboard),
        " d demo   N new   s history   i instructions   : commands   ? help   q quit"
    );
    env.claude("a");
    dashboard.size.0 = 120;
    assert_has(&bar(dashboard.refresh()), "f filter");
    assert_lacks(&bar(dashboard.press("/")), "filter:");
    assert_has(&bar(dashboard.press("f")), "filter:");
}
