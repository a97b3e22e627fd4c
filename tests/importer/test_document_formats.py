"""Conversion of each document format to sections. The parsers run in this process, without the worker."""

import io
import json
from pathlib import PurePosixPath
from textwrap import dedent
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from askwell.bots.formatting.markdown import parse_markdown
from askwell.engine.importer.documents.models import DocumentInput, NestingError, ScannedFileError
from askwell.engine.importer.documents.parsing import parse_document
from askwell.engine.importer.formats import detect_input_format
from askwell.engine.importer.results import ParseResult, UnreadableFileError

BASE_URL = "https://example.com/docs/"


def parse_file(name, content, base_url=None, directory=None):
    content = dedent(content).encode() if isinstance(content, str) else content
    path = PurePosixPath(name)
    document = DocumentInput(content, detect_input_format(path), path, directory, base_url)
    return parse_document(document, ParseResult(name, "docs"))


def get_answers(result):
    return {record.content.title: record.content.answer for record in result.records}


def list_urls(result):
    return [record.content.source_url for record in result.records]


def create_docx(body):
    output = io.BytesIO()
    namespace = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    with ZipFile(output, "w", ZIP_DEFLATED) as package:
        package.writestr("word/document.xml", f"<w:document {namespace}><w:body>{body}</w:body></w:document>")
    return output.getvalue()


def format_paragraph(text, style="", properties=""):
    style = style and f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>'
    return f"<w:p>{style}<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r></w:p>"


