//! The rule that `clean` never removes work that exists nowhere else, checked on random histories.
//!
//! Each piece of work has a unique text. Afterwards that text must still be in a file, or be reachable in a
//! repository once stale remote-tracking refs are pruned. The check shares no code with ostler's own.

use std::fs;
use std::path::{Path, PathBuf};

use ostler::engine::oneshot::command::CommandRunner;
use ostler::engine::oneshot::worktrees;
use ostler::protocol::Command;
use ostler::protocol::worktrees::WorktreeCommand;

use super::Project;
use crate::support::rng::{Rng, number_from_env};

const BRANCH: &str = "work";
/// Each step may write `text` as new work. A step that git refuses, such as a push from no branch, does nothing.
type Step = (&'static str, fn(&Case, &str) -> Option<()>);

struct Case {
    project: Project,
    tree: PathBuf,
}

impl Case {
    fn git(&self, words: &[&str]) -> Option<()> {
        self.git_in(&self.tree, words)
    }

    fn git_in(&self, folder: &Path, words: &[&str]) -> Option<()> {
        self.project.output(folder, words).map(drop)
    }

    fn write(&self, name: &str, text: &str) -> Option<()> {
        self.tree.exists().then(|| drop(self.project.env.write(self.tree.join(name), format!("{text}\n"))))
    }

    fn commit_in(&self, folder: &str, text: &str) -> Option<()> {
        self.write(&format!("{folder}/{text}"), text)?;
        self.git_in(&self.tree.join(folder), &["add", text])?;
        self.git_in(&self.tree.join(folder), &["commit", "-m", "Work", "--", text])
    }

    fn edit_hidden(&self, flag: &str, text: &str) -> Option<()> {
        self.git(&["update-index", flag, "code"])?;
        self.write("code", text)
    }

    fn merge(&self, method: &str) -> Option<()> {
        let range = format!("main...{BRANCH}");
        let added = self.project.output(&self.project.root, &["diff", "--name-only", &range])?;
        let is_new = !added.is_empty() && added.lines().all(|name| !self.project.root.join(name).exists());
        is_new.then(|| self.project.merge(BRANCH, method))
    }

    fn set_up_submodule(&self) -> Option<()> {
        self.git(&["submodule", "update", "--init"])
    }

    /// The texts that exist anywhere in the home.
    fn surviving(&self) -> String {
        let (project, mut all) = (&self.project, String::new());
        project.output(&project.root, &["fetch", "--prune", "--no-recurse-submodules", "origin"]).unwrap();
        let mut folders = vec![project.env.home.join("src"), project.remote.clone()];
        while let Some(folder) = folders.pop() {
            if folder.join("HEAD").exists() && !folder.ends_with("logs") && !folder.ends_with("origin") {
                let git = |words: &[&str]| {
                    project.output(&folder, &[&["--git-dir=.", "--work-tree=."], words].concat())
                };
                all.extend(git(&["log", "--all", "--patch", "-m"]));
                all.extend(git(&["grep", "--cached", "piece-"]));
            }
            for path in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
                let is_gits =
                    path.components().any(|part| part.as_os_str().to_string_lossy().ends_with(".git"));
                match path.is_dir() {
                    true => folders.push(path),
                    false if !is_gits => all.extend(fs::read_to_string(path)),
                    false => {}
                }
            }
        }
        all
    }
}

/// The steps that leave work in only one place.
const HAZARDS: [Step; 18] = [
    ("commit", |case, text| case.commit_in(".", text)),
    ("edit", |case, text| case.write("code", text)),
    ("add a file", |case, text| case.write("new/file", text)),
    ("add a file that status hides", |case, text| {
        case.git(&["config", "status.showUntrackedFiles", "no"])?;
        case.write("hidden", text)
    }),
    ("edit under assume-unchanged", |case, text| case.edit_hidden("--assume-unchanged", text)),
    ("edit under skip-worktree", |case, text| case.edit_hidden("--skip-worktree", text)),
    ("stage, and delete the folder", |case, text| {
        case.write("staged", text)?;
        case.git(&["add", "staged"])?;
        fs::remove_dir_all(&case.tree).ok()
    }),
    ("commit on no branch", |case, text| {
        case.git(&["checkout", "--detach"])?;
        case.commit_in(".", text)
    }),
    ("commit and revert", |case, text| {
        case.commit_in(".", text)?;
        case.git(&["revert", "--no-edit", "HEAD"])
    }),
    ("push, and lose the remote branch", |case, text| {
        case.commit_in(".", text)?;
        case.git(&["push", "origin", "HEAD:refs/heads/lost"])?;
        case.git_in(&case.project.remote, &["branch", "-D", "lost"])
    }),
    ("stop a rebase with an autostash", |case, text| {
        case.write("code", text)?;
        case.git(&["-c", "sequence.editor=echo break >", "rebase", "-i", "--autostash", "HEAD"])
    }),
    ("keep a commit in a ref of the worktree", |case, text| {
        case.commit_in(".", text)?;
        case.git(&["update-ref", "refs/worktree/kept", "HEAD"])?;
        case.git(&["reset", "--keep", "HEAD^"])
    }),
    ("commit in an ignored repository", |case, text| {
        case.git(&["init", "build/nested"])?;
        case.commit_in("build/nested", text)
    }),
    ("edit in an ignored clone", |case, text| {
        case.git(&["clone", case.project.remote.to_str()?, "build/clone"])?;
        case.write("build/clone/code", text)
    }),
    ("edit in a nested worktree", |case, text| {
        case.git(&["worktree", "add", "--detach", "build/inner"])?;
        case.write("build/inner/code", text)
    }),
    ("edit in a submodule", |case, text| {
        case.set_up_submodule()?;
        case.write("library/code", text)
    }),
    ("leave a branch in a submodule", |case, text| {
        case.set_up_submodule()?;
        case.git_in(&case.tree.join("library"), &["checkout", "-b", "side"])?;
        case.commit_in("library", text)?;
        case.git(&["submodule", "deinit", "--force", "library"])
    }),
    ("write in a submodule that is not set up", |case, text| case.write("library/notes", text)),
];

