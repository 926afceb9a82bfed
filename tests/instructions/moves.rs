//! Tests of moving text out of an instruction file.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use ostler::instructions::changeset::Changeset;
use ostler::store::instructions::ChangeStage;
use ostler::store::{Folder, Store};
use serde_json::json;

use super::{FILE, instructions, list, project};
use crate::support::awkward::skill;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

const SKILL: &str = "src/app/.claude/skills/moved/SKILL.md";
const TEXT: &str = "# App\n\n## Testing\n\n- Run all.\n\n```sh\n# Style\n```\n\n## Style\n\n简短。\n";

fn extraction<'a>(file: &'a str, section: &'a str) -> Vec<&'a str> {
    vec![
        "instructions",
        "extract",
        file,
        "--section",
        section,
        "--skill",
        "moved",
        "--description",
        "Use when: testing",
    ]
}

#[test]
fn a_file_as_people_save_it_moves_like_a_clean_one_and_keeps_its_form() {
    let forms: [fn(&str) -> String; 6] = [
        str::to_owned,
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', "\r"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().to_owned(),
        |text| text.replace("# App", "App\n===").replace("## Style", "Style\n-----"),
    ];
    for form in forms {
        let env = project(form(TEXT));
        env.ok(&extraction(FILE, "Testing"));
        assert_eq!(env.read(FILE), form("# App\n\n## Style\n\n简短。\n"));
        let wanted = "---\nname: moved\ndescription: \"Use when: testing\"\n---\n\n## Testing\n\n- Run all.\n\n```sh\n# Style\n```\n";
        assert_eq!(env.read(SKILL), wanted);
        assert_json_includes(
            &list(&env, "src/app", "claude"),
            json!({"skills": [{"name": "moved"}], "warnings": []}),
        );
        env.ok(&["instructions", "undo"]);
        assert_eq!(env.read(FILE), form(TEXT));
        assert!(!env.home.join("src/app/.claude").exists());
    }
}

#[test]
fn a_dry_run_shows_the_diff_and_the_saving_and_writes_nothing() {
    let env = project(TEXT);
    let printed = env.ok(&[extraction(FILE, "## Style"), vec!["--dry-run", "--pointer"]].concat());
    for part in ["-简短。", "+简短。", "+See the `moved` skill", "goes from 64 to"] {
        assert_has(&printed, part);
    }
    assert_eq!(env.read(FILE), TEXT);
    assert_has(&env.refused(&["instructions", "undo"]), "no change");
}

#[test]
fn a_shared_global_file_stays_a_link_and_both_agents_get_the_skill() {
    let env = TestEnv::new();
    let dotfiles = env.repository("dotfiles");
    let real = env.write("src/dotfiles/AGENTS.md", TEXT);
    fs::set_permissions(&real, Permissions::from_mode(0o600)).unwrap();
    env.link(".claude/CLAUDE.md", "src/dotfiles/AGENTS.md");
    env.link(".codex/AGENTS.md", "src/dotfiles/AGENTS.md");
    env.claude("app");
    let printed = env.ok(&extraction(dotfiles.join("AGENTS.md").to_str().unwrap(), "Testing"));
    assert_has(&printed, "leaves your dotfiles repository");
    assert_has(&printed, "The change reaches app (claude)");
    assert!(env.home.join(".claude/CLAUDE.md").is_symlink());
    for path in [real, env.home.join(".claude/skills/moved/SKILL.md")] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    for agent in ["claude", "codex"] {
        assert_json_includes(
            &list(&env, "src/app", agent)["skills"],
            json!([{"name": "moved", "scope": "user", "load": "always"}]),
        );
    }
}

#[test]
fn links_and_imports_still_lead_where_they_did() {
    let env = project(
        "## A\n\n[a](docs/a.md#top), [b][b], [c](#b), [web](https://example.com/x), `[d](d.md)` and @docs/a.md\n\n## B\n\n[b]: docs/b.md\n",
    );
    env.write("src/app/docs/a.md", "A.");
    env.ok(&extraction(FILE, "A"));
    let wanted = "[a](../../../docs/a.md#top), [b][b], [c](../../../CLAUDE.md#b), [web](https://example.com/x), `[d](d.md)` \
                  and @${CLAUDE_SKILL_DIR}/../../../docs/a.md\n\n[b]: ../../../docs/b.md\n";
    assert_has(&env.read(SKILL), wanted);
}

