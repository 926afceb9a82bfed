//! What a review says: its verdict, whether that was stated or inferred, and the number of findings.
//!
//! An inferred clean verdict is only shown. Gates need one that the reviewer stated, see [`Verdict::stated_in`].

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::findings::{Findings, Severity};
use super::verdict::{Verdict, first_phrase, has_label, is_conditional, own_lines, undecorated};
use crate::domain::prose::{is_among, words};

/// The labels and headings under which a review concludes.
const CONCLUSIONS: &str =
    "verdict overall assessment conclusion recommendation result status bottom decision round";
/// Openings of a conclusion that asks for changes.
const OBJECTIONS: [&str; 12] = [
    "request changes",
    "changes requested",
    "changes required",
    "needs ",
    "not ready",
    "not production ready",
    "do not merge",
    "reject",
    "gaps found",
    "issues found",
    "findings remain open",
    "verification failed",
];
/// Conclusions that approve.
const APPROVALS: [&str; 12] = [
    "approve",
    "approved",
    "clean",
    "lgtm",
    "looks good",
    "ready to merge",
    "ready for merge",
    "safe to merge",
    "merge as is",
    "ship it",
    "spec compliant",
    "all findings addressed",
];
/// Words that turn an approval into one with notes.
const NOTES: &str =
    "suggestion suggestions nit nits notes comments minor recommendations reservations caveats";
/// Words that can stand between "no" and "issues" without limiting what was looked for.
const ANY_KIND: &str = "actionable concrete real discrete remaining correctness reuse efficiency quality \
    simplification code or and";
/// A report that has one of these words may state a finding in its prose.
const RESERVATIONS: &str = "but however although though except otherwise besides apart aside should must consider \
    needs missing wrong incorrect fails crashes breaks leaks cannot couldn unable other";
/// Phrases that hold a change back, wherever they stand.
const VETOES: [&str; 9] = [
    "do not merge",
    "don t merge",
    "not be merged",
    "do not ship",
    "not safe to merge",
    "not ready to merge",
    "must be fixed",
    "must be addressed",
    "needs to be fixed",
];
/// One of these before a word of [`READING`] says that the reviewer did not see the change.
const INABILITIES: [&str; 7] =
    ["could not", "couldn t", "i cannot", "i can t", "unable to", "not able to", "nothing was"];
