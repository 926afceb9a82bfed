//! Distinguishes a bouncing or held key from a new press. Terminals report both in the same way.

use chrono::TimeDelta;
use crossterm::event::Event;

use crate::domain::Time;

/// A second press within this time is a repeat: nobody can read anything so quickly.
const BOUNCE_WINDOW: TimeDelta = TimeDelta::milliseconds(250);
/// A held key counts as released after this long without a repeat. It also covers the delay before the first repeat.
const RELEASE_TIMEOUT: TimeDelta = TimeDelta::milliseconds(700);
/// After this many repeats in a row, the key is being held.
const HELD: usize = 3;

#[derive(Debug, Default)]
pub struct KeyRepeat {
    last: Option<(Event, Time)>,
    repeats: usize,
    /// Whether the last press brought up another card, which the first repeat of a held key would answer.
    has_moved_on: bool,
}

impl KeyRepeat {
    /// `press` is a key or a click.
    pub fn record(&mut self, press: &Event, now: Time) {
        let may_be_held = std::mem::take(&mut self.has_moved_on) || self.repeats >= HELD;
        let gap = if may_be_held { RELEASE_TIMEOUT } else { BOUNCE_WINDOW };
        let last = self.last.replace((press.clone(), now));
        let is_repeat = last.is_some_and(|(last, at)| last == *press && (now - at).abs() < gap);
        self.repeats = if is_repeat { self.repeats + 1 } else { 0 };
    }

    pub fn note_move(&mut self) {
        self.has_moved_on = true;
    }

    /// Whether the latest press only repeats the one before it.
    pub fn is_repeating(&self) -> bool {
        self.repeats > 0
    }
}
