//! What a diff of 2,000 files costs: on a finished turn's card, in `evidence`, and in the Changes view.

use std::path::Path;
use std::process::Command;

use crate::dashboard::listing;
use crate::home::{Home, MB, project};
use crate::screen::Screen;
use crate::work::Work;
use crate::{SECOND, compare, ostler, report, time};

const FILES: usize = 2_000;
const RUNS: usize = 10;
/// One file in this many is a test file.
const FILES_PER_TEST_FILE: usize = 4;

/// How a language writes a function with a name and a body, and a test with a name and an expected size.
struct Language {
    name: &'static str,
    extension: &'static str,
    function: fn(&str, &str) -> String,
    test: fn(&str, usize) -> String,
}

const LANGUAGES: [Language; 2] = [
    Language {
        name: "Python",
        extension: "py",
        function: |name, body| format!("def {name}(text):\n{}    return text\n", body.replace("//", "#")),
        test: |name, size| {
            format!(
                "def test_{name}():\n    found = {name}(\"case {size}\")\n    assert len(found) == {size}\n"
            )
        },
    },
    // Any Rust file may hold tests, so the card has to read them all.
    Language {
        name: "Rust",
        extension: "rs",
        function: |name, body| format!("fn {name}(text: &str) -> &str {{\n{body}    text\n}}\n"),
        test: |name, size| {
            let body =
                format!("    let found = {name}(\"case {size}\");\n    assert_eq!(found.len(), {size});\n");
            format!("#[test]\nfn test_{name}() {{\n{body}}}\n")
        },
    },
];

/// A home whose one session has ended a turn in which one function of each file was rewritten.
fn home_with_diff(language: &Language) -> Home {
    let (mut home, mut work) = (Home::new(&[MB], 0), Work::new(0));
    let mut file = |number: usize| {
        let is_test = number.is_multiple_of(FILES_PER_TEST_FILE);
        let mut part = |at: usize, size: usize| match is_test {
            true => (language.test)(&format!("step_{at}"), size),
            false => (language.function)(&format!("step_{at}"), &work.code(20)),
        };
        let count = 5 + number % 47;
        let mut parts: Vec<String> = (0..count).map(|at| part(at, number + at)).collect();
        let old = parts.join("\n");
        parts[count / 2] = part(count / 2, 100_000);
        let folder = if is_test { "tests" } else { "src" };
        let path =
            format!("{}/{folder}/part_{}/file_{number}.{}", project(0), number / 50, language.extension);
        (path, old, parts.join("\n"))
    };
    let files: Vec<_> = (0..FILES).map(&mut file).collect();
    files.iter().for_each(|(path, old, _)| drop(home.write(path, old)));
    home.commit(&project(0));
    // On the default branch, the diff starts at the last commit before the session.
    let mut git = home.command(Path::new("git"));
    assert!(git.args(["-C", &project(0), "checkout", "-qb", "work"]).status().unwrap().success());
    files.iter().for_each(|(path, _, new)| drop(home.write(path, new)));
    let session = &mut home.sessions[0];
    session.prompt("Rewrite the steps.").unwrap();
    session.edit("src/parser_0.rs").unwrap();
    session.finish("The steps are rewritten.").unwrap();
    // A file that has only just changed is read again.
    std::thread::sleep(3 * SECOND);
    home
}

/// The mean CPU time of a command and its children, in milliseconds.
fn processor_time(command: &mut Command, wanted: &str) -> f64 {
    let ticks_of_children = || -> f64 {
        let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
        let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
        fields.skip(13).take(2).map(|field| field.parse::<f64>().unwrap()).sum()
    };
    let before = ticks_of_children();
    // One more run is made to warm up.
    time(RUNS - 1, command, "", wanted);
    1000.0 * (ticks_of_children() - before) / (RUNS as u64 * rustix::param::clock_ticks_per_second()) as f64
}

/// The share of a core that the dashboard takes while nothing happens, in percent.
fn idle_share(screen: &mut Screen) -> f64 {
    let before = screen.processor_time();
    screen.rest(30 * SECOND);
    (screen.processor_time() - before) / 0.3
}

pub fn run() {
    for language in &LANGUAGES {
        let (home, name) = (home_with_diff(language), language.name);
        let mut git = home.command(Path::new("git"));
        let git = processor_time(git.args(["-C", &project(0), "diff", "--stat"]), "2000 files changed");
        let own = processor_time(home.command(&ostler()).args(["evidence", &project(0)]), "file_1999");
        compare(&format!("{name}: CPU of evidence, and git diff --stat"), "ms", [own, git]);

        let mut screen = listing(&home, &ostler());
        screen.shows(&["No tests weakened".to_owned()]);
        let card = screen.processor_time() * 1000.0;
        compare(&format!("{name}: CPU from launch to the card, and git diff --stat"), "ms", [card, git]);
        report(&format!("{name}: peak memory with the card"), "MB", screen.memory("VmHWM"));
        report(&format!("{name}: anonymous memory with the card"), "MB", screen.memory("RssAnon"));

        screen.send("3");
        screen.shows(&["[Changes]".to_owned()]);
        screen.rest(5 * SECOND);
        report(&format!("{name}: CPU while Changes is open"), "%", idle_share(&mut screen));
        report(&format!("{name}: anonymous memory in Changes"), "MB", screen.memory("RssAnon"));
        screen.send("l");
        screen.rest(15 * SECOND);
        report(&format!("{name}: anonymous memory after leaving Changes"), "MB", screen.memory("RssAnon"));
    }
}
