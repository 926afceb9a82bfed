-- Messages that wait to be sent. `timing` and `stage` are JSON. An id is never used again, since commands name it.
CREATE TABLE queued (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    home TEXT NOT NULL,
    title TEXT NOT NULL,
    process TEXT NOT NULL,
    position INTEGER NOT NULL,
    text TEXT NOT NULL,
    timing TEXT NOT NULL,
    stage TEXT NOT NULL,
    at INTEGER NOT NULL
) STRICT;

-- The turn after which a session was last sent a queued message. The end of a turn releases only one.
CREATE TABLE queue_turns (session TEXT PRIMARY KEY, turn TEXT NOT NULL, at INTEGER NOT NULL) STRICT;

-- The last interrupt of each session.
CREATE TABLE interrupts (session TEXT PRIMARY KEY, is_confirmed INTEGER NOT NULL, at INTEGER NOT NULL) STRICT;

-- What the form last started a session with in each project, as JSON.
CREATE TABLE project_choices (folder TEXT PRIMARY KEY, choices TEXT NOT NULL) STRICT;
-- A name that the agent does not know. It holds while the agent's own name is still `replaces`.
CREATE TABLE names (session TEXT PRIMARY KEY, name TEXT NOT NULL, replaces TEXT, at INTEGER NOT NULL) STRICT;
-- A reply that was given to an adoption, as JSON. It stays a draft until the transcript has it.
CREATE TABLE adoption_replies (session TEXT PRIMARY KEY, reply TEXT NOT NULL, at INTEGER NOT NULL) STRICT;

-- Each session's last verification, and the attempt that followed it. Both are JSON.
CREATE TABLE verifications (
    session TEXT PRIMARY KEY,
    result TEXT,
    -- Counts the results, so that a reader can tell whether its copy is current.
    revision INTEGER NOT NULL DEFAULT 0,
    attempt TEXT,
    -- The process that runs the attempt.
    pid INTEGER NOT NULL,
    birth INTEGER NOT NULL,
    is_cancelled INTEGER NOT NULL DEFAULT 0,
    -- When the attempt began.
    at INTEGER NOT NULL
);

-- The test command that the user accepted for a folder of a repository, in JSON.
CREATE TABLE test_commands (
    folder TEXT PRIMARY KEY,
    command TEXT NOT NULL
);

-- The reviews that ostler ran for each session, as JSON. `revision` grows with every change.
CREATE TABLE fresh_reviews (
    session TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    at INTEGER NOT NULL,
    reviews TEXT NOT NULL
);

-- One row: whether the user lets ostler follow pull requests, and the pacing that all processes share, as JSON.
CREATE TABLE github (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    consent INTEGER,
    pacing TEXT,
    -- This grows with each change to this table or to pull_requests.
    revision INTEGER NOT NULL DEFAULT 0
);

-- What is known of each local branch. `repository` is the path of the main working tree.
CREATE TABLE pull_requests (
    repository TEXT NOT NULL,
    branch TEXT NOT NULL,
    -- JSON, or null if the branch has no pull request.
    pull_request TEXT,
    -- The session that gets the cards, as JSON.
    session TEXT,
    is_dismissed INTEGER NOT NULL DEFAULT 0,
    fault TEXT,
    at INTEGER NOT NULL,
    PRIMARY KEY (repository, branch)
);

-- Where each local repository is on GitHub, as JSON, or null if it is not. `remotes` is a hash of its remotes.
CREATE TABLE upstreams (
    repository TEXT PRIMARY KEY,
    remotes TEXT NOT NULL,
    upstream TEXT,
    at INTEGER NOT NULL
);

CREATE INDEX answers_by_decision ON answers (decision);

-- The worktrees that ostler has removed, so that a session that ran in one can be resumed.
CREATE TABLE removed_worktrees (
    path TEXT PRIMARY KEY,
    repository TEXT NOT NULL,
    branch TEXT,
    at INTEGER NOT NULL
);
