//! Tests of the id of a working tree's content.

use std::path::{Path, PathBuf};

use ostler::system::git::Checkout;
use ostler::system::tree_snapshots::TreeSnapshots;

use crate::support::test_env::TestEnv;

fn listing(env: &TestEnv, root: &Path) -> Vec<u8> {
    let words = [".git", "-type", "f", "-exec", "ls", "-i", "{}", "+"];
    env.program("find").current_dir(root).args(words).output().unwrap().stdout
}

#[test]
fn a_snapshot_follows_the_content_and_writes_nothing_to_the_repository() {
    let env = TestEnv::new();
    let root = env.repository("app");
    env.write(root.join(".gitignore"), "build\n");
    env.write(root.join("kept"), "one\n");
    env.commit(&root, "Before");
    env.git(&env.folder("app/nested"), &["init", "-q"]);
    let before = listing(&env, &root);
    let snapshots = TreeSnapshots::open(&Checkout::at(&root).unwrap(), &env.temporary).unwrap();
    let first = snapshots.take().unwrap();

    env.write(root.join("build/output"), "ignored\n");
    env.write(root.join("kept"), "one\n");
    assert_eq!(snapshots.take().unwrap(), first);

    env.write(root.join("kept"), "two\n");
    env.write(root.join("new"), "untracked\n");
    let changed = snapshots.changed_paths(&first, &snapshots.take().unwrap()).unwrap();
    assert_eq!(changed, ["kept", "new"].map(PathBuf::from));
    assert_eq!(listing(&env, &root), before);
}
