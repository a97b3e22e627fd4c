"""The input formats, and their detection from a file name."""

import re
from enum import StrEnum
from pathlib import PurePath


class Format(StrEnum):
    CSV = "csv"
    EXCEL = "excel"
    JSON = "json"
    YAML = "yaml"
    MARKDOWN = "markdown"
    HTML = "html"
    RST = "rst"
    DOCX = "docx"
    PDF = "pdf"
    TEXT = "text"
    QNA = "qna"
    CONV = "conv"
    SYNONYMS = "synonyms"
    WORDS = "words"


EXTENSIONS = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), Format.CSV),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), Format.EXCEL),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), Format.JSON),
    **dict.fromkeys((".yaml", ".yml"), Format.YAML),
    **dict.fromkeys((".md", ".markdown", ".mdx"), Format.MARKDOWN),
    **dict.fromkeys((".html", ".htm", ".xhtml"), Format.HTML),
    **dict.fromkeys((".rst", ".rest"), Format.RST),
    ".docx": Format.DOCX,
    ".pdf": Format.PDF,
    ".txt": Format.TEXT,
    ".qna": Format.QNA,
    ".conv": Format.CONV,
    ".dict": Format.WORDS,
}
# The formats that are split into sections, with their names in messages.
DOCUMENT_FORMATS = {
    Format.MARKDOWN: "Markdown",
    Format.HTML: "HTML",
    Format.RST: "reStructuredText",
    Format.DOCX: "a Word document",
    Format.PDF: "a PDF",
}
MAX_MEGABYTES = {
    **dict.fromkeys((Format.CSV, Format.JSON, Format.CONV), 250),
    **dict.fromkeys((Format.EXCEL, Format.TEXT, Format.QNA, Format.DOCX, Format.PDF), 50),
    **dict.fromkeys((Format.YAML, Format.MARKDOWN, Format.SYNONYMS, Format.WORDS), 20),
    Format.HTML: 10,
    Format.RST: 2,
}

SYNONYMS_NAME = re.compile(r"synonyms?|[同近][义義][词詞]", re.IGNORECASE)
_WORDS_NAME = re.compile(r"user[-_ ]?(dict|words)|^(dict|words)$|[词詞][典库庫]", re.IGNORECASE)


def detect_input_format(path: PurePath) -> Format | None:
    by_extension = EXTENSIONS.get(path.suffix.lower())
    if by_extension in (Format.TEXT, Format.CSV) and SYNONYMS_NAME.search(path.stem):
        return Format.SYNONYMS
    if by_extension is Format.TEXT and _WORDS_NAME.search(path.stem):
        return Format.WORDS
    return by_extension
