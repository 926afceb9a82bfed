//! Tests of pruning plans.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use ostler::instructions::line_endings::plain;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::{FILE, instructions, list, project};
use crate::support::awkward::skill;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks, seeded};

const PRINCIPLES: &str = "# App\n\n## Principles\n\n- Keep functions small.\n- Write the test first.\n\n";
const SHARED: &str = "src/app/AGENTS.md";

/// A section of about `size` characters, in which no two lines are the same.
fn section(heading: &str, size: usize) -> String {
    let subject: String = heading.chars().filter(|c| c.is_alphanumeric()).collect();
    let line = |number| {
        format!("{subject} {number:03}: {}.\n\n", "text ".repeat((190 - subject.len()) / 5).trim_end())
    };
    format!("{heading}\n\n{}", (0..size / 200).map(line).collect::<String>())
}

/// Sections that move last, and that fill a file to about 30,000 characters.
fn filler() -> String {
    ["## Overview", "## Commands"].map(|heading| section(heading, 15_000)).concat()
}

fn plan(env: &TestEnv, file: &str) -> Value {
    env.json(&["instructions", "plan", file])
}

fn apply(env: &TestEnv, file: &str) -> Value {
    env.json(&["instructions", "plan", file, "--apply"])
}

fn places(plan: &Value) -> Vec<String> {
    let place =
        |one: &Value| format!("{} {}", one["to"].as_str().unwrap(), one["name"].as_str().unwrap_or("-"));
    plan["moves"].as_array().unwrap().iter().map(place).collect()
}

fn assert_no_warning(env: &TestEnv, folder: &str) {
    for agent in ["claude", "codex"] {
        let listing = list(env, folder, agent);
        let warnings =
            listing["warnings"].as_array().unwrap().iter().filter(|warning| warning["hint"] == false);
        assert_eq!(warnings.collect_vec(), Vec::<&Value>::new(), "{agent}");
    }
}

/// The bytes of every file below `folder`, and the target of every link.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.ends_with(".git"));
    let read = |path: PathBuf| match fs::read_link(&path) {
        Ok(target) => vec![(path, target.into_os_string().into_encoded_bytes())],
        Err(_) if path.is_dir() => tree(&path).into_iter().chain([(path, Vec::new())]).collect(),
        Err(_) => vec![(path.clone(), fs::read(path).unwrap())],
    };
    entries.flat_map(read).collect()
}

#[test]
fn a_plan_sends_each_kind_of_section_to_its_place_and_is_undone_in_one_step() {
    let moved = ["## The `api/` folder", "## Files like `*.sql`", "## Wire format", "## Adding a codec"];
    let text = format!("{PRINCIPLES}{}{}", moved.map(|heading| section(heading, 6_000)).concat(), filler());
    let env = project(&text);
    for file in ["api/main.rs", "db/a.sql", "db/b.sql"] {
        env.write(format!("src/app/{file}"), "");
    }
    let (before, proposed) = (tree(&env.folder("app")), plan(&env, FILE));
    assert_eq!(tree(&env.folder("app")), before);
    assert_json_includes(
        &proposed,
        json!({"before": text.len(), "reaches_target": true, "applied": false, "limit": {"target": 32_000}, "moves": [
            {"section": "The api/ folder", "to": "folder", "path": env.home.join("src/app/api/CLAUDE.md"), "why": "its heading names api/"},
            {"to": "rule", "patterns": ["*.sql"], "matches": 2},
            {"to": "skill", "name": "wire-format", "why": "reference", "description": "Reference for app. Use when a task involves wire format."},
            {"to": "skill", "name": "adding-codec", "description": "Procedure for app. Use when adding a codec."},
        ]}),
    );
    assert_eq!(apply(&env, FILE)["moves"], proposed["moves"]);
    assert_eq!(proposed["after"], env.read(FILE).len());
    assert_has(&env.read(FILE), "# App\n\n- The `api/` folder: read [api/CLAUDE.md](api/CLAUDE.md)");
    assert_has(&env.read(FILE), &PRINCIPLES[7..]);
    assert_no_warning(&env, "src/app");
    assert_has(&env.ok(&["instructions", "plan", FILE, "--apply"]), "It needs no pruning.");
    env.ok(&["instructions", "undo"]);
    assert_eq!(tree(&env.folder("app")), before);
}

