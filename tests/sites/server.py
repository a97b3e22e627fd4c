"""A web site on loopback, whose responses a test can change between requests."""

import hashlib
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Resource(NamedTuple):
    body: bytes = b""
    status: int = 200
    headers: dict | None = None


def build_page(title, sections=None, links=()):
    navigation = "".join(f'<a href="{link}">Link</a>' for link in links)
    content = "".join(
        f'<h2 id="{heading.lower()}">{heading}</h2><p>{text}</p>' for heading, text in (sections or {}).items()
    )
    return Resource(f"<title>{title}</title><nav>{navigation}</nav><main><h1>{title}</h1>{content}</main>".encode())


def build_redirect(location, status=302):
    return Resource(status=status, headers={"Location": location})


def build_sitemap(urls, *, is_index=False):
    root, item = ("sitemapindex", "sitemap") if is_index else ("urlset", "url")
    items = "".join(f"<{item}><loc>{url}</loc></{item}>" for url in urls)
    body = f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{items}</{root}>'
    return Resource(body.encode(), headers={"Content-Type": "application/xml"})


class FakeSite:
    """A value of `resources`, or `default`, is a `Resource` or a function from the path to one."""

    def __init__(self, ssl_context=None):
        self.resources = {}
        self.default = Resource(status=404)
        self.requests = []  # (path, headers, status)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if ssl_context:
            self._server.socket = ssl_context.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/docs/"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    @property
    def paths(self):
        return [path for path, _, _ in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        resource = site.resources.get(self.path, site.default)
        body, status, headers = resource(self.path) if callable(resource) else resource
        headers = {"Content-Type": "text/html", "ETag": f'"{hashlib.sha1(body).hexdigest()}"', **(headers or {})}
        if status == 200 and self.headers["If-None-Match"] == headers["ETag"]:
            body, status = b"", 304
        site.requests.append((self.path, self.headers, status))
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                if value is not None:
                    self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
