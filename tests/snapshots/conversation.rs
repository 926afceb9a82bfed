//! Snapshot tests of the Conversation view, in the demo's session with a failed push.

use super::{Fixture, assert_snapshot};
use crate::support::dashboard::TestDashboard;

#[test]
fn a_conversation_with_a_subagent_an_edit_and_a_failed_push() {
    let mut fixture = Fixture::new();
    fixture.demo.add_more_sessions().unwrap();
    let mut dashboard = TestDashboard::unread(&fixture.config, 80, 36);
    dashboard.refresh().refresh().press("/").type_in("downloads").press("enter").click("Conversation");
    let steps = ["enter", "/ c o m m i t enter ctrl-p", "g j enter"];
    assert_snapshot("screen_conversation_reader", &steps.map(|keys| dashboard.press(keys).text()).join("\n"));
}
