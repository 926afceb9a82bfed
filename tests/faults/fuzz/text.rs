//! Fuzzes the parsers of commands, output, code, prose and settings.

use ostler::agents::claude::input_box::Prompt;
use ostler::agents::conversation::tags;
use ostler::agents::flags::Flags;
use ostler::agents::{Agent, checkpoint_command, command_effects};
use ostler::config::{Config, Environment};
use ostler::domain::evidence::Stage;
use ostler::domain::evidence::claim::claims_tests_pass;
use ostler::domain::inbox::question_form::Form;
use ostler::domain::prose;
use ostler::domain::review::assessment::Assessment;
use ostler::domain::review::fresh::reply;
use ostler::domain::review::verdict;
use ostler::domain::session::usage_limit::UsageLimit;
use ostler::domain::verification::TestResult;
use ostler::evidence::changed_files::FilePair;
use ostler::evidence::{runner_output, test_scripts, weakened_tests};
use ostler::instructions::statements::Statements;
use ostler::instructions::{comparison, frontmatter, imports, outline, rule_patterns};
use ostler::terminals::{PaneScreen, kitty};
use ostler::text::{blank_runs, checkboxes, diff, escape, markdown, markdown_source, merge};
use ostler::text::{powershell, redact, reflow, shell, width};
use ostler::verify::change_tests::{ChangeTest, TestKind};
use ostler::verify::results::{self, Results};
use ostler::verify::runner::Ran;

use super::{fuzz, recorded};
use crate::support::test_env::TestEnv;

#[test]
fn shell_scripts() {
    let samples = [
        "cd a && cat > 'b.md' <<'E'\n# Plan\nE\nsed -i s/a/b/ c | tee d",
        "ostler checkpoint dispute --finding 'a' --because \"b\" 2>&1",
        "A=1 timeout 9 bash -c 'cargo test | head -n3'; git push && gh pr create",
        "(cd web; for f in *.js; do npx jest \"$f\" -t 'a b' || break; done) | grep -v ok | tail -n +2 > out &",
        "if ! env -u A uv run pytest a.py::B -k 'not c'; then rm -rf \"${D:-a}\" $(ls); mv a ../b; fi",
        "$env:A = 'b'; Set-Location \"c`\"d\"; @'\ne\n'@ | Set-Content f.txt; & go test ./... 2>$null",
        "curl -H 'Authorization: Bearer abc123' https://a:b@example.com/?key=c | xargs -n1 sudo make test",
    ];
    fuzz(&samples, |_, text| {
        _ = (powershell::as_posix(text), shell::is_one_plain_command(text), redact::programs(text));
        let words = Vec::from_iter(text.split(' ').map(str::to_owned));
        Agent::ALL.into_iter().for_each(|agent| _ = Flags::parse(agent, &words).describe(agent));
        command_effects::Effects::of_script(text).emit_events(String::new, &mut Vec::new());
        checkpoint_command::Script::of(text).single_request();
        assert!(
            test_scripts::run_in(text, true, "", || Some(String::new()))
                .is_none_or(|run| run.score.passed.is_none())
        );
    });
}

#[test]
fn runners_output() {
    fuzz(&recorded("evidence/recorded"), |_, text| {
        runner_output::read_with_status(text, true);
        _ = ["src/lib.rs", "test_calc.py", "a.test.js"].map(|path| results::error_lines(text, path.as_ref()));
        let score = runner_output::read(text);
        assert!(score.describe() != "0 passed");
    });
}