def create_pdf(*pages):
    """Each page is a content stream. PDFium rebuilds the missing cross-reference table."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for stream in pages:
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def draw_lines(*lines):
    return " ".join(f"BT /F {size} Tf 72 {y} Td ({text}) Tj ET" for size, y, text in lines)


def test_a_markdown_page_is_titled_by_front_matter_and_heading_path():
    page = """\
        ---
        id: setup
        title: "Setup: the basics"
        ---
        Read [the plans](../plans.md#prices). <!-- STAFF40 -->

        ## Linux {#on-linux}
        Compute 2*3*4 in __init__, then press <kbd>Ctrl</kbd> or <Enter>.[^a]

        ### Proxies
        ![Form](form.png)

        [^a]: Or Return.
        """
    result = parse_file("guide/first.md", page, BASE_URL)
    assert get_answers(result) == {
        "Setup: the basics": f"Read [the plans]({BASE_URL}plans#prices).",
        "Setup: the basics › Linux": "Compute 2*3*4 in __init__, then press `Ctrl` or <Enter>.[1]\n\n[1] Or Return.",
        "Setup: the basics › Linux › Proxies": f"![Form]({BASE_URL}guide/form.png)",
    }
    assert list_urls(result) == [f"{BASE_URL}guide/setup{anchor}" for anchor in ("", "#on-linux", "#proxies")]
    assert all(record.content.is_section for record in result.records)


@pytest.mark.parametrize(
    "block",
    [
        ":::tip[Careful]\nSave **first**.\n:::",
        '!!! warning "Careful"\n    Save **first**.',
        '=== "Careful"\n\n    Save **first**.',
        "> [!CAREFUL]\n> Save **first**.",
        "```{admonition} Careful\n:class: tip\nSave **first**.\n```",
        'import Tabs from "@theme/Tabs";\n\n<Tabs>\n  <TabItem label="Careful" x={{a: 1}}>\n    Save **first**.\n'
        "  </TabItem>\n</Tabs>",
    ],
)
def test_admonitions_and_tabs_become_labels(block):
    result = parse_file("page.mdx", f"# Backups\n\n{block}\n\nDone.\n")
    assert get_answers(result) == {"Backups": "**Careful**\n\nSave **first**.\n\nDone."}


def test_extension_syntax_in_code_is_preserved():
    code = '```\n:::tip\n# not a heading\nimport x from "y"\n\n\n<Tabs></Tabs> {% if %}\n```'
    assert get_answers(parse_file("page.md", f"# Syntax\n\n{code}\n")) == {"Syntax": code}


def test_relative_links_without_a_base_url_are_reported():
    result = parse_file("page.md", "# Links\nSee [this](other.md), ![a map](map.png) and [that](javascript:x).")
    assert get_answers(result)["Links"].startswith("See this, [a map] and ")
    assert +result.ignored_counts == {"images": 1, "targets of relative links, without --base-url": 1}


def test_emphasis_that_a_chat_cannot_parse_is_dropped():
    result = parse_file("page.html", "<h1>同步</h1>输入<b>（见 <code>ip</code>）</b>后<i>回车</i>。")
    assert get_answers(result) == {"同步": "输入（见 `ip`）后回车。"}


def test_a_draft_page_is_disabled():
    result = parse_file("page.md", '+++\ntitle = "Plans"\ndraft = true\n+++\nSoon.')
    assert [(record.content.title, record.content.enabled) for record in result.records] == [("Plans", False)]


def test_a_markdown_faq_keeps_verbatim_answers_and_reports_its_introduction():
    result = parse_file("help.md", "Hello.\n# Billing\n## Pay?\n| a | b |\n|-|-|\n### Cards\n_Visa_\n## Fax\nNo\n")
    assert get_answers(result) == {"Pay?": "| a | b |\n|-|-|\n### Cards\n_Visa_", "Fax": "No"}
    assert not any(record.content.is_section for record in result.records)
    assert result.skipped_count == 1


def test_html_navigation_and_hidden_content_are_removed():
    page = """<title>Returns | Shop</title><header><a href="/">NAV</a></header><div class="sidebar">NAV</div>
        <p>Within 14 days, with the receipt and the original box.<!-- STAFF40 --><span hidden>STAFF40</span></p>
        <ul><li><a href="#a">NAV</a><li><a href="#b">NAV</a></ul><script>NAV</script>
        <section id="comments"><h2>Comments<a class="headerlink" href="#comments">¶</a></h2>
        <p>Use &lt;b&gt; or <a href="../form (new)">the form</a>.<button>Copy</button></p></section>
        <footer>NAV</footer>"""
    result = parse_file("help/index.html", page, BASE_URL)
    assert get_answers(result) == {
        "Returns": "Within 14 days, with the receipt and the original box.",
        "Returns › Comments": f"Use <b> or [the form]({BASE_URL}form%20%28new%29).",
    }
    assert list_urls(result) == [f"{BASE_URL}help/", f"{BASE_URL}help/#comments"]
    assert set(+result.ignored_counts) == {"navigation and page layout", "hidden elements", "table of contents"}


@pytest.mark.parametrize(
    "item",
    [
        "<details><summary>{0}</summary>{1}</details>",
        "<dl><dt>{0}<dd>{1}</dl>",
        "<p><b>{0}</b></p><p>{1}</p>",
        "<p>Q: {0}</p><p>A: {1}</p>",
        '<ul><li><button aria-expanded="false" aria-controls="{1}">{0}</button><div id="{1}" hidden>{1}</div></ul>',
        '<h3><button>{0}</button></h3><div class="accordion-collapse" style="display:none">{1}</div>',
        "<table><tr><th>Question<th>Answer<tr><td>{0}<td>{1}</table>",
    ],
)
def test_each_question_of_an_html_faq_is_a_section(item):
    result = parse_file("faq.html", f"<h1>Billing</h1>{item.format('Pay?', 'Card')}{item.format('Fax?', 'No')}")
    assert [(record.content.questions, record.content.answer) for record in result.records] == [
        (("Billing › Pay?", "Pay?"), "Card"),
        (("Billing › Fax?", "Fax?"), "No"),
    ]


def test_text_after_an_accordion_belongs_to_the_enclosing_section():
    page = "<h1>Help</h1>Before<details><summary>Pay?</summary>Card</details>After"
    assert get_answers(parse_file("a.html", page)) == {"Help": "Before\n\nAfter", "Help › Pay?": "Card"}


def test_faq_page_data_adds_only_the_questions_that_the_page_lacks():
    items = [{"name": name, "acceptedAnswer": {"text": "<b>Data</b>"}} for name in ("Payment", "Fax?")]
    data = json.dumps({"@graph": [{"@type": "FAQPage", "mainEntity": items}]})
    page = f'<script type="application/ld+json">{data}</script><h1>FAQ</h1><div>Payment</div><div>Card</div>'
    assert get_answers(parse_file("a.html", page)) == {"Payment": "Card", "Fax?": "**Data**"}


def test_tables_and_code_in_lists_are_legible_in_a_chat():
    page = """<h1>Plans</h1><table><tr><th>Plan<th>Price<tr><td>Free<td rowspan=2>$0<tr><td>Trial</table>
        <ol start=3><li><pre>make\n  all</pre></ol>"""
    spans = parse_markdown(get_answers(parse_file("a.html", page))["Plans"])
    assert spans[0].text.split() == [
        "-",
        "Plan:",
        "Free;",
        "Price:",
        "$0",
        "-",
        "Plan:",
        "Trial;",
        "Price:",
        "$0",
        "3.",
    ]
    assert [span.text for span in spans if span.preformatted] == ["make\n  all"]


def test_a_link_to_a_non_ascii_host_and_an_image_description_are_legible_in_a_chat():
    page = (
        '<h1>Help</h1><a href="https://例子.中国/a (1)">Guide</a> <img src="https://example.com/a.png" alt="Step [1]">'
    )
    link, image = parse_markdown(get_answers(parse_file("a.html", "<meta charset=utf-8>" + page))["Help"])
    assert (link.text, link.url) == ("Guide", "https://xn--fsqu00a.xn--fiqs8s/a%20%281%29")
    assert image.text == " Step [1] https://example.com/a.png"


def test_sphinx_directives_and_roles(tmp_path):
    (tmp_path / "other.rst").write_text(".. _ports:\n\nOpen ports\n==========\n")
    page = """\
        :orphan:

        Server
        ======

        .. STAFF40

        .. toctree::

           other

        See :ref:`ports`, :guilabel:`Save` and ``a*b``. [#]_

        .. versionadded:: 2.0 It is
           new.

        .. code-block:: sh
           :linenos:

           run --all

        .. option:: --home=<dir>

           The directory.

        .. todo:: STAFF40

        Usage
        -----

        .. note:: An unknown_ target.

        .. [#] A footnote.
        """
    result = parse_file("server.rst", page, BASE_URL, tmp_path)
    assert get_answers(result) == {
        "Server": f"See [Open ports]({BASE_URL}other.html#ports), Save and `a*b`. [1]\n\n[1] A footnote.\n\n"
        "**Added in version 2.0**\n\nIt is new.\n\n```\nrun --all\n```",
        "Server › --home=<dir>": "The directory.",
        "Server › Usage": "**Note**\n\nAn unknown_ target.",
    }
    assert list_urls(result)[1] == f"{BASE_URL}server.html#cmdoption-home"
    assert result.ignored_counts["todo directives"] == 1


@pytest.mark.parametrize("target", ["../secret.txt", "{}", "link.txt", ".env"])
@pytest.mark.parametrize(
    "directive", ["include:: {}", "literalinclude:: {}", "raw:: html\n   :file: {}", "csv-table::\n   :file: {}"]
)
def test_rst_reads_no_file_outside_the_imported_directory(tmp_path, directive, target):
    directory, secret = tmp_path / "docs", tmp_path / "secret.txt"
    directory.mkdir()
    for path in (secret, directory / ".env"):
        path.write_text("STAFF40")
    (directory / "link.txt").symlink_to(secret)
    result = parse_file(
        "a.rst", f"Title\n=====\n\nText\n\n.. {directive.format(target.format(secret))}\n", None, directory
    )
    assert get_answers(result) == {"Title": "Text"}
    assert result.skipped_count or +result.ignored_counts


def test_word_headings_and_hidden_text():
    paragraphs = [
        format_paragraph("Leave", "Heading1"),
        format_paragraph("Sick days", "Heading2"),
        format_paragraph("Ten a year."),
        format_paragraph("STAFF40", properties="<w:vanish/>"),
        format_paragraph("Are they paid?", properties="<w:b/>"),
        format_paragraph("Yes."),
    ]
    result = parse_file("hr.docx", create_docx("".join(paragraphs)))
    assert get_answers(result) == {"Leave › Sick days": "Ten a year.", "Leave › Sick days › Are they paid?": "Yes."}
    assert result.ignored_counts["hidden text"] == 1


def test_pdf_headings_paragraphs_and_footers():
    first = draw_lines(
        (18, 690, "Battery"), (11, 660, "It charges in about two"), (11, 646, "hours."), (9, 40, "Page 1")
    )
    second = draw_lines((14, 690, "Care"), (11, 660, "- Keep it cool."), (11, 646, "- Keep it dry."), (9, 40, "Page 2"))
    result = parse_file("manual.pdf", create_pdf(first, second, "0 0 612 792 re f"), BASE_URL)
    assert get_answers(result) == {
        "Battery": "It charges in about two hours.",
        "Battery › Care": "- Keep it cool.\n- Keep it dry.",
    }
    assert list_urls(result) == [f"{BASE_URL}manual.pdf#page={number}" for number in (1, 2)]
    assert result.warnings == {("Skipped, an image with no text layer", "page"): [3]}


def test_a_scanned_pdf_is_refused():
    image = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "
    with pytest.raises(ScannedFileError, match="scanned PDF"):
        parse_file("scan.pdf", create_pdf(image + draw_lines((8, 20, "Scanned by a phone"))))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<div>" * 5000 + "text"),
        ("a.md", "# Title\n" + ">" * 100 + " text"),
        ("a.rst", "".join(f"{' ' * depth}text\n\n" for depth in range(250))),
        ("a.rst", "".join(f".. |{depth}| replace:: {f'|{depth + 1}| ' * 9}\n" for depth in range(9))),
    ],
    ids=["html", "markdown", "rst", "rst substitutions"],
)
def test_deep_nesting_is_refused(name, content):
    with pytest.raises(NestingError):
        parse_file(name, content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.docx", b"PK\x03\x04 truncated", "damaged"),
        ("a.docx", create_docx(" " * 21_000_000), "expands to more than 20 MB"),
        ("a.pdf", b"%PDF-1.7 truncated", "damaged"),
        ("a.html", bytes(range(256)), "binary data"),
        ("a.html", "<table><tr><td>text</table>" * 10_001, "more than 10,000 tables"),
    ],
    ids=["truncated docx", "large docx", "truncated pdf", "binary html", "many tables"],
)
def test_a_damaged_or_oversized_file_is_refused(name, content, message):
    with pytest.raises(UnreadableFileError, match=message):
        parse_file(name, content)
