//! Sends alerts for new decisions and warnings. Each is sent once, even if several ostler processes are running.

pub mod redaction;

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat;
use std::sync::Arc;
use std::time::Duration;

use chrono::Local;

use super::sessions::user_location::UserLocation;
use super::{Context, Done, Effect, RunMode, Task};
use crate::domain::identity::digest;
use crate::domain::inbox::alert::{Burst, Channel, Crossing, Schedule, Topic};
use crate::domain::inbox::decision::{Decision, DecisionId};
use crate::domain::machine::Machine;
use crate::domain::problem::Problem;
use crate::domain::snapshot::Snapshot;
use crate::protocol::{Alert, Update};
use crate::system::notify;
use crate::system::run;
use crate::terminals::Server;
use crate::text::units::thousands;
use redaction::Outgoing;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Alerts {
    /// The names of the budget and quota alerts that this process has already handled.
    alerted: BTreeSet<String>,
    /// The decisions, quotas and budget crossings of other machines, which are alerted here like this machine's own.
    pub on_hosts: Arc<Snapshot>,
    schedule: Schedule,
    faults: BTreeMap<Channel, String>,
}

impl Alerts {
    pub fn on_alerted(&mut self, channel: Channel, fault: Option<String>) {
        self.faults.remove(&channel);
        self.faults.extend(fault.map(|fault| (channel, fault)));
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.faults.iter().map(|(channel, fault)| Problem::new(format!("alerts.{}", channel.name()), fault))
    }

    pub fn alert(&mut self, cx: &mut Context, snapshot: &Snapshot, effects: &mut Vec<Effect>) {
        let (now, on_hosts) = (cx.now, Arc::clone(&self.on_hosts));
        let decisions = snapshot.decisions.iter().chain(&on_hosts.decisions).map(|decision| &**decision);
        let clock = now.with_timezone(&Local).time();
        let rules = cx.config.alerts.rules.clone();
        let bursts = self.schedule.due(decisions, &rules, (now, clock), |session| {
            let location = cx.locate_user(session, effects)?;
            // With no pane to check, a dialog may be a menu that the user opened, so assume they are there.
            let has_dialog = cx.sessions.get(session).is_some_and(|tracked| tracked.has_dialog());
            Some(if has_dialog { location == UserLocation::Unknown } else { location.is_looking() })
        });
        effects.extend(self.schedule.next(now).map(Effect::WakeAt));
        if !cx.config.alerts.rules.is_quiet(clock) {
            for Crossing { id, machine, file, chars, limit } in
                snapshot.crossings.iter().chain(&on_hosts.crossings)
            {
                let [size, limit] = [*chars, *limit].map(thousands);
                let (name, body) =
                    (machine.qualify(&format!("budget {id}")), format!("{size} of {limit} characters"));
                self.send_warning(cx, Topic::Budget, name, (machine, file, body), effects);
            }
            let recent =
                snapshot.quotas.iter().chain(&on_hosts.quotas).filter(|quota| quota.age(now).is_none());
            for (quota, (window, end)) in recent.flat_map(|quota| repeat(quota).zip(quota.shortfalls(now))) {
                // Reports of one reset time can differ by a few seconds, so round it to 15 minutes.
                let reset = window.resets_at.map_or(0, |reset| (reset.timestamp() + 450) / 900);
                let name = format!("quota {} {} {reset}", quota.home.path.display(), window.minutes);
                let until = end.with_timezone(&Local).format("%A %H:%M");
                let body =
                    format!("{:.0}% used, and at this pace it lasts until {until}", window.used_percent);
                let subject = format!("{}'s {} quota", quota.home.agent.product(), window.name());
                self.send_warning(cx, Topic::Quota, name, (&quota.home.machine, &subject, body), effects);
            }
        }
        if bursts.is_empty() {
            return;
        }
        for channel in channels(cx) {
            let mut alerts = Vec::new();
            for burst in &bursts {
                match (channel, &claim_alerts(cx, burst, channel)[..]) {
                    (Channel::Print, all) => alerts.extend(all.iter().map(|decision| (*decision, 0))),
                    (_, [first, others @ ..]) if !burst.is_repeat => alerts.push((*first, others.len())),
                    _ => {}
                }
            }
            alerts.truncate(if channel == Channel::Bell { 1 } else { usize::MAX });
            effects.extend(alerts.into_iter().map(|(decision, more)| {
                let own = if decision.session.machine().is_local() { snapshot } else { &on_hosts };
                let project = own.project(&decision.session);
                deliver(cx, channel, Outgoing::of_decision(decision, &project, more))
            }));
        }
    }

