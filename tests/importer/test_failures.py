"""Invalid files, a process killed during an import, and concurrent imports."""

import json
import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import yaml

from askwell.engine.database.upgrade import open_database
from askwell.engine.errors import ConflictError, InputFileError
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge.repository import count_entries_by_source

VALID_CSV = "question,answer\npay?,Card\n"
BILLION_LAUGHS = "a: &a0 [x, x]\n" + "".join(f"k{n}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))

INVALID_FILES = {
    "empty.csv": ("", "It is empty"),
    "header.csv": ("question,answer\n", "no question with an answer"),
    "quote.csv": ('question,answer\na?,b\npay?,"Card\nhours?,9-5\n', "Row 3 has a quotation mark"),
    "cell.csv": ("question,answer\npay?," + "x" * 1_100_000, "Row 2 has a cell that is too long"),
    "picture.csv": (b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(5000), "not text"),
    "zeros.csv": (bytes(5000), "not text"),
    "cut.csv": ("问题,答案\n退货,可以".encode()[:-1], "damaged"),
    "list.csv": ("one thing, or another\nand this\nand that\n", "not clear"),
    "text.xlsx": (VALID_CSV, "not a workbook"),
    "manual.epub": ("%PDF-1.7", "Its type is not one of"),
    "project.zip": ("PK", "Unpack it"),
    "cut.json": ('[\n{"q": "a", "a": "b"},\n{"q": ', "not valid JSON at line 3"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "twice.json": ('{"q": "a", "a": "b", "q": "c", "a": "d"}', 'the key "q" twice'),
    "package.json": ('{"name": "app", "version": [["1", "0"], 2]}', 'its keys are "name", "version"'),
    "log.jsonl": ('{"at": 1}\n{"at": 2}\n', 'its keys are "at"'),
    "wide.csv": ("question,answer" + ",x" * 2000, "more than 1,000 columns"),
    "line.csv": ("question,answer\n" + "," * 2_100_000, "not a table"),
    "deep.yml": ("[" * 60 + "]" * 60, "nested too deeply"),
    "laughs.yml": (BILLION_LAUGHS, "aliases expand to over"),
    "dash.yml": ("- q: a\n  a: b\n  q: c\n  a: d\n", "Line 3 repeats the key"),
    "prose.md": ("Just some text.", "no headings"),
    "cut.qna": ("# ? pay\n```\nCard", "truncated"),
}

SEEDS = {
    "a.csv": '问题,相似问,答案,enabled,qid\n"pay?\ncash?",a|b,"By ""card""",yes,1\nhours?,,9-5,no,2\n',
    "b.tsv": "How do I pay?\tBy card.\n退货？\t可以。\n",
    "export.csv": "entry_id,source,question,answer,enabled,counter_example\n3,faq,pay?,'=1,TRUE,FALSE\n",
    "todo.csv": "question,answer,nearest_entry,log_ids\npay?,#1,#1 pay,log:1-3\nwhy?,So,,log:4\n",
    "a.json": '{"qna": [{"qid": "a", "q": ["pay?"], "a": "Card", "alt": {"markdown": "x"}, "r": {}}], '
    '"qnaList": [{"id": 1, "questions": ["a"], "answer": "b", "context": {}}], "x": [["a", "b"]]}',
    "a.jsonl": '{"entry_id": 1, "source": "s", "questions": ["a"], "answer": "b", "enabled": true}\n["c", "d"]\n',
    "a.yml": "conversations:\n- - &x hi\n  - a: b\n  - *x\nfaq:\n- {q: a, a: [b], <<: {c: d}}\n---\nwhy?: so\n",
    "rasa.yml": "nlu:\n- intent: a\n  examples: |\n    - [b](c)\n- synonym: d\n  examples: [e]\n"
    "responses:\n  utter_b:\n  - text: f\nrules:\n- steps:\n  - intent: a\n  - action: utter_b\n",
    "a.md": "---\na: b\n---\n# FAQ\n## Pay?\nCard\n### More\n```\n# x\n```\nQ: a\nA: b\n",
    "a.txt": "Q: pay?\nA: Card\n问：退货\n答：可以\n",
    "a.qna": "# ? pay\n- cash\n**Filters:**\n- a = b\n```\nCard\n```\n$a : qna-alterations=\n- b\n",
    "a.conv": "E\nM 今/天\nM 好\nE\nM a\nM b\n",
    "synonyms.txt": "a, b => c\n快递 包裹\nc,a\n",
    "userdict.txt": "云计算 5 n\n",
}
SPLICES = [*"\"'\n\r\t,;:[]{}#-?*&|\\/ \0\ufeff\u2028²", "null", "true", "[]", "{}", '""', "\\ud800", "```", "9" * 30]
FUZZ_ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 60))


