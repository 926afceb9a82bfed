//! Works out from a test command's arguments where it ran and which tests it selected.

use std::path::{Path, PathBuf};

use super::command_kinds::{invocation, is_runner, is_test_task, runs_hooks};
use super::runners::Runner;
use crate::domain::evidence::test_scope::TestScope;
use crate::domain::prose::is_among;
use crate::text::shell::ShellCommand;

/// A placeholder for a folder that the script does not name. It looks like a variable, so it is never resolved.
const UNKNOWN_FOLDER: &str = "/$unknown";

/// Options that do not select tests, first without and then with a value. An unlisted option counts as a filter.
const PLAIN: &str = "-- -q -qq -v -vv -vvv -x -xq -xv -xvs -vs -sv -svx -b -B -u -m -ra -rA -rf -rs --quiet --verbose --silent \
    --nocapture --no-capture --show-output --no-fail-fast --fail-fast --failfast -failfast --exitfirst --bail --release \
    --locked --frozen --offline --no-header --no-summary --disable-warnings --showlocals --strict-markers --no-cov \
    --cov --coverage -cover -json --json --run --ci --runInBand --no-color --colors --no-colors --watch --watchAll \
    --no-watch --passWithNoTests --forceExit --no-cache --force --continue --if-present --no-print-directory -race --color \
    -mod -buildvcs -trimpath --output-on-failure --no-bail --batch-mode --no-daemon --console --stacktrace --info \
    --allow-all -A --skip-nx-cache --output-style --stream --parallel";
const PLAIN_WITH_VALUE: &str = "-j --jobs -n -W -count -timeout -parallel -coverprofile --timeout --tb --maxfail \
    --test-threads --reporter --reporters --junitxml --junit-xml --cov-report --durations --maxWorkers --capture \
    --message-format --target-dir --log-level --basetemp --format --test-reporter --workers --retries";
const ADDITIONS: &str = "--workspace --all-features --include-ignored --workspaces -ws -r --recursive";
const ADDITIONS_WITH_VALUE: &str = "--features -tags";
const FILTERS_WITH_VALUE: &str = "-k -t -E -run -skip -g --grep --skip --test --bin --example --exclude --ignore \
    --deselect --testNamePattern --testPathPattern -c --config --target";
const FOLDER_OPTIONS: &str = "-C --directory --prefix --cwd --dir --chdir --root --rootDir";
const MANIFEST_OPTIONS: &str = "--manifest-path";
/// Runners read more options from these variables.
const OPTION_VARIABLES: [&str; 2] = ["PYTEST_ADDOPTS=", "GOFLAGS="];
/// A suffix for Go targets, because a folder there means one package and not the packages below it.
const GO_PACKAGE: &str = "(package)";

enum Meaning {
    Plain,
    Addition,
    Package,
    Target,
    Filter,
}

/// What an option means to this program, and whether a value follows it.
fn meaning(program: &str, option: &str) -> (Meaning, bool) {
    match (program, option) {
        ("pytest" | "go", "-p") | ("pytest", "-r" | "-o") => (Meaning::Plain, true),
        ("pytest", "-m") | ("unittest", "-p") => (Meaning::Filter, true),
        ("unittest", "-s" | "--start-directory") => (Meaning::Target, true),
        ("unittest", "-t") => (Meaning::Plain, true),
        ("nx", "-t" | "--target" | "--targets") => (Meaning::Plain, false),
        ("cargo", "-r") | (_, "-s") | ("make", "-k") => (Meaning::Plain, false),
        ("cargo", "-F") => (Meaning::Addition, true),
        ("cargo", "--all-targets") | ("node", "--test") => (Meaning::Plain, false),
        ("npm", "-w" | "--workspace") | (_, "-p" | "--package" | "--filter" | "-F" | "--project") => {
            (Meaning::Package, true)
        }
        _ if is_among(PLAIN, option) || option.starts_with("-j") && option != "-j" => (Meaning::Plain, false),
        _ if is_among(PLAIN_WITH_VALUE, option) => (Meaning::Plain, true),
        _ if is_among(ADDITIONS, option) => (Meaning::Addition, false),
        _ if is_among(ADDITIONS_WITH_VALUE, option) => (Meaning::Addition, true),
        _ => (Meaning::Filter, is_among(FILTERS_WITH_VALUE, option)),
    }
}

fn language(program: &str) -> Option<&'static str> {
    match program {
        "tox" | "nox" => Some("python"),
        "npm" | "pnpm" | "yarn" | "turbo" => Some("javascript"),
        _ => Runner::of_program(program).find_map(|runner| runner.language.as_deref()),
    }
}

/// Converts a test target to a path. A test's name extends its file's path, so that a file includes its tests.
fn target(program: &str, word: &str) -> PathBuf {
    let word = word.replace(".py::", "/").replace("::", "/");
    let word = word.strip_suffix(".py").unwrap_or(&word);
    match program {
        "go" | "gotestsum" => {
            word.strip_suffix("...").map_or_else(|| Path::new(word).join(GO_PACKAGE), PathBuf::from)
        }
        "unittest" if !word.contains('/') && !word.starts_with('.') => word.replace('.', "/").into(),
        _ => enter(Path::new(""), word),
    }
}

