//! A scripted GitHub for the real `gh`, which reaches it through a socket in the test's temporary folder.

mod data;
mod graphql;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use super::test_env::TestEnv;

/// The repository that the methods without a repository argument are about.
pub const REPOSITORY: &str = "acme/widget";
/// Set this to the path of another `gh` to run the tests with that one.
const PROGRAM_VARIABLE: &str = "OSTLER_TEST_GH";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    BadToken,
    /// The hourly allowance is spent until this Unix time.
    RateLimit(i64),
    /// There were too many requests at once, and the client must wait this many seconds.
    SecondaryLimit(u64),
    ServerError,
    /// Requests get no answer.
    Silence,
}

#[derive(Default)]
pub struct State {
    pub data: data::Data,
    /// The log of each job, by its id.
    pub logs: BTreeMap<u64, String>,
    pub fault: Option<Fault>,
    /// The path and the body of each request so far.
    pub requests: Vec<(String, String)>,
    unanswered: Vec<Request>,
}

pub struct Github {
    state: Arc<Mutex<State>>,
    server: Arc<Server>,
    program: PathBuf,
}

impl Github {
    /// Starts the server with an empty `REPOSITORY`, and puts a `gh` that is logged in to it on the test's `PATH`.
    pub fn start(env: &TestEnv) -> Self {
        let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/agents/bin/gh");
        let program = std::env::var_os(PROGRAM_VARIABLE).map_or(installed, PathBuf::from);
        let program = program.canonicalize().expect("install gh, and run tests/install-agents");
        env.install(&program, "gh");
        let socket = env.temporary.join("github.sock");
        env.write(
            ".config/gh/config.yml",
            format!("version: \"1\"\nhttp_unix_socket: {}\n", socket.display()),
        );
        env.write(".config/gh/hosts.yml", "github.com:\n  user: me\n  oauth_token: made-up-token\n");
        let github =
            Self { state: Arc::default(), server: Server::http_unix(&socket).unwrap().into(), program };
        github.state().data.add_repository(REPOSITORY);
        let (server, state) = (Arc::clone(&github.server), Arc::clone(&github.state));
        std::thread::spawn(move || {
            server.incoming_requests().for_each(|one| state.lock().unwrap().serve(one))
        });
        github
    }

    /// The `[github]` table for an engine inside the test's process, whose children lack the test's environment.
    pub fn config_table(&self, env: &TestEnv) -> String {
        let launcher = env.temporary.with_file_name("tools").join("env").display().to_string();
        let variables = env.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let words = [launcher, "-i".to_owned()].into_iter().chain(variables);
        format!(
            "[github]\ncommand = {}\n",
            Value::from_iter(words.chain([self.program.display().to_string()]))
        )
    }

    /// Makes `REPOSITORY` the `origin` of a checkout, and pushes `main` to it.
    pub fn connect(&self, env: &TestEnv, folder: &Path) {
        self.add_remote(env, folder, "origin", REPOSITORY);
        env.git(folder, &["push", "-qu", "origin", "main"]);
    }

    /// Adds a remote whose pushes go to a local bare repository. Git refuses to fetch from it.
    pub fn add_remote(&self, env: &TestEnv, folder: &Path, remote: &str, repository: &str) {
        let bare = env.temporary.join(repository).display().to_string();
        env.git(folder, &["init", "-q", "--bare", &bare]);
        env.git(folder, &["config", "protocol.https.allow", "never"]);
        env.git(folder, &["remote", "add", remote, &format!("https://github.com/{repository}.git")]);
        env.git(folder, &["remote", "set-url", "--push", remote, &bare]);
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Changes fields of a repository, after creating it if need be.
    pub fn set_repository(&self, name: &str, fields: Value) {
        let data = &mut self.state().data;
        if !data.repositories.contains_key(name) {
            data.add_repository(name);
        }
        data::overlay(data.repositories.get_mut(name).unwrap(), fields);
    }

    /// Creates or changes an issue. The fields have their GraphQL names.
    pub fn set_issue(&self, number: u64, fields: Value) {
        self.state().data.set(REPOSITORY, "issues", number, fields);
    }

    /// Creates or changes a pull request, and returns it. `checks` holds the checks of its last commit.
    pub fn set_pull(&self, number: u64, fields: Value) -> Value {
        self.state().data.set(REPOSITORY, "pullRequests", number, fields)
    }

    pub fn fail(&self, fault: Option<Fault>) {
        self.state().fault = fault;
    }

    /// How many requests have had this text in their path or body.
    pub fn count(&self, text: &str) -> usize {
        self.state().requests.iter().filter(|(path, body)| path.contains(text) || body.contains(text)).count()
    }
}

impl Drop for Github {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// A job of GitHub Actions. It is still running if `conclusion` is `None`.
pub fn check_run(name: &str, job: u64, conclusion: Option<&str>) -> Value {
    json!({
        "__typename": "CheckRun", "name": name, "databaseId": job, "conclusion": conclusion,
        "status": if conclusion.is_some() { "COMPLETED" } else { "IN_PROGRESS" },
        "detailsUrl": format!("https://github.com/{REPOSITORY}/actions/runs/1/job/{job}"),
    })
}

impl State {
    fn serve(&mut self, mut request: Request) {
        let (path, mut body) = (request.url().to_owned(), String::new());
        let _ = request.as_reader().read_to_string(&mut body);
        self.requests.push((path.clone(), body.clone()));
        let (status, answer, headers) = match self.fault {
            Some(Fault::Silence) => return self.unanswered.push(request),
            Some(fault) => refusal(fault, &path),
            None if path == "/graphql" => {
                let body: Value = serde_json::from_str(&body).unwrap();
                let document = graphql::parse(body["query"].as_str().unwrap(), &body["variables"]);
                (200, self.data.answer(&document), Vec::new())
            }
            None => match self.logs.iter().find(|(job, _)| path.ends_with(&format!("/jobs/{job}/logs"))) {
                Some((_, log)) => (200, log.as_str().into(), Vec::new()),
                None => (404, json!({"message": "Not Found"}), Vec::new()),
            },
        };
        let (kind, text) = match answer {
            Value::String(text) => ("text/plain", text),
            other => ("application/json", other.to_string()),
        };
        let mut response = Response::from_data(text).with_status_code(status);
        for (name, value) in headers.into_iter().chain([("content-type", kind.to_owned())]) {
            response.add_header(Header::from_bytes(name, value).unwrap());
        }
        let _ = request.respond(response);
    }
}

fn refusal(fault: Fault, path: &str) -> (u16, Value, Vec<(&'static str, String)>) {
    match fault {
        Fault::BadToken => (401, json!({"message": "Bad credentials"}), Vec::new()),
        Fault::RateLimit(reset) => {
            let error = json!({"type": "RATE_LIMITED", "message": "API rate limit exceeded."});
            let headers =
                vec![("x-ratelimit-remaining", "0".to_owned()), ("x-ratelimit-reset", reset.to_string())];
            if path == "/graphql" {
                (200, json!({"errors": [error]}), headers)
            } else {
                (403, error, headers)
            }
        }
        Fault::SecondaryLimit(seconds) => {
            let error = json!({"message": "You have exceeded a secondary rate limit."});
            (403, error, vec![("retry-after", seconds.to_string())])
        }
        Fault::ServerError | Fault::Silence => (502, json!({"message": "Bad Gateway"}), Vec::new()),
    }
}
