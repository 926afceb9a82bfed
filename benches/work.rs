//! Generates an agent's work: seeded turns whose calls, commands and sizes vary as they do in public transcripts.

use fastrand::Rng;
use ostler::agents::{claude, codex};
use serde_json::json;

const WORDS: [&str; 16] = [
    "parser", "index", "token", "range", "buffer", "config", "route", "record", "header", "cursor", "queue",
    "schema", "import", "layout", "filter", "report",
];
/// The number of source files in a repository.
pub const FILES: usize = 100;

enum Call {
    Read { path: String, text: String },
    Search { pattern: String, found: String },
    Edit { path: String, old: String, new: String },
    Shell { command: String, output: String, has_failed: bool },
}

pub struct Work {
    random: Rng,
}

pub fn file_name(number: usize) -> String {
    format!("src/{}_{number}.rs", WORDS[number % WORDS.len()])
}

impl Work {
    pub fn new(seed: usize) -> Self {
        Self { random: Rng::with_seed(seed as u64) }
    }

    fn word(&mut self) -> &'static str {
        WORDS[self.random.usize(..WORDS.len())]
    }

    fn name(&mut self) -> String {
        format!("{}_{}", self.word(), self.word())
    }

    fn path(&mut self) -> String {
        file_name(self.random.usize(..FILES))
    }

    /// A count up to `most`, in which each order of magnitude is as likely as any other.
    fn size(&mut self, most: usize) -> usize {
        (most as f64).powf(self.random.f64()) as usize
    }

    fn lines(&mut self, most: usize, line: impl Fn(&mut Self) -> String) -> String {
        (0..self.size(most)).map(|_| line(self) + "\n").collect()
    }

    pub fn code(&mut self, most: usize) -> String {
        self.lines(most, |work| match work.random.u8(..3) {
            0 => format!("    let {} = self.{}(&input[start..end])?;", work.name(), work.name()),
            1 => format!("    bail!(\"the {} has no {}\\n\");", work.word(), work.word()),
            _ => format!("    // The {} is kept beside its {} → in order.", work.word(), work.word()),
        })
    }

    fn prose(&mut self, most: usize) -> String {
        self.lines(most, |work| {
            format!(
                "The `{}` reads the {} twice, so I will **change** the {}.",
                work.name(),
                work.word(),
                work.word()
            )
        })
    }

    fn tests(&mut self) -> (String, String, bool) {
        let (is_whole, failed) = (self.random.u8(..3) == 0, usize::from(self.random.u8(..4) == 0));
        let (name, passed) = (self.name(), if is_whole { 120 } else { self.size(120) });
        let selected = |part: String| if is_whole { String::new() } else { part };
        let lines = self.size(90) + 9;
        let each = |line: &dyn Fn(usize) -> String| (0..passed).map(line).collect::<String>();
        let (command, output) = if self.random.bool() {
            let (failure, result) = [("", "ok"), ("test empty ... FAILED\n", "FAILED")][failed];
            let each = each(&|number| format!("test {name}::case_{number} ... ok\n"));
            let summary =
                format!("{result}. {passed} passed; {failed} failed; 0 ignored; 0 measured; 0 filtered out");
            let output =
                format!("running {} tests\n{each}{failure}\ntest result: {summary}\n", passed + failed);
            (
                format!("cargo test {} 2>&1 | tail -{}", selected(format!("--lib {name}")), passed + lines),
                output,
            )
        } else {
            let each = each(&|number| format!("tests/test_{name}.py::test_{number} PASSED [ 50%]\n"));
            let summary = format!("{}{passed} passed in 0.{lines}s", ["", "1 failed, "][failed]);
            let output = format!("collected {} items\n\n{each}\n===== {summary} =====\n", passed + failed);
            (
                format!("cd src && python -m pytest {} -v --tb=short", selected(format!("test_{name}.py"))),
                output,
            )
        };
        let has_failed = failed > 0 && !command.contains('|');
        (command, output, has_failed)
    }

    /// Of the commands, a fifth run tests and two fifths run git. Nearly all differ.
    fn shell(&mut self) -> Call {
        let (path, name, count) = (self.path(), self.name(), self.size(400));
        let command = match self.random.u8(..10) {
            0 | 1 => {
                let (command, output, has_failed) = self.tests();
                return Call::Shell { command, output, has_failed };
            }
            2 => "git status --short".to_owned(),
            3 => format!("git diff HEAD~{count} -- {path} | head -{count}"),
            4 => format!("git log --oneline -{count} -- {path} && git branch --show-current"),
            5 => format!(
                "git add {path} && git commit -q -m \"$(cat <<'EOF'\nChange {name}\n\n{}EOF\n)\"",
                self.prose(4)
            ),
            6 => format!("grep -rn \"fn {name}\" src --include='*.rs' | head -{count}"),
            7 => format!("ls -la {path} 2>/dev/null && sed -n '{count},+40p' {path}"),
            8 => format!("cargo build --features {name} 2>&1 | grep -E '^(error|warning)' -A {count}"),
            _ => format!(
                "python3 -c \"import json; print(json.load(open('{name}.json'))['{}'])\"",
                self.word()
            ),
        };
        Call::Shell { command, output: self.code(120), has_failed: false }
    }

    fn call(&mut self) -> Call {
        match self.random.u8(..100) {
            0..38 => self.shell(),
            38..62 => Call::Read { path: self.path(), text: self.code(900) },
            62..80 => Call::Edit { path: self.path(), old: self.code(30), new: self.code(60) },
            _ => Call::Search { pattern: self.name(), found: self.code(200) },
        }
    }

    fn calls(&mut self) -> Vec<Call> {
        (0..self.size(40)).map(|_| self.call()).collect()
    }

    /// Appends a whole turn. With `subagent`, part of the work is done by a subagent of that id.
    pub fn claude_turn(&mut self, session: &mut claude::fake::FakeSession, subagent: Option<&str>) {
        session.prompt(&format!("Make the {} work, and keep the tests green.", self.name())).unwrap();
        for call in self.calls() {
            self.claude_call(session, call);
        }
        if let Some(id) = subagent {
            let mut own = session.delegate(&format!("Trace the {}", self.word()), id).unwrap();
            self.claude_turn(&mut own, None);
            session.notify(id, &self.prose(20)).unwrap();
        }
        session.finish(&self.prose(12)).unwrap();
    }

    fn claude_call(&mut self, session: &mut claude::fake::FakeSession, call: Call) {
        session.tokens = 20_000 + (session.tokens + 700) % 120_000;
        let (kind, text) = (self.random.u8(..6), self.prose(60));
        let thinking = json!({"role": "assistant", "content": [{"type": "thinking", "thinking": text}]});
        match kind {
            0 | 1 => session.append(json!({"type": "assistant", "message": thinking})),
            2 | 3 => {
                session.append(json!({"type": "progress", "data": {"type": "bash_progress", "output": text}}))
            }
            4 => {
                session.append(json!({"type": "attachment", "attachment": {"type": "file", "content": text}}))
            }
            _ => session.say(&self.prose(4)),
        }
        .unwrap();
        let (tool, input, output) = match call {
            Call::Read { path, text } => ("Read", json!({"file_path": path}), text),
            Call::Search { pattern, found } => ("Grep", json!({"pattern": pattern}), found),
            Call::Edit { path, old, new } => {
                ("Edit", json!({"file_path": path, "old_string": old, "new_string": new}), new)
            }
            Call::Shell { command, output, has_failed: true } => {
                let id = session.call("Bash", json!({"command": command})).unwrap();
                return session.refuse(&id, &format!("Exit code 1\n{output}")).unwrap();
            }
            Call::Shell { command, output, .. } => ("Bash", json!({"command": command}), output),
        };
        let id = session.call(tool, input).unwrap();
        session.result(&id, &output, json!({"stdout": output})).unwrap();
    }

    /// Like [`Self::claude_turn`]. The subagent has a rollout of its own.
    pub fn codex_turn(
        &mut self,
        session: &mut codex::fake::FakeSession,
        subagent: Option<codex::fake::FakeSession>,
    ) {
        session.prompt(&format!("Make the {} work, and keep the tests green.", self.name())).unwrap();
        for call in self.calls() {
            self.codex_call(session, call);
        }
        if let Some(mut own) = subagent {
            session.spawn(&format!("Trace the {}", self.word()), &own.id).unwrap();
            self.codex_turn(&mut own, None);
            session.finish_subagent(&own.id, &self.prose(20)).unwrap();
        }
        session.finish(&self.prose(12)).unwrap();
    }

    fn codex_call(&mut self, session: &mut codex::fake::FakeSession, call: Call) {
        let reasoning: String = (0..self.size(8_000)).map(|_| self.random.alphanumeric()).collect();
        session
            .append("response_item", json!({"type": "reasoning", "encrypted_content": reasoning}))
            .unwrap();
        let (command, output, code) = match call {
            Call::Read { path, text } => (format!("sed -n '1,{}p' {path}", text.lines().count()), text, 0),
            Call::Search { pattern, found } => (format!("rg -n '{pattern}' src"), found, 0),
            Call::Shell { command, output, has_failed } => (command, output, u8::from(has_failed)),
            Call::Edit { path, old, new } => {
                let change = json!({"type": "update", "unified_diff": format!("@@ -1 +1 @@\n-{old}+{new}")});
                let item = json!({"type": "FileChange", "status": "completed", "changes": {path: change}});
                return session.item(item).unwrap();
            }
        };
        let id = session.call("exec_command", &json!({"cmd": command})).unwrap();
        let item = json!({
            "type": "CommandExecution", "id": id, "command": ["/bin/bash", "-lc", command], "status": "completed",
            "aggregated_output": output, "exit_code": code,
        });
        session.item(item).unwrap();
        session
            .output(
                &id,
                &format!("Wall time: 0.2 seconds\nProcess exited with code {code}\nOutput:\n{output}"),
            )
            .unwrap();
        session.count(self.random.u64(20_000..140_000), &[]).unwrap();
    }
}
