-- Rows are appended in order of arrival, so only the index of keys is written at random.
CREATE TABLE cells (
    id       INTEGER PRIMARY KEY,
    scope    TEXT    NOT NULL,
    kind     INTEGER NOT NULL,
    key      TEXT    NOT NULL,
    revision BLOB    NOT NULL,
    stamp    INTEGER NOT NULL,
    expires  INTEGER,
    value    BLOB    NOT NULL,
    UNIQUE (scope, kind, key)
) STRICT;

CREATE INDEX cells_by_expiry ON cells (expires) WHERE expires IS NOT NULL;

-- Apart from their cells, because SQLite rewrites the whole of a row that changes size.
CREATE TABLE blobs (
    cell  INTEGER PRIMARY KEY,
    bytes BLOB NOT NULL
) STRICT;

CREATE TRIGGER cell_deleted AFTER DELETE ON cells BEGIN
    DELETE FROM blobs WHERE cell = old.id;
END;

CREATE TABLE entries (
    scope  TEXT    NOT NULL,
    list   INTEGER NOT NULL,
    key    TEXT    NOT NULL,
    weight INTEGER NOT NULL,
    score  INTEGER NOT NULL,
    PRIMARY KEY (scope, list, key, weight)
) STRICT, WITHOUT ROWID;

CREATE INDEX entries_in_order ON entries (scope, list, score, key, weight);

CREATE TABLE tallies (
    scope  TEXT    NOT NULL,
    list   INTEGER NOT NULL,
    count  INTEGER NOT NULL,
    weight INTEGER NOT NULL,
    PRIMARY KEY (scope, list)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
    INSERT INTO tallies VALUES (new.scope, new.list, 1, new.weight)
    ON CONFLICT DO UPDATE SET count = count + 1, weight = weight + new.weight;
END;

CREATE TRIGGER entry_deleted AFTER DELETE ON entries BEGIN
    UPDATE tallies SET count = count - 1, weight = weight - old.weight
    WHERE scope = old.scope AND list = old.list;
END;

CREATE TABLE scopes (scope TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
