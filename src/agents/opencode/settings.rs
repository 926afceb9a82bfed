//! Finds OpenCode's settings files, and a model's limits in them. Nothing else is kept, as they may hold keys.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::json::Object;
use crate::agents::jsonc;
use crate::domain::session::context::Limits;
use crate::system::files::{self, Stamp};
use crate::system::process::StartInfo;

pub const VARIABLES: &[&str] =
    &["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "OPENCODE_CONFIG", "OPENCODE_DISABLE_AUTOCOMPACT"];
const NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
/// OpenCode keeps this much free for the reply, unless the model's own limit is lower.
const LONGEST_REPLY: u64 = 32_000;
const USUAL_RESERVE: u64 = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModelLimit {
    context: u64,
    input: Option<u64>,
    output: Option<u64>,
}

impl ModelLimit {
    /// `None` if the window is not known, which OpenCode writes as 0.
    pub fn of(field: impl Fn(&str) -> Option<u64>) -> Option<Self> {
        let given = |name| field(name).filter(|tokens| *tokens > 0);
        Some(Self { context: given("context")?, input: given("input"), output: given("output") })
    }
}

/// The folders from `folder` up to the root of its repository, or of the file system.
pub fn folders_above(folder: &Path) -> Vec<&Path> {
    let root = folder.ancestors().position(|above| above.join(".git").exists());
    folder.ancestors().take(root.map_or(usize::MAX, |root| root + 1)).collect()
}

/// The settings files of sessions in `folder`, whether they exist or not. A later one overrides an earlier one.
pub fn files_for(own_folder: &Path, extra: Option<PathBuf>, folder: &Path) -> Vec<PathBuf> {
    let above = folders_above(folder);
    let of_project = above.iter().rev().map(|folder| folder.to_path_buf());
    let of_project = of_project.chain(above.iter().map(|folder| folder.join(super::PROFILE.folder)));
    let own = ["config.json", NAMES[0], NAMES[1]].map(|name| own_folder.join(name));
    own.into_iter()
        .chain(extra)
        .chain(of_project.flat_map(|folder| NAMES.map(|name| folder.join(name))))
        .collect()
}

/// What the settings of one process say about one model.
pub struct Settings {
    model: String,
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    limit: Option<ModelLimit>,
    reserved: Option<u64>,
    compacts: bool,
}

impl Settings {
    pub fn read(launch: &StartInfo, model: &str) -> Self {
        let folder = |variable, usual| {
            let usual = || Path::new(launch.variable("HOME").unwrap_or_default()).join(usual);
            launch
                .variable(variable)
                .filter(|set| !set.is_empty())
                .map_or_else(usual, PathBuf::from)
                .join(super::PROFILE.name)
        };
        let (extra, cwd) =
            (launch.variable("OPENCODE_CONFIG").map(PathBuf::from), launch.cwd.clone().unwrap_or_default());
        let paths = files_for(&folder("XDG_CONFIG_HOME", ".config"), extra, &cwd);
        let catalog = folder("XDG_CACHE_HOME", ".cache").join("models.json");
        let stamps = paths.iter().chain([&catalog]).map(|path| (path.clone(), Stamp::of(path))).collect();
        let layers: Vec<Value> = paths
            .iter()
            .rev()
            .filter_map(|path| files::read_text(path).ok())
            .map(|text| jsonc::parse(&text))
            .collect();
        let (provider, name) = model.split_once('/').unwrap_or_default();
        let own = |field: &str| {
            layers.iter().find_map(|own| own["provider"][provider]["models"][name]["limit"][field].as_u64())
        };
        let catalog = files::read_text(&catalog).unwrap_or_default();
        let listed = Object::of(&catalog).object(provider).object("models").object(name).object("limit");
        let is_off = matches!(launch.variable("OPENCODE_DISABLE_AUTOCOMPACT"), Some("1" | "true"));
        Self {
            model: model.to_owned(),
            stamps,
            limit: ModelLimit::of(|field| own(field).or_else(|| listed.get(field).count())),
            reserved: layers.iter().find_map(|own| own["compaction"]["reserved"].as_u64()),
            compacts: !is_off
                && layers.iter().find_map(|own| own["compaction"]["auto"].as_bool()) != Some(false),
        }
    }

    /// A process reads its settings once, so they are read again only for another model, or while no limit is known.
    pub fn is_for(&self, model: &str) -> bool {
        self.model == model
            && (self.limit.is_some() || self.stamps.iter().all(|(path, stamp)| Stamp::of(path) == *stamp))
    }

    /// `reported` is the limit that the plugin saw in use.
    pub fn limits(&self, reported: Option<ModelLimit>) -> Limits {
        let Some(ModelLimit { context, input, output }) = reported.or(self.limit) else {
            return Limits::default();
        };
        let reply = output.unwrap_or(LONGEST_REPLY).min(LONGEST_REPLY);
        let threshold = match input {
            Some(input) => input.saturating_sub(self.reserved.unwrap_or(reply.min(USUAL_RESERVE))),
            None => context.saturating_sub(reply),
        };
        Limits {
            model_window: Some(context),
            compact_at_tokens: self.compacts.then_some(threshold),
            ..Limits::default()
        }
    }
}
