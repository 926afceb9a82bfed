//! Lists the instruction files and skills that Codex loads, in the order in which it loads them.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Codex;
use crate::agents::json::{Object, tagged};
use crate::agents::{InstructionLoader, LoadContext};
use crate::domain::file_kinds::name_of;
use crate::domain::identity::Agent;
use crate::instructions::frontmatter::Frontmatter;
use crate::instructions::line_endings::{BOM, line_at, plain};
use crate::instructions::stack::{
    Allowance, FileText, Layer, LayerScope, Load, SizeUnit, Skill, Slot, Stack,
};
use crate::instructions::tracked_reads::Probe;
use crate::instructions::warnings::{Warning, WarningCode};
use crate::text::units::{thousands, tilde};

const NAMES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];
const PROJECT_BYTES: u64 = 32_768;
const USUAL_WINDOW: u64 = 272_000;
const LONGEST_DESCRIPTION: usize = 1_024;
const SKILLS: &str = ".agents/skills";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    project_doc_max_bytes: Option<u64>,
    project_doc_fallback_filenames: Vec<String>,
    model_context_window: Option<u64>,
    projects: toml::Table,
    features: toml::Table,
    skills: toml::Table,
}

impl InstructionLoader for Codex {
    fn stack(&self, place: &LoadContext<'_>, probe: &mut Probe) -> Stack {
        let read = |probe: &mut Probe, path: &Path| {
            toml::from_str::<Config>(&probe.settings(path)).unwrap_or_default()
        };
        let mut config = read(probe, &place.home.join("config.toml"));
        let folders = place.within_repository();
        let trust = |folder: &&Path| {
            Some(config.projects.get(folder.to_str()?)?.get("trust_level")?.as_str()?.to_owned())
        };
        let trust = folders.iter().rev().find_map(trust).unwrap_or_default();
        for folder in folders.iter().filter(|_| trust == "trusted") {
            let own = read(probe, &folder.join(".codex/config.toml"));
            config.project_doc_max_bytes = own.project_doc_max_bytes.or(config.project_doc_max_bytes);
            if !own.project_doc_fallback_filenames.is_empty() {
                config.project_doc_fallback_filenames = own.project_doc_fallback_filenames;
            }
        }
        let window = config.model_context_window.or(place.window).unwrap_or(USUAL_WINDOW);
        let places = [
            (place.home.join(NAMES[1]), LayerScope::User),
            (place.folder.join(NAMES[1]), LayerScope::Project),
        ];
        let mut stack = Stack {
            agent: Agent::Codex,
            folder: place.folder.to_owned(),
            files: Vec::new(),
            skills: Vec::new(),
            slots: places
                .into_iter()
                .filter(|(path, _)| !path.exists())
                .map(|(path, scope)| Slot { path, scope, opening: String::new() })
                .collect(),
            window,
            file_limit: None,
            total: Allowance {
                used: 0,
                limit: config.project_doc_max_bytes.unwrap_or(PROJECT_BYTES),
                unit: SizeUnit::Bytes,
            },
            // The skill listing may take 2% of the window, at four bytes per token.
            listing: Allowance { used: 0, limit: window * 4 / 50, unit: SizeUnit::Bytes },
            warnings: Vec::new(),
            problems: Vec::new(),
        };
        let global = NAMES
            .iter()
            .filter_map(|name| probe.read(&place.home.join(name)))
            .filter(|source| !is_blank(source));
        add_first(&mut stack, global.collect(), None, false);
        for folder in &folders {
            let names =
                NAMES.into_iter().chain(config.project_doc_fallback_filenames.iter().map(String::as_str));
            add_first(
                &mut stack,
                names.filter_map(|name| probe.read(&folder.join(name))).collect(),
                Some(folder),
                trust == "untrusted",
            );
        }
        // Offer no new file in a folder that already has one, because one of the two would shadow the other.
        stack
            .slots
            .retain(|slot| stack.files.iter().all(|layer| layer.source.path.parent() != slot.path.parent()));
        if place.in_full {
            add_skills(&mut stack, place, &folders, &config, probe);
        }
        stack
    }

