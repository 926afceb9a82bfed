//! Lists the instruction files and skills that Codex loads, in the order in which it loads them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Codex, skills};
use crate::agents::json::{Object, tagged};
use crate::agents::{InstructionLoader, LoadContext};
use crate::domain::file_kinds::name_of;
use crate::domain::identity::Agent;
use crate::instructions::limits::{Limit, LimitKind};
use crate::instructions::line_endings::line_at;
use crate::instructions::stack::{Allowance, FileText, Layer, LayerScope, Load, SizeUnit, Slot, Stack};
use crate::instructions::tracked_reads::Probe;
use crate::instructions::warnings::{Warning, WarningCode};
use crate::system::git::Checkout;
use crate::text::units::thousands;

const NAMES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];
const PROJECT_BYTES: u64 = 32_768;
const USUAL_WINDOW: u64 = 272_000;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    project_doc_max_bytes: Option<u64>,
    project_doc_fallback_filenames: Vec<String>,
    project_root_markers: Option<Vec<String>>,
    model_context_window: Option<u64>,
    projects: toml::Table,
    pub features: toml::Table,
    pub skills: toml::Table,
}

impl Config {
    fn read(probe: &mut Probe, path: &Path) -> Self {
        toml::from_str(&probe.settings(path)).unwrap_or_default()
    }

    /// Applies the settings that a project has in `folder`.
    fn add_from(&mut self, folder: &Path, probe: &mut Probe) {
        let own = Self::read(probe, &folder.join(".codex/config.toml"));
        self.project_doc_max_bytes = own.project_doc_max_bytes.or(self.project_doc_max_bytes);
        if !own.project_doc_fallback_filenames.is_empty() {
            self.project_doc_fallback_filenames = own.project_doc_fallback_filenames;
        }
    }

    fn names(&self) -> Vec<&str> {
        NAMES.into_iter().chain(self.project_doc_fallback_filenames.iter().map(String::as_str)).collect()
    }

    fn is_root(&self, folder: &Path) -> bool {
        let has = |marker: &str| folder.join(marker).exists();
        self.project_root_markers.as_ref().map_or_else(|| has(".git"), |all| all.iter().any(|one| has(one)))
    }

    /// Whether the user trusts the project, if they have said. A worktree shares the main working tree's answer.
    fn trusts(&self, folders: &[&Path]) -> Option<bool> {
        let main = Checkout::containing(folders.last()?).map(|checkout| checkout.repository);
        let level = |folder: &Path| self.projects.get(folder.to_str()?)?.get("trust_level")?.as_str();
        folders.iter().rev().copied().chain(main.as_deref()).find_map(level).map(|level| level == "trusted")
    }
}

/// A folder whose files are added to the stack.
#[derive(Clone, Copy)]
struct Folder<'a> {
    /// `None` for Codex's home.
    path: Option<&'a Path>,
    /// The bytes that all the project's files may take, and those that the folders above have taken.
    shared: Allowance,
    is_untrusted: bool,
}

