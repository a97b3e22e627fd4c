"""Markdown parsing, message splitting and per-platform rendering."""

import random

import pytest
from telegram import MessageEntity

from askwell.bots.events import Address
from askwell.bots.formatting.markdown import parse_markdown
from askwell.bots.formatting.rich_text import Span, render_plain_text, split_rich_text
from askwell.bots.messages import Reply
from askwell.bots.slack import renderer as slack_renderer
from askwell.bots.slack.mrkdwn import convert_to_markdown, escape_text, render_mrkdwn
from askwell.bots.telegram import renderer as telegram_renderer
from askwell.bots.telegram.entities import EntityText
from tests.fakes.base import SentMessage
from tests.fakes.slack_text import display_blocks

FRAGMENTS = ["word ", "汉字", "😀", "\n", "\n\n", "<", "&", "*", "**", "_", "`", "```", "~~", "# ", "\\", "<!here>"]
FRAGMENTS += ["[a](https://example.com/?a=1&b=2)", "https://example.com/x ", "[", "](", ". "]

LITERALS = r"""
Dial *123*1#
*#06# or **21*5551234# or *100*2*3#
dial *123* first
拨打*123*1#查询
\\srv\_share\*.txt
C:\Program Files\_cache\#1\[old]
logs\*.txt and ..\_build
*.txt,*.csv and *.* and *test*.log
src/**/*.py and test/**/*.py and **/build/**
x**2 + y**2 and 2**3**4
138****1234 or 139****5678
长*宽*高
*/5 * * * *
handlers[0](event) and <xsl:template> and <ann@example.com>
it`s here and it`s free
00:ab:cd:12 ~5 to ~10
""".strip().splitlines()
FORMATTED_TEXTS = {
    "**Pay**": Span("Pay", bold=True),
    "*soon*": Span("soon", italic=True),
    "~~old~~": Span("old", strikethrough=True),
    "`a_b*c`": Span("a_b*c", code=True),
    "[here](https://example.com/a_b_c)": Span("here", url="https://example.com/a_b_c"),
}


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4 and api_key_name",
        "https://example.com/__init__/_a_ and __init__",
        r"C:\Users\.config_dir and \\server\share",
        "3. third_step\n4. fourth\n   - nested\n\n\n> quoted",
        "press <Enter> & <!channel> &amp;",
        "| a_1 | b |\n|---|---|",
        "#1 seller, 5 * 3",
        "#",
        "# of seats: 4",
        "# of seats: 4\n# of rooms: 2\nAsk for more.",
        "# Seats: 4\nAsk for more.",
        "Run:\n# apt install git\nThen log out.",
        "Top\n~~~~~~\nBottom\n###",
        "Press ` to open it, and ` to close it",
        "a_b\n\n    indented",
        *LITERALS,
    ],
)
def test_plain_text_is_preserved(text):
    assert parse_markdown(text) == (Span(text),)


@pytest.mark.parametrize(
    ("source", "spans"),
    [
        (
            "*a* ~~b~~ `c`",
            [Span("a", italic=True), Span(" "), Span("b", strikethrough=True), Span(" "), Span("c", code=True)],
        ),
        ("**注意：**请备份", [Span("注意：", bold=True), Span("请备份")]),
        ("# Title\ntext", [Span("Title", bold=True), Span("\ntext")]),
        ("Run:\n```sh\nls *_a_\n```\nDone", [Span("Run:\n"), Span("ls *_a_", preformatted=True), Span("\nDone")]),
        ("[**a**](https://example.com)", [Span("a", bold=True, url="https://example.com")]),
        ("[mail](mailto:a@example.com)", [Span("mail (mailto:a@example.com)")]),
        ("![map](https://example.com/m.png)", [Span("map https://example.com/m.png")]),
        (r"\*not italic\*", [Span("*not italic*")]),
        (r"api\_key in C:\temp", [Span(r"api_key in C:\temp")]),
        (r"**C:\temp\**", [Span("C:\\temp\\", bold=True)]),
        (
            "## step one\n# 安装\n正文",
            [Span("step one", bold=True), Span("\n"), Span("安装", bold=True), Span("\n正文")],
        ),
        ("(***a***)", [Span("("), Span("a", bold=True, italic=True), Span(")")]),
        ("价格**100**元", [Span("价格"), Span("100", bold=True), Span("元")]),
    ],
)
def test_markdown_is_parsed_into_spans(source, spans):
    assert list(parse_markdown(source)) == spans