#[test]
fn a_folder_gets_a_file_that_both_agents_load_unless_codex_would_cut_it() {
    let env = project("@AGENTS.md\n");
    let sections =
        [("## `api/`", 5_000), ("## `web/`", 5_000), ("## Overview", 12_000), ("## Commands", 12_000)];
    env.write(
        SHARED,
        PRINCIPLES.to_owned() + &sections.map(|(heading, size)| section(heading, size)).concat(),
    );
    env.write("src/app/api/main.rs", "");
    env.write("src/app/web/deep/AGENTS.md", section("## Pages", 5_000));
    let plan = apply(&env, FILE);
    assert_json_includes(
        &plan,
        json!({"path": env.home.join(SHARED), "limit": {"unit": "bytes", "target": 26_214}}),
    );
    assert_eq!(places(&plan), ["folder -", "skill web-reference"]);
    assert_has(
        &plan["notes"].to_string(),
        "Codex will load a folder's file only in sessions that start there",
    );
    assert_eq!(env.read("src/app/api/CLAUDE.md"), "@AGENTS.md\n");
    for folder in ["src/app", "src/app/api", "src/app/web/deep"] {
        assert_no_warning(&env, folder);
    }
}

#[test]
fn safety_rules_stay_in_sight_and_a_long_rule_keeps_its_first_paragraph() {
    let buried = format!("{}Do not deploy on a Friday. More.", "A long story. ".repeat(60));
    let details = section("", 9_000).replace("\n 0", "\n  0").split_off(1);
    let env = project(format!(
        "# App\n\n## Rules\n\n- **End with a report.** Keep it short.\n{details}- Be kind.\n\n{}- Never force-push to main.\n\nImportant - never commit a key.\n\n{buried}\n\n{}",
        section("## Branch model", 9_000),
        filler()
    ));
    assert_eq!(places(&apply(&env, FILE)), ["skill end-report", "skill branch-model"]);
    for kept in [
        "Keep it short.\n\n  When this applies, load",
        "- Be kind.",
        "\nImportant - never commit a key.\n",
        "- Never force-push to main.",
        "Do not deploy on a Friday.",
    ] {
        assert_has(&env.read(FILE), kept);
    }
    assert_lacks(&env.read(FILE), "A long story");
}

#[test]
fn a_file_of_principles_is_left_alone_and_the_plan_says_so() {
    let text: String =
        (0..900).map(|number| format!("- Always follow the rule with the number {number}.\n")).collect();
    let env = project(&text);
    assert_json_includes(&apply(&env, FILE), json!({"moves": [], "reaches_target": false, "applied": false}));
    assert_has(&env.ok(&["instructions", "plan", FILE]), "still over the limit");
    assert_eq!(env.read(FILE), text);
}

#[test]
fn a_file_without_sections_or_in_another_language_comes_under_its_limit() {
    let lines = |line: fn(usize) -> String| (0..1_200).map(line).collect::<String>();
    let chinese = |heading| format!("## {heading}\n\n{}\n\n", "这里是说明文字。".repeat(450));
    for (text, first) in [
        (lines(|number| format!("- The fixture `case_{number}` holds a message.\n")), "skill case-reference"),
        (
            lines(|number| format!("Fixtures hold messages, as number {number} does.\n\n")),
            "skill fixtures-messages",
        ),
        (
            format!(
                "| Code | Means |\n| - | - |\n{}",
                lines(|number| format!("| {number} | Something failed somewhere |\n"))
            ),
            "skill something-failed",
        ),
        (
            ["1. 数据库表", "2. 部署步骤", "3. 前端", "4. 杂项"].map(chinese).concat(),
            "skill frontend-reference",
        ),
    ] {
        let env = TestEnv::new();
        env.repository("app");
        env.write(SHARED, text);
        let plan = apply(&env, SHARED);
        assert_eq!(plan["reaches_target"], true);
        assert!(places(&plan).contains(&first.to_owned()), "{:?}", places(&plan));
        assert_no_warning(&env, "src/app");
    }
}

#[test]
fn a_long_skill_is_divided_into_files_beside_it_even_where_no_agent_has_it_installed() {
    for path in ["src/app/.claude/skills/big/SKILL.md", "src/app/plugin/big/SKILL.md"] {
        let env = project("App.");
        let sections = ["## Steps", "## Error codes"].map(|heading| section(heading, 12_000));
        env.write(path, format!("{}\n{}Look at $ARGUMENTS.\n", skill("big"), sections.concat()));
        if path.contains(".claude") {
            assert_has(&instructions(&env).click("big").press("enter").text(), "tokens to move");
        }
        assert_eq!(places(&apply(&env, path)), ["file error-codes"]);
        assert_has(&env.read(path), "read [error-codes.md](error-codes.md).\n\nLook at $ARGUMENTS.");
        assert_has(&env.read(path.replace("SKILL", "error-codes")), "Errorcodes 059");
        assert_no_warning(&env, "src/app");
    }
}

