//! The English wording by which a sentence asks the user something. Extend a table to recognize more.
//!
//! A phrase is lowercase words with one space between them. An apostrophe splits a word: "you'd" is "you d".

/// Inverted phrases that speak to the user. A sentence that starts with one asks, even with no question mark.
pub const ADDRESSES: &[&str] = &[
    "are you",
    "can i",
    "can you",
    "could you",
    "did you",
    "do you",
    "have you",
    "may i",
    "shall i",
    "shall we",
    "should i",
    "should we",
    "want me to",
    "will you",
    "would you",
];
/// A question with one of these is always for the user, even in a heading or before a line that reads like an answer.
pub const OFFERS: &[&str] = &["want me to", "like me to", "shall i"];
/// A question with one of these is for the user too, but they make no question without its mark.
pub const PERSONAL: &[&str] =
    &["your", "for you", "want to", "ready to", "does this", "does that", "let me know"];
/// A question that starts with one of these asks for information.
pub const INTERROGATIVES: &[&str] = &["what", "which", "where", "when", "who", "whom", "whose", "why", "how"];
/// A question that starts with one of these, and that the agent talks on after, is rhetorical.
pub const RHETORICAL_OPENERS: &[&str] =
    &["why", "what", "how", "the", "so why", "so what", "but why", "result"];
/// These show that a question is meant, whatever it starts with.
pub const SINCERE: &[&str] = &["you", "should", "intended", "expected", "preferred"];
/// A sentence that starts with one of these answers the question before it.
pub const SELF_ANSWERS: &[&str] = &["nope", "because", "not really", "not quite", "short answer"];
/// The questions in a list are for the user if the text before the list has one of these.
pub const QUESTION_LISTS: &[&str] = &[
    "question",
    "questions",
    "clarify",
    "clarification",
    "confirm",
    "decide",
    "decision",
    "decisions",
    "input",
];

/// A sentence with one of these waits for the user.
pub const REQUESTS: &[&str] = &[
    "awaiting your",
    "waiting for your",
    "waiting on your",
    "waiting for you to",
    "standing by for your",
    "i need your",
    "i need you to",
    "i ll need your",
    "i ll need you to",
    "i need to know",
    "need from you",
    "once you approve",
    "once you confirm",
    "let me know which",
    "let me know whether",
    "let me know what",
    "let me know the",
    "let me know your",
    "let me know once",
    "let me know how you",
    "let me know when it",
    "let me know when you ve",
    "and i ll proceed",
    "and i ll retry",
    "then i ll continue",
];
/// A sentence that has one of each waits for an action: "Once you have logged in, I'll push."
pub const USER_ACTS: &[&str] = &[
    "once you",
    "after you",
    "you need to",
    "you ll need to",
    "when you ve",
    "once that s done",
    "once it s done",
];
pub const AGENT_GOES_ON: &[&str] = &["i ll", "i will", "i can", "we ll", "we can", "let me know", "tell me"];
/// A sentence that starts with one of the first and has one of the second asks the user to test a fix.
pub const TRY: &[&str] = &[
    "try",
    "now try",
    "give it",
    "retry the",
    "retry it",
    "re run the",
    "re run it",
    "rerun the",
    "rerun it",
];
pub const TRY_WHEN: &[&str] = &["again", "now", "first", "another", "let me know"];
/// A clause that starts with one of these tells the user to answer or to act.
pub const IMPERATIVES: &[&str] = &[
    "please",
    "tell me",
    "give me",
    "send me",
    "show me",
    "point me",
    "paste it here",
    "paste the output",
    "paste the error",
    "paste the log",
    "paste the result",
    "share the output",
    "share the error",
    "reply with",
    "report back",
    "pick one",
    "choose one",
    "say which",
    "confirm and i",
];
/// A request with one of these is only an offer, advice or a courtesy.
pub const OPTIONAL: &[&str] = &[
    "if you",
    "if anything",
    "if there",
    "if needed",
    "whenever",
    "you re ready",
    "anything else",
    "feel free",
    "try block",
    "try blocks",
    "try catch",
    "please note",
    "please see",
    "please refer",
    "please be",
    "please keep",
    "what you need",
    "do next",
];

/// A question that starts with one of these is secondary to another.
pub const SIDE_OPENERS: &[&str] = &[
    "also",
    "and",
    "or",
    "btw",
    "by the way",
    "separately",
    "unrelated",
    "one more thing",
    "side note",
    "if so",
    "if not",
];
/// A question that starts with one of these only invites comment on what came before.
pub const INVITATIONS: &[&str] = &[
    "any",
    "anything",
    "thoughts",
    "what do you think",
    "sound good",
    "sounds good",
    "make sense",
    "does that make sense",
    "does this make sense",
];

/// A text's lowercase words, for matching whole phrases.
#[derive(Clone, Debug)]
pub struct Words(String);

impl Words {
    pub fn of(text: &str) -> Self {
        let mut words = String::with_capacity(text.len() + 1);
        for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
            words.push_str(word);
            words.push(' ');
        }
        words.make_ascii_lowercase();
        Self(words)
    }

    pub fn count(&self) -> usize {
        self.0.matches(' ').count()
    }

    pub fn start_with(&self, phrases: &[&str]) -> bool {
        starts_with(&self.0, phrases)
    }

    pub fn have(&self, phrases: &[&str]) -> bool {
        let later_words = self.0.match_indices(' ').map(|(at, _)| at + 1);
        [0].into_iter().chain(later_words).any(|at| starts_with(&self.0[at..], phrases))
    }
}

fn starts_with(words: &str, phrases: &[&str]) -> bool {
    let words = words.as_bytes();
    // The first byte rules out most phrases without a call to `memcmp`.
    let mut candidates =
        phrases.iter().map(|phrase| phrase.as_bytes()).filter(|own| own.first() == words.first());
    candidates.any(|phrase| words.get(phrase.len()) == Some(&b' ') && words.starts_with(phrase))
}
