//! Snapshots of the Changes view and of a revised plan.

use super::{Fixture, assert_snapshot};
use crate::support::dashboard::TestDashboard;

#[test]
fn changes_and_a_revised_plan_at_each_width() {
    let fixture = Fixture::new();
    for (name, session, tab, keys) in [
        ("diff_with_a_read_file", "stallion", "Changes", "] m"),
        ("failed_run", "stallion", "Changes", "2"),
        ("revised_plan", "msgpack", "Plan", "]"),
    ] {
        let mut dashboard = TestDashboard::unread(&fixture.config, 120, 36);
        dashboard.refresh().refresh().press("/").type_in(session).press("enter").open_view(tab).press(keys);
        let draw = |size: (u16, u16)| {
            dashboard.size = size;
            format!("{}x{}\n{}", size.0, size.1, dashboard.text())
        };
        assert_snapshot(&format!("screen_{name}"), &[(120, 36), (200, 40), (80, 24)].map(draw).join("\n"));
    }
}