impl InstructionLoader for Codex {
    fn stack(&self, place: &LoadContext<'_>, probe: &mut Probe) -> Stack {
        let mut config = Config::read(probe, &place.home.join("config.toml"));
        let folders = place.folders_from(|folder| config.is_root(folder));
        let has_root = folders.is_some();
        let folders = folders.unwrap_or_else(|| vec![place.folder]);
        // Without the user's settings, the repository is assumed to be trusted.
        let trust = config.trusts(&folders).or(probe.is_limited().then_some(true));
        for folder in folders.iter().filter(|_| trust == Some(true)) {
            config.add_from(folder, probe);
        }
        let window = config.model_context_window.or(place.window).unwrap_or(USUAL_WINDOW);
        let places = [
            (place.home.join(NAMES[1]), LayerScope::User),
            (place.folder.join(NAMES[1]), LayerScope::Project),
        ];
        let limit = config.project_doc_max_bytes.unwrap_or(PROJECT_BYTES);
        let mut stack = Stack {
            slots: places
                .into_iter()
                .filter(|(path, _)| !path.exists())
                .map(|(path, scope)| Slot { path, scope, opening: String::new() })
                .collect(),
            window,
            total: Allowance { used: 0, limit, unit: SizeUnit::Bytes },
            // The skill listing may take 2% of the window, at four bytes per token.
            listing: Allowance { used: 0, limit: window * 4 / 50, unit: SizeUnit::Bytes },
            ..place.empty_stack(Agent::Codex, window)
        };
        let global = NAMES
            .iter()
            .filter_map(|name| probe.read(&place.home.join(name)))
            .filter(|source| !is_blank(source));
        let home = Folder { path: None, shared: stack.total, is_untrusted: false };
        add_first(&mut stack, global.collect(), home);
        let is_untrusted = trust == Some(false);
        for path in &folders {
            let folder = Folder { path: Some(path), shared: stack.total, is_untrusted };
            stack.total.used += add_first(&mut stack, read_all(path, &config, probe), folder);
        }
        // Offer no new file in a folder that already has one, because one of the two would shadow the other.
        stack
            .slots
            .retain(|slot| stack.files.iter().all(|layer| layer.source.path.parent() != slot.path.parent()));
        if place.in_full {
            add_subfolders(&mut stack, place, &config, has_root, trust, probe);
            skills::add(&mut stack, place, &folders, &config, probe);
        }
        stack
    }

    fn skill_home(&self, place: &LoadContext<'_>, owner: Option<&Path>) -> Option<PathBuf> {
        Some(owner.unwrap_or(place.user_home).join(skills::FOLDERS[0]))
    }

    fn settings_files(&self, place: &LoadContext<'_>) -> Vec<PathBuf> {
        let folders =
            [None, Some(place.folder)].map(|owner| place.agent_folder(Agent::Codex.profile(), owner));
        let own = |folder: &PathBuf| {
            let rules = crate::system::files::entries(&folder.join("rules"));
            ["config.toml", "hooks.json"].map(|name| folder.join(name)).into_iter().chain(rules)
        };
        folders.iter().flat_map(own).collect()
    }

    fn reload_timing(&self, scope: LayerScope, _: bool) -> &'static str {
        if scope == LayerScope::User { "with the next turn" } else { "after /new or a restart" }
    }

    /// The skills that a record uses. Codex inserts a skill that the user names. Otherwise the model reads `SKILL.md`.
    fn skill_uses(&self, record: &Object<'_>) -> Vec<(String, String)> {
        let item = record.object("payload");
        let names: Vec<String> = match (&*record.str("type"), &*item.str("type")) {
            ("response_item", "message") => {
                let text = item.get("content").prose();
                let head = text
                    .strip_prefix("<skill>")
                    .and_then(|rest| rest.split_once("<path>"))
                    .map(|(head, _)| head);
                head.and_then(|head| tagged(head, "name")).map(str::to_owned).into_iter().collect()
            }
            ("response_item", "function_call" | "custom_tool_call") => {
                let command = super::tools::command(&item).unwrap_or_default();
                let reads =
                    ["cat ", "sed -n", "head ", "nl ", "less "].iter().any(|reader| command.contains(reader))
                        && !command.contains('>');
                let before =
                    command.match_indices("/SKILL.md").filter(|_| reads).map(|(at, _)| &command[..at]);
                before
                    .filter_map(|path| path.rsplit(['/', ' ', '\'', '"']).next())
                    .map(str::to_owned)
                    .collect()
            }
            _ => Vec::new(),
        };
        names
            .into_iter()
            .map(|name| (format!("{} {} {name}", item.str("call_id"), record.str("timestamp")), name))
            .collect()
    }
}

fn is_blank(source: &FileText) -> bool {
    source.text.as_deref().is_ok_and(|text| text.trim().is_empty())
}

fn read_all(folder: &Path, config: &Config, probe: &mut Probe) -> Vec<FileText> {
    config.names().into_iter().filter_map(|name| probe.read(&folder.join(name))).collect()
}

