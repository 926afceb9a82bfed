//! Tells a request for a review from other work that mentions one, such as answering a pull request's comments.

use itertools::Itertools;

use crate::domain::prose::{is_among, prose_lines, words};

/// A name that starts with one of these words is about a review, and is not one.
const OTHER_WORK: &str = "fix address addressing apply resolve implement receiving receive respond reply incorporate \
    handle triage explore find locate investigate research understand summarize summarise fetch add update";
/// Subagents of common workflows that review, but are not named so.
const REVIEWERS: [&str; 2] = ["gsd-plan-checker", "gsd-verifier"];
/// A subagent whose task starts with one of these words writes code.
const IMPLEMENTING: &str = "implement implementer implementing execute executing";
const REMARKS: &str = "comment comments feedback threads";
const ANSWERING: [&str; 6] = ["repl", "respond", "address", "resolv", "fetch", "triag"];
/// Words that can come before "review" in a request.
const LEAD_INS: &str = "can could would will you u please pls now also just first next ok okay so let lets s us we i d \
    want like need to do run perform conduct give take me a an another one more quick quickly thorough thoroughly \
    careful carefully critically deep full final code security peer independent re go ahead help";
/// What a review can be of.
const SUBJECTS: &str = "change changes code codebase diff patch branch pr prs mr pull commit commits implementation \
    work plan spec design test tests doc docs documentation file files module this it them again everything what";
/// Things that are read, and not reviewed.
const OTHER_SUBJECTS: &str = "log logs ticket issue issues error errors output history conversation options";
/// Only a prompt's opening can ask for a review. The rest is usually pasted.
const OPENING: usize = 600;

/// Whether a subagent's description or a skill's name indicates a review.
pub fn names_a_review(name: &str) -> bool {
    let is_other_work = |part: &str| {
        let words = words(part).collect_vec();
        let of_remarks =
            |pair: &[String]| is_among("review reviewer pr", &pair[0]) && is_among(REMARKS, &pair[1]);
        words.first().is_some_and(|first| is_among(OTHER_WORK, first)) || words.windows(2).any(of_remarks)
    };
    // A skill's name has the form `plugin:skill`.
    let mut parts = name.split(':').filter(|part| words(part).any(|word| word.starts_with("review")));
    parts.next().is_some_and(|part| !is_other_work(part))
        || REVIEWERS.iter().any(|known| name.ends_with(known))
}

/// Whether a subagent's description says that it writes code.
pub fn names_implementation(description: &str) -> bool {
    words(description).next().is_some_and(|first| is_among(IMPLEMENTING, &first))
}

/// Whether the opening of a skill's text says that it answers the comments of other reviewers.
pub fn answers_comments(skill: &str) -> bool {
    let words = words(&skill[..skill.floor_char_boundary(OPENING)]).collect_vec();
    let answers = |word: &String| ANSWERING.iter().any(|verb| word.starts_with(verb));
    words.windows(5).any(|run| answers(&run[0]) && run[1..].iter().any(|word| is_among(REMARKS, word)))
}

/// The clause in which the user asks for a review of a plan or of code, if the prompt has one.
pub fn asked_in(prompt: &str) -> Option<String> {
    let opening = prose_lines(&prompt[..prompt.floor_char_boundary(OPENING)]).join(". ").to_lowercase();
    if opening.starts_with('/') {
        return (opening.split(' ').next() == Some("/simplify")).then_some(opening);
    }
    let marked = [". ", " and ", " then ", " - "].iter().fold(opening, |text, end| text.replace(end, ","));
    let clauses = marked.split([',', ';', '?', '!']);
    let mut before_remarks = clauses.take_while(|clause| !words(clause).any(|word| is_among(REMARKS, &word)));
    before_remarks.find(|clause| asks_for_review(clause)).map(str::to_owned)
}

fn asks_for_review(clause: &str) -> bool {
    let words = words(clause).skip_while(|word| is_among(LEAD_INS, word)).collect_vec();
    let rest = match &words.iter().map(String::as_str).collect_vec()[..] {
        ["review" | "critique", ..] => &words[1..],
        ["critical" | "adversarial", "review" | "look" | "analysis", ..] => &words[2..],
        _ => return false,
    };
    let is_noun = rest.first().is_some_and(|next| is_among("is was has says said found failed", next));
    let subject =
        rest.iter().take(8).filter(|word| is_among(SUBJECTS, word) || is_among(OTHER_SUBJECTS, word));
    let is_read = subject.clone().take(2).any(|word| is_among(OTHER_SUBJECTS, word));
    let names_file = clause.split(' ').any(|word| word.trim_end_matches('.').contains(['/', '.']));
    !is_noun && !is_read && (rest.is_empty() || subject.count() > 0 || names_file)
}
