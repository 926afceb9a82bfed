//! Lists the files below a folder, to find the instruction files and skills of its subfolders.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::domain::file_kinds::name_of;
use crate::domain::identity::Agent;
use crate::domain::problem::Problem;
use crate::system::files;
use crate::system::git::Checkout;
use crate::system::git_plumbing::{Git, paths};
use crate::text::units::thousands;

/// The folder that several agents look in, beside their own.
pub const SHARED_FOLDER: &str = ".agents";
/// The most folders that are searched where git cannot be asked.
const SEARCHED_FOLDERS: usize = 3_000;
/// The files in these folders are other people's.
const DEPENDENCIES: [&str; 2] = ["node_modules", "vendor"];
const BUILD_OUTPUT: [&str; 4] = ["target", "dist", "build", "__pycache__"];
/// The files below one folder, by their paths from it. A folder that was not entered is listed like a file.
#[derive(Debug)]
pub struct Tree {
    pub folder: PathBuf,
    entries: Vec<PathBuf>,
    /// Says why the list is not complete, if it is not.
    pub problem: Option<Problem>,
}

impl Tree {
    /// Lists what is below `folder`, without what is in the folders that git ignores.
    pub fn of(folder: &Path) -> Self {
        let listed = Checkout::tracking(folder).and_then(|_| with_inner_repositories(folder).ok());
        listed.map_or_else(|| walk(folder), |entries| Self { entries, ..Self::empty(folder) })
    }

    pub fn empty(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), entries: Vec::new(), problem: None }
    }

    /// Lists the files that the repository at `root` has, or would have after `git add`.
    pub fn of_repository(root: &Path) -> Result<Self> {
        // Whether git ignores a personal file often depends on the user's own settings.
        let mut entries = ask_git(root, &["--exclude=*.local.*"])?;
        entries.retain(|entry| !is_repository(root, entry));
        Ok(Self { entries, ..Self::empty(root) })
    }

    pub fn entries(&self) -> &[PathBuf] {
        &self.entries
    }

    /// The subfolders that have a file or folder with one of these names. Each comes after those above it.
    pub fn folders_with(&self, names: &[&str]) -> Vec<PathBuf> {
        let owner = |entry: &PathBuf| {
            let at = entry.iter().position(|part| names.iter().any(|name| part == *name))?;
            let owner: PathBuf = entry.iter().take(at).collect();
            // A skill may hold an instruction file as a sample.
            let is_foreign = owner.iter().any(|part| DEPENDENCIES.iter().any(|name| part == *name))
                || owner
                    .ancestors()
                    .any(|folder| folder.ends_with("skills") && folder.parent().is_some_and(is_hidden));
            (at > 0 && !is_foreign).then(|| self.folder.join(owner))
        };
        self.entries.iter().filter_map(owner).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn ask_git(folder: &Path, options: &[&str]) -> Result<Vec<PathBuf>> {
    let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=node_modules"];
    Ok(paths(&Git::for_names(folder).bytes(&[&listing, options].concat(), &[])?).collect())
}

/// Git ends a repository that it does not track with `/`.
fn is_repository(folder: &Path, entry: &Path) -> bool {
    entry.as_os_str().as_encoded_bytes().ends_with(b"/") && folder.join(entry).join(".git").exists()
}

fn submodules(folder: &Path) -> Vec<PathBuf> {
    let text = files::read_text(&folder.join(".gitmodules")).unwrap_or_default();
    let paths = text.lines().filter_map(|line| line.trim().strip_prefix("path = "));
    paths.map(|path| path.trim_matches('"').into()).collect()
}

/// Git does not enter another repository. Its top folder is added, unless it is only another checkout of this one.
fn with_inner_repositories(folder: &Path) -> Result<Vec<PathBuf>> {
    // Users keep personal instructions out of git, and the agents load them all the same.
    let folders =
        Agent::profiles().flat_map(|agent| ["", "/*"].map(|inside| format!("**/{}{inside}", agent.folder)));
    let personal = folders.chain(["*.md".to_owned(), SHARED_FOLDER.to_owned()]);
    let options: Vec<String> = personal.map(|pattern| format!("--exclude=!{pattern}")).collect();
    let mut entries = ask_git(folder, &options.iter().map(String::as_str).collect::<Vec<_>>())?;
    let submodules = submodules(folder);
    let inner = entries.iter().filter(|entry| submodules.contains(entry) || is_repository(folder, entry));
    let tops: Vec<PathBuf> = inner
        .filter_map(|entry| Checkout::at(&folder.join(entry)))
        .filter(|checkout| !checkout.is_linked_worktree())
        .flat_map(|checkout| below(folder, &checkout.root))
        .collect();
    entries.extend(tops);
    Ok(entries)
}

fn below(top: &Path, folder: &Path) -> Vec<PathBuf> {
    files::entries(folder).iter().filter_map(|path| Some(path.strip_prefix(top).ok()?.to_owned())).collect()
}

fn walk(top: &Path) -> Tree {
    let (mut found, mut pending) = (Vec::new(), VecDeque::from([top.to_owned()]));
    for _ in 0..SEARCHED_FOLDERS {
        let Some(folder) = pending.pop_front() else { break };
        let entries = below(top, &folder);
        if folder == top || !entries.iter().any(|entry| entry.ends_with(".git")) {
            pending.extend(entries.iter().map(|entry| top.join(entry)).filter(|path| {
                let name = name_of(path);
                !is_hidden(path)
                    && !DEPENDENCIES.iter().chain(&BUILD_OUTPUT).any(|skipped| name == *skipped)
                    && path.symlink_metadata().is_ok_and(|found| found.is_dir())
            }));
        }
        found.extend(entries);
    }
    let problem = (!pending.is_empty()).then(|| {
        let message = format!(
            "only its first {} folders were searched, so files below it may be missing; choose a subfolder, or make it a git repository",
            thousands(SEARCHED_FOLDERS as u64)
        );
        Problem::new(top, message)
    });
    Tree { folder: top.to_owned(), entries: found, problem }
}
