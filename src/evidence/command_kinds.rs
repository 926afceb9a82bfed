//! Classifies a shell command: whether it runs tests, and whether it may write source files.

use super::runners::Runner;
use crate::domain::prose::is_among;
use crate::text::shell::ShellCommand;

/// These programs run tests when one of their arguments asks for it, as do those in `runners.toml`.
const TOOLS: &str = "make just task mise npm pnpm yarn gradle gradlew mvn mvnw dotnet mix swift \
    turbo nx lerna bazel bazelisk rake rails zig meson flutter dart sbt composer manage.py";
/// These programs run tasks that the project defines.
const TASK_RUNNERS: &str =
    "make just task mise npm pnpm yarn bun turbo nx lerna rake gradle gradlew mvn mvnw";
const WRAPPERS: &str = "npx bunx pnpx uv uvx poetry pipenv pdm hatch run coverage xvfb-run corepack bundle exec rtk \
    cross-env dotenv direnv devbox nix conda pixi";
const NO_RUN: &str = "install add remove fmt clippy build check vet list --no-run --list --listTests --collect-only \
    --co --help -h --version -list --dry-run";
/// These programs run no tests, so any test summary that they print came from somewhere else.
const DISPLAY_PROGRAMS: &str = "cat echo printf head tail less grep rg sed awk cut sort uniq wc tr tee jq diff git gh glab curl \
    cd ls find true sleep export test [ pwd mkdir touch rm cp mv ostler nl bat tac more";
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
    let is_known = |word: &str| is_runner(word) || is_tool(word);
    // A wrapper's options can have values, which must not be mistaken for the program.
    // `rtk` also wraps programs such as `grep`, whose arguments may name a runner.
    let is_launched =
        is_among(WRAPPERS, name(0)) && (name(1) == "test" || !is_among(DISPLAY_PROGRAMS, name(1)));
    let known = is_launched.then(|| (0..command.words.len()).find(|at| is_known(name(*at)))).flatten();
    let at = known.or_else(|| {
        (0..command.words.len()).find(|at| !is_launcher(name(*at)) && !command.words[*at].starts_with('-'))
    });
    let at = at.unwrap_or(0);
    (name(at), command.words.get(at + 1..).unwrap_or_default())
}

/// Whether this argument of a tool names the task that runs tests.
pub fn is_test_task(word: &str) -> bool {
    is_among("test t tests nextest --test", word)
        || is_runner(word)
        || ["test:", "test-", "test_"].iter().any(|lead| word.starts_with(lead) && !word.contains('.'))
        || word.ends_with(":test")
}

pub fn is_runner(program: &str) -> bool {
    Runner::started_by(program, None).is_some()
}

fn is_tool(program: &str) -> bool {
    is_among(TOOLS, program) || (!is_runner(program) && Runner::of_program(program).next().is_some())
}

/// The runner that the command starts itself, and not through a task that the project defines.
pub fn runner_of(command: &ShellCommand) -> Option<&'static Runner> {
    let (program, arguments) = invocation(command);
    Runner::started_by(program, arguments.first().map(String::as_str))
        .filter(|runner| runner.language.is_some())
}

/// The git subcommand that the command runs, if any.
fn git_subcommand(command: &ShellCommand) -> Option<&str> {
    let (program, mut arguments) = invocation(command);
    while let [option, _, rest @ ..] = arguments
        && is_among("-C -c", option)
    {
        arguments = rest;
    }
    arguments.iter().find(|word| !word.starts_with('-')).filter(|_| program == "git").map(String::as_str)
}

/// Whether the command runs git hooks, which may run tests.
pub fn runs_hooks(command: &ShellCommand) -> bool {
    git_subcommand(command).is_some_and(|name| is_among("commit push", name))
}

/// Whether the command may print the bodies of commit messages, diffs or CI logs.
pub fn shows_history(command: &ShellCommand) -> bool {
    let has = |list: &str| command.arguments().iter().any(|word| is_among(list, word));
    (git_subcommand(command).is_some_and(|name| is_among("log show diff", name)) && !has("--oneline"))
        || (is_among("gh glab", invocation(command).0) && has("view trace api"))
}

pub fn runs_tests(command: &ShellCommand) -> bool {
    let (program, arguments) = invocation(command);
    let task = arguments.iter().position(|word| is_test_task(word)).filter(|_| is_tool(program));
    // After the test task, only a flag or `list` can mean that no tests run.
    let disables_tests = |(at, word): (usize, &String)| {
        let word = word.split('=').next().unwrap_or_default();
        let is_earlier_task = task.is_some_and(|task| at < task) && !is_among("make just turbo", program);
        (is_among(NO_RUN, word) && (word.starts_with('-') || is_earlier_task || word == "list"))
            || (program == "go" && word == "-c")
    };
    // With `-exec true`, go builds the tests and reports each package as passed.
    let mut values = arguments.iter().flat_map(|word| word.split('=')).skip_while(|word| *word != "-exec");
    let only_builds =
        program == "go" && values.nth(1).is_some_and(|by| by.ends_with("true") || by.ends_with("echo"));
    (is_runner(program) || task.is_some())
        && !only_builds
        && !arguments.iter().enumerate().any(disables_tests)
}

/// Whether the command starts another one many times, such as once for each file.
pub fn repeats_a_command(command: &ShellCommand) -> bool {
    let repeats = |word: &String| {
        let name = word.rsplit('/').next().unwrap_or_default();
        is_among("xargs parallel fd fdfind foreach -exec -execdir", name)
    };
    !runs_tests(command) && command.words.iter().any(repeats)
}

/// Whether the command is a `find` whose `-exec` may run tests.
fn is_find_with_tests(command: &ShellCommand) -> bool {
    let words = command.words.iter().skip_while(|word| !is_among("-exec -execdir", word)).skip(1);
    command.program() == "find" && {
        let started = ShellCommand { words: words.cloned().collect(), ..ShellCommand::default() };
        started.unwrapped().iter().any(|one| one.program() != "find" && may_run_tests(one))
    }
}

/// Whether the command could run tests: it is a project script or task, or it mentions tests.
pub fn may_run_tests(command: &ShellCommand) -> bool {
    let (program, arguments) = invocation(command);
    let has =
        |list: &str| arguments.iter().any(|word| is_among(list, word.split(':').next().unwrap_or_default()));
    let is_inline_code = command.input.is_some() || command.words.iter().any(|word| is_among("-c -e", word));
    if is_display_only(command) || is_among(READERS, program) || has(BUILD_TASKS) || has(OTHER_TASKS) {
        return runs_tests(command) || is_find_with_tests(command);
    }
    if is_runner(program) || (is_tool(program) && !is_among(TASK_RUNNERS, program) && program != "node") {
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
    let shown = if command.program() == "rtk" { invocation(command).0 } else { command.program() };
    let shows_log = command.arguments().iter().take(2).any(|word| is_among("logs capture-pane", word));
    (shows_log || is_among(DISPLAY_PROGRAMS, shown)) && !runs_tests(command) && !is_find_with_tests(command)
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
