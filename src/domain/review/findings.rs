//! Counts the findings in a review from its structure: headings, lists and severity tags.

use itertools::Itertools;

use super::verdict::first_phrase;
use crate::domain::prose::{is_among, prose_lines, words};

/// How much a finding weighs, judging by its own tag or by the heading above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Advice often repeats the findings, so it is counted only if there are no others.
    Advice,
    Minor,
    Ordinary,
    Serious,
}

/// Words that rate a finding. To support another review format, add its words to these tables.
const RATINGS: [(Severity, &str); 3] = [
    (Severity::Minor, "minor low nit nitpick optional nice nonblocking trivial p3"),
    (Severity::Serious, "critical important blocker blocking major high must required p0 p1"),
    (Severity::Ordinary, "medium moderate warning should p2"),
];
/// Words that name a list of findings.
const NOUNS: [(Severity, &str); 3] = [
    (
        Severity::Ordinary,
        "issue finding problem bug concern defect gap violation failure breakage vulnerability \
         vulnerabilities inconsistencies discrepancies inaccuracie regression unnecessary",
    ),
    (Severity::Minor, "suggestion nit nitpick"),
    (Severity::Advice, "recommendation improvement observation opportunities"),
];
/// Words that can stand beside a rating in a heading such as "Important (should fix)".
const RATING_CONTEXT: &str = "fix to have severity priority consider before merge merging shipping item change \
    risk impact address and or observation note";
/// A heading with one of these words lists something other than open findings.
const NOT_FINDINGS: &str = "no none not strength positive praise well good highlight checked verified";
/// A heading with one of these words lists an earlier round's findings, and so do its subheadings.
const EARLIER: &str = "fixed resolved addressed previous prior";
/// These words show that the findings are still open, whatever else the heading or item says.
const STILL_OPEN: &str = "new remaining open not unresolved partially";
/// Words that can follow "none" or "no issues" in an item which says that there is nothing to list.
const EMPTY_CONTEXT: &str = "found identified detected noted observed introduced remain remaining left new to report \
    flag in at this the these diff change time all here that i could can find see was were are of note else \
    significant with from";
