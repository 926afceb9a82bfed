//! Lists the instruction files and skills that Gemini CLI loads, in the order in which it loads them.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value;

use super::{Gemini, PROFILE, WINDOW, chats, imports};
use crate::agents::json::{Json, Object};
use crate::agents::{InstructionLoader, LoadContext, jsonc, skill_listing};
use crate::domain::identity::Agent;
use crate::instructions::changeset::real;
use crate::instructions::skills;
use crate::instructions::stack::{Layer, LayerScope, Load, Slot, Stack};
use crate::instructions::subfolders::SHARED_FOLDER;
use crate::instructions::tracked_reads::Probe;
use crate::text::units::tilde;

const UNTRUSTED: &str = "the folder is marked untrusted";

impl InstructionLoader for Gemini {
    fn stack(&self, place: &LoadContext<'_>, probe: &mut Probe) -> Stack {
        let mut stack = place.empty_stack(Agent::Gemini, WINDOW);
        let is_trusted = is_trusted(place, probe);
        let files = self.settings_files(place);
        let settings = files
            .iter()
            .take(1 + usize::from(is_trusted))
            .map(|file| jsonc::parse(&probe.settings(file)))
            .collect_vec();
        let listed = settings
            .iter()
            .rev()
            .map(|own| texts(&own["context"]["fileName"]))
            .find(|names| !names.is_empty());
        let names =
            listed.unwrap_or_default().into_iter().chain([PROFILE.instruction_file]).unique().collect_vec();
        let in_project = |load| if is_trusted { load } else { Load::Shadowed(UNTRUSTED.to_owned()) };
        let extensions = probe.entries(&place.home.join("extensions")).into_iter().sorted().collect_vec();

        let mut wanted = names
            .iter()
            .map(|name| (place.home.join(name), LayerScope::User, Load::Always, None))
            .collect_vec();
        let project =
            chats::project(place.home, &probe.settings(&place.home.join("projects.json")), place.folder);
        let memory = project.map(|project| project.join("memory/MEMORY.md"));
        wanted.extend(
            memory.map(|path| (path, LayerScope::Memory, Load::Always, Some(place.folder.to_owned()))),
        );
        for extension in &extensions {
            let manifest = jsonc::parse(&probe.settings(&extension.join("gemini-extension.json")));
            let own = Some(texts(&manifest["contextFileName"])).filter(|own| !own.is_empty());
            let own =
                own.unwrap_or(vec![PROFILE.instruction_file]).into_iter().filter(|_| manifest.is_object());
            wanted.extend(own.map(|name| (extension.join(name), LayerScope::Plugin, Load::Always, None)));
        }
        let above = place.folders_from(|folder| folder.join(".git").exists()).unwrap_or(vec![place.folder]);
        let below = if place.in_full { probe.subfolders_with(place.folder, &names) } else { Vec::new() };
        let when_read =
            |folder: &Path| Load::Conditional(format!("when a file in {} is read", place.name_below(folder)));
        let folders = above
            .into_iter()
            .map(|folder| (folder, Load::Always))
            .chain(below.iter().map(|folder| (&**folder, when_read(folder))));
        for ((folder, load), name) in folders.cartesian_product(&names) {
            wanted.push((folder.join(name), LayerScope::Project, in_project(load), Some(folder.to_owned())));
        }
        for (path, scope, load, owner) in wanted {
            let is_new =
                |real: &Path| stack.files.iter().all(|known| known.depth > 0 || known.source.real != real);
            if let Some(source) = probe.read(&path).filter(|source| is_new(&source.real)) {
                imports::add(&mut stack, Layer::whole(source, scope, load, owner.as_deref()), probe);
            }
        }

        let slots = [(place.home, LayerScope::User), (place.folder, LayerScope::Project)];
        let slots =
            slots.map(|(folder, scope)| Slot { path: folder.join(names[0]), scope, opening: String::new() });
        stack.slots = slots.into_iter().filter(|slot| !slot.path.exists()).collect();
        stack.total.used = stack.sent_chars();
        if place.in_full {
            let disabled = settings.iter().flat_map(|own| texts(&own["skills"]["disabled"])).collect_vec();
            add_skills(&mut stack, place, &extensions, &in_project(Load::Always), &disabled, probe);
        }
        stack
    }

