-- One row: whether the user lets ostler follow pull requests, and the pacing that all processes share, as JSON.
CREATE TABLE github (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    consent INTEGER,
    pacing TEXT
);

-- What is known of each local branch. `repository` is the path of the main working tree.
CREATE TABLE pull_requests (
    repository TEXT NOT NULL,
    branch TEXT NOT NULL,
    -- JSON, or null if the branch has no pull request.
    pull_request TEXT,
    at INTEGER NOT NULL,
    PRIMARY KEY (repository, branch)
);
