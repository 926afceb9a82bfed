//! Snapshot tests of a pull request's card, its page, and the dialog for merging it.

use super::Fixture;
use super::screens::{assert_sizes, open};

#[test]
fn screens_of_a_pull_request() {
    let mut fixture = Fixture::new();
    fixture.demo.add_more_sessions().unwrap();
    fixture.demo.add_pull_requests().unwrap();
    let mut dashboard = open(&fixture);
    dashboard.press("/").type_in("edition-2024").press("enter g");
    assert_sizes("failed_check", dashboard.refresh());
    assert_sizes("pull_request", dashboard.press("#"));
    assert_sizes("merge", dashboard.press("M"));
}
