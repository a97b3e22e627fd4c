"""Export of the knowledge base, in a form that `askwell import` reads back unchanged."""

from sqlalchemy import Connection

from askwell.engine.importer.columns import KNOWLEDGE_COLUMNS, KNOWLEDGE_KEYS, SECTION_COLUMNS
from askwell.engine.knowledge.models import Entry
from askwell.engine.knowledge.repository import has_document_entries, list_entries
from askwell.export.writers import OutputFormat, OutputTable


def build_knowledge_table(connection: Connection, output_format: OutputFormat) -> OutputTable:
    """Return a row per entry for JSON Lines, else a row per phrasing. Phrasings from users' messages are excluded."""
    entries = list_entries(connection)
    extra_columns = SECTION_COLUMNS if has_document_entries(connection) else ()

    def get_extra_cells(entry: Entry) -> tuple[str | bool | None, ...]:
        return (entry.source_url, entry.is_section) if extra_columns else ()

    if output_format == "jsonl":
        entry_rows = (
            (
                entry.id,
                entry.source,
                list(entry.questions),
                entry.answer,
                entry.enabled,
                list(entry.counter_examples),
                *get_extra_cells(entry),
            )
            for entry in entries
        )
        return OutputTable("Knowledge", KNOWLEDGE_KEYS + extra_columns, entry_rows)
    phrasing_rows = (
        (entry.id, entry.source, text, entry.answer, entry.enabled, is_counter_example, *get_extra_cells(entry))
        for entry in entries
        for is_counter_example, texts in ((False, entry.questions), (True, entry.counter_examples))
        for text in texts
    )
    return OutputTable("Knowledge", KNOWLEDGE_COLUMNS + extra_columns, phrasing_rows, allow_truncation=False)
