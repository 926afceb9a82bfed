//! Divides a file into parts that could each move to one place, and says what kind of text each is.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

use super::blocks::{Block, Divider, Role, Standing};
use super::subjects::{Scope, Tree, search_terms};
use super::vocabulary::{
    Heading, english_words, is_directive, is_mandatory, is_statement, is_stressed, is_subject, is_trigger,
    sentences, without_asides,
};
use crate::instructions::outline::NodeKind;
use crate::instructions::passages::{Document, Passage};
use crate::instructions::stack::{chars, tokens};

/// The largest size of a part. It is less than a skill may hold, to leave room for longer links and for growth.
const PART_TOKENS: u64 = 4_400;
const PART_LINES: usize = 440;
/// Under a heading such as "Rules", a text of more characters than this is more than standing principles.
const PRINCIPLES: u64 = 8_000;
/// A file's opening text stays if it has no more characters than this.
const OPENING: u64 = 3_000;

/// The kinds of text, from the first to move to the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Reference,
    Procedure,
    /// The later paragraphs of a rule.
    Details,
    /// Rules on one subject.
    Guidelines,
    /// Rules for all work that are too long or too many to be standing principles.
    GeneralRules,
    Orientation,
    Principles,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub passages: Vec<Passage>,
    pub kind: Kind,
    /// The headings or bold leads of the passages. Text that has neither has no topic.
    pub topics: Vec<String>,
    /// The heading above the topics, unless that is the file's title.
    pub context: Option<String>,
    pub scope: Option<Scope>,
    /// Whether some lines under the topics stay, because they are safety rules or work only here.
    pub is_partial: bool,
    /// The past sessions, by number, in which the text's paths or commands came up. `None` if it names none.
    pub sessions: Option<Vec<usize>>,
}

impl Candidate {
    pub fn text(&self, document: &Document) -> String {
        self.passages.iter().map(|passage| &document.text[passage.range.clone()]).join("\n")
    }

    pub fn start(&self) -> usize {
        self.passages.first().map_or(0, |passage| passage.range.start)
    }

    /// Joins two parts, unless they would not fit in one skill.
    pub fn joined(&self, other: &Self, document: &Document) -> Option<Self> {
        let (first, second) = if self.start() <= other.start() { (self, other) } else { (other, self) };
        let passages = [&*first.passages, &second.passages]
            .concat()
            .into_iter()
            .sorted_by_key(|passage| passage.range.start);
        let sessions = self
            .sessions
            .iter()
            .chain(&other.sessions)
            .cloned()
            .reduce(|all, more| all.into_iter().chain(more).unique().collect());
        let (passages, topics) = (passages.collect_vec(), [&*first.topics, &second.topics].concat());
        let context = self.context.clone().filter(|_| self.context == other.context);
        let scope = self
            .scope
            .clone()
            .filter(|own| other.scope.as_ref().is_some_and(|other| other.patterns == own.patterns));
        fits(document, &passages).then_some(Self {
            passages,
            kind: self.kind.max(other.kind),
            topics,
            context,
            scope,
            is_partial: self.is_partial || other.is_partial,
            sessions,
        })
    }
}

fn fits(document: &Document, passages: &[Passage]) -> bool {
    let texts = || passages.iter().map(|passage| &document.text[passage.range.clone()]);
    texts().map(|text| tokens(text) + 1).sum::<u64>() <= PART_TOKENS
        && texts().map(|text| text.lines().count() + 1).sum::<usize>() <= PART_LINES
}

/// A section, or the whole file, with its own blocks and its subsections.
struct Section {
    node: Option<usize>,
    /// `None` for the whole file and for its title.
    title: Option<String>,
    heading: Heading,
    blocks: Vec<Block>,
    sections: Vec<Section>,
}

impl Section {
    fn has(&self, is_wanted: &impl Fn(&Self) -> bool) -> bool {
        is_wanted(self) || self.sections.iter().any(|section| section.has(is_wanted))
    }

    /// The passages that stay, or else those that can move. A section that can move whole is one passage.
    fn passages(&self, document: &Document, stays: bool) -> Vec<Passage> {
        let has_staying = self.has(&|section| section.blocks.iter().any(|block| block.role == Role::Stays));
        if let Some(node) = self.node.filter(|_| !has_staying) {
            return Vec::from_iter((!stays).then(|| document.passage(node)));
        }
        let own = self
            .blocks
            .iter()
            .filter(|block| (block.role == Role::Stays) == stays)
            .map(|block| block.passage.clone());
        own.chain(self.sections.iter().flat_map(|section| section.passages(document, stays))).collect()
    }
}

