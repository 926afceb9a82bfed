//! Snapshots of the pruning plan for the demo's oversized file.

use super::{Fixture, assert_snapshot};
use crate::support::dashboard::TestDashboard;

#[test]
fn the_plan_and_its_preview() {
    let fixture = Fixture::new();
    let mut dashboard = TestDashboard::unread(&fixture.config, 80, 24);
    dashboard.refresh().refresh().press("i");
    for (name, keys) in [("screen_instructions_plan", "P"), ("screen_instructions_plan_preview", "enter")] {
        dashboard.press(keys);
        let draw = |size: (u16, u16)| {
            dashboard.size = size;
            format!("{}x{}\n{}", size.0, size.1, dashboard.text())
        };
        assert_snapshot(name, &[(80, 24), (160, 40)].map(draw).join("\n"));
    }
    let file = fixture.env.home.join(".claude/CLAUDE.md");
    let printed = [&[][..], &["--json"]]
        .map(|flags| fixture.env.ok(&[&["instructions", "plan", file.to_str().unwrap()], flags].concat()));
    assert_snapshot("command_instructions_plan", &printed.concat());
}
