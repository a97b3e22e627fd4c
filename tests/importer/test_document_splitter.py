"""Seeded property tests of the splitter: no text is lost or duplicated, and no marker or markup is left."""

import random
import re
from itertools import count

from askwell.engine.importer.documents.splitter import split_text
from askwell.engine.importer.results import UnreadableFileError
from tests.importer.test_document_formats import parse_file

WORD = re.compile(r"w\d+x")
CONTAINERS = (
    *(f"<{tag}>{{}}</{tag}>" for tag in ("div", "blockquote", "section", "b", "p", "h2", "h4", "code", "pre")),
    "<ul><li>{}</li><li>{}</li></ul>",
    "<ol><li>{}</li></ol>",
    '<a href="/page">{}</a>',
    "<details><summary>{}?</summary>{}</details>",
    "<dl><dt>{}?</dt><dd>{}</dd></dl>",
    "<dl><dt>{}</dt><dd>{}</dd></dl>",
    "<table><tr><th>{}<th>{}<tr><td>{}<td>{}</table>",
    "<h1>{}</h1>{}<h3>{}</h3>{}",
    "{}<!-- STAFF40 -->&#xfdd3;0<br>{}",
)
MARKDOWN_LINES = (
    *("# {}", "## {}?", "### {}", "{}", "", "- {}", "    {}", "> {}", "1. {}", "===", "```", "~~~", "| {} | {} |"),
    *("|-|-|", ":::tip", ":::", '!!! note "{}"', '??? faq "{}?"', "<Tabs>", "</Tabs>", "**{}**", "<details>", "---"),
    *("[^1]: {}", "{}[^1]", "<!--", "-->", "[{}](http://[)", "\0", "Q: {}", "A: {}", "```{{note}}", "<h2>{}", ": {}"),
)


def generate_html(generator, numbers, depth):
    if depth == 0 or generator.random() < 0.25:
        return f" w{next(numbers)}x "
    template = generator.choice(CONTAINERS)
    return template.format(*(generate_html(generator, numbers, depth - 1) for _ in range(template.count("{}"))))


def test_each_word_of_random_html_is_imported_or_reported():
    for seed in range(300):
        generator, numbers = random.Random(seed), count()
        page = "".join(generate_html(generator, numbers, 3) for _ in range(3))
        result = parse_file("page.html", page, "https://example.com/")
        answers = "\n".join(record.content.answer for record in result.records)
        titles = "\n".join(record.content.title for record in result.records)
        assert set(WORD.findall(f"{answers} {titles} {result.ignored_counts}")) == set(WORD.findall(page)), page
        assert not re.search("STAFF40|[\ufdd0-\ufdef]|</?[a-z]+>", answers + titles), page
        if "<table" not in page:  # a column's name is repeated in each row
            assert len(WORD.findall(answers)) == len(set(WORD.findall(answers))), page


def test_random_markdown_is_imported_or_refused_with_a_reason():
    record_count = 0
    for seed in range(200):
        generator = random.Random(seed)
        page = "\n".join(line.format("word", "text") for line in generator.choices(MARKDOWN_LINES, k=15))
        try:
            records = parse_file("page.md", page.encode(), "https://example.com/").records
        except UnreadableFileError as error:
            assert "not text in UTF-8" in str(error), page
            continue
        record_count += len(records)
        assert not any(re.search("[\ufdd0-\ufdef]", record.content.title + record.content.answer) for record in records)
    assert record_count > 200


def test_split_text_keeps_all_text_and_closes_code_blocks():
    for seed in range(300):
        generator = random.Random(seed)
        blocks = ("word " * 30, "x" * 250, "```\n" + "code line\n" * 25 + "```", "- item\n- item")
        text = "\n\n".join(generator.choices(blocks, k=generator.randint(1, 8)))
        max_length = generator.randint(120, 400)
        parts = list(split_text(text, max_length))
        assert all(len(part) <= max_length and part.count("```") % 2 == 0 for part in parts)
        assert re.sub(r"[\s`]", "", "".join(parts)) == re.sub(r"[\s`]", "", text)


def test_a_section_over_the_answer_limit_becomes_numbered_entries():
    result = parse_file("page.html", "<h1>Log</h1>" + f"<p>{'word ' * 200}</p>" * 40)
    assert [record.content.title for record in result.records] == ["Log", "Log (2)"]
    assert sum(record.content.answer.count("word") for record in result.records) == 8000
