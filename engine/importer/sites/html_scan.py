"""One pass over a page's HTML tokens. No tree is built, so nesting costs neither time nor memory."""

import re
from collections import defaultdict
from typing import NamedTuple

from turbohtml import TokenType, tokenize
from xxhash import xxh3_128

_CHARSET = re.compile(r"""charset\s{0,5}=\s{0,5}["']?([\w-]+)""", re.IGNORECASE)
_REFRESH = re.compile(r"""\s*[0-5]\s*[;,]\s*url\s*=\s*["']?([^"']+)""", re.IGNORECASE)
_HIDDEN_TAGS = ("script", "style")
_HEADING_TAGS = ("title", "h1")
_MAX_HEADING_PARTS = 20


class PageScan(NamedTuple):
    links: list[str]
    base_link: str
    refresh_link: str | None
    title: str
    heading: str  # the first <h1>
    has_password_field: bool
    text_length: int  # outside links
    text_hash: str  # unaffected by the scripts and attributes in which a server puts nonces


def scan_html(content: bytes, content_type: str) -> PageScan:
    links: dict[str, None] = {}
    headings: defaultdict[str, list[str]] = defaultdict(list)
    base_link, refresh_link, open_heading = "", None, ""
    has_password_field = is_hidden = is_in_link = False
    text_length, text_hash = 0, xxh3_128()
    for token in tokenize(_decode_html(content, content_type)):
        tag = token.tag or ""
        if token.type == TokenType.TEXT and not is_hidden and (text := (token.data or "").strip()):
            text_hash.update(text.encode(errors="replace"))
            text_length += 0 if is_in_link else len(text)
            if open_heading and len(headings[open_heading]) < _MAX_HEADING_PARTS:
                headings[open_heading].append(text[:200])
        elif token.type == TokenType.END_TAG:
            is_hidden, is_in_link = False, is_in_link and tag != "a"
            open_heading = "" if tag == open_heading else open_heading
        elif token.type == TokenType.START_TAG:
            is_hidden = tag in _HIDDEN_TAGS
            if tag in ("a", "area") and (link := token.attr("href")):
                links[link.partition("#")[0]], is_in_link = None, tag == "a"
            elif tag in _HEADING_TAGS and tag not in headings:
                open_heading = tag
            elif tag == "base":
                base_link = base_link or token.attr("href") or ""
            elif tag == "input":
                has_password_field |= (token.attr("type") or "").lower() == "password"
            elif tag == "meta" and (token.attr("http-equiv") or "").lower() == "refresh":
                refresh_link = match[1] if (match := _REFRESH.match(token.attr("content") or "")) else None
    title, heading = (" ".join(headings[tag]) for tag in _HEADING_TAGS)
    return PageScan(
        list(links), base_link, refresh_link, title, heading, has_password_field, text_length, text_hash.hexdigest()
    )


def _decode_html(content: bytes, content_type: str) -> str:
    match = _CHARSET.search(f"{content_type} {content[:1024].decode('latin-1')}")
    try:
        return content.decode(match[1] if match else "utf-8", "replace")
    except LookupError, UnicodeError:
        return content.decode("utf-8", "replace")
