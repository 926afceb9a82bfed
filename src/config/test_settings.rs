//! The keys of `[projects]` that say how `verify` tests a project.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Environment;
use super::projects::Tables;
use super::toml_file::TomlSource;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestSettings {
    pub folder: PathBuf,
    /// The program and its arguments.
    pub command: Option<Vec<String>>,
    pub timeout: Option<Duration>,
    /// Whether each turn that claims to be done is verified.
    pub is_automatic: bool,
}

pub fn resolve(tables: &Tables, source: &TomlSource, environment: &Environment) -> Result<Vec<TestSettings>> {
    let mut all = Vec::new();
    for (folder, table) in tables {
        if let Some(test) = &table.test {
            let expected = "expected a program and its arguments, such as [\"cargo\", \"test\"]";
            let has_program = test.get_ref().first().is_some_and(|program| !program.is_empty());
            ensure!(has_program, source.error(test.span(), expected));
        }
        let advice = "auto_verify needs this project's `test` command";
        ensure!(!table.auto_verify || table.test.is_some(), source.error(folder.span(), advice));
        if table.test.is_some() || table.test_timeout.is_some() {
            all.push(TestSettings {
                folder: source.folder(folder, environment)?,
                command: table.test.as_ref().map(|test| environment.expand_program(test.get_ref().clone())),
                timeout: table.test_timeout.map(|seconds| Duration::from_secs(seconds.0)),
                is_automatic: table.auto_verify,
            });
        }
    }
    Ok(all)
}
