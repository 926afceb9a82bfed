//! The menu of hosts, and the notice that one is not connected.

use itertools::Itertools;

use super::app::App;
use super::dialog::state::{Choice, Dialog, Menu};
use crate::domain::Time;
use crate::domain::host_status::{Connection, HostStatus};
use crate::domain::inbox::decision::{Route, Unanswerable};
use crate::domain::machine::Machine;
use crate::domain::snapshot::Snapshot;
use crate::protocol::Command;
use crate::protocol::hosts::HostCommand;
use crate::protocol::instructions::StackKey;
use crate::text::units::{count, elapsed};

/// Up to this many hosts are described above the menu's choices. More would not fit on a small screen.
const DESCRIBED: usize = 3;

/// The standing notice, while any host is down.
pub fn notice(snapshot: &Snapshot, now: Time) -> Option<String> {
    let down = Vec::from_iter(snapshot.hosts.iter().filter(|host| host.fault().is_some()));
    Some(match down[..] {
        [] => return None,
        [host] => format!("{} is not connected{}", host.machine, last_heard(host, now)),
        [_, _] | [_, _, _] => {
            format!("{} are not connected", down.iter().map(|host| &host.machine).join(", "))
        }
        _ => format!("{} are not connected", count(down.len(), "host")),
    })
}

fn last_heard(host: &HostStatus, now: Time) -> String {
    host.stale_since.map(|since| format!(", last heard {} ago", elapsed(now - since))).unwrap_or_default()
}

/// What is wrong with the host, and what happens next.
fn trouble(host: &HostStatus) -> Option<String> {
    let fault = host.fault().map(|fault| {
        let next =
            if fault.is_final { "ostler tries again only when you ask" } else { "ostler keeps trying" };
        format!("{fault}. {next}.")
    });
    fault.or(host.noise_advice()).map(|text| format!("{}: {text}", host.machine))
}

fn has_doubt(snapshot: &Snapshot) -> bool {
    snapshot.decisions.iter().any(|decision| decision.route == Route::Closed(Unanswerable::AnswerInDoubt))
}

impl App {
    /// An error stays until the next key, and so it can outlast the outage that it reports.
    pub(super) fn revise_notice_about_hosts(&mut self, next: &Snapshot) {
        // The error that an answer may not have arrived would hide the notice that it did.
        if has_doubt(&self.list.snapshot) && !has_doubt(next) {
            self.notice.take_if(|notice| notice.is_error());
        }
        let Some(notice) = &mut self.notice else { return };
        for HostStatus { machine, .. } in next.hosts.iter().filter(|host| host.is_connected()) {
            if let Some(rest) = notice.text.strip_prefix(&format!("{machine} is not connected")) {
                let consequence = rest.split_once(';').map_or(rest, |(consequence, _remedy)| consequence);
                notice.text = format!("{machine} is back. It was not connected{consequence}");
            }
        }
    }

    pub(super) fn offer_hosts(&mut self) {
        let (snapshot, now) = (&self.list.snapshot, self.now.to_utc());
        let choice = |host: &HostStatus| {
            let machine = host.machine.clone();
            let sessions =
                snapshot.sessions.iter().filter(|session| *session.key.machine() == machine).count();
            match &host.connection {
                Connection::Connected => {
                    let (label, host) =
                        (format!("{machine} · {}…", count(sessions, "session")), host.clone());
                    Choice::new(label, move |app| app.offer_host(host))
                }
                Connection::Connecting => Choice::new(format!("{machine} · connecting"), |app| {
                    app.hint("The host has not answered yet")
                }),
                Connection::Down(_) => {
                    let label = format!("{machine} · not connected{} · connect now", last_heard(host, now));
                    Choice::issuing((label, vec![Command::Host(HostCommand::Connect(machine))]))
                }
            }
        };
        let menu = Menu {
            title: "Hosts".to_owned(),
            lines: snapshot.hosts.iter().filter_map(trouble).take(DESCRIBED).collect(),
            choices: snapshot.hosts.iter().map(choice).collect(),
            cursor: 0,
            is_read: true,
        };
        self.layers.open(Dialog::Menu(menu));
    }

    /// Opens the form for a new session. If a host is connected, it first asks for the machine.
    pub(super) fn choose_machine_for_session(&mut self) {
        let hosts = self.list.snapshot.hosts.iter().filter(|host| host.is_connected());
        let choice =
            |(label, machine): (String, Machine)| Choice::new(label, move |app| app.open_form_on(&machine));
        let mut choices = vec![choice(("This machine".to_owned(), Machine::LOCAL))];
        choices.extend(hosts.map(|host| choice((host.machine.to_string(), host.machine.clone()))));
        match choices.len() {
            1 => self.open_form_on(&Machine::LOCAL),
            _ => self.open_menu("Start a session on which machine?", choices),
        }
    }

    fn offer_host(&mut self, HostStatus { machine, homes, user_home, .. }: HostStatus) {
        let filter = machine.qualify("");
        let sessions =
            Choice::new("Show only its sessions", |app| app.list.arrange(|own, _| own.filter = filter));
        let on = machine.clone();
        let start = Choice::new("Start a session there", move |app| app.open_form_on(&on));
        let instructions = homes.into_iter().next().map(|home| {
            Choice::new("Show its instruction files", |app| {
                app.show_instructions(StackKey { home, folder: user_home })
            })
        });
        self.open_menu(&machine.to_string(), [sessions, start].into_iter().chain(instructions).collect());
    }
}
