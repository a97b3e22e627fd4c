-- A database written by the last code of format 0004, with four jobs in flight:
-- 1 committed its edit, 2 was killed before its edit, 3 has not started, and 4 is an outbound reply.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
CREATE TABLE asker_titles (
	asker TEXT NOT NULL, 
	text_hash INTEGER NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (asker, text_hash)
);
CREATE TABLE changes (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	token TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	author TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	undoable BOOLEAN NOT NULL, 
	undone_by INTEGER, 
	first_new_entry INTEGER, 
	last_new_entry INTEGER, 
	earlier_terms JSON
);
INSERT INTO "changes" VALUES(1,'9efa32600eb5f2b8','2027-01-07 17:35:30.836568','telegram:1','Added #1 "hours"',1,NULL,1,1,NULL);
INSERT INTO "changes" VALUES(2,'30f8f846a233a9cf','2027-01-07 17:35:30.847904','telegram:2','Added #2 "price"',1,NULL,2,2,NULL);
INSERT INTO "changes" VALUES(3,'50c04f7ee274980d','2027-01-07 17:35:30.861603','telegram:1','Added #3 "delivery"',1,NULL,3,3,NULL);
INSERT INTO "changes" VALUES(4,'78a023465f2d9ca2','2027-01-07 17:35:30.880550','terminal','Changed the answer of #2 "price"',1,NULL,NULL,NULL,NULL);
CREATE TABLE entries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	source TEXT NOT NULL, 
	title TEXT NOT NULL, 
	answer TEXT NOT NULL, 
	enabled BOOLEAN NOT NULL, 
	deleted BOOLEAN NOT NULL, 
	revision INTEGER NOT NULL, 
	imported TEXT
);
INSERT INTO "entries" VALUES(1,'taught','hours','9-5',1,0,1,NULL);
INSERT INTO "entries" VALUES(2,'taught','price','6',1,0,4,'["5", ["price"], [], true]');
INSERT INTO "entries" VALUES(3,'taught','delivery','Two days.',1,0,3,NULL);
CREATE TABLE entry_versions (
	entry_id INTEGER NOT NULL, 
	change_id INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	quotes_askers BOOLEAN NOT NULL, 
	PRIMARY KEY (entry_id, change_id)
);
INSERT INTO "entry_versions" VALUES(2,4,'[2, "taught", ["5", ["price"], [], true], [], false, null]',0);
CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	time DATETIME NOT NULL, 
	lane TEXT NOT NULL, 
	person TEXT NOT NULL, 
	payload TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	progress INTEGER, 
	failure TEXT
);
INSERT INTO "jobs" VALUES(1,'2027-01-07 17:35:30.854652','in telegram:1','telegram:1','{"key":"1","address":{"platform":"telegram","chat":"1","thread":null,"quote":null,"aside":null},"sender":{"id":"1","name":"","language":"en","outsider":false,"anonymous":false},"send_time":null,"command_prefix":"/","kind":"message","text":"/add delivery | Two days.","markdown":"","forwarded_text":"","command":null,"text_with_command":"","direct":true,"is_channel_post":false,"addressed":true,"replies_to":null,"has_media":false,"attachment":null}',0,2,NULL);
INSERT INTO "jobs" VALUES(2,'2027-01-07 17:35:30.870571','in telegram:2','telegram:2','{"key":"1","address":{"platform":"telegram","chat":"2","thread":null,"quote":null,"aside":null},"sender":{"id":"2","name":"","language":"en","outsider":false,"anonymous":false},"send_time":null,"command_prefix":"/","kind":"message","text":"/delete 2","markdown":"","forwarded_text":"","command":null,"text_with_command":"","direct":true,"is_channel_post":false,"addressed":true,"replies_to":null,"has_media":false,"attachment":null}',0,3,NULL);
INSERT INTO "jobs" VALUES(3,'2027-01-07 17:35:30.889291','in telegram:1','telegram:1','{"key":"1","address":{"platform":"telegram","chat":"1","thread":null,"quote":null,"aside":null},"sender":{"id":"1","name":"","language":"en","outsider":false,"anonymous":false},"send_time":null,"command_prefix":"/","kind":"message","text":"/undo","markdown":"","forwarded_text":"","command":null,"text_with_command":"","direct":true,"is_channel_post":false,"addressed":true,"replies_to":null,"has_media":false,"attachment":null}',0,NULL,NULL);
INSERT INTO "jobs" VALUES(4,'2027-01-07 17:35:30.894282','out telegram:1','telegram:1','{"to":{"platform":"telegram","chat":"1","thread":null,"quote":null,"aside":null},"text":[{"text":"A reply.","bold":false,"italic":false,"struck":false,"code":false,"block":false,"url":null,"inert":false}],"buttons":[],"ticket_id":null,"about":null,"importance":"ordinary","kind":"reply"}',0,0,NULL);
CREATE TABLE log (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	time DATETIME NOT NULL, 
	platform TEXT NOT NULL, 
	chat_id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	question TEXT NOT NULL, 
	reply TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	entry_id INTEGER, 
	best_entry_id INTEGER, 
	best_title TEXT, 
	score DOUBLE NOT NULL, 
	mean_prob DOUBLE, 
	keyword_confidence DOUBLE NOT NULL, 
	soft_confidence DOUBLE NOT NULL, 
	exact_confidence DOUBLE NOT NULL, 
	missed_keywords JSON NOT NULL, 
	suggested_entry_ids JSON NOT NULL, 
	latency_ms DOUBLE NOT NULL, 
	vote INTEGER, 
	pressed_entry_id INTEGER, 
	settled_by INTEGER
);
CREATE TABLE moved_chats (
	old TEXT NOT NULL, 
	new TEXT NOT NULL, 
	PRIMARY KEY (old)
);
CREATE TABLE paraphrases (
	group_hash INTEGER NOT NULL, 
	text_hash INTEGER NOT NULL, 
	PRIMARY KEY (group_hash, text_hash)
);
CREATE TABLE phrasings (
	id INTEGER NOT NULL, 
	entry_id INTEGER NOT NULL, 
	text TEXT NOT NULL, 
	"key" INTEGER, 
	counter BOOLEAN NOT NULL, 
	asker TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(entry_id) REFERENCES entries (id)
);
INSERT INTO "phrasings" VALUES(1,1,'hours',-6178607060931026396,0,NULL);
INSERT INTO "phrasings" VALUES(2,1,'open when',-2365434737250875038,0,'slack:U1');
INSERT INTO "phrasings" VALUES(3,2,'price',-4418284550603383375,0,NULL);
INSERT INTO "phrasings" VALUES(4,3,'delivery',-2787785627902482670,0,NULL);
CREATE TABLE seen_deliveries (
	digest TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE shared_model (
	name TEXT NOT NULL, 
	archive BLOB NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE source_files (
	path TEXT NOT NULL, 
	root TEXT NOT NULL, 
	source TEXT, 
	PRIMARY KEY (path, root)
);
CREATE TABLE terms (
	word TEXT NOT NULL, 
	means TEXT, 
	PRIMARY KEY (word)
);
CREATE TABLE ticket_posts (
	chat TEXT NOT NULL, 
	message TEXT NOT NULL, 
	ticket_id INTEGER NOT NULL, 
	PRIMARY KEY (chat, message), 
	FOREIGN KEY(ticket_id) REFERENCES tickets (id) ON DELETE CASCADE
);
CREATE TABLE ticket_replies (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	ticket_id INTEGER NOT NULL, 
	text TEXT NOT NULL, 
	FOREIGN KEY(ticket_id) REFERENCES tickets (id) ON DELETE CASCADE
);
CREATE TABLE tickets (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	time DATETIME NOT NULL, 
	log_id INTEGER NOT NULL, 
	asker TEXT NOT NULL, 
	address TEXT NOT NULL, 
	question TEXT NOT NULL, 
	nearest_entry_ids JSON NOT NULL, 
	UNIQUE (log_id)
);
CREATE TABLE uploads (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	time DATETIME NOT NULL, 
	person TEXT NOT NULL, 
	name TEXT NOT NULL, 
	content BLOB NOT NULL
);
CREATE INDEX ix_entries_revision ON entries (revision);
CREATE INDEX ix_entries_source ON entries (source, id);
CREATE INDEX ix_entry_versions_change_id ON entry_versions (change_id);
CREATE INDEX ix_phrasings_entry_id ON phrasings (entry_id);
CREATE INDEX ix_phrasings_key ON phrasings ("key");
CREATE INDEX ix_log_user ON log (platform, user_id);
CREATE INDEX ix_log_time ON log (time);
CREATE INDEX ix_jobs_lane ON jobs (lane);
CREATE INDEX ix_ticket_posts_ticket_id ON ticket_posts (ticket_id);
CREATE INDEX ix_ticket_replies_ticket_id ON ticket_replies (ticket_id);
CREATE INDEX ix_paraphrases_text_hash ON paraphrases (text_hash);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('changes',4);
INSERT INTO "sqlite_sequence" VALUES('entries',3);
INSERT INTO "sqlite_sequence" VALUES('jobs',4);
COMMIT;
