"""A stored answer as the rich text that is sent to a chat."""

from askwell.bots import strings
from askwell.bots.formatting.markdown import parse_markdown
from askwell.bots.formatting.rich_text import RichText, Span
from askwell.engine.database.connection import Database
from askwell.engine.importer.readers.html_answers import convert_html
from askwell.engine.importer.readers.markup import has_inline_html
from askwell.engine.knowledge.models import MANUAL_SOURCE
from askwell.engine.knowledge.repository import get_entry
from askwell.engine.text.validation import detect_language


def format_entry(database: Database, entry_id: int, title: str, answer: str, source_url: str | None) -> RichText:
    """The title comes first, so that an answer such as "No." cannot be taken for the answer to another question."""
    spans = [Span(title, bold=True, untrusted=True), Span("\n")]
    spans += parse_markdown(_convert_inline_html(database, entry_id, answer))
    if source_url:
        spans += [Span("\n\n"), *parse_markdown(f"[{strings.SOURCE_LINK(detect_language(title))}](<{source_url}>)")]
    return tuple(spans)


def _convert_inline_html(database: Database, entry_id: int, answer: str) -> str:
    """Neither platform renders HTML. In a manually added entry or a converted section, a tag is literal text."""
    if not has_inline_html(answer):
        return answer
    with database.read() as connection:
        entry = get_entry(connection, entry_id)
    return answer if entry and (entry.source == MANUAL_SOURCE or entry.is_section) else convert_html(answer)
