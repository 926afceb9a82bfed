//! The JSON of `ostler worktrees`.

use super::Report;
use crate::domain::worktree::{Commits, SessionUse, Worktree, WorktreeList, WorktreeSession};

reports! { it;
    WorktreeList { worktrees, problems }
    Worktree {
        path,
        host: it.machine.name(),
        repository,
        branch,
        head,
        state: it.commits.name(),
        pull_request: match it.commits {
            Commits::Merged { pull_request } => pull_request,
            _ => None,
        },
        sessions,
        uncommitted,
        untracked,
        unpushed: match it.commits {
            Commits::Unpushed(commits) | Commits::OnNoBranch(commits) => commits,
            _ => 0,
        },
        ignored,
        size,
        is_missing,
        can_clean: it.refusals().is_empty(),
        refusals: it.refusals(),
    }
    WorktreeSession {
        id: &it.key.id,
        agent: it.key.home.agent.name(),
        name,
        is_live: it.state != SessionUse::Ended,
    }
}
