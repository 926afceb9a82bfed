//! Works out the size and use of Claude Code's context window. The transcript seldom states the size.

use crate::agents::json::Object;
use crate::domain::session::context::{Context, Limits, Usage};

const SHORT: u64 = 200_000;
const LONG: u64 = 1_000_000;
/// Claude Code compacts when this many tokens of the window are left.
const RESERVE: u64 = 33_000;
/// A percentage override of the compaction threshold applies to the window minus this many tokens.
const OUTPUT_RESERVE: u64 = 20_000;
/// The suffix of a model id that selects the long context window.
pub const LONG_SUFFIX: &str = "[1m]";
/// The first version of Claude that has the long window without that suffix.
const FIRST_LONG: (u32, u32) = (4, 7);
/// A model id or alias that has none of these words is not one of Claude's.
const FAMILIES: [&str; 5] = ["claude", "opus", "sonnet", "haiku", "fable"];

pub fn meter(usage: &Usage, limits: &Limits) -> Context {
    let (window, window_known) = window(usage, limits);
    let usual = window.saturating_sub(RESERVE);
    let by_percent =
        limits.compact_at_percent.map(|percent| window.saturating_sub(OUTPUT_RESERVE) * percent / 100);
    let compacts_at = (!limits.never_compacts).then(|| by_percent.map_or(usual, |early| early.min(usual)));
    Context { used: usage.used, window, window_known, compacts_at, baseline: 0 }
}

fn window(usage: &Usage, limits: &Limits) -> (u64, bool) {
    let model = usage.model.as_deref().unwrap_or_default();
    let holds = |window: &u64| *window >= usage.peak;
    let given = match () {
        () if limits.model_window.is_some() => limits.model_window,
        () if limits.unknown_model_window.is_some() && is_foreign(model) => limits.unknown_model_window,
        () if limits.short_context_only => Some(SHORT),
        () if model.ends_with(LONG_SUFFIX) => Some(LONG),
        () => None,
    };
    let (full, full_known) =
        given.filter(holds).map_or_else(|| (guess(model, usage), false), |window| (window, true));
    let own = limits
        .window_by_model
        .iter()
        .rfind(|(name, _)| model == name || model.strip_suffix(LONG_SUFFIX) == Some(name));
    // A reduced window is kept even if usage exceeds it: one long turn can overshoot, as the model's own is larger.
    let shrunk = own.map(|(_, window)| *window).or(limits.window).filter(|window| *window <= full);
    match (shrunk, usage.stated_window.filter(holds)) {
        (Some(window), _) | (None, Some(window)) => (window, true),
        (None, None) => (full, full_known),
    }
}

/// Guesses the window of the model named in the settings.
pub fn guessed_window(model: Option<&str>) -> u64 {
    model.filter(|model| !model.ends_with(LONG_SUFFIX)).map_or(LONG, |model| guess(model, &Usage::default()))
}

/// Claude Code assumes the long window for every model but the older versions of Claude.
fn guess(model: &str, usage: &Usage) -> u64 {
    let is_old = version(model).is_some_and(|version| version < FIRST_LONG);
    let compacted_early = usage.compacted_at.is_some_and(|tokens| tokens <= SHORT);
    if usage.peak <= SHORT && (is_old || compacted_early) { SHORT } else { LONG.max(usage.peak) }
}

/// The version in an id such as `claude-3-5-sonnet`, `us.anthropic.claude-opus-4-7-v1:0` or `claude-opus-4@20250514`.
fn version(model: &str) -> Option<(u32, u32)> {
    let (_, name) = model.rsplit_once("claude")?;
    // A longer number is a date.
    let number = |word: &str| word.parse().ok().filter(|_| word.len() <= 2);
    let mut numbers =
        name.split(|c: char| !c.is_ascii_alphanumeric()).map(number).skip_while(Option::is_none);
    Some((numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}

fn is_foreign(model: &str) -> bool {
    !model.is_empty()
        && !model.ends_with(LONG_SUFFIX)
        && !FAMILIES.iter().any(|family| model.contains(family))
}

/// Tokens in the context, from an API response's `usage`.
pub fn used(usage: &Object<'_>) -> Option<u64> {
    // If there are iterations, the top-level counts are their sum, so the last iteration is used instead.
    let last =
        usage.get("iterations").items().map(|item| item.object()).rfind(|item| item.str("type") == "message");
    let usage = last.as_ref().unwrap_or(usage);
    let parts = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    Some(parts.iter().filter_map(|part| usage.get(part).count()).sum()).filter(|sum| *sum > 0)
}

/// The tokens in a `usage`, not counting cache reads.
pub fn fresh_tokens(usage: &Object<'_>) -> u64 {
    let parts = ["input_tokens", "cache_creation_input_tokens", "output_tokens"];
    parts.iter().filter_map(|part| usage.get(part).count()).sum()
}

/// A positive count written as `200000`, `200k` or `1m`.
pub fn tokens(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let scaled = [("k", 1e3), ("m", 1e6), ("", 1.0)]
        .into_iter()
        .find_map(|(unit, scale)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * scale));
    scaled.filter(|count| (1.0..1e12).contains(count)).map(|count| count as u64)
}
