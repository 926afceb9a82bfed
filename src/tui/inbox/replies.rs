//! The text boxes in which the user writes to an agent. Each answers the decision as it was shown when the box opened.

use std::sync::Arc;

use crate::domain::identity::DraftKey;
use crate::domain::inbox::answer::{Answer, Message};
use crate::domain::inbox::decision::{Decision, Kind, Standing};
use crate::protocol::Command;
use crate::tui::app::App;

impl App {
    /// Asks for the optional reason or note that goes with `answer`.
    pub(super) fn answer_with_text(
        &mut self,
        title: String,
        shown: Arc<Decision>,
        answer: fn(Option<String>) -> Answer,
    ) {
        self.write_optional(&title, DraftKey::Reply(shown.session.clone()), move |message| {
            let answer = answer(message.map(|message| message.text().to_owned()));
            Command::Answer { shown: Arc::clone(&shown), answer }
        });
    }

    /// Asks for a free-text answer to the card's current question.
    pub(super) fn write_own_answer(&mut self, shown: Arc<Decision>) -> Option<()> {
        let (question, draft) = (self.card()?.question()?.clone(), DraftKey::Reply(shown.session.clone()));
        self.write(&question.text, (!question.is_secret).then(|| draft.clone()), move |app, text| {
            let text = Message::words(text)?.text().to_owned();
            let card = app.inbox.card.as_mut().filter(|card| card.decision.asks_the_same(&shown));
            match card.map(|card| card.write_in(text)) {
                Some(true) => app.send_choices(),
                // The answer is now in the form, so clear the draft for the next question.
                Some(false) => app.keep_draft(draft.clone(), String::new()),
                None => app.show_error("the question is no longer open"),
            }
            Ok(())
        });
        Some(())
    }

    /// Asks for a message to the selected session. If the session's turn has ended, the message answers that turn.
    pub(super) fn reply(&mut self) -> Option<()> {
        let session = self.selected()?;
        let (title, key) =
            (format!("To {} · {}", session.place.project(), session.name), session.key.clone());
        let turn = self.list.decision().cloned().filter(|decision| {
            matches!(decision.kind(), Kind::Turn | Kind::Failure) && decision.standing != Standing::Sent
        });
        self.write(&title, Some(DraftKey::Reply(key.clone())), move |app, text| {
            let words = Message::words(text)?;
            if app.can_adopt(&key) {
                app.issue(Command::Adopt { session: key.clone(), reply: Some(words) });
                return Ok(());
            }
            let as_text = match turn.clone() {
                Some(shown) => Command::Answer { shown, answer: Answer::Reply(words) },
                None => Command::Send { session: key.clone(), message: words },
            };
            if let Ok(message) = Message::command(text) {
                let choices = vec![
                    ("Send it as text".to_owned(), vec![as_text]),
                    ("Run it as a command".to_owned(), vec![Command::Send { session: key.clone(), message }]),
                ];
                app.offer("Your message starts with /", Vec::new(), choices);
            } else {
                app.issue(as_text);
            }
            Ok(())
        });
        Some(())
    }
}
