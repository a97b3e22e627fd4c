"""Detection of the elements that start a section: headings, accordion items, terms and bold questions."""

import re
from typing import NamedTuple

from turbohtml import Element, Text

from askwell.engine.importer.documents.dom import (
    HEADINGS,
    convert_to_label,
    find_adjacent_element,
    get_text,
    list_child_elements,
)
from askwell.engine.importer.results import QUESTION_MARKS

IMPLICIT_LEVEL = 7  # below h6
_MAX_HEADING_LENGTH = 300
_MAX_LABEL_LENGTH = 80
_QUESTION_LABEL = re.compile(r"(?:Q|问题?) ?\d* ?[:：]")
_ACCORDION_BUTTONS = (
    "button[aria-expanded], [role=button][aria-expanded], [data-toggle=collapse], [data-bs-toggle=collapse], "
    ".accordion-header, .accordion-title, .accordion-button, .faq-question, button.accordion"
)
_DECLARED_QUESTIONS = "[data-question], [itemtype$='/Question'] [itemprop=name], [role=heading]"
_CALLOUT_CLASSES = ".note, .info, .tip, .warning, .danger, .example, .abstract, .admonition, .quote"


class Heading(NamedTuple):
    element: Element
    level: int
    scope: Element | None = None  # the section ends after this element, instead of at the next heading


def find_headings(root: Element) -> list[Heading]:
    """Return the headings in no particular order. Other captions become bold paragraphs."""
    headings = []
    has_subheadings = len(root.select(HEADINGS)) > 1
    plain_questions = [] if has_subheadings else [p for p in root.select("p") if _is_plain_question(p)]
    candidates = root.select(f"{HEADINGS}, summary, dt, p, {_ACCORDION_BUTTONS}, {_DECLARED_QUESTIONS}")
    allowed_questions = set(plain_questions if len(plain_questions) > 1 else ())
    selected: set[object] = set()
    for element in candidates:
        if element.parent is None or not selected.isdisjoint(element.ancestors) or element.closest("pre"):
            continue
        heading = _classify_element(element, has_subheadings=has_subheadings)
        if heading is None and element in allowed_questions:
            heading = Heading(element, IMPLICIT_LEVEL)
        if heading and 0 < len(get_text(element)) <= _MAX_HEADING_LENGTH and not element.closest("td, th"):
            headings.append(heading)
            selected.add(element)
        elif element.matches(f"{HEADINGS}, summary, dt, {_ACCORDION_BUTTONS}"):
            convert_to_label(element)
            selected.add(element)
    return headings


def find_anchor(element: Element) -> str:
    """Return the id of a heading, of an anchor in or before it, or of the container that it starts."""
    candidates = [element, *element.select("[id], a[name]")]
    previous = next((node for node in element.previous_siblings if not _is_blank(node)), None)
    if isinstance(previous, Element) and previous.tag == "a" and not previous.text:
        candidates.append(previous)
    if isinstance(element.parent, Element) and not any(get_text(node) for node in element.previous_siblings):
        candidates.insert(1, element.parent)
    return next(filter(None, (candidate.attr("id") or candidate.attr("name") for candidate in candidates)), "")


def _classify_element(element: Element, *, has_subheadings: bool) -> Heading | None:
    text, parent = get_text(element), element.parent
    assert isinstance(parent, Element)
    is_question = text.endswith(QUESTION_MARKS) or element.matches(_DECLARED_QUESTIONS)
    if element.matches(HEADINGS):
        is_caption = parent.closest(".admonition, blockquote") and not is_question
        return None if is_caption else Heading(element, int(element.tag[1]))
    if element.tag == "summary":
        is_accordion = not parent.matches(_CALLOUT_CLASSES) and _has_adjacent_details(parent)
        return Heading(element, IMPLICIT_LEVEL, parent) if is_question or is_accordion else None
    if element.tag == "dt":  # a term with an id is a reference item, such as an option or a function
        definition = find_adjacent_element(element, forward=True)
        if definition is None or definition.tag != "dd" or not (is_question or element.attr("id")):
            return None
        while (following := find_adjacent_element(definition, forward=True)) and following.tag == "dd":
            definition = following
        return Heading(element, IMPLICIT_LEVEL, definition)
    if element.matches(f"{_ACCORDION_BUTTONS}, {_DECLARED_QUESTIONS}"):
        return Heading(element, IMPLICIT_LEVEL)
    if element.closest("li, .admonition, details, dd"):
        return None
    is_bold = text == " ".join(get_text(child) for child in list_child_elements(element, "b", "strong"))
    is_title = not has_subheadings and len(text) <= _MAX_LABEL_LENGTH and not text.endswith(tuple(".:!。：！"))
    if _QUESTION_LABEL.match(text) and not element.select_one("br"):
        return Heading(element, IMPLICIT_LEVEL + 1)
    if is_bold and (is_question or (is_title and not (element.has_class("label") or element.select_one(".label")))):
        return Heading(element, IMPLICIT_LEVEL + is_question)
    return None


def _is_plain_question(paragraph: Element) -> bool:
    text = get_text(paragraph)
    return text.endswith(QUESTION_MARKS) and not re.search(r"[a-z][.!] |[。！]", text) and not paragraph.closest("li")


def _has_adjacent_details(details: Element) -> bool:
    neighbors = (find_adjacent_element(details, forward=forward) for forward in (True, False))
    return any(neighbor is not None and neighbor.tag == "details" for neighbor in neighbors)


def _is_blank(node: object) -> bool:
    return isinstance(node, Text) and not node.data.strip()
