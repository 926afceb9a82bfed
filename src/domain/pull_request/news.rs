//! Tells new facts about a pull request from those that were known, so that each raises one card.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::{CheckStatus, Mergeability, PullRequest, PullStatus};
use crate::domain::Time;
use crate::domain::identity::digest;

/// How long after a push its first check may take to appear.
const CHECK_START_TIME: TimeDelta = TimeDelta::minutes(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum PullTopic {
    FailedChecks,
    Comments,
    Conflict,
    Ready,
    Merged,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct News {
    /// The ids of the unresolved threads, and of the reviews in which others have commented.
    pub comment_ids: BTreeSet<String>,
    latest: Vec<Raised>,
}

/// The last time that a topic had a new fact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Raised {
    pub topic: PullTopic,
    /// This changes only when a fact is added, and not when one goes away.
    pub reference: String,
    pub at: Time,
    facts: BTreeSet<String>,
}

impl PullRequest {
    /// Takes over what the `earlier` fetch of the same pull request knew, and notes what is new.
    pub fn note_news(&mut self, earlier: Option<&Self>, opened: Option<Time>) {
        let after_push = earlier.and_then(|earlier| match earlier.checks.is_empty() {
            true => earlier.expects_checks_until,
            false => Some(self.as_of + CHECK_START_TIME),
        });
        self.expects_checks_until = after_push
            .max(opened.map(|opened| opened.min(self.as_of) + CHECK_START_TIME))
            .filter(|until| self.checks.is_empty() && self.is_open() && *until > self.as_of);
        let mut latest = earlier.map(|earlier| earlier.news.latest.clone()).unwrap_or_default();
        for topic in PullTopic::VARIANTS.iter().copied() {
            let mut facts = self.facts(topic);
            let known = latest.iter().find(|raised| raised.topic == topic).map(|raised| &raised.facts);
            if facts.is_empty() || known.is_some_and(|known| facts.is_subset(known)) {
                continue;
            }
            let name = format!("{} {facts:?} {}", self.url, self.as_of.timestamp_millis());
            let reference = format!("{} {}", <&str>::from(topic), &digest(&name)[..12]);
            // What was known of earlier commits cannot come back, so it is not kept.
            let may_return = |fact: &&String| topic == PullTopic::Comments || fact.starts_with(&self.head);
            facts.extend(known.into_iter().flatten().filter(may_return).cloned());
            latest.retain(|raised| raised.topic != topic);
            latest.push(Raised { topic, reference, at: self.as_of, facts });
        }
        self.news.latest = latest;
    }

    /// The topics that hold now.
    pub fn raised(&self) -> impl Iterator<Item = &Raised> {
        self.news.latest.iter().filter(|raised| self.holds(raised.topic))
    }

    fn holds(&self, topic: PullTopic) -> bool {
        match topic {
            PullTopic::Merged => self.is_merged(),
            _ if !self.is_open() => false,
            PullTopic::FailedChecks => self.checks_that(CheckStatus::Failed).next().is_some(),
            PullTopic::Comments => self.has_comments(),
            PullTopic::Conflict => self.mergeability == Mergeability::Conflicting,
            PullTopic::Ready => self.status() == PullStatus::Ready,
        }
    }

    fn facts(&self, topic: PullTopic) -> BTreeSet<String> {
        match topic {
            _ if !self.holds(topic) => BTreeSet::new(),
            PullTopic::FailedChecks => self
                .checks_that(CheckStatus::Failed)
                .map(|check| format!("{} {} {:?}", self.head, check.name, check.job))
                .collect(),
            PullTopic::Comments if self.news.comment_ids.is_empty() => {
                ["changes requested".to_owned()].into()
            }
            PullTopic::Comments => self.news.comment_ids.clone(),
            PullTopic::Conflict | PullTopic::Ready | PullTopic::Merged => [self.head.clone()].into(),
        }
    }
}
