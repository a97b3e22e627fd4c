"""ZIP archives, and the exports of QnA Maker, Custom Question Answering, MaxKB and FastGPT."""

import io
import json
import random
import re
import tempfile
import zipfile

import pytest

from askwell.engine.errors import InputFileError, StorageError
from askwell.engine.importer.loader import load_files
from askwell.engine.importer.readers import archive
from askwell.engine.importer.results import ColumnSelection
from askwell.engine.progress import ignore_progress

FAQ = "Question\tAnswer\npay?\tCard\n"
SYNONYM_ROWS = [["Synonyms"], ['"sdk","development kit"']]
TERMS = {"sdk": None, "development kit": "sdk"}


def create_archive(members, compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as zip_file:
        for name, content in members.items():
            zip_file.writestr(name, content)
    return data.getvalue()


def parse_files(path):
    return load_files([path], None, None, ColumnSelection(), ignore_progress)


@pytest.fixture
def temporary_directory(tmp_path, monkeypatch):
    directory = tmp_path / "a" / "b" / "temporary"
    directory.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


def test_a_project_archive_is_one_source(write_file, read_entries):
    members = {
        "QnAs.tsv": FAQ,
        "Settings.tsv": "Key\tValue\nDefaultAnswerForKB\tNo good match found.\n",
        "Synonyms.tsv": 'Synonyms\n"sdk","development kit"\n',
        "UnstructuredContent/blog.pdf.txt": "Prose, with commas.\nMore prose, too.\n",
        "__MACOSX/._QnAs.tsv": "\0",
        "older.zip": create_archive({"QnAs.tsv": FAQ}),
    }
    path = write_file("kb.zip", create_archive(members))
    files = parse_files(path)
    assert [file.name for file in files] == ["kb.zip", "kb.zip/QnAs.tsv", "kb.zip/Synonyms.tsv"]
    assert {(file.source, file.path, file.root) for file in files} == {("kb", path.resolve(), path.resolve())}
    assert list(files[0].ignored_counts) == ['"Settings.tsv"', '"UnstructuredContent/blog.pdf.txt"', '"older.zip"']
    assert files[2].synonyms == TERMS
    assert read_entries(path) == read_entries(path.parent) == [("Card", "pay?")]


def test_a_workbook_in_an_archive_has_synonyms_and_settings_sheets(write_file):
    sheets = {"QnAs": [["Question", "Answer"], ["pay?", "Card"]], "Words": SYNONYM_ROWS, "Settings": [["Key", "Value"]]}
    _, member = parse_files(
        write_file("kb.zip", create_archive({"kb.xlsx": write_file("kb.xlsx", sheets).read_bytes()}))
    )
    assert ([record.content.answer for record in member.records], member.synonyms) == (["Card"], TERMS)


def test_synonyms_and_settings_workbooks_do_not_abort_a_directory(write_file):
    write_file("kb/QnAs.tsv", FAQ)
    write_file("kb/Settings.xlsx", {"Settings": [["Key", "Value"], ["DefaultAnswerForKB", "No good match found."]]})
    path = write_file("kb/Synonyms.xlsx", {"Sheet1": [["sdk", "development kit"]]})
    files = parse_files(path.parent)
    assert [(len(file.records), file.synonyms) for file in files] == [(1, {}), (0, {}), (0, TERMS)]


def test_member_names_cannot_leave_the_temporary_directory(write_file, read_entries, tmp_path, temporary_directory):
    names = ["../../one.tsv", f"{tmp_path}/two.tsv", "..\\..\\three.tsv", "C:four\n.tsv", "五" * 200 + ".tsv"]
    path = write_file(
        "kb.zip", create_archive({name: FAQ.replace("Card", str(index)) for index, name in enumerate(names)})
    )
    assert len(read_entries(path)) == len(names)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (create_archive({f"{number}.png": "" for number in range(4)}), "kb.zip. It has more than 3 members"),
        (create_archive({"a.csv": " " * 600_000, "b.csv": " " * 600_000}), "kb.zip. It contains more than 1 MB"),
        (create_archive({"a.tsv": FAQ}, zipfile.ZIP_BZIP2), 'kb.zip. Its member "a.tsv" has a password, or'),
        (create_archive({"a.tsv": FAQ, "b.json": "{"}), "kb.zip/b.json. It is not valid JSON"),
        (create_archive({}), "kb.zip. It contains no question"),
    ],
    ids=["member count", "expanded size", "compression", "bad member", "empty"],
)
def test_a_rejected_archive_leaves_no_files(write_file, read_entries, monkeypatch, temporary_directory, content, cause):
    monkeypatch.setattr(archive, "MAX_MEMBERS", 3)
    monkeypatch.setattr(archive, "MAX_MEGABYTES", 1)
    with pytest.raises(InputFileError, match=cause):
        read_entries(write_file("kb.zip", content))
    assert not list(temporary_directory.iterdir())


