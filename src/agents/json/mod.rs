//! A lazy, lenient reader for the JSON that the agents write.
//!
//! Values are decoded only when asked for, and a missing field reads like one of the wrong type.
//! Derived structs would reject legal text that the agents do write, such as half a surrogate pair.

mod scan;

use std::borrow::Cow;

use chrono::DateTime;
use serde::de::{self, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::domain::Time;
use scan::Member;

/// How many nested levels a record's scan indexes. It is enough for a tool's input within a message.
const RECORD_DEPTH: u8 = 4;

#[derive(Clone, Copy, Debug, Default)]
pub struct Json<'a> {
    raw: &'a str,
    /// The nested members, if the scan of a [`Record`] has indexed them. Otherwise empty.
    members: &'a [Member<'a>],
}

/// A JSON object. Its fields come from its own scan (`own`) or from the scan of a [`Record`] (`listed`).
#[derive(Debug, Default)]
pub struct Object<'a> {
    own: Vec<Member<'a>>,
    listed: &'a [Member<'a>],
}

/// A JSON object that is scanned once, together with the values nested in it.
pub struct Record<'a>(Vec<Member<'a>>);

impl<'a> Record<'a> {
    /// Scans the object that `text` starts with, and returns it with its end offset.
    pub fn leading(text: &'a str) -> Option<(Self, usize)> {
        let scanned = [RECORD_DEPTH, 0].into_iter().find_map(|depth| scan::members(text, b'{', depth));
        scanned.map(|(members, end)| (Self(members), end))
    }

    pub fn fields(&self) -> Object<'_> {
        Object { own: Vec::new(), listed: &self.0 }
    }
}

/// The top-level members of `listed`, in reverse order.
fn outermost<'a>(mut listed: &'a [Member<'a>]) -> impl Iterator<Item = (&'a Member<'a>, Json<'a>)> {
    std::iter::from_fn(move || {
        let (member, earlier) = listed.split_last()?;
        let members;
        (listed, members) = earlier.split_at(earlier.len() - member.within);
        Some((member, Json { raw: member.value, members }))
    })
}

/// Compares the first byte separately, which avoids a call to `memcmp` for most names.
#[inline(always)]
fn is_named(member: &Member<'_>, key: &str) -> bool {
    match member.name.as_bytes() {
        [_, name @ .., _] if member.is_name_plain => {
            name.len() == key.len() && name.first() == key.as_bytes().first() && name == key.as_bytes()
        }
        _ => name_of(member) == key,
    }
}

#[inline(never)]
fn name_of<'a>(member: &Member<'a>) -> Cow<'a, str> {
    Json::of(member.name).text().unwrap_or_default()
}

impl<'a> Object<'a> {
    /// The result is empty if `text` is not a JSON object.
    pub fn of(text: &'a str) -> Self {
        Self::alone(text).unwrap_or_default()
    }

    /// Like [`Self::of`], but ignores whatever follows the object.
    pub fn leading(text: &'a str) -> Self {
        let scanned = scan::members(text.trim_start_matches('\u{feff}'), b'{', 0);
        scanned.map(|(own, _)| Self { own, listed: &[] }).unwrap_or_default()
    }

    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        let fault = || serde_json::from_str::<IgnoredAny>(text.trim_start_matches('\u{feff}')).err();
        Self::alone(text).ok_or_else(|| fault().unwrap_or_else(|| de::Error::custom("expected an object")))
    }

    /// Parses an array of objects.
    pub fn list(text: &'a str) -> Option<Vec<Self>> {
        scan::members(text, b'[', 0).map(|(items, _)| items.iter().map(|item| Self::of(item.value)).collect())
    }

    fn alone(text: &'a str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let (own, end) = scan::members(text, b'{', 0)?;
        (scan::skip_whitespace(text.as_bytes(), end) == text.len()).then_some(Self { own, listed: &[] })
    }

    pub fn get(&self, key: &str) -> Json<'a> {
        let own =
            || self.own.iter().rfind(|member| is_named(member, key)).map(|member| Json::of(member.value));
        let listed = outermost(self.listed).find(|(member, _)| is_named(member, key));
        listed.map(|(_, value)| value).or_else(own).unwrap_or_default()
    }

    /// The text of a field, or an empty string if the field is missing or is not a string.
    pub fn str(&self, key: &str) -> Cow<'a, str> {
        self.get(key).text().unwrap_or_default()
    }

    /// The text of a field, unless it is empty.
    pub fn string(&self, key: &str) -> Option<String> {
        self.get(key).string()
    }

    pub fn object(&self, key: &str) -> Self {
        self.get(key).object()
    }

    /// Every field that is not null or in `named`, with its value as readable text.
    pub fn others(&self, named: &[&str]) -> Vec<(String, String)> {
        let others = self.entries().filter(|(name, value)| value.exists() && !named.contains(&&**name));
        others
            .map(|(name, value)| (name.into_owned(), value.text().unwrap_or(value.raw().into()).into_owned()))
            .collect()
    }

    pub fn entries(&self) -> impl Iterator<Item = (Cow<'_, str>, Json<'a>)> {
        let listed = Vec::from_iter(outermost(self.listed)).into_iter().rev();
        let own = self.own.iter().map(|member| (member, Json::of(member.value)));
        listed.chain(own).map(|(member, value)| (name_of(member), value))
    }
}

