//! Checks the source against the table of modules in `docs/architecture.md`, and the rules below that table.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ostler::agents::Agent;
use ostler::terminals;
use regex::Regex;

const PAGE: &str = include_str!("../docs/architecture.md");

/// The one import against the table. The registry defines `Agent`, of which the domain reads only constants.
const AGENT_IMPORT: &str = "pub use crate::agents::Agent;";

/// Where agents and terminals may be named outside their folders.
const MAY_NAME: [&str; 3] = ["agents/mod.rs", "terminals/mod.rs", "demo"];

/// The other uses of such a name, each with its file and its reason.
const NAMED_BY_OTHERS: [(&str, &str, &str); 7] = [
    ("agents/opencode/reviewer.rs", "OPENCODE_DISABLE_CLAUDE_CODE", "OpenCode reads this variable"),
    ("agents/opencode/instructions.rs", "claude::PROFILE", "OpenCode reads Claude Code's files too"),
    ("report/sessions.rs", "tmux:", "scripts read this JSON field"),
    ("agents/claude/registry.rs", "\"tmux\"", "Claude Code writes this field"),
    ("agents/claude/flags.rs", "--tmux", "Claude Code has this option"),
    ("agents/claude/flags.rs", "CLAUDE_CODE_TMUX_TRUECOLOR", "Claude Code reads this variable"),
    ("terminals/tmux/wrapper.rs", "xterm-kitty", "tmux needs an override for this terminal type"),
];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Maps each module to the modules that it may use.
fn rules() -> BTreeMap<&'static str, BTreeSet<&'static str>> {
    let rule = |line: &'static str| {
        let (module, rest) = line.strip_prefix("| `")?.split_once("/` |")?;
        let allowed = rest.trim_end_matches('|').rsplit('|').next()?;
        Some((module, allowed.split(',').map(str::trim).chain([module]).collect()))
    };
    PAGE.lines().filter_map(rule).collect()
}

/// Returns the path and text of each Rust file at or below `path`, without its comments and unit tests.
fn files(path: &Path) -> Vec<(PathBuf, String)> {
    // Literals are matched too, because they may contain `//`.
    static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r##"(?s)(r#".*?"#|\br"[^"]*"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])')|//[^\n]*"##).unwrap()
    });
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) if path.extension() != Some("rs".as_ref()) => Vec::new(),
        Err(_) => {
            let text = fs::read_to_string(path).unwrap();
            let code = TOKENS.replace_all(text.split("#[cfg(test)]\nmod tests").next().unwrap(), "$1");
            vec![(path.to_owned(), code.into_owned())]
        }
    }
}

#[test]
fn the_page_lists_every_module() {
    let folders = fs::read_dir(source()).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    let names: BTreeSet<String> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    assert_eq!(names, rules().into_keys().map(str::to_owned).collect());
}

#[test]
fn modules_use_only_what_the_page_allows() {
    for (module, allowed) in rules() {
        for (path, text) in files(&source().join(module)) {
            let text =
                if path.ends_with("domain/identity.rs") { text.replace(AGENT_IMPORT, "") } else { text };
            for after in text.split("crate::").skip(1) {
                let used = after.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                assert!(allowed.contains(used), "{} uses crate::{used}", path.display());
            }
            let depth =
                path.strip_prefix(source()).unwrap().iter().count() - usize::from(path.ends_with("mod.rs"));
            assert!(!text.contains(&"super::".repeat(depth)), "{} climbs out of {module}", path.display());
        }
    }
}

#[test]
fn the_pure_modules_touch_no_file_clock_or_environment() {
    for (path, text) in ["domain", "text"].iter().flat_map(|module| files(&source().join(module))) {
        for impure in
            ["std::fs", "std::io", "std::env", "std::process", "std::net", "::now()", ".exists()", "println!"]
        {
            assert!(!text.contains(impure), "{} has {impure}", path.display());
        }
    }
}

#[test]
fn only_system_has_code_for_one_operating_system() {
    for (path, text) in rules()
        .into_keys()
        .filter(|module| *module != "system")
        .flat_map(|module| files(&source().join(module)))
    {
        for sign in ["target_os", "\"/proc", "std::os::linux"] {
            assert!(!text.contains(sign), "{} has {sign}", path.display());
        }
    }
}

#[test]
fn an_agent_or_a_terminal_is_named_only_in_its_folder_and_its_registry() {
    let agents = Agent::ALL.map(|agent| ("agents", agent.name()));
    let names = [&agents[..], &terminals::ALL.map(|terminal| ("terminals", terminal.name()))].concat();
    let mut faults = Vec::new();
    for (path, mut text) in files(&source()) {
        let path = path.strip_prefix(source()).unwrap();
        for (_, name, reason) in NAMED_BY_OTHERS.into_iter().filter(|(file, ..)| path == Path::new(file)) {
            assert!(text.contains(name), "{} no longer needs the exception that {reason}", path.display());
            text = text.replacen(name, "", 1);
        }
        for (module, name) in &names {
            let own = format!("{module}/{name}");
            if !MAY_NAME.into_iter().chain([&*own]).any(|allowed| path.starts_with(allowed)) {
                let lines = text.lines().filter(|line| line.to_lowercase().contains(name));
                faults.extend(lines.map(|line| format!("{} names {name}: {}", path.display(), line.trim())));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Maps each file or folder directly in `layer` to the names in `layer` that it imports.
fn imports(layer: &str) -> BTreeMap<String, BTreeSet<String>> {
    let (root, mut imports) = (source().join(layer), BTreeMap::<_, BTreeSet<_>>::new());
    let paths = Regex::new(&format!(r"(crate::{layer}::|(?:super::)+)(\w+|\{{[^;]*)")).unwrap();
    for (path, text) in files(&root) {
        let inside = path.strip_prefix(&root).unwrap().with_extension("");
        let to_root = "super::".repeat(inside.iter().count() - usize::from(inside.ends_with("mod")));
        let used = imports.entry(inside.iter().next().unwrap().to_str().unwrap().to_owned()).or_default();
        for found in
            paths.captures_iter(&text).filter(|found| found[1].starts_with("crate") || found[1] == to_root)
        {
            let items = found[2].split(',').map(|item| item.trim_matches(['{', '}', ' ', '\n']));
            used.extend(items.map(|item| item.split([':', ' ']).next().unwrap().to_owned()));
        }
    }
    imports
}

#[test]
fn features_do_not_import_each_other_even_through_others() {
    for layer in ["domain", "engine", "tui"] {
        let mut left = imports(layer);
        // These files hold the features together, so every feature uses them and they use every feature.
        left.retain(|name, _| name != "mod" && !(layer == "tui" && ["app", "layer"].contains(&&**name)));
        // A feature that imports none of those left, or that none of them imports, is in no cycle.
        while let Some(free) = left.keys().find(|one| {
            let others = || left.iter().filter(|(other, _)| other != one);
            others().all(|(other, _)| !left[*one].contains(other))
                || others().all(|(_, used)| !used.contains(*one))
        }) {
            left.remove(&free.clone());
        }
        let edges = left.iter().flat_map(|(one, used)| {
            used.iter()
                .filter(|other| left.contains_key(*other))
                .map(move |other| format!("{one} -> {other}"))
        });
        assert!(left.is_empty(), "{layer}/ has a cycle among: {}", Vec::from_iter(edges).join(", "));
    }
}
