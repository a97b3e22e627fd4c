"""Splitting long answers into passages, and answering from them."""

import random

import pytest
from markdown_it import MarkdownIt

from askwell.engine.encoder.selection import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, select_encoder
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge.editing import delete_entry, update_answer
from askwell.engine.text.passages import MAX_PASSAGE_SIZE, MIN_PASSAGE_SIZE, split_passages

ATOMS = [
    "[Read this. Then that](https://example.com/a_(b).html)",
    "`first. Second`",
    "**Stop. Think**",
    "**注意。请先备份**",
    "[文档。说明](https://example.com/)",
]
BLOCKS = [
    "```sh\n" + "echo Done. Next\n\n" * 50 + "```",
    "| Key | Value |\n|---|---|\n" + "| Name. Type | Text. More |\n" * 30 + "| a | b |",
    "1. Open it. Wait.\n\n   ```\n   run\n\n   stop\n   ```\n2. Close it.",
    "> Quoted. Text\n> continues. Here",
]
TOPICS = ["billing", "shipping", "backups", "printing", "invoices", "calendars", "reports", "themes"]
KEYWORD_PARAGRAPH = (
    "To limit the number of processor cores, set the environment variable `GOMAXPROCS` before starting the server. "
    "A value of 1 restricts it to a single core, which keeps a laptop cool and quiet."
)
SAML_PARAGRAPH = (
    "Employees can sign in through the identity provider of their company by SAML. "
    "An administrator uploads the metadata file, and then verifies the domain."
)


def generate_paragraphs(topic, count=3):
    sentence = "Step {} explains how the {} page is arranged and who may change it."
    return [" ".join(sentence.format(5 * row + column, topic) for column in range(5)) for row in range(count)]


def generate_markdown(rng):
    def generate_sentence():
        return " ".join(["Some", *rng.choices([*ATOMS, *["word", "文字"] * 20], k=rng.randint(2, 15))]) + rng.choice(
            ".。"
        )

    paragraphs = [" ".join(generate_sentence() for _ in range(rng.randint(1, 12))) for _ in range(5)]
    blocks = paragraphs + rng.sample(BLOCKS, rng.randint(0, 3))
    return "\n\n".join(rng.sample(blocks, len(blocks)))


def count_markup(markdown):
    html = MarkdownIt().enable("table").render(markdown)
    return [
        html.count(tag) for tag in ("<pre>", "<code>", "<table>", "<tr>", "<a ", "<strong>", "<li>", "<blockquote>")
    ]


@pytest.mark.parametrize("seed", range(12))
def test_quotes_partition_the_answer_without_cutting_markup(seed):
    answer = generate_markdown(random.Random(seed))
    passages = split_passages(answer)
    quotes = [answer[start:end] for start, end in dict.fromkeys((passage.start, passage.end) for passage in passages)]
    assert "".join("".join(quotes).split()) == "".join(answer.split())
    assert list(map(sum, zip(*map(count_markup, quotes), strict=True))) == count_markup(answer)
    assert sum(passage.text.count("word") for passage in passages) == answer.count("word")
    assert max(len(passage.text.encode()) for passage in passages) < 2 * (MAX_PASSAGE_SIZE + MIN_PASSAGE_SIZE)


@pytest.mark.parametrize("seed", range(12))
def test_any_text_is_covered_by_nonempty_slices(seed):
    rng = random.Random(seed)
    answer = (
        "x" + "".join(rng.choices([*"`*[]()|>#-\\:。 \t\n\r\0\u2028", "```", "\n\n", "1. ", ". It", "字"], k=900)) + "x"
    )
    spans = list(dict.fromkeys((passage.start, passage.end) for passage in split_passages(answer)))
    assert all(start < end for start, end in spans)
    assert "".join("".join(answer[start:end] for start, end in spans).split()) == "".join(answer.split())


def test_code_is_quoted_with_its_introduction():
    answer = "\n\n".join([*generate_paragraphs("setup"), "Run this:", BLOCKS[0], *generate_paragraphs("cleanup")])
    [quote] = {answer[passage.start : passage.end] for passage in split_passages(answer) if "echo" in passage.text}
    assert quote.endswith(f"Run this:\n\n{BLOCKS[0]}")


def test_answer_with_reference_links_is_quoted_whole():
    answer = "\n\n".join(["See [the guide][1].", *generate_paragraphs("setup"), "[1]: https://example.com/"])
    assert {(passage.start, passage.end) for passage in split_passages(answer)} == {(0, len(answer))}


