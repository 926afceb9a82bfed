//! The skills and commands that Claude Code lists for the model.

use std::path::{Path, PathBuf};

use super::PROFILE;
use super::instructions::{MemorySettings, project_of, when_read_below};
use crate::agents::LoadContext;
use crate::agents::json::{Json, Object, tagged};
use crate::domain::file_kinds::{is_markdown, name_of};
use crate::instructions::frontmatter::{self, Frontmatter};
use crate::instructions::line_endings::plain;
use crate::instructions::skills;
use crate::instructions::stack::{Allowance, LayerScope, Load, SizeUnit, Skill, Stack, chars};
use crate::instructions::tracked_reads::Probe;
use crate::instructions::warnings::{Warning, WarningCode};
use crate::system::git::Checkout;
use crate::text::units::{count, thousands, tilde};

const LONGEST_ENTRY: u64 = 1_536;
/// How many characters Claude Code's built-in skills take in the listing. Their descriptions are never dropped.
const BUILT_IN: u64 = 6_000;

struct Finder<'a> {
    place: &'a LoadContext<'a>,
    probe: &'a mut Probe,
    settings: &'a MemorySettings,
    skills: Vec<Skill>,
    warnings: &'a mut Vec<Warning>,
}

/// The folders whose skills a session lists, outermost first. Outside a repository, they go up to the user's home.
pub fn folders<'a>(place: &'a LoadContext<'_>) -> Vec<&'a Path> {
    let is_outermost = |folder: &Path| folder.parent().is_none_or(|above| above == place.user_home);
    let in_repository = place.folders_from(|folder| Checkout::at(folder).is_some());
    in_repository
        .or_else(|| place.folders_from(|folder| folder == place.user_home || is_outermost(folder)))
        .unwrap_or_default()
}

pub fn add(stack: &mut Stack, place: &LoadContext<'_>, settings: &MemorySettings, probe: &mut Probe) {
    let mut finder = Finder { place, probe, settings, skills: Vec::new(), warnings: &mut stack.warnings };
    let mut folders: Vec<PathBuf> = folders(place).into_iter().rev().map(Path::to_owned).collect();
    // A worktree without skills of its own has those of the main working tree.
    if let Some(top) = folders.last().filter(|top| !top.join(PROFILE.folder).join("skills").exists()) {
        folders.extend(Some(project_of(top)).filter(|main| main != top));
    }
    // The roots are in order of precedence: of two skills with the same name, the first is used.
    let project = folders
        .iter()
        .map(|folder| (folder.join(PROFILE.folder), LayerScope::Project))
        .filter(|(root, _)| root != place.home);
    let personal = place.with_personal_skills.then(|| (place.home.to_owned(), LayerScope::User));
    let roots: Vec<(PathBuf, LayerScope)> = personal.into_iter().chain(project).collect();
    roots.iter().for_each(|(root, scope)| finder.skills_in(root, *scope, ""));
    roots.iter().for_each(|(root, scope)| finder.commands_in(root, *scope, ""));
    for (name, root) in if place.with_personal_skills { finder.plugins(&roots) } else { Vec::new() } {
        finder.skills_in(&root, LayerScope::Plugin, &format!("{name}:"));
        finder.commands_in(&root, LayerScope::Plugin, &format!("{name}:"));
    }
    for subfolder in finder.probe.subfolders_with(place.folder, &[PROFILE.folder]) {
        finder.nested_skills_in(&subfolder);
    }
    stack.skills = finder.skills;

    let given = settings.find(|layer| {
        layer.object("env").get("SLASH_COMMAND_TOOL_CHAR_BUDGET").raw().trim_matches('"').parse().ok()
    });
    let usual = if stack.window > 200_000 { 30_000.0 } else { 8_000.0 };
    let fraction = settings.find(|layer| layer.get("skillListingBudgetFraction").float());
    let limit = given.unwrap_or_else(|| (usual * fraction.map_or(1.0, |fraction| fraction * 100.0)) as u64);
    stack.listing = Allowance {
        used: BUILT_IN + stack.skills.iter().map(|skill| skill.listed).sum::<u64>(),
        limit,
        unit: SizeUnit::Characters,
    };
    if let Some(longest) = stack
        .skills
        .iter()
        .max_by_key(|skill| (skill.scope.is_user_owned(), skill.listed))
        .filter(|_| stack.listing.is_exceeded())
    {
        let size = format!(
            "{} and Claude Code's own take ~{} characters to list",
            count(stack.skills.len(), "skill"),
            thousands(stack.listing.used)
        );
        let message = format!(
            "{size}, over its {}, so some lose their descriptions; shorten this one, the longest, or remove skills",
            thousands(limit)
        );
        stack.warnings.push(Warning::new(WarningCode::SkillListingFull, &longest.source.path, None, message));
    }
}

