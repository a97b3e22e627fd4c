"""Turning a crawl's changed pages into sections, without duplicates or error pages."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from yarl import URL

from askwell.engine.importer.documents.pages import is_supported_page, parse_page
from askwell.engine.importer.documents.worker import ConversionWorker
from askwell.engine.importer.results import ParseResult, UnreadableFileError
from askwell.engine.importer.sites.crawler import Crawl, Outcome, Visit, check_deadline
from askwell.engine.importer.sites.error_pages import is_replaced_by_notice
from askwell.engine.importer.sites.models import SiteError
from askwell.engine.knowledge.models import EntryContent
from askwell.engine.progress import ProgressCallback

MAX_TEXT_LENGTH = 100_000_000
_PAGE_SUFFIX = re.compile(r"(/index)?(\.html?)?(\.md)?/?$")


def convert_pages(
    crawl: Crawl, imported: Mapping[str, Sequence[EntryContent]], progress: ProgressCallback
) -> dict[str, ParseResult]:
    """Parse each changed page, or update its outcome. `imported` has each page's previous sections."""
    _mark_duplicates(crawl, imported)
    visits = [visit for visit in crawl.visits.values() if visit.outcome is Outcome.CHANGED]
    moved = {
        str(visit.target): imported[url] for url, visit in crawl.visits.items() if url in imported and visit.target
    }
    previous_sections = {**moved, **imported}
    pages, text_length = {}, 0
    with ConversionWorker() as worker:
        for index, visit in enumerate(visits):
            progress("Reading", index, len(visits))
            check_deadline(crawl.deadline)
            if page := _convert_page(visit, previous_sections.get(visit.url, ()), worker):
                pages[visit.url] = page
                text_length += sum(len(record.content.answer) for record in page.records)
            if text_length > MAX_TEXT_LENGTH:
                raise SiteError(f"It has more than {MAX_TEXT_LENGTH:,} characters of text. Import a narrower path.")
    if visits:
        progress("Reading", len(visits), len(visits))
    return pages


def merge_pages(name: str, pages: Mapping[str, ParseResult]) -> ParseResult:
    """Combine `pages`, so that a report has one heading for the site."""
    merged = ParseResult(name, name)
    for url, page in pages.items():
        merged.records += page.records
        merged.ignored_counts.update(page.ignored_counts)
        for (text, unit), numbers in page.warnings.items():
            merged.warnings[text, f"{URL(url).path_qs} {unit}"] += numbers
    return merged


def _convert_page(visit: Visit, previous: Sequence[EntryContent], worker: ConversionWorker) -> ParseResult | None:
    if visit.body_path is None or not is_supported_page(visit.url, visit.content_type):
        visit.reject("is not HTML, Markdown, reST, Word or PDF")
        return None
    try:
        page = parse_page(visit.body_path.read_bytes(), visit.url, visit.content_type, worker)
    except UnreadableFileError as error:
        visit.reject(f"cannot be imported. {str(error).removesuffix('.')}")
        return None
    if is_replaced_by_notice(previous, [record.content for record in page.records]):
        visit.reject("has none of its previous text, and looks like an error or sign-in page")
        return None
    return page


def _mark_duplicates(crawl: Crawl, imported_urls: Collection[str]) -> None:
    groups: defaultdict[str | None, list[Visit]] = defaultdict(list)
    html_paths = {_PAGE_SUFFIX.sub("", visit.url) for visit in crawl.visits.values() if visit.is_page and visit.is_html}
    for visit in crawl.visits.values():
        if (
            visit.is_page
            and visit.url.endswith(".md")
            and not visit.is_html
            and _PAGE_SUFFIX.sub("", visit.url) in html_paths
        ):
            visit.outcome = Outcome.DUPLICATE  # a "view as Markdown" link
        elif visit.is_page:
            groups[visit.state.text_hash or visit.state.content_hash].append(visit)
    for group in groups.values():
        imported = [visit for visit in group if visit.url in imported_urls]
        original = min(imported or group, key=lambda visit: visit is not crawl.start and "?" in visit.url)
        for visit in group:
            if visit.outcome is not Outcome.CHANGED:
                continue
            if len(imported) > 1 and visit.url in imported_urls:
                visit.reject("now has the same text as other pages, like an error or sign-in page")
            elif visit is not original:
                visit.outcome = Outcome.DUPLICATE
