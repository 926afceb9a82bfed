//! Describes Codex's tool calls and their results for the conversation.
//!
//! A command is shown once, however often it is recorded: as a call, in the JavaScript of a call in code mode, in the
//! polls for its output, and as a finished command.

use std::collections::VecDeque;

use itertools::Itertools;

use super::patches;
use crate::agents::codex::test_runs::{Chunk, literals};
use crate::agents::codex::tools::{code_tool, script};
use crate::agents::command_effects::questions_label;
use crate::agents::conversation::{arguments, delegation, task_list};
use crate::agents::json::{Json, Object};
use crate::domain::conversation::builder::{CallUpdate, Step};
use crate::domain::conversation::{Call, CallKind, Outcome};

/// The most calls that are remembered. Beyond that, the oldest is dropped.
const REMEMBERED: usize = 128;

#[derive(Debug, PartialEq, Eq)]
enum Work {
    Command {
        script: String,
        process: Option<u64>,
    },
    Patch,
    /// Reads more output of the command that is shown with this id.
    Poll(String),
    Question,
    Spawn,
    /// The output has the states of subagents as JSON, which their own calls show.
    Subagents,
    Other,
}

/// A call, or one of the commands and patches in a call's JavaScript.
struct Part {
    call: String,
    /// The id of the part in the steps.
    id: String,
    work: Work,
    /// Whether the finished command or patch was recorded. The call's own output then adds nothing.
    is_recorded: bool,
    has_returned: bool,
}

#[derive(Default)]
pub struct Calls {
    pub cwd: String,
    parts: VecDeque<Part>,
}

impl Calls {
    pub fn begin(&mut self, item: &Object<'_>, steps: &mut Vec<Step>) {
        let (call, name) = (item.str("call_id"), item.str("name"));
        let (source, text) = (item.str("input"), item.str("arguments"));
        let input = Object::of(&text);
        let other = |name: &str, subject: &str, input: String| {
            (Work::Other, Some(Call { input: input.into(), ..Call::tool(name, subject) }))
        };
        let parts = match &*name {
            "exec" => self.in_code(&source),
            "exec_command" | "shell" | "shell_command" => {
                vec![command(input.string("cmd").unwrap_or_else(|| script(input.get("command"))))]
            }
            "write_stdin" => vec![self.poll(input.get("session_id").count())],
            "apply_patch" => vec![self.patch(&input.string("input").unwrap_or_else(|| source.into_owned()))],
            "request_user_input" => {
                let call = Call { kind: CallKind::Report, ..Call::tool("Ask", &questions_label(&input)) };
                vec![(Work::Question, Some(call))]
            }
            "spawn_agent" => {
                let task = input.str("message").into_owned();
                let label = input.string("task_name").unwrap_or_else(|| task.clone());
                vec![(Work::Spawn, Some(delegation(&call, &label, task)))]
            }
            "wait_agent" => vec![(Work::Subagents, Some(Call::tool("Wait", "for subagents")))],
            "close_agent" => vec![(Work::Subagents, Some(Call::tool("Close", "a subagent")))],
            "update_plan" => {
                let tasks: Vec<Object<'_>> = input.get("plan").items().map(Json::object).collect();
                let tasks = tasks.iter().map(|task| (task.str("step"), task.str("status")));
                vec![(Work::Other, Some(task_list(tasks)))]
            }
            // These calls are recorded again as agent messages.
            "request_user_input_async" | "send_message_to_user_async" => Vec::new(),
            name => {
                vec![other(name.trim_start_matches('_'), &input.str("path"), arguments(&input) + &source)]
            }
        };
        for (index, (work, shown)) in parts.into_iter().enumerate() {
            let id = if index == 0 { call.to_string() } else { format!("{call}#{index}") };
            steps.extend(shown.map(|shown| Step::begin(&id, shown)));
            self.parts.drain(..self.parts.len().saturating_sub(REMEMBERED - 1));
            self.parts.push_back(Part {
                call: call.to_string(),
                id,
                work,
                is_recorded: false,
                has_returned: false,
            });
        }
    }

