//! The Usage page: quotas with their rate of use, and the repositories and sessions that used the most tokens.

use std::collections::BTreeMap;

use chrono::{DateTime, FixedOffset};

use crate::config::theme::Role;
use crate::domain::Time;
use crate::domain::history::Spend;
use crate::domain::plan::files::name_of;
use crate::domain::session::identity::Agent;
use crate::domain::session::quota::Quota;
use crate::domain::snapshot::Snapshot;
use crate::text::units::{elapsed, thousands};
use crate::tui::widgets::{Row, meter};

const LISTED: usize = 8;

/// The agent's name, or the name of its home folder if the agent has several accounts.
pub fn label(quota: &Quota, all: &[Quota]) -> String {
    match all.iter().filter(|other| other.home.agent == quota.home.agent).count() {
        1 => quota.home.agent.name().to_owned(),
        _ => name_of(&quota.home.path).trim_start_matches('.').to_owned(),
    }
}

pub fn lines(snapshot: &Snapshot, spending: &[Spend], now: DateTime<FixedOffset>) -> Vec<String> {
    rows(snapshot, spending, now, 100).iter().map(Row::plain).collect()
}

pub(crate) fn rows(
    snapshot: &Snapshot,
    spending: &[Spend],
    now: DateTime<FixedOffset>,
    cells: usize,
) -> Vec<Row> {
    let clock = |time: Time| time.with_timezone(now.offset()).format("%a %H:%M").to_string();
    let mut rows = vec![Row::of("QUOTA", Role::Muted)];
    for quota in &snapshot.quotas {
        for window in &quota.windows {
            let lead = Row::default().cell(
                format!("{} {}", label(quota, &snapshot.quotas), window.name()),
                14,
                Role::Base,
            );
            if !window.is_current(now.to_utc()) {
                rows.push(lead.text("has reset since its last figure", Role::Muted));
                continue;
            }
            let end = quota.as_of.and_then(|as_of| window.runs_out(as_of));
            let role = if end.is_some() { Role::Attention } else { Role::Meter };
            let lead = lead
                .then(meter::bar(window.used_percent / 100.0, None, 10, role))
                .text(format!("{:>4.0}%  ", window.used_percent), Role::Base);
            let reset = Row::of(
                window.resets_at.map(|reset| format!("resets {}", clock(reset))).unwrap_or_default(),
                Role::Muted,
            );
            let pace = end.map(|end| format!(" · at this pace, out {}", clock(end))).unwrap_or_default();
            let age =
                quota.age(now.to_utc()).map(|age| format!(" · {} old", elapsed(age))).unwrap_or_default();
            rows.extend(reset.text(pace, Role::Attention).text(age, Role::Muted).hanging(&lead, cells));
        }
    }
    for agent in
        Agent::ALL.into_iter().filter(|agent| snapshot.quotas.iter().all(|quota| quota.home.agent != *agent))
    {
        let why = format!("not known. It comes {}", agent.profile().quota_timing);
        rows.extend(
            Row::of(why, Role::Muted).hanging(&Row::default().cell(agent.name(), 14, Role::Base), cells),
        );
    }
    let mut projects = BTreeMap::<String, (u64, u64)>::new();
    for spend in spending {
        let sums = projects.entry(spend.session.place.project()).or_default();
        *sums = (sums.0 + spend.week, sums.1 + spend.five_hours);
    }
    let mut projects: Vec<_> = projects.into_iter().collect();
    projects.sort_by_key(|(_, sums)| std::cmp::Reverse(*sums));
    let session = |spend: &Spend| {
        (
            format!(
                "{} · {} ({})",
                spend.session.place.project(),
                spend.session.title,
                spend.session.key.home.agent.name()
            ),
            (spend.week, spend.five_hours),
        )
    };
    for (heading, list) in
        [("TOKENS BY REPOSITORY", projects), ("TOKENS BY SESSION", spending.iter().map(session).collect())]
    {
        let line = |name: &str, figures: [String; 2], role| {
            Row::of(name, role)
                .spread(Row::of(format!("{:>13}{:>13}", figures[0], figures[1]), role), cells.min(100))
        };
        rows.extend([Row::default(), line(heading, ["5 HOURS", "7 DAYS"].map(str::to_owned), Role::Muted)]);
        rows.extend(
            list.iter()
                .take(LISTED)
                .map(|(name, (week, recent))| line(name, [*recent, *week].map(thousands), Role::Base)),
        );
    }
    rows.extend([
        Row::default(),
        Row::of("Input and output on this machine, less reads from the cache.", Role::Muted),
    ]);
    rows
}
