//! Adds the reviewers' tokens to the sessions'. A reviewer leaves no transcript for the index to count.

use std::cmp::Reverse;
use std::sync::Arc;

use chrono::TimeDelta;
use itertools::Itertools;

use crate::domain::history::{PastSession, Spend};
use crate::domain::identity::SessionKey;
use crate::domain::review::fresh::FreshRound;
use crate::engine::Context;
use crate::engine::sessions::summary;
use crate::store::Store;

/// The reviews of one session get an entry for each reviewing agent, whose quota they used.
pub fn with_reviewers(cx: &Context, mut spending: Vec<Spend>) -> Vec<Spend> {
    let (folder, week) = (&cx.store.folder, TimeDelta::days(7));
    // A store that cannot be read is reported as a problem elsewhere.
    let stored = folder
        .database()
        .exists()
        .then(|| Store::open(folder).and_then(|store| store.recent_reviews(cx.now - week)));
    for (name, reviews) in stored.into_iter().flatten().flatten() {
        let id = name.split_once('/').map_or(&*name, |(_, id)| id);
        for (home, rounds) in reviews.rounds.iter().into_group_map_by(|round| &round.reviewer) {
            let within = |span| {
                let is_within = |round: &&&FreshRound| cx.now - round.ended.unwrap_or(round.began) < span;
                rounds.iter().filter(is_within).map(|round| round.tokens).sum()
            };
            let session = Arc::new(PastSession {
                key: SessionKey { id: id.to_owned(), home: home.clone() },
                transcript: Default::default(),
                title: format!("review of {}", reviews.title),
                place: summary::place(rounds.last().map(|round| &*round.basis.folder)),
                last: rounds.last().and_then(|round| round.ended),
            });
            let spend = Spend { session, five_hours: within(TimeDelta::hours(5)), week: within(week) };
            spending.extend(Some(spend).filter(|spend| spend.week > 0));
        }
    }
    spending.sort_by_cached_key(|spend| (Reverse(spend.week), spend.session.key.clone()));
    spending
}
