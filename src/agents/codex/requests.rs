//! The requests that Codex's daemon sends its clients, and the results that answer them.

use serde_json::{Value, json};

use super::mcp;
use crate::agents::json::{Json, Object};
use crate::domain::inbox::answer::{Answer, Scope};
use crate::domain::inbox::request::{Act, Choice, FileChange, Permission, Question, Request};
use crate::text::diff;

const COMMAND: &str = "item/commandExecution/requestApproval";
const FILE_CHANGE: &str = "item/fileChange/requestApproval";
const ACCESS: &str = "item/permissions/requestApproval";
const QUESTIONS: &str = "item/tool/requestUserInput";
/// Fields left out of a request's details, because they only identify it or repeat what is already shown.
const BOOKKEEPING: [&str; 13] = [
    "threadId",
    "turnId",
    "itemId",
    "approvalId",
    "startedAtMs",
    "environmentId",
    "commandActions",
    "availableDecisions",
    "proposedExecpolicyAmendment",
    "proposedNetworkPolicyAmendments",
    "command",
    "cwd",
    "kind",
];

/// A stable key for a request. An item may ask twice (after a sandbox failure), and JSON-RPC ids end with the daemon.
pub fn reference(message: &Object<'_>) -> Option<String> {
    if message.str("method") == mcp::METHOD {
        return Some(mcp::reference(message));
    }
    let params = message.object("params");
    let is_known = [COMMAND, FILE_CHANGE, ACCESS, QUESTIONS].contains(&&*message.str("method"));
    let parts =
        [&*params.str("itemId"), &*params.str("approvalId"), params.get("startedAtMs").raw()].join("/");
    is_known.then(|| parts.trim_end_matches('/').to_owned())
}

/// The id of the item that holds a file change request's changes. The request does not include them.
pub fn patch_item(message: &Object<'_>) -> Option<String> {
    message.object("params").string("itemId").filter(|_| message.str("method") == FILE_CHANGE)
}

/// Parses a request from the daemon. `changes` come from the item that [`patch_item`] names.
pub fn request(message: &Object<'_>, changes: Option<Json<'_>>) -> Option<Request> {
    let params = message.object("params");
    let (act, always) = match &*message.str("method") {
        QUESTIONS => return Some(questions(&params)),
        mcp::METHOD => return Some(mcp::request(&params)),
        COMMAND => {
            let kind = params
                .string("kind")
                .filter(|kind| kind != "command")
                .map(|kind| format!("{kind}: "))
                .unwrap_or_default();
            let act = params.string("command").map_or_else(
                || Act::Use("network access".to_owned()),
                |command| Act::Run(kind + &script(command)),
            );
            (act, always_allow_decision(&params).map(|(_, meaning)| meaning))
        }
        FILE_CHANGE => (
            Act::Edit(changes?.items().map(change).collect()),
            Some("allow changes to these files, for this session".to_owned()),
        ),
        ACCESS => {
            (Act::Use("wider access".to_owned()), Some("keep this access, for this session".to_owned()))
        }
        _ => return None,
    };
    let details = params
        .string("cwd")
        .map(|cwd| ("folder".to_owned(), cwd))
        .into_iter()
        .chain(params.others(&BOOKKEEPING));
    Some(Request::Permission(Permission {
        act,
        details: details.collect(),
        always: always.into_iter().collect(),
    }))
}

pub fn questions(asked: &Object<'_>) -> Request {
    Request::Questions {
        questions: asked
            .get("questions")
            .items()
            .map(|one| question(&one.object(), one.object().str("id").into_owned()))
            .collect(),
        blocks: asked.get("isBlocking").bool() != Some(false),
    }
}

/// Parses a question. A non-blocking question has a `title`, and plain strings as options.
pub fn question(asked: &Object<'_>, key: String) -> Question {
    let choice = |option: Json<'_>| match option.string() {
        Some(label) => Choice::new(label, ""),
        None => Choice::new(option.object().str("label"), option.object().str("description")),
    };
    Question {
        key,
        text: asked.string("question").or(asked.string("title")).unwrap_or_default(),
        options: asked.get("options").items().map(choice).collect(),
        takes_several: false,
        is_secret: asked.get("isSecret").is_true(),
    }
}

/// Extracts the script from `/bin/bash -lc 'SCRIPT'`. A command that runs any other program is shown whole.
fn script(command: String) -> String {
    let is_shell = |program: &str| {
        ["/bin/", "/usr/bin/"]
            .iter()
            .any(|folder| matches!(program.strip_prefix(folder), Some("sh" | "bash" | "zsh")))
    };
    match shlex::split(&command).as_deref() {
        Some([shell, flag, script]) if is_shell(shell) && matches!(&**flag, "-c" | "-lc") => script.clone(),
        _ => command,
    }
}

fn change(change: Json<'_>) -> FileChange {
    let change = change.object();
    let (kind, text) = (change.object("kind"), change.str("diff"));
    let (verb, diff) = match (&*kind.str("type"), kind.string("move_path")) {
        ("add", _) => ("create".to_owned(), diff::unified("", &text)),
        ("delete", _) => ("delete".to_owned(), diff::unified(&text, "")),
        (_, Some(to)) => (format!("move to {to}, and edit"), text.into_owned()),
        (_, None) => ("edit".to_owned(), text.into_owned()),
    };
    FileChange { path: (*change.str("path")).into(), verb, diff }
}

/// The offered decision that also allows later commands, and its description for the user.
fn always_allow_decision(params: &Object<'_>) -> Option<(Value, String)> {
    params.get("availableDecisions").items().find_map(|offered| {
        let prefix = offered.object().object("acceptWithExecpolicyAmendment").get("execpolicy_amendment");
        let meaning = match offered.text().as_deref() {
            Some("acceptForSession") => "allow the same again, for this session".to_owned(),
            _ if prefix.exists() => {
                let words: Vec<String> = prefix.items().filter_map(Json::string).collect();
                format!(
                    "allow commands that start with `{}`, in Codex's rules for all projects",
                    words.join(" ")
                )
            }
            _ => return None,
        };
        Some((serde_json::from_str(offered.raw()).ok()?, meaning))
    })
}

pub fn result(message: &Object<'_>, request: &Request, answer: &Answer) -> Option<Value> {
    let params = message.object("params");
    Some(match (&*message.str("method"), answer, request) {
        (QUESTIONS, Answer::Choices(choices), Request::Questions { questions, .. }) => {
            let answers = questions
                .iter()
                .zip(choices)
                .map(|(question, chosen)| (&question.key, json!({"answers": chosen})));
            json!({"answers": Value::from_iter(answers)})
        }
        (mcp::METHOD, ..) => mcp::result(&params, answer)?,
        (COMMAND | FILE_CHANGE, Answer::No { .. }, _) => json!({"decision": "decline"}),
        (COMMAND, Answer::Yes { scope: Scope::Always, .. }, _) => {
            json!({"decision": always_allow_decision(&params)?.0})
        }
        (FILE_CHANGE, Answer::Yes { scope: Scope::Always, .. }, _) => json!({"decision": "acceptForSession"}),
        (COMMAND | FILE_CHANGE, Answer::Yes { .. }, _) => json!({"decision": "accept"}),
        (ACCESS, Answer::No { .. }, _) => json!({"permissions": {}}),
        (ACCESS, Answer::Yes { scope, .. }, _) => {
            let asked: Value = serde_json::from_str(params.get("permissions").raw()).ok()?;
            json!({"permissions": asked, "scope": if *scope == Scope::Always { "session" } else { "turn" }})
        }
        _ => return None,
    })
}
