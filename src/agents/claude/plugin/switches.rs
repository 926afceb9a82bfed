//! Detects the settings, flags and environment variables that stop Claude Code from running ostler's hook.

use std::path::{Path, PathBuf};

use crate::agents::claude::settings::{self, flag, is_true};
use crate::agents::hook::{Switch, SwitchCache};
use crate::agents::json::{Json, Object};
use crate::system::files;
use crate::system::process::{self, StartInfo};

const PLUGIN_ID: &str = "ostler@skills-dir";
/// Where an administrator puts settings, on Linux and on macOS.
pub const POLICY_FOLDERS: [&str; 2] = ["etc/claude-code", "Library/Application Support/ClaudeCode"];
const FLAGS: [&str; 2] = ["--bare", "--safe-mode"];
const VARIABLES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

pub fn find(
    cache: &mut SwitchCache,
    home: &Path,
    system_root: &Path,
    project: Option<&Path>,
    pid: Option<u32>,
) -> Option<Switch> {
    let launch = pid.map(|pid| process::launch(pid, &VARIABLES)).unwrap_or_default();
    if let Some(name) = in_launch(&launch) {
        return Some(Switch { name, is_list: false, file: None });
    }
    let mut read = |file: PathBuf, is_policy: bool| {
        let load = |file: &Path| parse(&files::read_text(file).unwrap_or_default(), is_policy);
        (cache.entry(file.clone()).or_default().get(&file, load).clone(), Some(file))
    };
    // Later layers override earlier ones.
    let mut layers = Vec::from_iter(settings::files(home, project).into_iter().map(|file| read(file, false)));
    match flag(&launch, "--settings") {
        Some(inline) if settings::is_inline(inline) => layers.push((parse(inline, false), None)),
        Some(file) => layers.extend(project.map(|project| read(project.join(file), false))),
        None => {}
    }
    let policies = POLICY_FOLDERS.map(|folder| system_root.join(folder)).into_iter().flat_map(|folder| {
        let drop_ins = files::entries(&folder.join("managed-settings.d"));
        [folder.join("managed-settings.json")].into_iter().chain(drop_ins)
    });
    layers.extend(
        policies.filter(|file| file.extension() == Some("json".as_ref())).map(|file| read(file, true)),
    );
    let mut active = Vec::<Switch>::new();
    for (layer, file) in layers {
        for (name, turns_off) in layer {
            active.retain(|switch| switch.name != name);
            active.extend(turns_off.then(|| Switch {
                name,
                is_list: name == "enabledPlugins",
                file: file.clone(),
            }));
        }
    }
    active.pop()
}

fn in_launch(launch: &StartInfo) -> Option<&'static str> {
    let is_set = |name: &&str| launch.variable(name).is_some_and(is_true);
    let given = FLAGS.into_iter().find(|flag| launch.arguments.iter().any(|argument| argument == flag));
    given.or_else(|| VARIABLES.into_iter().find(is_set))
}

fn parse(text: &str, is_policy: bool) -> Vec<(&'static str, bool)> {
    let settings = Object::of(text);
    let lists_skills =
        |list: Json<'_>| list.items().any(|entry| entry.object().str("source") == "skills-dir");
    let list = |name| Some(settings.get(name)).filter(|list| list.exists());
    let mut layer = vec![
        // A `false` in a later layer does not turn hooks on again.
        ("disableAllHooks", settings.get("disableAllHooks").is_true().then_some(true)),
        ("enabledPlugins", settings.object("enabledPlugins").get(PLUGIN_ID).bool().map(|enabled| !enabled)),
    ];
    if is_policy {
        layer.extend([
            ("allowManagedHooksOnly", settings.get("allowManagedHooksOnly").bool()),
            ("strictKnownMarketplaces", list("strictKnownMarketplaces").map(|list| !lists_skills(list))),
            ("blockedMarketplaces", list("blockedMarketplaces").map(lists_skills)),
        ]);
    }
    layer.into_iter().filter_map(|(name, turns_off)| Some((name, turns_off?))).collect()
}
