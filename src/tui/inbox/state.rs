//! The inbox's state: the decision on its card, and the answers chosen so far.

use std::sync::Arc;

use chrono::TimeDelta;

use super::flow::Flow;
use super::key_repeat::KeyRepeat;
use crate::domain::Time;
use crate::domain::inbox::decision::Decision;
use crate::domain::inbox::question_form::Form as TurnForm;
use crate::domain::inbox::request::{Question, Request};
use crate::domain::pull_request::news::PullTopic;
use crate::tui::widgets::Scroll;

/// For this long after a card changes by itself, answer keys are ignored: they were meant for the previous card.
const CARD_CHANGE_DELAY: TimeDelta = TimeDelta::milliseconds(800);

#[derive(Default)]
pub struct Inbox {
    pub scroll: Scroll,
    pub card: Option<Card>,
    pub had_cursor: bool,
    pub flow: Flow,
    pub key_repeat: KeyRepeat,
    pub prompts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Card {
    pub decision: Arc<Decision>,
    pub form: Form,
    /// The kind of answer that is expected, if the agent's turn ended with a question.
    pub turn_form: Option<TurnForm>,
    pub appeared: Time,
    /// Whether the user moved to this card, as opposed to the card appearing by itself.
    pub was_user_selected: bool,
    /// Whether the card appeared under a page, a dialog or the palette, and has been covered ever since.
    pub is_unseen: bool,
    pub drawn: Drawn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drawn {
    /// The card was not in the last frame.
    Not,
    /// Some of the request has never been on screen.
    InPart,
    Whole,
}

impl Card {
    pub fn new(decision: Arc<Decision>, appeared: Time, was_user_selected: bool) -> Self {
        let form = Form { current: 0, chosen: vec![Vec::new(); questions(&decision).len()] };
        let turn_form = decision.request.form();
        Self { decision, form, turn_form, appeared, was_user_selected, is_unseen: true, drawn: Drawn::Not }
    }

    /// The number of options that digit keys can choose.
    pub fn options(&self) -> usize {
        let of_turn = self.turn_form.as_ref().map(|form| form.choices().len());
        let count = of_turn.or(self.question().map(|question| question.options.len()));
        count.filter(|_| self.decision.why_unanswerable().is_none()).map_or(0, |count| count.min(9))
    }

    /// Whether a single digit key completes the answer and sends it.
    pub fn sends_on_digit(&self) -> bool {
        self.turn_form.is_some() || matches!(questions(&self.decision), [only] if !only.takes_several)
    }

    /// Whether the approve key would send an answer, rather than move to the next question.
    pub fn sends_on_approve(&self) -> bool {
        self.turn_form.as_ref().map_or(self.form.is_complete(), |form| *form == TurnForm::YesNo)
    }

    pub fn offers_merge(&self) -> bool {
        matches!(&*self.decision.request, Request::PullRequest(card) if card.topic == PullTopic::Ready)
    }

    pub fn was_drawn_whole(&self) -> bool {
        self.drawn == Drawn::Whole
    }

    pub fn has_just_changed(&self, now: Time) -> bool {
        !self.was_user_selected && (now - self.appeared).abs() < CARD_CHANGE_DELAY
    }

    pub fn question(&self) -> Option<&Question> {
        questions(&self.decision).get(self.form.current)
    }

    /// Chooses or toggles an option. Returns whether the answer can be sent at once.
    pub fn choose(&mut self, option: usize) -> bool {
        let Some(question) = self.question().cloned() else { return false };
        let Some(choice) = question.options.get(option) else { return false };
        self.mark_answers_unread();
        if !question.takes_several {
            return self.write_in(choice.label.clone());
        }
        let chosen = &mut self.form.chosen[self.form.current];
        match chosen.iter().position(|label| *label == choice.label) {
            Some(index) => drop(chosen.remove(index)),
            None => chosen.push(choice.label.clone()),
        }
        false
    }

    /// Records a free-text answer and moves to the next question. Returns whether this was the only question.
    pub fn write_in(&mut self, text: String) -> bool {
        self.mark_answers_unread();
        let takes_several = self.question().is_some_and(|question| question.takes_several);
        let Some(chosen) = self.form.chosen.get_mut(self.form.current) else { return false };
        if !takes_several {
            chosen.clear();
        }
        chosen.push(text);
        self.form.advance();
        self.form.chosen.len() == 1
    }

    /// Marks the card as partly unread, because changed answers must be on screen before they are sent.
    fn mark_answers_unread(&mut self) {
        if self.was_drawn_whole() {
            self.drawn = Drawn::InPart;
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    pub current: usize,
    /// The chosen answers for each question.
    pub chosen: Vec<Vec<String>>,
}

impl Form {
    /// Moves to the next question, if there is one.
    pub fn advance(&mut self) {
        self.current += usize::from(self.current + 1 < self.chosen.len());
    }

    pub fn is_complete(&self) -> bool {
        !self.chosen.iter().any(Vec::is_empty)
    }
}

pub fn questions(decision: &Decision) -> &[Question] {
    match &*decision.request {
        Request::Questions { questions, .. } => questions,
        _ => &[],
    }
}
