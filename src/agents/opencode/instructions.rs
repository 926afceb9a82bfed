//! Lists the instruction files and skills that OpenCode loads, in the order in which it loads them.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use itertools::Itertools;

use super::settings::{self, folders_above};
use super::{OpenCode, PROFILE, USUAL_WINDOW};
use crate::agents::json::Object;
use crate::agents::{InstructionLoader, LoadContext, jsonc, skill_listing};
use crate::domain::file_kinds::name_of;
use crate::domain::identity::Agent;
use crate::instructions::imports::tidy;
use crate::instructions::skills;
use crate::instructions::stack::{FileText, Layer, LayerScope, Load, Slot, Stack};
use crate::instructions::subfolders::SHARED_FOLDER;
use crate::instructions::tracked_reads::Probe;
use crate::instructions::warnings::{Warning, WarningCode};
use crate::text::units::tilde;

/// OpenCode also reads this agent's instruction files and skills, but only in their usual places.
const OTHER: &crate::agents::Profile = &crate::agents::claude::PROFILE;
/// A project's files have the first of these names that any of its folders has.
const NAMES: [&str; 3] = [PROFILE.instruction_file, OTHER.instruction_file, "CONTEXT.md"];
const DEPTH: usize = 8;

impl InstructionLoader for OpenCode {
    fn stack(&self, place: &LoadContext<'_>, probe: &mut Probe) -> Stack {
        let (mut stack, folders) =
            (place.empty_stack(Agent::OpenCode, USUAL_WINDOW), folders_above(place.folder));
        let own = place.agent_folder(&PROFILE, None).join(NAMES[0]);
        let global = [own.clone(), place.user_home.join(OTHER.usual_home).join(NAMES[1])];
        let global = global.iter().filter_map(|path| Some((probe.read(path)?, None))).collect_vec();
        let in_project = NAMES.iter().cartesian_product(&folders);
        let in_project = in_project
            .filter_map(|(name, folder)| Some((probe.read(&folder.join(name))?, Some(*folder))))
            .collect_vec();
        // A new file would hide the other agent's, so none is offered where that one loads.
        let has_own_name = in_project.first().is_none_or(|(first, _)| first.path.ends_with(NAMES[0]));
        let slots = [
            (own, LayerScope::User, global.is_empty()),
            (place.folder.join(NAMES[0]), LayerScope::Project, has_own_name),
        ];
        let free = slots.into_iter().filter(|(path, _, is_free)| *is_free && !path.exists());
        stack.slots = free.map(|(path, scope, _)| Slot { path, scope, opening: String::new() }).collect();
        add_first_name(&mut stack, global, &Load::Always);
        add_first_name(&mut stack, in_project, &Load::Always);
        add_listed(&mut stack, place, &folders, probe);
        if place.in_full {
            for folder in probe.subfolders_with(place.folder, &NAMES) {
                let sources =
                    NAMES.iter().filter_map(|name| Some((probe.read(&folder.join(name))?, Some(&*folder))));
                let load = Load::Conditional(format!("when a file in {} is read", place.name_below(&folder)));
                add_first_name(&mut stack, sources.collect(), &load);
            }
            add_skills(&mut stack, place, &folders, probe);
        }
        stack.total.used = stack.sent_chars();
        stack
    }

    fn skill_home(&self, place: &LoadContext<'_>, owner: Option<&Path>) -> Option<PathBuf> {
        Some(place.agent_folder(&PROFILE, owner).join("skills"))
    }

    fn other_skill_homes(&self, place: &LoadContext<'_>, owner: Option<&Path>) -> Vec<PathBuf> {
        [OTHER.folder, SHARED_FOLDER]
            .map(|name| owner.unwrap_or(place.user_home).join(name).join("skills"))
            .into()
    }

    fn settings_files(&self, place: &LoadContext<'_>) -> Vec<PathBuf> {
        settings::files_for(&place.agent_folder(&PROFILE, None), None, place.folder)
    }

    fn reload_timing(&self, _: LayerScope, _: bool) -> &'static str {
        "with the next turn"
    }

    fn skill_uses(&self, record: &Object<'_>) -> Vec<(String, String)> {
        let part = record.object("data").object("part");
        let state = part.object("state");
        let is_use = part.str("tool") == "skill" && state.str("status") == "completed";
        Vec::from_iter(part.string("callID").zip(state.object("input").string("name")).filter(|_| is_use))
    }
}

