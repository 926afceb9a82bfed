//! Tests of deleting, renaming, disabling and browsing skills.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use ostler::instructions::changeset::Changeset;
use ostler::instructions::skills::installation::Installation;
use serde_json::json;

use super::{FILE, instructions, list, project};
use crate::support::dashboard::TestDashboard;
use crate::support::rng::Rng;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

const FOLDER: &str = ".claude/skills/lint";
const LINK: &str = ".agents/skills/lint";

fn header(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Some help.\n---\n")
}

/// The mode and the content of everything that the tests put in the home.
fn disk(env: &TestEnv) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut pending =
        Vec::from([".claude", ".agents", ".codex", "dotfiles", FILE].map(|top| env.home.join(top)));
    let mut found = BTreeMap::new();
    while let Some(path) = pending.pop() {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        if metadata.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        }
        let target = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
        let content = target.or_else(|_| fs::read(&path)).unwrap_or_default();
        found.insert(path, (metadata.permissions().mode(), content));
    }
    found
}

/// Writes a skill with files of every kind into `folder`.
fn write_skill(env: &TestEnv, folder: &str) {
    let text = format!("{}Run ~/.claude/skills/lint/bin/run.sh\n", header("lint")).replace('\n', "\r\n");
    let files: [(&str, &[u8], u32); 5] = [
        ("SKILL.md", text.as_bytes(), 0o600),
        ("bin/run.sh", b"cd ~/.claude/skills/lint # the lint skill\n", 0o755),
        ("bin/logo.png", b"\x89PNG\xff\0", 0o444),
        ("notes/deep/rules.md", b"# Rules\n", 0o640),
        (".hidden", b"", 0o644),
    ];
    for (name, content, mode) in files {
        let path = env.write(format!("{folder}/{name}"), content);
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }
    let folder = env.home.join(folder);
    fs::create_dir(folder.join("empty")).unwrap();
    fs::set_permissions(folder.join("bin"), Permissions::from_mode(0o700)).unwrap();
    symlink("notes/deep/rules.md", folder.join("near.md")).unwrap();
    symlink(folder.join("notes"), folder.join("far")).unwrap();
    symlink("nowhere", folder.join("broken")).unwrap();
}

/// A personal skill of Claude Code, with a link for Codex.
fn shared() -> TestEnv {
    let env = project("See the `lint` skill. Run `lint` often.\n");
    write_skill(&env, FOLDER);
    fs::create_dir_all(env.home.join(".agents/skills")).unwrap();
    symlink("../../.claude/skills/lint", env.home.join(LINK)).unwrap();
    env
}

fn skill(env: &TestEnv, words: &str) -> String {
    env.ok(&["instructions", "skill"].into_iter().chain(words.split(' ')).collect::<Vec<_>>())
}

fn refusal(env: &TestEnv, words: &str) -> String {
    let before = disk(env);
    let error =
        env.refused(&["instructions", "skill"].into_iter().chain(words.split(' ')).collect::<Vec<_>>());
    assert_eq!(disk(env), before);
    error
}

#[track_caller]
fn assert_listed(env: &TestEnv, name: &str, load: &str) {
    for agent in ["claude", "codex"] {
        assert_json_includes(&list(env, "src/app", agent)["skills"], json!([{"name": name, "load": load}]));
    }
}

fn exists(env: &TestEnv, path: &str) -> bool {
    env.home.join(path).symlink_metadata().is_ok()
}

#[test]
fn deleting_takes_the_links_along_and_undo_restores_every_byte_and_mode() {
    let env = shared();
    let before = disk(&env);
    assert_has(
        &skill(&env, &format!("delete {LINK} --dry-run")),
        "delete ~/.claude/skills/lint/bin/logo.png",
    );
    assert_eq!(disk(&env), before);
    skill(&env, &format!("delete {LINK}"));
    assert!(!exists(&env, FOLDER) && !exists(&env, LINK));
    env.ok(&["instructions", "undo", &format!("{FOLDER}/SKILL.md")]);
    assert_eq!(disk(&env), before);
}

#[test]
fn deleting_a_linked_skill_leaves_what_it_points_to() {
    let env = project("");
    write_skill(&env, "dotfiles/lint");
    [FOLDER, LINK, ".codex/skills/other-name"].iter().for_each(|link| env.link(link, "dotfiles/lint"));
    assert_has(
        &skill(&env, &format!("delete {FOLDER}/")),
        "Only the links are deleted. ~/dotfiles/lint stays.",
    );
    assert!([FOLDER, LINK, ".codex/skills/other-name"].iter().all(|link| !exists(&env, link)));
    assert!(exists(&env, "dotfiles/lint/SKILL.md"));
}