    /// A project's skills are found only in the folder in which the session starts.
    fn skill_home(&self, place: &LoadContext<'_>, owner: Option<&Path>) -> Option<PathBuf> {
        Some(place.agent_folder(&PROFILE, owner).join("skills"))
    }

    fn other_skill_homes(&self, place: &LoadContext<'_>, owner: Option<&Path>) -> Vec<PathBuf> {
        vec![owner.unwrap_or(place.user_home).join(SHARED_FOLDER).join("skills")]
    }

    fn imports_from_anywhere(&self) -> bool {
        false
    }

    fn settings_files(&self, place: &LoadContext<'_>) -> Vec<PathBuf> {
        [None, Some(place.folder)]
            .map(|owner| place.agent_folder(&PROFILE, owner).join("settings.json"))
            .into()
    }

    fn reload_timing(&self, scope: LayerScope, _: bool) -> &'static str {
        if scope == LayerScope::User { "after /memory reload" } else { "after a restart" }
    }

    fn skill_uses(&self, record: &Object<'_>) -> Vec<(String, String)> {
        let calls = record.get("toolCalls").items().map(Json::object);
        let uses =
            calls.filter(|call| call.str("name") == "activate_skill" && call.str("status") == "success");
        uses.filter_map(|call| call.string("id").zip(call.object("args").string("name"))).collect()
    }
}

/// A setting that is one text or a list of texts.
fn texts(setting: &Value) -> Vec<&str> {
    let all = setting.as_array().map_or(std::slice::from_ref(setting), Vec::as_slice);
    all.iter().filter_map(Value::as_str).filter(|text| !text.is_empty()).collect()
}

/// The nearest rule decides. Without one Gemini CLI asks the user, so the folder is assumed to be trusted.
fn is_trusted(place: &LoadContext<'_>, probe: &mut Probe) -> bool {
    let rules = jsonc::parse(&probe.settings(&place.home.join("trustedFolders.json")));
    let rules = rules.as_object().into_iter().flatten().map(|(folder, rule)| match real(Path::new(folder)) {
        folder if rule == "TRUST_PARENT" => (folder.with_file_name(""), rule),
        folder => (folder, rule),
    });
    let nearest = rules
        .filter(|(folder, _)| place.folder.starts_with(folder))
        .max_by_key(|(folder, _)| folder.iter().count());
    nearest.is_none_or(|(_, rule)| rule != "DO_NOT_TRUST")
}

fn add_skills(
    stack: &mut Stack,
    place: &LoadContext<'_>,
    extensions: &[PathBuf],
    in_project: &Load,
    disabled: &[&str],
    probe: &mut Probe,
) {
    let homes =
        |owner| Gemini.other_skill_homes(place, owner).into_iter().chain(Gemini.skill_home(place, owner));
    let of_user = homes(None).map(|root| (root, LayerScope::User, Load::Always));
    let of_extensions =
        extensions.iter().map(|folder| (folder.join("skills"), LayerScope::Plugin, Load::Always));
    let personal = of_user.chain(of_extensions).filter(|_| place.with_personal_skills);
    // The user's home can be a project too.
    let of_project = homes(Some(place.folder)).filter(|root| !homes(None).contains(root));
    // Of two skills with one name, the one that comes first here wins.
    for (root, scope, load) in
        of_project.map(|root| (root, LayerScope::Project, in_project.clone())).chain(personal)
    {
        for folder in probe.entries(&root).into_iter().sorted() {
            let Some(mut skill) =
                skill_listing::read(stack, &skills::file_in(&folder), scope, load.clone(), probe)
            else {
                continue;
            };
            let reason = match stack.skills.iter().find(|other| other.name == skill.name && other.listed > 0)
            {
                _ if disabled.contains(&&*skill.name) => Some("turned off in settings.json".to_owned()),
                winner => winner.map(|winner| {
                    format!("skipped because of {}", tilde(&winner.source.path, place.user_home))
                }),
            };
            if let Some(reason) = reason.filter(|_| skill.listed > 0) {
                (skill.load, skill.listed) = (Load::Shadowed(reason), 0);
            }
            skill_listing::add(stack, skill);
        }
    }
}