const READING: [&str; 7] = ["read", "open", "access", "review", "reviewed", "inspect", "find the"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Assessment {
    Running,
    Unknown,
    Clean {
        is_inferred: bool,
    },
    Findings {
        count: Option<u32>,
        /// Whether the reviewer approved in spite of the findings, or rated them all as minor.
        are_minor: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Conclusion {
    Approval,
    ApprovalWithNotes,
    Objection,
}

impl Assessment {
    pub fn of(report: &str) -> Self {
        Self::given(Verdict::stated_in(report), report)
    }

    /// Completes a stated verdict from the rest of the report.
    pub fn given(stated: Verdict, report: &str) -> Self {
        let data = as_data(report);
        let listed = data.as_ref().and_then(findings_in_data).or_else(|| Findings::listed_in(report));
        let lines = own_lines(report);
        let count = listed.map(|listed| listed.count).or_else(|| stated_count(lines.first()?));
        let findings = |are_minor| Self::Findings { count, are_minor };
        let concluded = data.as_ref().map_or_else(|| conclusion(&lines), conclusion_in_data);
        match (stated, concluded, listed.map(|listed| listed.worst)) {
            (Verdict::Running, ..) => Self::Running,
            (Verdict::Findings, ..)
            | (_, Some(Conclusion::Objection), _)
            | (_, _, Some(Severity::Serious)) => findings(false),
            _ if has_veto(&lines) => findings(false),
            (Verdict::Clean, _, Some(Severity::Minor | Severity::Ordinary)) => findings(true),
            (_, None | Some(Conclusion::Approval), None) if count.is_none() && was_not_read(&lines) => {
                Self::Unknown
            }
            (Verdict::Clean, ..)
                if was_not_read(&lines) || has_reservations(from_verdict(&lines, report)) =>
            {
                Self::Unknown
            }
            (Verdict::Clean, ..) => Self::Clean { is_inferred: false },
            (_, Some(Conclusion::ApprovalWithNotes), _) | (_, Some(_), Some(_)) => findings(true),
            (_, None, Some(worst)) => findings(worst <= Severity::Minor),
            (_, None, None) if count.is_some() => findings(false),
            (_, Some(Conclusion::Approval), None) if data.is_some() || !has_reservations(&lines) => {
                Self::Clean { is_inferred: true }
            }
            (_, None, None) if finds_nothing(&lines) => Self::Clean { is_inferred: true },
            _ => Self::Unknown,
        }
    }

    pub fn verdict(self) -> Verdict {
        match self {
            Self::Running => Verdict::Running,
            Self::Unknown => Verdict::Unknown,
            Self::Clean { .. } => Verdict::Clean,
            Self::Findings { .. } => Verdict::Findings,
        }
    }

    /// Combines the assessments of one round's reviewers. Two reviewers' findings are added, even if they overlap.
    pub fn of_all(all: impl Iterator<Item = Self> + Clone) -> Self {
        let found = all.clone().filter_map(|one| match one {
            Self::Findings { count, are_minor } => Some((count, are_minor)),
            _ => None,
        });
        match Verdict::of_all(all.clone().map(Self::verdict)) {
            Verdict::Running => Self::Running,
            Verdict::Unknown => Self::Unknown,
            Verdict::Clean => {
                Self::Clean { is_inferred: all.clone().contains(&Self::Clean { is_inferred: true }) }
            }
            Verdict::Findings => Self::Findings {
                count: found.clone().try_fold(0, |sum: u32, (count, _)| sum.checked_add(count?)),
                are_minor: found.clone().all(|(_, are_minor)| are_minor),
            },
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Findings { count, are_minor } => {
                let number = count.map(|count| format!("{count} ")).unwrap_or_default();
                let (kind, plural) =
                    (if are_minor { "minor " } else { "" }, if count == Some(1) { "" } else { "s" });
                format!("{number}{kind}finding{plural}")
            }
            Self::Clean { is_inferred: true } => "~clean".to_owned(),
            other => other.verdict().name().to_owned(),
        }
    }
}

/// Whether the text itself says that nothing is wrong, with no finding or reservation beside that.
pub fn affirms_clean(text: &str) -> bool {
    let lines = own_lines(text);
    let approval = regex::regex!(
        r" (no|(not|didn t|don t) (find|see) any) (\w+ ){0,2}(issues|problems|findings|bugs|defects) | nothing (wrong|to fix|that (needs|has|must)) | (is|looks) (correct|clean|good|sound) "
    );
    matches!(Assessment::of(text), Assessment::Clean { .. })
        || (sentences(&lines).any(|sentence| approval.is_match(&sentence))
            && !has_reservations(&lines)
            && matches!(Assessment::given(Verdict::Clean, text), Assessment::Clean { .. }))
}

/// The report as a JSON object, if it is one. It may be fenced.
fn as_data(report: &str) -> Option<Value> {
    let text = report.trim().trim_start_matches("```json").trim_start();
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    text.starts_with('{').then(|| values.next()?.ok())?
}

fn findings_in_data(data: &Value) -> Option<Findings> {
    let is_list = |key: &str| ["findings", "issues"].iter().any(|name| key.to_lowercase().ends_with(name));
    let lists =
        data.as_object()?.iter().filter(|(key, _)| is_list(key)).filter_map(|(_, list)| list.as_array());
    let count = u32::try_from(lists.flatten().count()).ok().filter(|count| *count > 0)?;
    Some(Findings { count, worst: Severity::Serious })
}

fn conclusion_in_data(data: &Value) -> Option<Conclusion> {
    let fields = ["/overall_correctness", "/verdict", "/verdict/decision"];
    match fields.iter().find_map(|field| data.pointer(field)?.as_str())? {
        "patch is correct" | "pass" => Some(Conclusion::Approval),
        "patch is incorrect" => Some(Conclusion::Objection),
        other => Conclusion::of(&undecorated(other)),
    }
}

impl Conclusion {
    fn of(text: &str) -> Option<Self> {
        let (phrase, rest) = first_phrase(text);
        let opens = |known: &[&str]| known.iter().any(|opening| phrase.starts_with(opening));
        let has_notes =
            words(text).take(8).any(|word| is_among(NOTES, &word)) && !words(text).take(8).contains("no");
        if opens(&OBJECTIONS) {
            Some(Self::Objection)
        } else if !opens(&APPROVALS) || text.contains('|') {
            None
        } else if has_notes {
            Some(Self::ApprovalWithNotes)
        } else {
            (APPROVALS.contains(&&*phrase) && !is_conditional(rest)).then_some(Self::Approval)
        }
    }
}

/// The most critical of the conclusions that stand under a label, or in the first or last line.
fn conclusion(lines: &[String]) -> Option<Conclusion> {
    let is_label =
        |text: &str| words(text).count() <= 3 && words(text).any(|word| is_among(CONCLUSIONS, &word));
    let stated = |(index, line): (usize, &String)| {
        let previous = index.checked_sub(1).map_or("", |before| &lines[before]);
        match (line.split_once(':').filter(|(label, _)| is_label(label)), previous) {
            // GSD's verifier and plan checker report in these forms.
            (Some(("status", " passed")), "verification complete") => Some(Conclusion::Approval),
            _ if index <= 1 && line == "verification passed" => Some(Conclusion::Approval),
            (Some((_, value)), _) => Conclusion::of(value),
            // "Issues found" is also the heading of a list that may be empty.
            _ if line.starts_with("issues found")
                && lines.get(index + 1).is_some_and(|next| next.starts_with("no")) =>
            {
                None
            }
            // A report may open with praise, and go on to its findings.
            _ if index == 0 && lines.len() > 1 && line.starts_with("looks good") => None,
            _ if index == 0 || index + 1 == lines.len() || is_label(previous) => Conclusion::of(line),
            _ => None,
        }
    };
    lines.iter().enumerate().filter_map(stated).max()
}

/// The lines from the stated verdict on. The verdict has already weighed the doubts that come before it.
fn from_verdict<'a>(lines: &'a [String], report: &str) -> &'a [String] {
    // A verdict that was given as data is not in the text.
    if Verdict::stated_in(report) != Verdict::Clean {
        return &[];
    }
    &lines[lines.iter().position(|line| has_label(line)).unwrap_or(0)..]
}

/// Each sentence's words, with a space on both sides of each, so that a phrase matches only whole words.
fn sentences(lines: &[String]) -> impl Iterator<Item = String> {
    lines
        .iter()
        .flat_map(|line| line.split(['.', ';', '!']))
        .map(|text| format!(" {} ", words(text).join(" ")))
}

fn has_veto(lines: &[String]) -> bool {
    let is_denied = |before: &str| before.split(' ').any(|word| is_among("no none nothing", word));
    sentences(lines).any(|sentence| {
        VETOES
            .iter()
            .filter_map(|veto| sentence.split_once(veto))
            .any(|(before, after)| before.ends_with(' ') && after.starts_with(' ') && !is_denied(before))
    })
}

fn was_not_read(lines: &[String]) -> bool {
    sentences(lines).any(|sentence| {
        let mut rests = INABILITIES.iter().filter_map(|phrase| Some(sentence.split_once(phrase)?.1));
        rests.any(|rest| READING.iter().any(|verb| rest.starts_with(&format!(" {verb} "))))
    })
}

fn has_reservations(lines: &[String]) -> bool {
    lines.iter().flat_map(|line| words(line)).any(|word| is_among(RESERVATIONS, &word))
}

/// Whether the report opens or closes with "I found no actionable issues" or the like, and has no reservation.
fn finds_nothing(lines: &[String]) -> bool {
    let says_so = |line: &String| {
        let (phrase, _) = first_phrase(line);
        let mut rest = phrase.split(' ').skip_while(|word| is_among("i found see there are", word));
        let is_scope =
            |word| is_among("found identified were to report in this the these diff change changes", word);
        let negates = rest.next() == Some("no");
        let mut rest = rest.skip_while(|word| is_among(ANY_KIND, word));
        negates
            && rest.next().is_some_and(|noun| is_among("issues findings problems bugs", noun))
            && rest.all(is_scope)
    };
    lines.first().into_iter().chain(lines.last()).any(says_so) && !has_reservations(lines)
}

/// The number in an opening such as "I found 3 issues" or "Two findings, both minor".
fn stated_count(opening: &str) -> Option<u32> {
    const NUMBERS: [&str; 9] = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];
    let mut words = words(opening).skip_while(|word| is_among("i found there are is", word));
    let number = words.next()?;
    let count =
        number.parse().ok().or_else(|| Some((1..).zip(NUMBERS).find(|(_, name)| *name == number)?.0))?;
    let is_noun = |word: String| is_among("finding issue problem bug", word.trim_end_matches('s'));
    (count > 0 && words.take(2).any(is_noun)).then_some(count)
}
