//! Chooses a session's name. The list, `show` and the history index all use these rules.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use super::event::Event;
use crate::domain::handoff::NOTICE;
use crate::domain::plan::checkpoint::Settlement;
use crate::domain::prose::{self, is_among, prose_lines, words};
use crate::text::redact;
use crate::text::units::capitalized;
use crate::text::writing_systems::is_unspaced;

/// The most graphemes in a name that is taken from a message.
const LONGEST: usize = 100;
/// A line with fewer words than this is continued with the next one.
const SHORTEST: usize = 4;
/// The fewest words with which a later prompt replaces the agent's own statement of the task.
const SHORTEST_LATER: usize = 6;
/// How many bytes of each end of a message are searched for a name.
const SEARCHED: usize = 8 * 1024;

/// Each unclosed tag costs a search of the whole prompt.
const MOST_TAGS: usize = 32;

/// Openings that say nothing about the task. Several may follow each other.
const LEAD_INS: [&str; 38] = [
    "and",
    "we should",
    "hi",
    "hey",
    "hello",
    "ok",
    "okay",
    "yes",
    "yeah",
    "great",
    "thanks",
    "so",
    "now",
    "also",
    "please",
    "pls",
    "can you",
    "could you",
    "would you",
    "can we",
    "could we",
    "let's",
    "lets",
    "let me",
    "help me",
    "i'd like to",
    "i would like to",
    "i'd like you to",
    "i would like you to",
    "i want to",
    "i want you to",
    "i need you to",
    "i think we should",
    "i'll",
    "i will",
    "i'm going to",
    "start by",
    "go ahead and",
];
/// A prompt of only these words is a reply or a greeting.
const SMALL_TALK: &str = "yes no y n ok okay sure and go on ahead do it that this please continue proceed again try \
    thanks thank you hi hello hey there the implement following plan both all done a b c good looks sounds";
/// Starts of lines that were pasted from a terminal or a log.
const PASTED: [&str; 20] = [
    "npm err",
    "thread '",
    "panic:",
    "$ ",
    "% ",
    "❯",
    "➜",
    "•",
    "⨯",
    "⎿",
    "│",
    "{",
    "}",
    "[",
    "|",
    "error:",
    "error[",
    "warning:",
    "fatal:",
    "traceback",
];
/// Text that an editor puts before the user's own.
const EDITOR_PREFACE: &str = "## My request for ";

/// Where a name came from, from the least to the most telling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum NameSource {
    #[default]
    Nothing,
    /// A prompt such as "hi". The agent's reply to it says nothing about a task.
    Greeting,
    /// A prompt that does not state a task, such as a command, a pasted log or "yes".
    VaguePrompt,
    /// The agent's first sentence, which usually restates the task.
    Reply,
    Prompt,
    /// The session that this one took over from.
    Predecessor,
    AgentTitle,
    Plan,
    UserTitle,
}

impl NameSource {
    pub const ALL: [Self; 9] = [
        Self::Nothing,
        Self::Greeting,
        Self::VaguePrompt,
        Self::Reply,
        Self::Prompt,
        Self::Predecessor,
        Self::AgentTitle,
        Self::Plan,
        Self::UserTitle,
    ];

