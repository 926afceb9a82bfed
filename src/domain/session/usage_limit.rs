//! Recognises a turn that a usage limit stopped, and finds when that limit resets.

use std::fmt::Display;
use std::sync::LazyLock;

use chrono::{DateTime, Datelike, Days, Month, NaiveDate, NaiveTime, TimeDelta, TimeZone};
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::quota::QuotaWindow;
use crate::domain::Time;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

/// The patterns are for lowercase text.
static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"hit your [^.]{0,24}limit|(usage|hour|session|weekly) limit (has been )?reached|out of (extra )?usage",
    )
});
static CLOCK_TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) (?:resets?|try\ again) (?:\ at|\ on)? \s
        (?: (?<month>[a-z]{3})[a-z]* \s (?<day>[0-9]{1,2}) (?:st|nd|rd|th)? ,? \s (?:(?<year>[0-9]{4}) ,? \s)? (?:at\s)? )?
        (?<hour>[0-9]{1,2}) (?: :(?<minute>[0-9]{2}) )? \s? (?<half>[ap]m)",
    )
});
static SPAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9]{1,4}) (day|hour|minute)"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsageLimit {
    /// `None` if the agent does not say.
    pub resets_at: Option<Time>,
}

impl UsageLimit {
    /// `failure` is the agent's error message. An agent gives clock times in its machine's zone, which is that of `at`.
    pub fn of_failure<Zone: TimeZone>(
        failure: &str,
        at: &DateTime<Zone>,
        quota: &[QuotaWindow],
    ) -> Option<Self> {
        let text = failure.to_lowercase();
        if !LIMIT.is_match(&text) {
            return None;
        }
        let spent = quota.iter().filter(|window| window.used_percent >= 100.0);
        let exact = spent.filter_map(|window| window.resets_at).max().filter(|reset| *reset > at.to_utc());
        let stated = || clock_time(&CLOCK_TIME.captures(&text)?, at);
        let epoch = || DateTime::from_timestamp(text.rsplit_once('|')?.1.trim().parse().ok()?, 0);
        let after_span = || Some(at.to_utc() + span(text.split_once("try again in ")?.1)?);
        Some(Self { resets_at: exact.or_else(stated).or_else(epoch).or_else(after_span) })
    }

    pub fn describe<Zone: TimeZone<Offset: Display>>(&self, now: &DateTime<Zone>) -> String {
        match self.resets_at {
            Some(reset) if reset > now.to_utc() => format!("Usage limit; it resets at {}", clock(reset, now)),
            Some(reset) => format!("Usage limit; it was reset at {}", clock(reset, now)),
            None => "Usage limit; the agent does not say when it resets".to_owned(),
        }
    }
}

/// A time in the zone of `now`, with its date unless that is today.
pub fn clock<Zone: TimeZone<Offset: Display>>(time: Time, now: &DateTime<Zone>) -> String {
    let local = time.with_timezone(&now.timezone());
    local
        .format(if local.date_naive() == now.date_naive() { "%H:%M" } else { "%H:%M on %a %-d %b" })
        .to_string()
}

/// The first such time that is not before the failure. Agents leave out the seconds, and a date or year that is near.
fn clock_time<Zone: TimeZone>(found: &Captures<'_>, at: &DateTime<Zone>) -> Option<Time> {
    let number = |name: &str| found.name(name)?.as_str().parse::<u32>().ok();
    let hour = number("hour")? % 12 + if &found["half"] == "pm" { 12 } else { 0 };
    let time = NaiveTime::from_hms_opt(hour, number("minute").unwrap_or(0), 0)?;
    let dates = match found.name("month") {
        Some(month) => {
            let (month, day) = (month.as_str().parse::<Month>().ok()?.number_from_month(), number("day")?);
            let year = number("year").map_or(at.year(), u32::cast_signed);
            [year, year + 1].map(|year| NaiveDate::from_ymd_opt(year, month, day))
        }
        None => [0, 1].map(|days| at.date_naive().checked_add_days(Days::new(days))),
    };
    let in_zone = |date: NaiveDate| at.timezone().from_local_datetime(&date.and_time(time)).latest();
    let mut times = dates.into_iter().flatten().filter_map(in_zone).map(|time| time.to_utc());
    times.find(|time| *time + TimeDelta::minutes(1) > at.to_utc())
}

fn span(text: &str) -> Option<TimeDelta> {
    let part = |found: Captures<'_>| {
        let minutes = match &found[2] {
            "day" => 24 * 60,
            "hour" => 60,
            _ => 1,
        };
        Some(TimeDelta::minutes(found[1].parse::<i64>().ok()? * minutes))
    };
    SPAN.captures_iter(text).filter_map(part).reduce(|sum, part| sum + part)
}
