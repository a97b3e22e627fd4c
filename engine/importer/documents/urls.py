"""The URLs at which source files are published, and the links between them."""

import re
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, urljoin, urlsplit

from turbohtml import Element, Text

from askwell.engine.errors import ValidationError
from askwell.engine.importer.documents.models import DocumentInput
from askwell.engine.importer.results import ParseResult

_MARKDOWN_SUFFIX = re.compile(r"(?:(?<![^/])(?:_?index|readme))?\.(?:mdx?|markdown)(?=$|[?#])", re.IGNORECASE)
_ABSOLUTE_URL = re.compile(r"(?:https?|ftp)://|mailto:|tel:", re.IGNORECASE)
_URL_SYNTAX = "%/:?#[]@!$&'*+,;=~"  # parentheses are percent-encoded, since they would end a Markdown link


def validate_base_url(base_url: str) -> str:
    """Return `base_url` with a trailing slash. It must have no password, since askers receive it."""
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", base_url, re.IGNORECASE) or not _join_url(base_url, "."):
        raise ValidationError(
            "base_url must be an http or https URL without credentials, query or fragment, "
            "such as https://example.com/docs/."
        )
    return base_url.removesuffix("/") + "/"


def build_file_url(document: DocumentInput, path: PurePosixPath | None = None) -> str | None:
    """Return the URL of `document`, which is published as `path` (by default, under its own name)."""
    return document.url or (
        document.base_url and document.base_url + quote(str(path or document.path), errors="replace")
    )


def strip_markdown_suffix(url: str) -> str:
    """Site generators publish `guide/setup.md` as `guide/setup`, and `guide/index.md` as `guide/`."""
    return _MARKDOWN_SUFFIX.sub("", url, count=1)


def is_relative_url(url: str) -> bool:
    return not re.match(r"[a-z][a-z0-9+.-]*:|//", url, re.IGNORECASE)


def resolve_links(root: Element, base_url: str | None, result: ParseResult) -> None:
    """Make link and image URLs absolute. If one cannot be, only its text is kept."""
    for element in root.select("a, img"):
        attribute = "href" if element.tag == "a" else "src"
        target = (element.attr("data-src") or element.attr(attribute) or "").strip()
        url = _join_url(base_url or "", target) if target else ""
        element.attrs.pop("title", None)
        if element.tag == "img" and element.closest("a[href]"):  # a thumbnail or a badge
            element.replace_with(Text(element.attr("alt") or "image"))
        elif unquote(url).partition(":")[2] == element.text.strip() != "":  # an address or a phone number
            element.unwrap()
        elif _ABSOLUTE_URL.match(url) and (element.tag == "img" or element.text.strip() or element.select_one("img")):
            element.attrs[attribute] = _quote_url(url)
        elif element.tag == "img":
            result.ignored_counts["images"] += 1
            element.replace_with(Text(f"[{alt}]" if (alt := (element.attr("alt") or "").strip()) else ""))
        else:
            if not base_url and target and is_relative_url(target) and not target.startswith("#"):
                result.ignored_counts["targets of relative links, without --base-url"] += 1
            element.unwrap()


def _quote_url(url: str) -> str:
    """A non-ASCII host name is not percent-encoded. The chat's renderer converts it to Punycode."""
    origin = match[0] if (match := re.match(r"\w+://[\w.-]+", url)) else ""
    return origin + quote(url.removeprefix(origin), safe=_URL_SYNTAX)


def _join_url(base_url: str, target: str) -> str:
    """Return "" for an invalid URL."""
    try:
        return urlsplit(urljoin(base_url, target)).geturl()
    except ValueError:
        return ""
