//! Runs the real Claude Code and Codex in tmux, against the scripted model.

use std::path::{Path, PathBuf};

use ostler::system::run;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::eventually;
use super::model::{Model, PLAN_FILE, Reply, call};
use super::test_env::{TestEnv, json_includes};
use super::tmux::{Pane, Tmux};

const KEY: &str = "made-up-key-for-a-scripted-model";

pub struct RealAgents {
    pub tmux: Tmux,
    pub model: Model,
    pub env: TestEnv,
}

impl RealAgents {
    /// Creates the named repositories and configures both agents to trust them.
    pub fn new(repositories: &[&str]) -> Self {
        let (mut env, model) = (TestEnv::new(), Model::start());
        for agent in ["claude", "codex"] {
            env.install(&pinned(agent), agent);
        }
        env.set("ANTHROPIC_API_KEY", KEY);
        env.set("ANTHROPIC_BASE_URL", &model.address());
        for switch in [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
            "DISABLE_AUTOUPDATER",
            "IS_SANDBOX",
            "OPENCODE_DISABLE_MODELS_FETCH",
        ] {
            env.set(switch, "1");
        }
        let folders: Vec<PathBuf> = repositories.iter().map(|name| env.repository(name)).collect();
        configure_claude(&env, &folders);
        configure_codex(&env, &folders, &model);
        Self { tmux: Tmux::start(&env, "tmux"), model, env }
    }

    pub fn set_up(repositories: &[&str]) -> Self {
        let agents = Self::new(repositories);
        agents.env.ok(&["setup", "--yes"]);
        agents
    }

    /// Waits until `inbox --json` lists an answerable decision with these fields, and returns its id.
    #[track_caller]
    pub fn decision(&self, mut wanted: Value) -> String {
        wanted["answerable"] = json!(true);
        self.listed("inbox", "decisions", &wanted)["id"].as_str().unwrap().to_owned()
    }

    /// Starts Claude Code, named after its repository. It asks for permissions unless `flags` say otherwise.
    pub fn claude(&self, repository: &str, flags: &[&str], replies: impl IntoIterator<Item = Reply>) -> Pane {
        let usual =
            ["claude", "--model", "claude-opus-4-6", "--permission-mode", "manual", "--name", repository];
        let cue = self.model.cue(replies);
        self.tmux.open(&self.env.folder(repository), &[&usual, flags, &[&cue]].concat())
    }

    pub fn codex(&self, repository: &str, flags: &[&str], replies: impl IntoIterator<Item = Reply>) -> Pane {
        let cue = self.model.cue(replies);
        self.tmux.open(&self.env.folder(repository), &[&["codex"], flags, &[&cue]].concat())
    }

    /// Starts Codex, and prompts it in plan mode.
    pub fn codex_planning(&self, repository: &str, replies: impl IntoIterator<Item = Reply>) -> Pane {
        let pane = self.codex(repository, &[], []);
        self.session(repository, json!({"state": "idle", "last_turn": {"outcome": "finished"}}));
        pane.enter(&format!("/plan {}", self.model.cue(replies)));
        pane
    }

    /// Waits until `sessions --json` lists a session of the repository with these fields.
    #[track_caller]
    pub fn session(&self, repository: &str, mut wanted: Value) -> Value {
        wanted["repo"] = json!(repository);
        self.listed("sessions", "sessions", &wanted)
    }

    #[track_caller]
    pub fn listed(&self, command: &str, field: &str, wanted: &Value) -> Value {
        eventually(&wanted.to_string(), || {
            let listing = self.env.json(&[command]);
            let found = listing[field].as_array().unwrap().iter().find(|one| json_includes(one, wanted));
            found.cloned().ok_or_else(|| format!("{listing:#}\n{}", self.screens()))
        })
    }

    /// Puts one more of the pinned agents on the `PATH`.
    pub fn install(&self, agent: &str) {
        self.env.install(&pinned(agent), agent);
    }

    /// Installs the interpreter itself, because a version manager's launcher needs the user's environment.
    pub fn install_python(&self) {
        let python = std::process::Command::new(run::find("python3").expect("this test needs python3"))
            .args(["-c", "import sys; print(sys.executable)"])
            .output()
            .unwrap();
        self.env.install(String::from_utf8(python.stdout).unwrap().trim().as_ref(), "python3");
    }