    fn skill_home(&self, place: &LoadContext<'_>, owner: Option<&Path>) -> Option<PathBuf> {
        Some(owner.unwrap_or(place.user_home).join(SKILLS))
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

/// Adds one folder's files, of which only the first loads. All the project's files share one byte budget.
fn add_first(stack: &mut Stack, sources: Vec<FileText>, owner: Option<&Path>, is_untrusted: bool) {
    let Some(first) = sources.first().cloned() else { return };
    let scope = if owner.is_some() { LayerScope::Project } else { LayerScope::User };
    for source in sources.into_iter().filter(|source| source.path == first.path || source.real != first.real)
    {
        let (text, left) = (source.content(), stack.total.limit.saturating_sub(stack.total.used));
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
            stack.total.used += owner.map_or(0, |_| source.bytes);
            let kept = text.floor_char_boundary(left as usize);
            let why = format!("Codex reads only {} bytes of a project's files", thousands(stack.total.limit));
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
        });
    }
}

fn add_skills(
    stack: &mut Stack,
    place: &LoadContext<'_>,
    folders: &[&Path],
    config: &Config,
    probe: &mut Probe,
) {
    let own = [
        (place.user_home.join(SKILLS), LayerScope::User),
        (place.home.join("skills"), LayerScope::User),
        (place.home.join("skills/.system"), LayerScope::Bundled),
    ];
    let of_project = folders
        .iter()
        .flat_map(|folder| [SKILLS, ".codex/skills"].map(|name| (folder.join(name), LayerScope::Project)));
    let with_descriptions =
        config.features.get("omit_skill_descriptions").and_then(toml::Value::as_bool) == Some(false);
    let switches = config.skills.get("config").and_then(toml::Value::as_array).into_iter().flatten();
    let turned_off: Vec<PathBuf> = switches
        .filter(|one| one.get("enabled").and_then(toml::Value::as_bool) == Some(false))
        .filter_map(|one| Path::new(one.get("path")?.as_str()?).canonicalize().ok())
        .collect();
    for (root, scope) in own.into_iter().chain(of_project) {
        let mut paths = probe.walk(&root, 6, &|folder| !name_of(folder).starts_with('.'));
        paths.sort();
        for path in paths.into_iter().filter(|path| path.ends_with("SKILL.md")) {
            let Some(source) = probe
                .read(&path)
                .filter(|source| stack.skills.iter().all(|known| known.source.real != source.real))
            else {
                continue;
            };
            let folder = path.parent().unwrap_or(&path);
            let fields = Frontmatter::of(&plain(source.content())).unwrap_or_default();
            let name = fields.text("name").unwrap_or_else(|| name_of(folder));
            let policy = probe.settings(&folder.join("agents/openai.yaml"));
            let is_hidden = serde_saphyr::from_str::<serde_json::Value>(&policy)
                .is_ok_and(|policy| policy["policy"]["allow_implicit_invocation"] == false);
            let description = fields.text("description");
            let load = match () {
                () if source.content().starts_with(BOM) => {
                    let message = "the file starts with a byte order mark, so Codex skips the skill; save it without one";
                    stack.warnings.push(Warning::new(WarningCode::BadFrontmatter, &path, Some(1), message));
                    Load::Shadowed("skipped, as it starts with a byte order mark".to_owned())
                }
                () if description.is_none() => {
                    Load::Shadowed("skipped, as it has no description that can be read".to_owned())
                }
                () if turned_off.contains(&source.real) => Load::Shadowed(format!(
                    "turned off in {}",
                    tilde(&place.home.join("config.toml"), place.user_home)
                )),
                () if is_hidden => Load::Conditional(format!("only when you type ${name}")),
                () => Load::Always,
            };
            let line =
                format!("- {name}: (file: r0/{})\n", path.strip_prefix(&root).unwrap_or(&path).display());
            let described = description
                .filter(|_| with_descriptions)
                .map_or(0, |text| text.len().min(LONGEST_DESCRIPTION));
            let listed = if load == Load::Always { (line.len() + described) as u64 } else { 0 };
            stack.listing.used += listed;
            stack.skills.push(Skill { name, source, scope, load, listed, uses: None });
        }
    }
    if let Some(last) = stack.skills.last().filter(|_| stack.listing.is_exceeded()) {
        let message = format!(
            "listing the skills takes {} bytes, over Codex's {}, so it shortens or drops some; remove skills",
            thousands(stack.listing.used),
            thousands(stack.listing.limit)
        );
        stack.warnings.push(Warning::new(WarningCode::SkillListingFull, &last.source.path, None, message));
    }
}