impl<'a> Json<'a> {
    fn of(raw: &'a str) -> Self {
        Self { raw, members: &[] }
    }

    /// The value's source text, with escapes not decoded.
    pub fn raw(self) -> &'a str {
        self.raw
    }

    pub fn exists(self) -> bool {
        !matches!(self.raw, "" | "null")
    }

    pub fn is_true(self) -> bool {
        self.raw == "true"
    }

    pub fn bool(self) -> Option<bool> {
        self.raw.parse().ok()
    }

    pub fn float(self) -> Option<f64> {
        self.raw.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// A non-negative integer, capped far above any real count so that sums cannot overflow.
    pub fn count(self) -> Option<u64> {
        self.float().filter(|number| *number >= 0.0).map(|number| (number as u64).min(1 << 53))
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.raw.strip_prefix('"')?.strip_suffix('"')?;
        if inner.bytes().fold(true, |is_plain, byte| is_plain & (byte != b'\\')) {
            return Some(Cow::Borrowed(inner));
        }
        // serde_json accepts unpaired surrogates only in a string that is read as bytes.
        let Ok(bytes) = serde_json::from_str::<ByteBuf>(self.raw) else { return Some(inner.into()) };
        let text = simdutf8::basic::from_utf8(&bytes)
            .map_or_else(|_| String::from_utf8_lossy(&bytes), Cow::Borrowed);
        Some(text.into_owned().into())
    }

    pub fn string(self) -> Option<String> {
        self.text().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    pub fn time(self) -> Option<Time> {
        DateTime::parse_from_rfc3339(&self.text()?).ok().map(|time| time.to_utc())
    }

    pub fn epoch_millis(self) -> Option<Time> {
        DateTime::from_timestamp_millis(i64::try_from(self.count()?).ok()?)
    }

    pub fn epoch_seconds(self) -> Option<Time> {
        DateTime::from_timestamp(i64::try_from(self.count()?).ok()?, 0)
    }

    pub fn object(self) -> Object<'a> {
        match self.members {
            _ if !self.raw.starts_with('{') => Object::default(),
            [] => Object::of(self.raw),
            listed => Object { own: Vec::new(), listed },
        }
    }

    pub fn items(self) -> impl DoubleEndedIterator<Item = Json<'a>> {
        let last_first: Vec<Self> = match self.members {
            _ if !self.raw.starts_with('[') => Vec::new(),
            [] => {
                let (items, _) = scan::members(self.raw, b'[', 0).unwrap_or_default();
                items.iter().rev().map(|item| Self::of(item.value)).collect()
            }
            listed => outermost(listed).map(|(_, item)| item).collect(),
        };
        last_first.into_iter().rev()
    }

    /// The approximate length of [`Self::prose`], found without decoding. An image counts as zero.
    pub fn prose_length(self) -> u64 {
        let of_blocks = || self.items().map(|block| block.object().get("text").raw.len()).sum();
        (if self.raw.starts_with('"') { self.raw.len() } else { of_blocks() }) as u64
    }

    /// A string, or the `text` of a list of content blocks, because agents write messages in both forms.
    pub fn prose(self) -> String {
        let blocks = || {
            self.items().filter_map(|block| block.object().get("text").text()).collect::<Vec<_>>().join("\n")
        };
        self.text().map_or_else(blocks, Cow::into_owned)
    }
}

/// Detects changes in a field that every record repeats.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Latest(String);

impl Latest {
    pub fn changed(&mut self, value: Json<'_>) -> Option<String> {
        if value.raw == self.0 {
            return None;
        }
        value.string().inspect(|_| value.raw.clone_into(&mut self.0))
    }
}

/// The text between `<name>` and the last `</name>`. Agents wrap their own messages in such tags.
pub fn tagged<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    rest.rsplit_once(&format!("</{name}>")).map(|(inner, _)| inner.trim())
}
