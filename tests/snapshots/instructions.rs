//! Snapshot tests of the table of projects.

use super::{Fixture, assert_snapshot};
use crate::support::dashboard::TestDashboard;

#[test]
fn the_table_of_the_demos_projects() {
    let fixture = Fixture::new();
    let mut dashboard = TestDashboard::unread(&fixture.config, 80, 24);
    dashboard.refresh().refresh().press("i").refresh().press("h g j").refresh();
    let draw = |size: (u16, u16)| {
        dashboard.size = size;
        format!("{}x{}\n{}", size.0, size.1, dashboard.text())
    };
    assert_snapshot("screen_instructions_table", &[(80, 24), (120, 30)].map(draw).join("\n"));
}
