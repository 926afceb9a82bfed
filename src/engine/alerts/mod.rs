//! Sends alerts for new decisions and warnings. Each is sent once, even if several ostler processes are running.

pub mod outgoing;

use std::time::Duration;

use chrono::Local;
use serde_json::Value;

use super::inbox::dialogs::UserLocation;
use super::{Done, Effect, Engine, RunMode};
use crate::agents::vendor;
use crate::domain::Time;
use crate::domain::alert::{Burst, Channel, Topic};
use crate::domain::decision::{Decision, DecisionId, digest};
use crate::domain::identity::SessionKey;
use crate::domain::snapshot::Snapshot;
use crate::system::notify;
use crate::system::run;
use crate::system::tmux::Server;
use crate::text::units::{thousands, tilde};
use outgoing::Outgoing;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Alert {
    /// An escape sequence to write to the terminal unchanged.
    Escape(String),
    /// An alert for `ostler watch` to print, as text or as JSON.
    Line { text: String, document: Value },
}

impl Engine {
    pub(crate) fn is_in_front(&self, session: &SessionKey) -> bool {
        self.contact(session)
            .ok()
            .and_then(|to| vendor(session.home.agent).pane(&to))
            .is_some_and(|pane| pane.is_in_front())
    }

    fn has_terminal(&self) -> bool {
        matches!(self.mode, RunMode::Dashboard | RunMode::Watch { has_terminal: true })
    }

    fn channels(&self) -> Vec<Channel> {
        let has_terminal = self.has_terminal();
        let usable = [
            (Channel::Bell, has_terminal),
            (Channel::Notify, has_terminal || self.notifier().is_some()),
            (Channel::Command, !self.config.alerts.command.is_empty()),
            (Channel::Print, matches!(self.mode, RunMode::Watch { .. })),
        ];
        usable.into_iter().filter(|(_, is_usable)| *is_usable).map(|(channel, _)| channel).collect()
    }

