//! Finds a session's settings files, and reads what they, its environment and its flags say about its context window.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::context::tokens;
use crate::agents::json::Object;
use crate::domain::problem::Problem;
use crate::domain::session::context::Limits;
use crate::system::files::{self, Cached};
use crate::system::git::Checkout;
use crate::system::process::StartInfo;

const WINDOW: &str = "CLAUDE_CODE_AUTO_COMPACT_WINDOW";
const MODEL_WINDOW: &str = "CLAUDE_CODE_MAX_CONTEXT_TOKENS";
const SHORT_CONTEXT: &str = "CLAUDE_CODE_DISABLE_1M_CONTEXT";
const PERCENT: &str = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE";
const NO_AUTO_COMPACT: &str = "DISABLE_AUTO_COMPACT";
const NO_COMPACT: &str = "DISABLE_COMPACT";
/// The environment variables that change the context window or its compaction.
pub const VARIABLES: [&str; 6] = [WINDOW, MODEL_WINDOW, SHORT_CONTEXT, PERCENT, NO_AUTO_COMPACT, NO_COMPACT];

/// The user's and the project's settings files for a session in `folder`. Later ones override earlier ones.
///
/// The local settings of the repository's main working tree apply in all its subfolders and worktrees.
pub fn files(home: &Path, folder: Option<&Path>) -> Vec<PathBuf> {
    let mut paths = vec![home.join("settings.json")];
    if let Some(folder) = folder {
        let root =
            Checkout::containing(folder).map(|checkout| checkout.repository).filter(|root| root != folder);
        paths.push(folder.join(".claude/settings.json"));
        paths.extend(
            [folder].into_iter().chain(root.as_deref()).map(|one| one.join(".claude/settings.local.json")),
        );
    }
    paths
}

/// Caches a session's [`files`] and its `--settings` file.
#[derive(Default)]
pub struct Settings {
    /// The working folder and the `--settings` file for which `layers` were listed.
    listed_for: Option<(Option<PathBuf>, Option<PathBuf>)>,
    layers: Vec<(PathBuf, Cached<Result<SettingsFile, String>>)>,
}

#[derive(Debug, Default)]
struct SettingsFile {
    window: Option<u64>,
    window_by_model: Vec<(String, u64)>,
    compacts: Option<bool>,
    variables: Vec<(String, String)>,
}

impl Settings {
    pub fn limits(
        &mut self,
        home: &Path,
        cwd: Option<&Path>,
        launch: &StartInfo,
        problems: &mut Vec<Problem>,
    ) -> Limits {
        let given = flag(launch, "--settings");
        let inline = given.filter(|given| is_inline(given));
        let file = given.filter(|_| inline.is_none()).zip(cwd).map(|(path, cwd)| cwd.join(path));
        let wanted = Some((cwd.map(Path::to_owned), file.clone()));
        if self.listed_for != wanted {
            self.layers =
                files(home, cwd).into_iter().chain(file).map(|path| (path, Cached::default())).collect();
            self.listed_for = wanted;
        }
        let mut limits = Limits::default();
        let mut variables = launch.variables.clone();
        let mut apply = |layer: &SettingsFile| {
            limits.window = layer.window.or(limits.window);
            limits.window_by_model.extend(layer.window_by_model.iter().cloned());
            limits.never_compacts = layer.compacts.map_or(limits.never_compacts, |compacts| !compacts);
            variables.extend(layer.variables.iter().cloned());
        };
        for (path, cached) in &mut self.layers {
            match cached.get(path, load) {
                Ok(layer) => apply(layer),
                Err(error) => {
                    problems.push(Problem::new(&*path, format!("{error}; the context meter may be off")))
                }
            }
        }
        inline.and_then(|text| parse(text).ok()).iter().for_each(apply);
        let variable =
            |name| variables.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.as_str());
        let is_set = |name| variable(name).is_some_and(is_true);
        if let Some(window) = variable(WINDOW).or(flag(launch, "--autocompact")) {
            limits.window = tokens(window);
            limits.window_by_model.clear();
        }
        limits.unknown_model_window = variable(MODEL_WINDOW).and_then(tokens);
        limits.model_window = limits.unknown_model_window.filter(|_| is_set(NO_COMPACT));
        limits.short_context_only = is_set(SHORT_CONTEXT);
        limits.never_compacts |= is_set(NO_AUTO_COMPACT) || is_set(NO_COMPACT);
        limits.compact_at_percent = variable(PERCENT).and_then(tokens).filter(|percent| *percent <= 100);
        limits
    }
}

/// Whether an option's value is JSON, and not the path of a file.
pub fn is_inline(value: &str) -> bool {
    value.trim_start().starts_with('{')
}

pub fn is_true(variable: &str) -> bool {
    matches!(&*variable.to_lowercase(), "1" | "true" | "yes" | "on")
}

/// The value of `--name VALUE` or `--name=VALUE`.
pub fn flag<'a>(launch: &'a StartInfo, name: &str) -> Option<&'a str> {
    launch.arguments.iter().enumerate().find_map(|(index, argument)| match argument.strip_prefix(name)? {
        "" => launch.arguments.get(index + 1).map(String::as_str),
        joined => joined.strip_prefix('='),
    })
}

/// The permission mode that the flags ask for, as the transcript would name it.
pub fn mode(launch: &StartInfo) -> Option<String> {
    let skips = launch.arguments.iter().any(|argument| argument == "--dangerously-skip-permissions");
    let named = if skips { "bypassPermissions" } else { flag(launch, "--permission-mode")? };
    Some(if named == "manual" { "default" } else { named }.to_owned())
}

fn load(path: &Path) -> Result<SettingsFile, String> {
    let text = match files::read_text(path) {
        Ok(text) if !text.trim().is_empty() => text,
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Err(format!("cannot be read: {error}"));
        }
        _ => return Ok(SettingsFile::default()),
    };
    parse(&text)
}

fn parse(text: &str) -> Result<SettingsFile, String> {
    let fields = Object::parse(text).map_err(|error| format!("not valid JSON: {error}"))?;
    let window = |fields: &Object<'_>| tokens(fields.get("autoCompactWindow").raw().trim_matches('"'));
    let (models, environment) = (fields.object("modelSettings"), fields.object("env"));
    let variable = |name: &str| {
        let value = environment.get(name);
        value.exists().then(|| (name.to_owned(), value.raw().trim_matches('"').to_owned()))
    };
    Ok(SettingsFile {
        window: window(&fields),
        window_by_model: models
            .entries()
            .filter_map(|(model, own)| Some((model.into_owned(), window(&own.object())?)))
            .collect(),
        compacts: fields.get("autoCompactEnabled").bool(),
        variables: VARIABLES.into_iter().filter_map(variable).collect(),
    })
}
