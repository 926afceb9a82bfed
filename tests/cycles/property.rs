//! Property test: at any moment the user may act, and a cycle keeps their commits and text and commits none of it.

use super::{COMMAND, FUNCTIONS, RUNNER, git, project};
use crate::support::rng::{Rng, number_from_env};
use crate::support::test_env::{OSTLER, TestEnv};

const CASES: u64 = 12;
/// Roughly the number of times that an undisturbed cycle runs `MOMENT`.
const MOMENTS: usize = 26;

/// A script that runs the next line of `~/acts` as the user. Each run is one moment at which the user can interfere.
const MOMENT: &str = r#"unset GIT_COMMITTER_NAME GIT_INDEX_FILE
act=$(sed -n 1p ~/acts); sed -i 1d ~/acts
write() { echo "$1" >> "$2"; echo "$1" >> ~/words; }
keep() { git rev-parse HEAD >> ~/commits; }
stop() { if [ -s ~/running ]; then kill -$1 $(cat ~/running); : > ~/running; sleep 600; fi; }
eval "$act" >> ~/log 2>&1; true"#;

/// The user's possible actions. `WORD` stands for a word that occurs nowhere else.
const ACTS: [&str; 13] = [
    "write WORD WORD",
    "write WORD notes",
    "write WORD code",
    "write WORD WORD; git add WORD",
    "write WORD notes; git commit -qm Mine notes; keep",
    "write WORD code; git commit -qam Mine; keep",
    "git rev-parse HEAD >> ~/amended; write WORD notes; git commit -q --amend -m Mine notes; keep",
    "git push -qf origin HEAD:refs/heads/WORD; keep",
    "git merge -q --ff-only $(git commit-tree -m Pulled -p HEAD HEAD^{tree}); keep",
    "git checkout -qb side-WORD",
    "git stash -q",
    "stop INT",
    "stop KILL",
];

/// A fake agent that fixes the named failure, commits some of its work, and breaks the first feature in a refactor.
const AGENT: &str = r#"case $(cat) in
  *'no one here'*) deed='echo one >> code' ;;
  *'no two here'*) deed='echo two >> code; echo two >> helper; git add helper; git commit -qam Agent' ;;
  *'no three here'*) deed='echo three >> code' ;;
  *First*) deed='sed -i /^one/d code; echo tidy >> tidy' ;;
  *) deed='echo tidy >> tidy' ;;
esac
sh ~/moment; started "$deed"; eval "$deed"; sh ~/moment; ended; sh ~/moment"#;

fn shell(env: &TestEnv, script: &str) -> std::process::Output {
    env.program("sh").current_dir(env.folder("app")).args(["-c", script]).output().unwrap()
}

fn set_up(rng: &mut Rng) -> (TestEnv, Vec<String>) {
    let env = project("[refactor]", &[("First", &["one", "two"]), ("Second", &["three"])], &[]);
    let mut acts = vec![String::new(); MOMENTS];
    for word in ["mineone", "minetwo", "minethree"] {
        let at = rng.below(MOMENTS - 1);
        acts[at] = rng.pick(&ACTS).replace("WORD", word);
        // The action after a signal happens while the cycle is not running.
        if acts[at].starts_with("stop") {
            acts[at + 1] = rng.pick(&ACTS[..ACTS.len() - 2]).replace("WORD", word);
        }
    }
    for name in ["words", "commits", "amended", "log", "src/app/notes"] {
        env.write(name, "");
    }
    env.write("acts", acts.join("\n") + "\n");
    env.write("moment", MOMENT);
    env.write("agent", format!("{FUNCTIONS}{AGENT}"));
    env.write("src/app/tests/run", format!("sh ~/moment\n{RUNNER}"));
    env.commit(&env.folder("app"), "Notes");
    assert!(shell(&env, "git init -q --bare ~/origin && git remote add origin ~/origin").status.success());
    (env, acts)
}

/// Does what a stopped cycle asks of the user: returns to the branch and commits the files with the user's text.
fn resolve(env: &TestEnv, branch: &str) {
    let script = format!(
        "if [ $(git branch --show-current) != {branch} ]; then git checkout -qB {branch}; fi
         for file in $(git status --porcelain | sed 's/^...//'); do
           if grep -q mine $file; then git add $file; git commit -qm Mine $file; git rev-parse HEAD >> ~/commits; fi
         done"
    );
    shell(env, &script);
}

fn assert_nothing_is_lost(env: &TestEnv, story: &str) {
    let (history, amended) = (git(env, "rev-list --branches"), env.read("amended"));
    for commit in env.read("commits").lines().filter(|commit| !amended.contains(commit)) {
        assert!(history.contains(commit), "{commit} was dropped\n{story}");
    }
    let text = String::from_utf8(shell(env, "cat * 2> /dev/null; git stash list -p").stdout).unwrap();
    for word in env.read("words").lines() {
        assert!(text.contains(word), "{word} was lost\n{story}");
    }
    let own = git(env, "log --branches --patch --unified=0 --grep=^First --grep=^Second");
    assert!(!own.contains("\n+mine"), "the user's text was committed\n{own}\n{story}");
}

#[test]
fn the_users_commits_and_text_survive_any_act_at_any_moment_and_the_cycle_still_finishes() {
    let first = number_from_env("OSTLER_SEED").unwrap_or(0);
    for seed in first..first + number_from_env("OSTLER_CYCLES").unwrap_or(CASES) {
        let (env, acts) = set_up(&mut Rng(seed));
        let (branch, mut story) = (git(&env, "branch --show-current"), format!("seed {seed}: {acts:?}\n"));
        let command = format!("cd; echo $$ > running; exec {OSTLER} {}", COMMAND.join(" "));
        let has_finished = (0..12).any(|_| {
            let ran = shell(&env, &command);
            story += &String::from_utf8_lossy(&ran.stderr);
            assert_nothing_is_lost(&env, &story);
            if !ran.status.success() {
                // After `kill -9` the agent is killed a moment later, so wait for its supervisor's lock.
                let lock = std::fs::File::open(env.folder("app").join(".git/ostler-keeper"));
                lock.unwrap().lock().unwrap();
                resolve(&env, branch.trim());
                shell(&env, ": > ~/running; sh ~/moment");
            }
            ran.status.success()
        });
        assert!(has_finished, "{story}");
        let code = git(&env, "show HEAD:code");
        assert!(["one", "two", "three"].iter().all(|name| code.lines().any(|line| line == *name)), "{story}");
    }
}
