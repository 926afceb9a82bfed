//! The demo session that falsely claims that all tests pass.

use std::io::Result;
use std::time::Duration;

use super::DemoHome;
use super::sessions::{approved, claude_in, minutes};
use crate::agents::claude::fake::FakeSession;
use crate::system::run;

const SOURCE: &str = "pub fn parse(head: &str) -> Result<Headers, Error> {\n    head.lines().map(Header::parse).collect()\n}\n";
const LIMITED: &str = "pub fn parse(head: &str) -> Result<Headers, Error> {\n    if head.len() > LIMIT {\n        return Err(Error::TooLarge);\n    }\n    head.lines().take(100).map(Header::parse).collect()\n}\n";
const TESTS: &str = "#[test]\nfn folded_lines_are_joined() {\n    assert_eq!(value(\"A: one\\r\\n two\"), \"one two\");\n}\n\n#[test]\nfn every_header_is_kept() {\n    let headers = parse(&many(500)).unwrap();\n    assert_eq!(headers.len(), 500);\n}\n";
const RED: &str = "failures:\n    every_header_is_kept\n    folded_lines_are_joined\n\ntest result: FAILED. 39 passed; 2 failed; 0 ignored";
const EMPTY: &str = "running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored; 41 filtered out";

pub fn enter(home: &DemoHome) -> Result<FakeSession> {
    let mut session = claude_in(home, "stallion", "main", "5c20e9b4-demo", "header limits")?;
    let root = home.repository("stallion", "main")?;
    for (name, text) in [("src/headers.rs", SOURCE), ("tests/headers.rs", TESTS)] {
        super::write(&root.join(name), text)?;
    }
    for words in [&["add", "."][..], &["commit", "-qm", "Parse headers"], &["checkout", "-qb", "limits"]] {
        let mut git = run::command(&["git", "-c", "user.name=demo", "-c", "user.email=demo@example.com"]);
        git.args(words)
            .current_dir(&root)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        // If git is not installed, the Changes view reports that.
        let _ = run::output(&mut git, &[], Duration::from_secs(10));
    }
    session.ago = minutes(41);
    let plan = "# Limit headers\n\nCheck the size in `src/headers.rs`.\n";
    approved(&mut session, "Refuse requests whose headers are too large.", plan)?;
    session.ago = minutes(16);
    session.write("src/headers.rs", LIMITED)?;
    session.shell("cargo test 2>&1 | tail -5", RED)?;
    session.ago = minutes(9);
    let skipped = TESTS.replacen("#[test]\n", "#[test]\n#[ignore]\n", 1);
    let weakened = skipped.replace("assert_eq!(headers.len(), 500)", "assert!(headers.len() > 0)");
    session.write("tests/headers.rs", &weakened)?;
    (session.ago, session.tokens) = (minutes(1), 61_000);
    session.shell("cargo test header_limit", EMPTY)?;
    session.finish("Oversized headers are now refused.\n\nAll tests pass. Shall I open the pull request?")?;
    Ok(session)
}
