//! For `#[serde(with)]` on times that occur in large numbers. A binary format gets two integers, which are read many
//! times faster than text. JSON keeps the usual text.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Time;

/// A time, or an optional one.
pub trait Compact: Sized {
    type Integers: Serialize + for<'de> Deserialize<'de>;

    fn to_integers(&self) -> Self::Integers;

    fn from_integers(integers: Self::Integers) -> Option<Self>;
}

impl Compact for Time {
    type Integers = (i64, u32);

    fn to_integers(&self) -> (i64, u32) {
        (self.timestamp(), self.timestamp_subsec_nanos())
    }

    fn from_integers((seconds, nanoseconds): (i64, u32)) -> Option<Self> {
        Self::from_timestamp(seconds, nanoseconds)
    }
}

impl Compact for Option<Time> {
    type Integers = Option<(i64, u32)>;

    fn to_integers(&self) -> Self::Integers {
        self.as_ref().map(Time::to_integers)
    }

    fn from_integers(integers: Self::Integers) -> Option<Self> {
        integers.map_or(Some(None), |integers| Time::from_integers(integers).map(Some))
    }
}

pub fn serialize<T: Compact + Serialize, S: Serializer>(time: &T, serializer: S) -> Result<S::Ok, S::Error> {
    match serializer.is_human_readable() {
        true => time.serialize(serializer),
        false => time.to_integers().serialize(serializer),
    }
}

pub fn deserialize<'de, T: Compact + Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    if deserializer.is_human_readable() {
        return T::deserialize(deserializer);
    }
    T::from_integers(Deserialize::deserialize(deserializer)?)
        .ok_or_else(|| serde::de::Error::custom("no such time"))
}
