-- A database as the first release wrote it, with rows in every table. Never edit it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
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
INSERT INTO "changes" VALUES(1,'4cd49716036937e0','2027-01-04 21:22:23.928429','terminal','Imported faq.csv and 1 more: 3 entries added with 3 questions, 0 changed, 0 removed, 2 words learned',1,NULL,1,3,'{"replaced": {}, "absent": ["refund", "moolah"]}');
INSERT INTO "changes" VALUES(2,'72fe28bce0b23897','2027-01-04 21:22:29.894273','telegram:7','Added a question to #1 "refund policy"',1,NULL,NULL,NULL,NULL);
INSERT INTO "changes" VALUES(3,'92a88460b965a798','2027-01-04 21:22:29.903298','telegram:7','Changed the answer of #2 "opening hours"',1,NULL,NULL,NULL,NULL);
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
INSERT INTO "entries" VALUES(1,'faq','refund policy','Within 14 days.',1,0,2,NULL);
INSERT INTO "entries" VALUES(2,'faq','opening hours','9-6',1,0,3,'["9-5", ["opening hours"], [], true]');
INSERT INTO "entries" VALUES(3,'faq','怎么开发票','在订单页申请。',1,0,1,NULL);
CREATE TABLE entry_versions (
	entry_id INTEGER NOT NULL, 
	change_id INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	quotes_askers BOOLEAN NOT NULL, 
	PRIMARY KEY (entry_id, change_id)
);
INSERT INTO "entry_versions" VALUES(1,2,'[1, "faq", ["Within 14 days.", ["refund policy"], ["privacy policy"], true], [], false, null]',0);
INSERT INTO "entry_versions" VALUES(2,3,'[2, "faq", ["9-5", ["opening hours"], [], true], [], false, null]',0);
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
INSERT INTO "jobs" VALUES(1,'2027-01-04 21:22:29.904648','in telegram:42','telegram:42','{"key":"1","address":{"platform":"telegram","chat":"42","thread":null,"quote":null,"aside":null},"sender":{"id":"42","name":"","language":"en","outsider":false,"anonymous":false},"command_prefix":"/","kind":"message","text":"opening hours","markdown":"","command":null,"direct":true,"addressed":true,"replies_to":null,"has_media":false,"attachment":null}',0,NULL,NULL);
INSERT INTO "jobs" VALUES(2,'2027-01-04 21:22:29.905083','out telegram:42','telegram:42','{"to":{"platform":"telegram","chat":"42","thread":null,"quote":null,"aside":null},"text":[{"text":"Within 14 days.","bold":false,"italic":false,"struck":false,"code":false,"block":false,"url":null}],"buttons":[],"ticket_id":null,"about":null,"importance":"ordinary","kind":"reply"}',0,NULL,NULL);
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
INSERT INTO "log" VALUES(1,'2027-01-04 21:22:26.728781','terminal','local','local','who won the match','Sorry, I don''t have an answer to that yet.','fallback',NULL,NULL,NULL,0.0,NULL,0.0,0.0,0.0,'["who", "won", "the", "match"]','[]',6.89215000420517753809e-01,NULL,NULL,NULL);
INSERT INTO "log" VALUES(2,'2027-01-04 21:22:28.615849','terminal','local','local','opening hours','9-5','answered',2,2,'opening hours',1.0,NULL,1.0,1.0,1.0,'[]','[]',1.91713999993226025253e+00,NULL,NULL,NULL);
CREATE TABLE moved_chats (
	old TEXT NOT NULL, 
	new TEXT NOT NULL, 
	PRIMARY KEY (old)
);
INSERT INTO "moved_chats" VALUES('telegram:-1','telegram:-1001');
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
INSERT INTO "phrasings" VALUES(3,2,'opening hours',6455609495498679937,0,NULL);
INSERT INTO "phrasings" VALUES(4,3,'怎么开发票',4904239806280124041,0,NULL);
INSERT INTO "phrasings" VALUES(5,1,'refund policy',-1753831579613784351,0,NULL);
INSERT INTO "phrasings" VALUES(6,1,'privacy policy',3781557581714713572,1,NULL);
INSERT INTO "phrasings" VALUES(7,1,'can I get my cash back',-2329303363717528757,0,'telegram:42');
CREATE TABLE seen_deliveries (
	digest TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "seen_deliveries" VALUES('00000000000000000000000000000000','2027-01-04 21:22:29.904160');
CREATE TABLE shared_model (
	name TEXT NOT NULL, 
	archive BLOB NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "shared_model" VALUES('another-encoder',X'504B0506000000000000000000000000000000000000');
CREATE TABLE terms (
	word TEXT NOT NULL, 
	means TEXT, 
	PRIMARY KEY (word)
);
INSERT INTO "terms" VALUES('refund',NULL);
INSERT INTO "terms" VALUES('moolah','refund');
CREATE TABLE ticket_posts (
	chat TEXT NOT NULL, 
	message TEXT NOT NULL, 
	ticket_id INTEGER NOT NULL, 
	PRIMARY KEY (chat, message), 
	FOREIGN KEY(ticket_id) REFERENCES tickets (id) ON DELETE CASCADE
);
INSERT INTO "ticket_posts" VALUES('telegram:-1001','5',1);
CREATE TABLE ticket_replies (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	ticket_id INTEGER NOT NULL, 
	text TEXT NOT NULL, 
	FOREIGN KEY(ticket_id) REFERENCES tickets (id) ON DELETE CASCADE
);
INSERT INTO "ticket_replies" VALUES(1,1,'The home side.');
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
INSERT INTO "tickets" VALUES(1,'2027-01-04 21:22:29.905158',1,'telegram:42','{"platform":"telegram","chat":"42","thread":null,"quote":null,"aside":null}','who won the match','[1]');
CREATE TABLE uploads (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	time DATETIME NOT NULL, 
	person TEXT NOT NULL, 
	name TEXT NOT NULL, 
	content BLOB NOT NULL
);
INSERT INTO "uploads" VALUES(1,'2027-01-04 21:22:29.907842','telegram:7','more.csv',X'7175657374696F6E2C616E737765720A712C610A');
CREATE INDEX ix_entries_source ON entries (source, id);
CREATE INDEX ix_entries_revision ON entries (revision);
CREATE INDEX ix_entry_versions_change_id ON entry_versions (change_id);
CREATE INDEX ix_phrasings_entry_id ON phrasings (entry_id);
CREATE INDEX ix_phrasings_key ON phrasings ("key");
CREATE INDEX ix_log_user ON log (platform, user_id);
CREATE INDEX ix_log_time ON log (time);
CREATE INDEX ix_jobs_lane ON jobs (lane);
CREATE INDEX ix_ticket_posts_ticket_id ON ticket_posts (ticket_id);
CREATE INDEX ix_ticket_replies_ticket_id ON ticket_replies (ticket_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('changes',3);
INSERT INTO "sqlite_sequence" VALUES('entries',3);
INSERT INTO "sqlite_sequence" VALUES('log',2);
INSERT INTO "sqlite_sequence" VALUES('jobs',2);
INSERT INTO "sqlite_sequence" VALUES('tickets',1);
INSERT INTO "sqlite_sequence" VALUES('ticket_replies',1);
INSERT INTO "sqlite_sequence" VALUES('uploads',1);
COMMIT;
