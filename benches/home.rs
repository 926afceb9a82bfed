//! Generates a home folder with sessions that ostler, abtop and Claude Code can all list.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use ostler::agents::claude::fake::FakeSession;
use ostler::agents::codex;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::until;
use crate::work::{FILES, Work, file_name};

pub const MB: u64 = 1_000_000;
/// In a transcript above the usual size, one turn in this many has a subagent.
const TURNS_PER_SUBAGENT: usize = 10;
const RECORD_FIELDS: &str = r#"{"isSidechain":false,"userType":"external","entrypoint":"cli","version":"2.1.358","gitBranch":"main","#;
const USAGE_FIELDS: &str = r#""usage":{"cache_creation":{"ephemeral_1h_input_tokens":0,"ephemeral_5m_input_tokens":0},"server_tool_use":{"web_search_requests":0,"web_fetch_requests":0},"#;

pub struct Home {
    pub path: PathBuf,
    /// The Claude Code sessions.
    pub sessions: Vec<FakeSession>,
    codex: Vec<codex::fake::FakeSession>,
    agents: Vec<Child>,
    _root: TempDir,
}

fn id(number: usize) -> String {
    format!("{number:08x}-0000-4000-8000-000000000000")
}

pub fn project(number: usize) -> String {
    format!("repo{number:03}")
}

/// Calls `turn` until the transcript has `bytes`. Its argument is a subagent's number, if the turn should have one.
fn fill(transcript: &Path, bytes: u64, mut turn: impl FnMut(Option<usize>)) {
    let is_short = |_: &usize| fs::metadata(transcript).map_or(0, |file| file.len()) < bytes;
    for number in (0..).take_while(is_short) {
        turn((bytes > MB && number % TURNS_PER_SUBAGENT == 1).then_some(number));
    }
}

