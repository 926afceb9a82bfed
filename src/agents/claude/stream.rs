//! The output of `claude --print --output-format stream-json`.

use super::Claude;
use crate::agents::json::Object;
use crate::agents::stream::{CallEvent, HeadlessReport, Stream, StreamedTool};

impl Stream for Claude {
    fn account(&self, record: &Object<'_>, report: &mut HeadlessReport) {
        report.session = report.session.take().or(record.string("session_id"));
        if record.str("type") == "result" && record.get("is_error").is_true() {
            report.error = record.string("result").or(record.string("subtype"));
        }
    }

    fn calls(&self, record: &Object<'_>) -> Vec<CallEvent> {
        let event = |block: Object<'_>| match &*block.str("type") {
            "tool_use" => Some(CallEvent::Started { id: block.string("id")?, tool: tool(&block)? }),
            "tool_result" => Some(CallEvent::Ended {
                id: block.string("tool_use_id")?,
                // A command that ran and failed is also an error, but has no `<tool_use_error>` tag.
                was_refused: block.get("is_error").is_true()
                    && block.get("content").prose().starts_with("<tool_use_error>"),
            }),
            _ => None,
        };
        record.object("message").get("content").items().filter_map(|block| event(block.object())).collect()
    }
}

fn tool(block: &Object<'_>) -> Option<StreamedTool> {
    let input = block.object("input");
    match &*block.str("name") {
        "Bash" => Some(StreamedTool::Shell {
            script: input.string("command")?,
            in_background: input.get("run_in_background").is_true(),
        }),
        "Write" | "Edit" => Some(StreamedTool::Edit {
            path: input.string("file_path")?,
            text: input.string("content").or_else(|| input.string("new_string")).unwrap_or_default(),
        }),
        "MultiEdit" | "NotebookEdit" => Some(StreamedTool::Patch {
            paths: vec![input.string("file_path").or_else(|| input.string("notebook_path"))?],
        }),
        _ => None,
    }
}
