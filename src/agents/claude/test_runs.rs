//! Finds the whole output of Claude Code's shell calls, also of those that end in the background.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::tools::Pending;
use crate::agents::json::{Object, tagged};
use crate::domain::Time;
use crate::domain::session::event::Event;
use crate::evidence::test_scripts;
use crate::system::files::read_text;

/// The most background commands that are remembered until they end.
const COMMANDS: usize = 32;

/// The command's complete output, if available. Long output is saved to a file, and the model is shown its start.
pub fn whole_output(result: &Object<'_>, shown: String) -> Option<String> {
    match result.string("persistedOutputPath") {
        Some(path) => read_text(Path::new(&path)).ok(),
        None if result.get("interrupted").is_true() || result.get("backgroundTaskId").exists() => None,
        // Older versions name no file, and keep all of the output in the record.
        None if shown.contains("<persisted-output>") => {
            result.string("stdout").map(|stdout| format!("{stdout}\n{}", result.str("stderr")))
        }
        None => Some(shown),
    }
}

#[derive(Serialize, Deserialize)]
struct Command {
    task: String,
    script: String,
    folder: PathBuf,
    began: Option<Time>,
}

/// The background commands that may be running tests.
#[derive(Default, Serialize, Deserialize)]
pub struct BackgroundTests {
    running: VecDeque<Command>,
    /// When the oldest call that is still open was made. No command of the open calls can have begun earlier.
    calls_began: Option<Time>,
}

impl BackgroundTests {
    /// Notes a call that is made while no other is open.
    pub fn first_call(&mut self, record: &Object<'_>) {
        self.calls_began = record.get("timestamp").time();
    }

    /// Follows a call's result. `decode` adds the call's own events.
    pub fn result(
        &mut self,
        pending: Pending,
        record: &Object<'_>,
        events: &mut Vec<Event>,
        decode: impl FnOnce(Pending, &mut Vec<Event>),
    ) {
        let mut launched = None;
        match &pending {
            Pending::Shell { script, .. }
                if record.get("toolUseResult").raw().contains("backgroundTaskId") =>
            {
                launched = record.object("toolUseResult").string("backgroundTaskId");
                if let Some(task) = launched.clone().filter(|_| test_scripts::may_test(script)) {
                    let folder = record.str("cwd").into_owned().into();
                    self.running.truncate(COMMANDS - 1);
                    self.running.push_front(Command {
                        task,
                        script: script.clone(),
                        folder,
                        began: self.calls_began,
                    });
                }
            }
            Pending::Task { id, stops: false } => {
                let task = record.object("toolUseResult").object("task");
                self.end(id, &task.str("status"), || task.string("output"), events);
            }
            _ => {}
        }
        decode(pending, events);
        if let (Some(_), Some(Event::Tested(run))) = (&launched, events.last_mut()) {
            run.task = launched;
        }
    }

    /// Follows any text that may tell of the end of background commands. Each notification is recorded several times.
    pub fn notification(&mut self, text: &str, events: &mut Vec<Event>) {
        let notifications = text.trim_start().strip_prefix("<task-notification>");
        for one in notifications.into_iter().flat_map(|text| text.split("<task-notification>")) {
            let head = one.split_once("<summary>").map_or(one, |(head, _)| head);
            let field = |name| tagged(head, name).unwrap_or_default();
            self.end(
                field("task-id"),
                field("status"),
                || read_text(Path::new(field("output-file"))).ok(),
                events,
            );
        }
    }

    fn end(
        &mut self,
        task: &str,
        status: &str,
        output: impl FnOnce() -> Option<String>,
        events: &mut Vec<Event>,
    ) {
        let at = self.running.iter().position(|command| command.task == task);
        let Some(at) = at.filter(|_| matches!(status, "completed" | "failed")) else { return };
        let (Command { script, folder, began, .. }, output) = (&self.running[at], output());
        let run =
            test_scripts::run_in(script, status == "failed", output.as_deref().unwrap_or_default(), || {
                output.clone()
            });
        events.extend(
            run.map(|run| Event::Tested(Box::new(run.in_folder(folder).in_background(task, *began)))),
        );
        // The output file is temporary. If it is gone, the agent may still read the output into the transcript.
        if output.is_some() {
            self.running.remove(at);
        }
    }
}