    /// Sends an alert that is not about a decision, once for each `name`.
    fn send_warning(
        &mut self,
        cx: &mut Context,
        topic: Topic,
        name: String,
        (machine, subject, body): (&Machine, &str, String),
        effects: &mut Vec<Effect>,
    ) {
        let id = DecisionId(digest(&name)[..12].to_owned());
        if !self.alerted.insert(name) {
            return;
        }
        let outgoing = Outgoing::of_warning(id.clone(), topic, machine, subject, &body, cx.now);
        for channel in channels(cx) {
            if cx.config.alerts.rules.wants(channel, topic)
                && cx.store.write_if_healthy(|store| store.claim_alerts(&[&id], channel, 0, cx.now))
                    == Some(vec![true])
            {
                effects.push(deliver(cx, channel, outgoing.clone()));
            }
        }
    }
}

fn has_terminal(cx: &Context) -> bool {
    matches!(cx.mode, RunMode::Dashboard | RunMode::Watch { has_terminal: true })
}

fn channels(cx: &Context) -> Vec<Channel> {
    let has_terminal = has_terminal(cx);
    let usable = [
        (Channel::Bell, has_terminal),
        (Channel::Notify, has_terminal || notifier(cx).is_some()),
        (Channel::Command, !cx.config.alerts.command.is_empty()),
        (Channel::Print, matches!(cx.mode, RunMode::Watch { .. })),
    ];
    usable.into_iter().filter(|(_, is_usable)| *is_usable).map(|(channel, _)| channel).collect()
}

fn notifier(cx: &Context) -> Option<&'static str> {
    cx.config.terminal_info.has_desktop.then(notify::desktop_notifier)?
}

/// Returns the decisions that this process should alert. If the store fails, it risks a duplicate alert.
fn claim_alerts<'a>(cx: &mut Context, burst: &Burst<'a>, channel: Channel) -> Vec<&'a Decision> {
    let mut wanted = burst.decisions.clone();
    wanted.retain(|decision| cx.config.alerts.rules.wants(channel, Topic::of(decision)));
    let ids: Vec<_> = wanted.iter().map(|decision| &decision.id).collect();
    if !ids.is_empty()
        && let Some(won) =
            cx.store.write_if_healthy(|store| store.claim_alerts(&ids, channel, burst.round, cx.now))
    {
        let mut won = won.into_iter();
        wanted.retain(|_| won.next() == Some(true));
    }
    wanted
}

fn deliver(cx: &Context, channel: Channel, outgoing: Outgoing) -> Effect {
    let alert = |alert| Effect::Update(Update::Alert(alert));
    match channel {
        Channel::Bell => alert(Alert::Escape("\x07".to_owned())),
        Channel::Print => alert(Alert::Line { text: outgoing.line(), document: outgoing.document().clone() }),
        Channel::Notify => cx.job(Task::Notify(outgoing)),
        Channel::Command => cx.job(Task::RunAlertCommand(outgoing)),
    }
}

pub fn run_command(cx: &Context, outgoing: &Outgoing) -> Done {
    let input = format!("{}\n", outgoing.document());
    let result = run::output(&mut run::command(&cx.config.alerts.command), input.as_bytes(), COMMAND_TIMEOUT);
    let fault = result.err().map(|error| format!("{error:#}"));
    Done::Alerted { channel: Channel::Command, fault, fallback: None }
}

/// Tries the desktop notifier, then the clients of the terminal's server, then this process's own terminal.
pub fn notify(cx: &Context, outgoing: &Outgoing) -> Done {
    let (here, notice, mut fault) = (&cx.config.terminal_info, outgoing.notice(), None);
    let mut succeeds = |result: anyhow::Result<()>| {
        fault = fault.take().or(result.as_ref().err().map(|error| format!("{error:#}")));
        result.is_ok()
    };
    let on_clients = |server: &Server| notice.show_on_clients(server.terminal.clients(&server.socket)?);
    let is_shown = notifier(cx).is_some_and(|notifier| succeeds(notice.show_on_desktop(notifier)))
        || here.server.as_ref().is_some_and(|server| succeeds(on_clients(server)));
    let fallback = (has_terminal(cx) && !is_shown).then(|| Alert::Escape(notice.escape(&here.term)));
    Done::Alerted { channel: Channel::Notify, fault, fallback }
}
