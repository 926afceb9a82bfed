//! Parses a reviewer's verdict from its report. Only an explicit verdict counts.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::domain::prose::{prose_lines, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Running,
    Clean,
    Findings,
    Unknown,
}

const VERDICT_LABELS: [&str; 4] = ["verdict", "final verdict", "overall verdict", "review verdict"];
/// These labels count only in a report that has none of the [`VERDICT_LABELS`].
const OTHER_LABELS: [&str; 5] =
    ["recommendation", "final recommendation", "status", "task quality", "ready to merge"];
/// Phrases that mean a clean verdict. At the start of a report, they need no label.
const NOTHING_FOUND: [&str; 6] =
    ["no findings", "no issues", "no issues found", "no problems found", "lgtm", "approved"];
const APPROVALS: [&str; 6] = ["approve", "clean", "pass", "passed", "ready to merge", "ship it"];
const OBJECTIONS: [&str; 20] = [
    "changes",
    "changes requested",
    "request changes",
    "needs changes",
    "needs fixes",
    "needs revision",
    "needs work",
    "with fixes",
    "issues found",
    "findings",
    "not approved",
    "not ready",
    "reject",
    "rejected",
    "fail",
    "failed",
    "block",
    "blocked",
    "changes required",
    "changes needed",
];
/// These words are not a verdict after "status", because test runs and linters also report them.
const RESULTS: [&str; 5] = ["clean", "pass", "passed", "fail", "failed"];
const CONDITIONS: [&str; 23] = [
    "but",
    "after",
    "once",
    "pending",
    "if",
    "except",
    "provided",
    "however",
    "with",
    "assuming",
    "when",
    "unless",
    "subject",
    "before",
    "until",
    "soon",
    "long",
    "providing",
    "conditional",
    "contingent",
    "modulo",
    "though",
    "although",
];

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Clean => "clean",
            Self::Findings => "findings",
            Self::Unknown => "no verdict",
        }
    }

    /// Combines verdicts. One reviewer with findings is enough for `Findings`, but `Clean` needs all of them.
    pub fn of_all(verdicts: impl Iterator<Item = Self> + Clone) -> Self {
        [Self::Running, Self::Findings, Self::Unknown, Self::Clean]
            .into_iter()
            .find(|wanted| verdicts.clone().any(|verdict| verdict == *wanted))
            .unwrap_or(Self::Unknown)
    }

    pub fn stated_in(report: &str) -> Self {
        let lines = own_lines(report);
        let under = |labels: &[&str]| -> Vec<Self> {
            let stated = |(index, line): (usize, &String)| {
                let (label, value) = label_and_value(line);
                let next = lines.get(index + 1).map_or("", String::as_str);
                let is_heading = value.trim().is_empty();
                // A heading leaves the verdict to a line under it that has its own label.
                if !labels.contains(&label) || (is_heading && has_label(next) && next.contains([':', '?'])) {
                    return None;
                }
                let value = if is_heading { next } else { value };
                let is_test_result = label == "status" && RESULTS.contains(&&*first_phrase(value).0);
                (!is_test_result).then(|| Self::labelled(label, value))
            };
            lines.iter().enumerate().filter_map(stated).collect()
        };
        // Long reports give a verdict for each section, and all of them must be clean.
        match (under(&VERDICT_LABELS), under(&OTHER_LABELS)) {
            (_, others) if others.contains(&Self::Findings) => Self::Findings,
            (verdicts, _) if !verdicts.is_empty() => Self::of_all(verdicts.into_iter()),
            (_, others) if !others.is_empty() => Self::of_all(others.into_iter()),
            _ if lines.iter().any(|line| has_label(line)) => Self::Unknown,
            _ => lines.first().map_or(Self::Unknown, |opening| Self::unlabelled(opening)),
        }
    }

    fn labelled(label: &str, value: &str) -> Self {
        let (phrase, rest) = first_phrase(value);
        let is = |known: &[&str]| known.contains(&phrase.as_str());
        let yes_or_no = label == "ready to merge";
        if value.contains('|') {
            Self::Unknown
        } else if is(&OBJECTIONS)
            || counts_findings(&phrase)
            || asks_for_fixes(&phrase)
            || (yes_or_no && phrase == "no")
        {
            Self::Findings
        } else if (is(&APPROVALS) || is(&NOTHING_FOUND) || (yes_or_no && phrase == "yes"))
            && !is_conditional(rest)
        {
            Self::Clean
        } else {
            Self::Unknown
        }
    }

    fn unlabelled(opening: &str) -> Self {
        let (phrase, rest) = first_phrase(opening);
        if NOTHING_FOUND.contains(&phrase.as_str()) && !is_conditional(rest) {
            Self::Clean
        } else if counts_findings(&phrase) {
            Self::Findings
        } else {
            Self::Unknown
        }
    }
}