@pytest.mark.parametrize(
    ("source", "mrkdwn"),
    [
        ("**a** *b* ~~c~~", "*a* _b_ ~c~"),
        ("**two\nlines**", "*two*\n*lines*"),
        ("请**先**备份", "请\u200b*先*\u200b备份"),
        ("See https://example.com/?a=1&b=2.", "See <https://example.com/?a=1&amp;b=2>."),
        ("<!channel> <@U1>", "&lt;!channel&gt; &lt;@U1&gt;"),
    ],
)
def test_slack_rendering(source, mrkdwn):
    assert render_mrkdwn(parse_markdown(source)) == mrkdwn


def is_styled(span):
    return span != Span(span.text)


def render_on_slack(text):
    message = SentMessage("C1", "1", "", {})
    display_blocks(message, slack_renderer.render_message(Reply(Address("slack", "C1"), text))["blocks"])
    return message.text


def test_random_mix_of_literals_and_markdown_preserves_both():
    rng = random.Random(10)
    for _ in range(500):
        fragments = rng.choices([*LITERALS, *FORMATTED_TEXTS, "word", "汉字"], k=rng.randint(1, 6))
        separator = rng.choice([" ", "\n", "\n\n", ", "])
        expected = [FORMATTED_TEXTS.get(fragment, Span(fragment)) for fragment in fragments]
        source = separator.join(fragments)
        text = parse_markdown(source)
        assert render_plain_text(text) == separator.join(span.text for span in expected), source
        assert list(filter(is_styled, text)) == list(filter(is_styled, expected)), source
        assert render_on_slack(text) == render_plain_text(text), source


def test_slack_displays_plain_text_verbatim():
    rng = random.Random(11)
    for _ in range(2000):
        literal = "".join(rng.choices([*"*_~`>&<#\\ \n", "ab", "1", "汉"], k=rng.randint(1, 9)))
        for text in [(Span(literal),), (Span("Pay", bold=True), Span(f" {literal}"))]:
            assert render_on_slack(text) == render_plain_text(text)


@pytest.mark.parametrize("text", LITERALS)
def test_slack_literals_are_stored_unchanged(text):
    blocks = [{"type": "rich_text", "elements": [{"type": "text", "text": text}]}]
    assert convert_to_markdown(escape_text(text), blocks) == text


@pytest.mark.parametrize(
    ("mrkdwn", "bold_text", "expected"),
    [
        ("*a* _b_ ~c~ `*d*`", None, "**a** _b_ ~~c~~ `*d*`"),
        ("*_both_* and *100*", None, "**_both_** and **100**"),
        ("*123*# and *.txt,*.csv and __init__", None, "*123*# and *.txt,*.csv and __init__"),
        ("<https://example.com/_a_/|*b*>", None, "[*b*](https://example.com/_a_/)"),
        ("Run ```ls *a*``` now", None, "Run \n```\nls *a*\n```\n now"),
        ("api_key *and_more* user_name", None, "api_key **and_more** user_name"),
        ("请*先*备份", "先", "请**先**备份"),
    ],
)
def test_slack_styles_are_converted_to_markdown(mrkdwn, bold_text, expected):
    blocks = bold_text and [{"type": "text", "text": bold_text, "style": {"bold": True}}]
    assert convert_to_markdown(mrkdwn, blocks) == expected


@pytest.mark.parametrize("entity_type", ["bold", "italic", "strikethrough", "code"])
def test_telegram_entities_add_no_visible_markers(entity_type):
    text = "Dial 123 in a`b 请先备份(x)再 注意：请 costs 5kg"
    for styled_text in ("123", "a`b", "先", "(x)", "注意：", "costs ", "5", "ial"):
        markdown = EntityText(
            text, [MessageEntity(entity_type, text.index(styled_text), len(styled_text))]
        ).to_markdown([])
        assert render_plain_text(parse_markdown(markdown)) == text, markdown


def test_split_prefers_paragraph_boundary():
    first, second = "One. " * 500 + "\n\n", "Two. " * 500
    parts = split_rich_text((Span(first + second),), telegram_renderer.fits_message_limit)
    assert [render_plain_text(part) for part in parts] == [first, second]


@pytest.mark.parametrize("fits_limit", [telegram_renderer.fits_message_limit, slack_renderer.fits_message_limit])
def test_split_parts_fit_limit_and_preserve_text(fits_limit):
    rng = random.Random(1)
    for size in [3, 10, 30] * 40 + [3000] * 3:
        text = parse_markdown("a" + "".join(rng.choices(FRAGMENTS, k=size)))
        parts = list(split_rich_text(text, fits_limit))
        assert all(fits_limit(part) and render_plain_text(part).strip() for part in parts)
        assert "".join("".join(map(render_plain_text, parts)).split()) == "".join(render_plain_text(text).split())
        assert "<!" not in render_mrkdwn(text)
