//! Tests that a command which goes on from a cached fold prints the same as one that reads everything.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ostler::agents::fold_cache::FoldCache;
use ostler::agents::{claude, codex};
use ostler::engine::oneshot;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use super::splitting::{claude_does, codex_does};
use crate::support::seeded;
use crate::support::test_env::{TestEnv, append};

const PASSED: &str =
    "running 2 tests\ntest result: ok. 2 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out";

#[derive(Clone, Debug)]
enum Step {
    Work(u8, String),
    Test,
    Rewind(usize),
    Delegate,
    SubagentEdits,
    SubagentEnds,
    /// The agent approves a plan whose title is in a file, or that file changes.
    NamePlanFile,
    WritePlanFile(String),
    AppendHalfRecord,
    Truncate(Index),
    /// The transcript's prompts change, in place or in a new file, and the agent writes on.
    Rewrite {
        is_new_file: bool,
    },
    FlipCachedByte(Index),
    TruncateCache(Index),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => (0..11_u8, "[a-z ?\n日]{1,20}").prop_map(|(action, text)| Step::Work(action, text)),
        1 => Just(Step::Test),
        2 => (1..3_usize).prop_map(Step::Rewind),
        2 => Just(Step::Delegate),
        2 => Just(Step::SubagentEdits),
        1 => Just(Step::SubagentEnds),
        1 => Just(Step::NamePlanFile),
        1 => "[a-z]{1,9}".prop_map(Step::WritePlanFile),
        1 => Just(Step::AppendHalfRecord),
        1 => any::<Index>().prop_map(Step::Truncate),
        1 => any::<bool>().prop_map(|is_new_file| Step::Rewrite { is_new_file }),
        1 => any::<Index>().prop_map(Step::FlipCachedByte),
        1 => any::<Index>().prop_map(Step::TruncateCache),
    ]
}