/// Joins `folder` with a path as it is written in a script.
pub fn enter(folder: &Path, path: &str) -> PathBuf {
    match path {
        "-" => UNKNOWN_FOLDER.into(),
        _ if path.starts_with("$PWD") => folder.join(path["$PWD".len()..].trim_start_matches('/')),
        // The leading slash prevents the shell's working directory from being prepended.
        _ if path.starts_with(['~', '$', '`']) => Path::new("/").join(path),
        _ => folder.join(path),
    }
}

/// Returns the folder that an option such as `-C` selects, and the arguments without that option.
pub fn take_folder(words: &[String], folder: &Path) -> (PathBuf, Vec<String>) {
    let (mut folder, mut rest, mut words) = (folder.to_owned(), Vec::new(), words.iter());
    while let Some(word) = words.next() {
        let (option, value) =
            word.split_once('=').map_or((&**word, None), |(option, value)| (option, Some(value)));
        if is_among(FOLDER_OPTIONS, option) || is_among(MANIFEST_OPTIONS, option) {
            folder = enter(&folder, value.or_else(|| words.next().map(String::as_str)).unwrap_or_default());
            if is_among(MANIFEST_OPTIONS, option) {
                folder.pop();
            }
        } else {
            rest.push(word.clone());
        }
    }
    (folder, rest)
}

/// Returns the options that a script passes to its runners in environment variables, however it sets them.
pub fn options_from_environment(script: &str) -> Vec<String> {
    let options = |name: &&str| {
        let assignment = shlex::Shlex::new(&script[script.rfind(name)?..]).next()?;
        shlex::split(assignment.strip_prefix(name)?.split(';').next()?)
    };
    OPTION_VARIABLES.iter().filter_map(options).flatten().filter(|word| !word.starts_with('$')).collect()
}

/// Builds the scope of a command that ran in `folder`. `printed` is the language of the summary that it printed.
pub fn of(command: &ShellCommand, options: &[String], folder: &Path, printed: Option<&str>) -> TestScope {
    let (folder, words) = take_folder(&command.words, folder);
    if runs_hooks(command) {
        // The arguments of git select no tests.
        let (suite, language) = ("git hook".to_owned(), printed.map(str::to_owned));
        return TestScope { suite, is_default_suite: true, language, folder, ..TestScope::default() };
    }
    let command = ShellCommand { words, ..ShellCommand::default() };
    let (program, arguments) = invocation(&command);
    let program = if program == "py.test" { "pytest" } else { program };
    let language = printed.or(language(program)).map(str::to_owned);
    let mut scope = TestScope { folder, language, ..TestScope::default() };
    let (mut task, mut words) = (None, arguments.iter().chain(options));
    while let Some(word) = words.next() {
        if word.starts_with('-') {
            let (option, attached) =
                word.split_once('=').map_or((&**word, None), |(option, value)| (option, Some(value)));
            let option = if option == "--all" { "--workspace" } else { option };
            let (meaning, has_value) = meaning(program, option);
            let value =
                attached.or_else(|| has_value.then(|| words.next())?.map(String::as_str)).unwrap_or_default();
            match meaning {
                Meaning::Plain => {}
                Meaning::Addition => scope.additions.extend([format!("{option} {value}")]),
                Meaning::Package => scope.packages.extend([value.to_owned()]),
                Meaning::Target => scope.targets.push(enter(Path::new(""), value)),
                Meaning::Filter => scope.filters.extend([format!("{option} {value}")]),
            }
        } else if task.is_none() && !is_runner(program) && is_test_task(word) {
            task = Some(if is_among("t tests", word) { "test" } else { word });
        } else if is_among("run run-script run-many exec discover", word) || word.starts_with('+') {
        } else if (task.is_none() && !is_runner(program)) || word.contains('=') {
            scope.filters.insert(word.clone());
        } else {
            scope.targets.push(target(program, word));
        }
    }
    if program == "go" && scope.targets.is_empty() {
        scope.targets.push(GO_PACKAGE.into());
    }
    let runner = task.filter(|task| is_runner(task));
    scope.suite = runner
        .map_or_else(|| format!("{program} {}", task.unwrap_or_default()).trim().to_owned(), str::to_owned);
    scope.is_default_suite = program != "playwright"
        && (is_runner(program) || runner.is_some() || matches!(task, Some("test" | "nextest")));
    if task.is_none() && !is_runner(program) {
        // A script tests the tree that contains it, which may differ from the folder that it is started in.
        let script = command.words.iter().find(|word| word.contains('/') && !word.contains("bin/"));
        scope.targets.extend(script.map(|script| enter(Path::new(""), script)));
        if program == "ssh" {
            scope.folder = UNKNOWN_FOLDER.into();
        }
    }
    scope
}
