"""Finding a site's sitemaps, and listing the URLs in them."""

import zlib
from collections import deque
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.parsers import expat

from yarl import URL

from askwell.engine.importer.sites.fetcher import Fetcher, PageError, TooLargeError, UnavailableError
from askwell.engine.importer.sites.urls import Scope, resolve_link

MAX_SITEMAPS = 100
MAX_SITEMAP_MEGABYTES = 50  # the protocol's limit, applied here to all of a site's sitemaps together
MAX_SITEMAP_URLS = 200_000  # in all of them, including URLs outside the scope
_MAX_DEPTH = 20
_ROOT_TAGS = ("urlset", "sitemapindex")


class Sitemap(NamedTuple):
    is_index: bool
    locations: list[str]
    byte_count: int


class _NotSitemapError(Exception):
    pass


async def list_sitemap_urls(fetcher: Fetcher, scope: Scope) -> tuple[list[URL], dict[str, PageError]]:
    """Return the URLs in `scope`, and the error of each sitemap that exists but was not read."""
    path = PurePosixPath(scope.path or "/")
    guesses = deque(scope.origin.with_path(str(part / "sitemap.xml"), encoded=True) for part in (path, *path.parents))
    declared = (resolve_link(scope.origin, location) for location in fetcher.robots.sitemaps)
    pending = deque(dict.fromkeys(url for url in declared if url and scope.has_origin(url)))
    requested: set[URL] = set()
    page_urls: dict[URL, None] = {}
    errors: dict[str, PageError] = {}
    byte_count = url_count = 0
    while pending or (guesses and not page_urls):
        url = (pending or guesses).popleft()
        if url in requested:
            continue
        if len(requested) >= MAX_SITEMAPS:
            errors[str(url)] = PageError(f"was not read, since the site has more than {MAX_SITEMAPS} sitemaps")
            break
        requested.add(url)
        try:
            body = (await fetcher.fetch_with_redirects(url)).body
        except PageError as error:
            if isinstance(error, UnavailableError | TooLargeError):
                errors[str(url)] = error
            continue
        try:
            sitemap = parse_sitemap(body, MAX_SITEMAP_MEGABYTES * 1_000_000 - byte_count, MAX_SITEMAP_URLS - url_count)
        except PageError as error:
            errors[str(url)] = error
            if isinstance(error, UnavailableError):
                continue
            break
        byte_count, url_count = byte_count + sitemap.byte_count, url_count + len(sitemap.locations)
        for location in _resolve_locations(url, sitemap.locations, scope):
            if sitemap.is_index and scope.has_origin(location):
                pending.append(location)
            elif not sitemap.is_index and scope.contains(location):
                page_urls[location] = None
    return list(page_urls), errors


def _resolve_locations(sitemap_url: URL, locations: list[str], scope: Scope) -> list[URL]:
    """A staging copy's sitemap lists only the production origin. Its paths are then read from the site's own."""
    urls = list(filter(None, (resolve_link(sitemap_url, location) for location in locations)))
    if any(map(scope.has_origin, urls)):
        return urls
    return [URL(f"{scope.origin}{url.raw_path_qs}", encoded=True) for url in urls]


def parse_sitemap(content: bytes, max_byte_count: int, max_url_count: int) -> Sitemap:
    """Parse XML, which may be gzipped. Any other content, such as an HTML error page, gives no locations."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    tags: list[str] = []
    root_tag = ""
    locations: list[str] = []
    text_parts: list[str] = []
    element_count = 0

    def start_element(name: str, attributes: object) -> None:
        nonlocal root_tag, element_count
        tags.append(name.rpartition(":")[2])
        root_tag, element_count = tags[0], element_count + 1
        text_parts.clear()
        if root_tag not in _ROOT_TAGS:
            raise _NotSitemapError
        if len(tags) > _MAX_DEPTH or element_count > 5 * MAX_SITEMAP_URLS:
            raise PageError("has too many XML elements, or nests them too deeply")

    def end_element(name: str) -> None:
        if tags.pop() == "loc" and len(tags) == 2:  # an image's <loc> is deeper
            locations.append("".join(text_parts))
            if len(locations) > max_url_count:
                raise PageError(f"exceeds the limit of {MAX_SITEMAP_URLS:,} URLs for a site's sitemaps")

    def reject_entity(*declaration: object) -> None:
        raise PageError("declares an XML entity, which a sitemap must not")

    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.CharacterDataHandler, parser.EntityDeclHandler = text_parts.append, reject_entity
    try:
        if content.startswith(b"\x1f\x8b"):
            content = zlib.decompressobj(wbits=31).decompress(content, max_byte_count + 1)
        if len(content) > max_byte_count:
            raise PageError(f"exceeds the limit of {MAX_SITEMAP_MEGABYTES} MB for a site's sitemaps")
        parser.Parse(content.lstrip(), True)
    except _NotSitemapError, expat.ExpatError, zlib.error, ValueError, LookupError:  # the last two: bad encodings
        if root_tag in _ROOT_TAGS:
            raise UnavailableError("is truncated, or is not well-formed XML") from None
    return Sitemap(root_tag == "sitemapindex", locations, len(content))
