//! Closes the "Implement this plan?" dialog. It exists only in Codex's terminal, so answers via the daemon leave it.

use std::time::Duration;

use super::find_pane;
use crate::agents::Contact;
use crate::system::process;
use crate::terminals::{self, Pane, PaneScreen};

const ESCAPE: &str = "\x1b";
/// After Esc, the screen is polled at this interval, up to [`POLLS`] times.
const POLL_INTERVAL: Duration = Duration::from_millis(30);
const POLLS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialog {
    Open,
    Closed,
    /// Another view or dialog is in front, so the state is unknown.
    Hidden,
}

impl Dialog {
    /// The cursor is shown only in the message box, which the dialog replaces.
    fn on(screen: &PaneScreen) -> Self {
        let words: Vec<&str> = screen.rows.iter().flat_map(|row| row.text.split_whitespace()).collect();
        let text = words.join(" ");
        // A dialog's first option is numbered 1, so the last such option tells which dialog is at the bottom.
        let is_last =
            |(before, _): (&str, &str)| before.trim_end_matches([' ', '›']).ends_with("Implement this plan?");
        match () {
            () if screen.is_cursor_shown => Self::Closed,
            () if text.ends_with("esc back") && text.rsplit_once(" 1. ").is_some_and(is_last) => Self::Open,
            () => Self::Hidden,
        }
    }

    fn in_pane(pane: &dyn Pane) -> Self {
        pane.capture().map_or(Self::Hidden, |screen| Self::on(&screen))
    }
}

fn own_pane(to: &Contact, clients: &[u32]) -> Option<Box<dyn Pane>> {
    terminals::pane_of(find_pane::client(to, clients, true)?).ok()
}

/// Presses Esc if the pane is surely this thread's and shows the dialog. Returns whether it is known to be closed.
///
/// Call this before the answer starts a turn, because an Esc that misses the dialog would interrupt the turn.
pub fn close(to: &Contact) -> bool {
    let clients = find_pane::clients(to);
    let Some(pane) = own_pane(to, &clients) else { return !may_be_open(to, &clients) };
    match Dialog::in_pane(&*pane) {
        Dialog::Open if pane.ensure_takes_keys().and_then(|()| pane.press(ESCAPE)).is_ok() => {
            (0..POLLS).any(|_| {
                std::thread::sleep(POLL_INTERVAL);
                Dialog::in_pane(&*pane) == Dialog::Closed
            })
        }
        dialog => dialog == Dialog::Closed,
    }
}

/// Whether any terminal that could be this thread's shows the dialog, or cannot be seen.
pub fn may_be_open(to: &Contact, clients: &[u32]) -> bool {
    let may_show = |pane: &dyn Pane| Dialog::in_pane(pane) != Dialog::Closed;
    if let Some(pane) = own_pane(to, clients) {
        return may_show(&*pane);
    }
    let mut clients = clients.iter().copied().filter(|pid| process::has_keyboard(*pid));
    clients.any(|pid| terminals::pane_of(pid).as_deref().map_or(true, may_show))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_plans_dialog_at_the_bottom_counts_as_open() {
        let plan = "  Implement this plan?\n\n› 1. Yes, implement this plan\n  2. Yes, clear context\n";
        let keys = "\n  enter select · esc back\n";
        let cases = [
            (0, format!("  1. Do it.\n{plan}{keys}"), Dialog::Open),
            (0, format!("  Implement this\n  plan?\n  1. Yes\n› 2. Yes, clear\n{keys}"), Dialog::Open),
            (0, format!("{plan}  Select a model\n› 1. Small\n{keys}"), Dialog::Hidden),
            (0, format!("{plan}  q to quit\n"), Dialog::Hidden),
            (1, format!("› {plan}{keys}"), Dialog::Closed),
        ];
        for (cursor, text, wanted) in cases {
            assert_eq!(
                Dialog::on(&PaneScreen::parse(&format!("0 0 {cursor} 80\n{text}")).unwrap()),
                wanted,
                "{text}"
            );
        }
    }
}
