"""URL normalization, and the rules for which URLs belong to a site."""

import re
from typing import NamedTuple, Self

from yarl import URL

from askwell.engine.errors import ValidationError
from askwell.engine.text.formatting import format_excerpt

MAX_URL_LENGTH = 2000
_SCHEME = re.compile(r"(https?):/+", re.IGNORECASE)  # `pathlib` collapses the two slashes
_INDEX_FILE = re.compile(r"(?<=/)index\.(html?|php)$")
_TRACKING_PARAMETER = re.compile(r"utm_\w+|fbclid|gclid|highlight")
_REPEATED_SEGMENTS = re.compile(r"((?:/[^/]+){1,4}?)\1\1(?=/|$)")
_ASSET = re.compile(
    r"\.(png|jpe?g|gif|webp|avif|svg|ico|css|m?js|map|json|xml|rss|atom|woff2?|ttf|mp[34]|webm|mov|wav"
    r"|zip|t?gz|bz2|xz|7z|rar|tar|whl|jar|exe|msi|dmg|pkg|deb|rpm|apk|iso|epub)$",
    re.IGNORECASE,
)
# Site generators' indexes, source listings and copies of other pages.
_GENERATED_PAGE = re.compile(
    r"/(_sources|_modules|_static|_images|cdn-cgi)/|/(genindex|py-modindex)(-\w+)?(\.html|/)?$|/(print|404)\.html$"
)


def is_url(value: object) -> bool:
    return bool(_SCHEME.match(str(value)))


def parse_site_url(value: object) -> URL:
    """Validate a URL that a user gave. An error never quotes a password."""
    text = _SCHEME.sub(r"\1://", str(value).strip(), count=1)
    if "@" in text.split("/")[2]:
        raise ValidationError("The URL contains a username or a password. Askwell reads only pages without sign-in.")
    if (url := resolve_link(URL(), text)) is None:
        name = "The argument" if "@" in text else format_excerpt(text)
        raise ValidationError(f"{name} is not a valid http(s) URL of at most {MAX_URL_LENGTH:,} characters.")
    return url


def resolve_link(base: URL, link: str) -> URL | None:
    """Return an absolute http(s) URL without fragment, credentials or tracking parameters, or None."""
    try:
        url = base.join(URL(link.strip().partition("#")[0]))
        if url.scheme not in ("http", "https") or not url.host:
            return None
        path, query = url.raw_path, url.raw_query_string
        query = "&".join(pair for pair in query.split("&") if not _TRACKING_PARAMETER.fullmatch(pair.partition("=")[0]))
        url = URL(f"{url.origin()}{path}{query and '?'}{query}")
    except ValueError:
        return None
    return url if len(str(url)) <= MAX_URL_LENGTH else None


def get_page_key(url: URL) -> str:
    """A directory and its index file are one page."""
    return f"{_INDEX_FILE.sub('', url.raw_path)}?{url.raw_query_string}"


def is_content_url(url: URL) -> bool:
    return not (_ASSET.search(url.raw_path) or _GENERATED_PAGE.search(url.raw_path))


def has_repeated_segments(url: URL) -> bool:
    """A relative link on a server that accepts any path yields /a/b/a/b/a/b."""
    return bool(_REPEATED_SEGMENTS.search(url.raw_path))


class Scope(NamedTuple):
    """An origin, and a path with everything under it."""

    origin: URL
    path: str  # percent-encoded, without a trailing slash

    @classmethod
    def from_url(cls, url: URL) -> Self:
        return cls(url.origin(), _INDEX_FILE.sub("", url.raw_path).rstrip("/"))

    def has_origin(self, url: URL) -> bool:
        return (url.scheme, url.raw_host, url.port) == (self.origin.scheme, self.origin.raw_host, self.origin.port)

    def contains(self, url: URL) -> bool:
        # Some servers decode %2F before they resolve dot segments.
        is_traversal = ".." in re.split(r"[/\\]", url.path)
        return self.has_origin(url) and f"{url.raw_path}/".startswith(f"{self.path}/") and not is_traversal


def is_same_site(first: URL, second: URL) -> bool:
    return Scope.from_url(first) == Scope.from_url(second) and first.query == second.query
