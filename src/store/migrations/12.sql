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