/// The depth of a bold or plain label, which is below that of all Markdown headings.
const LABEL: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Findings {
    pub count: u32,
    pub worst: Severity,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Topic {
    Findings(Severity),
    NoFindings,
    Earlier,
    Other,
}

enum Line<'a> {
    Heading { depth: usize, text: &'a str },
    Numbered(&'a str),
    Bullet(&'a str),
    Row(&'a str),
    Text(&'a str),
}

#[derive(Default)]
struct Counter {
    /// The headings above the current line, each with its depth.
    sections: Vec<(usize, Topic)>,
    /// The depth of the heading that is itself a finding. The lines under it are its details.
    in_finding: Option<usize>,
    /// Whether the section has had a numbered item, so that its bullets are details.
    is_numbered: bool,
    found: Vec<Severity>,
    /// Rated table rows. A table often repeats the findings, so it counts only if there are no others.
    rows: Vec<Severity>,
    /// The sections of findings that open with a paragraph. They count only if nothing is listed.
    paragraphs: Vec<Severity>,
    is_after_heading: bool,
    /// Whether the current table has a column that rates its rows.
    is_rated_table: bool,
}

impl Findings {
    pub fn listed_in(report: &str) -> Option<Self> {
        let outline = outline(report);
        let mut counter = Counter::default();
        prose_lines(&outline).filter(|line| !line.is_empty()).for_each(|line| counter.add(Line::of(line)));
        let (advice, found) = counter.found.into_iter().partition(|severity| *severity == Severity::Advice);
        let worst_row = counter.rows.iter().copied().max();
        let found: Vec<_> =
            [found, counter.rows, counter.paragraphs, advice].into_iter().find(|list| !list.is_empty())?;
        Some(Self {
            count: u32::try_from(found.len()).ok()?,
            worst: found.into_iter().chain(worst_row).max()?,
        })
    }
}

/// The report without its items' details, which are the lines indented further than the item above them.
fn outline(report: &str) -> String {
    let (mut item_indent, mut is_fenced) = (None, false);
    let is_kept = |line: &&str| {
        let text = line.trim();
        let is_fence = text.starts_with("```");
        is_fenced ^= is_fence;
        if is_fence || is_fenced || text.is_empty() {
            return true;
        }
        let indent = line.len() - line.trim_start().len();
        if item_indent.is_some_and(|above| indent >= above + 2) {
            return false;
        }
        let is_item = matches!(Line::of(text), Line::Bullet(_))
            || after_number(text).is_some()
            || (tag(text).is_some() && !is_only_rating(text));
        item_indent = is_item.then_some(indent);
        true
    };
    report.lines().filter(is_kept).map(str::trim).join("\n")
}

impl Counter {
    fn add(&mut self, line: Line<'_>) {
        let is_first = std::mem::replace(&mut self.is_after_heading, matches!(line, Line::Heading { .. }));
        let is_remark = self.sections.last() == Some(&(LABEL, Topic::Other));
        self.is_rated_table &= matches!(line, Line::Row(_));
        match line {
            Line::Heading { depth, text } => self.heading(depth, text),
            _ if self.in_finding.is_some() => {}
            Line::Numbered(text) => {
                self.is_numbered = true;
                self.item(text);
            }
            Line::Bullet(text) if !self.is_numbered && (!is_remark || tag(text).is_some()) => self.item(text),
            Line::Row(text) => self.row(text),
            Line::Text(text) if tag(text).is_some() => self.item(text),
            Line::Text(text)
                if is_first
                    && !is_remark
                    && let Topic::Findings(severity) = self.topic() =>
            {
                let denies = words(text).take(12).any(|word| is_listed("no none nothing not t", &word));
                // A paragraph may only introduce or explain, so it never outweighs a stated approval.
                self.paragraphs
                    .extend((is_open(text) && !denies).then_some(severity.min(Severity::Ordinary)));
            }
            Line::Bullet(_) | Line::Text(_) => {}
        }
    }

    fn row(&mut self, text: &str) {
        let cells = || text.split('|').filter(|cell| !cell.trim().is_empty());
        let lists_findings = match self.topic() {
            Topic::Findings(_) => true,
            Topic::Other => self.is_rated_table,
            Topic::NoFindings | Topic::Earlier => false,
        };
        self.is_rated_table |= has_word(text, "severity priority issue finding");
        // A table of totals has a row for each rating, even if nothing was found.
        let is_empty = cells().nth(1).is_some_and(|cell| cell.trim() == "0" || says_none(cell));
        if lists_findings && is_open(text) && !is_empty {
            self.rows.extend(cells().filter(|cell| words(cell).count() == 1).find_map(rating));
        }
    }

    fn heading(&mut self, depth: usize, text: &str) {
        let (own, number) = (topic_of(text), after_number(text));
        let is_sibling = number.is_some() || own == Topic::NoFindings || is_only_rating(text);
        if self.in_finding.is_some_and(|above| depth > above || (depth == LABEL && !is_sibling)) {
            return;
        }
        (self.in_finding, self.is_numbered) = (None, false);
        // A numbered label is an item of the label before it.
        self.sections.retain(|(above, _)| *above < depth || (depth == LABEL && number.is_some()));
        if self.topic() == Topic::Earlier
            && !has_word(text, STILL_OPEN)
            && self.sections.iter().any(|(above, _)| *above < depth)
        {
            return self.sections.push((depth, Topic::Earlier));
        }
        let is_section = number.is_some_and(|title| {
            words(title).count() <= 2 && own != Topic::Other && named_finding(text).is_none()
        }) || (tag(text).is_some() && is_only_rating(text));
        let severity = match (self.topic(), number) {
            _ if is_section => None,
            (Topic::NoFindings, _) => None,
            (Topic::Findings(severity), Some(title)) => Some(tag(title).or(tag(text)).unwrap_or(severity)),
            (_, Some(title)) => tag(title).or(tag(text)).or_else(|| named_finding(text)),
            (_, None) => tag(text),
        };
        match severity.filter(|_| is_open(text)) {
            Some(severity) => {
                self.found.push(severity);
                self.in_finding = Some(depth);
            }
            None if number.is_some() && !is_section && depth == LABEL => {}
            None if number.is_some() && !is_section => self.sections.push((depth, Topic::Other)),
            None => self.sections.push((depth, own)),
        }
    }

    fn item(&mut self, text: &str) {
        let severity = match self.topic() {
            Topic::NoFindings => None,
            Topic::Earlier => {
                Some(Severity::Ordinary).filter(|_| ["NOT ", "❌"].iter().any(|sign| text.contains(sign)))
            }
            Topic::Findings(severity) => Some(tag(text).unwrap_or(severity)),
            Topic::Other => tag(text),
        };
        self.found.extend(severity.filter(|_| is_open(text)));
    }

    /// The topic of the nearest heading that has one.
    fn topic(&self) -> Topic {
        let mut topics = self.sections.iter().rev().map(|(_, topic)| *topic);
        topics.find(|topic| *topic != Topic::Other).unwrap_or(Topic::Other)
    }
}

impl<'a> Line<'a> {
    fn of(line: &'a str) -> Self {
        let title = line.trim_start_matches('#');
        let is_bold = line.starts_with("**") && line.trim_end_matches(':').ends_with("**");
        let is_short = words(line).nth(5).is_none();
        let is_label = is_bold
            || (line.starts_with("**") && line.trim_start_matches('*').starts_with(char::is_numeric))
            || (is_short && line.trim_end_matches('*').ends_with(':'))
            || line.eq_ignore_ascii_case("findings");
        if title.len() < line.len() && title.starts_with(' ') {
            Self::Heading { depth: line.len() - title.len(), text: title }
        } else if let Some(text) = ["- ", "* ", "+ ", "• "].iter().find_map(|mark| line.strip_prefix(mark))
        {
            Self::Bullet(text)
        } else if let Some(text) = after_number(line).filter(|_| line.starts_with(char::is_numeric)) {
            Self::Numbered(text)
        } else if is_label {
            Self::Heading { depth: LABEL, text: line }
        } else if line.starts_with('|') {
            Self::Row(line)
        } else {
            Self::Text(line)
        }
    }
}

/// The title after a number, as in `2. Title`, `4a) Title`, `Issue 2: Title` and `CR-01: Title`.
fn after_number(text: &str) -> Option<&str> {
    let (head, title) = text.split_once(['.', ':', ')'])?;
    let last = words(head).last()?;
    let is_number = last.len() <= 3 && last.starts_with(char::is_numeric);
    (is_number && words(head).count() <= 2 && !head.contains('(') && title.starts_with([' ', '*']))
        .then_some(title)
        .filter(|title| words(title).next().is_some())
}

/// Lower-case words, with "non-blocking" as one.
fn terms(text: &str) -> Vec<String> {
    let text =
        text.to_lowercase().replace("non-blocking", "nonblocking").replace("not blocking", "nonblocking");
    words(&text).collect()
}

/// Whether `list` has the word or its singular.
fn is_listed(list: &str, word: &str) -> bool {
    is_among(list, word) || word.strip_suffix('s').is_some_and(|singular| is_among(list, singular))
}

fn has_word(text: &str, list: &str) -> bool {
    terms(text).iter().any(|term| is_listed(list, term))
}

fn look_up(table: &[(Severity, &str)], text: &str) -> Option<Severity> {
    let terms = terms(text);
    table
        .iter()
        .find(|(_, list)| terms.iter().any(|term| is_listed(list, term)))
        .map(|(severity, _)| *severity)
}

fn rating(text: &str) -> Option<Severity> {
    look_up(&RATINGS, text)
}

/// Whether the text is a rating and no more, unlike "High-level design".
fn is_only_rating(text: &str) -> bool {
    let fits = |term: &String| {
        is_listed(RATING_CONTEXT, term)
            || term.parse::<u32>().is_ok()
            || RATINGS.iter().chain(&NOUNS).any(|(_, list)| is_listed(list, term))
    };
    rating(text).is_some() && terms(text).iter().all(fits)
}

fn topic_of(heading: &str) -> Topic {
    let is_remark = has_word(heading, "note observation");
    match (look_up(&NOUNS, heading), rating(heading)) {
        _ if has_word(heading, EARLIER) && !has_word(heading, STILL_OPEN) => Topic::Earlier,
        (Some(_), _) if has_word(heading, EARLIER) => Topic::Findings(Severity::Ordinary),
        _ if has_word(heading, NOT_FINDINGS) => Topic::NoFindings,
        (_, Some(Severity::Serious)) if is_remark => Topic::Other,
        (Some(_), Some(rated)) => Topic::Findings(rated),
        (Some(named), None) if words(heading).count() <= 5 => Topic::Findings(named),
        (None, Some(rated)) if is_only_rating(heading) => Topic::Findings(rated),
        _ => Topic::Other,
    }
}

/// The severity of a numbered heading that calls itself a finding, such as `Issue 2: …` or `1. Locking bug: …`.
fn named_finding(heading: &str) -> Option<Severity> {
    look_up(&NOUNS[..2], heading.split_once(':')?.0)
}

/// The rating that an item carries, as in `Medium: …`, `[P1] …`, `**High** — …` and `… (severity: low)`.
fn tag(text: &str) -> Option<Severity> {
    let start = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let leading = [":", "]", ")", "**", " — ", " – ", " - "].iter().filter_map(|end| start.split_once(end));
    let leading = leading.min_by_key(|(head, _)| head.len()).filter(|(_, rest)| is_open(rest));
    let trailing = text.trim_end_matches(['*', ' ']).strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
    let is_tag = |text: &&str| is_only_rating(text) && !has_word(text, "required optional note risk");
    let trailing = trailing.filter(|(title, _)| topic_of(title) == Topic::Other).map(|(_, tag)| tag);
    leading.map(|(head, _)| head).into_iter().chain(trailing).find(is_tag).and_then(rating)
}

/// Whether an item states a finding, and is not an empty list's placeholder or a check that passed.
fn is_open(text: &str) -> bool {
    let is_settled = text.contains(['✅', '✓'])
        || (["ADDRESSED", "FIXED", "RESOLVED"].iter().any(|status| text.contains(status))
            && !has_word(text, STILL_OPEN));
    words(text).any(|word| word.parse::<u32>().is_err()) && !says_none(text) && !is_settled
}

/// Whether the text says that there is nothing to list, unlike "No tests cover the bug" or "None of it is escaped".
fn says_none(text: &str) -> bool {
    let phrase = terms(&first_phrase(text).0);
    let is_context = |term: &String| {
        is_listed(EMPTY_CONTEXT, term) || is_only_rating(term) || topic_of(term) != Topic::Other
    };
    let Some((first, rest)) = phrase.split_first() else { return false };
    let is_empty = match first.as_str() {
        "none" | "nothing" => rest.iter().all(is_context),
        "n" => rest == ["a"],
        "fixed" | "resolved" => rest.first().is_none_or(|next| is_among("in by the", next)),
        "no" => {
            let mut subject = rest.iter().take(5).take_while(|term| !is_among("for of on the a in to", term));
            subject.any(|term| is_listed(NOUNS[0].1, term)) && subject.next().is_none_or(is_context)
        }
        _ => false,
    };
    is_empty && !has_word(text, "but except however")
}