#[test]
fn renaming_changes_the_folder_the_frontmatter_the_links_and_the_pointers() {
    let env = shared();
    env.claude("app");
    let report = skill(&env, &format!("rename {FOLDER} tidy"));
    assert_has(&report, "~/src/app/CLAUDE.md:1 still mentions lint.");
    assert_listed(&env, "tidy", "always");
    assert!(!exists(&env, FOLDER) && !exists(&env, LINK));
    let wanted = format!("{}Run ~/.claude/skills/tidy/bin/run.sh\n", header("tidy")).replace('\n', "\r\n");
    assert_eq!(env.read(".agents/skills/tidy/SKILL.md"), wanted);
    assert_eq!(env.read(".agents/skills/tidy/bin/run.sh"), "cd ~/.claude/skills/tidy # the lint skill\n");
    assert_eq!(env.read(".agents/skills/tidy/far/deep/rules.md"), "# Rules\n");
    assert_eq!(env.read(FILE), "See the `tidy` skill. Run `lint` often.\n");
    let mode = |path| disk(&env)[&env.home.join(".claude/skills/tidy").join(path)].0 & 0o777;
    assert_eq!(["SKILL.md", "bin", "bin/run.sh"].map(mode), [0o600, 0o700, 0o755]);
}

#[test]
fn a_name_that_differs_from_the_folder_is_a_hint_that_renaming_removes() {
    let env = project("");
    env.write("src/app/.claude/skills/lint/SKILL.md", header("Linter"));
    let warnings = || list(&env, "src/app", "claude")["warnings"].clone();
    assert_json_includes(&warnings(), json!([{"code": "name_mismatch", "line": 2, "hint": true}]));
    assert_has(&skill(&env, "rename src/app/.claude/skills/lint lint"), "If you commit the change");
    assert_eq!(warnings(), json!([]));
    assert_has(&refusal(&env, "rename src/app/.claude/skills/lint lint"), "already has the name");
}

#[test]
fn a_disabled_skill_stays_in_the_list_and_can_be_enabled() {
    let env = shared();
    let before = disk(&env);
    skill(&env, &format!("disable {FOLDER}/SKILL.md"));
    assert_listed(&env, "lint", "shadowed");
    assert_json_includes(
        &list(&env, "src/app", "codex")["skills"],
        json!([{"reason": "disabled", "listed": 0}]),
    );
    assert_has(&refusal(&env, &format!("disable {FOLDER}")), "already disabled");
    skill(&env, &format!("enable {LINK}/SKILL.md"));
    assert_eq!(disk(&env), before);
    assert_has(&refusal(&env, &format!("enable {FOLDER}")), "is not disabled");
}

#[test]
fn disabling_a_personal_skill_lets_the_projects_namesake_load() {
    let env = shared();
    env.write("src/app/.claude/skills/lint/SKILL.md", header("lint"));
    skill(&env, &format!("disable {FOLDER}"));
    assert_json_includes(
        &list(&env, "src/app", "claude")["skills"],
        json!([{"load": "shadowed"}, {"load": "always"}]),
    );
}

#[test]
fn a_command_is_one_file() {
    let env = project("");
    env.write(".claude/commands/ship.md", "Ship it.\n");
    env.write(".claude/commands/other.md", "Stay.\n");
    skill(&env, "disable .claude/commands/ship.md");
    skill(&env, "rename .claude/commands/ship.md send");
    let skills = list(&env, "src/app", "claude")["skills"].clone();
    assert_json_includes(&skills, json!([{"name": "other"}, {"name": "send", "reason": "disabled"}]));
    skill(&env, "delete .claude/commands/send.md");
    assert_json_includes(&list(&env, "src/app", "claude")["skills"], json!([{"name": "other"}]));
}

#[test]
fn what_is_not_the_users_skill_is_refused_with_the_reason() {
    let env = shared();
    env.write(".claude/skills/tool/SKILL.md", header("tool"));
    env.write(".claude/skills/tool/.claude-plugin/plugin.json", "{}");
    env.write(".codex/skills/.system/built-in/SKILL.md", header("built-in"));
    env.write("dotfiles/loose/SKILL.md", header("loose"));
    env.write(".agents/skills/taken/notes.txt", "");
    for (words, reason) in [
        ("delete .claude/skills/tool", "belongs to a plugin"),
        ("disable .codex/skills/.system/built-in", "comes with the agent"),
        ("delete dotfiles/loose", "no agent lists"),
        ("delete src/app/CLAUDE.md", "no agent lists"),
        ("delete .claude/skills", "there is no skill at"),
        ("rename .claude/skills/lint ../up", "not a valid name"),
        ("rename .claude/skills/lint built-in", "is taken by"),
        ("rename .claude/skills/lint taken", "is taken by"),
    ] {
        assert_has(&refusal(&env, words), reason);
    }
}

