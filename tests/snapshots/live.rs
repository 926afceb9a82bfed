//! Snapshot tests of the Live view, with the demo's made-up screen.

use super::{Fixture, assert_snapshot};
use crate::support::dashboard::TestDashboard;

#[test]
fn the_live_view_and_typing_into_it() {
    let fixture = Fixture::new();
    let mut dashboard = TestDashboard::unread(&fixture.config, 80, 24);
    let view = dashboard.refresh().refresh().open_view("Live").text();
    let typing = dashboard.press("enter").type_in("yes, quit").text();
    assert_snapshot("screen_live", &format!("{view}\n{typing}"));
}
