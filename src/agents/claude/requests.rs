//! Parses Claude Code's permission requests, questions and plans, and formats the permission hook's replies.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use crate::agents::items::file_write;
use crate::agents::json::{Json, Object};
use crate::domain::inbox::answer::{Answer, Scope};
use crate::domain::inbox::decision::Decision;
use crate::domain::inbox::request::{Act, Choice, FileChange, Permission, Proposal, Question, Request};
use crate::text::diff;

const MODES: [(&str, &str); 3] = [
    ("default", "Ask before each edit"),
    ("acceptEdits", "Make edits without asking"),
    ("auto", "Let Claude Code judge what to ask about"),
];

/// Reads a request from the transcript, which does not record what "always allow" would do.
pub fn in_record(record: &Object<'_>, call: &str) -> Option<Request> {
    let block = super::blocks(record).find(|block| block.str("id") == call)?;
    Some(request(&block.str("name"), &block.object("input"), record.string("cwd"), Vec::new()))
}

pub fn in_payload(payload: &Object<'_>) -> Request {
    let always = payload.get("permission_suggestions").items().map(suggestion).collect();
    request(&payload.str("tool_name"), &payload.object("tool_input"), payload.string("cwd"), always)
}

fn request(tool: &str, input: &Object<'_>, cwd: Option<String>, always: Vec<String>) -> Request {
    let path = || PathBuf::from(&*input.str("file_path"));
    let edit = |edits: &[&Object<'_>]| {
        let passages =
            edits.iter().map(|edit| diff::passage(&edit.str("old_string"), &edit.str("new_string")));
        let everywhere = edits.iter().any(|edit| edit.get("replace_all").is_true());
        let verb = if everywhere { "edit every match in" } else { "edit" }.to_owned();
        Act::Edit(vec![FileChange { path: path(), verb, diff: passages.collect::<Vec<_>>().join("@@\n") }])
    };
    let (act, shown): (Act, &[&str]) = match tool {
        "AskUserQuestion" => {
            return Request::Questions {
                questions: input.get("questions").items().map(question).collect(),
                blocks: true,
            };
        }
        "ExitPlanMode" => {
            let modes = MODES.map(|(mode, meaning)| Choice::new(mode, meaning)).into();
            return Request::Plan(Proposal {
                text: input.str("plan").into_owned(),
                file: input.string("planFilePath").map(PathBuf::from),
                modes,
                is_checkpoint: false,
            });
        }
        "Bash" => (Act::Run(input.str("command").into_owned()), &["command"]),
        "Write" => (Act::Edit(vec![file_write(path(), &input.str("content"))]), &["file_path", "content"]),
        "Edit" => (edit(&[input]), &["file_path", "old_string", "new_string", "replace_all"]),
        "MultiEdit" => {
            let edits: Vec<Object<'_>> = input.get("edits").items().map(Json::object).collect();
            (edit(&edits.iter().collect::<Vec<_>>()), &["file_path", "edits"])
        }
        other => (Act::Use(other.to_owned()), &[]),
    };
    let folder = cwd.filter(|_| matches!(act, Act::Run(_))).map(|cwd| ("folder".to_owned(), cwd));
    Request::Permission(Permission {
        details: folder.into_iter().chain(input.others(shown)).collect(),
        act,
        always,
    })
}

fn question(asked: Json<'_>) -> Question {
    let asked = asked.object();
    let choice = |option: Object<'_>| {
        let parts = ["description", "preview"].into_iter().filter_map(|key| option.string(key));
        Choice::new(option.str("label"), parts.collect::<Vec<_>>().join("\n"))
    };
    Question {
        key: asked.str("question").into_owned(),
        text: asked.str("question").into_owned(),
        options: asked.get("options").items().map(Json::object).map(choice).collect(),
        takes_several: asked.get("multiSelect").is_true(),
        is_secret: false,
    }
}

/// Describes a permission suggestion. A suggestion of an unknown type is shown as raw JSON.
fn suggestion(raw: Json<'_>) -> String {
    let update = raw.object();
    let rule = |rule: Object<'_>| match rule.string("ruleContent") {
        Some(content) => format!("{}({content})", rule.str("toolName")),
        None => format!("every use of {}", rule.str("toolName")),
    };
    let listed = |key, name: &dyn Fn(Json<'_>) -> String| {
        update.get(key).items().map(name).collect::<Vec<_>>().join(", ")
    };
    let what = match &*update.str("type") {
        "addRules" => format!("{} {}", update.str("behavior"), listed("rules", &|one| rule(one.object()))),
        "addDirectories" => {
            format!("allow access to {}", listed("directories", &|one| one.string().unwrap_or_default()))
        }
        "setMode" if update.str("mode") == "acceptEdits" => {
            "switch to acceptEdits mode, which allows all edits".to_owned()
        }
        "setMode" => format!("switch to {} mode", update.str("mode")),
        _ => return raw.raw().to_owned(),
    };
    match &*update.str("destination") {
        "session" => format!("{what}, for this session"),
        "localSettings" => format!("{what}, in the project's .claude/settings.local.json"),
        "projectSettings" => format!("{what}, in the project's .claude/settings.json"),
        "userSettings" => format!("{what}, in your settings.json for all projects"),
        other => format!("{what}, in {other}"),
    }
}

/// The hook's output. A denial never interrupts: a late one would abort a call that the user allowed in the terminal.
pub fn reply(payload: &Object<'_>, asked: &Decision, answer: &Answer) -> Option<String> {
    let request = &*asked.request;
    let input = || serde_json::from_str::<Map<String, Value>>(payload.get("tool_input").raw()).ok();
    let mut decision = json!({"behavior": "allow"});
    match (answer, request) {
        (Answer::No { .. }, _) if request.is_checkpoint() => {
            decision = json!({"behavior": "deny", "message": answer.settlement(asked)})
        }
        (Answer::Yes { .. }, _) if request.is_checkpoint() => {}
        (Answer::No { reason }, _) => {
            let what =
                if matches!(request, Request::Plan(_)) { "sent the plan back" } else { "refused this" };
            let message = reason.as_ref().map_or_else(
                || format!("The user {what}."),
                |reason| format!("The user {what}, and said: {reason}"),
            );
            decision = json!({"behavior": "deny", "message": message});
        }
        (Answer::Choices(choices), Request::Questions { questions, .. }) => {
            decision["updatedInput"] = input()?.into();
            let answers =
                questions.iter().zip(choices).map(|(question, chosen)| (&question.key, chosen.join(", ")));
            decision["updatedInput"]["answers"] = Value::from_iter(answers);
        }
        // Claude Code ignores an "allow" for a plan unless it comes with `updatedInput`.
        (Answer::Yes { scope, .. }, Request::Plan(_)) => {
            decision["updatedInput"] = input().unwrap_or_default().into();
            if let Scope::InMode(mode) = scope {
                decision["updatedPermissions"] =
                    json!([{"type": "setMode", "mode": mode, "destination": "session"}]);
            }
        }
        (Answer::Yes { scope: Scope::Always, .. }, Request::Permission(_)) => {
            decision["updatedPermissions"] =
                serde_json::from_str(payload.get("permission_suggestions").raw()).ok()?;
        }
        (Answer::Yes { .. }, Request::Permission(_)) => {}
        _ => return None,
    }
    Some(
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}})
            .to_string(),
    )
}