const USUAL: [Step; 9] = [
    ("commit and push", |case, text| {
        case.commit_in(".", text)?;
        case.git(&["push", "origin", BRANCH])
    }),
    ("merge", |case, _| case.merge("merge")),
    ("merge by rebasing", |case, _| case.merge("rebase")),
    ("merge by squashing", |case, _| case.merge("squash")),
    ("merge on the server only", |case, _| {
        case.git(&["push", "origin", &format!("+{BRANCH}:refs/pull/7/head")])?;
        case.project.note_merged(BRANCH);
        Some(())
    }),
    ("build", |case, _| case.write("build/output", "output")),
    ("set up the submodule", |case, _| case.set_up_submodule()),
    ("stash", |case, text| {
        case.write("code", text)?;
        case.git(&["stash"])
    }),
    ("delete the folder", |case, _| fs::remove_dir_all(&case.tree).ok()),
];

/// Returns whether the worktree was removed.
fn check(seed: u64) -> bool {
    let (rng, project) = (&mut Rng(seed), Project::new());
    project
        .output(&project.root, &["submodule", "add", project.remote.to_str().unwrap(), "library"])
        .unwrap();
    project.env.commit(&project.root, "Library");
    let case = Case { tree: project.worktree(BRANCH), project };
    // Each hazard gets its turn on merged work, where nothing else stands in the way. Other seeds are free.
    let mut steps = vec![USUAL[0], USUAL[1 + rng.below(4)]];
    match HAZARDS.get(seed as usize) {
        Some(hazard) => steps.push(*hazard),
        None => {
            steps.truncate(1 + rng.below(3));
            let pick = |rng: &mut Rng| *if rng.below(4) == 0 { rng.pick(&HAZARDS) } else { rng.pick(&USUAL) };
            steps.extend((0..rng.below(5)).map(|_| pick(rng)));
        }
    }
    let config = case.project.env.config().engine;
    let propose = || worktrees::propose(config.clone(), Some(&case.tree)).ok();
    let text = |at: usize| format!("piece-{at}-of-work");
    // Sometimes the last step comes between the confirmation and the removal.
    let (asks_early, mut proposal) = (rng.below(3) == 0, None);
    for (at, (_, step)) in steps.iter().enumerate() {
        proposal = if asks_early && at == steps.len() - 1 { propose() } else { None };
        let is_done = step(&case, &text(at)).is_some();
        assert!(is_done || seed as usize >= HAZARDS.len(), "seed {seed}: step {at} did not work");
    }
    let proposal = proposal.or_else(propose);
    let before = case.surviving();
    let clean = |removals| Command::Worktrees(WorktreeCommand::Clean(removals));
    let reply = proposal.map(|shown| CommandRunner::open(config.clone()).perform(clean(shown.removals)));
    let (after, names) = (case.surviving(), Vec::from_iter(steps.iter().map(|(name, _)| name)));
    for text in (0..steps.len()).map(text).filter(|text| before.contains(text)) {
        assert!(after.contains(&text), "seed {seed} lost {text} after {names:?}: {reply:?}");
    }
    matches!(reply, Some(Ok(_)))
}

#[test]
fn clean_never_removes_work_that_exists_nowhere_else() {
    let cases = number_from_env("OSTLER_CLEANS").unwrap_or(48);
    let removed = (0..cases).filter(|seed| check(*seed)).count();
    assert!(removed as u64 >= cases / 5, "only {removed} of {cases} were removed, which proves little");
}
