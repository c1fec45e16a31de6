-- Made-up marks as format 1 saved them. Never regenerate this: add a file for a new format.
PRAGMA application_id = 1196576075;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE actions (
        id INTEGER PRIMARY KEY, marker TEXT NOT NULL, at TEXT NOT NULL, words TEXT NOT NULL,
        source TEXT NOT NULL, undoes INTEGER REFERENCES actions, file_digest TEXT NOT NULL);
INSERT INTO "actions" VALUES(1,'ta1','2026-12-25T19:49:40+00:00','Readability: gave "Unclear names"','review',NULL,'');
INSERT INTO "actions" VALUES(2,'ta1','2026-12-25T19:49:40+00:00','Readability: added the item "Long lines" (-0.5)','review',NULL,'');
INSERT INTO "actions" VALUES(3,'ta1','2026-12-25T19:49:40+00:00','Testing: gave 3','review',NULL,'');
INSERT INTO "actions" VALUES(4,'ta1','2026-12-25T19:49:40+00:00','Wrote the comment on Testing: "Thorough."','review',NULL,'');
INSERT INTO "actions" VALUES(5,'ta1','2026-12-25T19:49:40+00:00','Commented on line 2: "This squares n."','review',NULL,'');
INSERT INTO "actions" VALUES(6,'ta1','2026-12-25T19:49:40+00:00','double: set to 7, for "Upheld on appeal"','review',NULL,'');
INSERT INTO "actions" VALUES(7,'ta1','2026-12-25T19:49:40+00:00','Looked again: the marks stand','review',NULL,'');
CREATE TABLE changes (
        action INTEGER NOT NULL REFERENCES actions,
        kind TEXT NOT NULL, owner TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (owner, kind, key, action));
INSERT INTO "changes" VALUES(1,'criterion','bob','Readability','{"type":"mark","code":"95c549e4e40946c87b5c9c69","items":["Unclear names"],"score":null}');
INSERT INTO "changes" VALUES(2,'item','Readability','Long lines','{"type":"item","name":"Long lines","points":-0.5,"bank_points":null}');
INSERT INTO "changes" VALUES(2,'criterion','bob','Readability','{"type":"mark","code":"95c549e4e40946c87b5c9c69","items":["Unclear names","Long lines"],"score":null}');
INSERT INTO "changes" VALUES(3,'criterion','bob','Testing','{"type":"mark","code":"95c549e4e40946c87b5c9c69","items":[],"score":3}');
INSERT INTO "changes" VALUES(4,'criterion comment','bob','Testing','{"type":"comment","code":"95c549e4e40946c87b5c9c69","text":"Thorough.","file":"","line":0}');
INSERT INTO "changes" VALUES(5,'comment','bob','1ff83ef1982b','{"type":"comment","code":"95c549e4e40946c87b5c9c69","text":"This squares n.","file":"bob.py","line":2}');
INSERT INTO "changes" VALUES(6,'function','bob','double','{"type":"adjustment","code":"95c549e4e40946c87b5c9c69","score":7,"automatic":4,"reason":"Upheld on appeal"}');
INSERT INTO "changes" VALUES(7,'recheck','bob','','{"type":"recheck","code":"95c549e4e40946c87b5c9c69"}');
INSERT INTO "changes" VALUES(7,'function','bob','double','{"type":"adjustment","code":"95c549e4e40946c87b5c9c69","score":7,"automatic":4,"reason":"Upheld on appeal"}');
CREATE TABLE code (digest TEXT PRIMARY KEY, sources TEXT NOT NULL);
INSERT INTO "code" VALUES('95c549e4e40946c87b5c9c69','{"bob.py":"def double(n):\n    result = n * n\n    return result\n"}');
CREATE INDEX changes_by_action ON changes (action);
CREATE INDEX changes_by_kind ON changes (kind);
COMMIT;