#[test]
fn in_any_layout_every_agent_sees_each_change_and_undo_takes_all_of_them_back() {
    let rng = &mut Rng(1);
    for layout in 0..4 {
        let env = project("");
        let own = if layout == 0 { FOLDER } else { "dotfiles/skills/lint" };
        write_skill(&env, own);
        match layout {
            0 => env.link(&format!("{LINK}/SKILL.md"), &format!("{FOLDER}/SKILL.md")),
            1 => [(FOLDER, own), (LINK, FOLDER)].iter().for_each(|(link, target)| env.link(link, target)),
            2 => {
                [".claude/skills", ".agents/skills"].iter().for_each(|link| env.link(link, "dotfiles/skills"))
            }
            _ => [(FOLDER, own), (".agents/skills/set", "dotfiles/skills")]
                .iter()
                .for_each(|(link, to)| env.link(link, to)),
        }
        let (mut states, mut name, mut is_on) = (vec![disk(&env)], "lint".to_owned(), true);
        for step in 0..4 {
            let path = format!(".claude/skills/{name}");
            if rng.below(2) == 0 {
                name = format!("name-{step}");
                skill(&env, &format!("rename {path} {name}"));
            } else {
                is_on ^= true;
                skill(&env, &format!("{} {path}", if is_on { "enable" } else { "disable" }));
            }
            assert_listed(&env, &name, if is_on { "always" } else { "shadowed" });
            states.push(disk(&env));
        }
        skill(&env, &format!("delete .claude/skills/{name}"));
        assert_eq!(list(&env, "src/app", "codex")["skills"], json!([]), "{layout}");
        while let Some(state) = states.pop() {
            env.ok(&["instructions", "undo"]);
            assert_eq!(disk(&env), state, "{layout}");
        }
    }
}

#[test]
fn a_change_that_stops_after_any_step_is_rolled_back() {
    let env = shared();
    let (before, file) = (disk(&env), env.home.join(FOLDER).join("SKILL.md"));
    let installation = Installation::find(&file, &[&file], &[env.home.join(".agents/skills")]);
    let [mut deletion, mut renaming] = ["Delete", "Rename"].map(Changeset::new);
    installation.delete(&mut deletion).unwrap();
    let edits = [(file.clone(), (env.read(&file), header("tidy")))];
    installation.rename(&mut renaming, "tidy", edits.into()).unwrap();
    for changeset in [deletion, renaming] {
        for done in 1..changeset.steps.len() {
            Changeset { steps: changeset.steps[..done].to_vec(), ..changeset.clone() }.apply().unwrap();
            changeset.roll_back();
            assert_eq!(disk(&env), before, "{} after {done} steps", changeset.label);
        }
    }
}

/// Opens the screen with the cursor on the last skill.
fn on_skill(env: &TestEnv) -> TestDashboard {
    let mut dashboard = instructions(env);
    dashboard.press("G");
    dashboard
}

#[test]
fn each_key_previews_its_change_and_u_takes_it_back() {
    let env = shared();
    let (mut dashboard, before) = (on_skill(&env), disk(&env));
    assert_has(&dashboard.press("d").text(), "Delete the skill lint");
    dashboard.press("esc");
    assert_eq!(disk(&env), before);
    assert_has(&dashboard.press("x y").text(), "disabled");
    assert_has(&dashboard.press("G x").text(), "Enable the skill lint");
    dashboard.press("y G r ctrl-u a enter y G d y");
    assert!(!exists(&env, FOLDER) && !exists(&env, ".claude/skills/a"));
    dashboard.press("u u u u");
    assert_eq!(disk(&env), before);
    assert_has(&dashboard.press("g x").text(), "That works on a skill");
}

#[test]
fn a_skill_with_unsaved_text_is_not_moved_from_under_it() {
    let env = shared();
    assert_has(&on_skill(&env).press("e z esc x").text(), "has unsaved text");
}

