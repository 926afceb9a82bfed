-- What the form last started a session with in each project, as JSON.
CREATE TABLE project_choices (folder TEXT PRIMARY KEY, choices TEXT NOT NULL) STRICT;
-- A name that the agent does not know. It holds while the agent's own name is still `replaces`.
CREATE TABLE names (session TEXT PRIMARY KEY, name TEXT NOT NULL, replaces TEXT, at INTEGER NOT NULL) STRICT;
-- A reply that was given to an adoption, as JSON. It stays a draft until the transcript has it.
CREATE TABLE adoption_replies (session TEXT PRIMARY KEY, reply TEXT NOT NULL, at INTEGER NOT NULL) STRICT;
