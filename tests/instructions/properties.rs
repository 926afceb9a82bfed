//! Property tests of moves, frontmatter and merges.

use std::collections::BTreeSet;
use std::fs;

use ostler::instructions::frontmatter::Frontmatter;
use ostler::instructions::line_endings::{plain, with_line_endings_of};
use ostler::instructions::outline::Outline;
use ostler::instructions::relocate::{Move, MoveTarget, skill_header};
use ostler::instructions::tracked_reads::Probe;
use ostler::text::merge::merge;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::seeded;

/// Markdown blocks. Each `W` is replaced with a unique word.
const BLOCKS: [&str; 16] = [
    "# W",
    "## W",
    "### W ###",
    "W\n===",
    "W\n---",
    "W W\nW",
    "- W",
    "- W\n  W\n  - W\n    - W",
    "1. W\n\n   W",
    "* - W",
    "```\n# W\n\n- W\n```",
    "> W\n> - W",
    "| W |\n| - |\n| W |",
    "語W😀",
    "<!-- W -->",
    "    W",
];

fn document() -> impl Strategy<Value = String> {
    let blocks = prop::collection::vec((select(&BLOCKS[..]), select(&["\n", "\n\n", "\n\n\n"][..])), 1..12);
    (blocks, select(&["\n", "\r\n", "\r"][..]), any::<[bool; 2]>()).prop_map(
        |(blocks, ending, [has_bom, is_unended])| {
            let text: String = blocks.into_iter().flat_map(|(block, gap)| [block, gap]).collect();
            let mut numbers = 0..;
            let text: String = text
                .split_inclusive('W')
                .map(|part| part.replace('W', &format!("w{}x", numbers.next().unwrap())))
                .collect();
            let text = if is_unended { text.trim_end() } else { &text }.replace('\n', ending);
            if has_bom { format!("\u{feff}{text}") } else { text }
        },
    )
}

fn words(text: &str) -> Vec<&str> {
    let is_ours = |word: &&str| word.starts_with('w') && word.ends_with('x');
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_ours).collect()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_move_loses_no_text_and_undo_is_exact(
        raw in document(),
        picks in prop::collection::vec(any::<Index>(), 1..4),
        kind in 0..4,
        leaves_pointer: bool,
    ) {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().canonicalize().unwrap();
        let (path, other) = (home.join("CLAUDE.md"), home.join("other.md"));
        fs::write(&path, &raw).unwrap();
        fs::write(&other, "\u{feff}Old\r\ntext").unwrap();
        let to = match kind {
            0 => MoveTarget::NewSkill { name: "s".into(), description: "S.".into(), homes: vec![home.join("a/skills"), home.join("b")] },
            1 => MoveTarget::NewRule { path: home.join("rules/r.md"), patterns: vec!["**/*.rs".into()] },
            2 => MoveTarget::Layer { path: home.join("new.md"), raw: None, opening: String::new() },
            _ => MoveTarget::Layer { path: other.clone(), raw: fs::read_to_string(&other).ok(), opening: String::new() },
        };
        let (from, text) = (Probe::default().read(&path).unwrap(), plain(&raw));
        let outline = Outline::of(&text);
        let chosen: BTreeSet<usize> = picks.iter().map(|pick| pick.index(outline.0.len())).collect();
        let relocation = Move { from: &from, is_from_skill: false, to, is_personal: true, user_home: &home };
        let moved = relocation.passages(&chosen, leaves_pointer).unwrap();
        moved.changeset.apply().unwrap();

        let [rest, arrived] = [&path, &moved.target.unwrap()].map(|path| fs::read_to_string(path).unwrap());
        let picked: Vec<&str> = chosen.iter().flat_map(|index| words(&text[outline.0[*index].range.clone()])).collect();
        let (to_move, to_stay): (Vec<&str>, Vec<&str>) = words(&text).into_iter().partition(|word| picked.contains(word));
        // A heading may be in both files: above the moved text, and above the pointer to it.
        let only = |found, wanted: &[&str]| words(found).into_iter().filter(|word| wanted.contains(word)).collect::<Vec<_>>();
        prop_assert_eq!(only(&arrived, &to_move), &*to_move);
        prop_assert_eq!(if leaves_pointer { only(&rest, &to_stay) } else { words(&rest) }, to_stay);
        prop_assert!(!raw.contains('\r') || rest.matches('\n').count() == rest.matches("\r\n").count());

        moved.changeset.reversed().apply().unwrap();
        prop_assert_eq!(fs::read_to_string(&path).unwrap(), raw);
        prop_assert_eq!(fs::read_to_string(&other).unwrap(), "\u{feff}Old\r\ntext");
        prop_assert_eq!(fs::read_dir(&home).unwrap().count(), 2);
    }

    #[test]
    fn mixed_line_endings_survive_a_save_and_never_merge(raw in "[ab\r\n]{0,12}", edited in "[ab\n]{0,12}") {
        prop_assert_eq!(&with_line_endings_of(&raw, &plain(&raw)), &raw);
        prop_assert_eq!(plain(&with_line_endings_of(&raw, &edited)), edited);
    }

    #[test]
    fn any_description_makes_valid_frontmatter(description in "[a-c0-9:#'\"\\\\{\\[&*!|>%@`語-]{1,6}( [a-c:#-]{1,4}){0,3}|null|true") {
        let fields = Frontmatter::of(&skill_header("123", &description).unwrap()).unwrap();
        prop_assert_eq!((&fields.fault, fields.text("description")), (&None, Some(description)));
    }

    #[test]
    fn a_merge_keeps_every_new_line_and_conflicts_only_where_both_changed(fates in prop::collection::vec((0..6, 0..6), 0..10)) {
        let side = |name: &str, fate: fn(&(i32, i32)) -> i32| -> String {
            let line = |(at, pair)| match fate(pair) {
                0 => format!("gap{at}\n"),
                1 => format!("{name}{at}.\ngap{at}\n"),
                2 => format!("base{at}\n{name}{at}.\ngap{at}\n"),
                _ => format!("base{at}\ngap{at}\n"),
            };
            fates.iter().enumerate().map(line).collect()
        };
        let (ours, theirs) = (side("ours", |pair| pair.0), side("theirs", |pair| pair.1));
        let merged = merge(&side("", |_| 3), &ours, &theirs);
        for line in ours.lines().chain(theirs.lines()).filter(|line| line.ends_with('.')) {
            prop_assert_eq!(merged.text.matches(line).count(), 1);
        }
        prop_assert_eq!(merged.has_conflict, fates.iter().any(|pair| matches!(pair, (1, 0 | 1) | (0, 1) | (2, 2))));
    }
}
