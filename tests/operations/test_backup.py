import threading

from askwell.engine.database.upgrade import open_database
from askwell.engine.knowledge.editing import upsert_entry


def test_a_backup_made_during_writes_restores_to_a_working_bot(askwell, example_faq, home):
    database, stop_event = open_database(f"sqlite:///{home / 'askwell.db'}"), threading.Event()

    def write_until_stopped():
        number = 0
        while not stop_event.wait(0.01):
            upsert_entry(database, "ticket", f"Number {(number := number + 1)}", author="terminal")

    writer = threading.Thread(target=write_until_stopped)
    writer.start()
    askwell("backup", "copy.db")
    stop_event.set()
    writer.join()
    upsert_entry(database, "Do you ship abroad?", "No longer.", author="terminal")
    assert askwell("ask", "Do you ship abroad?").stdout == "No longer.\n"

    askwell("restore", "copy.db")
    assert askwell("ask", "Do you ship abroad?").stdout.startswith("Yes")
    assert askwell("ask", "ticket").stdout.startswith("Number")
    [replaced] = home.glob("backups/*-before-restore.db")
    assert b"No longer." in replaced.read_bytes()


def test_a_corrupt_database_is_reported_and_a_backup_replaces_it(askwell, example_faq, home):
    askwell("backup")
    [backup] = home.glob("backups/*.db")
    (home / "askwell.db-wal").unlink(missing_ok=True)
    (home / "askwell.db").write_bytes(b"damaged" * 1000)
    assert "askwell restore" in askwell("ask", "hours", status=1).stderr
    askwell("restore", str(backup))
    assert askwell("ask", "Do you ship abroad?").stdout.startswith("Yes")


def test_backup_and_restore_reject_an_unrelated_file(askwell, example_faq, tmp_path):
    faq = (tmp_path / "faq.csv").read_bytes()
    assert "exists already" in askwell("backup", "faq.csv", status=1).stderr
    assert "not a backup" in askwell("restore", "faq.csv", status=1).stderr
    assert (tmp_path / "faq.csv").read_bytes() == faq
    assert "abroad" in askwell("list").stdout
