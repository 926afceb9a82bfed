//! Every project's instructions, measured against each agent's limits.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::limits::{Limit, LimitKind, Readers};
use super::stack::{FileText, Layer, LayerScope, Load, Skill, Stack, chars};
use super::warnings::Budget;
use crate::domain::identity::Agent;
use crate::domain::problem::Problem;
use crate::system::git::Checkout;

/// How many days back growth is measured.
pub const GROWTH_DAYS: i64 = 30;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survey {
    /// The user's own files, which load in every project. There is one size for each agent.
    pub global: Vec<ProjectSize>,
    /// Worst first.
    pub projects: Vec<Project>,
    /// Whether every known project has been measured, and history has no more to tell.
    pub is_complete: bool,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    pub folder: PathBuf,
    /// What the project's subfolders and worktrees have in common, as in [`Stack::repository`].
    pub repository: PathBuf,
    pub sizes: Vec<ProjectSize>,
    pub problems: Vec<Problem>,
}

/// One project, as one agent loads it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectSize {
    pub agent: Agent,
    pub is_installed: bool,
    /// The characters that every session starts with, the user's own files included.
    pub always: u64,
    /// The part of `always` that comes from the project's files.
    pub own: u64,
    /// How much those files have grown. `None` if nothing tells the earlier size.
    pub growth: Option<i64>,
    /// How many instruction files and skills the project has, those in subfolders included.
    pub files: usize,
    pub skills: usize,
    /// Worst first.
    pub excesses: Vec<Excess>,
}

/// What is over a limit, from the least to the most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ExcessKind {
    Skill,
    /// A file that loads only at times, such as a subfolder's.
    LaterFile,
    /// A file that every session starts with.
    File,
    /// All that every session starts with. The path is that of the largest file.
    Total,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excess {
    pub path: PathBuf,
    pub kind: ExcessKind,
    pub limit: Limit,
    /// The size in the limit's unit.
    pub used: u64,
    /// About how many characters have to go.
    pub chars: u64,
}

impl Excess {
    pub fn is_cut(&self) -> bool {
        matches!(self.limit.kind, LimitKind::Cut(_))
    }
}

/// The files and skills of a stack that count for one row of the table.
pub struct Owned<'a> {
    stack: &'a Stack,
    layers: Vec<&'a Layer>,
    skills: Vec<&'a Skill>,
}

impl<'a> Owned<'a> {
    /// What the project adds to the user's own files. A repository inside it is a project of its own.
    pub fn by_project(stack: &'a Stack) -> Self {
        let is_in_other_project = |path: &Path| {
            let mut between = path.ancestors().take_while(|folder| *folder != stack.folder);
            path.starts_with(&stack.folder) && between.any(|folder| Checkout::at(folder).is_some())
        };
        Self::of(stack, |scope, source| !scope.is_global() && !is_in_other_project(&source.path))
    }

    pub fn by_user(stack: &'a Stack) -> Self {
        Self::of(stack, |scope, _| matches!(scope, LayerScope::User | LayerScope::Managed))
    }

    fn of(stack: &'a Stack, counts: impl Fn(LayerScope, &FileText) -> bool) -> Self {
        let skills = stack.skills.iter().filter(|skill| !skill.load.is_shadowed());
        Self {
            stack,
            layers: stack.loading().filter(|layer| counts(layer.scope, &layer.source)).collect(),
            skills: skills.filter(|skill| counts(skill.scope, &skill.source)).collect(),
        }
    }

    pub fn at_start(&self) -> impl Iterator<Item = &'a FileText> {
        self.layers.iter().filter(|layer| self.stack.starts_with(layer)).map(|layer| &layer.source)
    }

    /// `growth_of` tells how many characters a file has gained, if that is known.
    pub fn size(
        &self,
        budget: Budget,
        is_installed: bool,
        growth_of: impl Fn(&FileText) -> Option<i64>,
    ) -> ProjectSize {
        let known = self.at_start().filter_map(growth_of).reduce(|sum, growth| sum + growth);
        ProjectSize {
            agent: self.stack.agent,
            is_installed,
            always: self.stack.sent_chars(),
            own: self.layers.iter().map(|layer| chars(&layer.sent)).sum(),
            growth: known.or(self.at_start().next().is_none().then_some(0)),
            files: self.layers.len(),
            skills: self.skills.len(),
            excesses: self.excesses(budget),
        }
    }

    fn excesses(&self, budget: Budget) -> Vec<Excess> {
        let excess = |source: &FileText, kind, is_cut: bool| {
            let (text, readers) = (source.content(), Readers::of(&source.real, [self.stack], budget));
            let cut = readers.limits().filter(|limit| matches!(limit.kind, LimitKind::Cut(_)) && is_cut);
            let limit =
                cut.min_by_key(|limit| limit.in_chars(text)).unwrap_or_else(|| readers.strictest(text));
            let (size, chars) = (limit.measure(text), source.chars().saturating_sub(limit.in_chars(text)));
            size.is_exceeded().then(|| Excess {
                path: source.path.clone(),
                kind,
                limit,
                used: size.used,
                chars,
            })
        };
        let of_layers = self.layers.iter().filter_map(|layer| {
            let kind = if self.stack.starts_with(layer) { ExcessKind::File } else { ExcessKind::LaterFile };
            excess(&layer.source, kind, matches!(layer.load, Load::Cut { .. }))
        });
        let of_skills =
            self.skills.iter().filter_map(|skill| excess(&skill.source, ExcessKind::Skill, false));
        let total = budget.of_total(self.stack);
        let of_total =
            self.at_start().max_by_key(|source| source.bytes).filter(|_| total.is_exceeded()).map(|source| {
                Excess {
                    path: source.path.clone(),
                    kind: ExcessKind::Total,
                    limit: Limit { most: total.limit, unit: total.unit, kind: LimitKind::Budget },
                    used: total.used,
                    chars: total.used - total.limit,
                }
            });
        let mut all: Vec<Excess> = of_layers.chain(of_skills).chain(of_total).collect();
        all.sort_by_key(|excess| std::cmp::Reverse((excess.kind, excess.chars)));
        all
    }
}

impl ProjectSize {
    /// A larger value is worse. Files that are over a limit count before skills, and those before the size.
    pub fn severity(&self) -> impl Ord + use<> {
        let over = |is_skill: bool| {
            let of_kind =
                self.excesses.iter().filter(|excess| (excess.kind == ExcessKind::Skill) == is_skill);
            of_kind.map(|excess| excess.chars.max(1)).sum::<u64>()
        };
        (over(false), over(true), self.own)
    }
}

/// The sizes for the agents that the user has.
pub fn installed(sizes: &[ProjectSize]) -> impl Iterator<Item = &ProjectSize> {
    sizes.iter().filter(|size| size.is_installed)
}

/// The largest change for any of those agents.
pub fn growth(sizes: &[ProjectSize]) -> Option<i64> {
    let with_files = installed(sizes).filter(|size| size.own > 0);
    with_files.map(|size| size.growth).max_by_key(|growth| growth.map(i64::abs)).unwrap_or(Some(0))
}

impl Survey {
    pub fn sort(&mut self) {
        self.projects.sort_by_cached_key(|project| {
            let worst = installed(&project.sizes).map(ProjectSize::severity).max();
            (std::cmp::Reverse(worst), project.folder.clone())
        });
    }

    pub fn all_problems(&self) -> Vec<Problem> {
        let all = self.problems.iter().chain(self.projects.iter().flat_map(|project| &project.problems));
        all.sorted().dedup().cloned().collect()
    }
}
