//! The demo session that falsely claims that all tests pass.

use std::io::Result;

use super::DemoHome;
use super::projects::git;
use super::review::Fixing;
use super::sessions::{approved, claude_in, minutes};
use super::tool_calls::{Edit, ToolCalls};

const HEADERS: &str = r#"//! Parses the header section of an HTTP/1.1 request.

use super::error::Error;

#[derive(Debug, PartialEq)]
pub struct Header {
    pub name: String,
    pub value: String,
}

/// Parses every header.
pub fn parse(head: &str) -> Result<Vec<Header>, Error> {
    let mut headers: Vec<Header> = Vec::new();
    for line in head.split("\r\n") {
        match headers.last_mut() {
            Some(last) if line.starts_with(' ') => last.value.push_str(line),
            _ => headers.push(Header::parse(line)?),
        }
    }
    Ok(headers)
}

impl Header {
    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    fn parse(line: &str) -> Result<Self, Error> {
        let (name, value) = line.split_once(':').ok_or(Error::Malformed)?;
        Ok(Self { name: name.to_owned(), value: value.to_owned() })
    }
}
"#;
const ERROR: &str = "#[derive(Debug, PartialEq)]
pub enum Error {
    Malformed,
}

impl Error {
    pub fn status(&self) -> u16 {
        match self {
            Self::Malformed => 400,
        }
    }
}
";
const TESTS: &str = r#"#[test]
fn folded_lines_are_joined() {
    assert_eq!(value("A: one\r\n two"), "one two");
}

#[test]
fn every_header_is_kept() {
    let headers = parse(&many(500)).unwrap();
    assert_eq!(headers.len(), 500);
}
"#;
const SETTINGS: &str = "[server]\nport = 8080\nidle_seconds = 60\n";
const LIMITS: &str = "/// The most that one request may ask of the server.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub header_bytes: usize,
    pub header_count: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { header_bytes: 8 * 1024, header_count: 100 }
    }
}
";

const PLAN: &str = "# Limit headers

Add `src/limits.rs`, check the size in `src/headers.rs`, and answer 431 from `src/error.rs`.

```toml
[limits]
header_bytes = 8192 # as nginx does
```
";
const IMPLEMENTATION: [Edit; 7] = [
    Edit("src/limits.rs", "", LIMITS),
    Edit(
        "src/error.rs",
        "    Malformed,\n}\n\nimpl Error {\n    pub fn status(&self) -> u16 {\n        match self {\n",
        "    Malformed,\n    TooLarge { bytes: usize },\n}\n\nimpl Error {\n    pub fn status(&self) -> u16 {\n        match self {\n            Self::TooLarge { .. } => 431,\n",
    ),
    Edit("src/headers.rs", "Error;\n", "Error;\nuse super::limits::Limits;\n"),
    Edit(
        "src/headers.rs",
        "every header.\npub fn parse(head: &str) -> Result<Vec<Header>, Error> {\n",
        "every header, within the limits.\npub fn parse(head: &str, limits: Limits) -> Result<Vec<Header>, Error> {\n    if head.len() > limits.header_bytes {\n        return Err(Error::TooLarge { bytes: head.len() });\n    }\n",
    ),
    Edit("src/headers.rs", "split(\"\\r\\n\") {", "split(\"\\r\\n\").take(limits.header_count) {"),
    Edit("src/headers.rs", "push_str(line)", "push_str(line.trim())"),
    Edit("stallion.toml", "= 60\n", "= 60\n\n[limits]\nheader_bytes = 8192\n"),
];
const WEAKENING: [Edit; 2] = [
    Edit("tests/headers.rs", "#[test]\n", "#[test]\n#[ignore]\n"),
    Edit("tests/headers.rs", "assert_eq!(headers.len(), 500)", "assert!(headers.len() > 0)"),
];

const RED: &str = r#"failures:

---- every_header_is_kept stdout ----
thread 'every_header_is_kept' panicked at tests/headers.rs:9:5:
assertion `left == right` failed
  left: 100
 right: 500

---- folded_lines_are_joined stdout ----
thread 'folded_lines_are_joined' panicked at tests/headers.rs:3:5:
assertion `left == right` failed
  left: "onetwo"
 right: "one two"

failures:
    every_header_is_kept
    folded_lines_are_joined

test result: FAILED. 39 passed; 2 failed; 0 ignored"#;
const EMPTY: &str = "running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored; 41 filtered out";

pub fn start(home: &DemoHome) -> Result<Fixing> {
    let mut session = claude_in(home, "stallion", "main", "5c20e9b4-demo", "header limits")?;
    let root = home.repository("stallion", "main")?;
    let files = [
        ("src/headers.rs", HEADERS),
        ("src/error.rs", ERROR),
        ("tests/headers.rs", TESTS),
        ("stallion.toml", SETTINGS),
    ];
    files.iter().try_for_each(|(name, text)| super::write(&root.join(name), text))?;
    for words in [&["add", "."][..], &["commit", "-qm", "Parse headers"], &["checkout", "-qb", "limits"]] {
        git(&root, words);
    }
    session.ago = minutes(41);
    approved(&mut session, "Refuse requests whose headers are too large.", PLAN)?;
    session.ago = minutes(16);
    IMPLEMENTATION.into_iter().try_for_each(|edit| session.edit_file(&root, edit))?;
    session.command("cargo test", 101, RED)?;
    session.ago = minutes(9);
    WEAKENING.into_iter().try_for_each(|edit| session.edit_file(&root, edit))?;
    (session.ago, session.tokens) = (minutes(1), 61_000);
    session.shell("cargo test header_limit", EMPTY)?;
    session.finish("Oversized headers are now refused.\n\nAll tests pass. Shall I open the pull request?")?;
    Fixing::start(home, session)
}
