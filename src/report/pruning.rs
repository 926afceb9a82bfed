//! The JSON of `instructions plan`.

use super::Report;
use crate::instructions::pruning::{Place, Plan, PlannedMove, target_of};
use crate::instructions::stack::chars;

reports! { it;
    Plan {
        path: it.source.path.report(),
        before: it.source.chars(),
        after: chars(it.text_after()),
        limit: object!(it;
            used: it.limit.measure(it.text_after()).used,
            target: target_of(it.limit),
            limit: it.limit.most,
            unit: it.limit.unit.name(),
        ),
        reaches_target: it.reaches_target(),
        moves: it.chosen().map(Report::report).collect::<Vec<_>>(),
        stays: it.staying().map(|part| object!(part; section: &part.title, chars, why)).collect::<Vec<_>>(),
        notes,
    }
    PlannedMove {
        section: &it.title,
        chars,
        to: it.choice.place.kind(),
        path,
        why,
        name: it.choice.place.name(),
        description: if let Place::Skill { description, .. } = &it.choice.place { Some(description) } else { None },
        patterns: if let Place::Rule { patterns, .. } = &it.choice.place { Some(patterns) } else { None },
        matches: it.matches,
    }
}