#[test]
fn supporting_files_are_listed_edited_and_undone() {
    let env = shared();
    let mut dashboard = on_skill(&env);
    assert_has(&dashboard.press("f").text(), "notes/deep/rules.md");
    assert_has(&dashboard.click("bin/logo.png").text(), "not text");
    assert_has(&dashboard.click("bin/run.sh").press("enter ctrl-q").text(), "only Markdown");
    assert_has(&dashboard.press("# space ctrl-s esc").text(), "# cd ~/.claude");
    assert!(env.read(Path::new(FOLDER).join("bin/run.sh")).starts_with("# cd"));
    assert_lacks(&dashboard.press("u").text(), "# cd ~/.claude");
    assert!(env.read(Path::new(FOLDER).join("bin/run.sh")).starts_with("cd"));
}

#[test]
fn skills_sort_by_size_and_by_use() {
    let env = project("");
    for (name, size) in [("aaa", 1), ("bbb", 900), ("ccc", 40)] {
        env.write(format!(".claude/skills/{name}/SKILL.md"), header(name) + &"x".repeat(size));
    }
    let mut session = env.claude("app");
    for name in ["bbb", "aaa", "bbb"] {
        session.call("Skill", json!({"skill": name})).unwrap();
    }
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    dashboard.press("i").refresh();
    for wanted in [["bbb", "ccc", "aaa"], ["ccc", "aaa", "bbb"], ["aaa", "bbb", "ccc"]] {
        let text = dashboard.press("o").text();
        assert!(wanted.map(|name| text.find(name).unwrap()).is_sorted(), "{text}");
    }
}

#[test]
fn renaming_rewrites_only_paths_to_the_skill_and_pointer_lines_and_lists_the_rest() {
    let others = "Edit src/commands/deploy.ts and .claude/skills/deploy.ts.\n\
        The command posts to `/deploy` on the server.\n\
        Read lib/skills/deploy/a.md and ~/.claude/skills/deploy/SKILL.md.\n";
    let pointers = "See the `deploy` skill.\nShipping: load the [`deploy` skill](.agents/skills/deploy/SKILL.md).\n\
        Run $CLAUDE_PROJECT_DIR/.claude/skills/deploy/run.ts in ~/src/app/.claude/skills/deploy.\n";
    let env = project(format!("{others}{pointers}"));
    let import = "import '../../../src/commands/deploy';\n";
    env.write("src/app/lib/skills/deploy/a.md", "");
    env.write("src/app/.claude/skills/deploy/SKILL.md", header("deploy"));
    env.write("src/app/.claude/skills/deploy/run.ts", format!("{import}read('.claude/skills/deploy/x');\n"));
    env.write("src/app/.claude/skills/other/SKILL.md", header("other") + "[a](../deploy/SKILL.md)\n");
    env.link("src/app/.agents/skills/deploy", "src/app/.claude/skills/deploy");
    let report = skill(&env, "rename src/app/.claude/skills/deploy push");
    assert_eq!(env.read(FILE), format!("{others}{}", pointers.replace("deploy", "push")));
    assert_eq!(
        env.read("src/app/.claude/skills/push/run.ts"),
        format!("{import}read('.claude/skills/push/x');\n")
    );
    assert_has(&env.read("src/app/.claude/skills/other/SKILL.md"), "../push/SKILL.md");
    assert_has(&report, "CLAUDE.md:1 still mentions deploy. More lines: 2, 3.");
    assert_has(&report, "run.ts:1 still mentions deploy.");
}

#[test]
fn renaming_says_which_hooks_and_permission_rules_stop_applying() {
    let env = shared();
    env.claude("app");
    let settings = r#"{"permissions": {"deny": ["Skill(lint)", "Skill(*)", "Skill(linter)"], "ask": ["Skill(li*)"]},
        "hooks": {"Stop": [{"hooks": [{"command": "~/.claude/skills/lint/bin/run.sh"}]}]}}"#;
    env.write("src/app/.claude/settings.json", settings);
    env.write(".codex/config.toml", "[[skills.config]]\nname = \"lint\"\nenabled = true\n");
    let report = skill(&env, &format!("rename {FOLDER} tidy"));
    assert_has(&report, "The deny rule Skill(lint) in ~/src/app/.claude/settings.json stops applying");
    assert_has(&report, "The ask rule Skill(li*)");
    assert_eq!(report.matches("loosens your permissions").count(), 2, "{report}");
    assert_has(&report, "settings.json:2 still mentions lint. A hook or setting");
    assert_has(&report, "config.toml:2 still mentions lint. A hook or setting");
    assert_eq!(env.read("src/app/.claude/settings.json"), settings);
}
