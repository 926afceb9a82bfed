//! Classifies a shell command: whether it runs tests, and whether it may write source files.

use crate::domain::prose::is_among;
use crate::text::shell::ShellCommand;

const RUNNERS: &str =
    "pytest py.test unittest jest vitest tox nox mocha rspec ctest gotestsum phpunit ava bats behave";
/// These programs run tests when one of their arguments asks for it.
const TOOLS: &str = "cargo go make just task mise npm pnpm yarn bun deno gradle gradlew mvn mvnw dotnet mix swift \
    turbo nx lerna bazel bazelisk rake rails zig meson playwright node flutter dart sbt composer manage.py";
/// These programs run tasks that the project defines.
const TASK_RUNNERS: &str =
    "make just task mise npm pnpm yarn bun turbo nx lerna rake gradle gradlew mvn mvnw";
const WRAPPERS: &str = "npx bunx uv uvx poetry pipenv pdm hatch run coverage xvfb-run corepack bundle exec";
const NO_RUN: &str = "install add remove fmt clippy build check vet list --no-run --list --listTests --collect-only \
    --co --help -h --version -list --dry-run";
/// These programs run no tests, so any test summary that they print came from somewhere else.
const DISPLAY_PROGRAMS: &str = "cat echo printf head tail less grep rg sed awk cut sort uniq wc tr tee jq diff git gh glab curl \
    cd ls find true sleep export test [ pwd mkdir touch rm cp mv ostler";
const READERS: &str = "cat echo printf head tail less grep rg sed awk cut sort uniq wc tr tee jq diff gh glab cd pushd \
    popd ls find true false sleep export test [ pwd mkdir ostler source . set unset exit date which mypy pyright tsc \
    flake8 pylint eslint";
const READING_GIT: &str =
    "status diff log show add commit push fetch branch tag rev-parse ls-files remote grep";
/// Tasks that neither run tests nor write source files.
const BUILD_TASKS: &str = "build clippy vet lint typecheck doc";
const OTHER_TASKS: &str =
    "install i add remove fmt format clean dev start serve docs view info ls audit outdated";

/// Returns the program and its arguments, without launchers such as `uv run python -m`.
pub fn invocation(command: &ShellCommand) -> (&str, &[String]) {
    let name = |at: usize| command.words.get(at).and_then(|word| word.rsplit('/').next()).unwrap_or_default();
    let is_launcher = |word: &str| is_among(WRAPPERS, word) || word.starts_with("python");
    let is_known = |word: &str| is_among(RUNNERS, word) || is_among(TOOLS, word);
    // A wrapper's options can have values, which must not be mistaken for the program.
    let known =
        (0..command.words.len()).find(|at| is_known(name(*at))).filter(|_| is_among(WRAPPERS, name(0)));
    let at = known.or_else(|| {
        (0..command.words.len()).find(|at| !is_launcher(name(*at)) && !command.words[*at].starts_with('-'))
    });
    let at = at.unwrap_or(0);
    (name(at), command.words.get(at + 1..).unwrap_or_default())
}

/// Whether this argument of a tool names the task that runs tests.
pub fn is_test_task(word: &str) -> bool {
    is_among("test t tests nextest --test", word)
        || is_among(RUNNERS, word)
        || ["test:", "test-", "test_"].iter().any(|lead| word.starts_with(lead) && !word.contains('.'))
        || word.ends_with(":test")
}

pub fn is_runner(program: &str) -> bool {
    is_among(RUNNERS, program)
}

pub fn runs_tests(command: &ShellCommand) -> bool {
    let (program, arguments) = invocation(command);
    let task = arguments.iter().position(|word| is_test_task(word)).filter(|_| is_among(TOOLS, program));
    // After the test task, only a flag or `list` can mean that no tests run.
    let disables_tests = |(at, word): (usize, &String)| {
        let word = word.split('=').next().unwrap_or_default();
        let is_earlier_task = task.is_some_and(|task| at < task) && !is_among("make just turbo", program);
        (is_among(NO_RUN, word) && (word.starts_with('-') || is_earlier_task || word == "list"))
            || (program == "go" && word == "-c")
    };
    (is_runner(program) || task.is_some()) && !arguments.iter().enumerate().any(disables_tests)
}

/// Whether the command could run tests: it is a project script or task, or it mentions tests.
pub fn may_run_tests(command: &ShellCommand) -> bool {
    let (program, arguments) = invocation(command);
    let has =
        |list: &str| arguments.iter().any(|word| is_among(list, word.split(':').next().unwrap_or_default()));
    let is_inline_code = command.input.is_some() || command.words.iter().any(|word| is_among("-c -e", word));
    if is_display_only(command) || is_among(READERS, program) || has(BUILD_TASKS) || has(OTHER_TASKS) {
        return runs_tests(command);
    }
    if is_runner(program)
        || (is_among(TOOLS, program) && !is_among(TASK_RUNNERS, program) && program != "node")
    {
        return runs_tests(command) || has("xtask make llvm-cov tarpaulin");
    }
    let names_tests = |word: &String| {
        let mut parts = word.rsplit('/').take(2).flat_map(|part| part.split(|c: char| !c.is_alphanumeric()));
        parts.any(|part| {
            is_among("spec check ci verify e2e", part)
                || part.starts_with("test")
                || part.ends_with("tests")
                || is_runner(part)
        })
    };
    let is_relative = |word: &String| word.contains('/') && !word.starts_with('/') && !word.contains("bin/");
    let is_script = command.words.first().is_some_and(is_relative)
        || is_among("sh bash zsh", program)
        || program.ends_with(".sh");
    is_among(TASK_RUNNERS, program) || is_script || (!is_inline_code && command.words.iter().any(names_tests))
}

pub fn is_display_only(command: &ShellCommand) -> bool {
    is_among(DISPLAY_PROGRAMS, command.program())
}

/// Whether the command may write source files. An unknown command is assumed to write.
pub fn may_write(command: &ShellCommand) -> bool {
    if runs_tests(command) {
        return false;
    }
    let (program, arguments) = invocation(command);
    let has = |list: &str| arguments.iter().any(|word| is_among(list, word));
    let first = arguments.iter().find(|word| *word != "run").map_or("", String::as_str);
    let is_redirected =
        command.output.as_ref().is_some_and(|to| !to.path.starts_with("/dev/") && !to.path.ends_with(".log"));
    let only_reads = match program {
        "git" if is_among("checkout switch", first) => {
            // A new branch with no starting point changes no file.
            let words: Vec<&String> = arguments.iter().filter(|word| !is_among("-q --quiet", word)).collect();
            matches!(words[..], [_, flag, _] if is_among("-b -B -c -C -qb -qB -qc -qC --create", flag))
        }
        "git" => is_among(READING_GIT, first),
        "sed" | "awk" => {
            !arguments.iter().any(|word| word.starts_with("-i") || word.starts_with("--in-place"))
        }
        "tee" => command.input.is_none(),
        "cargo" | "ruff" if first == "check" => true,
        _ => is_among(READERS, program) || is_among(BUILD_TASKS, first) || has("--check"),
    };
    is_redirected || !only_reads || has("--fix --write -delete -exec")
}
