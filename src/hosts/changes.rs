//! Sends each update as a JSON patch against the last one of its kind, and rebuilds it within a limit on memory.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use json_patch::PatchOperation;
use serde::Deserialize;
use serde_json::Value;

use super::wire::{self, FromHost, LINE_LIMIT, Note};
use crate::domain::machine::Machine;
use crate::protocol::Update;
use crate::system::files::MB;

/// The most memory that one host's updates may take as JSON values.
const MEMORY_LIMIT: usize = 256 * MB as usize;
/// The deepest place that a patch may change. Without a limit, patches could nest values until the stack overflows.
const DEPTH_LIMIT: usize = 64;
/// A patch under this size is sent without a comparison with the whole update.
const SMALL_PATCH: usize = 2_000;

#[derive(Debug)]
pub enum Received {
    Update(Update),
    Note(Note),
}

/// The name of the update's variant.
fn kind_of(update: &Value) -> Result<String> {
    update.as_object().and_then(|fields| fields.keys().next()).cloned().context("an update has no kind")
}

/// At least the memory that the JSON takes once it is parsed, which can be a hundred times its length.
fn weight(json: &[u8]) -> usize {
    let count = |byte| memchr::memchr_iter(byte, json).count();
    json.len() + 100 * (count(b',') + count(b'[')) + 650 * count(b'{')
}

#[derive(Default)]
pub struct Encoder {
    last: BTreeMap<String, Value>,
}

impl Encoder {
    pub fn encode(&mut self, update: &Update) -> Result<Vec<u8>> {
        let value = serde_json::to_value(update)?;
        let kind = kind_of(&value)?;
        let patch =
            |last| wire::line(&FromHost::Patch { kind: kind.clone(), patch: json_patch::diff(last, &value) });
        let line = match self.last.get(&kind).map(patch).transpose()? {
            Some(patch) if patch.len() < SMALL_PATCH => patch,
            patch => {
                let whole = wire::line(&FromHost::Whole(value.clone()))?;
                let fits = whole.len() <= LINE_LIMIT && weight(&whole) <= MEMORY_LIMIT / 2;
                ensure!(fits, "it is too large to send to another machine");
                patch.filter(|patch| patch.len() < whole.len()).unwrap_or(whole)
            }
        };
        self.last.insert(kind, value);
        Ok(line)
    }
}

pub struct Decoder {
    machine: Machine,
    last: BTreeMap<String, Value>,
    /// At least the weight of `last`. It grows with each line until it is measured again.
    weight: usize,
}

impl Decoder {
    pub fn new(machine: Machine) -> Self {
        Self { machine, last: BTreeMap::new(), weight: 0 }
    }

    /// After an error, the decoder is out of step with the host and must not be used again.
    pub fn decode(&mut self, line: &[u8]) -> Result<Received> {
        let added = weight(line);
        if self.weight + added > MEMORY_LIMIT {
            self.weight = weight(&serde_json::to_vec(&self.last)?);
        }
        self.weight += added;
        ensure!(self.weight <= MEMORY_LIMIT, "it would take over {} MB of memory", MEMORY_LIMIT as u64 / MB);
        self.machine.clone().as_peer(|| self.apply(serde_json::from_slice(line)?))
    }

    fn apply(&mut self, message: FromHost) -> Result<Received> {
        Ok(match message {
            FromHost::Note(note) => Received::Note(note),
            FromHost::Whole(value) => {
                let update = Update::deserialize(&value)?;
                self.last.insert(kind_of(&value)?, value);
                Received::Update(update)
            }
            FromHost::Patch { kind, patch } => {
                // A copy could double the value with a few bytes.
                let is_plain = |step: &PatchOperation| {
                    use PatchOperation::{Add, Remove, Replace};
                    matches!(step, Add(_) | Remove(_) | Replace(_)) && step.path().count() <= DEPTH_LIMIT
                };
                ensure!(patch.iter().all(is_plain), "a patch has a step that ostler never sends");
                let value = self.last.get_mut(&kind).context("a patch has nothing to apply to")?;
                json_patch::patch_unsafe(value, &patch)?;
                Received::Update(Update::deserialize(&*value)?)
            }
        })
    }
}
