-- The options that each session was started with, as JSON, without its prompt or any credential.
CREATE TABLE flags (
    session TEXT PRIMARY KEY,
    flags TEXT NOT NULL,
    at INTEGER NOT NULL
);