pub fn when_started_in(place: &LoadContext<'_>, subfolder: &Path) -> Load {
    Load::Conditional(format!("in sessions started in {}", place.name_below(subfolder)))
}

/// Adds each subfolder's files as a session that starts there loads them, after the files of the folders above it.
fn add_subfolders(
    stack: &mut Stack,
    place: &LoadContext<'_>,
    config: &Config,
    has_root: bool,
    trust: Option<bool>,
    probe: &mut Probe,
) {
    let mut bytes_in = BTreeMap::from([(place.folder.to_owned(), stack.total.used)]);
    for path in probe.subfolders_with(place.folder, &config.names()) {
        let mut chain: Vec<&Path> =
            path.ancestors().take_while(|above| above.starts_with(place.folder)).collect();
        let root = chain.iter().position(|above| config.is_root(above));
        chain.truncate(root.map_or(if has_root { usize::MAX } else { 1 }, |root| root + 1));
        let mut config = config.clone();
        for above in chain.iter().rev().filter(|_| trust == Some(true)) {
            config.add_from(above, probe);
        }
        let shared = Allowance {
            used: chain.iter().filter_map(|above| bytes_in.get(*above)).sum(),
            limit: config.project_doc_max_bytes.unwrap_or(PROJECT_BYTES),
            unit: SizeUnit::Bytes,
        };
        let (first, folder) =
            (stack.files.len(), Folder { path: Some(&path), shared, is_untrusted: trust == Some(false) });
        let bytes = add_first(stack, read_all(&path, &config, probe), folder);
        for layer in &mut stack.files[first..] {
            layer.sent = "".into();
            if layer.load == Load::Always {
                layer.load = when_started_in(place, &path);
            }
        }
        bytes_in.insert(path, bytes);
    }
}

/// Adds one folder's files, of which only the first loads. Returns how many of the project's bytes that one needs.
fn add_first(stack: &mut Stack, sources: Vec<FileText>, folder: Folder<'_>) -> u64 {
    let Some(first) = sources.first().cloned() else { return 0 };
    let Folder { path: owner, shared, is_untrusted } = folder;
    let scope = if owner.is_some() { LayerScope::Project } else { LayerScope::User };
    let (left, mut needed) = (shared.limit.saturating_sub(shared.used), 0);
    let cut = owner.map(|_| Limit { most: left, unit: SizeUnit::Bytes, kind: LimitKind::Cut(Agent::Codex) });
    for source in sources.into_iter().filter(|source| source.path == first.path || source.real != first.real)
    {
        let text = source.content();
        let (load, kept) = if is_untrusted {
            (Load::Shadowed("the project is marked untrusted".to_owned()), 0)
        } else if source.path != first.path {
            let name = name_of(&first.path);
            let warning = Warning::new(
                WarningCode::Shadowed,
                &source.path,
                None,
                format!("Codex skips it because of {name}; merge the two, or remove one"),
            );
            stack.warnings.push(if is_blank(&first) { warning } else { warning.as_hint() });
            (Load::Shadowed(format!("skipped because of {name}")), 0)
        } else if is_blank(&source) {
            (Load::Shadowed("empty".to_owned()), 0)
        } else {
            needed = source.bytes;
            let kept = text.floor_char_boundary(left as usize);
            let mut why = format!("Codex reads only {} bytes of a project's files", thousands(shared.limit));
            if shared.used > 0 {
                why += &format!(", and those above this one have {}", thousands(shared.used));
            }
            if owner.is_some() && source.bytes > left {
                (Load::Cut { line: line_at(text, kept), why }, kept)
            } else {
                (Load::Always, text.len())
            }
        };
        stack.files.push(Layer {
            sent: text[..kept].into(),
            source,
            scope,
            load,
            depth: 0,
            is_rule: false,
            owner: owner.map(Path::to_owned),
            cuts: Vec::from_iter(cut),
        });
    }
    needed
}
