//! Finds where JSON values end. Most of a transcript is long strings that are never read, so strings are
//! skipped one SIMD block at a time, and their escapes are not validated.
//!
//! No library fits: sonic-rs's lazy API makes a whole read 1.6× slower, and its DOM drops the source text that decoders use.

use wide::u8x32;

const BLOCK: usize = 32;
/// A scan that would list more nested members than this fails, so that its memory is bounded.
const NESTED: usize = 4096;

/// A field of an object, or an item of an array (with an empty name). `name` and `value` are raw source text.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub name: &'a str,
    pub is_name_plain: bool,
    pub value: &'a str,
    /// How many of the members listed just before this one are nested in its value.
    pub within: usize,
}

/// The first offset from `at` that is not white space.
pub fn skip_whitespace(text: &[u8], mut at: usize) -> usize {
    while matches!(text.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

/// Loads the block at `at`. Past the end of the text it is padded with zeros, which stop the scan of a string.
#[inline(always)]
fn block(text: &[u8], at: usize) -> u8x32 {
    #[cold]
    fn padded(rest: &[u8]) -> [u8; BLOCK] {
        let mut bytes = [0; BLOCK];
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    }
    u8x32::from_array(text[at..].first_chunk().copied().unwrap_or_else(|| padded(&text[at..])))
}

/// The first offset from `at` of a control character, or of a byte that `stops` selects in its block.
#[inline(always)]
fn first(text: &[u8], mut at: usize, stops: impl Fn(u8x32, usize) -> u8x32) -> usize {
    loop {
        let bytes = block(text, at);
        match (stops(bytes, at) | bytes.simd_le(u8x32::splat(0x1f))).to_bitmask() {
            0 => at += BLOCK,
            found => return at + found.trailing_zeros() as usize,
        }
    }
}

#[inline(always)]
fn is(bytes: u8x32, byte: u8) -> u8x32 {
    bytes.simd_eq(u8x32::splat(byte))
}

/// Returns the offset after the string at `at`, and whether it has no escapes. The scanners below also return ends.
#[inline(always)]
fn string(text: &[u8], at: usize) -> Option<(usize, bool)> {
    (*text.get(at)? == b'"').then_some(())?;
    let stop = first(text, at + 1, |bytes, _| is(bytes, b'"') | is(bytes, b'\\'));
    match *text.get(stop)? {
        b'"' => Some((stop + 1, true)),
        b'\\' => Some((after_escape(text, stop + 1)?, false)),
        _ => None,
    }
}

fn after_escape(text: &[u8], mut at: usize) -> Option<usize> {
    let may_close = |bytes, at: usize| {
        is(bytes, b'"') & (!is(block(text, at - 1), b'\\') | is(block(text, at - 2), b'\\'))
    };
    loop {
        at = first(text, at, may_close);
        (*text.get(at)? == b'"').then_some(())?;
        if text[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0 {
            return Some(at + 1);
        }
        at += 1;
    }
}

fn scalar(text: &[u8], at: usize) -> Option<usize> {
    let length = text[at..]
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.'))
        .count();
    let is_valid = match &text[at..at + length] {
        b"true" | b"false" | b"null" => true,
        number @ [b'-' | b'0'..=b'9', ..] => {
            number.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'))
        }
        _ => false,
    };
    is_valid.then_some(at + length)
}

/// The start of a field's value, given the end of its name.
fn after_colon(text: &[u8], at: usize) -> Option<usize> {
    let colon = skip_whitespace(text, at);
    (*text.get(colon)? == b':').then(|| skip_whitespace(text, colon + 1))
}

fn after_name(text: &[u8], at: usize) -> Option<usize> {
    after_colon(text, string(text, at)?.0)
}

/// Skips one value and returns its end. It does not recurse, because the input may be nested to any depth.
fn skip_value(text: &[u8], mut at: usize) -> Option<usize> {
    let mut closers = Vec::new();
    loop {
        at = match *text.get(at)? {
            b'"' => string(text, at)?.0,
            opener @ (b'{' | b'[') => {
                let (closer, first) = (opener + 2, skip_whitespace(text, at + 1));
                if *text.get(first)? != closer {
                    closers.push(closer);
                    at = if closer == b'}' { after_name(text, first)? } else { first };
                    continue;
                }
                first + 1
            }
            _ => scalar(text, at)?,
        };
        loop {
            let Some(&closer) = closers.last() else { return Some(at) };
            let mark = skip_whitespace(text, at);
            match *text.get(mark)? {
                b',' if closer == b'}' => break at = after_name(text, skip_whitespace(text, mark + 1))?,
                b',' => break at = skip_whitespace(text, mark + 1),
                other if other == closer => at = mark + 1,
                _ => return None,
            }
            closers.pop();
        }
    }
}

/// Lists the members of the object or array at `start`, and `depth` levels below. Children precede their parent.
fn list<'a>(
    text: &'a str,
    start: usize,
    depth: u8,
    limit: usize,
    found: &mut Vec<Member<'a>>,
) -> Option<usize> {
    let bytes = text.as_bytes();
    let (closer, mut at) = (bytes[start] + 2, skip_whitespace(bytes, start + 1));
    if *bytes.get(at)? == closer {
        return Some(at + 1);
    }
    while found.len() < limit {
        let (named, is_name_plain) = if closer == b'}' { string(bytes, at)? } else { (at, true) };
        let (start, before) = (if closer == b'}' { after_colon(bytes, named)? } else { at }, found.len());
        let end = match *bytes.get(start)? {
            b'"' => string(bytes, start)?.0,
            b'{' | b'[' if depth > 0 => list(text, start, depth - 1, NESTED, found)?,
            b'{' | b'[' => skip_value(bytes, start)?,
            _ => scalar(bytes, start)?,
        };
        found.push(Member {
            name: &text[at..named],
            is_name_plain,
            value: &text[start..end],
            within: found.len() - before,
        });
        let mark = skip_whitespace(bytes, end);
        match *bytes.get(mark)? {
            b',' => at = skip_whitespace(bytes, mark + 1),
            other => return (other == closer).then_some(mark + 1),
        }
    }
    None
}

/// The members and the end offset of the object or array that `text` starts with.
pub fn members(text: &str, opener: u8, depth: u8) -> Option<(Vec<Member<'_>>, usize)> {
    let start = skip_whitespace(text.as_bytes(), 0);
    (*text.as_bytes().get(start)? == opener).then_some(())?;
    let mut found = Vec::with_capacity(16 << depth.min(2));
    list(text, start, depth, usize::MAX, &mut found).map(|end| (found, end))
}
