//! Keeps each home's newest quota. Quotas belong to the account, so they are kept after their sessions end.

use chrono::TimeDelta;

use super::{Context, RunMode};
use crate::domain::identity::Home;
use crate::domain::session::quota::Quota;

#[derive(Default)]
pub struct Quotas(Vec<Quota>);

impl Quotas {
    pub fn note_quota(&mut self, cx: &mut Context, quota: Quota) {
        let known = self.0.iter().find(|known| known.home == quota.home);
        if known.is_some_and(|known| known.as_of > quota.as_of || *known == quota) {
            return;
        }
        if cx.mode != RunMode::Once {
            let as_of = quota.as_of.unwrap_or(cx.now);
            cx.store.write_if_healthy(|store| store.note_quota(&quota.home.path, &quota.windows, as_of));
        }
        self.0.retain(|known| known.home != quota.home);
        self.0.push(quota);
    }

    /// Returns each home's newest quota, from the store or live sessions. One that is eight days old is dropped.
    pub fn newest(&self, cx: &Context) -> Vec<Quota> {
        let latest = |home: &Home| {
            let stored = cx.store.read(|store| store.quota(home));
            let live = self.0.iter().find(|quota| quota.home == *home).cloned();
            let newest = stored.into_iter().chain(live).max_by_key(|quota| quota.as_of);
            newest.filter(|quota| quota.age(cx.now) < Some(TimeDelta::days(8)))
        };
        cx.config.homes.iter().filter_map(latest).collect()
    }
}
