"""Internal answers, unpublished rows and comments are never imported as enabled content."""

import csv
import io
import json
import random

import pytest
import yaml

from askwell.engine.errors import InputFileError
from askwell.engine.importer.readers.comments import remove_comments

DISABLED = "Disabled, so stored but never sent, since "
PAY = ("Card", "pay?")


def serialize_rows(name, rows):
    """Serialize `rows`, header first, in the format that `name` implies."""
    items = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    table = io.StringIO()
    csv.writer(table).writerows(rows)
    return {
        "faq.csv": table.getvalue(),
        "faq.xlsx": {"FAQ": rows},
        "faq.json": json.dumps(items),
        "faq.yaml": yaml.safe_dump(items, sort_keys=False),
        "lists.json": json.dumps(rows),
        "split.json": json.dumps({"columns": rows[0], "data": rows[1:]}),
    }[name]


TABLE_FILES = ["faq.csv", "faq.xlsx", "faq.json", "faq.yaml", "lists.json", "split.json"]


@pytest.mark.parametrize("name", TABLE_FILES)
def test_several_answer_columns_require_a_selection(write_file, read_entries, name):
    path = write_file(
        name, serialize_rows(name, [["Question", "Answer (1)", "Answer (2)"], ["pay?", "STAFF40", "Card"]])
    )
    with pytest.raises(InputFileError, match=r'"Answer \(1\)", "Answer \(2\)".*--answer-column'):
        read_entries(path.parent)
    assert read_entries(path, answer="Answer (2)") == [PAY]


@pytest.mark.parametrize(
    "header",
    [
        "question,answer,reply",
        "question,answer,answer",
        "question,answer,Public answer",
        "问题,答案,对外答案",
        "question,Answer (internal),notes",
        "question,answer,Markdown (private)",
        "question1,question2,Answer (web),Answer (phone)",
        "Question (internal),Answer (internal),Question (public),Answer (public)",
        "Question (staff),Answer,Question,Reply",
        "question,answer,问题,答案（内部）",
        "question,answer,question 2,Answer (do not send)",
    ],
)
def test_ambiguous_and_internal_answer_columns_stop_the_import(write_file, read_entries, header):
    with pytest.raises(InputFileError, match="--answer-column"):
        read_entries(write_file("faq.csv", f"{header}\n{','.join('x' * len(header.split(',')))}\n"))


def test_an_internal_question_is_not_the_title_of_the_chosen_answer(write_file, read_entries):
    text = "Question (internal),Answer (internal),Question (public),Answer (public)\nupset?,STAFF40,pay?,Card\n"
    assert read_entries(write_file("faq.csv", text), answer="Answer (public)") == [PAY]


@pytest.mark.parametrize("name", ["faq.csv", "faq.json"])
@pytest.mark.parametrize(
    "columns",
    [
        {"question": "pay?", "answer": "Card", "问题": "退货？", "答案": "可以"},
        {"question": "pay?", "问题": "退货？", "answer": "Card", "答案": "可以"},
        {"Question (ZH)": "退货？", "Question (EN)": "pay?", "Answer (EN)": "Card", "Answer (ZH)": "可以"},
    ],
)
def test_two_languages_pair_each_answer_with_its_question(write_file, read_entries, name, columns):
    assert read_entries(write_file(name, serialize_rows(name, [[*columns], [*columns.values()]]))) == [
        PAY,
        ("可以", "退货？"),
    ]


def test_qnabot_prefers_markdown_to_its_plain_answer(write_file, read_entries):
    text = "qid,question1,answer,markdown\n1,pay?,Card,**Card**\n2,fax?,No,\n"
    assert read_entries(write_file("faq.csv", text)) == [("**Card**", "pay?"), ("No", "fax?")]


def test_labeled_text_with_an_internal_answer_is_skipped(write_file, read_entries, read_warnings):
    path = write_file("faq.txt", "Q: code?\nA: None.\nA (internal): STAFF40\nQ: pay?\nA: Card\n")
    assert (read_entries(path), read_warnings(path)) == ([PAY], {"Skipped, an answer that is labeled as internal": [1]})


@pytest.mark.parametrize("name", TABLE_FILES)
def test_only_an_on_value_or_an_empty_status_enables(write_file, read_entries, name):
    on_values = ["Published", "", "已发布", "TRUE", "ＬＩＶＥ", "Active.", "1.0"]
    off_values = ["Deprecated", "Unpublished", "Internal", "FALSE", "未发布", "Not live", "0", "x", "?"]
    rows = [[f"{value}?", f"is {value}", value] for value in on_values + off_values]
    path = write_file(name, serialize_rows(name, [["question", "answer", "status"], *rows]))
    assert [question for _, question in read_entries(path)] == [f"{value}?" for value in on_values]


@pytest.mark.parametrize(
    ("column", "on_value", "off_value"),
    [
        ("enabled", "x", "soon"),
        ("是否停用", "否", "待定"),
        ("Visibility", "public", "staff"),
        ("draft", "a note", "yes"),
    ],
)
def test_other_flag_columns(write_file, read_entries, column, on_value, off_value):
    assert read_entries(write_file("faq.csv", f"q,a,{column}\npay?,Card,{on_value}\ncode?,STAFF40,{off_value}\n")) == [
        PAY
    ]