def test_english_headings_select_the_english_encoder_by_their_text():
    titles = ["Site Editor: Customizing Mobile Menus", "Stores › Product Options › Variant Prices"]
    assert select_encoder(titles, generate_paragraphs("menu")) == ENGLISH_ENCODER
    assert select_encoder(titles, ["Hier ist die Seite mit allen Optionen."]) == MULTILINGUAL_ENCODER


@pytest.fixture
def create_manual_bot(create_bot):
    """Sections 1 and 2 each have one distinctive paragraph, far from their beginning."""

    def create(topics=TOPICS, **options):
        sections = {topic: generate_paragraphs(topic) for topic in ["performance", "accounts", *topics]}
        sections["performance"].insert(2, KEYWORD_PARAGRAPH)
        sections["accounts"].append(SAML_PARAGRAPH)
        bot = create_bot([], **options)
        path = bot.directory / "manual.md"
        path.write_text("".join(f"# {topic.title()}\n\n{'\n\n'.join(text)}\n\n" for topic, text in sections.items()))
        import_files(bot.database, [path], author="terminal", base_url="https://example.com/docs/")
        return bot

    return create


def test_section_is_found_and_quoted_by_a_word_in_any_passage(create_manual_bot):
    bot = create_manual_bot(encoder="none")
    for question, title, paragraph in [
        ("GOMAXPROCS", "Performance", KEYWORD_PARAGRAPH),
        ("do you support SAML", "Accounts", SAML_PARAGRAPH),
    ]:
        result = bot.ask(question)
        assert (result.title, result.passage) == (title, paragraph)
        assert result.answer.startswith("Step 0")
        assert result.source_url.startswith("https://example.com/docs/manual")
        assert result.confidence.exact == 0
    assert bot.ask("do you support LDAP").outcome == "fallback"
    assert bot.ask("Performance").passage == generate_paragraphs("performance")[0]


def test_rewritten_section_is_sent_whole_and_deleted_section_is_not_found(create_manual_bot):
    bot = create_manual_bot([f"topic{index}" for index in range(60)], encoder="none")
    section = bot.ask("GOMAXPROCS")
    update_answer(bot.database, section.entry_id, section.answer.replace("GOMAXPROCS", "MAXCORES"), author="terminal")
    result = bot.ask("MAXCORES")
    assert (result.entry_id, result.passage, result.source_url) == (section.entry_id, None, section.source_url)
    assert bot.ask("GOMAXPROCS").outcome == "fallback"
    delete_entry(bot.database, section.entry_id, author="terminal")
    assert bot.ask("MAXCORES").candidates == ()


def test_keyword_is_found_in_a_short_answer_and_in_a_long_chinese_one(create_bot, english_faq):
    bot = create_bot([*english_faq, ("How do employees sign in?", SAML_PARAGRAPH)], encoder="none")
    assert bot.ask("do you support SAML").answer == SAML_PARAGRAPH
    answer = "设置页面列出了全部选项，管理员可以随时修改。" * 20 + "企业用户可以通过钉钉扫码登录。"
    bot.import_rows([("question", "answer"), ("账号说明", answer)], "chinese.csv")
    result = bot.ask("支持钉钉吗")
    assert (result.answer, result.passage, result.source_url) == (answer, None, None)


def test_passage_is_found_by_meaning_and_only_changed_text_is_encoded(create_manual_bot, monkeypatch):
    bot = create_manual_bot(TOPICS[:1])
    result = bot.ask("how can I restrict how many CPUs the server uses")
    assert result.best_candidate.title == "Performance"
    encoder, encoded = bot.engine.get_pipeline("").index.encoder, []
    encode = encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda tokenized: encoded.append(tokenized.text) or encode(tokenized))
    section = result.best_candidate
    update_answer(bot.database, section.entry_id, section.answer.replace("laptop", "desktop"), author="terminal")
    bot.engine.get_pipeline("")
    assert encoded == [KEYWORD_PARAGRAPH.replace("laptop", "desktop").lower()]


def test_secondary_index_encodes_all_passages_once_it_becomes_primary(create_manual_bot):
    bot = create_manual_bot([])

    def count_encoded_rows():
        return int(bot.engine.get_pipeline("性能").index.columns.row_vectors.any(axis=(1, 2)).sum())

    assert count_encoded_rows() == 4  # two titles and two openings
    bot.import_rows([("question", "answer"), ("怎么付款", "用银行卡。")])
    assert count_encoded_rows() == len(bot.engine.get_pipeline("性能").index.columns.row_entry)
