//! Restores the data that version 0.1.0 wrote into a temporary home.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use chrono::{DateTime, TimeDelta, Utc};
use ostler::agents::claude::fake::FakeSession;
use regex::{Captures, Regex};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::test_env::TestEnv;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/0.1.0");
/// The time of the store's last write, in seconds since 1970.
const LAST_WRITE: i64 = 1_798_892_289;
/// The id of the dismissed decision is a hash of this time, so it cannot be shifted.
const DISMISSED_TURN: &str = "2027-01-02T12:17:10.472Z";
const PLAN_CALL: &str = "toolu_5ea59e045e454e3eabfc77f7";
const ALLOWED_CALL: &str = "toolu_f0fa487d7b044932a620eec7";
const SNOOZED_CALL: &str = "toolu_31c54d6a582f4abdbf2a7333";

pub fn database(env: &TestEnv) -> Connection {
    Connection::open(env.home.join(".local/state/ostler/ostler.db")).unwrap()
}

/// Creates a home with the stored files and no sessions. This build has not opened the store yet.
pub fn restore() -> TestEnv {
    let env = TestEnv::new();
    let projects = ["msgpack", "cart"].map(|name| env.repository(name));
    copy(&env, &Path::new(FOLDER).join("home"), &env.home);
    env.commit(&projects[1], "Totals");
    env.git(&projects[0], &["add", "CLAUDE.md", ".claude"]);
    env.git(&projects[0], &["commit", "-qm", "Add instructions"]);
    fs::set_permissions(env.home.join(".local/state/ostler"), fs::Permissions::from_mode(0o700)).unwrap();
    let dump = read(&env, &Path::new(FOLDER).join("store.sql"));
    database(&env).execute_batch(&shift_times(&dump)).unwrap();
    env
}

fn read(env: &TestEnv, file: &Path) -> String {
    fs::read_to_string(file).unwrap().replace("@HOME@", env.home.to_str().unwrap())
}

fn copy(env: &TestEnv, from: &Path, to: &Path) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let target = to.join(name.replace("dot-", ".").trim_end_matches(".txt"));
        if entry.path().is_dir() {
            copy(env, &entry.path(), &target);
        } else {
            env.write(target, read(env, &entry.path()));
        }
    }
}

/// Moves every time in the dump so that the last write was just now, because the store deletes old rows.
fn shift_times(dump: &str) -> String {
    let shift = TimeDelta::seconds(Utc::now().timestamp() - LAST_WRITE);
    let times = Regex::new(r"\b(\d{13})\b|\d{4}-\d\d-\d\dT[\d:.]+Z").unwrap();
    let shifted = |time: &Captures| match time.get(1) {
        Some(millis) => (millis.as_str().parse::<i64>().unwrap() + shift.num_milliseconds()).to_string(),
        None => format!("{:?}", time[0].parse::<DateTime<Utc>>().unwrap() + shift),
    };
    times.replace_all(dump, shifted).into_owned()
}

fn session(env: &TestEnv, name: &str, number: u8) -> FakeSession {
    let id = format!("00000000-0000-4000-8000-00000000000{number}");
    let mut session = FakeSession::start(&env.home.join(".claude"), &env.folder(name), &id, name).unwrap();
    session.ago = TimeDelta::minutes(2);
    session.prompt("Go on.").unwrap();
    session
}

/// Makes a shell call under the id that the store has for it.
fn call(session: &mut FakeSession, id: &str, command: &str) {
    let generated = session.call("Bash", json!({"command": command})).unwrap();
    let transcript = fs::read_to_string(&session.transcript).unwrap();
    fs::write(&session.transcript, transcript.replace(&format!("\"{generated}\""), &format!("\"{id}\"")))
        .unwrap();
}

/// Creates the session with the locked plan, the comments, the reply draft and the lifted gate.
pub fn msgpack(env: &TestEnv) -> FakeSession {
    let mut session = session(env, "msgpack", 1);
    session.write("PLAN.md", &env.read("src/msgpack/PLAN.md")).unwrap();
    call(&mut session, PLAN_CALL, "ostler checkpoint plan PLAN.md");
    // The transcript holds what version 0.1.0 printed, which is stored data too.
    let printed = |name| read(env, &Path::new(FOLDER).join(name));
    session.result(PLAN_CALL, printed("checkpoint-output.txt").trim_end(), Value::Null).unwrap();
    session.record_hook_context(&printed("hook-output.json")).unwrap();
    session.ago = TimeDelta::minutes(1);
    session.write("decoder.py", &env.read("src/msgpack/decoder.py")).unwrap();
    session.finish("The decoder is written.").unwrap();
    session
}

/// Creates the session with an answered permission request and a snoozed one.
pub fn lori(env: &TestEnv) {
    let mut session = session(env, "lori", 2);
    call(&mut session, ALLOWED_CALL, "touch first");
    session.result(ALLOWED_CALL, "", Value::Null).unwrap();
    call(&mut session, SNOOZED_CALL, "touch released");
    session.wait_for("permission prompt").unwrap();
}

/// Creates the session whose question was dismissed.
pub fn website(env: &TestEnv) {
    let mut session = session(env, "website", 3);
    session.finish("Two links are dead. Remove or archive them?").unwrap();
    let redate = |line: &str| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        record["timestamp"] = json!(DISMISSED_TURN);
        format!("{record}\n")
    };
    let transcript: String = fs::read_to_string(&session.transcript).unwrap().lines().map(redate).collect();
    fs::write(&session.transcript, transcript).unwrap();
}
