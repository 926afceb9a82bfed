//! Tests of the agents that are listed only where they are installed, on data that the tests write.

mod absent;
mod gemini;
mod opencode;
mod readers;

use std::path::Path;
use std::process::Stdio;

use ostler::system::process;

use crate::support::test_env::{KillOnDrop, TestEnv};
use crate::support::until;

/// Starts a process that has the agent's name and these arguments, and that only waits.
pub fn pretend(env: &TestEnv, agent: &str, folder: &Path, arguments: &[&str]) -> KillOnDrop {
    pretend_with(env, agent, folder, arguments, &[])
}

fn pretend_with(
    env: &TestEnv,
    agent: &str,
    folder: &Path,
    arguments: &[&str],
    variables: &[(&str, &str)],
) -> KillOnDrop {
    let (program, script) = (env.temporary.join(agent), env.temporary.join("wait"));
    if !program.exists() {
        std::os::unix::fs::symlink("/bin/bash", &program).unwrap();
        std::fs::write(&script, "read -r line\n").unwrap();
    }
    let mut command = env.program(program.to_str().unwrap());
    command.envs(variables.iter().copied());
    let child =
        command.current_dir(folder).arg(script).args(arguments).stdin(Stdio::piped()).spawn().unwrap();
    until("the process", || process::launch(child.id(), &[]).program().to_owned(), |name| name == agent);
    KillOnDrop(child)
}
