-- A database written by the last code of format 0009, with edits, a conversation and two votes.
BEGIN TRANSACTION;
CREATE TABLE active_threads (
	chat_id TEXT NOT NULL, 
	thread_id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	PRIMARY KEY (chat_id, thread_id, user_id)
);
CREATE TABLE admin_languages (
	user_id TEXT NOT NULL, 
	selected_language TEXT, 
	detected_language TEXT, 
	client_language TEXT, 
	PRIMARY KEY (user_id)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0009');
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
, idempotency_key TEXT);
INSERT INTO "changes" VALUES(1,'f15fae85922188a7','2027-01-07 23:17:27.370167','python','Added #1 "How do I install the client on Linux?"',1,NULL,1,1,NULL,NULL);
INSERT INTO "changes" VALUES(2,'d879998aac762542','2027-01-07 23:17:27.379979','python','Added #2 "怎么退款"',1,NULL,2,2,NULL,NULL);
INSERT INTO "changes" VALUES(3,'56332341ad1b8862','2027-01-07 23:17:27.384821','python','Edited #1 "How do I install the client on Linux?"',1,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE entries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	source TEXT NOT NULL, 
	title TEXT NOT NULL, 
	answer TEXT NOT NULL, 
	enabled BOOLEAN NOT NULL, 
	deleted BOOLEAN NOT NULL, 
	revision INTEGER NOT NULL, 
	imported TEXT
, source_url TEXT, is_section BOOLEAN DEFAULT 0 NOT NULL);
INSERT INTO "entries" VALUES(1,'taught','How do I install the client on Linux?','Run the install script.',1,0,3,'["Run the install script.", ["How do I install the client on Linux?"], [], true, null, false]',NULL,0);
INSERT INTO "entries" VALUES(2,'taught','怎么退款','在订单页申请退款。',1,0,2,NULL,NULL,0);
CREATE TABLE entry_versions (
	entry_id INTEGER NOT NULL, 
	change_id INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	quotes_askers BOOLEAN NOT NULL, 
	PRIMARY KEY (entry_id, change_id)
);
INSERT INTO "entry_versions" VALUES(1,3,'[1, "taught", ["Run the install script.", ["How do I install the client on Linux?"], [], true, null, false], [], false, null]',0);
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
, conversation TEXT, followed_question TEXT);
INSERT INTO "log" VALUES(1,'2027-01-07 23:17:28.330918','python','1','42','install the client on Linux','Run the install script.','answered',1,1,'How do I install the client on Linux?',0.99611934778554312,NULL,1.0,1.0,1.0,'[]','[]',26.935527999739861,-1,NULL,NULL,'python:91ce2470b86743b4dbe096f68f182f90',NULL);
INSERT INTO "log" VALUES(2,'2027-01-07 23:17:28.337833','python','1','42','that did not work','Sorry that didn''t help. Describe the problem in other words, and I''ll look again.','courtesy',NULL,NULL,NULL,0.0,NULL,0.0,0.0,0.0,'[]','[]',3.9368050001939992,NULL,NULL,NULL,'python:91ce2470b86743b4dbe096f68f182f90','install the client on Linux');
INSERT INTO "log" VALUES(3,'2027-01-07 23:17:28.340299','python','1','42','Do you sell gift cards?','Sorry, I don''t have an answer to that yet.','fallback',NULL,NULL,NULL,0.0,NULL,0.0,0.0,0.0,'["do", "you", "sell", "gift", "cards"]','[]',1.7105580000134069,NULL,NULL,NULL,'python:91ce2470b86743b4dbe096f68f182f90',NULL);
INSERT INTO "log" VALUES(4,'2027-01-07 23:17:28.344844','python','1','42','如何退款','在订单页申请退款。','answered',2,2,'怎么退款',0.85,NULL,0.84037180869971184,0.84037180869971184,0.5,'["\u5982\u4f55"]','[]',3.8907990001462167,1,NULL,NULL,'python:91ce2470b86743b4dbe096f68f182f90',NULL);
INSERT INTO "log" VALUES(5,'2027-01-07 23:17:28.347202','python','1','42','that worked','Glad that helped!','courtesy',NULL,NULL,NULL,0.0,NULL,0.0,0.0,0.0,'[]','[]',0.93479400038631866,NULL,NULL,NULL,'python:91ce2470b86743b4dbe096f68f182f90','如何退款');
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
INSERT INTO "paraphrases" VALUES(-8508449954462192334,-8508449954462192334);
INSERT INTO "paraphrases" VALUES(-8508449954462192334,-1309011127265257876);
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
INSERT INTO "phrasings" VALUES(2,2,'怎么退款',-790048201152700879,0,NULL);
INSERT INTO "phrasings" VALUES(3,1,'How do I install the client on Linux?',5549538783538553917,0,NULL);
INSERT INTO "phrasings" VALUES(4,1,'Linux client setup',94264805711766950,0,NULL);
INSERT INTO "phrasings" VALUES(5,1,'How do I remove the client?',6607624068338570681,1,NULL);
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
CREATE TABLE site_pages (
	source TEXT NOT NULL, 
	url TEXT NOT NULL, 
	etag TEXT, 
	last_modified TEXT, 
	content_hash TEXT, 
	text_hash TEXT, 
	missing_since DATETIME, 
	PRIMARY KEY (source, url), 
	FOREIGN KEY(source) REFERENCES sites (source)
);
CREATE TABLE sites (
	source TEXT NOT NULL, 
	url TEXT NOT NULL, 
	is_restricted BOOLEAN NOT NULL, 
	import_change_id INTEGER, 
	revision INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	last_attempt_at DATETIME NOT NULL, 
	last_success_at DATETIME, 
	page_count INTEGER NOT NULL, 
	problems JSON NOT NULL, 
	PRIMARY KEY (source)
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
	nearest_entry_ids JSON NOT NULL, conversation TEXT, card_message_id TEXT, expiry_time DATETIME, 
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
CREATE UNIQUE INDEX ix_changes_idempotency_key ON changes (idempotency_key);
CREATE INDEX ix_log_conversation ON log (conversation, id);
CREATE INDEX ix_tickets_conversation ON tickets (conversation);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('changes',3);
INSERT INTO "sqlite_sequence" VALUES('entries',2);
INSERT INTO "sqlite_sequence" VALUES('log',5);
COMMIT;