def test_a_missing_temporary_directory_is_a_storage_error(write_file, read_entries, temporary_directory):
    temporary_directory.rmdir()
    with pytest.raises(StorageError, match=r"Cannot extract kb\.zip.*TMPDIR"):
        read_entries(write_file("kb.zip", create_archive({"QnAs.tsv": FAQ})))


def test_a_damaged_archive_is_read_correctly_or_rejected(write_file, read_entries):
    generator, error_count = random.Random(0), 0
    for _ in range(150):
        data = bytearray(create_archive({"QnAs.tsv": FAQ}))
        data[generator.randrange(len(data))] = generator.randrange(256)
        try:
            assert read_entries(write_file("kb.zip", bytes(data))) == [("Card", "pay?")]
        except InputFileError:
            error_count += 1
    assert error_count > 0


@pytest.mark.parametrize("capitalize", [False, True])
@pytest.mark.parametrize("template", ['{"assets": {"qnas": %s}}', '{"value": %s}', "%s"])
def test_custom_question_answering_follow_ups_are_disabled(write_file, read_entries, template, capitalize):
    items = [
        {"id": 1, "questions": ["pay?"], "answer": "Card", "dialog": {"isContextOnly": False, "prompts": []}},
        {"id": 2, "questions": ["more"], "answer": "Visa", "dialog": {"isContextOnly": True}},
    ]
    text = template % json.dumps(items)
    if capitalize:
        text = re.sub(r'\w+":', lambda key: key[0][0].upper() + key[0][1:], text)
    assert read_entries(write_file("kb.json", text)) == [("Card", "pay?")]


def test_custom_question_answering_synonyms(write_file):
    assets = {"Synonyms": [{"Alterations": [*TERMS]}], "Qnas": [{"Questions": ["pay?"], "Answer": "Card"}]}
    (result,) = parse_files(write_file("kb.json", json.dumps({"Assets": assets})))
    assert (len(result.records), result.synonyms) == (1, TERMS)


@pytest.mark.parametrize(
    "header",
    [
        "Section title (optional), Section content (required，question answer), Question (optional，one per line)",
        "分段標題（選填）,分段內容（必填，問題答案））,問題（選填，單元格內一行一個）",
    ],
)
def test_maxkb_cells_have_one_question_per_line(write_file, read_entries, header):
    text = f'{header}\nBilling,Card,"pay?\nways to pay\ncash"\nShipping,Daily,\n'
    assert read_entries(write_file("kb.csv", text)) == [("Card", "pay?", "ways to pay", "cash"), ("Daily", "Shipping")]


@pytest.mark.parametrize("header", ["q,a,indexes", "q,a,index,index,index,index"])
def test_fastgpt_answer_indexes_and_formula_escapes_are_removed(write_file, read_entries, header):
    chunks = ["Open the order.", "Choose a card or an account, then confirm the payment.", "Keep the receipt."]
    text = (
        f'{header}\npay?,"{" ".join(chunks)}",{",".join(f'"{chunk}"' for chunk in chunks)},account\n'
        "'@support?,'+1 555 0100,'@support?,'+1 555 0100,\"# Shop\n+1 555 0100\",\"@support?\n+1 555 0100\"\n"
        'when?,\'Tis daily,"1. how often?\n2. which days?"\n'
    )
    assert read_entries(write_file("backup.csv", text)) == [
        (" ".join(chunks), "pay?", "account"),
        ("+1 555 0100", "@support?"),
        ("'Tis daily", "when?", "how often?", "which days?"),
    ]
