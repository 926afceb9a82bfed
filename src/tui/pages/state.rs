//! Which page is open, and how far it is scrolled.

use super::help::Help;
use crate::tui::app::App;
use crate::tui::layer::{LayerState, UiLayer};
use crate::tui::widgets::Scroll;

/// A page that covers the screen until it is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Page {
    Help,
    Problems,
    Usage,
    PullRequest,
    Recap,
    Worktrees,
}

pub struct OpenPage {
    pub page: Page,
    pub scroll: Scroll,
    pub help: Help,
}

impl LayerState for OpenPage {
    const LAYER: UiLayer = UiLayer::Page;
}

impl App {
    pub(crate) fn page(&self) -> Option<Page> {
        self.layers.get::<OpenPage>().map(|open| open.page)
    }

    pub(crate) fn toggle_page(&mut self, page: Page) {
        match self.page() == Some(page) {
            true => self.back(),
            false => {
                self.layers.close::<OpenPage>();
                let help = if page == Page::Help { Help::new(self) } else { Help::default() };
                self.layers.open(OpenPage { page, scroll: Scroll::default(), help });
            }
        }
    }
}