def test_disabled_rows_are_reported_with_their_value_up_to_a_limit(write_file, read_warnings):
    rows = "".join(f"code?,STAFF40,note {number // 2}\n" for number in range(400))
    warnings = read_warnings(write_file("faq.csv", f"question,answer,status\n{rows}"))
    assert warnings[f'{DISABLED}"status" is "note 0"'] == [2, 3]
    assert (len(warnings), sum(map(len, warnings.values()))) == (51, 400)


@pytest.mark.parametrize(
    "disabled_content",
    [
        [{"q": "code?", "a": "STAFF40", "status": {"name": "Draft"}}],
        {"status": "draft", "items": [{"q": "code?", "a": "STAFF40"}]},
        {"enabled": False, "items": [{"q": "code?", "a": "STAFF40"}]},
        {"qnaList": [{"questions": ["code?"], "answer": "STAFF40", "enabled": False}]},
        {"qna": [{"qid": "1", "q": ["code?"], "a": "STAFF40", "status": "Internal"}]},
    ],
)
def test_flags_inside_json_documents(write_file, read_entries, read_warnings, disabled_content):
    path = write_file(
        "faq.json", json.dumps({"status": 0, "data": [{"q": "pay?", "a": "Card"}], "more": disabled_content})
    )
    assert read_entries(path) == [PAY]
    assert [text.startswith(DISABLED) for text in read_warnings(path)] == [True]


@pytest.mark.parametrize(
    ("field", "expected"),
    [("draft: true", []), ("status: 'draft'", []), ("published: false", []), ("draft: no", [PAY])],
)
def test_front_matter_can_disable_a_page(write_file, read_entries, field, expected):
    assert read_entries(write_file("faq.md", f"---\ntitle: FAQ\n{field}\n---\n# pay?\nCard\n")) == expected


@pytest.mark.parametrize(
    "comment",
    [
        "<!-- STAFF40 -->",
        "{/* STAFF40 */}",
        "[//]: # (STAFF40)",
        "{% comment %}STAFF40{% endcomment %}",
        "<!--\n\n## code?\nQ: code?\nA: STAFF40\n# ? code\n```\nSTAFF40\n```\n-->",
        "{/*\n```\n## code?\n*/}\n<!-- `STAFF40` -->",
    ],
)
@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("faq.md", "# pay?\n\nCard\n\n{}\n\nor cash\n"),
        ("faq.mdx", "{0}\n# pay? <!-- STAFF40 -->\nCard\n\nor cash\n{0}"),
        ("faq.txt", "Q: pay?\nA: Card\n{}\n\nor cash\n"),
        ("faq.qna", "{}\n# ? pay?\n```markdown\nCard\n\nor cash <!-- STAFF40 -->\n```\n"),
        ("faq.csv", 'q,a\npay? <!-- STAFF40 -->,"Card\n\n{}\nor cash"\n'),
    ],
)
def test_comments_are_dropped(write_file, read_entries, name, template, comment):
    assert read_entries(write_file(name, template.format(comment))) == [("Card\n\nor cash", "pay?")]


@pytest.mark.parametrize(
    "answer",
    [
        "Type `<!-- x -->`.",
        "Use ``{/* ` */}``",
        "See:\n\n````html\n```\n<!-- x\n````",
        "See:\n\n    <!-- x -->",
        "\\<!-- x",
    ],
)
def test_comment_syntax_in_code_is_kept(write_file, read_entries, answer):
    assert read_entries(write_file("faq.md", f"# how?\n{answer}\n# pay?\nCard")) == [(answer, "how?"), PAY]


@pytest.mark.parametrize("prefix", ["- Card\n\n    ", "- Card\n\n```\n", "- Card `\n"])
def test_list_indentation_and_unclosed_code_do_not_protect_a_comment(write_file, read_entries, prefix):
    assert read_entries(write_file("faq.md", f"# pay?\n{prefix}<!-- STAFF40 `x` -->\n")) == [(prefix.strip(), "pay?")]


@pytest.mark.parametrize("opening", ["<!--", "{/*"])
def test_an_unclosed_comment_runs_to_the_end_and_is_reported(write_file, read_entries, read_warnings, opening):
    path = write_file("faq.md", f"<!--\n-->\n# fax?\n# pay?\nCard {opening} STAFF40\n# code?\nSTAFF50\n")
    assert read_entries(path) == [PAY]
    assert read_warnings(path) == {
        "Skipped, a comment that is not closed, and the rest of the file": [5],
        "Skipped, no answer": [3],
    }
    assert read_entries(write_file("faq.json", json.dumps([{"q": "pay?", "a": f"Card {opening} STAFF40"}]))) == [PAY]


def test_only_comments_are_removed_from_random_documents():
    generator = random.Random(0)
    visible = ["text", "# title", "`<!-- code -->`", "```\n{/* code\n```", "a --> b", "- item", "中文"]
    hidden = ["SECRET", "\n", "\n\n", "```", "`", "# SECRET?", "~~~\n", "<!--", "{/*"]
    for _ in range(300):
        blocks = generator.choices(visible, k=4)
        text = ""
        for block in blocks:
            opening, closing = generator.choice([("<!--", "-->"), ("{/*", "*/}")])
            separator = "\n" if block.endswith("```") else generator.choice([" ", "\n"])
            text += f"{block}{separator}{opening} {''.join(generator.choices(hidden, k=4))} {closing}\n"
        assert "\n".join(remove_comments(text).lines).split() == "\n".join(blocks).split()
