//! The skills that Codex lists for the model.

use std::path::{Path, PathBuf};

use super::PROFILE;
use super::instructions::{Config, when_started_in};
use crate::agents::{LoadContext, skill_listing};
use crate::domain::file_kinds::name_of;
use crate::instructions::changeset::real;
use crate::instructions::frontmatter::Frontmatter;
use crate::instructions::line_endings::{BOM, plain};
use crate::instructions::skills;
use crate::instructions::stack::{LayerScope, Load, Skill, Stack};
use crate::instructions::subfolders::SHARED_FOLDER;
use crate::instructions::tracked_reads::Probe;
use crate::instructions::warnings::{Warning, WarningCode};
use crate::text::units::{thousands, tilde};

pub const FOLDERS: [&str; 2] = [".agents/skills", ".codex/skills"];
const LONGEST_DESCRIPTION: usize = 1_024;
/// Codex skips a skill that repeats one of these keys, and ignores any other repetition.
const READ_KEYS: [&str; 3] = ["name", "description", "metadata"];

pub fn add(
    stack: &mut Stack,
    place: &LoadContext<'_>,
    folders: &[&Path],
    config: &Config,
    probe: &mut Probe,
) {
    let own = [
        (place.user_home.join(FOLDERS[0]), LayerScope::User),
        (place.home.join("skills"), LayerScope::User),
        (place.home.join("skills/.system"), LayerScope::Bundled),
    ];
    let personal = own.clone().map(|(root, _)| root);
    let own = own
        .into_iter()
        .filter(|_| place.with_personal_skills)
        .map(|(root, scope)| (root, scope, Load::Always));
    let subfolders = probe.subfolders_with(place.folder, &[SHARED_FOLDER, PROFILE.folder]);
    let nested = subfolders.iter().map(|folder| (&**folder, when_started_in(place, folder)));
    let of_project =
        (folders.iter().map(|folder| (*folder, Load::Always)).chain(nested)).flat_map(|(folder, load)| {
            FOLDERS.map(|name| (folder.join(name), LayerScope::Project, load.clone()))
        });
    // The user's home can be a project too.
    let of_project = of_project.filter(|(root, ..)| !personal.contains(root));
    let with_descriptions =
        config.features.get("omit_skill_descriptions").and_then(toml::Value::as_bool) == Some(false);
    let switches = config.skills.get("config").and_then(toml::Value::as_array).into_iter().flatten();
    let turned_off: Vec<PathBuf> = switches
        .filter(|one| one.get("enabled").and_then(toml::Value::as_bool) == Some(false))
        .filter_map(|one| Some(real(Path::new(one.get("path")?.as_str()?))))
        .collect();
    for (root, scope, usual_load) in own.chain(of_project) {
        let mut paths = probe.walk(&root, 6, &|folder| !name_of(folder).starts_with('.'));
        paths.sort();
        for path in paths.into_iter().filter(|path| skills::folder_of(path).is_some()) {
            let Some(source) = probe.read(&path).filter(|source| stack.skill(&source.real).is_none()) else {
                continue;
            };
            let folder = path.parent().unwrap_or(&path);
            let fields = Frontmatter::of(&plain(source.content())).unwrap_or_default();
            let name = fields.text("name").unwrap_or_else(|| name_of(folder));
            let policy = probe.settings(&folder.join("agents/openai.yaml"));
            let is_hidden = serde_saphyr::from_str::<serde_json::Value>(&policy)
                .is_ok_and(|policy| policy["policy"]["allow_implicit_invocation"] == false);
            if scope.is_user_owned() {
                let effect = |key: &str| READ_KEYS.contains(&key).then_some("Codex skips the skill");
                stack.warnings.extend(Warning::of_repeated_keys(&path, &fields, effect));
            }
            let description = fields.text("description");
            let load = match () {
                () if let Some(load) = skills::load_if_disabled(&path) => load,
                () if source.content().starts_with(BOM) => {
                    let message = "the file starts with a byte order mark, so Codex skips the skill; save it without one";
                    stack.warnings.push(Warning::new(WarningCode::BadFrontmatter, &path, Some(1), message));
                    Load::Shadowed("skipped, as it starts with a byte order mark".to_owned())
                }
                () if let Some((key, _)) =
                    fields.repeated.iter().find(|(key, _)| READ_KEYS.contains(&&**key)) =>
                {
                    Load::Shadowed(format!("skipped, as it has `{key}` twice"))
                }
                () if description.is_none() => {
                    Load::Shadowed("skipped, as it has no description that can be read".to_owned())
                }
                () if turned_off.contains(&source.real) => Load::Shadowed(format!(
                    "turned off in {}",
                    tilde(&place.home.join("config.toml"), place.user_home)
                )),
                () if is_hidden => Load::Conditional(format!("only when you type ${name}")),
                () => usual_load.clone(),
            };
            let line =
                format!("- {name}: (file: r0/{})\n", path.strip_prefix(&root).unwrap_or(&path).display());
            let described = description
                .filter(|_| with_descriptions)
                .map_or(0, |text| text.len().min(LONGEST_DESCRIPTION));
            let listed = if load == Load::Always { (line.len() + described) as u64 } else { 0 };
            skill_listing::add(stack, Skill { name, source, scope, load, listed, uses: None });
        }
    }
    if let Some(last) =
        stack.skills.iter().rfind(|skill| skill.listed > 0).filter(|_| stack.listing.is_exceeded())
    {
        let message = format!(
            "listing the skills takes {} bytes, over Codex's {}, so it shortens or drops some; remove skills",
            thousands(stack.listing.used),
            thousands(stack.listing.limit)
        );
        stack.warnings.push(Warning::new(WarningCode::SkillListingFull, &last.source.path, None, message));
    }
}
