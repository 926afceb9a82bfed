//! Syntax colours on screen.

use ostler::config::theme::Role;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;

const REPLY: &str = "Done.\n\nHere:\n\n```rust\nlet 名前 = \"a string that is long enough to wrap at this width, and then ends\"; // note\n```";

#[test]
fn code_is_drawn_plain_and_then_only_its_colours_change() {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.prompt("Show me.").unwrap();
    session.finish(REPLY).unwrap();
    let (mut dashboard, theme) = (TestDashboard::open(&env, 80, 24), env.config().ui.theme);
    let plain = dashboard.text();
    assert_eq!(dashboard.cell_at("let ").fg, dashboard.cell_at("Here:").fg);
    dashboard.add_colours();
    assert_eq!(dashboard.text(), plain);
    assert_eq!(Some(dashboard.cell_at("let ").fg), theme.style(Role::Keyword).fg);
    assert_eq!(Some(dashboard.cell_at("ends").fg), theme.style(Role::Literal).fg);
    assert_eq!(dashboard.cell_at("; //").fg, dashboard.cell_at("Here:").fg);
    assert!(dashboard.app.uncoloured().is_empty());
}
