"""Relocation of footnotes from the end of a document to the sections that cite them."""

from urllib.parse import unquote

from turbohtml import Element, Text

from askwell.engine.importer.documents.dom import HEADINGS, get_text

_FOOTNOTES = (
    ".footnotes li[id], .footnote li[id], li[id^=footnote-], li[id^=endnote-], aside.footnote[id], div.citation[id], "
    "[role=doc-footnote][id], [role=doc-endnotes] li[id]"
)
_BACKLINKS = (
    ".footnote-backref, .footnote-back, [data-footnote-backref], [role=doc-backlink], a[href*='note-ref-'], "
    "span.label, span.backrefs"
)


def move_footnotes(root: Element) -> None:
    footnotes = {element.attr("id"): element for element in root.select(_FOOTNOTES)}
    if not footnotes:
        return
    for footnote in footnotes.values():
        footnote.remove(_BACKLINKS)
    numbers: dict[Element, int] = {}
    last_copies: dict[Element, Element] = {}  # by the block that cites them
    for link in root.select("a[href^='#']"):
        target = footnotes.get(unquote(link.attr("href") or "")[1:])
        if target is None or link.closest(_FOOTNOTES):
            continue
        label = f"[{numbers.setdefault(target, len(numbers) + 1)}]"
        copy = Element("div")
        copy.set_inner_html(target.inner_html.strip())
        (copy.select_one("p") or copy).insert(0, Text(f"{label} "))
        block = link.closest("table") or link.closest(f"ul, ol, p, {HEADINGS}") or link
        last_copies.get(block, block).insert_after(copy)
        last_copies[block] = copy
        link.replace_with(Text("" if link.closest(HEADINGS) else label))
    for footnote in numbers:
        footnote.extract()
    for container in root.select(".footnotes"):
        if not any(map(get_text, container.select("li"))):
            container.extract()