#[test]
fn results_of_single_tests() {
    let test = |path: &str, name: &str, kind| ChangeTest {
        path: path.into(),
        old_path: path.into(),
        line: 1,
        name: name.to_owned(),
        kind,
        is_skipped: false,
        body: Default::default(),
        repetition: 0,
        has_namesake: false,
        tag: None,
        result: None,
    };
    let tests = [
        test("src/lib.rs", "sums", TestKind::New),
        test("test_cart.py", "test_sums", TestKind::Edited),
        test("cart.test.js", "sums %d é", TestKind::New),
        test("cart_spec.rb", "cart_spec.rb", TestKind::NewFile),
    ];
    fuzz(&recorded("evidence/recorded"), |_, text| {
        let score = runner_output::read_with_status(text, false);
        let ran = Ran { score, output: text.to_owned(), succeeded: false, stop_reason: None };
        let results = Results::of(&ran);
        for test in &tests {
            _ = (results.is_ambiguous(test), results::has_run(text, test));
            let has_failed = ran.score.failures.iter().any(|failure| failure.name == test.name);
            assert!(!has_failed || results.of_test(test) == TestResult::Failed, "{test:?}");
            _ = results.of_test(test);
        }
    });
}

#[test]
fn tests_in_each_language() {
    let files = crate::evidence::fakes::FILES;
    fuzz(&files.map(|(_, text)| text), |sample, text| {
        let pair = |(path, _): (&str, _)| FilePair {
            path: path.into(),
            renamed_from: None,
            stage: Stage::Staged,
            old: Some(Ok(sample.into())),
            new: Some(Ok(text.into())),
            modified: None,
        };
        assert!(
            weakened_tests::judge(&files.map(pair)).findings.iter().all(|finding| finding.line > Some(0))
        );
    });
}

#[test]
fn markdown_and_prose() {
    let samples = [
        include_str!("../../../src/agents/skill.md"),
        include_str!("../../../docs/alerts.md"),
        "---\npaths: [a, 'b']\n---\n# A\n\n1. @a.md <!-- b -->\n   - [ ] c\n\n| a |\n|-|\n| b |\n\nVerdict: approve. Go on?",
    ];
    fuzz(&samples, |sample, text| {
        frontmatter::Frontmatter::of(text).map(|found| (found.text("name"), found.list("paths")));
        _ = (
            outline::Outline::of(text).section("A").ok(),
            imports::find(text),
            imports::without_comments(text),
            checkboxes::count(text),
            checkboxes::normalized(text),
        );
        _ = (prose::question(text), prose::title(text), verdict::Verdict::stated_in(text));
        _ = (
            markdown::lossless_blocks(text),
            blank_runs::folded(text),
            redact::prose(text),
            redact::error(text),
        );
        _ = (
            reflow::reflow(text, 0..text.len(), 30),
            tags::as_labels(text),
            tags::strip(text, &["a"], &["b"]),
        );
        let mut block = markdown_source::OpenBlock::default();
        for line in text.lines() {
            block.read(line);
            assert!(markdown_source::inline(line).into_iter().all(|(range, _)| line.get(range).is_some()));
        }
        assert_eq!(merge::merge(sample, text, sample).text, text);
        for block in markdown::blocks(text) {
            let line = escape::sanitize(&block.text()).into_owned();
            assert!(
                !line.contains(char::is_control)
                    && width::wrap(&line, 9).into_iter().all(|row| line.get(row).is_some())
            );
        }
    });
}

#[test]
fn instruction_files() {
    let samples = [
        include_str!("../../../src/agents/skill.md"),
        "---\na: b\n---\n# A\r\n\r\nDo this:\n\n1. One\n   more\n   - [b](c.md)\n\n<!-- d:start -->\n## D\n\n> e\n\n<!-- d:end -->\nF\n===\n\n```\n# g\n```\n",
    ];
    fuzz(&samples, |sample, text| {
        let both = [sample, text].map(Statements::of);
        comparison::align(&both, &Default::default());
        let [intact, damaged] = &both;
        _ = (damaged.without(|_| true), comparison::with_import(damaged, Some("a.md"), intact));
        for section in damaged.sections().take(5) {
            _ = damaged.with_added(&damaged.place_of(&damaged.trail(Some(section))), None, "- New.");
        }
        rule_patterns::count_matches(
            &rule_patterns::split(&text[..text.floor_char_boundary(200)]),
            &["a/b.rs".into()],
        );
    });
}