    pub fn has(&self, path: &str) -> bool {
        self.env.home.join("src").join(path).exists()
    }

    fn screens(&self) -> String {
        let panes = self.tmux.run(&["list-panes", "-a", "-F", "#{pane_id}"]);
        // A pane may have closed since it was listed.
        let screen =
            |pane| self.tmux.attempt(&["capture-pane", "-p", "-t", pane]).unwrap_or_else(|fault| fault);
        panes.lines().map(|pane| screen(pane).trim().to_owned() + "\n").collect()
    }

    pub fn daemon(&self) -> Option<u32> {
        let text = std::fs::read_to_string(self.env.home.join(".codex/app-server-daemon/daemon.pid")).ok()?;
        let pid = serde_json::from_str::<Value>(&text).ok()?["pid"].as_u64()?;
        // The daemon runs a copy of Codex in this home. A process that reused its pid would not.
        let program = std::fs::read_link(format!("/proc/{pid}/exe")).ok()?;
        program.starts_with(&self.env.home).then_some(pid as u32)
    }
}

impl Drop for RealAgents {
    /// Kills the agents. After a mere hangup they would keep writing to the home while it is deleted.
    fn drop(&mut self) {
        let panes = self.tmux.run(&["list-panes", "-a", "-F", "#{pane_pid}"]);
        let socket = self.env.home.join(".codex/app-server-control/app-server-control.sock").canonicalize();
        for pid in panes.lines().filter_map(|pid| pid.parse().ok()).chain(self.daemon()) {
            let _ = kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), Signal::KILL);
        }
        let _ = socket.and_then(std::fs::remove_file);
        self.tmux.stop();
    }
}

fn pinned(agent: &str) -> PathBuf {
    let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/agents/bin").join(agent);
    program.canonicalize().expect("run tests/install-agents first")
}

fn configure_claude(env: &TestEnv, folders: &[PathBuf]) {
    let trusted =
        folders.iter().map(|folder| (folder.to_str().unwrap(), json!({"hasTrustDialogAccepted": true})));
    let state = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": [KEY[KEY.len() - 20..]]},
        "projects": Value::from_iter(trusted),
    });
    env.write(".claude.json", state.to_string());
    env.write(".claude/settings.json", r#"{"skipDangerousModePermissionPrompt": true}"#);
}

fn configure_codex(env: &TestEnv, folders: &[PathBuf], model: &Model) {
    let trusted = folders.iter().map(|folder| (folder.to_str().unwrap(), json!({"trust_level": "trusted"})));
    let config = json!({
        "model": "gpt-6.2-sol",
        "model_provider": "scripted",
        "model_providers": {"scripted": {
            "name": "Scripted",
            "base_url": format!("{}/v1", model.address()),
            "experimental_bearer_token": KEY,
            "request_max_retries": 0,
            "stream_max_retries": 0,
        }},
        "approval_policy": "on-request",
        "sandbox_mode": "workspace-write",
        "check_for_update_on_startup": false,
        "analytics": {"enabled": false},
        "features": {"apps": false, "plugins": false},
        "projects": Value::from_iter(trusted),
    });
    env.write(".codex/config.toml", toml::to_string(&config).unwrap());
    env.write(".codex/app-server-daemon/settings.json", r#"{"updater": {"autoUpdateEnabled": false}}"#);
}

pub fn bash(command: &str) -> Reply {
    call("Bash", json!({"command": command}))
}

/// Returns the replies that bring Claude Code to its plan dialog.
pub fn proposing(plan: &str) -> [Reply; 3] {
    [
        call("EnterPlanMode", json!({})),
        call("Write", json!({"file_path": PLAN_FILE, "content": plan})),
        call("ExitPlanMode", json!({})).using(84_000),
    ]
}

/// Returns a call to a command for which Codex asks permission.
pub fn escalated(command: &str) -> Reply {
    let arguments = json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It writes outside."});
    call("exec", json!(format!("text(await tools.exec_command({arguments}))")))
}

/// Returns a call to a command that Codex runs without asking.
pub fn sandboxed(command: &str) -> Reply {
    call(
        "exec",
        json!(format!("text(await tools.exec_command({}))", json!({"cmd": command, "login": false}))),
    )
}