    fn notifier(&self) -> Option<&'static str> {
        self.config.terminal_info.has_desktop.then(notify::desktop_notifier)?
    }

    pub(crate) fn alert(&mut self, snapshot: &Snapshot, now: Time, effects: &mut Vec<Effect>) {
        let mut schedule = std::mem::take(&mut self.schedule);
        let decisions = snapshot.decisions.iter().map(|decision| &**decision);
        let clock = now.with_timezone(&Local).time();
        let bursts = schedule.due(decisions, &self.config.alerts.rules, (now, clock), |session| {
            // With no pane to check, a dialog may be a menu that the user opened, so assume they are there.
            self.user_location(session)
                .map_or_else(|| self.is_in_front(session), |location| location == UserLocation::Unknown)
        });
        effects.extend(schedule.next(now).map(Effect::WakeAt));
        self.schedule = schedule;
        if !self.config.alerts.rules.is_quiet(clock) {
            for crossing in std::mem::take(&mut self.instructions.crossings) {
                let (path, size) = (
                    tilde(&crossing.path, &self.config.user_home),
                    [crossing.chars, self.config.budgets.file].map(thousands),
                );
                self.send_warning(
                    Topic::Budget,
                    format!("budget {}", crossing.id),
                    (&path, format!("{} of {} characters", size[0], size[1])),
                    now,
                    effects,
                );
            }
            for (quota, (window, end)) in snapshot
                .quotas
                .iter()
                .filter(|quota| quota.age(now).is_none())
                .flat_map(|quota| quota.shortfalls(now).map(move |one| (quota, one)))
            {
                // Reports of one reset time can differ by a few seconds, so round it to 15 minutes.
                let name = format!(
                    "quota {} {} {}",
                    quota.home.path.display(),
                    window.minutes,
                    window.resets_at.map_or(0, |reset| (reset.timestamp() + 450) / 900)
                );
                let body = format!(
                    "{:.0}% used, and at this pace it lasts until {}",
                    window.used_percent,
                    end.with_timezone(&Local).format("%A %H:%M")
                );
                self.send_warning(
                    Topic::Quota,
                    name,
                    (&format!("{}'s {} quota", quota.home.agent.product(), window.name()), body),
                    now,
                    effects,
                );
            }
        }
        if bursts.is_empty() {
            return;
        }
        for channel in self.channels() {
            let mut told = Vec::new();
            for burst in &bursts {
                let ours = self.claim_alerts(burst, channel, now);
                match channel {
                    Channel::Print => told.extend(ours.into_iter().map(|decision| (decision, 0))),
                    _ => told.extend(
                        ours.first().filter(|_| !burst.is_repeat).map(|first| (*first, ours.len() - 1)),
                    ),
                }
            }
            told.truncate(if channel == Channel::Bell { 1 } else { usize::MAX });
            effects.extend(told.into_iter().map(|(decision, more)| {
                self.deliver(
                    channel,
                    Outgoing::of_decision(decision, &snapshot.project(&decision.session), more),
                )
            }));
        }
    }

    /// Returns the decisions that this process should alert. If the store fails, it risks a duplicate alert.
    fn claim_alerts<'a>(&mut self, burst: &Burst<'a>, channel: Channel, now: Time) -> Vec<&'a Decision> {
        let mut wanted = burst.decisions.clone();
        wanted.retain(|decision| self.config.alerts.rules.wants(channel, Topic::of(decision)));
        let ids: Vec<_> = wanted.iter().map(|decision| &decision.id).collect();
        if !ids.is_empty()
            && let Some(won) =
                self.store.write_if_healthy(|store| store.claim_alerts(&ids, channel, burst.round, now))
        {
            let mut won = won.into_iter();
            wanted.retain(|_| won.next() == Some(true));
        }
        wanted
    }

    /// Sends an alert that is not about a decision, once for each `name`.
    fn send_warning(
        &mut self,
        topic: Topic,
        name: String,
        (subject, body): (&str, String),
        now: Time,
        effects: &mut Vec<Effect>,
    ) {
        let id = DecisionId(digest(&name)[..12].to_owned());
        if !self.alerted.insert(name) {
            return;
        }
        let outgoing = Outgoing::of_warning(id.clone(), topic, subject, &body, now);
        for channel in self.channels() {
            if self.config.alerts.rules.wants(channel, topic)
                && self.store.write_if_healthy(|store| store.claim_alerts(&[&id], channel, 0, now))
                    == Some(vec![true])
            {
                effects.push(self.deliver(channel, outgoing.clone()));
            }
        }
    }

    fn deliver(&self, channel: Channel, outgoing: Outgoing) -> Effect {
        match channel {
            Channel::Bell => Effect::Alert(Alert::Escape("\x07".to_owned())),
            Channel::Print => {
                Effect::Alert(Alert::Line { text: outgoing.line(), document: outgoing.document().clone() })
            }
            Channel::Notify => self.notify(outgoing),
            Channel::Command => {
                let mut command = run::command(&self.config.alerts.command);
                Effect::Run(Box::new(move || {
                    let input = format!("{}\n", outgoing.document());
                    let fault = run::output(&mut command, input.as_bytes(), COMMAND_TIMEOUT).err();
                    Done::Alerted { channel, fault: fault.map(|error| format!("{error:#}")), fallback: None }
                }))
            }
        }
    }

    /// Tries the desktop notifier, then the terminals attached to tmux, then this process's own terminal.
    fn notify(&self, outgoing: Outgoing) -> Effect {
        let here = &self.config.terminal_info;
        let (notifier, server) = (self.notifier(), here.tmux.as_deref().and_then(Server::named_by));
        let escape = Alert::Escape(outgoing.notice().escape(&here.term));
        if notifier.is_none() && server.is_none() {
            return Effect::Alert(escape);
        }
        let has_terminal = self.has_terminal();
        Effect::Run(Box::new(move || {
            let (notice, mut fault) = (outgoing.notice(), None);
            let mut succeeds = |result: anyhow::Result<()>| {
                fault = fault.take().or(result.as_ref().err().map(|error| format!("{error:#}")));
                result.is_ok()
            };
            let is_shown = notifier.is_some_and(|notifier| succeeds(notice.show_on_desktop(notifier)))
                || server.is_some_and(|server| succeeds(notice.show_through(&server)));
            Done::Alerted {
                channel: Channel::Notify,
                fault,
                fallback: (has_terminal && !is_shown).then_some(escape),
            }
        }))
    }
}