    pub fn is_title(self) -> bool {
        matches!(self, Self::AgentTitle | Self::UserTitle)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Name {
    pub text: Option<String>,
    pub source: NameSource,
}

impl Name {
    pub fn apply(&mut self, event: &Event) {
        let has_task = self.source >= NameSource::Prompt;
        let takes_plan = !has_task || self.source == NameSource::Predecessor;
        match event {
            Event::Titled { title, by_user: true } => self.offer(NameSource::UserTitle, Some(title.clone())),
            Event::Titled { title, by_user: false } => {
                self.offer(NameSource::AgentTitle, Some(title.clone()))
            }
            Event::PlanApproved(Some(plan)) if takes_plan => self.offer(NameSource::Plan, of_plan(plan)),
            Event::PlanFileApproved { title: Some(title), .. } if takes_plan => {
                self.offer(NameSource::Plan, of_plan(title));
            }
            Event::Prompt(text) if !has_task => {
                let (source, name) = of_prompt(text.trim());
                // A short prompt in the middle of a conversation only answers the agent.
                let is_answer = self.source == NameSource::Reply
                    && source == NameSource::Prompt
                    && name.as_deref().is_none_or(|name| length(name) < SHORTEST_LATER);
                self.offer(source, name.filter(|_| !is_answer));
            }
            Event::Said(text) if matches!(self.source, NameSource::Nothing | NameSource::VaguePrompt) => {
                self.offer(NameSource::Reply, task_in(text).filter(|name| length(name) >= SHORTEST));
            }
            _ => {}
        }
    }

    pub fn inherit(&mut self, earlier: Self) {
        self.offer(NameSource::Predecessor, earlier.text);
    }

    /// Drops a name that came from the conversation, after a rewind to its start.
    pub fn rewind(&mut self) {
        if !self.source.is_title() {
            *self = Self::default();
        }
    }

    /// The first name from each source stays, except that a new title replaces the last one.
    fn offer(&mut self, source: NameSource, text: Option<String>) {
        let text = text.filter(|text| !text.trim().is_empty());
        // A prompt may hold a token. The user's own title is shown as it is.
        let text = text.map(|text| if source == NameSource::UserTitle { text } else { redact::name(&text) });
        if text.is_some() && (source > self.source || (source == self.source && source.is_title())) {
            *self = Self { text, source };
        }
    }
}

/// A plan's title without "Plan:". Under a heading such as "Context", its first sentence says more.
fn of_plan(plan: &str) -> Option<String> {
    let is_generic = |text: &str| {
        words(text)
            .all(|word| is_among("plan implementation proposed context summary overview goal problem", &word))
    };
    let title = prose::title(plan);
    let title =
        title.split_once(':').filter(|(label, _)| is_generic(label)).map_or(&*title, |(_, rest)| rest);
    if is_generic(title) {
        return task_in(&prose_lines(plan).filter(|line| !is_generic(line)).join("\n"));
    }
    Some(shortened(title.trim()))
}

fn of_prompt(prompt: &str) -> (NameSource, Option<String>) {
    let vague = |name: &str| (NameSource::VaguePrompt, Some(shortened(&prose::headline(name))));
    if let Some(notice) = prompt.strip_prefix(NOTICE) {
        return vague(notice);
    }
    if Settlement::opening(prompt).is_some() {
        return (NameSource::Nothing, None);
    }
    let prompt = prompt
        .split_once(EDITOR_PREFACE)
        .and_then(|(_, own)| own.split_once('\n'))
        .map_or(prompt, |own| own.1);
    let prompt = without_tags(prompt);
    let (first, rest) = prompt.trim().split_once('\n').unwrap_or((prompt.trim(), ""));
    let opens_with_heading = rest.trim_start().starts_with("# ") || rest.trim_start().starts_with("## ");
    if opens_with_heading && words(first).any(|word| word == "plan") {
        return (NameSource::Plan, of_plan(rest));
    }
    let name = match command(prompt.trim()) {
        Some((command, "")) => return vague(&command),
        Some((command, arguments)) => match task_in(arguments) {
            Some(task) if length(&task) >= SHORTEST => Some(task),
            _ => Some(shortened(&format!("{command} {}", plain(&prose::headline(arguments))))),
        },
        None => task_in(&prompt),
    };
    match name {
        Some(name) if length(&name) > 1 => (NameSource::Prompt, Some(name)),
        _ if words(first).next().is_some_and(|word| is_among("hi hello hey", &word)) => {
            (NameSource::Greeting, vague(first).1)
        }
        _ if is_pasted(first) => vague("Pasted text"),
        _ => vague(&plain(first)),
    }
}

/// Splits `/plugin:write-plan a cache` or `$skill a cache` into "Write plan" and the arguments.
fn command(prompt: &str) -> Option<(String, &str)> {
    let (name, arguments) = prompt.split_once(char::is_whitespace).unwrap_or((prompt, ""));
    let name = name.strip_prefix(['/', '$']).filter(|name| !name.is_empty() && !name.contains(['/', '.']))?;
    Some((capitalized(&name.rsplit(':').next()?.replace(['-', '_'], " ")), arguments.trim()))
}

/// Removes tagged blocks from the start of a prompt. If that leaves nothing, removes only the tags.
fn without_tags(prompt: &str) -> String {
    let mut rest = prompt.trim_start();
    for _ in 0..MOST_TAGS {
        let Some((tag, inside)) = rest.strip_prefix('<').and_then(|text| text.split_once('>')) else { break };
        let closing = format!("</{}>", tag.split(' ').next().unwrap_or_default());
        rest = match inside.split_once(&closing) {
            Some((own, after)) if after.trim().is_empty() => own,
            Some((_, after)) => after,
            None => inside,
        }
        .trim_start();
    }
    rest.to_owned()
}

/// The first sentence that the writer typed. After pasted matter, that is in the message's last line.
fn task_in(message: &str) -> Option<String> {
    let opening = &message[..message.floor_char_boundary(SEARCHED)];
    let is_role =
        |line: &&str| ["You are a", "You're a", "Act as "].iter().any(|role| line.starts_with(role));
    let is_talk =
        |line: &String| words(line).all(|word| is_among(SMALL_TALK, &word) || word.parse::<u8>().is_ok());
    let mut lines =
        prose_lines(opening).filter(|line| !is_role(line)).map(plain).skip_while(is_talk).peekable();
    let (first, second) = (lines.next()?, lines.peek());
    // A command with options, above its output.
    if is_pasted(&first)
        || (first.contains(" -")
            && !first.contains([',', '`', '?', ':'])
            && second.is_some_and(|line| is_pasted(line)))
    {
        let last = plain(message.trim_end().rsplit_once("\n\n")?.1);
        return (!is_pasted(&last) && !last.contains([':', '`']) && !is_talk(&last))
            .then(|| shortened(&last));
    }
    let mut task = String::new();
    let typed = [first]
        .into_iter()
        .chain(lines)
        .filter(|line| !line.is_empty())
        .take_while(|line| !is_pasted(line))
        .take(SHORTEST);
    for sentence in typed.flat_map(|line| sentences(&line)) {
        task = without_lead_in(format!("{task} {sentence}").trim());
        if length(&task) >= SHORTEST && !task.ends_with(':') {
            break;
        }
    }
    let only_introduces = task.ends_with(':') && length(&task) < SHORTEST;
    // "Here is the feedback on my branch:" would fill a narrow column.
    let quoted = task.split_once(": ").filter(|(lead, _)| words(lead).any(|word| word == "feedback"));
    let task = quoted.map_or_else(|| task.clone(), |(_, feedback)| format!("Feedback: {feedback}"));
    (!only_introduces).then(|| shortened(task.trim_end_matches(':')))
}

/// Unicode's own rules do not end a sentence before a lower-case letter, which prompts often have.
fn sentences(line: &str) -> Vec<String> {
    let ends = |word: &&str| word.ends_with(['.', '?', '!', '。']) && !is_among("e.g. i.e. vs. etc.", word);
    line.split(' ').collect_vec().split_inclusive(ends).map(|words| words.join(" ")).collect()
}

fn is_pasted(line: &str) -> bool {
    let letters = line.chars().filter(|c| c.is_alphabetic() || *c == ' ').count();
    let lower = line.trim_start().to_lowercase();
    let has_position = line.split(' ').next().is_some_and(|first| {
        first.matches(':').count() > 1 || first.contains('@') && !first.starts_with('@')
    });
    // "FAILED test_a", "TypeError: …" and "java.io.IOException: …" open a program's report.
    let is_report = line.split(' ').next().is_some_and(|first| {
        is_among("FAIL FAILED ERROR WARN FATAL", first)
            || first.ends_with("Error:")
            || first.ends_with("Exception:")
    });
    letters * 2 < line.chars().count()
        || has_position
        || is_report
        || PASTED.iter().any(|start| lower.starts_with(start))
}

/// One line without Markdown marks and attachments' placeholders, and with short forms of addresses and paths.
fn plain(line: &str) -> String {
    let mut line = line[..line.floor_char_boundary(SEARCHED)].replace("**", "").replace('’', "'");
    for placeholder in ["[Image", "[Pasted"] {
        while let Some((before, (_, after))) =
            line.split_once(placeholder).and_then(|(before, rest)| Some((before, rest.split_once(']')?)))
        {
            line = format!("{before}{after}");
        }
    }
    let is_mark = |word: &&str| {
        word.chars().all(|c| "#-*".contains(c))
            || word.trim_end_matches(['.', ')']).parse::<u8>().is_ok() && word.ends_with(['.', ')'])
    };
    line.split_whitespace()
        .skip_while(is_mark)
        .map(short_form)
        .join(" ")
        .replace("PR PR ", "PR ")
        .replace("issue issue ", "issue ")
}

fn short_form(word: &str) -> String {
    let address = word.trim_end_matches([',', '.', '?', ':', ')']);
    // A user and password before the host are left out.
    let without_user = address
        .split_once("://")
        .zip(address.rsplit_once('@'))
        .map(|((scheme, _), (_, rest))| format!("{scheme}://{rest}"));
    let parts = without_user
        .as_deref()
        .unwrap_or(address)
        .split(['/', '#', '?'])
        .filter(|part| !part.is_empty())
        .collect_vec();
    let numbered = parts.windows(2).find(|pair| is_among("pull issues merge_requests", pair[0]));
    let short = match (numbered, &parts[..]) {
        (Some(["issues", number]), ["https:" | "http:", ..]) => format!("issue {number}"),
        (Some([_, number]), ["https:" | "http:", ..]) => format!("PR {number}"),
        (_, ["https:" | "http:", host, .., kind, last]) => format!("{host} {kind}/{last}"),
        (_, ["https:" | "http:", rest @ ..]) => rest.join("/"),
        (_, [_, _, .., last]) if word.starts_with(['/', '~']) => (*last).to_owned(),
        _ if without_user.is_some() => without_user.clone().unwrap_or_default(),
        _ => return word.to_owned(),
    };
    short + &word[address.len()..]
}

fn without_lead_in(sentence: &str) -> String {
    let after = |text: &str| {
        let opens = |lead: &&&str| {
            text.get(..lead.len()).is_some_and(|start| start.eq_ignore_ascii_case(lead))
                && text[lead.len()..].starts_with([' ', ',', '!'])
        };
        LEAD_INS.iter().find(opens).map(|lead| lead.len())
    };
    let mut rest = sentence;
    while let Some(length) = after(rest) {
        rest = rest[length..].trim_start_matches([' ', ',', '!', '-']);
    }
    if rest.len() == sentence.len() { rest.to_owned() } else { capitalized(rest.trim_end_matches('?')) }
}

/// The number of words. In scripts that use no spaces, a word has about two characters.
fn length(text: &str) -> usize {
    text.split_whitespace().count()
        + text.chars().filter(|c| is_unspaced(*c) && c.is_alphanumeric()).count() / 2
}

/// Cuts a long name between words, or between graphemes if it has no spaces.
fn shortened(name: &str) -> String {
    let Some((end, _)) = name.grapheme_indices(true).nth(LONGEST) else { return name.to_owned() };
    let kept = name[..end].rsplit_once(' ').filter(|(kept, _)| kept.len() > end / 2);
    format!("{}…", kept.map_or(&name[..end], |(kept, _)| kept).trim_end_matches([',', ':', ';']))
}
