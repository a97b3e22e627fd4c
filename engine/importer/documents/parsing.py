"""The document pipeline: any format to HTML, HTML to Markdown sections, and sections to records."""

from askwell.engine.importer.documents.models import DocumentInput, HtmlDocument, NestingError
from askwell.engine.importer.documents.rendering import render_sections
from askwell.engine.importer.documents.splitter import add_sections
from askwell.engine.importer.formats import DOCUMENT_FORMATS, Format
from askwell.engine.importer.results import ParseResult, UnreadableFileError
from askwell.engine.text.formatting import format_excerpt


def parse_document(document: DocumentInput, result: ParseResult) -> ParseResult:
    """Add the records of `document` to `result`. Memory and time are unbounded: `ConversionWorker` limits them."""
    format_name = DOCUMENT_FORMATS[document.format]
    try:
        converted = _convert_to_html(document, result)
        sections = render_sections(converted, result) if converted else []
    except UnreadableFileError, MemoryError:
        raise
    except RecursionError:
        raise NestingError from None
    except Exception as error:  # five parsers, each with its own exceptions for a damaged file
        cause = format_excerpt(str(error) or type(error).__name__, 80)
        raise UnreadableFileError(f"It is damaged, has a password, or is not {format_name} ({cause}).") from None
    if converted:
        result.layouts.append(f"{format_name}, with an entry for each section")
        add_sections(sections, converted, document.path, result)
    return result


def _convert_to_html(document: DocumentInput, result: ParseResult) -> HtmlDocument | None:
    """Return None for a Markdown FAQ, whose records are added directly. Each parser is imported on first use."""
    match document.format:
        case Format.MARKDOWN:
            from askwell.engine.importer.documents.markdown import convert_markdown

            return convert_markdown(document, result)
        case Format.RST:
            from askwell.engine.importer.documents.rst import convert_rst

            return convert_rst(document, result)
        case Format.DOCX:
            from askwell.engine.importer.documents.docx import convert_docx

            return convert_docx(document, result)
        case Format.PDF:
            from askwell.engine.importer.documents.pdf import convert_pdf

            return convert_pdf(document, result)
        case _:
            from askwell.engine.importer.documents.html_page import extract_content

            return extract_content(document, result)
