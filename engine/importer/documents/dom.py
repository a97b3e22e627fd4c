"""Helpers for HTML trees."""

from collections.abc import Iterable

from turbohtml import Element, Node, Text

from askwell.engine.importer.documents.models import MAX_DEPTH, NestingError

HEADINGS = "h1, h2, h3, h4, h5, h6"


def get_text(node: Node) -> str:
    return " ".join(node.text.replace("\u200b", "").split())


def list_child_elements(element: Element, *tags: str) -> list[Element]:
    return [child for child in element.children if isinstance(child, Element) and (not tags or child.tag in tags)]


def find_adjacent_element(element: Element, *, forward: bool) -> Element | None:
    siblings = element.next_siblings if forward else element.previous_siblings
    return next((node for node in siblings if isinstance(node, Element)), None)


def build_element(tag: str, children: Iterable[Node | str] = ()) -> Element:
    """Nodes in `children` are moved from their tree."""
    element = Element(tag)
    element.extend([Text(child) if isinstance(child, str) else child for child in children])
    return element


def convert_to_label(element: Element) -> None:
    """Make `element` a bold paragraph."""
    element.strip_tags("b, strong, p").wrap_children(Element("strong"))
    element.tag = "p"


def check_depth(root: Element) -> None:
    elements = [root]
    for _ in range(MAX_DEPTH):
        if not (elements := [child for element in elements for child in list_child_elements(element)]):
            return
    raise NestingError
