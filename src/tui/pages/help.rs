//! The Help page: the keys that work here, the other keys by topic, and a legend. All of it can be searched.

use crossterm::event::KeyEvent;
use itertools::Itertools;

use super::legend;
use super::state::{OpenPage, Page};
use crate::config::keys::{Action, KeyScope};
use crate::config::theme::Role;
use crate::text::units::capitalized;
use crate::tui::app::App;
use crate::tui::dialog::state::{Dialog, InputKind};
use crate::tui::widgets::{Row, Scroll};

const LEAD: usize = 14;
const COLUMN: usize = 72;
const COLUMN_GAP: usize = 4;
const SEARCH_TITLE: &str = "Search the help";

#[derive(Default)]
pub struct Help {
    /// The actions that could act when the page was opened. The page itself keeps most of them from acting.
    working: Vec<Action>,
    query: String,
}

pub struct Section {
    pub heading: String,
    pub lines: Vec<Line>,
}

pub struct Line {
    /// The keys, or a symbol.
    pub lead: Row,
    pub meaning: String,
    /// An action's name in the config file, by which a search also finds it.
    pub name: &'static str,
}

/// All actions. Answers come first, because an agent waits for them. Moving and the program itself come last.
pub fn by_relevance() -> Vec<Action> {
    let rank = |actions: &[Action]| {
        let has = |action| actions.contains(&action);
        (!has(Action::Approve), has(Action::Quit), has(Action::Down))
    };
    let topics = Action::TOPICS.iter().map(|(_, actions)| *actions).sorted_by_key(|actions| rank(actions));
    topics.flatten().copied().collect()
}

impl Help {
    pub fn new(app: &App) -> Self {
        let works =
            |action: &Action| action.screen().overlaps(app.screen()) && app.why_not(*action).is_none();
        Self { working: by_relevance().into_iter().filter(works).collect(), query: String::new() }
    }

    /// The text that is being typed, or else the one that was kept.
    pub fn query<'a>(&'a self, app: &'a App) -> &'a str {
        match app.layers.get() {
            Some(Dialog::Input(input)) if matches!(input.kind, InputKind::Line(_)) => {
                input.field.text().trim()
            }
            _ => &self.query,
        }
    }

    pub fn rows(&self, app: &App, cells: usize) -> Vec<Row> {
        let query = self.query(app).to_lowercase();
        let width = if cells < 2 * COLUMN + COLUMN_GAP { cells } else { COLUMN };
        let sections = self.sections(app).into_iter().chain([legend::section()]);
        let blocks: Vec<Vec<Row>> = sections.filter_map(|section| section.rows(&query, width)).collect();
        if blocks.is_empty() {
            return Row::of("No key or symbol matches. Try one word, such as \"plan\".", Role::Muted)
                .wrapped(cells);
        }
        let joined = |blocks: &[Vec<Row>]| (blocks.join(&Row::default()), COLUMN);
        if width == cells {
            return joined(&blocks).0;
        }
        let height = |at: &usize| joined(&blocks[..*at]).0.len().max(joined(&blocks[*at..]).0.len());
        let (left, right) = blocks.split_at((1..=blocks.len()).min_by_key(height).unwrap_or_default());
        Row::columns(&[joined(left), joined(right)], &Row::blank(COLUMN_GAP))
    }

    fn sections(&self, app: &App) -> Vec<Section> {
        let line = |action: &Action| {
            let keys = app.keymap.keys(*action).map(|key| key.label()).join(" ");
            let lead =
                if keys.is_empty() { Row::of("no key", Role::Muted) } else { Row::of(keys, Role::Key) };
            Line { lead, meaning: action.help(), name: action.name() }
        };
        let topic = |(topic, actions): &(&str, &[Action])| {
            let others = actions.iter().filter(|action| !self.working.contains(action));
            Section { heading: capitalized(topic), lines: others.map(line).collect() }
        };
        let here =
            Section { heading: "Works here".to_owned(), lines: self.working.iter().map(line).collect() };
        [here].into_iter().chain(Action::TOPICS.iter().map(topic)).collect()
    }
}

impl Section {
    /// The heading and the lines that have every word of `query`. `None` if there is no such line.
    fn rows(&self, query: &str, cells: usize) -> Option<Vec<Row>> {
        let matches = |line: &&Line| {
            let lead = line.lead.plain().to_lowercase();
            let text = [&self.heading, &lead, &line.meaning, line.name].join(" ").to_lowercase();
            // A single letter is in nearly every line, so it is taken as a key.
            let has = |word: &str| match word.chars().count() {
                1 if query == word => lead.split(' ').any(|key| key == word),
                _ => text.contains(word),
            };
            query.split_whitespace().all(has)
        };
        let lines: Vec<&Line> = self.lines.iter().filter(matches).collect();
        let widest = lines.iter().map(|line| line.lead.width()).max()?;
        let rows = lines.iter().flat_map(|line| {
            let lead = line.lead.clone().fitted(widest.clamp(LEAD - 2, (cells / 2).max(LEAD))).gap(2);
            Row::of(&line.meaning, Role::Base).hanging(&lead, cells)
        });
        let heading = Row::of(&self.heading, Role::Accent);
        Some([heading].into_iter().chain(rows).collect())
    }
}

impl App {
    /// Returns whether the key began or cleared a search of the Help page.
    pub(crate) fn press_in_help(&mut self, key: KeyEvent) -> bool {
        let Some(OpenPage { page: Page::Help, help, .. }) = self.layers.get() else { return false };
        let query = help.query.clone();
        match self.keymap.action(key, KeyScope::Sessions) {
            Some(Action::Filter) => self.search_help(&query),
            Some(Action::Back) if !query.is_empty() => self.set_help_query(""),
            _ => return false,
        }
        true
    }

    fn search_help(&mut self, query: &str) {
        self.set_help_query(query);
        self.ask(SEARCH_TITLE, query, |app, text| {
            app.set_help_query(text.trim());
            Ok(())
        });
    }

    fn set_help_query(&mut self, query: &str) {
        if let Some(open) = self.layers.get_mut::<OpenPage>() {
            (open.help.query, open.scroll) = (query.to_owned(), Scroll::default());
        }
    }
}
