//! What the palette lists. Its actions and views come from their tables, so a new one needs no entry here.

use strum::IntoEnumIterator;

use crate::config::keys::{Action, KeyScope};
use crate::domain::identity::SessionKey;
use crate::domain::session::Session;
use crate::text::escape::sanitize;
use crate::text::units::capitalized;
use crate::tui::app::App;
use crate::tui::detail::state::View;
use crate::tui::pages::help::by_relevance;

#[derive(Clone, Debug)]
pub struct Entry {
    pub title: String,
    pub description: String,
    /// The key of an action, or the kind of any other entry.
    pub note: String,
    pub item: Item,
    pub availability: Availability,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Action(Action),
    View(View),
    Session(SessionKey),
    Theme(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Availability {
    Here,
    /// Whether the action can act is known only once its screen is open.
    OnOtherScreen,
    /// The entry cannot act, for this reason.
    Unavailable(String),
}

impl Entry {
    pub fn new(item: Item, title: &str, description: &str, note: &str) -> Self {
        // Match positions count within the text as it is drawn.
        let [title, description, note] = [title, description, note].map(|text| sanitize(text).into_owned());
        Self { title, description, note, item, availability: Availability::Here }
    }
}

impl App {
    pub(super) fn palette_entries(&self) -> Vec<Entry> {
        let actions = by_relevance().into_iter().map(|action| self.action_entry(action));
        let views = View::iter().map(|view| self.view_entry(view));
        let sessions = self.list.snapshot.sessions.iter().map(session_entry);
        let theme = |name: String| Entry::new(Item::Theme(name.clone()), &name, "Use this theme", "theme");
        actions.chain(views).chain(sessions).chain(self.ui.themes.names().into_iter().map(theme)).collect()
    }

    fn action_entry(&self, action: Action) -> Entry {
        let key = self.keymap.label(action).unwrap_or_default();
        let availability = match action.screen().overlaps(self.screen()) {
            true => self.why_not(action).map_or(Availability::Here, Availability::Unavailable),
            false => Availability::OnOtherScreen,
        };
        Entry { availability, ..Entry::new(Item::Action(action), &title(action), &action.help(), &key) }
    }

    fn view_entry(&self, view: View) -> Entry {
        let availability = match self.why_not_view(view) {
            Some(reason) => Availability::Unavailable(reason),
            None if self.screen() == KeyScope::Sessions => Availability::Here,
            None => Availability::OnOtherScreen,
        };
        let entry = Entry::new(Item::View(view), &view.to_string(), "Open this view of the session", "view");
        Entry { availability, ..entry }
    }

    pub(super) fn why_not_view(&self, view: View) -> Option<String> {
        let Some(session) = self.selected() else { return Some("No session is selected".to_owned()) };
        let is_offered = View::offered(session, self.card().is_some()).contains(&view);
        (!is_offered).then(|| format!("This session has no {view} view now"))
    }
}

/// The action's name in the config file, as words.
fn title(action: Action) -> String {
    capitalized(&action.name().replace('_', " "))
}

fn session_entry(session: &Session) -> Entry {
    let place: Vec<String> =
        [session.place.project()].into_iter().chain(session.place.branch.clone()).collect();
    Entry::new(Item::Session(session.key.clone()), &session.name, &place.join(" · "), "session")
}
