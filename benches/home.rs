//! Generates a home folder with sessions that ostler, abtop and Claude Code can all list.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use ostler::agents::claude::fake::FakeSession;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const MB: u64 = 1_000_000;
const TURNS_IN_A_MB: usize = 30;
const CODE: &str =
    "    let \"quoted\" = parse(&input[start..end]).map_err(Error::from)?; // a line of ordinary length\n";

pub struct Home {
    pub path: PathBuf,
    pub sessions: Vec<FakeSession>,
    agents: Vec<Child>,
    _root: TempDir,
}

fn id(number: usize) -> String {
    format!("{number:08x}-0000-4000-8000-000000000000")
}

pub fn project(number: usize) -> String {
    format!("repo{number:03}")
}

/// Appends a turn of about 30 KB. As in real turns, most of it is tool results, each written twice.
pub fn turn(session: &mut FakeSession, number: usize) {
    session.prompt(&format!("Make case {number} of the parser work, and keep the tests green.")).unwrap();
    session
        .say("I will read the code first, and then **change** the smallest part that explains it.")
        .unwrap();
    let tests = "test parser::case ... ok\n".repeat(60) + "test result: ok. 60 passed; 0 failed; 0 ignored";
    for (tool, input, output) in [
        ("Read", json!({"file_path": "src/parser.rs"}), CODE.repeat(70)),
        ("Bash", json!({"command": "grep -rn parse src | head -20"}), CODE.repeat(20)),
        (
            "Edit",
            json!({"file_path": "src/parser.rs", "old_string": CODE.repeat(4), "new_string": CODE.repeat(6)}),
            CODE.repeat(10),
        ),
        ("Bash", json!({"command": "cargo test 2>&1 | tail -70"}), tests),
    ] {
        let call = session.call(tool, input).unwrap();
        session.result(&call, &output, json!({"stdout": output})).unwrap();
    }
    session.finish("That case works now.").unwrap();
}

/// Adds the metadata fields of a real record, because a parser has to spend time on those too.
fn with_bookkeeping(line: &str) -> String {
    let mut record: Value = serde_json::from_str(line).unwrap();
    let own = json!({"uuid": id(1), "parentUuid": id(2), "isSidechain": false, "userType": "external", "entrypoint": "cli", "version": "2.1.358", "gitBranch": "main"});
    record.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
    if let Some(usage) = record.pointer_mut("/message/usage") {
        usage["cache_creation"] = json!({"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 0});
        usage["iterations"] = json!([usage.clone()]);
        usage["server_tool_use"] = json!({"web_search_requests": 0, "web_fetch_requests": 0});
    }
    format!("{record}\n")
}

/// Fills the transcript to `bytes` by repeating one generated megabyte.
fn fill(session: &mut FakeSession, bytes: u64) {
    (0..TURNS_IN_A_MB).for_each(|number| turn(session, number));
    let block: String =
        fs::read_to_string(&session.transcript).unwrap().lines().map(with_bookkeeping).collect();
    let mut file = File::create(&session.transcript).unwrap();
    (0..bytes / MB).for_each(|_| file.write_all(block.as_bytes()).unwrap());
}

impl Home {
    /// Creates one live session for each transcript size, and `old` sessions that have ended.
    pub fn new(sizes: &[u64], old: usize) -> Self {
        let root = TempDir::with_prefix("ostler-bench-").unwrap();
        let mut home = Self {
            path: root.path().canonicalize().unwrap(),
            sessions: Vec::new(),
            agents: Vec::new(),
            _root: root,
        };
        let (claude, mut titles) = (home.path.join(".claude"), json!({}));
        // abtop recognises an agent by its program name. `cat` exits when the benchmark does.
        fs::copy("/bin/cat", home.path.join("claude")).unwrap();
        for (number, bytes) in sizes.iter().enumerate() {
            let folder = home.path.join(project(number));
            home.write(&format!("{}/.git/HEAD", project(number)), "ref: refs/heads/main\n");
            let agent = home
                .command(&home.path.join("claude"))
                .current_dir(&folder)
                .stdin(Stdio::piped())
                .spawn()
                .unwrap();
            let mut session =
                FakeSession::start(&claude, &folder, &id(number), &format!("task {number}")).unwrap();
            fs::remove_file(std::mem::replace(
                &mut session.registry_path,
                claude.join(format!("sessions/{}.json", agent.id())),
            ))
            .unwrap();
            session.run_as(agent.id()).unwrap();
            fill(&mut session, *bytes);
            titles[id(number)] = json!("a title");
            home.agents.push(agent);
            home.sessions.push(session);
        }
        let first =
            fs::read_to_string(&home.sessions[0].transcript).ok().filter(|_| old > 0).unwrap_or_default();
        let start: String = first.split_inclusive('\n').take(12).collect();
        for number in 0..old {
            let path = home.sessions[number % sizes.len()]
                .transcript
                .with_file_name(format!("{}.jsonl", id(1000 + number)));
            fs::write(
                &path,
                start.replace(&id(0), &id(1000 + number)).replace("case 0", &format!("case word{number}")),
            )
            .unwrap();
            File::open(path)
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(30 * 86_400))
                .unwrap();
        }
        // Without cached titles, abtop would ask Claude to write them.
        home.write(".cache/abtop/summaries.json", &Value::to_string(&titles));
        home
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn variables(&self) -> [(&str, &str); 5] {
        [
            ("HOME", self.path.to_str().unwrap()),
            ("PATH", "/usr/bin:/bin"),
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ]
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables()).current_dir(&self.path);
        command
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.agents.iter_mut().for_each(|agent| drop(agent.wait()));
    }
}
