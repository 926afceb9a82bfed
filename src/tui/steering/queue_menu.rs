//! The dialogs that add to a queue, and that edit, reorder, send or delete its messages.

use itertools::Itertools;

use super::view::{preview, status};
use crate::domain::identity::{DraftKey, SessionKey};
use crate::domain::inbox::answer::Message;
use crate::domain::session::Session;
use crate::domain::session::queue::QueuedMessage;
use crate::protocol::steering::{QueueChange, SteeringCommand};
use crate::tui::app::App;
use crate::tui::dialog::state::{Choice, InputKind};

impl App {
    /// The queues of ended sessions are listed here too, because those sessions have no row.
    pub(super) fn open_queue(&mut self) {
        let snapshot = self.list.snapshot.clone();
        let session = self.selected().filter(|session| session.cycle.is_none());
        let mut choices = Vec::new();
        let mut heading = "Messages for sessions that have ended".to_owned();
        if let Some(session) = session {
            let (key, name) = (session.key.clone(), session.title());
            let edits = self.edits_of_sent_messages(session);
            if session.queue.messages.is_empty() && edits.is_empty() && snapshot.stranded.is_empty() {
                return self.write_to_queue(key, &name);
            }
            heading = match session.queue.messages.is_empty() {
                true => format!("The queue of {name}"),
                false => format!("The next message {}", status(self, session)),
            };
            choices.push(Choice::new("Add a message…", move |app| app.write_to_queue(key, &name)));
            choices.extend(session.queue.messages.iter().map(|message| entry(&session.key, message, "")));
            choices.extend(edits);
        }
        for queue in &snapshot.stranded {
            let before = format!("{} (ended): ", queue.title);
            choices.extend(queue.messages.iter().map(|message| entry(&queue.session, message, &before)));
        }
        self.open_menu(&heading, choices);
    }

    /// The queue does not wait for an edit. One that came too late is offered as the text of a new message.
    fn edits_of_sent_messages(&self, session: &Session) -> Vec<Choice> {
        let ids = self.list.snapshot.drafts.keys().filter_map(|name| name.rsplit_once('#')?.1.parse().ok());
        let gone = ids.sorted().dedup().filter(|id| session.queue.messages.iter().all(|own| own.id != *id));
        let offer = |id| {
            let (key, name) = (session.key.clone(), session.title());
            let (edit, reply) = (DraftKey::Edit(key.clone(), id), DraftKey::Reply(key.clone()));
            let text = self.stored_draft(&edit)?;
            Some(Choice::new(format!("Your unsaved edit: {}", preview(&text)), move |app| {
                let joined = app.stored_draft(&reply).into_iter().chain([text]).join("\n\n");
                app.keep_draft(reply, joined);
                app.keep_draft(edit, String::new());
                app.write_to_queue(key, &name);
            }))
        };
        gone.filter_map(offer).collect()
    }

    fn write_to_queue(&mut self, session: SessionKey, name: &str) {
        let heading = format!("Queue for {name}, for the end of its turn");
        self.write(&heading, Some(DraftKey::Reply(session.clone())), move |app, text| {
            app.steer(SteeringCommand::Queue { session: session.clone(), message: Message::words(text)? });
            Ok(())
        });
    }

    fn offer_changes(&mut self, session: &SessionKey, message: &QueuedMessage) {
        let (id, key) = (message.id, session.clone());
        let draft = DraftKey::Edit(key.clone(), id);
        let unsaved = self.stored_draft(&draft);
        let label = if unsaved.is_some() { "Go on with your unsaved edit" } else { "Edit it" };
        let text = unsaved.unwrap_or_else(|| message.text.clone());
        let edit = Choice::new(label, move |app| {
            let save = move |app: &mut App, text: &str| -> Result<(), String> {
                let change = QueueChange::Edit(Message::words(text)?);
                app.steer(SteeringCommand::Change { session: key.clone(), id, change });
                app.keep_draft(DraftKey::Edit(key.clone(), id), String::new());
                Ok(())
            };
            app.open_input("Edit the queued message", &text, InputKind::Message(Some(draft), Box::new(save)));
        });
        let live = self.list.snapshot.session(session);
        let is_behind = live.and_then(|own| own.queue.messages.first()).is_some_and(|first| first.id != id);
        let changes = [
            live.map(|_| ("Send it now", QueueChange::SendNow)),
            Some(("Delete it", QueueChange::Delete)),
            is_behind.then_some(("Move it to the front", QueueChange::MoveToFront)),
        ];
        let choices = changes.into_iter().flatten().map(|(label, change)| {
            let command = SteeringCommand::Change { session: session.clone(), id, change };
            Choice::new(label, move |app| app.steer(command))
        });
        self.open_menu(&preview(&message.text), [edit].into_iter().chain(choices).collect());
    }
}

fn entry(session: &SessionKey, message: &QueuedMessage, before: &str) -> Choice {
    let (label, session, message) =
        (format!("{before}{}", preview(&message.text)), session.clone(), message.clone());
    Choice::new(label, move |app| app.offer_changes(&session, &message))
}
