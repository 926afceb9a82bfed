//! The files that a tool call or a command is known to write.
//!
//! An unknown program is assumed to write nothing, so a file that it changes counts as the user's.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use globset::{GlobBuilder, GlobSet};
use regex::regex;
use serde::{Deserialize, Serialize};

use crate::agents::headless_output::StreamedTool;
use crate::system::files;
use crate::text::shell::{self, ShellCommand};

/// How many levels of nested scripts are read.
const SCRIPT_DEPTH: u8 = 2;
/// Package managers, with their manifest and their lock files.
const PACKAGE_MANAGERS: [(&[&str], &str, &[&str]); 6] = [
    (&["cargo"], "Cargo.toml", &["Cargo.lock"]),
    (&["go"], "go.mod", &["go.sum"]),
    (
        &["npm", "pnpm", "yarn", "bun"],
        "package.json",
        &["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"],
    ),
    (&["uv", "poetry", "pdm"], "pyproject.toml", &["uv.lock", "poetry.lock", "pdm.lock"]),
    (&["bundle"], "Gemfile", &["Gemfile.lock"]),
    (&["composer"], "composer.json", &["composer.lock"]),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum WriteTarget {
    /// A path or a shell pattern.
    File(String),
    /// A path or a shell pattern, and everything below it.
    Tree(String),
    /// Any file that exists before and after, and that gains and loses only words from the call's text.
    Rewritten,
    /// Any new file, provided that the file at this path was removed.
    MovedFrom(String),
    /// A test file that mentions this scenario.
    TestOf(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    pub target: WriteTarget,
    /// Whether every word that this write adds to a file appears in the text of its call.
    pub is_literal: bool,
}

impl Write {
    fn literal(target: WriteTarget) -> Self {
        Self { target, is_literal: true }
    }

    /// A write to one file, of text that the call does not spell out.
    fn to_file(name: &str) -> Self {
        Self::computed(WriteTarget::File(name.to_owned()))
    }

    pub fn computed(target: WriteTarget) -> Self {
        Self { target, is_literal: false }
    }
}

/// Whether `name` can mean the file at the absolute `path`.
///
/// The agents do not report a command's working directory, so a relative name matches at any depth.
pub fn names(name: &str, path: &Path) -> bool {
    let parts = Path::new(name).components();
    let name: std::path::PathBuf =
        parts.filter(|part| !matches!(part, Component::CurDir | Component::ParentDir)).collect();
    let Some(text) = name.to_str().filter(|text| !text.is_empty()) else { return false };
    let matches_glob = || {
        let glob = if name.is_absolute() { text.to_owned() } else { format!("**/{text}") };
        let glob = GlobBuilder::new(&glob).literal_separator(true).build();
        glob.and_then(|glob| GlobSet::new([glob])).is_ok_and(|glob| glob.is_match(path))
    };
    path.ends_with(&name)
        || (text.contains(['*', '?', '[', '{']) && matches_glob())
        || (name.is_absolute() && name.canonicalize().is_ok_and(|real| real == path))
}

/// What one call may write.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Writes {
    pub list: Vec<Write>,
    pub text: String,
}

impl Writes {
    pub fn of_tool(tool: &StreamedTool, folder: &Path) -> Self {
        match tool {
            // The second write is for a hook that formats the file before the call ends.
            StreamedTool::Edit { path, text } => {
                Self { list: vec![Write::literal(WriteTarget::File(path.clone())); 2], text: text.clone() }
            }
            StreamedTool::Patch { paths } => {
                let targets = paths
                    .iter()
                    .flat_map(|path| [WriteTarget::File(path.clone()), WriteTarget::MovedFrom(path.clone())]);
                Self { list: targets.map(Write::computed).collect(), text: String::new() }
            }
            StreamedTool::Shell { script, .. } => Self::of_script(script, folder),
        }
    }

    pub fn of_script(script: &str, folder: &Path) -> Self {
        let mut writes = Self::default();
        writes.add_script(script, folder, SCRIPT_DEPTH);
        writes
    }

    fn add_script(&mut self, script: &str, folder: &Path, depth: u8) {
        self.text.extend([script, "\n"]);
        let commands = shell::commands(script).into_iter();
        let commands: Vec<ShellCommand> =
            commands.flat_map(ShellCommand::unwrapped).flat_map(ShellCommand::unwrapped).collect();
        // A script may write a file and then run it, in which case the file is not on disk yet.
        let read = |name: &str| {
            let writer = commands.iter().find(|one| one.output.as_ref().is_some_and(|to| to.path == name));
            writer.and_then(|one| one.input.clone()).or_else(|| files::read_text(&folder.join(name)).ok())
        };
        for command in &commands {
            self.add_redirect(command);
            self.add_program(command);
            self.add_package_files(command);
            match (depth.checked_sub(1), code_of(command, &read)) {
                (Some(depth), Some(Code::Shell(code))) => self.add_script(&code, folder, depth),
                (Some(_), Some(Code::Other(code))) => self.add_code(&code),
                _ => {}
            }
        }
        // The redirect of a shell group or loop belongs to none of the commands inside.
        let group_redirect = regex!(r"(?m)(?:(?:^|;)\s*(?:\}|done)|\))\s*>>?\s*([\w./-]+)\s*(?:$|[;&])");
        self.list.extend(group_redirect.captures_iter(script).map(|found| Write::to_file(&found[1])));
    }

    fn add_redirect(&mut self, command: &ShellCommand) {
        let is_literal = match command.program() {
            "echo" | "printf" => !command.words.iter().any(|word| word.contains('$')),
            "cat" => command.input.is_some(),
            _ => false,
        };
        let write = |path: &str| Write { target: WriteTarget::File(path.to_owned()), is_literal };
        self.list.extend(command.output.iter().map(|output| write(&output.path)));
    }

    fn add_program(&mut self, command: &ShellCommand) {
        let (mut program, mut arguments) = (command.program(), command.arguments());
        if let ("git", [subcommand, rest @ ..]) = (program, arguments) {
            (program, arguments) = (subcommand, rest);
        }
        let operands: Vec<String> = arguments.iter().filter(|word| !word.starts_with('-')).cloned().collect();
        let files = || operands.iter().cloned().map(WriteTarget::File);
        let trees = || operands.iter().cloned().map(WriteTarget::Tree);
        let has = |word: &str| arguments.iter().any(|own| own == word);
        let is_in_place = arguments.iter().any(|word| {
            word.starts_with("--in-place")
                || (word.starts_with('-') && !word.starts_with("--") && word.contains('i'))
        });
        let is_formatter = |word: &String| {
            regex!(r"(fmt|\bformat|\b(black|isort|prettier|yapf|autopep8|goimports|stylua)|^--fix)\b")
                .is_match(word)
        };
        let list = &mut self.list;
        match program {
            "rm" => list.extend(trees().map(Write::literal)),
            "touch" | "chmod" | "truncate" | "unlink" | "ed" => list.extend(files().map(Write::literal)),
            "tee" => list.extend(files().map(|target| Write { target, is_literal: command.input.is_some() })),
            "checkout" | "restore" => list.extend(files().map(Write::computed)),
            "mv" | "cp" | "ln" => {
                let Some((to, sources)) = operands.split_last() else { return };
                for source in sources {
                    let name = Path::new(source).file_name().unwrap_or_default().to_string_lossy();
                    let may_be_folder = !name.contains('.') && !to.ends_with('/');
                    let renamed = if may_be_folder { WriteTarget::Tree } else { WriteTarget::File };
                    list.extend(
                        [renamed(to.clone()), WriteTarget::Tree(format!("{to}/{name}"))].map(Write::computed),
                    );
                    list.extend((program == "mv").then(|| Write::literal(WriteTarget::Tree(source.clone()))));
                }
            }
            "sed" | "perl" if is_in_place => {
                list.extend(files().map(Write::literal));
                list.extend(operands.iter().any(|word| word.starts_with('$')).then_some(REWRITE));
            }
            "xargs" | "find" if has("sed") || has("perl") => list.push(REWRITE),
            "stash" => list.push(REWRITE),
            "patch" | "apply" | "apply_patch" => {
                let header = regex!(r"(?m)^(?:(?:\+\+\+|---) (?:[ab]/)?|\*\*\* (?:\w+ File|Move to): )(\S+)");
                let paths = header.captures_iter(command.input.as_deref().unwrap_or_default());
                list.extend(paths.map(|found| Write::to_file(&found[1])));
            }
            "echo" | "printf" | "cat" | "grep" | "rg" | "ls" | "sed" | "head" | "tail" => {}
            _ if command.program() != "git" && command.words.iter().any(is_formatter) => {
                let is_literal = !has("--fix");
                list.extend(files().map(|target| Write { target, is_literal }).chain([REWRITE]));
            }
            _ => {}
        }
    }

    fn add_package_files(&mut self, command: &ShellCommand) {
        let manager = PACKAGE_MANAGERS.iter().find(|(programs, ..)| programs.contains(&command.program()));
        let Some((_, manifest, locks)) = manager else { return };
        let edits_manifest = command.arguments().first().is_some_and(|verb| {
            ["add", "remove", "install", "i", "uninstall", "get", "mod", "require"].contains(&verb.as_str())
        });
        let names = locks.iter().chain(edits_manifest.then_some(manifest));
        self.list.extend(names.map(|name| Write::to_file(name)));
    }

    /// Code that appears to write files is assumed to write every path that it quotes.
    fn add_code(&mut self, code: &str) {
        if regex!(r#"(?i)write|unlink|rename|remove\(|inplace|,\s*['"][wa]b?['"]"#).is_match(code) {
            let quoted = regex!(r#"['"]([\w./@+-]+)['"]"#).captures_iter(code);
            let paths: BTreeSet<String> = quoted.map(|found| found[1].to_owned()).collect();
            self.list.extend(paths.iter().map(|path| Write::to_file(path)).chain([REWRITE]));
            self.text.push_str(code);
        }
    }
}

enum Code {
    Shell(String),
    Other(String),
}

/// Returns the code that a command passes to an interpreter, inline or in a script file.
fn code_of(command: &ShellCommand, read: &impl Fn(&str) -> Option<String>) -> Option<Code> {
    let given = || {
        let mut arguments = command.arguments().iter();
        let inline = arguments.clone().skip_while(|word| *word != "-c" && *word != "-e").nth(1).cloned();
        inline.or(command.input.clone()).or_else(|| read(arguments.find(|word| !word.starts_with('-'))?))
    };
    match command.program().trim_end_matches(|c: char| c == '.' || c.is_ascii_digit()) {
        "sh" | "bash" | "zsh" => given().map(Code::Shell),
        "python" | "node" | "ruby" | "perl" => given().map(Code::Other),
        _ => {
            let code = read(command.words.first().filter(|word| word.contains('/'))?)?;
            let is_shell = code.strip_prefix("#!")?.lines().next()?.contains("sh");
            Some(if is_shell { Code::Shell(code) } else { Code::Other(code) })
        }
    }
}

const REWRITE: Write = Write { target: WriteTarget::Rewritten, is_literal: true };
