//! The open issues that the demo's form lists, in place of those that `gh` would.

use std::path::Path;

use crate::domain::issue::Issue;

const ISSUES: [(u64, &str, &str); 3] = [
    (
        431,
        "A timeout of zero waits forever",
        "With `timeout = 0` in the settings, the first request never returns.\n\nI expected an error, or no wait at all.",
    ),
    (427, "Document the exit codes", "The manual names only 0 and 1, but I have seen 2 and 70."),
    (
        402,
        "Accept settings files with a byte order mark",
        "Notepad saves one, and the file is then rejected at line 1.",
    ),
];

pub fn populate(mailboxes: &Path) -> std::io::Result<()> {
    let issues = ISSUES.map(|(number, title, body)| Issue {
        number,
        title: title.to_owned(),
        body: body.to_owned(),
        url: format!("https://example.com/issues/{number}"),
    });
    std::fs::write(mailboxes.with_file_name("issues.json"), serde_json::to_string(&issues)?)
}
