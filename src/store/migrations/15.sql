-- The worktrees that ostler has removed, so that a session that ran in one can be resumed.
CREATE TABLE removed_worktrees (
    path TEXT PRIMARY KEY,
    repository TEXT NOT NULL,
    branch TEXT,
    at INTEGER NOT NULL
);
