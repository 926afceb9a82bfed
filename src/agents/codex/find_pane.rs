//! Finds the pane of a thread. The daemon does not report which terminal, if any, shows a thread.

use std::path::Path;

use crate::agents::Contact;
use crate::system::process;
use crate::terminals::{self, Pane};

/// Whether the process serves another program, which can open more threads in it at any time.
pub fn is_server(pid: u32) -> bool {
    const SERVERS: [&str; 4] = ["app-server", "mcp-server", "exec-server", "remote-control"];
    let launch = process::launch(pid, &[]);
    let is_named = |server: &&str| {
        launch.program().ends_with(server) || launch.arguments.iter().any(|word| word == server)
    };
    SERVERS.iter().any(is_named)
}

/// The processes of Codex, other than the daemon, that use this thread's home. This scans all processes.
pub fn clients(to: &Contact) -> Vec<u32> {
    let is_client = |pid: &u32| {
        let launch = process::launch(*pid, &["CODEX_HOME", "HOME"]);
        let usual = || launch.variable("HOME").map(|home| Path::new(home).join(".codex"));
        let home = launch.variable("CODEX_HOME").map(Into::into).or_else(usual);
        Some(*pid) != to.live.process.pid && home.is_some_and(|home| home == to.home)
    };
    process::named("codex").into_iter().filter(is_client).collect()
}

/// The one of `clients` that is in a pane and shows this thread of the daemon.
pub fn client(to: &Contact, clients: &[u32], must_be_sure: bool) -> Option<u32> {
    // These are only candidates: a client that was started on this thread may have switched to another.
    let is_there = |pid: &&u32| {
        let launch = process::launch(**pid, &[]);
        launch.cwd == to.live.cwd || launch.arguments.contains(&to.live.id)
    };
    let mut panes: Vec<(u32, Box<dyn Pane>)> = clients
        .iter()
        .filter(is_there)
        .filter_map(|pid| Some((*pid, terminals::pane_of(*pid).ok()?)))
        .collect();
    panes.dedup_by_key(|(_, pane)| pane.address());
    // Terminals in one folder differ only in their titles.
    if must_be_sure || panes.len() > 1 || !to.neighbours.is_empty() {
        let is_own = |title: String| {
            to.live.id.get(..29).is_some_and(|id| title.contains(id))
                || to.live.name.as_ref().is_some_and(|name| names_only(&title, name, &to.neighbours))
        };
        panes.retain(|(_, pane)| pane.title().is_ok_and(is_own));
    }
    panes.pop().filter(|_| panes.is_empty()).map(|(pid, _)| pid)
}

/// Whether `title` names only this thread. A name may be part of another, or of the project name that ends the title.
fn names_only(title: &str, name: &str, neighbours: &[Option<String>]) -> bool {
    let title = title.rsplit_once(" | ").map_or(title, |(start, _)| start);
    let mut shown = neighbours.iter().flatten().filter(|other| title.contains(*other));
    title.contains(name) && shown.all(|other| other != name && name.contains(other))
}

#[cfg(test)]
mod tests {
    use super::names_only;

    #[test]
    fn a_title_is_not_taken_for_a_thread_whose_name_is_part_of_a_neighbours() {
        let names = ["Fix tests", "Fix tests in the parser", "tests", "Tidy up", "app"];
        for (shown, name) in names.iter().flat_map(|shown| names.map(|name| (*shown, name))) {
            let neighbours = names.map(|other| (other != name).then(|| other.to_owned()));
            assert_eq!(
                names_only(&format!("{shown} | app"), name, &neighbours),
                shown == name,
                "{shown}, {name}"
            );
        }
        assert!(!names_only("Tidy up | app", "Tidy up", &[Some("Tidy up".into())]));
    }
}
