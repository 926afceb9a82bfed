//! Merges a pull request, if it is still what the user was shown.

use anyhow::{Result, bail, ensure};

use super::fetching::{Target, fetch_one};
use crate::domain::pull_request::merge_checklist::Weight;
use crate::domain::pull_request::{Mergeability, PullRequest, PullState};
use crate::engine::{Context, RunMode};
use crate::github::{self, Api, Gh, Merged};
use crate::protocol::Failure;
use crate::protocol::pull_requests::Merge;

pub fn merge(cx: &mut Context, target: &Target, Merge { shown, method, .. }: &Merge) -> Result<String> {
    let (mut pull, number) = (fetch_one(cx, target)?, shown.number);
    ensure!(
        pull.url == shown.url,
        "the branch now has another pull request, #{}; nothing was merged",
        pull.number
    );
    if pull.is_merged() {
        return Ok(format!("#{number} was merged already, at commit {}", pull.short_head()));
    }
    ensure_is_as_shown(&pull, shown)?;
    ensure!(pull.methods.contains(method), "the repository does not allow the method {}", method.name());
    let outcome = match cx.config.mailboxes {
        Some(_) => Merged::At(pull.head.clone()),
        None => github::merge(&mut Api::new(Gh::find(&cx.config)?, cx.now), &pull, *method),
    };
    let has_worktree = target.session.as_ref().is_some_and(|session| session.place.worktree.is_some());
    let advice = match cx.mode {
        RunMode::Once if has_worktree && let Ok(branch) = shlex::try_quote(&target.key.name) => {
            format!(". `ostler clean {branch}` removes its worktree")
        }
        _ => String::new(),
    };
    let report = match outcome {
        Merged::At(head) => {
            let is_ours = std::mem::replace(&mut pull.head, head) == pull.head;
            pull.state = PullState::Merged;
            match is_ours {
                true => {
                    format!("Merged #{number} into {}, at commit {}{advice}", pull.base, pull.short_head())
                }
                false => format!("Somebody else merged #{number}, at the later commit {}", pull.short_head()),
            }
        }
        Merged::Queued => {
            pull.mergeability = Mergeability::Queued;
            format!("#{number} is in the merge queue, and is not merged yet")
        }
        Merged::Refused(error) => bail!("#{number} was not merged: {error}"),
        Merged::Unknown(reason) => {
            let failure = Failure::unconfirmed(format!("the merge of #{number} is not confirmed: {reason}"));
            bail!(failure.hint("`ostler pr` shows its state"))
        }
    };
    pull.note_news(Some(&pull.clone()), None);
    let Target { key, .. } = target;
    cx.store
        .write_if_healthy(|store| store.keep_pull_request(&key.repository, &key.name, Some(&pull), cx.now));
    Ok(report)
}

fn ensure_is_as_shown(pull: &PullRequest, shown: &PullRequest) -> Result<()> {
    let refusal = |reason: String| Failure::refused(format!("#{} was not merged. {reason}", pull.number));
    let changed = |reason: String| refusal(reason).hint("look at it again");
    ensure!(
        pull.head == shown.head,
        changed(format!("It has moved from commit {} to {}", shown.short_head(), pull.short_head()))
    );
    ensure!(pull.base == shown.base, changed(format!("Its base is now {}", pull.base)));
    if let Some(obstacles) = pull.reasons(Weight::Obstacle) {
        bail!(refusal(obstacles));
    }
    let accepted = shown.checklist();
    match pull.checklist().into_iter().find(|item| item.weight == Weight::Warning && !accepted.contains(item))
    {
        Some(new) => bail!(changed(new.text)),
        None => Ok(()),
    }
}
