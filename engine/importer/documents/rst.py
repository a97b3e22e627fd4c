"""reStructuredText and Sphinx sources."""

import re
from functools import cache

from docutils import nodes
from docutils.core import publish_doctree
from docutils.frontend import get_default_settings
from docutils.parsers.rst import Parser
from docutils.readers.standalone import Reader
from docutils.transforms.writer_aux import Admonitions
from docutils.writers.html5_polyglot import HTMLTranslator, Writer

from askwell.engine.importer.documents.models import DocumentInput, HtmlDocument, NestingError
from askwell.engine.importer.documents.rst_extensions import use_sphinx_extensions
from askwell.engine.importer.documents.urls import build_file_url
from askwell.engine.importer.readers.decoding import decode_lines
from askwell.engine.importer.results import ParseResult, SourceLocation, UnreadableFileError

MAX_LINE_LENGTH = 10_000
# Applied to the defaults directly, so that no docutils.conf is read.
_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": 2,
    "halt_level": 5,
    "warning_stream": False,
    "traceback": True,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "syntax_highlight": "none",
    "embed_stylesheet": False,
    "stylesheet_path": [],
    "initial_header_level": 1,
    "math_output": "LaTeX",
    "line_length_limit": MAX_LINE_LENGTH,
}
_MAX_EXPANSIONS = 1000
_SUBSTITUTION = re.compile(r"^ *\.\. \|([^|\n]+)\| replace::(.*(?:\n +[^.\s].*)*)", re.MULTILINE)
_REFERENCE_SYNTAX = re.compile(r"`(.+)`_{1,2}|\|(.+)\|", re.DOTALL)


def convert_rst(document: DocumentInput, result: ParseResult) -> HtmlDocument:
    text = "\n".join(decode_lines(document.content, result))
    if any(len(line) > MAX_LINE_LENGTH for line in text.split("\n")):
        raise UnreadableFileError(f"It has a line of more than {MAX_LINE_LENGTH:,} characters. Wrap it.")
    _check_substitutions(text)
    source_path = str(document.directory / document.path if document.directory else document.path)
    settings = get_default_settings(Parser, Reader, Writer)
    vars(settings).update(_SETTINGS)
    with use_sphinx_extensions(document, result):
        tree = publish_doctree(text, source_path, settings=settings)
    _resolve_errors(tree, result)
    result.ignored_counts["comments"] += sum(bool(comment.astext()) for comment in tree.findall(nodes.comment))
    for comment in list(tree.findall(nodes.comment)):
        comment.parent.remove(comment)
    if tree.children and isinstance(tree[0], nodes.field_list):  # Sphinx's page metadata, such as :orphan:
        tree.pop(0)
    for image in tree.findall(nodes.image):  # these options make the writer read the file
        image.attributes = {name: value for name, value in image.attributes.items() if name not in ("scale", "loading")}
        image.setdefault("alt", "")
    Admonitions(tree).apply()
    translator = HTMLTranslator(tree)
    tree.walkabout(translator)
    return HtmlDocument("".join(translator.body), url=build_file_url(document, document.path.with_suffix(".html")))


def _check_substitutions(text: str) -> None:
    """Refuse definitions that multiply each other, which docutils would expand until the timeout."""
    definitions = dict(_SUBSTITUTION.findall(text))

    @cache
    def count_expansions(name: str) -> int:
        return 1 + sum(map(count_expansions, re.findall(r"\|(\S[^|]*)\|", definitions.get(name, ""))))

    if any(count_expansions(name) > _MAX_EXPANSIONS for name in definitions):
        raise NestingError


def _resolve_errors(tree: nodes.document, result: ParseResult) -> None:
    """Keep the text of invalid inline markup, and report the blocks that docutils could not parse."""
    for node in list(tree.findall(nodes.problematic)):
        reference = _REFERENCE_SYNTAX.fullmatch(node.astext())
        node.parent.replace(node, nodes.Text(reference[1] or reference[2] if reference else node.astext()))
    for message in list(tree.findall(nodes.system_message)):
        if message["level"] > 1 and any(message.findall(nodes.literal_block)):
            reason = message[0].astext().partition("\n")[0].rstrip(".:")
            result.report_skipped(SourceLocation("line", message.get("line") or 1), f"invalid reST ({reason[:80]})")
        message.parent.remove(message)
