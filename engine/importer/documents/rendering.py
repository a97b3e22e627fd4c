"""Conversion of HTML to sections of the Markdown that a chat can show."""

import re
from urllib.parse import urlsplit

from turbohtml import Comment, Element, Text, parse_fragment

from askwell.engine.importer.documents.dom import (
    build_element,
    check_depth,
    convert_to_label,
    find_adjacent_element,
    get_text,
)
from askwell.engine.importer.documents.footnotes import move_footnotes
from askwell.engine.importer.documents.headings import IMPLICIT_LEVEL, find_anchor, find_headings
from askwell.engine.importer.documents.models import HtmlDocument, Section
from askwell.engine.importer.documents.tables import convert_tables
from askwell.engine.importer.documents.urls import is_relative_url, resolve_links
from askwell.engine.importer.readers.html_answers import render_markdown
from askwell.engine.importer.results import ParseResult

# Noncharacters mark the start and the end of a section in the rendered Markdown.
_START, _END = "\ufdd3", "\ufdd4"
_FILLER = "\ufdd5"  # temporary text that keeps a code block off the line of a list marker
_MARKER = re.compile(rf"^[ \t]*(?:(?:[-*]|\d+\.) +)*(?:{_START}(\d+)|{_END})[ \t]*$", re.MULTILINE)
_RESERVED_CHARACTERS = re.compile("[\ufdd0-\ufdd5\u200b\ufeff\xad]")
_CONTROLS = (
    "script, style, template, title, svg, input, select, textarea, hr, .headerlink, .hash-link, .header-anchor, "
    ".anchorjs-link, .linenos, .lineno, .viewcode-link, .md-content__button, .sr-only, .visually-hidden, "
    "i[aria-hidden=true], span[aria-hidden=true].icon, .material-icons, annotation"
)
_INLINE_CODE = "code, kbd, samp"
_HIDDEN = "[hidden], [style*='display:none' i], [style*='display: none' i]"
_PANEL_NAME = re.compile(r"accordion|collaps|panel|answer|tab(?!le)|faq", re.IGNORECASE)
_LABELS = ".admonition-title, [class*=admonitionHeading], .markdown-alert-title, .rubric, .topic-title, p.label"


def render_sections(document: HtmlDocument, result: ParseResult) -> list[Section]:
    root = parse_fragment(document.html)
    check_depth(root)
    _remove_invisible_content(root, result)
    _label_tabs(root)
    move_footnotes(root)
    _normalize_code(root)
    convert_tables(root)
    for label in root.select(_LABELS):
        convert_to_label(label)
        label.add_class("label")
    _remove_link_lists(root, result)
    starts = _mark_sections(root)
    root.remove("button")
    resolve_links(root, document.link_base_url or document.url, result)
    _simplify_blocks(root)
    return _split_at_markers(render_markdown(root).replace(_FILLER, ""), starts)


def _simplify_blocks(root: Element) -> None:
    """Keep to the Markdown that a chat renders. It shows `>` literally, and needs each fence on a line of its own."""
    for definition in root.select("p + dd"):
        term = find_adjacent_element(definition, forward=False)
        if term and not definition.select_one("pre, ul, ol, dl, p ~ p") and term.select_one("strong"):
            definition.strip_tags("p, div")
            term.extend([Text(" " if term.text.endswith((":", "：")) else ": "), *definition.children])
    for line in root.select(".line-block > div.line"):
        line.tag = "span"
        line.insert_after(Element("br"))
    for element in root.select("blockquote, dl, dd, details, figure, figcaption"):
        element.tag = "div"
    for element in root.select(":is(a, b, strong, i, em):has(pre, ul, ol)"):
        element.unwrap()
    for element in filter(_is_unparsable_emphasis, root.select("b, strong, i, em")):
        element.unwrap()
    for code in root.select(_INLINE_CODE):  # adjacent code spans would be written as HTML
        following = code.next_sibling
        if isinstance(following, Element) and (following.matches(_INLINE_CODE) or following.select_one(_INLINE_CODE)):
            code.insert_after(Text(" "))
    for item in root.select("li:has(pre)"):
        if (block := item.select_one("pre")) and item.text.lstrip().startswith(block.text.lstrip()):
            item.insert(0, Text(_FILLER))
    for line_break in reversed(root.select(":is(p, li, .line-block) > br")):
        if not any(isinstance(node, Element) or node.text.strip() for node in line_break.next_siblings):
            line_break.extract()


def _is_unparsable_emphasis(element: Element) -> bool:
    """Whether a chat would show the markers, because they touch a word. Chinese has no spaces to separate them."""
    before, after = (node.text if node is not None else "" for node in (element.previous_sibling, element.next_sibling))
    if not (before[-1:].isalnum() or after[:1].isalnum()):
        return False
    return element.tag in ("i", "em") or element.select_one("*") is not None