/// Adds files, each with its owner. Only those with the same name as the first one load.
fn add_first_name(stack: &mut Stack, sources: Vec<(FileText, Option<&Path>)>, load: &Load) {
    let Some(first) = sources.first().map(|(source, _)| source.clone()) else { return };
    let name = name_of(&first.path);
    for (source, owner) in sources {
        let scope = if owner.is_some() { LayerScope::Project } else { LayerScope::User };
        if source.path.ends_with(&name) {
            stack.files.push(Layer::whole(source, scope, load.clone(), owner));
        } else if stack.layer(&source.real).is_none() {
            let message =
                format!("OpenCode skips it because of an empty {name}; fill that file, or remove it");
            let is_blank = first.content().trim().is_empty();
            stack
                .warnings
                .extend(is_blank.then(|| Warning::new(WarningCode::Shadowed, &source.path, None, message)));
            stack.files.push(Layer::whole(
                source,
                scope,
                Load::Shadowed(format!("skipped because of {name}")),
                owner,
            ));
        }
    }
}

/// Adds the files in the setting `instructions`. ostler opens no connection, so a URL there is left out.
fn add_listed(stack: &mut Stack, place: &LoadContext<'_>, folders: &[&Path], probe: &mut Probe) {
    let settings =
        OpenCode.settings_files(place).iter().map(|file| jsonc::parse(&probe.settings(file))).collect_vec();
    let patterns = settings
        .iter()
        .filter_map(|own| own["instructions"].as_array())
        .flatten()
        .filter_map(|one| one.as_str());
    for pattern in patterns.filter(|pattern| !pattern.contains("://")) {
        let at_home = pattern.strip_prefix("~/").map(|rest| place.user_home.join(rest));
        for folder in folders {
            let whole = tidy(&folder.join(at_home.as_deref().unwrap_or(pattern.as_ref())));
            let owner = Some(*folder).filter(|folder| whole.starts_with(folder));
            let scope = if owner.is_some() { LayerScope::Project } else { LayerScope::User };
            for path in matches(&whole, probe) {
                let source =
                    probe.read(&path).filter(|_| stack.loading().all(|known| known.source.path != path));
                stack.files.extend(source.map(|source| Layer::whole(source, scope, Load::Always, owner)));
            }
        }
    }
}

fn matches(pattern: &Path, probe: &mut Probe) -> Vec<PathBuf> {
    let text = pattern.to_string_lossy();
    let base: PathBuf =
        pattern.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '{', '['])).collect();
    let glob = GlobBuilder::new(&text).literal_separator(true).build().and_then(|glob| GlobSet::new([glob]));
    let Some(matcher) = glob.ok().filter(|_| base != pattern) else { return vec![pattern.to_owned()] };
    let depth = if text.contains("**") { DEPTH } else { pattern.iter().count() - base.iter().count() - 1 };
    let enters = |folder: &Path| !matches!(&*name_of(folder), ".git" | "node_modules");
    probe.walk(&base, depth, &enters).into_iter().filter(|path| matcher.is_match(path)).sorted().collect()
}

fn add_skills(stack: &mut Stack, place: &LoadContext<'_>, folders: &[&Path], probe: &mut Probe) {
    let roots_of = |owner: Option<&Path>| {
        let own = PROFILE.skill_folders.iter().map(|name| place.agent_folder(&PROFILE, owner).join(name));
        let at_home = owner.is_none().then(|| place.user_home.join(PROFILE.folder).join("skills"));
        OpenCode.other_skill_homes(place, owner).into_iter().chain(own).chain(at_home).collect_vec()
    };
    let personal = roots_of(None);
    let of_project =
        folders.iter().flat_map(|folder| roots_of(Some(folder))).filter(|root| !personal.contains(root));
    let of_user =
        personal.iter().filter(|_| place.with_personal_skills).map(|root| (root.clone(), LayerScope::User));
    for (root, scope) in of_user.chain(of_project.map(|root| (root, LayerScope::Project))) {
        let paths = probe.walk(&root, DEPTH, &|folder| !folder.ends_with(".git")).into_iter().sorted();
        for path in paths.filter(|path| skills::folder_of(path).is_some()) {
            let Some(mut skill) = skill_listing::read(stack, &path, scope, Load::Always, probe) else {
                continue;
            };
            let rival = stack.skills.iter().find(|other| other.name == skill.name && other.listed > 0);
            if let Some(rival) = rival.filter(|_| skill.listed > 0) {
                let other = tilde(&rival.source.path, place.user_home);
                // ostler's own skill is in several folders, and says the same in each.
                if !rival.source.content().starts_with(skill.source.content())
                    && !skill.source.content().starts_with(rival.source.content())
                {
                    let message =
                        format!("{other} has the same name, and OpenCode picks one by chance; rename one");
                    stack.warnings.push(Warning::new(WarningCode::Shadowed, &path, None, message));
                }
                (skill.load, skill.listed) =
                    (Load::Conditional(format!("by chance, in place of {other}")), 0);
            }
            skill_listing::add(stack, skill);
        }
    }
}
