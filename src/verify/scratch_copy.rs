//! A copy of a working tree in a scratch folder.
//!
//! The copy is a repository of its own, which borrows the objects. The user's repository never learns of it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::python;
use crate::domain::prose::is_among;
use crate::domain::verification::TestCommand;
use crate::system::git::Checkout;
use crate::system::git_plumbing::{Git, paths};

pub struct ScratchCopy {
    pub root: PathBuf,
    pub original: Checkout,
    scratch: PathBuf,
    git: Git,
}

impl ScratchCopy {
    /// `scratch` must hold the snapshot `tree`.
    pub fn create(original: &Checkout, scratch: &Path, tree: &str, head: Option<&str>) -> Result<Self> {
        let root = scratch.join("copy").join(original.root.file_name().unwrap_or("root".as_ref()));
        fs::create_dir_all(&root)?;
        let format = if tree.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        Git::for_names(&root)
            .with_setting("core.hooksPath", "/dev/null")
            .bytes(&["init", "--quiet", "--template=", format], &[])?;
        let alternates = root.join(".git/objects/info/alternates");
        fs::write(alternates, scratch.join("objects").as_os_str().as_encoded_bytes())?;
        let git = Git::open(&root)?.with_setting("core.hooksPath", "/dev/null");
        if let Some(commit) = head {
            git.bytes(&["update-ref", "HEAD", commit], &[])?;
        }
        let copy = Self { root, original: original.clone(), scratch: scratch.to_owned(), git };
        copy.check_out(tree).map(|()| copy)
    }

    pub fn check_out(&self, tree: &str) -> Result<()> {
        let words = ["read-tree", "--reset", "-u", "--no-recurse-submodules", tree];
        self.git.bytes(&words, &[]).context("cannot make the scratch copy")?;
        self.redirect_links()
    }

    /// Where a path into the original, or into its main worktree, is in the copy.
    pub fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        let roots = [&self.original.root, &self.original.repository];
        roots.into_iter().find_map(|root| Some(self.root.join(path.strip_prefix(root).ok()?)))
    }

    /// Makes the links that lead into the original lead into the copy, so that no test reaches the user's files.
    fn redirect_links(&self) -> Result<()> {
        let listing = self.git.bytes(&["ls-files", "-z", "--stage"], &[])?;
        let links = listing.split(|byte| *byte == 0).filter(|entry| entry.starts_with(b"120000 "));
        let links = links.filter_map(|entry| paths(entry.splitn(2, |byte| *byte == b'\t').nth(1)?).next());
        for link in links.map(|path| self.root.join(path)) {
            let (Ok(target), Some(folder)) = (fs::read_link(&link), link.parent()) else { continue };
            // The target may not exist yet, and may be spelt through another link.
            let target = folder.join(target);
            let real = target
                .ancestors()
                .find_map(|part| {
                    let rest = target.strip_prefix(part).ok()?;
                    Some(part.canonicalize().ok()?.iter().chain(rest).collect::<PathBuf>())
                })
                .filter(|real| !real.starts_with(&self.root));
            if let Some(own) = real.and_then(|real| self.counterpart(&real)) {
                ensure!(folder.canonicalize()? == folder, "{} is a link", folder.display());
                fs::remove_file(&link)?;
                symlink(own, &link)?;
            }
        }
        Ok(())
    }

    /// Puts `paths` back as they are in `tree`, and removes those that it does not have.
    pub fn restore(&self, tree: &str, paths: &[PathBuf]) -> Result<()> {
        let literal = |path: &PathBuf| [b":(literal)", path.as_os_str().as_encoded_bytes(), b"\0"].concat();
        let input: Vec<u8> = paths.iter().flat_map(literal).collect();
        let words = [
            "restore",
            "--staged",
            "--worktree",
            "--source",
            tree,
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        let restored = (!paths.is_empty()).then(|| self.git.bytes(&words, &input)).transpose();
        restored.context("cannot take the change out of the scratch copy")?;
        self.redirect_links()
    }

    /// Replaces the text of a file. A link is refused, because it may lead to the user's files.
    pub fn write(&self, path: &Path, text: &str) -> Result<()> {
        let file = self.root.join(path);
        ensure!(
            file.canonicalize().is_ok_and(|real| real == file),
            "{} is not a regular file",
            path.display()
        );
        Ok(fs::write(file, text)?)
    }

    /// Replaces each path into the original in `text` with the same path into the copy.
    pub fn relocate(&self, text: &str) -> String {
        let (original, copy) = (self.original.root.to_string_lossy(), self.root.to_string_lossy());
        let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
        let (mut relocated, mut from) = (String::new(), 0);
        for (at, found) in text.match_indices(&*original) {
            if !text[..at].ends_with(is_in_name) && !text[at + found.len()..].starts_with(is_in_name) {
                relocated.extend([&text[from..at], &copy]);
                from = at + found.len();
            }
        }
        relocated + &text[from..]
    }

    /// Makes the command test the copy, build there, and report on every test. `code` lists the changed sources.
    pub fn adapt(&self, command: &TestCommand, code: &[PathBuf]) -> Result<TestCommand> {
        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, value)| name != "HOME" && self.relocate(value) != *value);
        let variables = inherited.chain(command.variables.iter().cloned());
        let mut variables: Vec<_> = variables.map(|(name, value)| (name, self.relocate(&value))).collect();
        // These variables override cargo's config files.
        let target = self.root.join(&command.folder).join("target").to_string_lossy().into_owned();
        variables.extend(
            ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name.to_owned(), target.clone())),
        );
        let words = command.words.iter().map(|word| self.relocate(word)).collect();
        let mut command =
            TestCommand { folder: command.folder.clone(), variables, words: run_all(words, &target) };
        let Checkout { root, repository, .. } = &self.original;
        python::redirect_imports(&mut command, &self.scratch, &[root, repository], &self.root, code)?;
        python::report_each_test(&mut command);
        Ok(command)
    }
}

/// Changes the options that would stop a runner at the first failure, hide the tests' names, or build elsewhere.
fn run_all(mut words: Vec<String>, target: &str) -> Vec<String> {
    let position = |words: &[String], program: &str, first: &str| {
        words.windows(2).position(|pair| pair[0].rsplit('/').next() == Some(program) && pair[1] == first)
    };
    if let Some(at) = position(&words, "cargo", "test") {
        words.retain(|word| !is_among("-q --quiet --no-fail-fast", word));
        words.insert((at + 2).min(words.len()), "--no-fail-fast".to_owned());
    } else if let Some(at) = position(&words, "go", "test") {
        words.insert(at + 2, "-v".to_owned());
    } else if words.iter().any(|word| word.rsplit('/').next() == Some("pytest")) {
        words.retain(|word| !is_among("-x --exitfirst", word) && !word.starts_with("--maxfail="));
    }
    for at in 0..words.len() {
        if words[at].starts_with("--target-dir=") {
            words[at] = format!("--target-dir={target}");
        } else if at > 0 && words[at - 1] == "--target-dir" {
            target.clone_into(&mut words[at]);
        }
    }
    words
}
