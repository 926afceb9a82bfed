//! Snapshot tests of a skill's files, a new principle, the repeated passages and the comparison of two agents.

use super::{Fixture, assert_snapshot};
use crate::support::dashboard::TestDashboard;

#[test]
fn the_upkeep_views_of_the_demo() {
    let fixture = Fixture::new();
    let mut dashboard = TestDashboard::unread(&fixture.config, 120, 30);
    dashboard.refresh().refresh().press("i").refresh().click("corral").refresh().press("tab");
    for (name, keys, back) in [
        ("repeats", "R", "esc"),
        ("promotion", "R enter", "esc esc"),
        ("skill_files", "G f j", "esc"),
        ("skill_rename", "G r s enter", "esc"),
        ("comparison", "G = j j j", "esc"),
        ("principle", "+ S e e space t e s t s space f a i l space f i r s t", "esc"),
    ] {
        dashboard.press(keys);
        let draw = |size: (u16, u16)| {
            dashboard.size = size;
            format!("{}x{}\n{}", size.0, size.1, dashboard.text())
        };
        assert_snapshot(&format!("screen_instructions_{name}"), &[(80, 24), (120, 30)].map(draw).join("\n"));
        dashboard.press(back);
    }
}
