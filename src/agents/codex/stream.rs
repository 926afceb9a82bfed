//! The output of `codex exec --json`.

use super::Codex;
use crate::agents::json::Object;
use crate::agents::stream::{CallEvent, HeadlessReport, Stream, StreamedTool};

impl Stream for Codex {
    fn account(&self, record: &Object<'_>, report: &mut HeadlessReport) {
        report.session = report.session.take().or(record.string("thread_id"));
        if record.str("type") == "turn.failed" {
            report.error = record.object("error").string("message");
        }
    }

    fn calls(&self, record: &Object<'_>) -> Vec<CallEvent> {
        let item = record.object("item");
        let tool = match &*item.str("type") {
            "command_execution" => {
                StreamedTool::Shell { script: item.str("command").into(), in_background: false }
            }
            "file_change" => StreamedTool::Patch {
                paths: item.get("changes").items().filter_map(|one| one.object().string("path")).collect(),
            },
            _ => return Vec::new(),
        };
        let id = item.str("id").into_owned();
        match &*record.str("type") {
            "item.started" => vec![CallEvent::Started { id, tool }],
            "item.completed" => vec![CallEvent::Ended { id, was_refused: item.str("status") == "declined" }],
            _ => Vec::new(),
        }
    }
}
