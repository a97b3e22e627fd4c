"""JSON, YAML, Markdown and the other text formats."""

import json
import os
import textwrap
from pathlib import Path

import pytest

from askwell.engine.errors import InputFileError
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge import snapshot
from askwell.engine.knowledge.history import undo_change
from askwell.engine.knowledge.synonyms import remove_words

PAY, SHIP = {"question": "How to pay?", "answer": "Card"}, {"question": "When?", "answer": "Daily"}


@pytest.mark.parametrize(
    "document",
    [
        [PAY, SHIP],
        {"title": "FAQ", "meta": {"created by": "us"}, "data": {"faq": [PAY, SHIP]}},
        [{"category": "Billing", "items": [PAY]}, {"category": "Shipping", "items": [SHIP]}],
        {"1": PAY, "2": SHIP},
        {"How to pay?": "Card", "When?": "Daily"},
        [["question", "answer"], ["How to pay?", "Card"], ["When?", "Daily"]],
        {"questions": ["How to pay?", "When?"], "answers": ["Card", "Daily"]},
        {"conversations": [["How to pay?", "Card"], ["When?", "Daily"]]},
        {"intents": [{"patterns": ["How to pay?"], "responses": ["Card", "Visa"]}, {"问题": "When?", "答案": "Daily"}]},
        {"mainEntity": [{"name": "How to pay?", "acceptedAnswer": {"text": "Card"}}, SHIP]},
        [
            {"post": "How to pay?", "replies": [{"rtype": "plain", "content": "Card"}], "enabled": True},
            {"post": "Fax?", "replies": [{"rtype": "plain", "content": "No"}], "enabled": False},
            SHIP,
        ],
        {
            "qnaDocuments": [
                {"id": 1, "answer": "Card", "questions": ["How to pay?"]},
                {"id": 2, "answer": "More", "questions": ["And?"], "context": {"isContextOnly": True}},
                {"id": 3, "answer": "Daily", "questions": ["When?"]},
            ]
        },
        {
            "qna": [
                {"qid": "Pay.1", "type": "qna", "q": ["How to pay?"], "a": "plain", "alt": {"markdown": "Card"}},
                {"qid": "Quiz.1", "type": "quiz", "question": "Pick one"},
                {"qid": "Ship.1", "q": ["When?"], "a": "Daily", "l": "hook"},
            ]
        },
    ],
)
@pytest.mark.parametrize("name", ["faq.json", "faq.yaml"])
def test_supported_json_and_yaml_layouts(write_file, read_entries, name, document):
    assert read_entries(write_file(name, json.dumps(document))) == [("Card", "How to pay?"), ("Daily", "When?")]


def test_json_lines_preserve_number_formatting_and_report_invalid_lines(import_content, get_stored_entries):
    report = import_content(
        '{"q": "price?", "a": 1.50}\n\n{"q": "why?"}\n{"q": "odd \\ud800?", "a": "x\\u0000"}\n', "faq.jsonl"
    )
    assert get_stored_entries() == {1: ("1.50", "price?"), 2: ("x\ufffd", "odd \ufffd?")}
    assert "  Skipped, no answer: line 3" in report.format_lines()


def test_yaml_scalars_are_parsed_as_strings(write_file, read_entries):
    text = "categories: [shop]\nconversations:\n- - Sunday?\n  - No\n  - 12:30\n  - 007\n- - Tip?\n  - Note: call us\n"
    assert read_entries(write_file("shop.yml", text)) == [
        ("No", "Sunday?"),
        ("12:30", "No"),
        ("007", "12:30"),
        ("Note: call us", "Tip?"),
    ]


def test_yaml_aliases_and_merge_keys(write_file, read_entries):
    text = "- &pay {question: pay, answer: Card}\n- {<<: *pay, question: cash}\n- {question: why, answer: null}\n"
    assert read_entries(write_file("faq.yml", text)) == [("Card", "pay", "cash")]


def test_a_rasa_project_is_joined_across_its_files(database, write_file, get_stored_entries):
    nlu = """
        nlu:
        - intent: faq/ship
          examples: |
            - do you ship to [Oslo](city)
            - ship to [Rome]{"entity": "city"}
        - intent: hours
          examples:
          - text: when are you open
        - intent: out_of_scope
          examples: |
            - order a pizza
        - synonym: parcel
          examples: |
            - package
    """
    domain = """
        responses:
          utter_faq/ship:
          - text: Across Europe.
          - text: Yes, in Europe.
          utter_opening:
          - text: 9-5
    """
    write_file("bot/nlu.yml", textwrap.dedent(nlu))
    write_file("bot/domain.yml", textwrap.dedent(domain))
    write_file("bot/rules.yml", "rules:\n- rule: hours\n  steps:\n  - intent: hours\n  - action: utter_opening\n")
    write_file("bot/README.md", "# Our bot\nIt answers.\n")
    directory = write_file("bot/config.yml", "language: en\npipeline: []\n").parent
    report = "\n".join(import_files(database, [directory], author="terminal").format_lines())
    assert get_stored_entries() == {
        1: ("Across Europe.", "do you ship to Oslo", "ship to Rome"),
        2: ("9-5", "when are you open"),
    }
    assert 'intent "out_of_scope" has no single text response' in report
    assert "Not carried over: alternative answers" in report
    with database.read() as connection:
        assert snapshot.load_synonyms(connection) == {"package": "parcel", "parcel": None}
    with pytest.raises(InputFileError, match="NLU and domain files together"):
        import_files(database, [directory / "nlu.yml"], author="terminal")


