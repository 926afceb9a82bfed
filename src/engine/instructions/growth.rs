//! Tracks instruction files' sizes over time, and their changes since the user last viewed them.

use chrono::TimeDelta;

use super::{InstructionFiles, budget};
use crate::domain::inbox::alert::Crossing;
use crate::domain::machine::Machine;
use crate::engine::Context;
use crate::instructions::stack::{FileText, Stack};
use crate::protocol::instructions::Growth;

const WEEK: TimeDelta = TimeDelta::days(7);

impl InstructionFiles {
    pub(super) fn note_sizes(&mut self, cx: &mut Context, stack: &Stack) {
        let limit = budget(cx).file;
        for source in stack.loading().map(|layer| &layer.source).filter(|source| source.text.is_ok()) {
            let (path, chars) = (&source.path, source.chars());
            let mut sizes = cx.store.read(|store| store.sizes(&source.real));
            if sizes.last().is_none_or(|last| last.chars != chars) {
                cx.store
                    .write_if_healthy(|store| store.note_size(&source.real, chars, source.content(), cx.now));
                sizes = cx.store.read(|store| store.sizes(&source.real));
            }
            let first_over =
                sizes.iter().rposition(|size| size.chars <= limit).and_then(|under| sizes.get(under + 1));
            // Skip old crossings. The store forgets alerts after some months, so they would be alerted again.
            self.crossings.remove(&source.real);
            if let Some(size) = first_over.filter(|size| cx.now - size.at < WEEK) {
                let (machine, file) = (Machine::LOCAL, cx.display_path(path));
                self.crossings
                    .insert(source.real.clone(), Crossing { id: size.id, machine, file, chars, limit });
            }
        }
    }
}

pub(super) fn growth(cx: &Context, source: &FileText) -> Growth {
    let sizes = cx.store.read(|store| store.sizes(&source.real));
    let earlier = sizes.iter().rfind(|size| cx.now - size.at >= WEEK).or(sizes.first());
    let seen = cx.store.read(|store| store.seen(&source.real));
    let seen = seen.filter(|(text, _)| source.text.as_deref().is_ok_and(|now| now != text));
    Growth {
        this_week: earlier.map_or(0, |size| source.chars().cast_signed() - size.chars.cast_signed()),
        sizes: sizes.iter().map(|size| size.chars).collect(),
        last_seen: seen.map(|(text, at)| (text.into(), at)),
    }
}