struct Finder<'a> {
    document: &'a Document,
    tree: &'a Tree,
    is_skill: bool,
    children: HashMap<Option<usize>, Vec<usize>>,
}

/// Returns the parts in the file's order. No two overlap.
pub fn find(document: &Document, tree: &Tree, is_skill: bool) -> Vec<Candidate> {
    let children =
        document.outline.0.iter().enumerate().map(|(index, node)| (node.parent, index)).into_group_map();
    let finder = Finder { document, tree, is_skill, children };
    let mut found = finder.divide(&finder.section(None, None));
    for candidate in &mut found {
        let passages = std::mem::take(&mut candidate.passages).into_iter().coalesce(|one, next| {
            let is_adjacent = document.text[one.range.end..next.range.start].trim().is_empty();
            match is_adjacent && !one.is_section() && !next.is_section() {
                true => Ok(Passage { range: one.range.start..next.range.end, ..one }),
                false => Err((one, next)),
            }
        });
        candidate.passages = document.with_whole_pairs(passages.collect());
    }
    // A part that takes a pair of markers along may take lines that another part had.
    let mut taken = Vec::<std::ops::Range<usize>>::new();
    found.retain(|Candidate { passages, .. }| {
        let overlaps = |own: &Passage| {
            taken.iter().any(|other| other.start < own.range.end && own.range.start < other.end)
        };
        let is_free = !passages.is_empty() && (document.pairs.is_empty() || !passages.iter().any(overlaps));
        taken.extend(passages.iter().filter(|_| is_free).map(|passage| passage.range.clone()));
        is_free
    });
    found.sort_by_key(Candidate::start);
    found
}

/// Each candidate's paths and commands, without those that many candidates share.
pub fn distinctive_terms(document: &Document, candidates: &[Candidate]) -> Vec<Vec<String>> {
    let mut terms = candidates.iter().map(|candidate| search_terms(&candidate.text(document))).collect_vec();
    let counts = terms.iter().flatten().cloned().counts();
    for (own, candidate) in terms.iter_mut().zip(candidates) {
        own.retain(|term| counts[term] <= 2);
        own.truncate(40);
        own.extend(
            candidate.scope.iter().filter_map(|scope| Some(format!("{}/", scope.folder.as_ref()?.display()))),
        );
    }
    terms
}