fn label_and_value(line: &str) -> (&str, &str) {
    let (label, value) = line.split_once([':', '?']).unwrap_or((line, ""));
    (label.trim(), value)
}

pub(super) fn has_label(line: &str) -> bool {
    VERDICT_LABELS.iter().chain(&OTHER_LABELS).contains(&label_and_value(line).0)
}

/// The report's undecorated lines, without those that quote someone else.
pub(super) fn own_lines(report: &str) -> Vec<String> {
    let mut is_introduced = false;
    let is_own = |line: &&str| {
        let introduces = ["said:", "says:", "wrote:", "concluded:"].iter().any(|verb| line.ends_with(verb));
        // A JSON field also opens with a quotation mark.
        let is_quoted = line.starts_with(['>', '"', '“', '\'']) && !line.contains("\":");
        !std::mem::replace(&mut is_introduced, introduces) && !is_quoted
    };
    let lines = prose_lines(report).filter(|line| !line.is_empty()).filter(is_own);
    lines.map(undecorated).filter(|line| !line.is_empty()).collect()
}

pub(super) fn undecorated(line: &str) -> String {
    let plain = line.replace(['*', '`', '#', '"'], "").replace('_', " ").to_lowercase();
    plain.trim_start_matches(|c: char| !c.is_alphanumeric()).trim_end().to_owned()
}

/// The words up to the first punctuation, and what follows it.
pub(super) fn first_phrase(text: &str) -> (String, &str) {
    let ends = [text.find(['.', ',', ';', ':', '!', '(', '–', '—']), text.find(" -")];
    let (phrase, rest) = text.split_at(ends.into_iter().flatten().min().unwrap_or(text.len()));
    (words(phrase).join(" "), rest)
}

pub(super) fn is_conditional(rest: &str) -> bool {
    words(rest).any(|word| CONDITIONS.contains(&word.as_str()))
}

fn asks_for_fixes(phrase: &str) -> bool {
    let conditional = phrase.starts_with("approve with ") || phrase.starts_with("approved with ");
    conditional && !phrase.contains(" no ") && (phrase.contains("fixes") || phrase.contains("changes"))
}

/// Matches phrases such as "2 findings" and "I found 3 issues".
fn counts_findings(phrase: &str) -> bool {
    let parts = phrase.split(' ').filter(|word| !matches!(*word, "i" | "found"));
    let Some((count, noun)) = parts.collect_tuple() else { return false };
    count.parse::<u32>().is_ok_and(|count| count > 0)
        && matches!(noun.trim_end_matches('s'), "finding" | "issue" | "problem")
}

#[cfg(test)]
mod tests {
    use super::Verdict::{self, *};

    #[test]
    fn only_a_stated_verdict_counts() {
        for (report, verdict) in [
            ("VERDICT: approve", Clean),
            ("Long text.\n\n**Recommendation: APPROVE** - safe to merge.", Clean),
            ("### Verdict\n\n✅ **Approved**", Clean),
            ("**Ready to merge?** Yes", Clean),
            ("No findings.", Clean),
            ("VERDICT: changes", Findings),
            ("\"verdict\": \"REQUEST_CHANGES\",", Findings),
            ("**Status:** Issues Found", Findings),
            ("### Final Verdict\n**APPROVE with minor documentation fixes requested**", Findings),
            ("I found 2 issues:\n1. a\n2. b", Findings),
            ("Verdict: fail\nmore\nVerdict: pass", Findings),
            ("Verdict: approve, but only once the race is fixed", Unknown),
            ("Verdict: Clean architecture is violated", Unknown),
            ("Verdict: No path traversal exists.", Unknown),
            ("Verdict: pass\nmore\nVerdict: hard to say", Unknown),
            ("**Status:** Approved | Issues Found", Unknown),
            ("1. A race.\n### Security\nNo issues found.", Unknown),
            ("```\nVerdict: approve\n```", Unknown),
            ("The code looks good and I would approve.", Unknown),
            ("## Tests\nStatus: passed\n## Critical\n1. An injection", Unknown),
            ("Verdict: hard to say\n### Lint\nRecommendation: approve", Unknown),
            ("Verdict: approved\nStatus: FAIL", Clean),
            ("Recommendation: Clean-up of the error paths is needed.", Unknown),
            ("Verdict: Approve, assuming the data loss is fixed first", Unknown),
            ("", Unknown),
        ] {
            assert_eq!(Verdict::stated_in(report), verdict, "{report}");
        }
    }

    #[test]
    fn a_round_is_clean_only_if_every_reviewer_says_so() {
        let of = |verdicts: &[Verdict]| Verdict::of_all(verdicts.iter().copied());
        assert_eq!(of(&[Clean, Clean]), Clean);
        assert_eq!(of(&[Clean, Unknown]), Unknown);
        assert_eq!(of(&[Clean, Unknown, Findings]), Findings);
        assert_eq!(of(&[Findings, Running]), Running);
        assert_eq!(of(&[]), Unknown);
    }
}
