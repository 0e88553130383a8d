"""The database's versions. Append to this list; never change an entry that has been released."""

MIGRATIONS: list[list[str]] = [
    [
        """CREATE TABLE identity (
            state_id TEXT NOT NULL,
            last_job INTEGER NOT NULL  -- ids are never used twice, even once their jobs are gone
        )""",
        "INSERT INTO identity VALUES (lower(hex(randomblob(6))), 0)",
        """CREATE TABLE jobs (
            id INTEGER PRIMARY KEY,
            flow TEXT NOT NULL,
            element TEXT NOT NULL,
            status TEXT NOT NULL CHECK (
                status = 'waiting' OR status = 'done' OR status = 'running' OR status = 'held' OR status = 'failed'
            ),
            name BLOB NOT NULL,
            payload TEXT,
            reference BLOB,
            variables BLOB NOT NULL,
            notes BLOB NOT NULL,
            priority INTEGER NOT NULL,
            arrival REAL NOT NULL,
            due REAL,
            attempt INTEGER NOT NULL,
            visit INTEGER NOT NULL,
            version INTEGER NOT NULL,
            error TEXT,
            parent INTEGER,
            updated REAL NOT NULL,
            family INTEGER,
            attachments TEXT NOT NULL
        )""",
        "CREATE INDEX queue ON jobs (flow, element, priority DESC, arrival) WHERE status = 'waiting' AND due IS NULL",
        "CREATE INDEX timers ON jobs (due) WHERE due IS NOT NULL",
        """CREATE INDEX standing ON jobs (status, flow, element)
            WHERE status = 'running' OR status = 'held' OR status = 'failed'""",
        "CREATE INDEX finished ON jobs (flow, element, updated) WHERE status = 'done'",
        "CREATE INDEX children ON jobs (parent) WHERE parent IS NOT NULL",
        "CREATE INDEX families ON jobs (family) WHERE family IS NOT NULL",
        """CREATE TABLE attachments (  -- a file goes when its last row does
            flow TEXT NOT NULL,
            name TEXT NOT NULL,
            job INTEGER NOT NULL,
            PRIMARY KEY (flow, name, job)
        ) WITHOUT ROWID""",
        """CREATE TABLE trail (
            job INTEGER NOT NULL,
            version INTEGER NOT NULL,
            time REAL NOT NULL,
            element TEXT NOT NULL,
            outcome TEXT NOT NULL,
            route TEXT,
            detail TEXT,
            seconds REAL,
            PRIMARY KEY (job, version)
        ) WITHOUT ROWID""",
        """CREATE TABLE logs (
            job INTEGER NOT NULL,
            version INTEGER NOT NULL,
            entries BLOB NOT NULL,
            PRIMARY KEY (job, version)
        )""",
        """CREATE TABLE shared (
            flow TEXT NOT NULL,
            key TEXT NOT NULL,
            value BLOB NOT NULL,
            PRIMARY KEY (flow, key)
        )""",
        """CREATE TABLE marks (  -- what an element must remember, such as a schedule's last start
            flow TEXT NOT NULL,
            element TEXT NOT NULL,
            topic TEXT NOT NULL,
            key BLOB NOT NULL,
            value BLOB NOT NULL,
            PRIMARY KEY (topic, flow, element, key)
        ) WITHOUT ROWID""",
        """CREATE TABLE moves (  -- renames that a commit has promised, relative to the state folder
            id INTEGER PRIMARY KEY,
            source BLOB NOT NULL,
            target BLOB  -- none: delete
        )""",
    ],
]
