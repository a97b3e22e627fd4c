"""Stray quotation marks, unclosed fences and inline labels must not join entries."""

import csv
import io
import random

import pytest

from askwell.engine.errors import InputFileError


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize(
    "text",
    [
        'question|answer\ncable?|"Any cable\nwarranty?|Two years\nscreen?|27"\nheavy?|4 kg\n',
        'question|answer\ncable|"Any cable\nwarranty|Two years\n\nscreen|27"\n',
        'question|answer\n"cable?|Any cable\nis it 27"|Yes\n',
        'id|问题|答案|备注\n1|线缆？|"任意|\n2|保修？|两年\n3|屏幕？|很大"|\n',
        'Is it heavy?|4 kg\ncable?|"Any cable\nscreen?|Large"\n',
    ],
)
def test_rows_between_stray_quotes_are_rejected_by_line(write_file, read_entries, separator, text):
    with pytest.raises(InputFileError, match="quotation mark in line 2 "):
        read_entries(write_file("faq.csv", text.replace("|", separator)))


def test_an_unclosed_quote_in_tsv_is_text_unless_other_cells_need_quoting(write_file, read_entries):
    text = 'question\tanswer\ncable?\t"Any cable\nheavy?\t4 kg\n'
    assert read_entries(write_file("faq.tsv", text)) == [('"Any cable', "cable?"), ("4 kg", "heavy?")]
    with pytest.raises(InputFileError, match="line 2"):
        read_entries(write_file("faq.tsv", f'{text}pay?\t"By card.\nNot on Sundays."\n'))


def test_an_ambiguous_quoted_cell_is_reported(write_file, read_warnings):
    warnings = read_warnings(write_file("faq.csv", 'question,answer\ncable,"Any cable\nscreen,Large"\n'))
    assert warnings == {"Check, a quoted cell contains row-like lines, so a quotation mark may be stray": [2]}


@pytest.mark.parametrize("separator", [",", "\t"])
def test_random_multiline_answers_round_trip(write_file, read_entries, separator):
    generator = random.Random(0)
    lines = [
        "Yes, we do.",
        "Need more?",
        "1.\tOpen it",
        'A 27" screen',
        "可以,请联系客服",
        "Prices: 1,200",
        "",
        "-\tOK",
    ]
    rows = [(f"question {n}?", "\n".join([f"Answer {n}", *generator.choices(lines, k=3), "end"])) for n in range(200)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("question", "answer"), *rows])
    assert read_entries(write_file("faq.csv", text.getvalue())) == [(answer, question) for question, answer in rows]


@pytest.mark.parametrize(
    ("name", "text", "line_number"),
    [("faq.md", "# run?\n```\nrun\n# pay?\nCard\n", 2), ("faq.qna", "# ? run\n```\nrun\n# ? pay\n```md\nCard\n```", 4)],
)
def test_an_unclosed_fence_before_a_question_is_rejected(write_file, read_entries, name, text, line_number):
    with pytest.raises(InputFileError, match=f"line {line_number} has no closing ```"):
        read_entries(write_file(name, text))


@pytest.mark.parametrize("name", ["faq.txt", "faq.md"])
def test_random_layouts_of_labeled_pairs(write_file, read_entries, name):
    generator = random.Random(0)
    labels = [
        ("Q: ", "A: "),
        ("**Q:** ", "**A:** "),
        ("1. Question: ", "Answer: "),
        ("问：", "答："),
        ("Ｑ：", "回答："),
    ]
    for _ in range(30):
        expected, text = [], ""
        for number in range(4):
            question_label, answer_label = generator.choice(labels)
            question, answer = f"What is item {number}{generator.choice(['?', '？', ''])}", f"Item {number}."
            text += f"{question_label}{question}{generator.choice([' ', '\t', '\n', '\n\n'])}{answer_label}{answer}"
            text += generator.choice(["\n", "\n\n"])
            expected.append((answer, question))
        assert read_entries(write_file(name, text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Q: pay? A: Card. Q: fax? A: No.", [("Card.", "pay?"), ("No.", "fax?")]),
        ("Q: pay? A: Card. Q: fax?\nA: No.", [("Card.", "pay?"), ("No.", "fax?")]),
        ("问：退货答：可以。问：发票？回答：有", [("可以。", "退货"), ("有", "发票？")]),
        ("Q: Is plan A: free?\nA: Yes", [("Yes", "Is plan A: free?")]),
        ("Q: Is plan A: free? A: Yes, plan A: is", [("Yes, plan A: is", "Is plan A: free?")]),
        ("Q: fees? A: Q1: 5, Q2: 6\n- Q3: 7", [("Q1: 5, Q2: 6\n- Q3: 7", "fees?")]),
        ("Q: fax?\n\nQ: pay?\nA: Card", [("Card", "pay?")]),
        ("Q: fax?\nNo.\nQ: pay?\nA: Card", [("Card", "pay?")]),
    ],
)
def test_a_question_gets_only_its_own_answer(write_file, read_entries, text, expected):
    assert read_entries(write_file("faq.txt", text)) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("faq.md", "## pay?\nBy card\nor cash\n## fax?\nNo\n"),
        ("faq.txt", "Q: pay?\nA: By card\nor cash\nQ: fax?\nA: No\n"),
    ],
)
def test_invisible_characters_are_ignored(write_file, read_entries, name, text):
    for variant in text.replace(" ", "\xa0"), text.replace("\n", " \n"), text.replace("\n", "\x1b[0m\n\ufeff"):
        assert read_entries(write_file(name, variant)) == [("By card\nor cash", "pay?"), ("No", "fax?")]
