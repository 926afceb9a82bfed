//! One simulated machine's home folder.

use ostler::config::Config;
use ostler::store::{Folder, Store};

use crate::support::test_env::TestEnv;

pub struct Home {
    pub config: Config,
    pub store: Store,
    pub env: TestEnv,
}

impl Home {
    pub fn new(settings: &str) -> Self {
        let env = TestEnv::new();
        env.configure(settings);
        let mut config = env.config();
        // With mailboxes configured, the engine neither starts nor stops processes.
        (config.engine.mailboxes, config.engine.system_root) = (Some(env.folder("mail")), env.home.clone());
        Self { store: Store::open(&Folder(config.engine.state.clone())).unwrap(), config, env }
    }
}