def test_markdown_headings_are_questions_and_answers_are_verbatim(write_file, read_entries):
    install = "Run:\n\n```sh\n# not a heading\n```\n\n#### Windows\n\n    setup.exe"
    text = (
        "---\ntitle: Help\n---\n# FAQ\nWelcome.\n## Billing\n### 1. Can I use **PayPal**? {#paypal}\nYes.\n\n---\n"
        f"### How do I install `app`?\n{install}\n\n退货\n---\n七天内。\n"
    )
    assert read_entries(write_file("faq.md", text)) == [
        ("Yes.", "Can I use PayPal?"),
        (install, "How do I install app?"),
        ("七天内。", "退货"),
    ]


@pytest.mark.parametrize("name", ["faq.txt", "faq.md"])
def test_labeled_text(write_file, read_entries, name):
    text = "Our FAQ\n\nQ1: Pay?\nQ2: Cash?\nA: Card.\nOr cash.\n\n问：退货？\n答：七天内。\n"
    assert read_entries(write_file(name, text)) == [("Card.\nOr cash.", "Pay?", "Cash?"), ("七天内。", "退货？")]


def test_qna_filters_prompts_links_and_alterations_are_not_questions(database, import_content, get_stored_entries):
    text = (
        '> a comment\n<a id = "7"></a>\n## ?When do you ship?\n- dispatch time\n- [more](./more.qna#?)\n'
        "**Filters:**\n- region = eu\n\t```markdown\n\t\\# Times\n\t- weekdays\n\t```\n"
        "**Prompts:**\n- [Abroad](#8)\n- other\n$parcel : qna-alterations=\n- package\n# ? Unanswered\n"
    )
    assert "  Skipped, no answer: line 17" in import_content(text, "kb.qna").format_lines()
    assert get_stored_entries() == {1: ("# Times\n- weekdays", "When do you ship?", "dispatch time")}
    with database.read() as connection:
        assert snapshot.load_synonyms(connection) == {"package": "parcel", "parcel": None}


def test_conv_joins_tokens_only_if_tokenized_and_keeps_the_last_dialogue(write_file, read_entries):
    assert read_entries(write_file("a.conv", "E\nM 今/天/忙/吗\nM E/M/S\nE\nM 1///2\nM 好")) == [
        ("EMS", "今天忙吗"),
        ("好", "1/2"),
    ]
    assert read_entries(write_file("b.conv", "E\nM 忙吗\nM 24/7\nM 好\n")) == [("24/7", "忙吗"), ("好", "24/7")]


def test_synonyms_and_user_words_are_a_change_that_can_be_undone(database, import_content):
    def get_synonyms():
        with database.read() as connection:
            return snapshot.load_synonyms(connection)

    import_content("word,synonyms\n# a comment\n快递，包裹、物流\nmoney back, rebate => refund\n", "synonyms.txt")
    first = {"快递": None, "包裹": "快递", "物流": "快递", "refund": None, "money back": "refund", "rebate": "refund"}
    assert get_synonyms() == first
    assert import_content("包裹 3 n\n云计算 nz\nEdu Trust 2000\n", "userdict.txt").change_id == 2
    assert get_synonyms() == first | {"云计算": None, "Edu Trust": None}
    import_content("包裹 邮件\n", "同义词.txt")
    assert get_synonyms()["邮件"] == get_synonyms()["包裹"] == "快递"
    remove_words(database, ["refund"], author="terminal")
    assert (get_synonyms()["rebate"], "refund" in get_synonyms()) == ("money back", False)
    for _ in range(3):
        undo_change(database, author="terminal")
    assert get_synonyms() == first


@pytest.mark.skipif("SHARED_DATA" not in os.environ, reason="needs the public data sets: set SHARED_DATA")
@pytest.mark.parametrize(
    ("name", "entry_count", "question_count"),
    [("chitchat-en.qna", 90, 9792), ("covid-faq.csv", 210, 210), ("dialogue-zh.csv", 17_105, 18_102)],
)
def test_public_data_sets_have_the_expected_counts(read_entries, name, entry_count, question_count):
    entries = read_entries(Path(os.environ["SHARED_DATA"], "files", name))
    assert (len(entries), sum(len(entry) - 1 for entry in entries)) == (entry_count, question_count)
