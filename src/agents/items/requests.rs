//! What a tool call asks of the user, as far as its record shows.

use std::path::PathBuf;

use super::steps::patched_files;
use super::{Tool, plan_text};
use crate::agents::json::{Json, Object};
use crate::domain::file_kinds;
use crate::domain::inbox::request::{Act, Choice, FileChange, Permission, Proposal, Question, Request};
use crate::system::files;
use crate::text::diff;

pub fn of(tool: Tool, folder: &str) -> Request {
    let placed = |path: &str| file_kinds::resolve(path.as_ref(), Some(folder.as_ref()));
    let change =
        |verb: &str, path: &str, diff| FileChange { path: placed(path), verb: verb.to_owned(), diff };
    let using =
        |tool: &str, name: &str, value: String| (Act::Use(tool.to_owned()), vec![(name.to_owned(), value)]);
    let (act, details) = match tool {
        Tool::Ask(questions) => return Request::Questions { questions, blocks: true },
        Tool::Plan(file) => return plan_request(file),
        Tool::Shell { script, folder } => {
            let folder = placed(&folder.unwrap_or_default()).display().to_string();
            (Act::Run(script), Vec::from_iter((!folder.is_empty()).then(|| ("folder".to_owned(), folder))))
        }
        Tool::Write { path, content } => (Act::Edit(vec![file_write(placed(&path), &content)]), Vec::new()),
        Tool::Edit { path, old, new } => {
            (Act::Edit(vec![change("edit", &path, diff::passage(&old, &new))]), Vec::new())
        }
        Tool::Patch(patch) => {
            let files = patched_files(&patch);
            let changes = files.map(|(verb, file)| change(&verb.to_lowercase(), &file.path, file.lines.text));
            (Act::Edit(changes.collect()), Vec::new())
        }
        Tool::Read(path) => using("Read", "file", path),
        Tool::Skill(name) => using("Skill", "name", name),
        Tool::Subagent { prompt, .. } => using("Agent", "task", prompt),
        Tool::Tasks(_) => return Request::unseen("Update tasks"),
        Tool::EnterPlanMode => return Request::unseen("Enter plan mode"),
        Tool::Other { name, arguments } => (Act::Use(name), arguments),
    };
    Request::Permission(Permission { act, details, always: Vec::new() })
}

/// The request to approve the plan in `file`.
pub fn plan_request(file: PathBuf) -> Request {
    let text = plan_text(&file);
    Request::Plan(Proposal { text, file: Some(file), modes: Vec::new(), is_checkpoint: false })
}

/// The change that writing `content` would make to the file as it is now.
pub fn file_write(path: PathBuf, content: &str) -> FileChange {
    let (verb, old) = match files::read_text(&path) {
        Ok(old) => ("overwrite", old),
        Err(_) if path.exists() => ("overwrite all of", String::new()),
        Err(_) => ("create", String::new()),
    };
    FileChange { path, verb: verb.to_owned(), diff: diff::unified(&old, content) }
}

/// Reads a list of `{question, options: [{label, description}]}`. The field `several` allows more than one choice.
pub fn questions(list: Json<'_>, several: &str) -> Vec<Question> {
    let choice = |option: Object<'_>| Choice::new(option.str("label"), option.str("description"));
    let question = |(index, asked): (usize, Object<'_>)| Question {
        key: index.to_string(),
        text: asked.str("question").into_owned(),
        options: asked.get("options").items().map(Json::object).map(choice).collect(),
        takes_several: asked.get(several).is_true(),
        is_secret: false,
    };
    list.items().map(Json::object).enumerate().map(question).collect()
}

/// The hunks of a unified diff of one file, without its header.
pub fn hunks(diff: &str) -> String {
    diff.split_inclusive('\n').skip_while(|line| !line.starts_with("@@")).collect()
}
