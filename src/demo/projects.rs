//! The demo's repositories, with the files of their first commit.

use std::fs;
use std::io::Result;
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::TimeDelta;

use super::{DemoHome, write};
use crate::system::git::WORKTREES;
use crate::system::{clock, run};

/// Each repository's name, with the path and text of each file.
const PROJECTS: [(&str, &[(&str, &str)]); 4] = [
    (
        "corral",
        &[
            (
                "src/lock.ts",
                "export interface Entry {\n  name: string;\n  version: string;\n}\n\nexport const FORMAT = 1;\n",
            ),
            (
                "src/fetch.ts",
                "export async function fetchEntry(entry: Entry): Promise<Buffer> {\n  const archive = await download(entry.name, entry.version);\n  return archive;\n}\n",
            ),
        ],
    ),
    (
        "lori",
        &[
            (
                "lori/connection.py",
                "class Connection:\n    def send(self, data: bytes) -> None:\n        self.queue.push(data)\n\n    def close(self) -> None:\n        self.socket.close()\n",
            ),
            (
                "lori/queue.py",
                "class SendQueue:\n    def push(self, data: bytes) -> None:\n        self.chunks.append(data)\n",
            ),
            (
                "tests/test_connection.py",
                "def test_close_sends_what_is_queued(pair):\n    pair.client.send(b\"bye\")\n    pair.client.close()\n    time.sleep(0.1)\n    assert pair.server.received == b\"bye\"\n",
            ),
            (
                "tests/make_certs.sh",
                "#!/bin/sh\nopenssl req -x509 -newkey rsa:2048 -days 365 -out tests/certs/server.pem\n",
            ),
        ],
    ),
    (
        "msgpack",
        &[
            (
                "src/decoder.rs",
                "pub fn decode(bytes: &[u8]) -> Result<Value, Error> {\n    Decoder::new(bytes).value()\n}\n",
            ),
            (
                "src/timestamp.rs",
                "pub fn nanos(seconds: i64, fraction: u32) -> i64 {\n    seconds * 1_000_000_000 + i64::from(fraction)\n}\n",
            ),
            (
                "Cargo.toml",
                "[package]\nname = \"msgpack\"\nedition = \"2021\"\n\n[dependencies]\nbytes = \"1.4\"\n",
            ),
        ],
    ),
    (
        "ponyc",
        &[
            (
                "src/codegen/gentype.c",
                "LLVMTypeRef gentype_pointer(compile_t* c, LLVMTypeRef to)\n{\n  return LLVMPointerType(to, 0);\n}\n",
            ),
            (
                "src/codegen/genexpr.c",
                "LLVMValueRef gen_load(compile_t* c, LLVMValueRef ptr)\n{\n  return LLVMBuildLoad(c->builder, ptr, \"\");\n}\n",
            ),
            (
                "src/type/lookup.c",
                "ast_t* lookup(type_t* type, const char* name)\n{\n  for(size_t i = 0; i < type->count; i++)\n  {\n    if(strcmp(type->methods[i].name, name) == 0)\n      return type->methods[i].ast;\n  }\n\n  return NULL;\n}\n",
            ),
            ("docs/mkdocs.yml", "site_name: ponyc\nplugins:\n  - search\n  - minify_html\n"),
        ],
    ),
];

/// Creates each repository, with its files committed on `main`.
pub fn populate(home: &DemoHome) -> Result<()> {
    for (name, files) in PROJECTS {
        let root = home.repository(name, "main")?;
        super::instructions::add_to_project(name, &root)?;
        files.iter().try_for_each(|(path, text)| write(&root.join(path), text))?;
        git(&root, &["add", "."]);
        git(&root, &["commit", "-qm", "Start the project"]);
    }
    Ok(())
}

/// Adds a worktree to the repository, on a new branch that starts at `main`.
pub fn worktree(home: &DemoHome, project: &str, branch: &str) -> Result<PathBuf> {
    let root = home.project(&format!("{project}{WORKTREES}")).join(branch);
    git(&home.project(project), &["worktree", "add", "-qb", branch, &root.to_string_lossy(), "main"]);
    fs::create_dir_all(&root).map(|()| root)
}

/// Runs git without the user's settings. If git is not installed, the Changes view reports that.
pub fn git(folder: &Path, words: &[&str]) {
    git_on_earlier_day(7, folder, words);
}

pub fn git_on_earlier_day(days_ago: i64, folder: &Path, words: &[&str]) {
    let date = (clock::now() - TimeDelta::days(days_ago)).to_rfc2822();
    let settings = ["user.name=demo", "user.email=demo@example.com", "maintenance.auto=false"];
    let mut git = run::command(&["git"]);
    git.args(settings.iter().flat_map(|setting| ["-c", setting]))
        .args(words)
        .current_dir(folder)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_AUTHOR_DATE", &date), ("GIT_COMMITTER_DATE", &date)]);
    let _ = run::output(&mut git, &[], Duration::from_secs(10));
}