def _remove_invisible_content(root: Element, result: ParseResult) -> None:
    for node in list(root.descendants):
        if isinstance(node, Comment):
            node.extract()
        elif isinstance(node, Text) and _RESERVED_CHARACTERS.search(node.data):
            node.data = _RESERVED_CHARACTERS.sub("", node.data)
    root.remove(_CONTROLS)
    for link in root.select("a[href^='#']"):
        if get_text(link) in ("#", "¶", "§", "🔗"):
            link.clear()
    panel_ids = {element.attr("aria-controls") for element in root.select("[aria-controls]")}
    for element in root.select(_HIDDEN):
        names = " ".join(element.attr(name) or "" for name in ("class", "role"))
        if not (
            element.attr("id") in panel_ids or element.attr("hidden") == "until-found" or _PANEL_NAME.search(names)
        ):
            result.ignored_counts["hidden elements"] += bool(get_text(element))
            element.extract()
    for element in root.select("iframe, video, audio, object, embed, canvas"):
        result.ignored_counts["embedded media"] += 1
        element.extract()


def _label_tabs(root: Element) -> None:
    """Move each tab's name from the tab bar to its panel."""
    for bar in root.select("[role=tablist], .tabbed-labels"):
        tabs = bar.select("[role=tab], label")
        panels = bar.parent.select("[role=tabpanel], .tabbed-block") if bar.parent else []
        if tabs and len(tabs) == len(panels) and not bar.select_one("[role=tabpanel]"):
            for tab, panel in zip(tabs, panels, strict=True):
                panel.insert(0, build_element("p", [get_text(tab)]).add_class("label"))
            bar.extract()


def _normalize_code(root: Element) -> None:
    """Reduce each highlighted code block to its text."""
    for block in root.select("pre"):
        block.remove("button")
        for line_break in block.select("br"):
            line_break.replace_with(Text("\n"))
        for line in block.select("div"):
            line.append(Text("" if line.text.endswith("\n") else "\n"))
        block.text = block.text.strip("\n").rstrip()
        if not block.text:
            block.extract()
    for element in root.select("kbd:has(kbd), span.literal, tt"):
        element.tag, element.text = "code", element.text
    for element in root.select("span.strike"):
        element.tag = "del"


def _remove_link_lists(root: Element, result: ParseResult) -> None:
    """Remove each table of contents: a list of nothing but links to this page."""
    for element in root.select("ul, ol"):
        links = element.select("a[href]")
        targets = [link.attr("href") or "" for link in links]
        is_local = all(is_relative_url(url) and not urlsplit(url).path for url in targets)
        if (
            len(links) > 1
            and is_local
            and "".join(element.text.split()) == "".join(word for link in links for word in link.text.split())
        ):
            result.ignored_counts["table of contents"] = 1
            element.extract()


def _mark_sections(root: Element) -> list[tuple[Section, bool]]:
    """Replace headings with markers. Return each marker's empty section, and whether it has an end marker."""
    headings = find_headings(root)
    for line_break in (node for heading in headings for node in heading.element.select("br")):
        line_break.replace_with(Text(" "))
    starts = [
        (Section(level, get_text(element), find_anchor(element), ""), scope is not None)
        for element, level, scope in headings
    ]
    for index, (element, _, scope) in enumerate(headings):
        if scope is not None:
            scope.insert_after(build_element("p", [_END]))
        for ancestor in list(element.ancestors)[:-1]:  # a marker must not be indented or wrapped in inline syntax
            if isinstance(ancestor, Element):
                ancestor.tag = "div"
        element.replace_with(build_element("p", [f"{_START}{index}"]))
    return starts


def _split_at_markers(markdown: str, starts: list[tuple[Section, bool]]) -> list[Section]:
    """Text after an end marker continues the section that was open before the matching start marker."""
    preamble, *pieces = _MARKER.split(markdown)
    sections, bodies = [Section(0, "", "", "")], [[preamble]]
    current, enclosing = 0, list[int]()  # indexes in `sections`
    for start_index, text in zip(pieces[::2], pieces[1::2], strict=True):
        if start_index is None:
            current = enclosing.pop() if enclosing else current
        else:
            section, is_scoped = starts[int(start_index)]
            level = section.level + IMPLICIT_LEVEL * len(enclosing)
            if is_scoped:
                enclosing.append(current)
            current = len(sections)
            sections.append(section._replace(level=level))
            bodies.append([])
        bodies[current].append(text)
    # A notice above the page's title belongs to that title's section.
    if (
        len(sections) > 1
        and all(section.level > sections[1].level for section in sections[2:])
        and sections[1].level == 1
    ):
        bodies[:2] = [[], bodies[0] + bodies[1]]
    texts = ("\n\n".join(filter(None, map(str.strip, parts))) for parts in bodies)
    return [section._replace(body=text) for section, text in zip(sections, texts, strict=True)]