    fn in_code(&self, source: &str) -> Vec<(Work, Option<Call>)> {
        // The text of a patch may look like a command, so only the code around it is searched.
        let code = match source.split_once("*** Begin Patch") {
            Some((before, rest)) => {
                [before, rest.rsplit_once("*** End Patch").unwrap_or_default().1].concat()
            }
            None => source.to_owned(),
        };
        let patch = patches::in_code(source).filter(|_| code.contains("apply_patch"));
        let scripts = literals(if patch.is_some() { &code } else { source }, "cmd");
        let parts: Vec<_> = patch.iter().map(|patch| self.patch(patch)).chain(scripts.map(command)).collect();
        match code_tool(source) {
            _ if !parts.is_empty() => parts,
            Some("write_stdin") => vec![self.poll(literals(source, "session_id").next())],
            tool => {
                let call = Call::tool(tool.filter(|tool| !tool.contains(' ')).unwrap_or("Run code"), "");
                vec![(Work::Other, Some(Call { input: source.to_owned().into(), ..call }))]
            }
        }
    }

    fn patch(&self, patch: &str) -> (Work, Option<Call>) {
        (Work::Patch, Some(patches::call(patches::requested(patch, &self.cwd))))
    }

    fn poll(&self, session: Option<u64>) -> (Work, Option<Call>) {
        let is_polled = |part: &&Part| matches!(part.work, Work::Command { process: Some(own), .. } if Some(own) == session);
        match self.parts.iter().rfind(is_polled) {
            Some(part) => (Work::Poll(part.id.clone()), None),
            None => {
                let call = Call { kind: CallKind::Command, ..Call::tool("Wait", "for a command") };
                (Work::Command { script: String::new(), process: None }, Some(call))
            }
        }
    }

    pub fn output(&mut self, item: &Object<'_>, steps: &mut Vec<Step>) {
        let (call, text) = (item.str("call_id"), item.get("output").prose());
        let own: Vec<usize> =
            self.parts.iter().positions(|part| part.call == call && !part.has_returned).collect();
        let Some(&last) = own.last() else { return };
        let (ending, chunk) = read_output(&text);
        for index in own.iter().copied() {
            self.parts[index].has_returned = true;
            let (id, appends) = match &self.parts[index].work {
                Work::Poll(id) => (id.clone(), true),
                _ => (self.parts[index].id.clone(), false),
            };
            if self.parts.iter().rfind(|part| part.id == id).is_some_and(|part| part.is_recorded) {
                continue;
            }
            // With several parts, it is unknown whose result the JavaScript printed.
            let stated =
                chunk.exit_code.map(Outcome::of_status).or(chunk.session.map(|_| Outcome::Background));
            let stated = stated.filter(|_| own.len() == 1);
            let output = if index == last { chunk.output.clone() } else { String::new() };
            let (outcome, output) = match &mut self.parts[index].work {
                Work::Command { process, .. } => {
                    *process = chunk.session.filter(|_| own.len() == 1);
                    (stated.or(ending).unwrap_or(Outcome::Unknown), output)
                }
                Work::Poll(_) => (stated.or(ending).unwrap_or(Outcome::Unknown), output),
                Work::Patch => match stated.or(ending) {
                    Some(Outcome::Exited(_)) => (Outcome::Failed, output),
                    None if text.starts_with("apply_patch") => (Outcome::Failed, output),
                    None | Some(Outcome::Succeeded) => (Outcome::Succeeded, String::new()),
                    Some(outcome) => (outcome, output),
                },
                // The subagent's own events say how it goes on.
                Work::Spawn if text.starts_with('{') => continue,
                Work::Question => (ending.unwrap_or(Outcome::Succeeded), answers(&text)),
                Work::Subagents if text.starts_with('{') => (Outcome::Succeeded, String::new()),
                Work::Spawn | Work::Subagents | Work::Other => (ending.unwrap_or(Outcome::Succeeded), output),
            };
            steps.push(Step::Update(id, CallUpdate { appends, ..CallUpdate::ended(outcome, output) }));
        }
    }