impl Finder<'_> {
    fn section(&self, node: Option<usize>, above: Option<Heading>) -> Section {
        let nodes = &self.document.outline.0;
        let is_section = |index: &usize| nodes[*index].is_section();
        let within = |node| self.children.get(&node).into_iter().flatten().copied();
        let (sections, own): (Vec<usize>, Vec<usize>) = within(node).partition(is_section);
        let is_title = |index: &usize| {
            let is_only = within(None).filter(is_section).eq([*index]);
            is_only && (nodes[*index].kind == NodeKind::Section(1) || !sections.is_empty())
        };
        let title = node.filter(|index| !is_title(index)).map(|index| self.title(index));
        let heading = match (title.as_deref().map(Heading::of), above) {
            (None, _) => Heading::Subject,
            // Under the heading of a subject, "Rules" and "Overview" are about that subject.
            (Some(Heading::Principles), Some(Heading::Subject | Heading::Guidelines)) => Heading::Guidelines,
            (Some(Heading::Orientation), Some(Heading::Subject | Heading::Guidelines)) => Heading::Subject,
            (Some(Heading::Subject | Heading::Guidelines), Some(Heading::Principles | Heading::Strict)) => {
                Heading::Strict
            }
            (Some(own), _) => own,
        };
        let size: u64 = own.iter().map(|index| nodes[*index].chars).sum();
        let short: u64 =
            own.iter().map(|index| nodes[*index].chars).filter(|size| *size <= super::blocks::SHORT).sum();
        let standing = match heading {
            _ if title.is_none() && size <= OPENING => Standing::All,
            Heading::Principles if short <= PRINCIPLES => Standing::All,
            _ if title.is_none() => Standing::Directives,
            Heading::Principles | Heading::Strict => Standing::Directives,
            _ => Standing::None,
        };
        let blocks = Divider { document: self.document, is_skill: self.is_skill }.blocks(&own, standing);
        let inner = title.is_some().then_some(heading);
        let sections = sections.into_iter().map(|index| self.section(Some(index), inner)).collect();
        Section { node, title, heading, blocks, sections }
    }

    /// The heading as it is written, with its code spans.
    fn title(&self, index: usize) -> String {
        let line = self.document.text[self.document.outline.0[index].range.clone()].lines().next();
        line.unwrap_or_default()
            .trim()
            .trim_start_matches('#')
            .trim_end_matches(" #")
            .replace("**", "")
            .trim()
            .to_owned()
    }

    fn scope(&self, section: &Section) -> Option<Scope> {
        let text = &self.document.text[self.document.outline.0[section.node?].range.clone()];
        let may_infer = matches!(section.heading, Heading::Subject | Heading::Guidelines)
            && !is_mandatory(section.title.as_ref()?);
        self.tree.scope(section.title.as_ref()?, text, may_infer)
    }

    fn divide(&self, section: &Section) -> Vec<Candidate> {
        let mut parts = self.of_blocks(section);
        let mut wholes = Vec::new();
        for inner in &section.sections {
            match self.whole(inner, section.title.as_ref()) {
                Some(whole) => {
                    wholes.push(whole);
                    parts.extend(self.staying(inner, inner.passages(self.document, true)));
                }
                None => parts.extend(self.divide(inner)),
            }
        }
        parts.extend(self.grouped(wholes));
        parts
    }

    /// The section as one part, unless it is too large or has subsections that belong elsewhere.
    fn whole(&self, section: &Section, context: Option<&String>) -> Option<Candidate> {
        let (title, scope) = (section.title.clone()?, self.scope(section));
        let passages = section.passages(self.document, false);
        let patterns = scope.as_ref().map(|scope| &scope.patterns);
        let differs = |inner: &Section| {
            inner.heading == Heading::Principles
                || self.scope(inner).is_some_and(|own| Some(&own.patterns) != patterns && scope.is_none())
        };
        let has_details = |inner: &Section| inner.blocks.iter().any(|block| block.role == Role::Details);
        let is_mixed = section.heading == Heading::Principles
            || section.has(&has_details)
            || section.sections.iter().any(|inner| inner.has(&differs));
        // A folder's file and a rule can hold nearly twice as much as a skill.
        let size: usize = passages.iter().map(|passage| passage.range.len()).sum();
        let has_room = fits(self.document, &passages) || (scope.is_some() && size as u64 <= PART_TOKENS * 7);
        (has_room && !is_mixed && !passages.is_empty()).then(|| {
            let kind = match self.kind(section.heading, &passages) {
                Kind::Guidelines if context.is_none() && self.is_list_of_rules(section, &passages) => {
                    Kind::GeneralRules
                }
                kind => kind,
            };
            let is_partial = !section.passages(self.document, true).is_empty();
            Candidate {
                passages,
                kind,
                topics: vec![title],
                context: context.cloned(),
                scope,
                is_partial,
                sessions: None,
            }
        })
    }

    /// Whether a heading such as "Git policies" stands over text that is largely short rules.
    fn is_list_of_rules(&self, section: &Section, passages: &[Passage]) -> bool {
        let said = passages
            .iter()
            .flat_map(|passage| sentences(&self.document.text[passage.range.clone()]))
            .collect_vec();
        let has_safety_rules = !section.passages(self.document, true).is_empty();
        let rules = said.iter().filter(|sentence| is_directive(sentence)).count();
        matches!(section.heading, Heading::Guidelines | Heading::Strict)
            && (has_safety_rules || rules * 2 > said.len())
    }

    fn staying(&self, section: &Section, passages: Vec<Passage>) -> Option<Candidate> {
        let (topics, kind) = (Vec::from_iter(section.title.clone()), Kind::Principles);
        (!passages.is_empty()).then_some(Candidate {
            passages,
            kind,
            topics,
            context: None,
            scope: None,
            is_partial: false,
            sessions: None,
        })
    }

    fn kind(&self, heading: Heading, passages: &[Passage]) -> Kind {
        let text = passages.iter().map(|passage| &self.document.text[passage.range.clone()]).join("\n");
        let said = sentences(&text);
        let directives: usize = said.iter().filter(|sentence| is_directive(sentence)).map(String::len).sum();
        let steps = text
            .lines()
            .filter(|line| ["1. ", "2. ", "3. "].iter().any(|step| line.starts_with(step)))
            .count();
        match heading {
            Heading::Principles => Kind::GeneralRules,
            Heading::Orientation => Kind::Orientation,
            // A skill's steps are what it is loaded for.
            Heading::Procedure if self.is_skill => Kind::Orientation,
            _ if said.iter().take(3).any(|sentence| is_stressed(sentence)) => Kind::Guidelines,
            Heading::Procedure => Kind::Procedure,
            Heading::Strict | Heading::Guidelines => Kind::Guidelines,
            Heading::Subject if directives * 10 > text.len() * 3 => Kind::Guidelines,
            Heading::Subject if steps >= 3 && text.len() < steps * 600 && !self.is_skill => Kind::Procedure,
            Heading::Subject => Kind::Reference,
        }
    }

    /// The parts of a section's own text: each long block that has a bold lead, and runs of the other blocks.
    fn of_blocks(&self, section: &Section) -> Vec<Candidate> {
        let (mut parts, mut titled, mut run) = (Vec::new(), Vec::<Candidate>::new(), Vec::<Passage>::new());
        let scope = self.scope(section);
        let part = |passages: Vec<Passage>, lead: Option<&String>, kind: Option<Kind>| {
            let kind = kind.unwrap_or_else(|| self.kind(section.heading, &passages));
            let (topics, context) = (Vec::from_iter(lead.cloned()), section.title.clone());
            Candidate {
                passages,
                kind,
                topics,
                context,
                scope: scope.clone(),
                is_partial: false,
                sessions: None,
            }
        };
        let mut continues_titled = false;
        for Block { passage, role, lead, is_short } in &section.blocks {
            let passages = vec![passage.clone()];
            let continued = titled
                .last()
                .filter(|_| continues_titled && passage.kind == NodeKind::Block && lead.is_none());
            let continued = continued
                .and_then(|last| last.joined(&part(passages.clone(), None, Some(last.kind)), self.document));
            continues_titled = false;
            match (role, lead, continued) {
                (Role::Stays, ..) => {}
                (Role::Details, ..) => parts.push(part(passages, lead.as_ref(), Some(Kind::Details))),
                // Paragraphs that begin with statements are one argument, which is kept in order.
                (_, Some(lead), _)
                    if !is_short && (passage.kind == NodeKind::Item || !is_statement(lead)) =>
                {
                    titled.push(part(passages, Some(lead), is_trigger(lead).then_some(Kind::Procedure)));
                    continues_titled = passage.kind == NodeKind::Block;
                }
                (_, _, Some(longer)) => {
                    titled.pop();
                    titled.push(longer);
                    continues_titled = true;
                }
                _ => {
                    run.push(passage.clone());
                    if run.len() > 1 && !fits(self.document, &run) {
                        run.pop();
                        parts.push(part(std::mem::replace(&mut run, passages), None, None));
                    }
                }
            }
        }
        parts.extend((!run.is_empty()).then(|| part(run, None, None)));
        let staying = section.blocks.iter().filter(|block| block.role == Role::Stays);
        parts.extend(self.staying(section, staying.map(|block| block.passage.clone()).collect()));
        parts.extend(self.grouped(titled));
        parts
    }

    /// Joins the parts that are about one folder, or whose topics share a word.
    fn grouped(&self, parts: Vec<Candidate>) -> Vec<Candidate> {
        let keys = |part: &Candidate| -> Vec<String> {
            if let Some(scope) = &part.scope {
                return scope.patterns.clone();
            }
            let topic = part.topics.first().map_or("", String::as_str);
            let mut words = english_words(&without_asides(topic));
            words.retain(|word| is_subject(word) && !is_statement(topic));
            // A word in the middle of a heading seldom says what the heading is about.
            if words.len() > 2 && !is_trigger(topic) {
                words.drain(1..words.len() - 1);
            }
            let words = words.iter().map(|word| word.trim_end_matches('s'));
            // Text that would move last is never joined with text that would move first.
            let rank = if part.kind <= Kind::Guidelines { Kind::Reference } else { part.kind };
            words.take(6).unique().map(|word| format!("{word} {rank:?}")).collect()
        };
        let keys = parts.iter().map(keys).collect_vec();
        let mut counts = keys.iter().flatten().counts();
        // A word in most of the headings is the subject of all of them, and relates no two.
        for (part, own) in parts.iter().zip(&keys) {
            let is_exempt = part.scope.is_some() || part.topics.iter().any(|topic| is_trigger(topic));
            for key in own.iter().filter(|_| !is_exempt) {
                counts.entry(key).and_modify(|count| {
                    *count = if *count >= 4 && *count * 4 > keys.len() { 0 } else { *count }
                });
            }
        }
        let (mut groups, mut open) = (Vec::<Candidate>::new(), HashMap::<&String, usize>::new());
        for (part, own) in parts.into_iter().zip(&keys) {
            let key = own.iter().filter(|key| counts[key] > 1).min_by_key(|key| Reverse(counts[key]));
            let joined = key
                .and_then(|key| open.get(key))
                .and_then(|at| Some((*at, groups[*at].joined(&part, self.document)?)));
            match joined {
                Some((at, joined)) => groups[at] = joined,
                None => {
                    open.extend(key.map(|key| (key, groups.len())));
                    groups.push(part);
                }
            }
        }
        groups
    }
}

pub fn size(document: &Document, passages: &[Passage]) -> u64 {
    passages.iter().map(|passage| chars(&document.text[passage.range.clone()])).sum()
}
