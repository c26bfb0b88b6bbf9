BEGIN TRANSACTION;
CREATE TABLE conversations (
            id TEXT PRIMARY KEY, revision INTEGER NOT NULL, updated REAL NOT NULL, title TEXT NOT NULL,
            name TEXT NOT NULL, folder TEXT NOT NULL, notebook TEXT NOT NULL, path TEXT NOT NULL,
            jupyter_session TEXT NOT NULL
        );
CREATE INDEX conversations_by_notebook ON conversations (notebook, updated);
CREATE INDEX conversations_by_session ON conversations (jupyter_session, updated);
CREATE TABLE items (
            conversation TEXT NOT NULL, list TEXT NOT NULL, position INTEGER NOT NULL, key TEXT, body TEXT NOT NULL,
            PRIMARY KEY (conversation, list, position)
        );
CREATE INDEX items_by_key ON items (key) WHERE key IS NOT NULL;
CREATE TABLE stream_messages (id INTEGER PRIMARY KEY, stream TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX stream_messages_by_stream ON stream_messages (stream);
CREATE TABLE journal (
            id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, kind TEXT NOT NULL, day TEXT NOT NULL,
            text TEXT NOT NULL
        );
CREATE INDEX journal_by_day ON journal (key, day);
CREATE INDEX journal_by_kind ON journal (key, kind, day);
CREATE VIRTUAL TABLE journal_terms USING fts5 (
            terms, detail = none, columnsize = 0, tokenize = "porter ascii tokenchars '_+#'"
        );
CREATE TABLE journal_parts (
            id INTEGER PRIMARY KEY AUTOINCREMENT, entry INTEGER NOT NULL, source TEXT NOT NULL, text TEXT NOT NULL
        );
CREATE INDEX journal_parts_by_entry ON journal_parts (entry);
CREATE INDEX journal_parts_waiting ON journal_parts (entry) WHERE source = 'message';
INSERT INTO stream_messages (id, stream, body) VALUES(1,'helper','{"role": "user", "content": "I like tea.", "sender_id": "alice", "timestamp": 1798600000.0, "images": [], "metadata": {}}');
INSERT INTO journal (id, key, kind, day, text) VALUES(1,'/folder','fact','2026-12-30','Revenue excludes refunds. 不包括退款');
INSERT INTO journal (id, key, kind, day, text) VALUES(2,'helper','daily','2026-12-30','user "alice": I like tea.');
INSERT INTO journal_terms (rowid, terms) VALUES(1,'_e7a8ba541b87a4e0_ _7856da5b97fe21ac_ _cdaced4e97a8855f_ revenue excludes refunds 不 包 括 退 款 不包 包括 括退 退款');
INSERT INTO journal_terms (rowid, terms) VALUES(2,'_5536681cc899814d_ _1f8d17751f8ca021_ _cdaced4e97a8855f_ user alice i like tea');
INSERT INTO journal_parts (id, entry, source, text) VALUES(1,2,'message','user "alice": I like tea.');
COMMIT;
PRAGMA user_version = 2;
