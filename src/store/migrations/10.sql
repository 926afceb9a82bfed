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
