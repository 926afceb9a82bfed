//! Tests of the log for bug reports.

use std::os::unix::fs::PermissionsExt;

use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

const LOG: &str = ".local/state/ostler/ostler.log";

#[test]
fn the_log_is_private_bounded_free_of_the_users_text_and_named_by_doctor() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("SECRET prompt").and_then(|()| session.finish("Shall I run SECRET?")).unwrap();
    let id = env.json(&["inbox"])["decisions"][0]["id"].as_str().unwrap().to_owned();
    env.ok(&["snooze", &id]);
    env.write(LOG, "old\n".repeat(200_000));
    env.refused(&["send", "a", "SECRET reply"]);
    let log = env.read(LOG);
    for event in ["request=1 command=\"Send\"", "reply request=1 failure=\"NoRoute\""] {
        assert_has(&log, event);
    }
    for text in ["SECRET", "old"] {
        assert_lacks(&log, text);
    }
    assert_eq!(env.home.join(LOG).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(&env.read(format!("{LOG}.old")), "old");
    assert_has(&env.run(&["doctor"]).out, &format!("~/{LOG}"));
}
