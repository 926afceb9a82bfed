//! The first `instructions list` on a large home, against a later one.

use std::fs::File;
use std::time::Instant;

use crate::home::{Home, project};
use crate::{compare, ostler, percentile, report, time};

pub fn run() {
    let home = Home::large();
    let mut list = home.command(&ostler());
    list.args(["instructions", "list", &project(0)]);
    let first = |_| {
        home.clear_cache();
        let began = Instant::now();
        let (output, took) = (list.output().unwrap(), began.elapsed());
        assert!(String::from_utf8_lossy(&output.stdout).contains("still being counted"));
        // The indexer holds this lock until it ends.
        File::open(home.path.join(".cache/ostler/indexer.lock")).unwrap().lock_shared().unwrap();
        (took, began.elapsed())
    };
    let (firsts, counts): (Vec<_>, Vec<_>) = (0..5).map(first).unzip();
    let times = [percentile(0.5, firsts.into_iter()), time(11, &mut list, "", "never")];
    compare("large: the first instructions list, and a later one", "ms", times);
    report("large: until the uses are counted", "ms", percentile(0.5, counts.into_iter()));
}
