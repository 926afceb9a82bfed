//! Chooses the parts of a file that move, and says why each moves or stays.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::candidates::{Candidate, Kind, size};
use super::vocabulary::{is_safety_rule, sentences};
use super::{Choice, Place, PlannedMove, Pointer, naming, rewrite, target_of};
use crate::instructions::limits::{Limit, Readers};
use crate::instructions::line_endings::with_line_endings_of;
use crate::instructions::passages::Document;
use crate::instructions::stack::{Allowance, chars};

/// Past this many new skills or files, the parts under one heading share one.
const MOST_PLACES: usize = 8;
/// The usual length of a description, and the shortest that still says when to load the skill.
const DESCRIPTION: usize = 360;
const SHORT_DESCRIPTION: usize = 130;
/// What a skill's line in the listing takes, besides its description.
const LISTED_NAME: usize = 40;
/// What a pointer takes, besides its label.
const POINTER: u64 = 100;
/// A part moves only if this share of it is saved once its pointer is counted.
const LEAST_SAVING: f64 = 0.4;
/// Fewer past sessions than this say too little to change a choice.
const ENOUGH_SESSIONS: usize = 5;

pub struct Planner<'a> {
    pub document: &'a Document,
    /// The file's text with its own line endings, which count against its limits.
    pub raw: &'a str,
    pub readers: &'a Readers,
    /// The project's name, or `None` for a personal file.
    pub project: Option<&'a str>,
    /// The characters that all the readers have left in their listings of skills.
    pub listing_room: usize,
    /// The number of past sessions that were searched.
    pub sessions: usize,
    /// The path by which a pointer names the place, or `None` if the text cannot go there.
    pub locate: &'a dyn Fn(&Place) -> Option<PathBuf>,
    pub is_name_taken: &'a dyn Fn(&str) -> bool,
    /// Whether the text moves to new skills. Otherwise it moves to plain files.
    pub makes_skills: bool,
}

/// A set of moves, with the size that it leaves.
struct Outcome {
    moves: Vec<PlannedMove>,
    limit: Limit,
    size: Allowance,
}

impl Outcome {
    fn excess(&self) -> u64 {
        self.size.used.saturating_sub(target_of(self.limit))
    }
}