#[test]
fn a_linked_global_file_gets_personal_skills_and_a_private_file_stays_out_of_git() {
    let (env, text) =
        (project("App."), format!("{PRINCIPLES}{}{}", section("## Wire format", 12_000), filler()));
    env.write("dotfiles/AGENTS.md", &text);
    env.link(".claude/CLAUDE.md", "dotfiles/AGENTS.md");
    env.link(".codex/AGENTS.md", "dotfiles/AGENTS.md");
    apply(&env, ".claude/CLAUDE.md");
    assert_has(&env.read("dotfiles/AGENTS.md"), "- Wire format: load the `wire-format` skill.\n");
    for agent in ["claude", "codex"] {
        assert_json_includes(
            &list(&env, "src/app", agent)["skills"],
            json!([{"name": "wire-format", "scope": "user"}]),
        );
    }
    env.write("src/app/CLAUDE.local.md", text.replace("Wire", "Key"));
    apply(&env, "src/app/CLAUDE.local.md");
    assert_has(&env.read("src/app/CLAUDE.local.md"), "read `~/.agents/reference/app/key-format.md`");
    assert_eq!(tree(&env.folder("app")).len(), 2);
}

#[test]
fn a_plan_never_overruns_the_list_of_skills() {
    let subjects = ["Alpha", "Beta", "Gamma", "Delta"].map(|name| section(&format!("## {name}"), 5_000));
    let env = project(format!("{PRINCIPLES}{}{}", subjects.concat(), filler()));
    env.write(".claude/settings.json", r#"{"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "6400"}}"#);
    let plan = apply(&env, FILE);
    assert_eq!(plan["moves"].as_array().unwrap().iter().map(|one| &one["to"]).counts()[&json!("file")], 2);
    assert_no_warning(&env, "src/app");
}

#[test]
fn links_and_imports_lead_where_they_did_across_all_the_moves() {
    let first = section("## Wire format", 6_000)
        + "See [codes](#error-codes), [us](#principles), [a](docs/a.md) and @docs/a.md too.\n\n";
    let env = project(format!(
        "{PRINCIPLES}[wire](#wire-format)\n\n{first}{}{}",
        section("## Error codes", 6_000),
        filler()
    ));
    env.write("src/app/docs/a.md", "A.");
    apply(&env, FILE);
    assert_has(&env.read(FILE), "[wire](.claude/skills/wire-format/SKILL.md#wire-format)");
    assert_has(
        &env.read("src/app/.claude/skills/wire-format/SKILL.md"),
        "[codes](../error-codes/SKILL.md#error-codes), [us](../../../CLAUDE.md#principles), [a](../../../docs/a.md) and @${CLAUDE_SKILL_DIR}/../../../docs/a.md",
    );
}

#[test]
fn the_section_that_past_sessions_needed_least_moves_first() {
    let with_command = |heading, command| format!("{}Run `{command}`.\n\n", section(heading, 10_000));
    let sections = [with_command("## Fixtures", "make fixtures"), with_command("## Fuzzer", "make fuzz")];
    for (usual, rare, moved) in [("fixtures", "fuzz", "Fuzzer"), ("fuzz", "fixtures", "Fixtures")] {
        let env = project(format!("{}{}", sections.concat(), section("## Overview", 15_000)));
        for (number, command) in [usual, usual, usual, usual, usual, rare].into_iter().enumerate() {
            let mut session = env.claude_in(&env.folder("app"), &format!("work{number}"));
            session.prompt("Go on.").unwrap();
            session.shell(&format!("make {command}"), "Also see make fixtures and make fuzz.").unwrap();
        }
        env.claude("other").prompt(&format!("Run make {rare}.")).unwrap();
        let why = "reference; its paths or commands came up in 1 of 6 past sessions";
        assert_json_includes(&plan(&env, FILE)["moves"], json!([{"section": moved, "why": why}]));
    }
}

fn oversized() -> TestEnv {
    let env = project(format!("{PRINCIPLES}{}{}", section("## Wire format", 12_000), filler()));
    env.write("src/app/api/main.rs", "");
    env
}

#[test]
fn four_keys_bring_the_worst_file_under_budget() {
    let env = oversized();
    let (before, mut dashboard) = (env.read(FILE), instructions(&env));
    assert_has(&dashboard.press("P").text(), "to skill wire-format");
    for keys in ["enter", "esc"] {
        dashboard.press(keys);
        for size in [(1, 1), (20, 5), (40, 12), (110, 8), (300, 80), (100, 30)] {
            dashboard.size = size;
            assert_eq!(dashboard.text().lines().count(), usize::from(size.1));
        }
    }
    assert_has(&dashboard.press("enter").text(), "create ~/src/app/.claude/skills/wire-format/SKILL.md");
    assert_eq!(env.read(FILE), before);
    dashboard.press("y");
    assert_no_warning(&env, "src/app");
    dashboard.press("u");
    assert_eq!(env.read(FILE), before);
}

#[test]
fn the_screen_opens_on_the_worst_file_whichever_limit_it_is_over() {
    let sections = |size| format!("{}{}", section("## Overview", size), section("## Wire format", 12_000));
    for (path, text) in [
        ("src/app/api/AGENTS.md", sections(24_000)),
        ("src/app/.claude/skills/big/SKILL.md", skill("big") + &sections(12_000)),
    ] {
        let env = project("App.");
        env.write(".codex/config.toml", "");
        env.write(path, text);
        // Only Codex reads that AGENTS.md, so the screen has to show what Codex loads.
        let mut dashboard = instructions(&env);
        path.ends_with("AGENTS.md").then(|| dashboard.press("a").text());
        assert_has(&dashboard.text(), "P prune");
        dashboard.press("P enter y");
        assert_lacks(&env.read(path), "Wireformat 000");
    }
}

#[test]
fn each_choice_can_be_changed_and_a_bad_one_says_why() {
    let env = oversized();
    let mut dashboard = instructions(&env);
    assert_has(&dashboard.press("P space").text(), "No move is chosen");
    dashboard.press("m").click("A rule").press("enter").type_in("lib/**").press("enter enter y");
    assert_has(&dashboard.text(), "matches no file");
    dashboard.press("m").click("A folder").type_in("api/").press("enter");
    assert_has(&dashboard.text(), "to api/CLAUDE.md");
    dashboard
        .press("j j j space e")
        .type_in("-list")
        .press("enter ctrl-u")
        .type_in("When you build.")
        .press("enter enter y");
    assert_has(&env.read("src/app/api/CLAUDE.md"), "## Wire format");
    assert_has(
        &env.read("src/app/.claude/skills/commands-reference-list/SKILL.md"),
        "description: When you build.",
    );
}

#[test]
fn a_file_that_changes_under_a_plan_is_planned_again_with_the_users_choices() {
    let env = oversized();
    let mut dashboard = instructions(&env);
    dashboard.press("P e").type_in("-v2").press("enter enter enter");
    let changed = env.read(FILE).replace("first.\n", "first.\n- An agent's line.\n");
    env.write(FILE, &changed);
    assert_has(&dashboard.refresh().press("y").text(), "this is a new plan");
    assert_eq!(env.read(FILE), changed);
    dashboard.press("enter y");
    assert_has(&env.read(FILE), "- An agent's line.");
    assert_has(&env.read(FILE), "`wire-format-v2` skill");
}

/// A project whose `file` has a section about `web/` that must move.
fn with_frontend(file: &str) -> TestEnv {
    let env = TestEnv::new();
    env.repository("app");
    // Codex would cut a folder's file if the whole text were over its limit.
    let rest = if file == SHARED { 9_000 } else { 12_000 };
    let sections = [("## Frontend (web/)", 12_000), ("## Overview", rest), ("## Commands", rest)];
    env.write(file, sections.map(|(heading, size)| section(heading, size)).concat());
    env.write("src/app/web/main.js", "");
    env
}

#[test]
fn a_file_that_a_private_file_imports_is_private_unless_the_project_shares_it() {
    for (file, import, committed_in, is_shared) in [
        (SHARED, "@AGENTS.md", Some("app"), true),
        ("src/app/docs/team.md", "@docs/team.md", Some("app"), true),
        ("src/app/docs/mine.md", "@docs/mine.md", None, false),
        ("src/dotfiles/mine.md", "@../dotfiles/mine.md", Some("dotfiles"), false),
    ] {
        let env = with_frontend(file);
        env.write("src/app/.gitignore", "CLAUDE.local.md\n");
        env.write("src/app/CLAUDE.local.md", import);
        env.repository("dotfiles");
        if let Some(folder) = committed_in.map(|name| env.folder(name)) {
            env.commit(&folder, "Add instructions");
        }
        let mut dashboard = instructions(&env);
        dashboard.click(file.rsplit('/').next().unwrap()).press("P enter");
        assert_lacks(&dashboard.text(), "from a private file");
        dashboard.press("y");
        assert_lacks(&env.read(file), "Frontendweb 000");
        assert_eq!(env.home.join(".agents/reference").exists(), !is_shared, "{file}");
        // In another clone, this file would stop the root's AGENTS.md from loading.
        assert!(!env.home.join("src/app/web/CLAUDE.md").exists());
    }
}

#[test]
fn a_new_import_starts_from_the_file_that_holds_it() {
    let env = with_frontend(SHARED);
    env.write("src/app/web/.claude/CLAUDE.md", "Web.\n");
    assert_eq!(places(&apply(&env, SHARED)), ["folder -"]);
    assert_has(&env.read("src/app/web/.claude/CLAUDE.md"), "\n@../AGENTS.md\n");
    assert_no_warning(&env, "src/app");
}

#[test]
fn text_goes_only_where_each_reader_would_load_it() {
    let settings = "src/app/.claude/settings.json";
    let mut found = Vec::new();
    let cases = [
        (SHARED, "src/app/web/CLAUDE.local.md", "Mine.", "skill"),
        (SHARED, "src/app/web/CLAUDE.md", "```\nAn open fence hides an import.\n", "skill"),
        (FILE, settings, r#"{"claudeMdExcludes": ["**/web/CLAUDE.md"]}"#, "rule"),
        (FILE, settings, r#"{"claudeMdExcludes": ["**/web/CLAUDE.md", "**/rules/*"]}"#, "skill"),
        // With a new web/CLAUDE.md, sessions that start in web/ would skip this AGENTS.md.
        ("src/app/.claude/rules/all.md", SHARED, "Shared.", "rule"),
    ];
    for (file, other, text, _) in cases {
        let env = with_frontend(file);
        env.write(other, text);
        found.push(plan(&env, file)["moves"][0]["to"].clone());
    }
    assert_eq!(found, cases.map(|(.., kind)| json!(kind)));
}

#[test]
fn a_new_skill_gets_a_name_that_no_reader_has_turned_off() {
    for setting in ["off", "user-invocable-only", "codex"] {
        let env = project("@AGENTS.md\n");
        env.write(SHARED, section("## Wire format", 12_000) + &section("## Overview", 22_000));
        let drafted = plan(&env, SHARED)["moves"][0].clone();
        match setting {
            "codex" => env.write(
                ".codex/config.toml",
                format!("[[skills.config]]\npath = {}\nenabled = false\n", drafted["path"]),
            ),
            _ => env.write(
                ".claude/settings.json",
                json!({"skillOverrides": {"wire-format": setting}}).to_string(),
            ),
        };
        assert_ne!(apply(&env, SHARED)["moves"][0]["name"], drafted["name"], "{setting}");
        for agent in ["claude", "codex"] {
            assert_json_includes(&list(&env, "src/app", agent)["skills"], json!([{"load": "always"}]));
        }
    }
}

#[test]
fn a_chosen_place_that_would_not_load_is_refused_with_the_reason() {
    let env = oversized();
    env.write(".claude/settings.json", r#"{"claudeMdExcludes": ["**/api/CLAUDE.md"]}"#);
    let mut dashboard = instructions(&env);
    dashboard.press("P m").click("A folder").type_in("api/").press("enter enter y");
    assert_has(&dashboard.text(), "claudeMdExcludes");
    assert!(!env.home.join("src/app/api/CLAUDE.md").exists());
}

#[test]
fn plans_for_the_large_files_bring_a_total_under_its_limit() {
    for (files, most_plans) in [(5, 1), (7, 7)] {
        let env = project(section("## Wire format", 2_000));
        let rule = |number| format!("src/app/.claude/rules/r{number}.md");
        for number in 0..files {
            let part = |name| section(&format!("## {name} table{number}"), 6_400);
            env.write(rule(number), ["Alpha", "Beta", "Gamma", "Delta"].map(part).concat());
        }
        assert_has(&list(&env, "src/app", "claude")["warnings"].to_string(), "total_too_large");
        assert_has(&env.ok(&["instructions", "plan", FILE]), "It needs no pruning.");
        assert_has(&env.ok(&["instructions", "plan", &rule(0)]), "over its share of the total");
        (0..most_plans).for_each(|number| drop(apply(&env, &rule(number))));
        assert_no_warning(&env, "src/app");
    }
}

#[test]
fn a_key_in_a_plan_either_acts_or_says_why_not() {
    let env = oversized();
    for (keys, expected) in [
        ("P y", "y apply"),
        ("P y space", "y apply"),
        ("P y enter", "This is the preview; y applies it"),
        ("P y e", "That does nothing in the preview; esc goes back to the plan"),
        ("P u", "Close the plan first, with esc"),
        ("P space y", "No move is chosen; space chooses one"),
        ("P j e", "Name of the skill"),
    ] {
        let text = instructions(&env).press(keys).text();
        assert_has(&text, expected);
        for wrong in ["no change to apply", "has no passages"] {
            assert_lacks(&text, wrong);
        }
    }
}

#[test]
fn a_change_that_the_screen_has_not_seen_yet_also_gives_a_new_plan() {
    for changed in [FILE, "src/app/api/CLAUDE.md"] {
        let env = oversized();
        env.write("src/app/api/CLAUDE.md", "API.\n");
        let mut dashboard = instructions(&env);
        dashboard.press("P m").click("A folder").type_in("api/").press("enter enter").text();
        env.write(changed, format!("An agent's line.\n\n{}", env.read(changed)));
        let text = dashboard.press("y").text();
        assert_has(&text, "this is a new plan");
        assert_has(&text, "to api/CLAUDE.md");
        dashboard.press("enter y");
        assert_has(&env.read(changed), "An agent's line.");
        assert_has(&env.read("src/app/api/CLAUDE.md"), "## Wire format");
    }
}

/// Markdown blocks. Each `W` becomes a unique word, and each `L` a long text.
const BLOCKS: [&str; 22] = [
    "# W",
    "## W",
    "### W",
    "## Adding W",
    "## `api/` W",
    "## `*.rs` W",
    "W\n---",
    "W L\nW L",
    "W L:",
    "- W",
    "- Never delete W.",
    "- **W** L\n\n  W L\n  - W L\n\n  W L",
    "- **Before W:** L L",
    "1. W L\n2. W\n\n   W",
    "```\n# W\n\n- W L\n```",
    "> W L",
    "| W |\n| - |\n| W L |",
    "語W😀 L",
    "<!-- BEGIN W -->",
    "<!-- END -->",
    "<details>\n\nW L\n\n</details>",
    "    W L",
];

fn document() -> impl Strategy<Value = String> {
    let blocks = prop::collection::vec((select(&BLOCKS[..]), select(&["\n", "\n\n"][..])), 15..50);
    (blocks, select(&["\n", "\r\n", "\r"][..])).prop_map(|(blocks, ending)| {
        let text: String = blocks.into_iter().flat_map(|(block, gap)| [block, gap]).collect();
        let parts =
            text.split_inclusive('W').enumerate().map(|(at, part)| part.replace('W', &format!("w{at}x")));
        parts.collect::<String>().replace('L', "long text ".repeat(55).trim_end()).replace('\n', ending)
    })
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn no_plan_loses_or_repeats_a_line_and_undo_restores_every_byte(raw in document(), file in select(&[FILE, SHARED][..])) {
        let env = TestEnv::new();
        env.configure("[instructions]\nfile_budget = 4000\n");
        env.write(file, &raw);
        env.write("src/app/api/main.rs", "");
        let before = tree(&env.folder("app"));
        let plan = apply(&env, file);

        let after = tree(&env.folder("app")).into_values().map(|bytes| plain(&String::from_utf8(bytes).unwrap())).join("\n");
        let (text, found) = (plain(&raw), after.lines().map(str::trim).counts());
        // The frontmatter of each new skill has `---` lines too.
        for (line, count) in text.lines().map(str::trim).filter(|line| !["", "---"].contains(line)).counts() {
            prop_assert_eq!(found.get(line), Some(&count), "{}", line);
        }
        let rest = env.read(file);
        prop_assert_eq!(plan["after"].as_u64(), Some(rest.encode_utf16().count() as u64));
        prop_assert_eq!(plan["reaches_target"].as_bool(), Some(rest.encode_utf16().count() <= 3_200));
        prop_assert_eq!(rest.matches("<details>").count(), rest.matches("</details>").count());

        prop_assert_eq!(env.run(&["instructions", "undo"]).code == 0, plan["applied"] == true);
        prop_assert!(tree(&env.folder("app")) == before);
    }
}
