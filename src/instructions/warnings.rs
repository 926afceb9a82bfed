//! Finds problems in an agent's instruction files and skills. Each warning gives the location and the fix.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::frontmatter::Frontmatter;
use super::limits::{Limit, LimitKind};
use super::line_endings::{line_at, plain};
use super::outline::{NodeKind, Outline};
use super::relocate::DESCRIPTION_LIMIT;
use super::skills::{self, SKILL_FILE};
use super::stack::{Allowance, Layer, Load, SizeUnit, Skill, Stack};
use crate::domain::identity::Agent;
use crate::domain::{Time, serialize};
use crate::text::units::{count, thousands, tilde};

/// The minimum length of a duplicate. A shorter passage may be repeated by chance.
const MIN_DUPLICATE_LENGTH: usize = 80;
/// A skill is reported as unused only if both the skill and the transcripts go back this far.
const MIN_AGE: TimeDelta = TimeDelta::days(7);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    FileTooLarge,
    TotalTooLarge,
    Cut,
    Shadowed,
    MissingImport,
    ImportTooDeep,
    Duplicate,
    BadFrontmatter,
    MissingFrontmatter,
    DescriptionTooLong,
    SkillTooLong,
    SkillListingFull,
    NameMismatch,
    UnusedSkill,
    MovedPath,
}

/// Displays the same name as in the JSON output.
impl fmt::Display for WarningCode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub code: WarningCode,
    #[serde(serialize_with = "serialize::path")]
    pub path: PathBuf,
    pub line: Option<usize>,
    pub message: String,
    /// A hint is about something that the user may have intended, so it does not fail a check.
    pub hint: bool,
}

impl Warning {
    pub fn new(code: WarningCode, path: &Path, line: Option<usize>, message: impl Into<String>) -> Self {
        Self { code, path: path.to_owned(), line, message: message.into(), hint: false }
    }

    /// A warning for each key that the frontmatter repeats. `effect` says what the agent does about a key.
    pub fn of_repeated_keys(
        path: &Path,
        fields: &Frontmatter,
        effect: impl Fn(&str) -> Option<&'static str>,
    ) -> Vec<Self> {
        let warning = |(key, line): &(String, usize)| {
            let effect = effect(key).unwrap_or("only its last value counts");
            let message = format!("the key `{key}` is repeated, so {effect}; keep one");
            Self::new(WarningCode::BadFrontmatter, path, Some(*line), message)
        };
        fields.repeated.iter().map(warning).collect()
    }

    pub fn as_hint(self) -> Self {
        Self { hint: true, ..self }
    }
}

/// The user's limits, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    pub file: u64,
    pub total: u64,
}

impl Budget {
    pub fn file_limit(self) -> Limit {
        Limit { most: self.file, unit: SizeUnit::Characters, kind: LimitKind::Budget }
    }

    /// What every session starts with. If the agent cuts at its own limit, each file's limit covers that one instead.
    pub fn of_total(self, stack: &Stack) -> Allowance {
        let limit = stack.file_limit.map_or(self.total, |_| self.total.min(stack.total.limit));
        Allowance { used: stack.sent_chars(), limit, unit: SizeUnit::Characters }
    }
}

/// Adds warnings to `stack`. `recorded_since` is the start of the transcripts in which skill uses were counted.
pub fn warn(stack: &mut Stack, budget: Budget, user_home: &Path, recorded_since: Option<Time>, now: Time) {
    let mut found: Vec<Warning> =
        stack.loading().filter_map(|layer| too_large(layer, stack, budget)).collect();
    found.extend(total(stack, budget));
    found.extend(stack.loading().filter_map(truncated));
    found.extend(duplicates(stack, user_home));
    for skill in stack.skills.iter().filter(|skill| skill.scope.is_user_owned() && skill.source.text.is_ok())
    {
        if skills::is_disabled(&skill.source.path) {
            continue;
        }
        found.extend(of_skill(skill, stack.agent));
        found.extend(skills::name_mismatch(skill));
        found.extend(recorded_since.and_then(|since| unused(skill, since, now)));
    }
    found.append(&mut stack.warnings);
    found.sort_by_key(|warning| warning.hint);
    stack.warnings = found;
}

fn truncated(layer: &Layer) -> Option<Warning> {
    let Load::Cut { line, why } = &layer.load else { return None };
    let what = if *line == 1 { "none of it loads" } else { "the rest does not load from here" };
    let message = format!("{what}, as {why}; shorten what comes before, or move text to a skill");
    Some(Warning::new(WarningCode::Cut, &layer.source.path, Some(*line), message))
}

fn too_large(layer: &Layer, stack: &Stack, budget: Budget) -> Option<Warning> {
    let chars = layer.source.chars();
    let (limit, whose) = match stack.file_limit {
        _ if chars > budget.file => (budget.file, "the budget".to_owned()),
        Some(limit) if chars > limit => (limit, format!("{}'s limit", stack.agent.product())),
        _ => return None,
    };
    let outline = Outline::of(&plain(layer.source.content()));
    let largest = outline.main_sections().into_iter().max_by_key(|node| node.chars);
    let remedy = match largest.filter(|node| node.chars * 20 < chars * 19) {
        Some(node) => format!(", starting with \"{}\" ({})", node.title, thousands(node.chars)),
        None => String::new(),
    };
    let [size, excess, limit] = [chars, chars - limit, limit].map(thousands);
    let message =
        format!("{size} characters, {excess} over {whose} of {limit}; move text to a skill{remedy}");
    Some(Warning::new(WarningCode::FileTooLarge, &layer.source.path, None, message))
}