impl Planner<'_> {
    /// Returns the moves, and then the parts that stay, each in the file's order.
    pub fn plan(&self, candidates: &[Candidate]) -> Vec<PlannedMove> {
        let usual = self.choose(candidates, false);
        let (chosen, outcome) = match usual.1.excess() {
            0 => usual,
            // Text that most sessions need is moved only if that brings the file under its limit.
            _ => Some(self.choose(candidates, true))
                .filter(|(_, all)| !all.size.is_exceeded())
                .unwrap_or(usual),
        };
        let mut moves = outcome.moves;
        for (_, candidate) in candidates.iter().enumerate().filter(|(at, _)| !chosen.contains(at)) {
            let staying = self.planned(candidate, &moves, DESCRIPTION, false);
            moves.push(staying);
        }
        moves
    }

    fn share_of_sessions(&self, candidate: &Candidate) -> f64 {
        let sessions = candidate.sessions.as_ref().filter(|_| self.sessions >= ENOUGH_SESSIONS);
        sessions.map_or(0.0, |sessions| sessions.len() as f64 / self.sessions as f64)
    }

    fn is_generated(&self, candidate: &Candidate) -> bool {
        let mut pairs = self.document.pairs.iter().filter(|pair| pair.is_comment);
        pairs.any(|pair| (pair.open.start..pair.close.end).contains(&candidate.start()))
    }

    /// How readily the text moves, and whether it moves only as a last resort. `None` if it never moves.
    fn readiness(&self, candidate: &Candidate) -> Option<(f64, bool)> {
        let share = self.share_of_sessions(candidate);
        let of_kind = match candidate.kind {
            Kind::Principles => return None,
            _ if self.scoped_place(candidate, "").is_some() => return Some((1.5, false)),
            Kind::Reference => 1.0,
            Kind::Procedure | Kind::Details => 0.9,
            Kind::Guidelines => 0.45,
            Kind::GeneralRules => 0.1,
            Kind::Orientation => 0.08,
        };
        let drawbacks = [(self.is_generated(candidate), 0.2), (candidate.is_partial, 0.6)];
        let drawbacks = drawbacks.into_iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor);
        // Of text that is needed most of the time, the start of the file is needed first.
        let position = candidate.start() as f64 / self.document.text.len() as f64;
        let of_kind = if candidate.kind > Kind::Guidelines { of_kind * (0.5 + position) } else { of_kind };
        let weight = of_kind * (1.0 - 0.9 * share) * drawbacks.product::<f64>();
        Some((weight, candidate.kind > Kind::Guidelines || share > 0.5))
    }

    fn choose(&self, candidates: &[Candidate], allows_last_resort: bool) -> (BTreeSet<usize>, Outcome) {
        let texts = candidates.iter().map(|candidate| candidate.text(self.document)).collect_vec();
        let open = candidates.iter().enumerate().filter_map(|(at, candidate)| {
            let (weight, is_last_resort) = self.readiness(candidate)?;
            let kept = chars(&naming::label(candidate, self.document)) + POINTER;
            let saved_share = 1.0 - kept as f64 / chars(&texts[at]) as f64;
            (saved_share > LEAST_SAVING && (allows_last_resort || !is_last_resort)).then_some((
                at,
                weight,
                saved_share,
                is_last_resort,
            ))
        });
        let (mut open, mut order) = (open.collect_vec(), Vec::new());
        let mut outcome = self.outcome(candidates, &order, None);
        while outcome.excess() > 0 && !open.is_empty() {
            let sizes = texts.iter().map(|text| outcome.size.unit.count(text) as f64).collect_vec();
            let mut need = outcome.excess() as f64;
            // A large part is better than several small ones, unless it is much more than is needed.
            let least = outcome.size.limit as f64 / 10.0;
            let value = |(at, weight, saved_share, is_last_resort): &(usize, f64, f64, bool), need: f64| {
                let (saving, need) = (sizes[*at] * saved_share, need.max(least));
                (
                    !is_last_resort,
                    (weight * saving.min(need).sqrt() * (need / saving).min(1.0).powf(0.25) * 1e3) as u64,
                )
            };
            while let Some(best) =
                open.iter().position_max_by_key(|one| value(one, need)).filter(|_| need > 0.0)
            {
                let (at, _, saved_share, _) = open.remove(best);
                need -= sizes[at] * saved_share;
                order.push(at);
            }
            outcome = self.outcome(candidates, &order, None);
        }
        if outcome.excess() > 0 && allows_last_resort {
            // Fewer places need fewer pointers, but mix more subjects.
            let packed = |most| self.outcome(candidates, &order, Some(most));
            let enough = [16, 12, 9, 6].into_iter().map(packed).find(|packed| packed.excess() == 0);
            let packed = enough.unwrap_or_else(|| packed(1));
            let helps = packed.excess() == 0 || (outcome.size.is_exceeded() && !packed.size.is_exceeded());
            return (order.into_iter().collect(), if helps { packed } else { outcome });
        }
        // A later choice may have made an earlier one needless.
        for at in order.clone().into_iter().rev() {
            if outcome.size.used + outcome.size.unit.count(&texts[at]) / 2 <= target_of(outcome.limit) {
                let fewer = order.iter().copied().filter(|other| *other != at).collect_vec();
                let without = self.outcome(candidates, &fewer, None);
                if without.excess() == 0 {
                    (order, outcome) = (fewer, without);
                }
            }
        }
        (order.into_iter().collect(), outcome)
    }

    fn outcome(&self, candidates: &[Candidate], chosen: &[usize], most: Option<usize>) -> Outcome {
        let parts = chosen.iter().sorted().map(|at| candidates[*at].clone());
        let (scoped, others): (Vec<_>, Vec<_>) =
            parts.partition(|part| self.scoped_place(part, "").is_some());
        let listed = self.listing_room / (SHORT_DESCRIPTION + LISTED_NAME);
        let others = self.packed(others, most);
        let (mut room, mut skills) = (self.listing_room, others.len().min(listed));
        // If the listing has no room for all, the largest parts become skills.
        let sizes = others.iter().map(|part| size(self.document, &part.passages));
        let smallest_skill = sizes.k_largest(skills).last().unwrap_or(0);
        let mut moves = Vec::new();
        for part in scoped.into_iter().chain(others).sorted_by_key(Candidate::start) {
            let length = (room / skills.max(1)).saturating_sub(LISTED_NAME).min(DESCRIPTION);
            let mut planned = self.planned(&part, &moves, length, true);
            if let place @ Place::Skill { name, .. } = &planned.choice.place {
                match room
                    .checked_sub(listed_size(place))
                    .filter(|_| skills > 0 && planned.chars >= smallest_skill)
                {
                    Some(left) => (room, skills) = (left, skills - 1),
                    None => planned.choice.place = Place::File { name: name.clone() },
                }
            }
            moves.push(planned);
        }
        let paths =
            moves.iter().map(|planned| (planned, (self.locate)(&planned.choice.place).unwrap_or_default()));
        let rest = with_line_endings_of(self.raw, &rewrite::remaining(self.document, paths));
        let limit = self.readers.strictest(&rest);
        Outcome { moves, limit, size: limit.measure(&rest) }
    }

    /// Joins neighbours, small ones first. Unless `most` is given, only the parts under one heading are joined.
    fn packed(&self, mut parts: Vec<Candidate>, most: Option<usize>) -> Vec<Candidate> {
        while parts.len() > most.unwrap_or(MOST_PLACES) {
            let pairs = parts.iter().tuple_windows::<(_, _)>().enumerate().filter(|(_, (one, next))| {
                let is_related = one.context == next.context
                    && one.context.as_deref().is_some_and(naming::names_a_subject);
                (most.is_some() || is_related) && [one, next].iter().all(|part| part.kind != Kind::Details)
            });
            let cost = |(_, (one, next)): &(usize, (&Candidate, &Candidate))| {
                let together = size(self.document, &one.passages) + size(self.document, &next.passages);
                together * if one.context == next.context { 1 } else { 3 }
            };
            let mut joined = pairs
                .sorted_by_cached_key(cost)
                .filter_map(|(at, (one, next))| Some((at, one.joined(next, self.document)?)));
            let Some((at, joined)) = joined.next() else { break };
            parts.splice(at..at + 2, [joined]);
        }
        parts
    }

    fn scoped_places(&self, candidate: &Candidate, name: &str) -> Vec<Place> {
        let Some(scope) = &candidate.scope else { return Vec::new() };
        let rule = Place::Rule { name: name.to_owned(), patterns: scope.patterns.clone() };
        let mut places = scope.folder.iter().cloned().map(Place::Folder).collect_vec();
        places.insert(if scope.is_narrower { 0 } else { places.len() }, rule);
        places
    }

    fn scoped_place(&self, candidate: &Candidate, name: &str) -> Option<Place> {
        self.scoped_places(candidate, name).into_iter().find(|place| (self.locate)(place).is_some())
    }

    fn planned(
        &self,
        candidate: &Candidate,
        earlier: &[PlannedMove],
        length: usize,
        moves: bool,
    ) -> PlannedMove {
        let is_used = |name: &str| {
            earlier.iter().flat_map(|other| &other.drafts).any(|place| place.name() == Some(name))
        };
        let name = naming::name(candidate, self.document, self.makes_skills, |name| {
            is_used(name) || (self.is_name_taken)(name)
        });
        let description = naming::description(candidate, self.document, self.project, length);
        let (skill, file) =
            (Place::Skill { name: name.clone(), description }, Place::File { name: name.clone() });
        let scoped = self.scoped_place(candidate, &name);
        let why = self.why(candidate, scoped.is_some(), moves);
        let place = scoped.unwrap_or_else(|| if self.makes_skills { &skill } else { &file }.clone());
        let label = naming::label(candidate, self.document);
        let said = sentences(&candidate.text(self.document)).into_iter();
        let quotes = said.filter(|sentence| is_safety_rule(sentence) && candidate.kind != Kind::Principles);
        let is_details = candidate.kind == Kind::Details;
        PlannedMove {
            title: format!("{}{}", if is_details { "Details of: " } else { "" }, label.replace('`', "")),
            chars: size(self.document, &candidate.passages),
            passages: candidate.passages.clone(),
            why,
            choice: Choice { moves, place },
            drafts: [vec![skill], self.scoped_places(candidate, &name), vec![file]].concat(),
            pointer: Pointer { label, is_details, quotes: quotes.unique().collect() },
            path: None,
            matches: None,
        }
    }

    fn why(&self, candidate: &Candidate, is_scoped: bool, moves: bool) -> String {
        let kind = match (candidate.kind, &candidate.scope) {
            (Kind::Principles, _) => "standing principles, safety rules or imports",
            (_, Some(scope)) if is_scoped => &scope.why,
            (Kind::Reference, _) => "reference",
            (Kind::Procedure, _) => "a procedure",
            (Kind::Details, _) => "the details of a rule, whose first paragraph stays",
            (Kind::Guidelines, _) => "rules on one subject",
            (Kind::GeneralRules, _) if moves => "general rules, moved because nothing else is left to move",
            (Kind::GeneralRules, _) => "general rules",
            (Kind::Orientation, _) if moves => {
                "needed most of the time, moved because nothing else is left to move"
            }
            (Kind::Orientation, _) => "needed most of the time",
        };
        let evidence = candidate.sessions.as_ref().filter(|_| self.sessions > 0).map(|sessions| {
            let all = crate::text::units::count(self.sessions, "past session");
            format!("; its paths or commands came up in {} of {all}", sessions.len())
        });
        let generated =
            if self.is_generated(candidate) { "; the program that marked it may write it again" } else { "" };
        let partial = if candidate.is_partial && moves { "; its safety rules and imports stay" } else { "" };
        format!("{kind}{}{partial}{generated}", evidence.unwrap_or_default())
    }
}

/// The characters that the place adds to the listing of skills, as in `- name: description`.
pub fn listed_size(place: &Place) -> usize {
    let Place::Skill { name, description } = place else { return 0 };
    name.len() + chars(description) as usize + 6
}

/// The name of the project that `folder` is, or is in.
pub fn project_name(repository: &Path, folder: &Path, checkout: &Path) -> String {
    let name = Path::new(repository.file_name().unwrap_or_default());
    let below = folder.strip_prefix(checkout).unwrap_or(Path::new(""));
    name.iter().chain(below).collect::<PathBuf>().display().to_string()
}