/// Adds the metadata fields of real records, because a parser has to spend time on those too.
fn add_metadata(transcript: &Path) {
    let Ok(plain) = File::open(transcript) else { return };
    fs::remove_file(transcript).unwrap();
    let mut full = BufWriter::new(File::create(transcript).unwrap());
    for line in BufReader::new(plain).lines() {
        let fields = line.unwrap()[1..].replacen(r#""usage":{"#, USAGE_FIELDS, 1);
        writeln!(full, "{RECORD_FIELDS}{fields}").unwrap();
    }
}

impl Home {
    pub fn usual() -> Self {
        Self::new(&[MB; 10], 2_000)
    }

    /// Ten times the bytes of the usual home, with subagents, a diff of 2,000 files and 300 skills.
    pub fn large() -> Self {
        let (home, mut work) = (Self::new(&[10 * MB; 10], 2_000), Work::new(0));
        let mut write_files = || {
            for number in FILES..FILES + 2_000 {
                home.write(&format!("{}/{}", project(0), file_name(number)), &work.code(200));
            }
        };
        write_files();
        home.commit(&project(0));
        write_files();
        for number in 0..300 {
            let skill = format!(
                "---\nname: skill-{number}\ndescription: Does job {number}.\n---\n{}",
                work.code(200)
            );
            home.write(&format!(".claude/skills/skill-{number}/SKILL.md"), &skill);
        }
        home
    }

    /// Creates a repository and a live session for each transcript size, and `old` sessions that have ended.
    ///
    /// The second session of every three is Codex's.
    pub fn new(sizes: &[u64], old: usize) -> Self {
        let root = TempDir::with_prefix("ostler-bench-").unwrap();
        let path = root.path().canonicalize().unwrap();
        let mut home =
            Self { path, sessions: Vec::new(), codex: Vec::new(), agents: Vec::new(), _root: root };
        // abtop recognises an agent by its program name. `cat` exits when the benchmark does.
        for name in ["claude", "codex"] {
            fs::copy("/bin/cat", home.path.join(name)).unwrap();
        }
        for (number, bytes) in sizes.iter().enumerate() {
            let mut work = Work::new(number);
            for file in 0..FILES {
                home.write(&format!("{}/{}", project(number), file_name(file)), &work.code(200));
            }
            home.commit(&project(number));
            match number % 3 {
                1 => home.add_codex(number, *bytes, work),
                _ => home.add_claude(number, *bytes, work),
            }
        }
        (0..old).for_each(|number| home.add_old(number, &project(number % sizes.len())));
        // Without cached titles, abtop would ask Claude to write them.
        let ids = (0..sizes.len()).map(id).chain(home.codex.iter().map(|session| session.id.clone()));
        home.write(
            ".cache/abtop/summaries.json",
            &Value::from_iter(ids.map(|id| (id, "a title"))).to_string(),
        );
        home
    }

    /// Commits everything in `folder`, which becomes a repository if it is not one.
    pub fn commit(&self, folder: &str) {
        let author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"];
        for arguments in [&["init", "-qb", "main"][..], &["add", "."], &["commit", "-qm", "Add the files"]] {
            let mut git = self.command(Path::new("git"));
            assert!(
                git.current_dir(self.path.join(folder))
                    .args(author)
                    .args(arguments)
                    .output()
                    .unwrap()
                    .status
                    .success()
            );
        }
    }

    fn start_agent(&mut self, mut command: Command, folder: &Path, output: Stdio) -> u32 {
        let agent = command.current_dir(folder).stdin(Stdio::piped()).stdout(output).spawn().unwrap();
        self.agents.push_mut(agent).id()
    }

    fn add_claude(&mut self, number: usize, bytes: u64, mut work: Work) {
        let (claude, folder) = (self.path.join(".claude"), self.path.join(project(number)));
        let pid = self.start_agent(self.command(&self.path.join("claude")), &folder, Stdio::null());
        let mut session =
            FakeSession::start(&claude, &folder, &id(number), &format!("task {number}")).unwrap();
        fs::remove_file(&session.registry_path).unwrap();
        session.registry_path = claude.join(format!("sessions/{pid}.json"));
        session.run_as(pid).unwrap();
        fill(&session.transcript.clone(), bytes, |subagent| {
            work.claude_turn(&mut session, subagent.map(|number| format!("a{number}")).as_deref())
        });
        add_metadata(&session.transcript);
        self.sessions.push(session);
    }

    fn add_codex(&mut self, number: usize, bytes: u64, mut work: Work) {
        let (codex, folder) = (self.path.join(".codex"), self.path.join(project(number)));
        let mut session = codex::fake::FakeSession::start(&codex, &folder, number as u32).unwrap();
        let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": session.id}}});
        let start_subagent = |own: usize| {
            let meta = json!({"cwd": folder, "source": source});
            codex::fake::FakeSession::start_with(&codex, (1_000 + own) as u32, meta).unwrap()
        };
        session.name(&format!("task {number}")).unwrap();
        fill(&session.rollout.clone(), bytes, |subagent| {
            work.codex_turn(&mut session, subagent.map(start_subagent))
        });
        // As with the real Codex, the process holds the lock, by which ostler finds it, and the rollout, by which abtop does.
        let mut agent = self.command(Path::new("flock"));
        agent.arg("--no-fork").arg(session.release_lock().unwrap()).arg(self.path.join("codex"));
        let rollout = File::options().append(true).open(&session.rollout).unwrap();
        let name = format!("/proc/{}/comm", self.start_agent(agent, &folder, rollout.into()));
        until(
            "the lock",
            || fs::read_to_string(&name).unwrap(),
            |name| {
                name == "codex
"
            },
        );
        self.codex.push(session);
    }

    /// Adds a short session that ended a month ago. Only its prompt has the word `word<number>`.
    fn add_old(&self, number: usize, project: &str) {
        let (claude, folder) = (self.path.join(".claude"), self.path.join(project));
        let mut session = FakeSession::start(&claude, &folder, &id(1_000 + number), "").unwrap();
        session.ago = chrono::TimeDelta::days(30);
        session.prompt(&format!("Make case word{number} of the parser work.")).unwrap();
        session.run("Read", json!({"file_path": file_name(0)}), &Work::new(number).code(900)).unwrap();
        session.finish("That case works now.").unwrap();
        fs::remove_file(&session.registry_path).unwrap();
        let ended = SystemTime::now() - Duration::from_secs(30 * 86_400);
        File::open(&session.transcript).unwrap().set_modified(ended).unwrap();
    }

    pub fn clear_cache(&self) {
        let _ = fs::remove_dir_all(self.path.join(".cache/ostler"));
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