impl Finder<'_> {
    fn skills_in(&mut self, root: &Path, scope: LayerScope, prefix: &str) {
        let mut folders = self.probe.entries(&root.join("skills"));
        folders.sort();
        for folder in folders {
            let scope =
                if folder.join(".claude-plugin/plugin.json").exists() { LayerScope::Plugin } else { scope };
            self.add(format!("{prefix}{}", name_of(&folder)), &skills::file_in(&folder), scope);
        }
    }

    /// A subfolder's skill is listed later, and beside any other of its name.
    fn nested_skills_in(&mut self, subfolder: &Path) {
        let known = std::mem::take(&mut self.skills);
        self.skills_in(&subfolder.join(PROFILE.folder), LayerScope::Project, "");
        for mut skill in std::mem::replace(&mut self.skills, known) {
            if skill.load == Load::Always {
                (skill.load, skill.listed) = (when_read_below(self.place, subfolder), 0);
            }
            if self.skills.iter().all(|known| known.source.real != skill.source.real) {
                self.skills.push(skill);
            }
        }
    }

    fn commands_in(&mut self, root: &Path, scope: LayerScope, prefix: &str) {
        let commands = root.join("commands");
        let mut paths = self.probe.walk(&commands, 8, &|_| true);
        paths.sort();
        for path in paths.into_iter().filter(|path| is_markdown(&skills::enabled(path))) {
            let name = skills::enabled(path.strip_prefix(&commands).unwrap_or(&path))
                .with_extension("")
                .to_string_lossy()
                .replace('/', ":");
            self.add(format!("{prefix}{name}"), &path, scope);
        }
    }

    /// The name and folder of each plugin that is in a `skills` folder, or that is installed and enabled.
    fn plugins(&mut self, roots: &[(PathBuf, LayerScope)]) -> Vec<(String, PathBuf)> {
        let folders = roots.iter().flat_map(|(root, _)| self.probe.entries(&root.join("skills")));
        let mut plugins: Vec<_> = folders
            .filter(|folder| folder.join(".claude-plugin/plugin.json").exists())
            .map(|folder| (name_of(&folder), folder))
            .collect();
        let registry = self.probe.settings(&self.place.home.join("plugins/installed_plugins.json"));
        for (id, installs) in Object::of(&registry).object("plugins").entries() {
            let is_enabled =
                self.settings.find(|layer| layer.object("enabledPlugins").get(&id).bool()) == Some(true);
            let applies = |install: &Object<'_>| {
                install.string("projectPath").is_none_or(|project| self.place.folder.starts_with(project))
            };
            let root = installs
                .items()
                .map(Json::object)
                .find(applies)
                .and_then(|install| install.string("installPath"));
            plugins.extend(
                root.filter(|_| is_enabled)
                    .map(|root| (id.split('@').next().unwrap_or_default().to_owned(), root.into())),
            );
        }
        plugins
    }

    fn add(&mut self, name: String, path: &Path, scope: LayerScope) {
        let Some(source) = self
            .probe
            .read(path)
            .filter(|source| self.skills.iter().all(|known| known.source.real != source.real))
        else {
            return;
        };
        let text = plain(source.content());
        let fields = Frontmatter::of(&text).unwrap_or_default();
        if scope.is_user_owned() {
            self.warnings.extend(Warning::of_repeated_keys(path, &fields, |_| None));
        }
        let setting =
            self.settings.find(|layer| layer.object("skillOverrides").string(&name)).unwrap_or_default();
        let patterns = fields.list("paths");
        let load = match self
            .skills
            .iter()
            .find(|known| known.name == name && !skills::is_disabled(&known.source.path))
        {
            _ if let Some(load) = skills::load_if_disabled(path) => load,
            Some(winner) => {
                Load::Shadowed(format!("{} has its name", tilde(&winner.source.path, self.place.user_home)))
            }
            None if setting == "off" => Load::Shadowed("turned off in skillOverrides".to_owned()),
            None if fields.is_true("disable-model-invocation") || setting == "user-invocable-only" => {
                Load::Conditional(format!("only when you type /{name}"))
            }
            None if !patterns.is_empty() => {
                Load::Conditional(format!("when {} is read", patterns.join(" or ")))
            }
            None => Load::Always,
        };
        let first_line = || {
            frontmatter::body(&text)
                .lines()
                .map(|line| line.trim_start_matches('#').trim())
                .find(|line| !line.is_empty())
                .unwrap_or_default()
                .to_owned()
        };
        let purpose =
            [Some(fields.text("description").unwrap_or_else(first_line)), fields.text("when_to_use")]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" - ");
        let purpose = if setting == "name-only" { 0 } else { 2 + chars(&purpose).min(LONGEST_ENTRY) };
        let listed = if load == Load::Always { chars(&format!("- {name}\n")) + purpose } else { 0 };
        self.skills.push(Skill { name, source, scope, load, listed, uses: None });
    }
}

/// The skills that a record uses, as (id of the use, name): the model's Skill calls and the user's slash commands.
pub fn uses(record: &Object<'_>) -> Vec<(String, String)> {
    if record.str("type") == "user" {
        let text = record.object("message").get("content").prose();
        let name = tagged(&text, "command-name").filter(|_| text.starts_with("<command-"));
        let id = || format!("{} {}", record.str("uuid"), record.str("timestamp"));
        return name.map(|name| (id(), name.trim_start_matches('/').to_owned())).into_iter().collect();
    }
    let id = |call: &Object<'_>| format!("{} {}", call.str("id"), record.str("timestamp"));
    super::blocks(record)
        .filter(|block| block.str("type") == "tool_use" && block.str("name") == "Skill")
        .map(|call| (id(&call), call.object("input").str("skill").trim_start_matches('/').to_owned()))
        .collect()
}
