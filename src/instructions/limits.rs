//! Which agents read an instruction file, and the limits that its size must keep to.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::frontmatter;
use super::line_endings::plain;
use super::stack::{Allowance, Layer, SizeUnit, Stack, chars};
use super::warnings::Budget;
use crate::domain::identity::Agent;
use crate::text::units::thousands;

const SKILL_LINES: u64 = 500;

/// What sets a limit, and so what happens past it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LimitKind {
    /// The user's budget for one file.
    Budget,
    /// The file's part of an exceeded limit on all that a session starts with.
    ShareOfTotal,
    /// The agent warns of a larger file.
    Warning(Agent),
    /// The agent stops reading here.
    Cut(Agent),
    /// The agent keeps only this much of a skill's body after a compaction.
    Compaction(Agent),
    /// The advised length of a skill's body.
    Advice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Limit {
    pub most: u64,
    pub unit: SizeUnit,
    pub kind: LimitKind,
}

impl Limit {
    pub fn of_layer(layer: &Layer, stack: &Stack, budget: Budget) -> Vec<Self> {
        [budget.file_limit()]
            .into_iter()
            .chain(Self::of_warning(stack))
            .chain(layer.cuts.iter().copied())
            .collect()
    }

    pub fn of_warning(stack: &Stack) -> Option<Self> {
        let kind = LimitKind::Warning(stack.agent);
        stack.file_limit.map(|most| Self { most, unit: SizeUnit::Characters, kind })
    }

    /// The size to which the file must shrink, if the stack is over its total and the file is one of its large ones.
    fn of_total(real: &Path, stack: &Stack, budget: Budget) -> Option<Self> {
        let total = Some(budget.of_total(stack)).filter(|total| total.is_exceeded())?;
        let layer = stack.layer(real)?;
        let own = chars(&layer.sent);
        // Small files keep their size, and the others divide the rest equally.
        let (mut left, mut sharing) = (total.limit, stack.files.len() as u64);
        for size in stack.files.iter().map(|layer| chars(&layer.sent)).sorted() {
            if size * sharing > left {
                break;
            }
            (left, sharing) = (left - size, sharing - 1);
        }
        let equal_share = left.checked_div(sharing).filter(|share| own > *share)?;
        // One plan is better than several, so a file takes the whole excess if it then keeps half of its text.
        let excess = total.used - total.limit;
        let share = if excess * 2 <= own { own - excess } else { equal_share };
        let unsent = layer.source.chars().saturating_sub(own);
        Some(Self { most: share + unsent, unit: SizeUnit::Characters, kind: LimitKind::ShareOfTotal })
    }

    pub fn of_skill(agent: Agent) -> Vec<Self> {
        let tokens = |most| Self { most, unit: SizeUnit::Tokens, kind: LimitKind::Compaction(agent) };
        let lines = Self { most: SKILL_LINES, unit: SizeUnit::Lines, kind: LimitKind::Advice };
        agent.profile().skill_tokens.map(tokens).into_iter().chain([lines]).collect()
    }

    /// How much of the limit a file with the text `raw` uses.
    pub fn measure(self, raw: &str) -> Allowance {
        let used = match self.kind {
            LimitKind::Compaction(_) | LimitKind::Advice => self.unit.count(frontmatter::body(&plain(raw))),
            _ => self.unit.count(raw),
        };
        Allowance { used, limit: self.most, unit: self.unit }
    }

    /// The limit in characters, for text that is as dense as `raw`.
    pub fn in_chars(self, raw: &str) -> u64 {
        match self.measure(raw).used {
            0 => self.most,
            used => chars(raw).saturating_mul(self.most) / used,
        }
    }

    /// Names the limit, to follow "over" or "under".
    pub fn describe(self) -> String {
        let size = format!("{} {}", thousands(self.most), self.unit.name());
        match self.kind {
            LimitKind::Budget => format!("the budget of {size}"),
            LimitKind::ShareOfTotal => format!("its share of the total, {size}"),
            LimitKind::Warning(agent) => format!("{}'s limit of {size}", agent.product()),
            LimitKind::Cut(agent) => format!("the {size} that {} reads of it", agent.product()),
            LimitKind::Compaction(_) => format!("the {size} that outlast a compaction"),
            LimitKind::Advice => format!("the advised {size}"),
        }
    }
}

/// The agents that load one file, at least at times, and all their limits on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Readers {
    pub agents: Vec<Agent>,
    limits: Vec<Limit>,
    /// The limit on a file that no agent loads.
    budget: Limit,
}

impl Readers {
    /// The readers, among the agents of `stacks`, of the file whose resolved path is `real`.
    pub fn of<'a>(real: &Path, stacks: impl IntoIterator<Item = &'a Stack>, budget: Budget) -> Self {
        let limits_in = |stack: &Stack| {
            let layers = stack.loading().filter(|layer| layer.source.real == real);
            let skill = stack.skill(real).filter(|skill| !skill.load.is_shadowed());
            let of_layers = layers.flat_map(|layer| Limit::of_layer(layer, stack, budget));
            let all = of_layers.chain(skill.into_iter().flat_map(|_| Limit::of_skill(stack.agent)));
            all.map(|limit| (stack.agent, limit)).collect_vec()
        };
        let found = stacks.into_iter().flat_map(limits_in).collect_vec();
        Self {
            agents: found.iter().map(|(agent, _)| *agent).unique().collect(),
            limits: found.iter().map(|(_, limit)| *limit).unique().collect(),
            budget: budget.file_limit(),
        }
    }

    /// Adds the file's share of each total that is exceeded.
    pub fn with_shares_of_totals<'a>(
        mut self,
        real: &Path,
        stacks: impl IntoIterator<Item = &'a Stack>,
        budget: Budget,
    ) -> Self {
        self.limits.extend(stacks.into_iter().filter_map(|stack| Limit::of_total(real, stack, budget)));
        self
    }

    pub fn limits(&self) -> impl Iterator<Item = Limit> {
        self.limits.iter().copied()
    }

    /// For a skill that no agent has installed yet.
    pub fn of_any_skill(budget: Budget) -> Self {
        let limits = Agent::ALL.into_iter().flat_map(Limit::of_skill).collect();
        Self { agents: Vec::new(), limits, budget: budget.file_limit() }
    }

    /// The limit of which the text `raw` uses the largest share. Of two equal limits, this is the first.
    pub fn strictest(&self, raw: &str) -> Limit {
        let shares = self.limits.iter().map(|limit| (limit.measure(raw).share(), *limit));
        shares.min_by(|(one, _), (other, _)| other.total_cmp(one)).map_or(self.budget, |(_, limit)| limit)
    }

    /// How much of its strictest limit the text `raw` uses.
    pub fn allowance(&self, raw: &str) -> Allowance {
        self.strictest(raw).measure(raw)
    }
}
