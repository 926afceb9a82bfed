//! A real sshd on loopback with keys of its own, behind a relay that a test can freeze or cut.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use ostler::system::run;

use super::test_env::{KillOnDrop, OSTLER, TestEnv};
use super::{eventually, until};

const SSHD: &str = "/usr/sbin/sshd";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToHost,
    FromHost,
}

#[derive(Default)]
struct Traffic {
    frozen: Vec<Direction>,
    /// The bytes that have had to wait on their way to the host.
    held: usize,
    carried: usize,
    sockets: Vec<TcpStream>,
}

type Shared = Arc<(Mutex<Traffic>, Condvar)>;

pub struct Sshd {
    traffic: Shared,
    _process: KillOnDrop,
}

impl Sshd {
    /// Makes `far` the ssh host "far" of `near`. Neither side reads the real user's files.
    pub fn start(near: &TestEnv, far: &TestEnv) -> Self {
        let [user_key, host_key] = ["user-key", "host-key"].map(|name| new_key(far, name));
        far.install(Path::new(OSTLER), "ostler");
        if rustix::process::geteuid().is_root() {
            // Run by root, sshd insists on this folder, which otherwise only its service creates.
            fs::create_dir_all("/run/sshd").unwrap();
        }
        let (process, port) = eventually("sshd", || listen(far, &host_key, &user_key));
        let (listener, traffic) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap(), Shared::default());
        let known = near.write("known-hosts", format!("far {}", far.read("host-key.pub")));
        let settings = [
            format!("HostName 127.0.0.1\nPort {}", listener.local_addr().unwrap().port()),
            format!("IdentityFile {}\nIdentitiesOnly yes\nIdentityAgent none", user_key.display()),
            format!("HostKeyAlias far\nUserKnownHostsFile {}\nGlobalKnownHostsFile none", known.display()),
            // Each of these breaks the connection unless ostler overrides it.
            "RequestTTY force\nRemoteCommand false\nStdinNull yes".to_owned(),
        ];
        let (config, ssh) =
            (near.write("ssh-config", settings.join("\n")), run::find("ssh").expect("no ssh"));
        let shim = near.write("ssh", format!("#!/bin/sh\nexec {ssh:?} -F {config:?} \"$@\"\n"));
        fs::set_permissions(&shim, fs::Permissions::from_mode(0o755)).unwrap();
        near.install(&shim, "ssh");
        near.configure("[hosts.far]\nssh = 'far'");
        let shared = Arc::clone(&traffic);
        thread::spawn(move || listener.incoming().flatten().for_each(|client| relay(client, port, &shared)));
        Self { traffic, _process: process }
    }

    /// Holds the bytes of these directions, and lets the others flow.
    pub fn freeze(&self, directions: &[Direction]) {
        self.traffic.0.lock().unwrap().frozen = directions.to_vec();
        self.traffic.1.notify_all();
    }

    /// The bytes that have been held on their way to the host.
    pub fn held(&self) -> usize {
        self.traffic.0.lock().unwrap().held
    }

    /// The bytes of both directions so far.
    pub fn carried(&self) -> usize {
        self.traffic.0.lock().unwrap().carried
    }

    /// Closes the open connections.
    pub fn cut(&self) {
        let sockets = std::mem::take(&mut self.traffic.0.lock().unwrap().sockets);
        sockets.iter().for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.cut();
        self.freeze(&[]);
    }
}

fn new_key(env: &TestEnv, name: &str) -> PathBuf {
    let (path, keygen) = (env.home.join(name), run::find("ssh-keygen").expect("no ssh-keygen"));
    let mut command = env.program(keygen.to_str().unwrap());
    assert!(
        command
            .args(["-q", "-t", "ed25519", "-N", "", "-C", "", "-f"])
            .arg(&path)
            .status()
            .unwrap()
            .success()
    );
    path
}

/// Fails if another program takes the port first.
fn listen(far: &TestEnv, host_key: &Path, user_key: &Path) -> Result<(KillOnDrop, u16), String> {
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
    let variables = Vec::from_iter(far.variables.iter().map(|(name, value)| format!("\"{name}={value}\"")));
    let settings = [
        format!("ListenAddress 127.0.0.1:{port}\nHostKey {}", host_key.display()),
        format!("AuthorizedKeysFile {}.pub\nAuthenticationMethods publickey", user_key.display()),
        format!("StrictModes no\nPidFile none\nPermitUserRC no\nSetEnv {}\n", variables.join(" ")),
    ];
    let (config, log) = (far.write("sshd-config", settings.join("\n")), far.write("sshd.log", ""));
    let mut command = far.program(SSHD);
    command.args(["-D", "-e", "-f"]).arg(config).stderr(File::create(log).unwrap());
    let mut process = KillOnDrop(command.spawn().expect("this test needs openssh-server"));
    let state = || (process.0.try_wait().unwrap().is_some(), far.read("sshd.log"));
    match until("sshd's start", state, |(has_ended, log)| *has_ended || log.contains("Server listening")) {
        (true, log) => Err(log),
        (false, _) => Ok((process, port)),
    }
}

fn relay(client: TcpStream, port: u16, traffic: &Shared) {
    let Ok(server) = TcpStream::connect((Ipv4Addr::LOCALHOST, port)) else { return };
    [&client, &server].iter().for_each(|socket| socket.set_nodelay(true).unwrap());
    let copy = |socket: &TcpStream| socket.try_clone().unwrap();
    traffic.0.lock().unwrap().sockets.extend([&client, &server].map(copy));
    for (mut from, mut to, direction) in
        [(copy(&client), copy(&server), Direction::ToHost), (server, client, Direction::FromHost)]
    {
        let traffic = Arc::clone(traffic);
        thread::spawn(move || {
            let (mut chunk, mut queued) = ([0; 16 * 1024], Vec::<u8>::new());
            from.set_read_timeout(Some(std::time::Duration::from_millis(10))).unwrap();
            let mut is_open = true;
            while is_open || !queued.is_empty() {
                let count = match from.read(&mut chunk) {
                    Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => 0,
                    Ok(count @ 1..) => count,
                    _ => {
                        is_open = false;
                        0
                    }
                };
                queued.extend(&chunk[..count]);
                let mut state = traffic.0.lock().unwrap();
                state.carried += count;
                if !state.frozen.contains(&direction) {
                    drop(state);
                    // The other direction's thread notices a closed socket.
                    let _ = to.write_all(&std::mem::take(&mut queued));
                } else if !is_open {
                    drop(traffic.1.wait_while(state, |state| state.frozen.contains(&direction)));
                } else if direction == Direction::ToHost {
                    state.held += count;
                }
            }
            to.shutdown(Shutdown::Write)
        });
    }
}
