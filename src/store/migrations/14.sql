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
