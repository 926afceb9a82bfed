//! Tests of queues, broadcasts, marks and usage limits, on fake sessions whose messages go to mailbox files.

mod exactly_once;
mod limits;
mod queues;
mod screen;

use std::fs;

use ostler::config::Config;
use ostler::domain::identity::SessionKey;
use ostler::domain::inbox::answer::Message;
use ostler::domain::session::Session;
use ostler::protocol::Command;
use ostler::protocol::steering::SteeringCommand;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;

fn config(env: &TestEnv) -> Config {
    let (mut config, mailboxes) = (env.config(), env.home.join("mailboxes"));
    fs::create_dir_all(&mailboxes).unwrap();
    config.engine.mailboxes = Some(mailboxes);
    config
}

fn dashboard(env: &TestEnv) -> TestDashboard {
    let mut dashboard = TestDashboard::unread(&config(env), 100, 30);
    dashboard.refresh();
    dashboard
}

/// Removes and returns what was sent to the session.
fn mail(env: &TestEnv, session: &str) -> Vec<String> {
    let path = env.home.join("mailboxes").join(session);
    let text = fs::read_to_string(&path).unwrap_or_default();
    let _ = fs::remove_file(path);
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn queueing(session: &SessionKey, text: &str) -> Command {
    Command::Steer(SteeringCommand::Queue {
        session: session.clone(),
        message: Message::words(text).unwrap(),
    })
}

/// Queues the text for the first session.
fn queue(dashboard: &mut TestDashboard, text: &str) {
    dashboard.command(queueing(&first(dashboard).key, text));
}

fn first(dashboard: &TestDashboard) -> &Session {
    &dashboard.snapshot.sessions[0]
}