#[test]
fn the_preview_warns_of_private_text_going_into_git_and_of_a_long_skill() {
    let env = project("Rules.");
    env.write("src/app/CLAUDE.local.md", format!("## Keys\n\n{}", "word ".repeat(4_100)));
    let printed = env.ok(&[extraction("src/app/CLAUDE.local.md", "Keys"), vec!["--dry-run"]].concat());
    assert_has(&printed, "from a private file into one that git tracks");
    assert_has(&printed, "outlast a compaction");
    env.write(FILE, TEXT);
    assert_lacks(&env.ok(&extraction(FILE, "Style")), "private");
}

#[test]
fn a_move_that_cannot_be_right_is_refused_and_changes_nothing() {
    let text = "# A\n\n## Notes\n\nOne.\n\n# B\n\n## Notes\n\nTwo.\n\n# C\n\n${CLAUDE_X}y\n";
    let env = project(text);
    let refusal = |section| env.refused(&extraction(FILE, section));
    assert_has(&refusal("Notes"), r#"ambiguous; give one of "A > Notes", "B > Notes""#);
    assert_has(&refusal("Nothing"), "there are: A, B, C");
    assert_has(&refusal("C"), "has no escape for it");
    let taken = env.write(".claude/skills/moved/SKILL.md", skill("moved"));
    assert_has(&refusal("B > Notes"), "is taken by ~/.claude/skills/moved");
    fs::remove_dir_all(taken.parent().unwrap()).unwrap();
    fs::set_permissions(env.home.join(FILE), Permissions::from_mode(0o444)).unwrap();
    assert_has(&refusal("B > Notes"), "is read-only");
    assert_eq!(env.read(FILE), text);
    assert!(!env.home.join("src/app/.claude").exists());
}

#[test]
fn undo_goes_back_change_by_change_and_never_over_someone_elses() {
    let env = project(TEXT);
    env.ok(&extraction(FILE, "Testing"));
    env.ok(&[
        "instructions",
        "extract",
        FILE,
        "--section",
        "Style",
        "--skill",
        "style",
        "--description",
        "Style.",
    ]);
    env.ok(&["instructions", "undo"]);
    let skill = env.read(SKILL);
    env.write(SKILL, format!("{skill}An agent's line.\n"));
    assert_has(&env.refused(&["instructions", "undo"]), "SKILL.md has changed");
    assert_lacks(&env.read(FILE), "Testing");
    env.write(SKILL, skill);
    env.ok(&["instructions", "undo"]);
    assert_eq!(env.read(FILE), TEXT);
}

/// A file size limit simulates a full disk. The source file of the move is written last.
#[test]
fn a_write_that_fails_takes_back_those_before_it() {
    const LIMIT: &str = "OSTLER_TEST_FOLDER";
    if let Some(folder) = std::env::var_os(LIMIT).map(std::path::PathBuf::from) {
        let mut changeset = Changeset::new("Move");
        changeset.write(&folder.join("new/small.md"), None, "Small.".to_owned(), None);
        changeset.write(&folder.join("CLAUDE.md"), Some(TEXT), "large ".repeat(1_000), None);
        return assert_has(&format!("{:#}", changeset.apply().unwrap_err()), "CLAUDE.md: File too large");
    }
    let env = project(TEXT);
    let limited = "trap '' XFSZ; ulimit -f 1; exec \"$0\" a_write_that_fails";
    let ran = env
        .program("bash")
        .args(["-c", limited])
        .arg(std::env::current_exe().unwrap())
        .env(LIMIT, env.folder("app"))
        .output()
        .unwrap();
    assert_has(&String::from_utf8_lossy(&ran.stdout), "ok. 1 passed");
    assert_eq!(env.read(FILE), TEXT);
    assert_eq!(fs::read_dir(env.folder("app")).unwrap().count(), 2, "only .git and the file");
}

#[test]
fn a_change_that_was_cut_short_at_any_step_ends_up_whole_or_not_at_all() {
    for made in 0..=5 {
        let env = project(TEXT);
        let mut changeset = Changeset::new("Move");
        changeset.write(&env.home.join(SKILL), None, skill("moved"), None);
        changeset.write(&env.home.join(FILE), Some(TEXT), "Less.".to_owned(), None);
        let mut store = Store::open(&Folder(env.config().engine.state)).unwrap();
        store.begin_change(&json!(changeset).to_string(), chrono::Utc::now()).unwrap();
        Changeset { steps: changeset.steps[..made].to_vec(), ..changeset }.apply().unwrap();
        (made == 3).then(|| env.write(SKILL.replace("SKILL.md", ".ostler-draft-killed"), "Half a"));
        assert_eq!(
            list(&env, "src/app", "claude")["skills"].as_array().unwrap().len(),
            usize::from(made == 5)
        );
        assert_eq!(env.run(&["instructions", "undo"]).code, i32::from(made < 5));
        assert_eq!(env.read(FILE), TEXT);
        assert!(!env.home.join("src/app/.claude").exists(), "after {made} steps");
    }
}

#[test]
fn a_link_that_stays_follows_its_heading() {
    let env = project("[a](#testing) [b](#style)\n\n## Testing\n\n## Style\n");
    env.ok(&extraction(FILE, "Testing"));
    assert_has(&env.read(FILE), "[a](.claude/skills/moved/SKILL.md#testing) [b](#style)");
}

#[test]
fn a_change_that_cannot_be_taken_back_does_not_bar_those_to_other_files() {
    let env = project(TEXT);
    env.write("src/other/CLAUDE.md", TEXT);
    for file in [FILE, "src/other/CLAUDE.md"] {
        env.ok(&extraction(file, "Testing"));
    }
    env.write("src/other/CLAUDE.md", "Rewritten.");
    assert_has(&env.refused(&["instructions", "undo"]), "has changed");
    env.ok(&["instructions", "undo", FILE]);
    assert_eq!(env.read(FILE), TEXT);
}

#[test]
fn a_nested_file_keeps_both_its_readers_on_the_screen_as_with_extract() {
    let env = TestEnv::new();
    env.repository("app");
    let file = env.write("src/app/api/AGENTS.md", "## Moved\n\nText.\n");
    let has_both = || {
        for agent in ["claude", "codex"] {
            assert_json_includes(&list(&env, "src/app/api", agent)["skills"], json!([{"name": "moved"}]));
        }
    };
    env.ok(&extraction(file.to_str().unwrap(), "Moved"));
    has_both();
    env.ok(&["instructions", "undo"]);
    let mut dashboard = instructions(&env);
    assert_has(
        &dashboard.click("api/AGENTS.md").press("enter m").click("CLAUDE.local.md").text(),
        "Codex reads this text now",
    );
    dashboard.press("esc s enter").type_in("Rare.").press("enter y");
    has_both();
}

#[test]
fn a_rule_is_refused_if_one_of_its_patterns_matches_nothing() {
    let env = project(TEXT);
    env.write("src/app/.gitignore", "built\n");
    for file in ["lib/a.rs", "lib/deep/b.ts", "built/c.js"] {
        env.write(format!("src/app/{file}"), "");
    }
    let preview = |patterns: &str| {
        instructions(&env).press("enter m enter enter").type_in(patterns).press("enter").text()
    };
    for patterns in ["app/lib/**", "./lib/**", "lib/*.ts", "lib/** *.py", "lib/[a"] {
        assert_has(&preview(patterns), "matches no file");
    }
    assert_has(&preview("src/**"), "relative to ~/src/app");
    for (patterns, files) in
        [("lib/**", "2 files"), ("*.{rs,ts},built/**", "3 files"), ("/lib/deep", "1 file")]
    {
        assert_has(&preview(patterns), &format!("{files} today"));
    }
}

#[test]
fn every_section_that_moves_with_a_pointer_leaves_its_heading() {
    let env = project(
        (1..=6).map(|number| format!("## Part `{number}`\n\nText {number}.\n\n")).collect::<String>(),
    );
    instructions(&env)
        .press("enter space space space space space space s enter")
        .type_in("Rare.")
        .press("enter t y");
    let others: String =
        (2..=6).map(|number| format!("\n## Part `{number}`\n\nSee the `part-1` skill.\n")).collect();
    assert_eq!(
        env.read(FILE).trim_end(),
        format!("## Part `1`\n\nSee the `part-1` skill: Rare.\n{others}").trim_end()
    );
}

#[test]
fn paired_markers_move_together_or_stay_together() {
    let pairs = [
        ("<!-- BEGIN:tool v2 -->", "<!-- END:tool -->"),
        ("<!-- tool-start -->", "<!-- tool-end -->"),
        ("<!-- tool -->", "<!-- /tool -->"),
        ("<details>", "</details>"),
    ];
    for (open, close) in pairs {
        let text =
            |inner: &str| format!("## A\n\nOne.\n\n{open}\n\n## B\n\nTwo.\n\n{inner}{close}\n\n## D\n");
        for (inner, section, moves) in
            [("", "A", false), ("", "B", true), ("## C\n\n", "B", false), ("## C\n\n", "C", false)]
        {
            let env = project(text(inner));
            env.ok(&extraction(FILE, section));
            for marker in [open, close] {
                let found = [FILE, SKILL].map(|file| env.read(file).contains(marker));
                assert_eq!(found, [!moves, moves], "{marker} with {section}");
            }
        }
    }
}

#[test]
fn a_file_keeps_its_extended_attributes_through_a_move_and_its_undo() {
    let env = project(TEXT);
    let path = env.home.join(FILE);
    if rustix::fs::setxattr(&path, "user.tag", b"red", rustix::fs::XattrFlags::empty()).is_err() {
        return eprintln!("this file system has no extended attributes");
    }
    for command in [extraction(FILE, "Testing"), vec!["instructions", "undo"]] {
        env.ok(&command);
        let mut value = [0; 3];
        rustix::fs::getxattr(&path, "user.tag", &mut value).unwrap();
        assert_eq!(&value, b"red");
    }
}

#[test]
fn a_section_of_a_skill_moves_into_a_file_beside_it() {
    let env = project("App.");
    env.write(SKILL, skill("moved") + "\n## Rare cases\n\nRun ${CLAUDE_SKILL_DIR}/x.sh for \\$1.\n");
    instructions(&env).press("G enter G s").click("beside this skill").press("enter y");
    assert_has(&env.read(SKILL), "## Rare cases\n\nRead [rare-cases.md](rare-cases.md).\n");
    assert_eq!(env.read(SKILL.replace("SKILL", "rare-cases")), "## Rare cases\n\nRun ./x.sh for $1.\n");
}

#[test]
fn undo_names_its_change_beforehand_and_redo_makes_it_again() {
    let env = project(TEXT);
    env.ok(&extraction(FILE, "Testing"));
    let first = env.read(FILE);
    let mut dashboard = instructions(&env);
    assert_has(&dashboard.press("enter G d y esc").text(), "u undo: Delete \"Style\"");
    let second = env.read(FILE);
    let foretold = env.ok(&["instructions", "undo", "--dry-run"]);
    assert_has(&foretold, "Would undo: Delete \"Style\".\nchange ~/src/app/CLAUDE.md");
    assert_has(&foretold, "+简短。");
    assert_eq!(env.read(FILE), second);
    assert_has(&dashboard.press("u u").text(), "U redo: Move \"Testing\"");
    assert_eq!(env.read(FILE), TEXT);
    dashboard.press("U");
    assert_eq!((env.read(FILE), env.home.join(SKILL).exists()), (first.clone(), true));
    assert_has(&env.ok(&["instructions", "redo", FILE]), "Redone: Delete");
    assert_eq!(env.read(FILE), second);
    assert_has(&env.refused(&["instructions", "redo"]), "no undone change");
    env.ok(&["instructions", "undo"]);
    assert_eq!(env.read(FILE), first);
}

#[test]
fn redo_takes_the_last_undone_change_and_never_goes_over_a_newer_one() {
    let (env, other) = (project(TEXT), "src/other/CLAUDE.md");
    env.write(other, TEXT);
    for file in [FILE, other] {
        env.ok(&extraction(file, "Testing"));
    }
    for file in [FILE, other] {
        env.ok(&["instructions", "undo", file]);
    }
    env.ok(&["instructions", "redo"]);
    assert_eq!((env.read(FILE) == TEXT, env.read(other) == TEXT), (true, false));
    env.write(FILE, format!("{TEXT}More.\n"));
    assert_has(&env.refused(&["instructions", "redo"]), "has changed");
    env.ok(&extraction(FILE, "Style"));
    assert_has(&env.refused(&["instructions", "redo"]), "no undone change");
}

#[test]
fn an_undo_or_a_redo_that_was_cut_short_is_rolled_back() {
    for (stage, next, wanted) in
        [(ChangeStage::Undoing, "undo", TEXT), (ChangeStage::Redoing, "redo", "Less.")]
    {
        let env = project(TEXT);
        let mut changeset = Changeset::new("Move");
        changeset.write(&env.home.join(SKILL), None, skill("moved"), None);
        changeset.write(&env.home.join(FILE), Some(TEXT), "Less.".to_owned(), None);
        let mut store = Store::open(&Folder(env.config().engine.state)).unwrap();
        let id = store.begin_change(&json!(changeset).to_string(), chrono::Utc::now()).unwrap();
        store.set_stage(id, Some(stage)).unwrap();
        env.write(SKILL, skill("moved"));
        env.ok(&["instructions", next]);
        assert_eq!((&*env.read(FILE), env.home.join(SKILL).exists()), (wanted, next == "redo"));
    }
}
