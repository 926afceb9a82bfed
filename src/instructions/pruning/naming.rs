//! Drafts the title of a move, and the name and description of its skill.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::candidates::{Candidate, Kind};
use super::subjects::{bold_terms, code_terms, key_terms};
use super::vocabulary::{
    english_words, is_generic, is_statement, is_subject, occasion, pattern, without_asides,
};
use crate::domain::prose::is_among;
use crate::instructions::passages::Document;
use crate::text::width::clip;

const NAME_WORDS: usize = 4;
/// The widest that a topic is in a pointer or a description.
const TOPIC: usize = 110;

static LINK: LazyLock<Regex> = LazyLock::new(|| pattern(r"!?\[([^\]]*)\](\([^)]*\)|\[[^\]]*\])"));

/// A topic without links. A path in a code span is shortened to its last part.
fn shortened(topic: &str) -> String {
    static FOLDERS: LazyLock<Regex> = LazyLock::new(|| pattern(r"`[^` ]+/([^` /*]+\.[a-z]+)`"));
    let text = clip(&FOLDERS.replace_all(&LINK.replace_all(topic, "$1"), "`$1`"), TOPIC);
    let text = match text.strip_suffix('…').and_then(|cut| cut.rsplit_once(' ')) {
        Some((words, _)) => format!("{words}…"),
        None => text,
    };
    if text.matches('`').count() % 2 == 1 { text + "`" } else { text }
}

pub fn names_a_subject(title: &str) -> bool {
    title.contains(|c: char| c.is_alphabetic() && !c.is_ascii())
        || english_words(title).iter().any(|word| is_subject(word))
}

fn subheadings<'a>(candidate: &'a Candidate, document: &'a Document) -> impl Iterator<Item = String> {
    let is_inside = |start| candidate.passages.iter().any(|passage| passage.range.contains(start));
    let sections = document.outline.0.iter().filter(|node| node.is_section());
    let own = candidate.topics.iter().map(|topic| without_asides(&topic.replace('`', ""))).collect_vec();
    let titles =
        sections.filter(move |node| is_inside(&node.range.start)).map(|node| without_asides(&node.title));
    titles.filter(move |title| !own.contains(title) && names_a_subject(title)).unique()
}

/// Says what the text is about, for the plan and for the pointer.
pub fn label(candidate: &Candidate, document: &Document) -> String {
    if !candidate.topics.is_empty() {
        return candidate.topics.iter().map(|topic| shortened(topic)).join("; ");
    }
    let text = candidate.text(document);
    let terms = if candidate.context.is_some() { code_terms(&text) } else { key_terms(&text) };
    let terms = terms.into_iter().take(3).map(|term| format!("`{term}`")).join(", ");
    match (candidate.context.as_deref().map(shortened), terms.is_empty()) {
        (None, _) if candidate.kind == Kind::Principles => "The opening text".to_owned(),
        (Some(context), true) => context,
        (Some(context), false) => format!("{context}, on {terms}"),
        (None, true) => "More notes".to_owned(),
        (None, false) => format!("Notes on {terms}"),
    }
}

fn words_of(topic: &str) -> Vec<String> {
    let topic = without_asides(&shortened(topic));
    let head = [" — ", " – ", " - ", ": "]
        .iter()
        .fold(&*topic, |head, mark| head.split(mark).next().unwrap_or(head));
    let words = |text: &str| {
        english_words(text)
            .into_iter()
            .filter(|word| word.len() > 1 && !is_among("must sh ts rs py js", word))
            .collect_vec()
    };
    let all = Some(words(head))
        .filter(|words| words.len() > 1 && words.iter().any(|word| is_subject(word)))
        .unwrap_or_else(|| words(&topic));
    match all.len() > NAME_WORDS - 1 && all.iter().any(|word| !is_generic(word)) {
        true => all.into_iter().filter(|word| !is_generic(word)).collect(),
        false => all,
    }
}

/// The words of a name, the most telling first.
fn name_words(candidate: &Candidate, document: &Document) -> Vec<String> {
    let topics = candidate.topics.iter().map(|topic| words_of(topic)).collect_vec();
    let context = candidate.context.as_deref().map(words_of).unwrap_or_default();
    let has_subject = |words: &[String]| words.iter().any(|word| is_subject(word));
    let stem = |word: &String| word.trim_end_matches('s').to_owned();
    let is_shared = |word: &&String| {
        topics.iter().filter(|other| other.iter().any(|own| stem(own) == stem(word))).count() * 3
            > topics.len() * 2
    };
    let shared =
        topics.iter().flatten().filter(is_shared).unique_by(|word| stem(word)).cloned().collect_vec();
    let words = match topics.len() {
        1 if shared.len() == 1 && has_subject(&context) => [context, shared].concat(),
        _ if has_subject(&shared) && (shared.len() > 1 || topics.len() == 1 || !has_subject(&context)) => {
            shared
        }
        _ if has_subject(&shared) => [shared, context].concat(),
        0 | 1 => [context, shared].concat(),
        _ if has_subject(&context) => context,
        _ => topics
            .iter()
            .filter_map(|words| words.iter().find(|word| is_subject(word)))
            .take(3)
            .cloned()
            .collect(),
    };
    let text = candidate.text(document);
    let terms = key_terms(&text).into_iter().flat_map(english_words).filter(|word| is_subject(word));
    let more = terms.take(if has_subject(&words) || words.len() > 1 { 0 } else { 2 }).collect_vec();
    more.into_iter().chain(words).unique_by(stem).take(NAME_WORDS).collect()
}

