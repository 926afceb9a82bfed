//! Alert rules and scheduling: when the user is notified of a decision, and on which channels.

use std::collections::BTreeMap;

use chrono::{NaiveTime, TimeDelta};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::decision::{Decision, DecisionId, Standing, Urgency};
use super::request::Request;
use crate::domain::Time;
use crate::domain::identity::SessionKey;
use crate::domain::machine::Machine;
use crate::domain::review::waiver::Waiver;

/// Decisions that arrive within this time of a session's first one share one alert.
const BURST_WINDOW: TimeDelta = TimeDelta::milliseconds(900);
/// How long an alert is delayed when the user is already looking at the session's pane.
const IN_FRONT_DELAY: TimeDelta = TimeDelta::seconds(30);
/// For this long after an unanswered alert, further alerts from the same session count as repeats.
const REPEAT_WINDOW: TimeDelta = TimeDelta::seconds(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Channel {
    Bell,
    Notify,
    Command,
    /// A line printed by `ostler watch`.
    #[serde(skip)]
    Print,
}

impl Channel {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The kinds of alert that can be configured separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, serde::Serialize, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Permission,
    Question,
    Plan,
    Dispute,
    SkipReview,
    Drift,
    Context,
    Dialog,
    Asks,
    /// A pull request has failed checks, new comments or a conflict, or is ready to merge.
    PullRequest,
    /// A review that ostler ran has ended.
    Review,
    Failure,
    Finished,
    /// An instruction file has gone over its budget.
    Budget,
    /// A quota will run out before it resets.
    Quota,
}

/// An instruction file that has lately gone over its budget.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crossing {
    /// An id that is the same in every ostler process of the machine.
    pub id: i64,
    #[serde(skip, default = "Machine::peer")]
    pub machine: Machine,
    /// The path for display.
    pub file: String,
    pub chars: u64,
    pub limit: u64,
}

impl Topic {
    pub fn of(decision: &Decision) -> Self {
        match &*decision.request {
            _ if decision.is_contradicted => Self::Failure,
            Request::Permission(_) => Self::Permission,
            Request::Questions { .. } | Request::McpForm(_) => Self::Question,
            Request::Plan(_) | Request::PlanDialog { .. } => Self::Plan,
            Request::Waiver(Waiver::Overrule { .. }) => Self::Dispute,
            Request::Waiver(Waiver::SkipReview { .. }) => Self::SkipReview,
            Request::Drift(_) => Self::Drift,
            Request::PullRequest(_) if decision.urgency() == Urgency::Informational => Self::Finished,
            Request::PullRequest(_) => Self::PullRequest,
            Request::Context { .. } => Self::Context,
            Request::Dialog { .. } => Self::Dialog,
            Request::Review(_) => Self::Review,
            Request::Failure { .. } => Self::Failure,
            Request::Turn { asks: true, .. } => Self::Asks,
            Request::Turn { asks: false, .. } => Self::Finished,
        }
    }

    /// The text that follows the project's name in an alert.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Permission => "needs permission",
            Self::Question | Self::Asks => "asks",
            Self::Plan => "has a plan",
            Self::Dispute => "disputes a finding",
            Self::SkipReview => "asks to skip a review",
            Self::Review => "has a review",
            Self::Drift => "changed its plan",
            Self::PullRequest => "has news on its pull request",
            Self::Context => "will soon compact",
            Self::Dialog => "waits at a dialog",
            Self::Quota => "will run out",
            Self::Failure => "failed",
            Self::Finished => "finished",
            Self::Budget => "is over its budget",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rules {
    pub channels: BTreeMap<Topic, Vec<Channel>>,
    pub remind_after: Option<TimeDelta>,
    /// The start and end, in local time.
    pub quiet_hours: Option<(NaiveTime, NaiveTime)>,
}

impl Default for Rules {
    fn default() -> Self {
        let all = [Channel::Bell, Channel::Notify, Channel::Command];
        let channels = |topic: Topic| if topic < Topic::Finished { all.to_vec() } else { all[1..].to_vec() };
        let channels = Topic::VARIANTS.iter().map(|topic| (*topic, channels(*topic))).collect();
        Self { channels, remind_after: None, quiet_hours: None }
    }
}

impl Rules {
    pub fn wants(&self, channel: Channel, topic: Topic) -> bool {
        let listed = self.channels.get(&topic).map_or(&[][..], Vec::as_slice);
        listed.contains(&channel) || (channel == Channel::Print && !listed.is_empty())
    }

