"""Extraction of a web page's content, without its navigation and hidden elements."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import PurePosixPath

from turbohtml import Document, Element, parse

from askwell.engine.importer.documents.dom import HEADINGS, check_depth, get_text
from askwell.engine.importer.documents.models import DocumentInput, HtmlDocument
from askwell.engine.importer.documents.tables import check_table_count
from askwell.engine.importer.documents.urls import build_file_url
from askwell.engine.importer.results import ParseResult, UnreadableFileError

_CONTENT_SELECTORS = ("main, [role=main]", "article, [itemprop=articleBody]")
_FALLBACK_CONTENT = "#content, #main, #main-content"
_LANDMARKS = "nav, footer, dialog, [role=navigation], [role=contentinfo], [role=banner], [role=search], [role=dialog]"
# Matches a whole class name or id, or its last part: `site-footer`, but not `menu-item-description`.
_NAVIGATION_NAME = re.compile(
    r"(?:^|[-_])(?:nav|navbar|navigation|menu|sidebar|sphinxsidebar|breadcrumbs?|toc|tocCollapsible|footer|pagination|"
    r"pager|prev-next|related(?:-articles)?|recent-articles|share|feedback|votes|comments|skip(?:-link)?|edit-this-page|"
    r"last-updated|source-file|toctree-wrapper|cookies?(?:-banner|-notice|-consent)?)$",
    re.IGNORECASE,
)
_TITLE_SEPARATOR = re.compile(r" [|–—·-] | ?[|｜] ?")


def extract_content(document: DocumentInput, result: ParseResult) -> HtmlDocument:
    page = _parse_page(document)
    body = page.select_one("body") or Element("body")
    check_table_count(body)
    check_depth(body)
    questions = list(_iter_faq_items(page.json_ld()))
    body.remove("script, style, template")
    content, page_length = _find_content(body), len(get_text(body))
    _remove_navigation(content, is_whole_page=content == body)
    result.ignored_counts["navigation and page layout"] += len(get_text(content)) < page_length
    url = build_file_url(document)
    if url and not document.url and document.path.name == "index.html":
        url = url.removesuffix(PurePosixPath(document.path).name)
    html = _merge_faq_items(content, questions)
    title_element = None if content.select_one("h1") else page.select_one("head > title")
    title = _TITLE_SEPARATOR.split(get_text(title_element))[0] if title_element else ""
    return HtmlDocument(html, title, url, page.base_url(url or "") or None)


def _parse_page(document: DocumentInput) -> Document:
    try:
        page = parse(document.content, encoding=document.encoding, detect_encoding=True)
    except LookupError:  # the server named an unknown charset
        page = parse(document.content, detect_encoding=True)
    if b"\0" in document.content[:1024] and not (page.encoding or "").lower().startswith("utf-16"):
        raise UnreadableFileError("It contains binary data, so it is damaged or not HTML.")
    return page


def _find_content(body: Element) -> Element:
    """Narrow down to the main element, then to an article that has most of its text."""
    content = body
    for selector in (*_CONTENT_SELECTORS, _FALLBACK_CONTENT):
        candidates = [
            element
            for element in content.select(selector)
            if not (element.parent and element.parent.closest(selector)) and get_text(element)
        ]
        is_main = selector == _CONTENT_SELECTORS[0]
        if len(candidates) == 1 and (is_main or _contains_all_prose(candidates[0], content)):
            content = candidates[0]
    return content


def _contains_all_prose(element: Element, ancestor: Element) -> bool:
    def count_prose(root: Element) -> int:
        blocks = root.select("p, pre, h1, h2, td, dd")
        return sum(not block.closest(f"{_LANDMARKS}, aside") for block in blocks)

    return count_prose(element) == count_prose(ancestor) and 2 * len(get_text(element)) > len(get_text(ancestor))


def _remove_navigation(content: Element, *, is_whole_page: bool) -> None:
    content_length = len(get_text(content))
    for element in content.select(f"{_LANDMARKS}, header, aside, [class], [id]"):
        if _is_navigation(element, is_whole_page=is_whole_page) and (
            element.tag == "nav" or not (element.select_one("h1") or 2 * _count_prose_length(element) > content_length)
        ):
            element.extract()


def _is_navigation(element: Element, *, is_whole_page: bool) -> bool:
    if element.matches(_LANDMARKS):
        return not element.closest("blockquote")
    if element.matches("aside[class*=footnote], aside[class*=citation]"):
        return False
    if element.tag in ("header", "aside"):
        if is_whole_page and not element.closest("article, section"):
            return True
        return element.tag == "aside" and 2 * _count_prose_length(element) < len(get_text(element))
    if element.tag not in ("div", "ul", "ol", "section", "a", "form", "table") or element.closest("pre"):
        return False
    # The id of a section is derived from its heading, such as `comments`.
    is_section = element.tag == "section" or element.has_class("section")
    names = f"{element.attr('class') or ''} {'' if is_section else element.attr('id') or ''}".split()
    return any(map(_NAVIGATION_NAME.search, names))


def _count_prose_length(element: Element) -> int:
    """Return the length of the text outside links."""
    return len(get_text(element)) - sum(len(get_text(link)) for link in element.select("a"))


def _iter_faq_items(value: object, *, in_faq_page: bool = False) -> Iterator[tuple[str, str]]:
    """Yield each question and HTML answer of schema.org FAQPage data."""
    if isinstance(value, dict):
        answer = value.get("acceptedAnswer")
        answer = answer[0] if isinstance(answer, list) and answer else answer
        if in_faq_page and isinstance(answer, dict) and isinstance(value.get("name"), str):
            yield " ".join(value["name"].split()), str(answer.get("text") or "")
        in_faq_page, value = in_faq_page or "FAQPage" in str(value.get("@type")), list(value.values())
    for member in value if isinstance(value, list) else ():
        yield from _iter_faq_items(member, in_faq_page=in_faq_page)


def _merge_faq_items(content: Element, items: list[tuple[str, str]]) -> str:
    """Return the HTML of `content`. A question that the page shows becomes a heading, and any other is appended."""
    candidates = content.select(f"{HEADINGS}, summary, dt, button, p, div, span, a, label") if items else []
    elements = {get_text(element): element for element in reversed(candidates) if not element.select_one("p, div")}
    appended = []
    for question, answer in items:
        if element := elements.get(question):
            element.attrs["data-question"] = ""
        else:
            appended.append(f"<h2>{escape(question)}</h2><div>{answer}</div>")
    return content.inner_html + "".join(appended)