@pytest.mark.parametrize("name", INVALID_FILES)
def test_an_invalid_file_raises_a_one_line_error_and_imports_nothing(database, write_file, get_stored_entries, name):
    content, cause = INVALID_FILES[name]
    with pytest.raises(InputFileError, match=f"^Cannot import {name}.*{cause}") as error:
        import_files(database, [write_file("good.csv", VALID_CSV), write_file(name, content)], author="terminal")
    assert "\n" not in str(error.value)
    assert get_stored_entries() == {}


def test_an_oversized_or_missing_file_is_rejected_unread(write_file, read_entries, tmp_path):
    path = write_file("huge.csv", VALID_CSV)
    os.truncate(path, 300_000_000)
    with pytest.raises(InputFileError, match="larger than 250 MB"):
        read_entries(path)
    with pytest.raises(InputFileError, match="no file or directory"):
        read_entries(tmp_path / "nowhere.csv")


def mutate_bytes(data, generator):
    for _ in range(generator.randint(1, 4)):
        start = generator.randrange(len(data) + 1)
        end = start + generator.choice([0, 0, 1, 3, 12])
        copy_start = generator.randrange(len(data) + 1)
        splices = [
            b"",
            generator.choice(SPLICES).encode(),
            generator.choice(SPLICES).encode(),
            data[copy_start : copy_start + 20],
        ]
        data = data[:start] + generator.choice(splices) + data[end:]
    return data


@pytest.mark.parametrize("name", [*SEEDS, "a.xlsx"])
def test_a_fuzzed_file_is_imported_or_rejected(write_file, import_content, get_stored_entries, name):
    seed = write_file(name, SEEDS.get(name) or {"FAQ": [["question", "answer"], ["pay?", "Card"]]}).read_bytes()
    assert import_content(seed, name).change_id == 1
    generator = random.Random(name)
    for _ in range(FUZZ_ROUNDS if name in SEEDS else FUZZ_ROUNDS // 10):
        try:
            lines = import_content(mutate_bytes(seed, generator), name, replace=generator.random() < 0.5).format_lines(
                None
            )
        except (InputFileError, ConflictError) as error:
            lines = [str(error)]
        assert all(line.encode() and "\n" not in line for line in lines)
    assert all(
        len(entry) > 1 and all(text and text == text.strip() for text in entry)
        for entry in get_stored_entries().values()
    )


def mutate_types(value, generator):
    """Return `value` with some nested values replaced by values of another type."""
    if generator.random() < 0.08:
        return generator.choice(
            [None, True, 7, "", "x", [], {}, [None], [[value]], {"text": value}, {"q": value, "a": {}}]
        )
    if isinstance(value, dict):
        return {key: mutate_types(inner, generator) for key, inner in value.items()}
    return [mutate_types(inner, generator) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", ["a.json", "a.yml", "rasa.yml"])
def test_a_document_with_values_of_the_wrong_type_never_crashes(write_file, read_entries, name):
    document, generator, readable_count = next(yaml.safe_load_all(SEEDS[name])), random.Random(name), 0
    for _ in range(FUZZ_ROUNDS * 3):
        with suppress(InputFileError):
            readable_count += bool(read_entries(write_file(name, json.dumps(mutate_types(document, generator)))))
    assert 0 < readable_count < FUZZ_ROUNDS * 3


KILLED_BEFORE_COMMIT = """
import os, signal, sys
from pathlib import Path
from sqlalchemy import event
from askwell.engine.importer.importer import import_files
from askwell.engine.database.upgrade import open_database

database = open_database(sys.argv[1])
event.listen(database.engine, "commit", lambda _: os.kill(os.getpid(), signal.SIGKILL))
import_files(database, [Path(sys.argv[2])], author="terminal", replace=True)
"""


def get_database_url(database):
    return database.engine.url.render_as_string(hide_password=False)


def get_source_sizes(database):
    with database.read() as connection:
        return count_entries_by_source(connection)


def build_faq(count):
    return "question,answer\n" + "".join(f"question {n}?,answer {n} {'x' * 1000}\n" for n in range(count))


def test_sigkill_during_an_import_preserves_existing_entries(any_database, write_file):
    import_files(any_database, [write_file("faq.csv", VALID_CSV)], author="terminal")
    path = write_file("faq.csv", build_faq(3000))  # more than SQLite's cache, so that some of it has reached the disk
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_BEFORE_COMMIT, get_database_url(any_database), path], check=False
    )
    assert killed.returncode == -signal.SIGKILL
    assert get_source_sizes(any_database) == {"faq": 1}
    import_files(any_database, [path], author="terminal", replace=True)
    assert get_source_sizes(any_database) == {"faq": 3000}


def test_concurrent_imports_are_serialized(any_database, write_file):
    def import_path(path):
        database = open_database(get_database_url(any_database))  # as another process would have
        try:
            return import_files(database, [path], author="terminal").change_id
        finally:
            database.close()

    first, second = write_file("first.csv", build_faq(500)), write_file("second.csv", build_faq(400))
    with ThreadPoolExecutor(3) as pool:
        changes = list(pool.map(import_path, [first, second, first]))
    assert set(changes) == {1, 2, None}
    assert get_source_sizes(any_database) == {"first": 500, "second": 400}
