//! Property test of matching waiting hooks to tool calls.

use std::collections::BTreeSet;

use ostler::domain::inbox::hook_pairing::{Waiter, pair};
use proptest::prelude::*;

use crate::support::seeded;

proptest! {
    #![proptest_config(seeded(512))]

    /// Each hook sees one group of identical calls. Any of those calls may already have been answered.
    #[test]
    fn an_answer_reaches_only_hooks_that_ask_the_same_and_can_settle_only_one_call(
        groups in prop::collection::vec(0..3_usize, 0..7),
        open in prop::collection::btree_set((0..3_usize, 0..3_usize), 0..9),
    ) {
        let calls: Vec<Vec<String>> = (0..3).map(|group| (0..3).map(|index| format!("{group}{index}")).collect()).collect();
        let open: BTreeSet<String> = open.into_iter().map(|(group, index)| format!("{group}{index}")).collect();
        let waiters: Vec<Waiter<'_>> = (0..).zip(&groups).map(|(id, group)| Waiter { id, calls: &calls[*group] }).collect();
        let mut used = BTreeSet::new();
        for pair in pair(&waiters, |call| open.contains(call)).into_iter().filter(|pair| !pair.is_ambiguous) {
            let alike = open.iter().filter(|call| call[..1] == pair.call[..1]).count();
            prop_assert!(open.contains(pair.call));
            prop_assert!(pair.hooks.len() == 1 || alike == 1);
            for hook in pair.hooks {
                prop_assert_eq!(groups[hook as usize].to_string(), &pair.call[..1]);
                prop_assert!(used.insert(hook));
            }
        }
    }
}