    /// Takes the record of a finished command.
    pub fn ran(&mut self, id: &str, record: &Object<'_>, steps: &mut Vec<Step>) {
        let (text, process) = (script(record.get("command")), record.str("process_id").parse().ok());
        let outcome = match (&*record.str("status"), record.get("exit_code").float()) {
            ("declined", _) => Outcome::Refused,
            (_, Some(status)) => Outcome::of_status(status as i64),
            ("failed", None) => Outcome::Failed,
            (_, None) => Outcome::Unknown,
        };
        let is_same = |work: &Work| matches!(work, Work::Command { script, process: own } if *script == text || (process.is_some() && *own == process));
        let id = self.record(id, is_same).unwrap_or_else(|| {
            let is_users = record.str("source") == "user_shell";
            let call = Call::command(if is_users { format!("!{text}") } else { text.clone() });
            steps.push(Step::begin(
                id,
                if is_users { Call { kind: CallKind::UserCommand, ..call } } else { call },
            ));
            id.to_owned()
        });
        steps
            .push(Step::Update(id, CallUpdate::ended(outcome, record.str("aggregated_output").into_owned())));
    }

    /// Takes the record of a patch that was applied, or that failed.
    pub fn patched(&mut self, id: &str, record: &Object<'_>, steps: &mut Vec<Step>) {
        let outcome = match &*record.str("status") {
            "declined" => Outcome::Refused,
            status if status == "completed" || record.get("success").is_true() => Outcome::Succeeded,
            _ => Outcome::Failed,
        };
        let diffs = patches::applied(&record.object("changes"), &self.cwd);
        let id = self.record(id, |work| *work == Work::Patch).unwrap_or_else(|| {
            steps.push(Step::begin(id, patches::call(diffs.clone())));
            id.to_owned()
        });
        steps.push(Step::Update(
            id,
            CallUpdate { diffs, ..CallUpdate::ended(outcome, record.str("stderr").into_owned()) },
        ));
    }

    /// Finds the part that a record is about, and returns its id. In code mode, the record has an id of its own.
    fn record(&mut self, id: &str, is_same: impl Fn(&Work) -> bool) -> Option<String> {
        let is_candidate = |part: &Part| !part.is_recorded && is_same(&part.work);
        let index = (self.parts.iter().rposition(|part| part.id == id))
            .or_else(|| self.parts.iter().position(|part| is_candidate(part) && !part.has_returned))
            .or_else(|| self.parts.iter().rposition(|part| is_candidate(part) && part.work != Work::Patch))?;
        self.parts[index].is_recorded = true;
        Some(self.parts[index].id.clone())
    }
}

fn command(script: String) -> (Work, Option<Call>) {
    (Work::Command { script: script.clone(), process: None }, Some(Call::command(script)))
}

/// Splits a call's output into how the call itself ended, if not normally, and what its command printed.
fn read_output(text: &str) -> (Option<Outcome>, Chunk) {
    let (head, printed) = text.split_once("\nOutput:\n").unwrap_or((text, ""));
    let is_script = head.starts_with("Script ");
    let first = head.lines().next().unwrap_or_default();
    // Only Codex's own words count, because a command may print anything.
    let own = if first.starts_with("Script failed") {
        text
    } else if first.starts_with('{') {
        ""
    } else {
        first
    };
    let ending = match () {
        _ if own.contains("rejected by user") || own.contains("Rejected(") => Some(Outcome::Refused),
        _ if own.contains("aborted by user") || first == "aborted" || head.ends_with("\naborted by user") => {
            Some(Outcome::Interrupted)
        }
        _ if first.starts_with("Script running") => Some(Outcome::Background),
        _ if first.starts_with("Script failed") || (printed.is_empty() && own.contains("failed")) => {
            Some(Outcome::Failed)
        }
        _ => None,
    };
    let of_script =
        || Chunk::of_object(&Object::of(printed.trim())).unwrap_or_else(|| Chunk::printed(printed));
    (ending, if is_script { of_script() } else { Chunk::of_call(text) })
}

fn answers(text: &str) -> String {
    let answers = Object::of(text).object("answers");
    let each = answers.entries().flat_map(|(_, answer)| answer.object().get("answers").items());
    each.filter_map(Json::string).join("\n")
}
