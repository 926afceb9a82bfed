//! Snapshot tests of a session that ostler cannot reach, and of the offer to adopt it.

use super::Fixture;
use super::screens::{assert_sizes, open};

#[test]
fn screens_of_an_adoption() {
    let mut fixture = Fixture::new();
    fixture.demo.add_more_sessions().unwrap();
    let mut dashboard = open(&fixture);
    dashboard.press("/").type_in("explain the resolver").press("enter");
    assert_sizes("unreachable", dashboard.refresh());
    assert_sizes("adoption", dashboard.press("r").type_in("Thanks.").press("enter").refresh());
}
