//! The demo project whose tests really run, with one honest new test and one that proves nothing.

use std::io::Result;

use super::more_sessions::claude_in_worktree;
use super::projects::git;
use super::sessions::minutes;
use super::tool_calls::{Edit, ToolCalls};
use super::{DemoHome, write};
use crate::agents::claude::fake::FakeSession;
use crate::config::test_settings::TestSettings;

const PROJECT: &str = "semver";
/// The project is written in shell, so that its tests run on any machine.
const FILES: [(&str, &str); 3] = [
    (
        "semver.sh",
        "major() {\n  version=$1\n  echo \"${version%%.*}\"\n}\n\npatch() {\n  version=$1\n  echo \"${version##*.}\"\n}\n",
    ),
    ("tests/parts_test.sh", "[ \"$(major 1.2.3)\" = 1 ] && [ \"$(patch 1.2.3)\" = 3 ]\n"),
    (
        "check",
        r##"passed=0 failed=0
for test in tests/*_test.sh; do
  number=$((passed + failed + 1))
  if (. ./semver.sh && . "./$test"); then
    passed=$((passed + 1)) && echo "ok $number - $test"
  else
    failed=$((failed + 1)) && echo "not ok $number - $test"
  fi
done
printf '# pass %s\n# fail %s\n' "$passed" "$failed"
[ "$failed" = 0 ]
"##,
    ),
];

pub fn test_settings(home: &DemoHome) -> TestSettings {
    let command = Some(["sh", "check"].map(str::to_owned).into());
    TestSettings { folder: home.project(PROJECT), command, timeout: None, is_automatic: false }
}

pub fn start(home: &DemoHome) -> Result<[FakeSession; 2]> {
    let root = home.repository(PROJECT, "main")?;
    FILES.iter().try_for_each(|(path, text)| write(&root.join(path), text))?;
    git(&root, &["add", "."]);
    git(&root, &["commit", "-qm", "Split a version"]);
    let proven = finished_fix(
        home,
        ["v-prefix", "6d1f08a2-demo", "accept a leading v", "`major v2.0.1` prints v2. It should print 2."],
        [
            Edit("semver.sh", "major() {\n  version=$1", "major() {\n  version=${1#v}"),
            Edit("tests/prefix_test.sh", "", "[ \"$(major v2.0.1)\" = 2 ]\n"),
        ],
    )?;
    // This test looks only at the major number, which the change does not touch.
    let unproven = finished_fix(
        home,
        [
            "build-metadata",
            "b94c27e5-demo",
            "ignore build metadata",
            "`patch 1.2.3+build.7` prints 7. It should print 3.",
        ],
        [
            Edit("semver.sh", "patch() {\n  version=$1", "patch() {\n  version=${1%%+*}"),
            Edit("tests/metadata_test.sh", "", "[ \"$(major 1.2.3+build.7)\" = 1 ]\n"),
        ],
    )?;
    Ok([proven, unproven])
}

fn finished_fix(
    home: &DemoHome,
    [branch, id, name, prompt]: [&str; 4],
    edits: [Edit; 2],
) -> Result<FakeSession> {
    let (mut session, root) = claude_in_worktree(home, PROJECT, branch, id, name)?;
    (session.ago, session.tokens) = (minutes(9), 16_000);
    session.prompt(prompt)?;
    edits.into_iter().try_for_each(|edit| session.edit_file(&root, edit))?;
    session.ago = minutes(7);
    session.finish("I fixed it and added a test. You can verify both from here.")?;
    Ok(session)
}