/// A name that `is_taken` does not refuse.
pub fn name(
    candidate: &Candidate,
    document: &Document,
    is_skill: bool,
    is_taken: impl Fn(&str) -> bool,
) -> String {
    let mut words = name_words(candidate, document);
    // Some agents list a skill by its name alone, and one word may also be a command of the agent.
    let ending = match candidate.kind {
        Kind::Reference | Kind::Orientation => "reference",
        Kind::Procedure => "guide",
        Kind::Details => "details",
        Kind::Guidelines | Kind::GeneralRules | Kind::Principles => "rules",
    };
    if words.is_empty() {
        words.push("notes".to_owned());
    }
    if is_skill && words.len() == 1 && words[0] != ending {
        words.push(ending.to_owned());
    }
    let base = words.join("-");
    let base = base[..base.len().min(44)].trim_end_matches('-');
    let own = candidate
        .topics
        .iter()
        .flat_map(|topic| words_of(topic))
        .filter(|word| !base.contains(word) && word.len() < 16);
    let endings = own
        .take(1)
        .chain(
            [ending.to_owned()]
                .into_iter()
                .filter(|_| !base.contains(ending) && !candidate.topics.is_empty()),
        )
        .chain((2..).map(|number| number.to_string()));
    let mut names = [base.to_owned()].into_iter().chain(endings.map(|ending| format!("{base}-{ending}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

/// Lowers the first letters of a heading in title case, so that it can stand in a sentence.
fn in_sentence(topic: &str) -> String {
    let is_capitalized = |word: &str| {
        word.starts_with(char::is_uppercase)
            && word.len() > 1
            && !word.chars().skip(1).any(char::is_uppercase)
    };
    let is_title_case =
        !topic.split(' ').skip(1).any(|word| word.len() > 4 && word.chars().all(char::is_lowercase));
    let has_name = topic.split(' ').skip(1).any(is_capitalized);
    let lowered =
        |(at, word): (usize, &str)| match is_capitalized(word) && (is_title_case || (at == 0 && !has_name)) {
            true => word.to_lowercase(),
            false => word.to_owned(),
        };
    topic.split(' ').enumerate().map(lowered).join(" ")
}

/// Appends as many items as fit in `room` characters. The first is added if `needs_one`, whether or not it fits.
fn listed(items: &[String], separator: &str, room: usize, needs_one: bool) -> String {
    let mut used = 0;
    let fits = |(at, item): &(usize, &String)| {
        used += item.chars().count() + separator.len();
        used <= room || (needs_one && *at == 0)
    };
    items.iter().enumerate().take_while(fits).map(|(_, item)| item).join(separator)
}

/// A description of about `room` characters. `project` is `None` for a personal skill.
pub fn description(candidate: &Candidate, document: &Document, project: Option<&str>, room: usize) -> String {
    let plain = |topic: &String| without_asides(&shortened(topic)).replace('`', "");
    let text = candidate.text(document);
    let (mut topics, mut context) =
        (candidate.topics.iter().map(plain).collect_vec(), candidate.context.as_ref().map(plain));
    // A statement or a long list says less about when to load the text than the heading above it does.
    let is_vague = topics.is_empty() || topics.len() > 4 || topics.iter().any(|topic| is_statement(topic));
    let is_for_occasions = !topics.is_empty() && topics.iter().all(|topic| occasion(topic).is_some());
    let mut covered = Vec::new();
    if let Some(heading) =
        context.take_if(|heading| is_vague && !is_for_occasions && names_a_subject(heading))
    {
        covered = std::mem::replace(&mut topics, vec![heading]);
    } else if topics.is_empty() {
        topics = key_terms(&text).into_iter().take(5).map(str::to_owned).collect();
    }
    let is_rule = topics.iter().any(|topic| is_statement(topic));
    let topics =
        topics.iter().map(|topic| if is_rule { topic.clone() } else { in_sentence(topic) }).collect_vec();
    let what = match candidate.kind {
        Kind::Reference | Kind::Orientation => "Reference",
        Kind::Procedure => "Procedure",
        _ => "Rules",
    };
    let project = project.map(|name| format!(" for {name}")).unwrap_or_default();
    let opening =
        format!("{what}{project}{}.", context.map(|heading| format!(" ({heading})")).unwrap_or_default());
    let (occasions, subjects): (Vec<String>, Vec<String>) =
        topics.into_iter().partition_map(|topic| match occasion(&topic) {
            Some(occasion) => itertools::Either::Left(occasion),
            None => itertools::Either::Right(topic),
        });
    let room = room.saturating_sub(opening.chars().count() + 30);
    let occasions = listed(&occasions, "; ", room, true);
    let subjects =
        listed(&subjects, "; ", room.saturating_sub(occasions.chars().count()), occasions.is_empty());
    let when = match (occasions.is_empty(), subjects.is_empty()) {
        (true, true) => "when the instructions point to it".to_owned(),
        (false, true) => occasions,
        (true, false) if is_rule => format!("when this applies: {subjects}"),
        (true, false) => format!("when a task involves {subjects}"),
        (false, false) => format!("{occasions}, or when a task involves {subjects}"),
    };
    covered.extend(subheadings(candidate, document).take(8));
    let terms = bold_terms(&text).take(4).chain(code_terms(&text)).map(str::to_owned);
    let room_for_terms = 8_usize.saturating_sub(covered.len());
    let is_new = |item: &String| !when.to_lowercase().contains(&item.to_lowercase());
    let more = covered
        .into_iter()
        .chain(terms.filter(is_new).take(room_for_terms))
        .filter(is_new)
        .unique()
        .collect_vec();
    let covers = listed(&more, ", ", room.saturating_sub(when.chars().count()), false);
    let covers = if covers.is_empty() { covers } else { format!(" Covers {covers}.") };
    let opening = if opening.contains(' ') { format!("{opening} ") } else { String::new() };
    format!("{opening}Use {when}.{covers}").replace("….", "…")
}
