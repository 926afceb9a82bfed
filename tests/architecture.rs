//! Checks the source against the table of module dependencies in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const PAGE: &str = include_str!("../docs/architecture.md");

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

/// Returns the path and text of each file below `folder`, without its unit tests.
fn files(folder: &Path) -> Vec<(PathBuf, String)> {
    let read = |path: PathBuf| match fs::read_to_string(&path) {
        Ok(text) => vec![(path, text.split("#[cfg(test)]").next().unwrap().to_owned())],
        Err(_) => files(&path),
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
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
