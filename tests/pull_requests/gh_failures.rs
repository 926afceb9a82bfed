//! Each way in which the real `gh` fails is told apart.

use std::path::PathBuf;
use std::time::Duration;

use ostler::github::{Gh, GhError};
use serde_json::{Value, json};

use crate::support::github::{Fault, Github};
use crate::support::test_env::TestEnv;

const VIEW: [&str; 4] = ["repo", "view", "--json", "nameWithOwner"];

fn connected() -> (TestEnv, Github, Gh, PathBuf) {
    let env = TestEnv::new();
    let (github, folder) = (Github::start(&env), env.repository("widget"));
    github.connect(&env, &folder);
    env.configure(&github.config_table(&env));
    let gh = Gh::find(&env.config().engine).unwrap().in_folder(&folder);
    (env, github, gh, folder)
}

#[test]
fn a_missing_gh_is_named() {
    assert_eq!(Gh::find(&TestEnv::new().config().engine).err(), Some(GhError::NotInstalled));
}

#[test]
fn a_name_that_does_not_resolve_means_no_network() {
    let stderr = "error connecting to api.github.com\ncheck your internet connection\n";
    assert_eq!(GhError::of_exit(Some(1), stderr), GhError::NoNetwork);
}

#[test]
#[ignore = "needs gh"]
fn gh_reads_the_scripted_server() {
    let (_env, github, gh, _) = connected();
    github.set_issue(3, json!({"title": "Crash", "body": "It crashes."}));
    assert_eq!(gh.json::<Value>(&VIEW), Ok(json!({"nameWithOwner": "acme/widget"})));
    assert_eq!(
        gh.json(&["issue", "list", "--json", "number,title"]),
        Ok(json!([{"number": 3, "title": "Crash"}]))
    );
    assert_eq!(gh.json(&["issue", "view", "3", "--json", "body"]), Ok(json!({"body": "It crashes."})));
}

#[test]
#[ignore = "needs gh"]
fn the_servers_refusals_are_told_apart() {
    let (_env, github, gh, _) = connected();
    assert_eq!(gh.text(&["pr", "view", "fix", "--json", "state"]), Err(GhError::NoPullRequest));
    for (fault, error) in [
        (Fault::BadToken, GhError::BadToken),
        (Fault::RateLimit(0), GhError::RateLimited { until: None }),
        (Fault::SecondaryLimit(60), GhError::RateLimited { until: None }),
    ] {
        github.fail(Some(fault));
        assert_eq!(gh.text(&VIEW), Err(error), "{fault:?}");
    }
    github.fail(Some(Fault::Silence));
    assert_eq!(gh.with_timeout(Duration::from_millis(300)).text(&VIEW), Err(GhError::TimedOut));
}

#[test]
#[ignore = "needs gh"]
fn what_is_missing_on_this_machine_is_told_apart() {
    let (env, _github, gh, folder) = connected();
    std::fs::remove_file(env.temporary.join("github.sock")).unwrap();
    assert_eq!(gh.text(&VIEW), Err(GhError::NoNetwork));
    env.git(&folder, &["remote", "set-url", "origin", "https://forge.invalid/acme/widget.git"]);
    assert_eq!(gh.text(&VIEW), Err(GhError::NotOnGithub));
    env.git(&folder, &["remote", "remove", "origin"]);
    assert_eq!(gh.text(&VIEW), Err(GhError::NotOnGithub));
    std::fs::remove_file(env.home.join(".config/gh/hosts.yml")).unwrap();
    assert_eq!(gh.text(&VIEW), Err(GhError::NoLogin));
}