#[test]
fn what_an_agent_or_a_reviewer_says() {
    let samples = [
        "All 12 tests pass. Two ways:\n\n1. **Keep** `a.rs`\n2. Drop it (faster)\n\nShall I do A, B, or both? Or not?",
        "## Findings\n\n- [P1] a.rs:4 leaks.\n- Nit: a name.\n\n2 blocking issues, no others.\n\n**Verdict:** request changes",
        "Here it is.\n```json\n{\"verdict\": \"findings\", \"findings\": [{\"path\": \"a.rs\", \"line\": \"4-6\", \"text\": \"It leaks.\"}]}\n```",
        r#"{"verdict": "clean", "findings": [{"path": "a/b.rs", "line": 4, "text": "It leaks."}]}"#,
        "You've hit your usage limit. Try again in 4 days 2 hours 10 minutes 5 seconds.",
        "You've hit your limit · resets Jan 5, 2027 at 11:30pm (UTC)",
        "Claude AI usage limit reached|1799041829",
    ];
    fuzz(&samples, |sample, text| {
        _ = (Form::of(text), claims_tests_pass(text), Assessment::of(text), reply::read(text, sample));
        let now = chrono::Utc::now();
        UsageLimit::of_failure(text, &now, &[]).map(|limit| limit.describe(&now));
    });
}

#[test]
fn diffs() {
    fuzz(&crate::evidence::fakes::FILES.map(|(_, text)| text), |old, new| {
        assert_eq!(diff::unified(old, new).is_empty(), old == new);
        _ = (diff::bare(old, new), diff::passage(old, new));
        for (old, new) in old.lines().zip(new.lines()) {
            for (ranges, line) in diff::changed_words(old, new).into_iter().flatten().zip([old, new]) {
                assert!(ranges.into_iter().all(|range| line.get(range).is_some()));
            }
        }
    });
}

#[test]
fn kittys_screens() {
    let as_kitty = |screen: &String| format!("{}\x1b[?25h\x1b[4;2H\x1b[?12h", screen.replace('\n', "\r\n"));
    fuzz(&Vec::from_iter(recorded("typing/recorded").iter().map(as_kitty)), |sample, text| {
        assert!(kitty::parse_screen(sample, 80, 24).is_some());
        assert!(kitty::parse_screen(text, 80, 24).is_none_or(|screen| screen.rows.len() == 24));
    });
}

#[test]
fn tmuxs_screens() {
    let as_tmux = |screen: &String| format!("2 20 1 80\n{screen}");
    fuzz(&Vec::from_iter(recorded("typing/recorded").iter().map(as_tmux)), |sample, text| {
        assert!(PaneScreen::parse(sample).is_some());
        assert!(PaneScreen::parse(text).is_none_or(|screen| screen.rows.len() == text.lines().count() - 1));
    });
}

#[test]
fn terminal_screens() {
    fuzz(&recorded("typing/recorded"), |_, text| {
        let rows = Vec::from_iter(text.lines());
        for width in [1, 80] {
            let screen = PaneScreen::of_rows(&rows, width, (rows.len().saturating_sub(4) as u16, 2), true);
            screen.map(|screen| Prompt::read(&screen, Some("a")).map(|prompt| prompt.draft_rows().len()));
        }
    });
}

#[test]
fn config() {
    let (env, example) = (
        TestEnv::new(),
        include_str!("../../../config.example.toml").replace("# [proj", "[proj").replace("# off_", "off_"),
    );
    fuzz(&[example], |_, text| {
        env.configure(text);
        assert!(
            Config::load(&Environment::at(&env.home), None)
                .err()
                .is_none_or(|error| format!("{error:#}").contains("config.toml"))
        );
    });
}