fn entries(env: &TestEnv) -> Vec<PathBuf> {
    let found = fs::read_dir(env.home.join(".cache/ostler/folds"));
    found.into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn change(path: &Path, edit: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    if !bytes.is_empty() {
        edit(&mut bytes);
        fs::write(path, bytes).unwrap();
    }
}

/// Takes a step that is the same for every agent. The first `keep` bytes of the transcript stay.
fn disturb(env: &TestEnv, transcript: &Path, keep: usize, step: &Step) {
    match step {
        Step::WritePlanFile(title) => drop(env.write("plan.md", format!("# {title}\n"))),
        Step::AppendHalfRecord => append(transcript, "{\"type\": \"us"),
        Step::Truncate(at) => {
            change(transcript, |bytes| bytes.truncate(keep + at.index(bytes.len() - keep + 1)))
        }
        Step::Rewrite { is_new_file } => {
            let text = String::from_utf8_lossy(&fs::read(transcript).unwrap()).into_owned();
            if *is_new_file {
                fs::rename(env.write("new", text.replace("first", "other") + "\n"), transcript).unwrap();
            } else {
                fs::write(transcript, text.replace("first", "the very first") + "\n").unwrap();
            }
        }
        Step::FlipCachedByte(at) => {
            entries(env).iter().for_each(|entry| change(entry, |bytes| *at.get_mut(bytes) ^= 1));
        }
        Step::TruncateCache(at) => {
            entries(env)
                .iter()
                .for_each(|entry| change(entry, |bytes| bytes.truncate(at.index(bytes.len()))));
        }
        _ => unreachable!("{step:?} depends on the agent"),
    }
}

fn assert_cached_is_fresh(env: &TestEnv, transcript: &Path) {
    let report = |cache: &Path| {
        let mut config = env.config().engine;
        config.cache = cache.to_owned();
        let report = oneshot::report(config, transcript).map_err(|error| error.to_string())?;
        Ok::<_, String>((report.session, report.timeline, report.problems))
    };
    let (cache, empty) = (env.home.join(".cache/ostler"), tempfile::tempdir_in(&env.temporary).unwrap());
    let cached = report(&cache);
    assert_eq!(cached, report(empty.path()));
    // The comparison would prove nothing if entries were never used.
    let is_sound = cached.is_ok_and(|(.., problems)| problems.is_empty());
    assert!(!is_sound || FoldCache::new(&cache).load(transcript).is_some(), "the entry cannot be used");
}

fn with_claude(steps: &[Step]) {
    let env = TestEnv::new();
    let (mut session, mut running) = (env.claude("a"), Vec::<(String, claude::fake::FakeSession)>::new());
    session.prompt("The first task").unwrap();
    let plan = env.home.join("plan.md");
    for (number, step) in steps.iter().enumerate() {
        match step {
            Step::Work(action, text) => claude_does(&mut session, *action, text),
            Step::Test => session.shell("cargo test", PASSED).unwrap(),
            Step::Rewind(prompts) => session.rewind(*prompts),
            Step::Delegate => {
                let id = format!("s{number}");
                running.push((id.clone(), session.delegate("Fix it", &id).unwrap()));
            }
            Step::SubagentEdits => {
                running.iter_mut().for_each(|(_, own)| own.edit(&format!("{number}.rs")).unwrap())
            }
            Step::SubagentEnds => {
                running.pop().into_iter().for_each(|(id, _)| session.notify(&id, "Done.").unwrap())
            }
            Step::NamePlanFile => {
                session
                    .call("Bash", json!({"command": format!("ostler checkpoint plan {}", plan.display())}))
                    .unwrap();
            }
            other => disturb(&env, &session.transcript, 0, other),
        }
        // A turn's end is shown late only while the two sources disagree, which would make the reports differ.
        session.status("busy").unwrap();
        assert_cached_is_fresh(&env, &session.transcript);
    }
}

fn with_codex(steps: &[Step]) {
    let env = TestEnv::new();
    let (mut session, mut running) = (env.codex("a"), Vec::new());
    session.prompt("The first task").unwrap();
    let plan = env.home.join("plan.md");
    for (number, step) in steps.iter().enumerate() {
        match step {
            Step::Work(action, text) => codex_does(&mut session, *action, text),
            Step::Test => {
                let command = ["bash", "-lc", "cargo test"];
                let item = json!({"type": "CommandExecution", "command": command, "aggregated_output": PASSED, "exit_code": 0});
                session.item(item).unwrap();
            }
            Step::Rewind(prompts) => session.rewind(*prompts).unwrap(),
            Step::Delegate => {
                let meta =
                    json!({"source": {"subagent": {"thread_spawn": {"parent_thread_id": session.id}}}});
                let own =
                    codex::fake::FakeSession::start_with(&env.home.join(".codex"), 100 + number as u32, meta)
                        .unwrap();
                session.spawn("Fix it", &own.id).unwrap();
                running.push(own);
            }
            Step::SubagentEdits => {
                running.iter_mut().for_each(|own| own.edit(&format!("{number}.rs")).unwrap())
            }
            Step::SubagentEnds => {
                running.pop().into_iter().for_each(|own| session.finish_subagent(&own.id, "Done.").unwrap());
            }
            Step::NamePlanFile => {
                session
                    .prompt(&format!("Read the approved plan at {} and implement it.", plan.display()))
                    .unwrap();
            }
            other => {
                let opening =
                    fs::read(&session.rollout).unwrap().iter().position(|byte| *byte == b'\n').unwrap();
                disturb(&env, &session.rollout, opening + 1, other);
            }
        }
        assert_cached_is_fresh(&env, &session.rollout);
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_cached_fold_always_equals_a_fresh_read(steps in prop::collection::vec(step(), 1..30)) {
        with_claude(&steps);
        with_codex(&steps);
    }
}

#[test]
fn a_second_command_reads_only_what_was_appended_and_another_build_reads_it_all() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("The first task").unwrap();
    session.finish(&"Done. ".repeat(1_000)).unwrap();
    assert!(env.ok(&["show", "a"]).contains("The first task"));

    // A change of the same length, far from the old end, is the one that the cache cannot notice.
    let text = fs::read_to_string(&session.transcript).unwrap();
    fs::write(&session.transcript, text.replace("first", "other")).unwrap();
    session.prompt("The second task").unwrap();
    let shown = env.ok(&["show", "a"]);
    assert!(shown.contains("The first task") && shown.contains("The second task"), "{shown}");

    let report = oneshot::report(env.config().engine, Path::new("a")).unwrap();
    assert_eq!(report.timeline[0].text, "The other task");
}

#[test]
fn an_entry_is_private_and_goes_with_its_transcript() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("The first task").unwrap();
    env.snapshot();
    let cache = FoldCache::new(&env.home.join(".cache/ostler"));
    cache.sweep();
    let [entry] = &entries(&env)[..] else { panic!("{:?}", entries(&env)) };
    assert_eq!(fs::metadata(entry).unwrap().permissions().mode() & 0o777, 0o600);

    fs::remove_file(&session.transcript).unwrap();
    cache.sweep();
    assert_eq!(entries(&env), [] as [PathBuf; 0]);
}
