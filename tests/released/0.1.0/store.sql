BEGIN TRANSACTION;
CREATE TABLE alerts (
    decision TEXT NOT NULL,
    channel TEXT NOT NULL,
    round INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (decision, channel, round)
);
INSERT INTO "alerts" VALUES('141c21ef75b3','bell',0,1798892183473);
INSERT INTO "alerts" VALUES('141c21ef75b3','notify',0,1798892183473);
INSERT INTO "alerts" VALUES('141c21ef75b3','command',0,1798892183473);
CREATE TABLE answers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    decision TEXT NOT NULL,
    session TEXT NOT NULL,
    reference TEXT NOT NULL,
    description TEXT NOT NULL,
    at INTEGER NOT NULL
, twins TEXT NOT NULL DEFAULT '');
INSERT INTO "answers" VALUES(1,'141c21ef75b3','claude/00000000-0000-4000-8000-000000000001','toolu_5ea59e045e454e3eabfc77f7','Approved: Decode in chunks, with 1 comment',1798892185866,'');
INSERT INTO "answers" VALUES(2,'362a90cc8f90','claude/00000000-0000-4000-8000-000000000002','toolu_f0fa487d7b044932a620eec7','Allowed: touch first (Only this once.)',1798892230020,'');
INSERT INTO "answers" VALUES(3,'5efa00c68706','claude/00000000-0000-4000-8000-000000000002','toolu_ef4086cfa9d04960881df83e','Answered: Which queue? Bounded',1798892230232,'');
CREATE TABLE asks (
    session TEXT NOT NULL,
    call TEXT NOT NULL,
    text TEXT NOT NULL,
    -- Whether the user said yes in ostler, and with what words.
    is_granted INTEGER NOT NULL,
    note TEXT,
    at INTEGER NOT NULL,
    PRIMARY KEY (session, call)
);
INSERT INTO "asks" VALUES('claude/00000000-0000-4000-8000-000000000001','toolu_5ea59e045e454e3eabfc77f7','# Decode in chunks

Add a streaming decoder.

Limit the stack to 512 levels.

The encoder stays as it is.
',1,'Comments on the plan, each under the passage that it is about:

> Add a streaming decoder.

Say which module.',1798892185866);
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    changeset TEXT NOT NULL,
    -- 'making', 'made' or 'undoing'
    stage TEXT NOT NULL,
    at INTEGER NOT NULL
);
INSERT INTO "changes" VALUES(1,'{"label":"Move \"Releasing\" to the skill releasing","steps":[{"path":"@HOME@/src/msgpack/.claude","before":"absent","after":"folder","mode":0},{"path":"@HOME@/src/msgpack/.claude/skills","before":"absent","after":"folder","mode":0},{"path":"@HOME@/src/msgpack/.claude/skills/releasing","before":"absent","after":"folder","mode":0},{"path":"@HOME@/src/msgpack/.claude/skills/releasing/SKILL.md","before":"absent","after":{"file":"---\nname: releasing\ndescription: How to release msgpack\n---\n\n## Releasing\n\nTag the commit, then publish the package.\n"},"mode":420},{"path":"@HOME@/src/msgpack/CLAUDE.md","before":{"file":"# msgpack\n\nKeep the decoder free of allocations.\n\n## Releasing\n\nTag the commit, then publish the package.\n\n## Style\n\nUse short names.\n"},"after":{"file":"# msgpack\n\nKeep the decoder free of allocations.\n\n## Releasing\n\nSee the `releasing` skill: How to release msgpack\n\n## Style\n\nUse short names.\n"},"mode":420}]}','made',1798892181352);
CREATE TABLE comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    work INTEGER NOT NULL,
    version TEXT NOT NULL,
    block INTEGER,
    passage TEXT NOT NULL,
    text TEXT NOT NULL,
    is_sent INTEGER NOT NULL
);
INSERT INTO "comments" VALUES(17,'claude/00000000-0000-4000-8000-000000000001',0,'05e3817f34b2792042d48acecb37d39d158244f4aaf6cd83a2085d2202a87b24',1,'Add a streaming decoder.','Say which module.',1);
INSERT INTO "comments" VALUES(31,'claude/00000000-0000-4000-8000-000000000001',0,'code 674f43db1d9b61e3',2,'decoder.py:2
+CHUNK = 4096','Why this size?',1);
INSERT INTO "comments" VALUES(45,'claude/00000000-0000-4000-8000-000000000001',0,'code 7f792bc95d4184e7',1,'decoder.py:1
+DEPTH = 512','Name the unit.',0);
INSERT INTO "comments" VALUES(73,'claude/00000000-0000-4000-8000-000000000001',0,'05e3817f34b2792042d48acecb37d39d158244f4aaf6cd83a2085d2202a87b24',2,'Limit the stack to 512 levels.','Does the encoder need tests?',0);
CREATE TABLE cycles (
    file TEXT NOT NULL,
    began INTEGER NOT NULL,
    run TEXT NOT NULL,
    bookmark TEXT NOT NULL,
    -- Whether the user has taken its row off the dashboard.
    is_cleared INTEGER NOT NULL,
    is_finished INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (file, began)
);
INSERT INTO "cycles" VALUES('@HOME@/src/cart/cycle.toml',1798892230580,'{"file":"@HOME@/src/cart/cycle.toml","folder":"@HOME@/src/cart","agent":"claude","began":"2027-01-02T12:17:10.580395957Z","since":"2027-01-02T12:17:11.124358640Z","status":{"state":"finished"},"total":2,"scenarios":[{"name":"empty","feature":"Totals","outcome":"already_green","seconds":0.011,"attempts":0,"model":"claude haiku","sessions":[]},{"name":"one_item","feature":"Totals","outcome":"green","seconds":0.468,"attempts":1,"model":"claude haiku","sessions":["01e16b04-83ce-4742-b178-42a4bc396454"]}],"refactors":[],"closed":["Totals"]}','{"head":"8b02a3ec5eab0e587bc9de867b8262e84d17c97e","branch":"refs/heads/main","red":null,"green":null,"strayed_to":null,"file":null,"doubted":null,"left":[]}',0,1,1798892231124);
CREATE TABLE deeds (
    name TEXT PRIMARY KEY,
    at INTEGER NOT NULL
);
INSERT INTO "deeds" VALUES('handoff claude/00000000-0000-4000-8000-000000000004 0',1798892257783);
CREATE TABLE dialogs (
    session TEXT NOT NULL,
    call TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (session, call)
);
CREATE TABLE drafts (
    session TEXT PRIMARY KEY,
    text TEXT NOT NULL
);
INSERT INTO "drafts" VALUES('claude/00000000-0000-4000-8000-000000000001','Also handle the empty input — naïve
and it''s a second line');
INSERT INTO "drafts" VALUES('claude/new task','Add a fuzz target');
CREATE TABLE heard (
    session TEXT PRIMARY KEY,
    figures TEXT NOT NULL,
    at INTEGER NOT NULL
);
INSERT INTO "heard" VALUES('00000000-0000-4000-8000-000000000001','[{"minutes":300,"used_percent":23.0,"resets_at":"2027-01-02T15:17:10Z"},{"minutes":10080,"used_percent":41.0,"resets_at":"2027-01-05T12:17:10Z"}]',1798892288176);
CREATE TABLE hooked (
    pid INTEGER PRIMARY KEY,
    at INTEGER NOT NULL
);
INSERT INTO "hooked" VALUES(61,1798892182572);
INSERT INTO "hooked" VALUES(430,1798892230424);
INSERT INTO "hooked" VALUES(441,1798892229735);
INSERT INTO "hooked" VALUES(669,1798892230747);
INSERT INTO "hooked" VALUES(812,1798892256549);
CREATE TABLE lifts (
    session TEXT NOT NULL,
    gate TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (session, gate)
);
INSERT INTO "lifts" VALUES('claude/00000000-0000-4000-8000-000000000001','off_limits',1798892229479);
CREATE TABLE locks (
    session TEXT NOT NULL,
    reference TEXT NOT NULL,
    file TEXT,
    text TEXT NOT NULL,
    hash TEXT NOT NULL,
    has_drifted INTEGER NOT NULL,
    -- When it last stopped drifting.
    stale_before INTEGER,
    at INTEGER NOT NULL,
    PRIMARY KEY (session, reference)
);
INSERT INTO "locks" VALUES('claude/00000000-0000-4000-8000-000000000001','toolu_5ea59e045e454e3eabfc77f7','@HOME@/src/msgpack/PLAN.md','# Decode in chunks

Add a streaming decoder.

Limit the stack to 512 levels.

The encoder stays as it is.
','05e3817f34b2792042d48acecb37d39d158244f4aaf6cd83a2085d2202a87b24',0,NULL,1798892186107);
CREATE TABLE marks (
    decision TEXT PRIMARY KEY,
    until INTEGER,
    at INTEGER NOT NULL
);
INSERT INTO "marks" VALUES('755d844d42a3',1798906630451,1798892230451);
INSERT INTO "marks" VALUES('38d971cb5c3e',NULL,1798892230551);
CREATE TABLE notes (
    session TEXT NOT NULL,
    call TEXT NOT NULL,
    text TEXT NOT NULL,
    at INTEGER NOT NULL, twins TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (session, call)
);
CREATE TABLE partings (
    session TEXT PRIMARY KEY,
    -- Whether its server keeps it loaded a while longer.
    lingers INTEGER NOT NULL,
    at INTEGER NOT NULL
);
INSERT INTO "partings" VALUES('claude/00000000-0000-4000-8000-000000000004',0,1798892259000);
CREATE TABLE presence (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    at INTEGER NOT NULL
);
INSERT INTO "presence" VALUES(1,1798892288184);
CREATE TABLE quotas (
    home TEXT NOT NULL,
    minutes INTEGER NOT NULL,
    used_percent REAL NOT NULL,
    resets_at INTEGER,
    at INTEGER NOT NULL,
    PRIMARY KEY (home, minutes)
);
INSERT INTO "quotas" VALUES('@HOME@/.claude',300,23.0,1798903030000,1798892288176);
INSERT INTO "quotas" VALUES('@HOME@/.claude',10080,41.0,1799151430000,1798892288176);
CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    pid INTEGER NOT NULL,
    started INTEGER NOT NULL,
    calls TEXT NOT NULL,
    payload TEXT NOT NULL,
    hides_dialog INTEGER NOT NULL,
    at INTEGER NOT NULL,
    -- What the hook is to print. Empty hands the request back.
    reply TEXT
);
CREATE TABLE seen (
    path TEXT PRIMARY KEY,
    text TEXT NOT NULL,
    at INTEGER NOT NULL
);
INSERT INTO "seen" VALUES('@HOME@/src/msgpack/.claude/skills/releasing/SKILL.md','---
name: releasing
description: How to release msgpack
---

## Releasing

Tag the commit, then publish the package.
',1798892181352);
INSERT INTO "seen" VALUES('@HOME@/src/msgpack/CLAUDE.md','# msgpack

Keep the decoder free of allocations.

## Releasing

See the `releasing` skill: How to release msgpack

## Style

Use short names.
',1798892181352);
CREATE TABLE sightings (
    session TEXT PRIMARY KEY,
    boot TEXT NOT NULL,
    at INTEGER NOT NULL
);
INSERT INTO "sightings" VALUES('claude/00000000-0000-4000-8000-000000000004','00000000-0000-4000-8000-00000000b007',1798892256764);
INSERT INTO "sightings" VALUES('claude/00000000-0000-4000-8000-000000000001','00000000-0000-4000-8000-00000000b007',1798892259871);
INSERT INTO "sightings" VALUES('claude/00000000-0000-4000-8000-000000000002','00000000-0000-4000-8000-00000000b007',1798892259871);
INSERT INTO "sightings" VALUES('claude/00000000-0000-4000-8000-000000000003','00000000-0000-4000-8000-00000000b007',1798892259871);
CREATE TABLE sizes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL,
    chars INTEGER NOT NULL,
    at INTEGER NOT NULL
);
INSERT INTO "sizes" VALUES(1,'@HOME@/src/msgpack/CLAUDE.md',142,1798892186659);
CREATE TABLE standings (
    session TEXT PRIMARY KEY,
    -- The session that holds its lock.
    holder TEXT NOT NULL,
    reference TEXT NOT NULL,
    file TEXT,
    offset INTEGER NOT NULL,
    at INTEGER NOT NULL
);
INSERT INTO "standings" VALUES('claude/00000000-0000-4000-8000-000000000001','claude/00000000-0000-4000-8000-000000000001','toolu_5ea59e045e454e3eabfc77f7','@HOME@/src/msgpack/PLAN.md',281831,1798892186207);
CREATE TABLE unsaved (
    path TEXT PRIMARY KEY,
    base TEXT,
    text TEXT NOT NULL
);
INSERT INTO "unsaved" VALUES('@HOME@/src/msgpack/CLAUDE.md','# msgpack

Keep the decoder free of allocations.

## Releasing

See the `releasing` skill: How to release msgpack

## Style

Use short names.
','Unsaved thought. # msgpack

Keep the decoder free of allocations.

## Releasing

See the `releasing` skill: How to release msgpack

## Style

Use short names.
');
CREATE TABLE versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    work INTEGER NOT NULL,
    hash TEXT NOT NULL,
    text TEXT NOT NULL,
    at INTEGER NOT NULL,
    UNIQUE (session, hash)
);
INSERT INTO "versions" VALUES(2,'claude/00000000-0000-4000-8000-000000000001',0,'05e3817f34b2792042d48acecb37d39d158244f4aaf6cd83a2085d2202a87b24','# Decode in chunks

Add a streaming decoder.

Limit the stack to 512 levels.

The encoder stays as it is.
',1798892185866);
CREATE INDEX answers_by_session ON answers (session, reference);
CREATE INDEX sizes_by_path ON sizes (path, id);
CREATE INDEX comments_by_session ON comments (session);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('changes',1);
INSERT INTO "sqlite_sequence" VALUES('requests',4);
INSERT INTO "sqlite_sequence" VALUES('versions',2);
INSERT INTO "sqlite_sequence" VALUES('comments',73);
INSERT INTO "sqlite_sequence" VALUES('answers',3);
INSERT INTO "sqlite_sequence" VALUES('sizes',1);
COMMIT;
PRAGMA user_version = 7;
PRAGMA journal_mode = wal;
