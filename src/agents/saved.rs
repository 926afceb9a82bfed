//! Serialises the state of a vendor's decoder or journal, whose type only that vendor knows.

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_bytes::{ByteBuf, Bytes};

use super::{Agent, Decoder, Journal, vendor};
use crate::domain::session::event::Subagent;

/// Every type that derives serde's traits has this.
pub trait SavedState {
    fn save(&self) -> Result<Vec<u8>, rmp_serde::encode::Error>;

    fn restore(&mut self, bytes: &[u8]) -> Result<(), rmp_serde::decode::Error>;
}

impl<T: Serialize + DeserializeOwned> SavedState for T {
    fn save(&self) -> Result<Vec<u8>, rmp_serde::encode::Error> {
        rmp_serde::to_vec(self)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<(), rmp_serde::decode::Error> {
        rmp_serde::from_slice(bytes).map(|state| *self = state)
    }
}

/// The arguments from which a vendor makes an object in its first state.
pub trait Origin: Serialize + DeserializeOwned {
    type Object: SavedState + ?Sized;

    fn create(&self) -> Option<Box<Self::Object>>;
}

#[derive(Serialize, Deserialize)]
pub struct DecoderOf(Agent, PathBuf);

impl Origin for DecoderOf {
    type Object = dyn Decoder;

    fn create(&self) -> Option<Box<dyn Decoder>> {
        Some(vendor(self.0).decoder(&self.1))
    }
}

/// The agent, the session's transcript, and the task that writes the journal.
#[derive(Serialize, Deserialize)]
pub struct JournalOf(pub Agent, pub PathBuf, pub Subagent);

impl Origin for JournalOf {
    type Object = dyn Journal;

    fn create(&self) -> Option<Box<dyn Journal>> {
        vendor(self.0).journal(&self.1, &self.2)
    }
}

/// A vendor's object that is serialised as its origin and its state.
pub struct Saved<O: Origin> {
    origin: O,
    object: Box<O::Object>,
}

impl<O: Origin> Saved<O> {
    pub fn new(origin: O) -> Option<Self> {
        Some(Self { object: origin.create()?, origin })
    }
}

impl Saved<DecoderOf> {
    pub fn decoder(agent: Agent, transcript: PathBuf) -> Self {
        Self { object: vendor(agent).decoder(&transcript), origin: DecoderOf(agent, transcript) }
    }
}

impl<O: Origin> Deref for Saved<O> {
    type Target = O::Object;

    fn deref(&self) -> &O::Object {
        &self.object
    }
}

impl<O: Origin> DerefMut for Saved<O> {
    fn deref_mut(&mut self) -> &mut O::Object {
        &mut self.object
    }
}

impl<O: Origin> Serialize for Saved<O> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let state = SavedState::save(&*self.object).map_err(ser::Error::custom)?;
        (&self.origin, Bytes::new(&state)).serialize(serializer)
    }
}

impl<'de, O: Origin> Deserialize<'de> for Saved<O> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (origin, state) = <(O, ByteBuf)>::deserialize(deserializer)?;
        let mut saved = Self::new(origin).ok_or_else(|| de::Error::custom("the agent has no such object"))?;
        SavedState::restore(&mut *saved.object, &state).map_err(de::Error::custom)?;
        Ok(saved)
    }
}
