//! The notices above the key bar, such as the outcome of the last command.

use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::text::units::count;
use crate::tui::app::App;
use crate::tui::history::recap;
use crate::tui::hosts;
use crate::tui::layer::UiLayer;
use crate::tui::widgets::Row;

pub fn rows(app: &App, cells: usize) -> Vec<Row> {
    let rows = app.notice.iter().flat_map(|notice| notice.rows(cells));
    let offer = |text: String, action, does: &str| {
        let key = Row::of(format!(" {}", app.keymap.label(action)?), Role::Key)
            .text(format!(" {does}"), Role::Muted);
        Some(Row::of(text, Role::Attention).spread(key, cells))
    };
    let lost = &app.list.snapshot.lost;
    let ended = format!("A crash or a reboot ended {}", count(lost.len(), "session"));
    let standing = [
        hosts::notice(&app.list.snapshot, app.now.to_utc())
            .and_then(|text| offer(text, Action::Hosts, "hosts")),
        app.recap().and_then(|(recap, until)| offer(recap::line(recap, until), Action::Recap, "more")),
        offer(ended, Action::Resume, "resume").filter(|_| !lost.is_empty()),
        app.offers_following()
            .then(|| {
                offer(
                    "ostler can follow your pull requests through gh".to_owned(),
                    Action::PullRequest,
                    "decide",
                )
            })
            .flatten(),
    ];
    let is_free = app.layers.top() == UiLayer::Sessions;
    standing.into_iter().flatten().filter(|_| is_free).chain(rows).collect()
}