    pub fn is_quiet(&self, time: NaiveTime) -> bool {
        self.quiet_hours.is_some_and(|(from, to)| {
            if from <= to { (from..to).contains(&time) } else { !(to..from).contains(&time) }
        })
    }
}

/// Decisions of one session that share one alert, the most urgent first.
#[derive(Debug)]
pub struct Burst<'a> {
    pub decisions: Vec<&'a Decision>,
    /// 0 for the alert, and 1 for its reminder.
    pub round: u8,
    /// Whether this burst follows another so closely that a person needs no second alert.
    pub is_repeat: bool,
}

#[derive(Clone, Copy, Debug)]
enum AlertStage {
    Gathering { until: Time },
    Delayed { until: Time },
    Told { at: Time },
    Reminded,
}

/// The alerts that one process has yet to send. The store decides which process sends each.
#[derive(Debug, Default)]
pub struct Schedule(BTreeMap<DecisionId, AlertStage>);

impl Schedule {
    /// Returns the alerts that are due. `decisions` are in inbox order, and `clock` is the local time of day.
    /// An alert waits while `is_in_front` returns `None`.
    pub fn due<'a>(
        &mut self,
        decisions: impl Iterator<Item = &'a Decision>,
        rules: &Rules,
        (now, clock): (Time, NaiveTime),
        mut is_in_front: impl FnMut(&SessionKey) -> Option<bool>,
    ) -> Vec<Burst<'a>> {
        let mut sessions = BTreeMap::<&SessionKey, Vec<(&Decision, AlertStage)>>::new();
        let before = std::mem::take(&mut self.0);
        for decision in decisions.filter(|decision| decision.standing == Standing::Open) {
            let stage = before
                .get(&decision.id)
                .copied()
                .unwrap_or(AlertStage::Gathering { until: now + BURST_WINDOW });
            sessions.entry(&decision.session).or_default().push((decision, stage));
        }
        let mut bursts = Vec::new();
        for (session, mut own) in sessions {
            if !rules.is_quiet(clock) {
                bursts.extend(first_alert(&mut own, now, || is_in_front(session)));
                bursts.extend(rules.remind_after.and_then(|after| reminder(&mut own, now - after)));
            }
            self.0.extend(own.into_iter().map(|(decision, stage)| (decision.id.clone(), stage)));
        }
        bursts
    }

    /// When the next alert is due, ignoring reminders and the end of quiet hours.
    pub fn next(&self, now: Time) -> Option<Time> {
        let until = |stage: &AlertStage| match *stage {
            AlertStage::Gathering { until } | AlertStage::Delayed { until } => Some(until),
            AlertStage::Told { .. } | AlertStage::Reminded => None,
        };
        self.0.values().filter_map(until).filter(|until| *until > now).min()
    }
}

fn first_alert<'a>(
    own: &mut [(&'a Decision, AlertStage)],
    now: Time,
    is_in_front: impl FnOnce() -> Option<bool>,
) -> Option<Burst<'a>> {
    // A deadline further away than the longest delay means that the clock was set back.
    let has_come = |until: Time| until <= now || until - now > IN_FRONT_DELAY;
    let is_overdue =
        own.iter().any(|(_, stage)| matches!(*stage, AlertStage::Delayed { until } if has_come(until)));
    let is_gathered =
        own.iter().any(|(_, stage)| matches!(*stage, AlertStage::Gathering { until } if has_come(until)));
    if !is_overdue && !is_gathered {
        return None;
    }
    let is_repeat = own.iter().any(|(decision, stage)| {
        decision.needs_user() && matches!(*stage, AlertStage::Told { at } if now - at < REPEAT_WINDOW)
    });
    let holds_back = !is_overdue && is_in_front()?;
    let mut decisions = Vec::new();
    for (decision, stage) in own {
        match stage {
            AlertStage::Gathering { .. } if holds_back => {
                *stage = AlertStage::Delayed { until: now + IN_FRONT_DELAY }
            }
            AlertStage::Gathering { .. } | AlertStage::Delayed { .. } if !holds_back => {
                *stage = AlertStage::Told { at: now };
                decisions.push(*decision);
            }
            _ => {}
        }
    }
    (!holds_back).then_some(Burst { decisions, round: 0, is_repeat })
}

fn reminder<'a>(own: &mut [(&'a Decision, AlertStage)], told_before: Time) -> Option<Burst<'a>> {
    let is_due = |(decision, stage): &&mut (&Decision, AlertStage)| {
        decision.needs_user() && matches!(*stage, AlertStage::Told { at } if at <= told_before)
    };
    let remind = |(decision, stage): &mut (&'a Decision, AlertStage)| {
        *stage = AlertStage::Reminded;
        *decision
    };
    let decisions: Vec<&Decision> = own.iter_mut().filter(is_due).map(remind).collect();
    (!decisions.is_empty()).then_some(Burst { decisions, round: 1, is_repeat: false })
}
