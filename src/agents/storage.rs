//! Reaches a transcript by its path, whether it is a file or a log in an agent's database.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use serde::{Deserialize, Deserializer};

use super::{Agent, vendor};
use crate::domain::Time;
use crate::system::files::{self, Stamp};
use crate::system::table::{ROW, Table};
use crate::system::tail::{self, Tail};

fn table_of(path: &Path) -> Option<&'static dyn Table> {
    Agent::ALL.into_iter().filter_map(|agent| vendor(agent).table()).find(|table| table.holds(path))
}

/// Makes `tail` read from the database, if its path names a log in one.
pub fn attach(tail: Tail) -> Tail {
    match table_of(tail.path()) {
        Some(table) => tail.in_table(table),
        None => tail,
    }
}

/// Deserialises a `Tail`, which does not store its database.
pub fn deserialize_attached<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tail, D::Error> {
    Tail::deserialize(deserializer).map(attach)
}

pub fn stamp(path: &Path) -> Option<Stamp> {
    table_of(path).map_or_else(|| Stamp::of(path), |table| table.stamp(path).ok())
}

/// The offset of the transcript's end, or 0 if it cannot be read.
pub fn length(path: &Path) -> u64 {
    stamp(path).map_or(0, |stamp| stamp.len)
}

pub fn exists(path: &Path) -> bool {
    stamp(path).is_some()
}

pub fn modified(path: &Path) -> Option<Time> {
    table_of(path).map_or_else(|| files::modified(path), |table| table.modified(path))
}

pub fn line_at(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let Some(table) = table_of(path) else { return tail::line_at(path, offset) };
    let mut line = Vec::new();
    table.rows(path, offset / ROW, &mut |_, row| {
        line.extend(row.as_bytes());
        ControlFlow::Break(())
    })?;
    Ok(line)
}
