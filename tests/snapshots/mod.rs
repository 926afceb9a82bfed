//! Snapshot tests of every screen and command, using the demo's sessions and a fixed clock.

mod adoption;
mod changes;
mod commands;
mod conversation;
mod instructions;
mod live;
mod palette;
mod pruning;
mod pull_requests;
mod screens;
mod upkeep;

use std::path::PathBuf;

use chrono::{TimeDelta, Utc};
use ostler::config::Config;
use ostler::demo::Demo;
use ostler::domain::cycle::{Run, RunStatus, Scenario, ScenarioOutcome};
use ostler::domain::identity::Agent;
use ostler::store::{Folder, Store};
use ostler::system::clock;

use crate::support::test_env::TestEnv;

/// The fixed time. It is in the future so that, like the real present, it is later than every file's time.
const NOW: &str = "2076-06-12T12:00:00Z";

struct Fixture {
    demo: Demo,
    config: Config,
    env: TestEnv,
}

impl Fixture {
    fn new() -> Self {
        clock::fix_on_this_thread(NOW.parse::<chrono::DateTime<Utc>>().unwrap());
        let (demo, mut env) = (Demo::create().unwrap(), TestEnv::new());
        let config = demo.config(&env.config());
        env.home.clone_from(&config.ui.user_home);
        env.set("HOME", config.ui.user_home.to_str().unwrap());
        env.set(clock::VARIABLE, NOW);
        Self { demo, config, env }
    }

    /// Stores a finished cycle and returns the path of its file.
    fn add_cycle(&self) -> PathBuf {
        let scenario = |(number, seconds)| Scenario {
            name: format!("test_total_{number}"),
            feature: "Totals".into(),
            outcome: ScenarioOutcome::Green,
            seconds,
            attempts: 1,
            model: "claude haiku".into(),
            sessions: vec![format!("attempt-{number}")],
        };
        let (file, began) = (self.env.write("src/cart/cycle.toml", ""), clock::now() - TimeDelta::minutes(9));
        let run = Run {
            file: file.clone(),
            folder: self.env.folder("cart"),
            agent: Agent::Claude,
            began,
            since: began,
            status: RunStatus::Finished,
            total: 6,
            scenarios: (1..).zip([31.0, 28.0, 35.0, 30.0, 33.0, 29.0]).map(scenario).collect(),
            refactors: Vec::new(),
            closed: Vec::new(),
        };
        Store::open(&Folder(self.config.engine.state.clone())).unwrap().keep_run(&run, "", began).unwrap();
        file
    }
}

/// Compares with the stored snapshot, after masking what differs between runs and machines.
fn assert_snapshot(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("expected");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.add_filter(r"[^\s\x22'`]*ostler-demo-\w{6}", "[HOME]");
    settings.add_filter(r"\bpid \d+ *", "pid [PID] ");
    settings.add_filter(r#""pid": \d+"#, r#""pid": "[PID]""#);
    settings.add_filter(r#""(commit|id)": "[0-9a-f]{40}""#, r#""$1": "[COMMIT]""#);
    // A fake Codex session runs in the test's own process, whose start time varies.
    settings.add_filter(r#""started": "20[2-6][^"]*""#, r#""started": "[TIME]""#);
    settings.add_filter(r"(?m) +$", "");
    settings.bind(|| insta::assert_snapshot!(name, text));
}
