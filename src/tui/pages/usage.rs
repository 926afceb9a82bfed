//! The Usage page: quotas with their rate of use, and the repositories and sessions that used the most tokens.

use std::collections::BTreeMap;

use chrono::{DateTime, FixedOffset};

use crate::config::theme::Role;
use crate::domain::Time;
use crate::domain::file_kinds::name_of;
use crate::domain::history::Spend;
use crate::domain::identity::Agent;
use crate::domain::session::quota::Quota;
use crate::domain::snapshot::Snapshot;
use crate::text::units::{elapsed, thousands};
use crate::tui::widgets::{Row, meter};

const LISTED: usize = 8;

/// The agent's name, or the name of its home folder if the agent has several accounts.
pub fn label(quota: &Quota, all: &[Quota]) -> String {
    let home = &quota.home;
    let is_alike = |other: &&Quota| other.home.agent == home.agent && other.home.machine == home.machine;
    home.machine.qualify(&match all.iter().filter(is_alike).count() {
        1 => home.agent.name().to_owned(),
        _ => name_of(&home.path).trim_start_matches('.').to_owned(),
    })
}

pub fn lines(snapshot: &Snapshot, spending: &[Spend], now: DateTime<FixedOffset>) -> Vec<String> {
    rows(snapshot, spending, now, 100, str::to_uppercase).iter().map(Row::plain).collect()
}

/// `case` spells the headings, which commands print in capitals.
pub(crate) fn rows(
    snapshot: &Snapshot,
    spending: &[Spend],
    now: DateTime<FixedOffset>,
    cells: usize,
    case: fn(&str) -> String,
) -> Vec<Row> {
    let clock = |time: Time| time.with_timezone(now.offset()).format("%a %H:%M").to_string();
    let mut rows = vec![Row::of(case("Quota"), Role::Muted)];
    for quota in &snapshot.quotas {
        for window in &quota.windows {
            let name = format!("{} {}", label(quota, &snapshot.quotas), window.name());
            let lead = Row::default().cell(name, 14, Role::Base);
            if !window.is_current(now.to_utc()) {
                rows.push(lead.text("has reset since the last update", Role::Muted));
                continue;
            }
            let end = quota.as_of.and_then(|as_of| window.runs_out(as_of));
            let role = if end.is_some() { Role::Attention } else { Role::Meter };
            let lead = lead
                .then(meter::bar(window.used_percent / 100.0, None, 10, role))
                .text(format!("{:>4.0}%  ", window.used_percent), Role::Base);
            let reset = window.resets_at.map(|reset| format!("resets {}", clock(reset)));
            let pace = end.map(|end| format!(" · at this pace, out {}", clock(end)));
            let age = quota.age(now.to_utc()).map(|age| format!(" · {} old", elapsed(age)));
            let [reset, pace, age] = [reset, pace, age].map(Option::unwrap_or_default);
            let row = Row::of(reset, Role::Muted).text(pace, Role::Attention).text(age, Role::Muted);
            rows.extend(row.hanging(&lead, cells));
        }
    }
    for agent in
        Agent::ALL.into_iter().filter(|agent| snapshot.quotas.iter().all(|quota| quota.home.agent != *agent))
    {
        let Some(timing) = agent.profile().quota_timing else { continue };
        let why = format!("not known yet. The quota appears {timing}");
        let lead = Row::default().cell(agent.name(), 14, Role::Base);
        rows.extend(Row::of(why, Role::Muted).hanging(&lead, cells));
    }
    let mut projects = BTreeMap::<String, (u64, u64)>::new();
    for spend in spending {
        let sums = projects.entry(spend.session.place.project()).or_default();
        *sums = (sums.0.saturating_add(spend.week), sums.1.saturating_add(spend.five_hours));
    }
    let mut projects: Vec<_> = projects.into_iter().collect();
    projects.sort_by_key(|(_, sums)| std::cmp::Reverse(*sums));
    let session = |Spend { session, week, five_hours, .. }: &Spend| {
        let (project, agent) = (session.place.project(), session.key.home.agent.name());
        (format!("{project} · {} ({agent})", session.title), (*week, *five_hours))
    };
    let line = |name: &str, [recent, week]: [String; 2], role| {
        Row::of(name, role).spread(Row::of(format!("{recent:>13}{week:>13}"), role), cells.min(100))
    };
    let sessions = spending.iter().map(session).collect();
    for (heading, list) in [("Tokens by repository", projects), ("Tokens by session", sessions)] {
        rows.extend([Row::default(), line(&case(heading), ["5 hours", "7 days"].map(case), Role::Muted)]);
        for (name, (week, recent)) in list.into_iter().take(LISTED) {
            rows.push(line(&name, [recent, week].map(thousands), Role::Base));
        }
    }
    let has_hosts = snapshot.hosts.iter().any(|host| host.is_connected());
    let machines = if has_hosts { "the connected machines" } else { "this machine" };
    rows.extend([
        Row::default(),
        Row::of(format!("Input and output tokens on {machines}, not counting cache reads."), Role::Muted),
    ]);
    rows
}