pub fn total(stack: &Stack, budget: Budget) -> Option<Warning> {
    let size = Some(budget.of_total(stack)).filter(|size| size.is_exceeded())?;
    let largest = stack.files.iter().max_by_key(|layer| layer.sent.len())?;
    let message = format!(
        "every session loads {} characters, over the limit of {}; this is the largest file to prune",
        thousands(size.used),
        thousands(size.limit)
    );
    Some(Warning::new(WarningCode::TotalTooLarge, &largest.source.path, None, message))
}

/// Finds repeated passages, with one warning for each pair of files that can load together.
fn duplicates(stack: &Stack, user_home: &Path) -> Vec<Warning> {
    let layers: Vec<&Layer> = stack.loading().collect();
    let mut first_seen = HashMap::<String, (usize, usize)>::new();
    let mut pairs = BTreeMap::<(usize, usize), Vec<(usize, usize)>>::new();
    for (index, layer) in layers.iter().enumerate() {
        let text = plain(layer.source.content());
        let (outline, mut counted, mut line) = (Outline::of(&text), 0, 1);
        let is_top =
            |parent: Option<usize>| parent.is_none_or(|parent| outline.0[parent].kind != NodeKind::Item);
        for node in outline.0.iter().filter(|node| !node.is_section() && is_top(node.parent)) {
            let marker = usize::from(node.kind == NodeKind::Item);
            let words = text[node.range.clone()].split_whitespace().skip(marker).join(" ");
            // Nodes are in source order, so lines are counted from the previous node.
            (counted, line) =
                (node.range.start, line - 1 + line_at(&text[counted..], node.range.start - counted));
            match first_seen.get(&words) {
                _ if words.len() < MIN_DUPLICATE_LENGTH || words.starts_with("<!--") => {}
                Some((earlier, at)) if layers[*earlier].source.real != layer.source.real => {
                    pairs.entry((index, *earlier)).or_default().push((line, *at))
                }
                // Two files that both load conditionally may each need the passage.
                None if !layer.sent.is_empty() => drop(first_seen.insert(words, (index, line))),
                _ => {}
            }
        }
    }
    let warning = |((later, earlier), lines): ((usize, usize), Vec<(usize, usize)>)| {
        let (line, at) = lines[0];
        let more = match lines.len() - 1 {
            0 => String::new(),
            others => format!(", and so is the text of {}", count(others, "other")),
        };
        let first = tilde(&layers[earlier].source.path, user_home);
        let message = format!("this passage is also at {first}:{at}{more}; keep one");
        Warning::new(WarningCode::Duplicate, &layers[later].source.path, Some(line), message)
    };
    pairs.into_iter().map(warning).collect()
}

fn of_skill(skill: &Skill, agent: Agent) -> Vec<Warning> {
    let (text, path) = (plain(skill.source.content()), &skill.source.path);
    let (fields, mut found) = (Frontmatter::of(&text), Vec::new());
    let description = fields.as_ref().and_then(|fields| fields.text("description"));
    let consequence = if agent.profile().needs_skill_description {
        &format!("{} skips the skill", agent.product())
    } else {
        "the agent has only its first line to choose it by"
    };
    let mut warn = |code, line, message: String| found.push(Warning::new(code, path, line, message));
    if let Some(fault) = fields.as_ref().and_then(|fields| fields.fault.as_ref()) {
        let effect = if fault.is_repairable { "other tools may skip the skill" } else { consequence };
        let message = format!("not valid YAML ({}), so {effect}; put the value in quotes", fault.reason);
        warn(WarningCode::BadFrontmatter, Some(fault.line), message);
    } else if description.is_none() && path.ends_with(SKILL_FILE) {
        // A slash command is called by its name, so it needs no description.
        let message = format!("the skill has no description, so {consequence}; add one between --- lines");
        warn(WarningCode::MissingFrontmatter, Some(1), message);
    }
    let length = description.map_or(0, |text| text.chars().count());
    if length > DESCRIPTION_LIMIT {
        let (line, length) =
            (text.find("\ndescription:").map(|at| line_at(&text, at + 1)), count(length, "character"));
        let message = format!("the description has {length}, over the limit of 1,024; shorten it");
        warn(WarningCode::DescriptionTooLong, line, message);
    }
    let mut sizes = Limit::of_skill(agent).into_iter().map(|limit| limit.measure(&text));
    let excess = sizes.find(|size| size.is_exceeded()).map(|size| match size.unit {
        SizeUnit::Tokens => format!(
            "~{} tokens, of which only {} outlast a compaction",
            thousands(size.used),
            thousands(size.limit)
        ),
        unit => format!("{} {}, over the advised {}", size.used, unit.name(), size.limit),
    });
    if let Some(excess) = excess {
        let message = format!("{excess}; move detail into files beside it, and link to them");
        warn(WarningCode::SkillTooLong, None, message);
    }
    found
}

fn unused(skill: &Skill, since: Time, now: Time) -> Option<Warning> {
    let span = now - since.max(skill.source.modified?);
    let days = count((now - since).num_days() as usize, "day");
    let message = format!("never used in {days} of transcripts; sharpen its description, or remove it");
    (skill.uses?.count == 0 && skill.listed > 0 && span >= MIN_AGE)
        .then(|| Warning::new(WarningCode::UnusedSkill, &skill.source.path, None, message).as_hint())
}
