"""HTML and broken bold markers in imported answers."""

import html
import json
import random

import pytest

from askwell.engine.importer.readers.html_answers import convert_html
from askwell.engine.importer.readers.markup import clean_answer

CONVERSIONS = {
    '<p>Log in with your <a href="https://example.com/?a=1&amp;b=2">account</a>.</p>': (
        "Log in with your [account](https://example.com/?a=1&b=2)."
    ),
    "<p><p>Two\nsteps:</p>\n<ol><li>Open<li>Save</ol></p>": "Two steps:\n\n1. Open\n2. Save",
    "<p>One<p>Two": "One\n\nTwo",
    "One<br>\nTwo<BR/><br />Three": "One\nTwo\n\nThree",
    "<b>注意：</b>请<i> 稍等 </i>。": "**注意：**请 *稍等* 。",
    "<p>Dial *123*1# &amp; press <Enter> if x<5 or y &lt; 2, a_b&copy=1</p>": (
        "Dial *123*1# & press <Enter> if x<5 or y < 2, a_b&copy=1"
    ),
    '<div>Yes<span style="display: none">STAFF40</span><p hidden>STAFF50</p><script>x()</script></div>': "Yes",
    "<table><tr><th>Size<th>Price<tr><td>S<td>$5</table>": "| Size | Price |\n| --- | --- |\n| S | $5 |",
    '<p><b>Note:</b>10<sup>3</sup> <x-unit>m</x-unit><input type="text"></p>': "Note:10^3 m",
    "Go to** Settings **>** 1. System**and wait": "Go to **Settings** > **1. System** and wait",
    "Press the** Power button**.": "Press the **Power button**.",
    "Press the ** Power button** and **Volume up **twice": "Press the **Power button** and **Volume up** twice",
    "** Note **\nHold ** Power ** to start, or `** x y**`": "**Note**\nHold **Power** to start, or `** x y**`",
    "按** 电源键**即可": "按 **电源键**即可",
}


def test_conversion_preserves_markdown_lists_and_code():
    answer = "1. Hold <kbd>Ctrl</kbd>\n   - then `<b>x</b>`\n\n```\n  <p>a</p>\n```"
    assert convert_html(answer) == answer.replace("<kbd>Ctrl</kbd>", "`Ctrl`")


@pytest.mark.parametrize(("answer", "expected"), CONVERSIONS.items())
def test_markup_becomes_clean_markdown_and_is_reported(answer, expected):
    warnings = []
    assert clean_answer(answer, warnings.append) == expected
    assert len(warnings) == 1


@pytest.mark.parametrize(
    "answer",
    [
        "set api_key if x<5",
        "press <Enter>",
        "if a<b and c>d",
        "SELECT * FROM <table> WHERE id = <code>",
        "Mail <a@example.com> or see <https://example.com/?a=1&b=2>",
        "Use the <br> tag, or `<b>bold</b>`",
        "<config><name>x</name></config>",
        "Dial *123*1#",
        "2 ** 3 ** 4, or a ** exponent ** 2",
        "Call f(**options, **kwargs) with **args and **kwargs",
        "Match **/*.py or **/test",
        "Card **** 1234 or 138****8000",
        "**Bold** and **more**\n\n* one\n* two",
    ],
)
def test_text_that_only_looks_like_markup_is_unchanged(answer):
    assert clean_answer(answer, pytest.fail) == answer


def test_random_text_survives_html_conversion():
    generator = random.Random(0)
    words = ["x<5", "<Enter>", "a&b", "*123*1#", "\\\\srv\\_a", "中文", "[1]", "1.", "#", "a_b_", '"q"', ">", "&lt;"]
    for _ in range(300):
        first, second = (" ".join(generator.choices(words, k=4)) for _ in range(2))
        answer = f"<p>{html.escape(first)}</p>\n<div><span>{html.escape(second)}</span></div>"
        assert clean_answer(answer, lambda _: None) == f"{first}\n\n{second}"


def test_a_knowledge_export_is_not_cleaned(write_file, read_entries):
    answer = "<b>a</b> <!-- b --> ** c d**\xa0e"
    item = {"entry_id": 1, "source": "faq", "questions": ["<!-- how?"], "answer": answer}
    assert read_entries(write_file("export.jsonl", json.dumps(item))) == [(answer, "<!-- how?")]
    assert read_entries(write_file("export.csv", f"entry_id,source,question,answer\n1,faq,how?,{answer}\n")) == [
        (answer, "how?")
    ]
    assert read_entries(write_file("faq.csv", f"question,answer\nhow?,{answer}\n")) == [("**a** **c d** e", "how?")]
