//! Finds the paths, commands and names that a passage is about.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::vocabulary::{english_words, is_subject, pattern, sentences};
use crate::domain::file_kinds::{is_markdown, name_of};
use crate::domain::prose::is_among;
use crate::instructions::rule_patterns::count_matches;

/// An agent runs or consults the files in these folders, so reading one of them is no sign of working there.
const CONSULTED: &str = "scripts script bin tools docs doc examples";
/// A text is about a folder if this many of the paths that it names are in it, and nearly all of them.
/// Twice as many are needed if its heading does not have the folder's name.
const PATHS_IN_FOLDER: usize = 4;

static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9_.*@{}<>-]*[/.][A-Za-z0-9_.*@{}<>/-]*"));
static CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"`([^`\n]+)`"));
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)(?:`|^ *(?:\$ )?)([a-z][a-z0-9-]{1,15} (?:(?:run|pr|issue|exec|-m) )?[a-z][a-z0-9:_-]+)")
});
static SHELL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)```(?:bash|sh|shell|console|zsh)\n(.*?)```"));

/// The part of a project that a passage is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    /// The folder, if it can have an instruction file of its own.
    pub folder: Option<PathBuf>,
    pub patterns: Vec<String>,
    /// Whether the patterns say more than the folder does.
    pub is_narrower: bool,
    pub why: String,
}

/// The files below the folder whose sessions load the text.
#[derive(Default)]
pub struct Tree {
    root: PathBuf,
    files: Vec<PathBuf>,
    /// The number of files below each folder.
    folders: HashMap<PathBuf, usize>,
    by_name: HashMap<String, Vec<PathBuf>>,
}

impl Tree {
    pub fn new(root: &Path, files: Vec<PathBuf>) -> Self {
        let above = files.iter().flat_map(|file| file.ancestors().skip(1));
        let folders = above.filter(|folder| !folder.as_os_str().is_empty()).map(Path::to_owned).counts();
        let by_name =
            files.iter().chain(folders.keys()).map(|path| (name_of(path), path.clone())).into_group_map();
        Self { root: root.to_owned(), files, folders, by_name }
    }

    /// Finds a path that is written from this folder or from one above it, or that only one path ends with.
    fn resolve(&self, written: &str) -> Option<&PathBuf> {
        let parts = written.split('/').filter(|part| !matches!(*part, "" | "."));
        let path: PathBuf = parts.take_while(|part| !part.contains(['*', '<', '{'])).collect();
        let named = self.by_name.get(&name_of(&path))?;
        let is_exact = |known: &&PathBuf| path.ends_with(known) && self.root.join(known).ends_with(&path);
        named
            .iter()
            .find(is_exact)
            .or_else(|| named.iter().filter(|known| known.ends_with(&path)).exactly_one().ok())
    }

    fn of_folder(folder: &Path, why: String) -> Scope {
        // Agents give the Markdown files in their own hidden folders other meanings.
        let is_hidden = folder.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
        let patterns = vec![format!("{}/**", folder.display())];
        Scope { folder: (!is_hidden).then(|| folder.to_owned()), patterns, is_narrower: false, why }
    }

    fn named_in(&self, title: &str) -> Option<Scope> {
        let written = paths(title).filter(|path| path.contains(['/', '*'])).exactly_one().ok()?;
        let (why, found) = (format!("its heading names {written}"), self.resolve(written));
        let is_pattern = written.trim_end_matches(['*', '/']).contains('*');
        let (folder, pattern) = match found {
            _ if is_pattern => (found.map(PathBuf::as_path), written.to_owned()),
            Some(folder) if self.folders.contains_key(folder) => return Some(Self::of_folder(folder, why)),
            _ => (found?.parent(), found.filter(|file| !is_markdown(file))?.display().to_string()),
        };
        let (folder, patterns) = (folder.filter(|folder| self.folders.contains_key(*folder)), vec![pattern]);
        let folder = folder.and_then(|folder| Self::of_folder(folder, String::new()).folder);
        (count_matches(&patterns, &self.files) > 0).then_some(Scope {
            folder,
            patterns,
            is_narrower: true,
            why,
        })
    }

    /// The scope of a section. If `may_infer` is false, only a path in its heading counts.
    pub fn scope(&self, title: &str, text: &str, may_infer: bool) -> Option<Scope> {
        self.named_in(title).or_else(|| may_infer.then(|| self.inferred(title, text)).flatten())
    }

    fn inferred(&self, title: &str, text: &str) -> Option<Scope> {
        // A path in fenced code is more often run or shown as an example than worked on.
        let prose = sentences(text).join(" ");
        let named = paths(&prose)
            .filter_map(|path| self.resolve(path))
            .filter(|path| !is_markdown(path))
            .unique()
            .collect_vec();
        let around = named
            .iter()
            .flat_map(|path| path.ancestors())
            .filter(|folder| self.folders.contains_key(*folder));
        // A translated word is no evidence that the writer meant the folder.
        let title = if title.is_ascii() { english_words(title) } else { Vec::new() };
        let is_about = |(folder, count): &(&Path, usize)| {
            let is_consulted = folder.iter().any(|part| is_among(CONSULTED, &part.to_string_lossy()));
            let stem = |word: &str| word.trim_end_matches('s').to_lowercase();
            let subjects = title.iter().filter(|word| is_subject(word)).map(|word| stem(word)).collect_vec();
            let is_named = subjects.contains(&stem(&name_of(folder)));
            let is_titled = is_named && subjects.len() == 1;
            let is_most =
                *count >= PATHS_IN_FOLDER * if is_named { 1 } else { 2 } && count * 100 >= named.len() * 85;
            // A file in a folder that holds most of the project would load in most sessions.
            let is_part = self.folders[*folder] * 5 <= self.files.len() * 2;
            !is_consulted && ((is_most && is_part) || (is_titled && count * 3 >= named.len() * 2))
        };
        let (folder, count) = around
            .counts()
            .into_iter()
            .filter(is_about)
            .max_by_key(|(folder, count)| (*count, folder.to_owned()))?;
        let why = format!("{count} of the {} paths that it names are in {}/", named.len(), folder.display());
        Some(Self::of_folder(folder, why)).filter(|scope| scope.folder.is_some())
    }
}

fn paths(text: &str) -> impl Iterator<Item = &str> {
    let found =
        PATH.find_iter(text).map(|found| found.as_str().trim_end_matches('.').trim_matches(['<', '>']));
    found.filter(|path| {
        path.contains(['/', '.']) && !path.starts_with("//") && path.contains(char::is_alphabetic)
    })
}

/// The strings whose presence in a session shows that it dealt with the text's paths or commands.
pub fn search_terms(text: &str) -> Vec<String> {
    let code = CODE.find_iter(text).map(|code| code.as_str()).collect_vec();
    let is_path =
        |path: &&str| path.len() >= 4 && (path.starts_with('.') || (path.contains('/') && path.len() >= 7));
    let fixed = code
        .iter()
        .copied()
        .flat_map(paths)
        .filter_map(|path| path.trim_start_matches("./").split(['*', '<', '{']).find(is_path));
    let scripts = SHELL.captures_iter(text).filter_map(|script| Some(script.get(1)?.as_str()));
    let commands = code
        .iter()
        .copied()
        .chain(scripts)
        .flat_map(|code| COMMAND.captures_iter(code))
        .filter_map(|found| Some(found.get(1)?.as_str()));
    fixed.chain(commands).unique().map(str::to_owned).collect()
}

fn most_frequent(terms: Vec<&str>) -> Vec<&str> {
    let counts = terms.iter().copied().counts();
    terms.into_iter().unique().sorted_by_key(|term| Reverse(counts[term])).take(6).collect()
}

/// The names, paths and commands in code spans that the text repeats most.
pub fn code_terms(text: &str) -> Vec<&str> {
    let is_name = |code: &&str| {
        let is_plain_word = code.chars().skip(1).all(|c| c.is_ascii_lowercase());
        (4..=32).contains(&code.len())
            && !is_plain_word
            && code.starts_with(|c: char| c.is_ascii_alphabetic())
            && code.chars().all(|c| c.is_ascii_alphanumeric() || "_-./ ".contains(c))
    };
    let code = CODE.find_iter(text).map(|code| code.as_str().trim_matches('`').trim_end_matches("()"));
    most_frequent(code.filter(is_name).collect())
}

/// The short bold phrases that lines begin with.
pub fn bold_terms(text: &str) -> impl Iterator<Item = &str> {
    let leads = text
        .lines()
        .filter_map(|line| line.trim_start_matches(['-', '|', ' ']).strip_prefix("**")?.split_once("**"));
    let phrases = leads.map(|(bold, _)| bold.trim_matches([':', '.', '：', '`']));
    phrases.filter(|phrase| {
        phrase.len() <= 32
            && !phrase.contains('`')
            && english_words(phrase).iter().filter(|word| is_subject(word)).count() > 1
    })
}

/// The text's terms in code spans or, if it has none, its most frequent long words.
pub fn key_terms(text: &str) -> Vec<&str> {
    let is_long =
        |word: &&str| word.len() >= 6 && word.chars().count() <= 20 && is_subject(&word.to_lowercase());
    let words = || most_frequent(text.split(|c: char| !c.is_alphabetic()).filter(is_long).collect());
    Some(code_terms(text)).filter(|terms| !terms.is_empty()).unwrap_or_else(words)
}
