-- The changed files that the user has marked as read, each with the version that was marked.
CREATE TABLE read_files (
    session TEXT NOT NULL,
    path TEXT NOT NULL,
    version TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (session, path)
);

-- The last two versions of each changed file that the user has seen, as patches in JSON.
CREATE TABLE looks (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    path TEXT NOT NULL,
    version TEXT NOT NULL,
    look TEXT NOT NULL,
    at INTEGER NOT NULL,
    UNIQUE (session, path, version)
);
