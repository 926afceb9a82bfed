-- The reviews that ostler ran for each session, as JSON. `revision` grows with every change.
CREATE TABLE fresh_reviews (
    session TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    at INTEGER NOT NULL,
    reviews TEXT NOT NULL
);
