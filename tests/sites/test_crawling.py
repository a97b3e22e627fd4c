import asyncio
import gzip
import random
import time
from pathlib import Path

import pytest
from yarl import URL

from askwell.engine.errors import ConflictError, ValidationError
from askwell.engine.importer.sites import crawler, fetcher, sitemaps
from askwell.engine.importer.sites.error_pages import detect_error_page
from askwell.engine.importer.sites.fetcher import PageError, Response
from askwell.engine.importer.sites.html_scan import scan_html
from askwell.engine.importer.sites.models import SiteError
from askwell.engine.importer.sites.urls import Scope, resolve_link
from tests.sites.server import FakeSite, Resource, build_page, build_redirect, build_sitemap


def test_import_reads_links_and_sitemaps_under_the_path(admin, site, get_answers):
    links = ["billing#refunds", "billing?utm_source=x", "index.html", "copy", "/docs-old/", "../blog", "logo.png"]
    sitemap = build_sitemap([f"{site.url}shipping", f"{site.origin}/blog"])
    site.resources |= {
        "/docs": build_redirect("/docs/", 301),
        "/docs/": build_page("Help", {"Contact": "Write to support."}, [*links, "private", "broken", "billing.md"]),
        "/docs/copy": site.resources["/docs/shipping"],
        "/docs/billing.md": Resource(b"# Billing\n\nA copy.", headers={"Content-Type": "text/markdown"}),
        "/robots.txt": Resource(f"User-agent: *\nDisallow: /*/private\nSitemap: {site.origin}/maps.xml".encode()),
        "/maps.xml": build_sitemap([f"{site.origin}/map.xml.gz"], is_index=True),
        "/map.xml.gz": sitemap._replace(body=gzip.compress(sitemap.body)),
    }
    report = admin.import_files([Path(site.url)])  # a Path has one slash after the scheme, and none at the end
    assert list(get_answers()) == ["Help › Contact", "Shipping › Delivery", "Billing › Refunds", "Billing › Invoices"]
    assert admin.search_entries("30 days")[0].source_url == f"{site.url}billing#refunds"
    assert sorted(site.paths) == sorted({*site.resources, "/docs/broken"} - {"/docs/account"})
    assert report.warnings == (f"{site.url}broken returned HTTP 404 Not Found.",)
    assert admin.import_files([site.url]).change_id is None
    assert [(row.source, row.page_count) for row in admin.list_sites()] == [(f"{site.origin}/docs", 3)]


async def test_file_url_and_local_file_import_inside_an_event_loop(admin, site, get_answers, tmp_path):
    site.resources["/faq.md"] = Resource(b"# Hours\n\nNine to five.", headers={"Content-Type": "text/plain"})
    (tmp_path / "local.csv").write_text("question,answer\nPets?,Welcome.\n")
    report = admin.import_files([f"{site.origin}/faq.md", "local.csv"])
    assert (report.added_count, get_answers()) == (2, {"Pets?": "Welcome.", "Hours": "Nine to five."})
    assert site.paths == ["/robots.txt", "/faq.md"]
    assert [result.status for result in await asyncio.to_thread(admin.sync_sites)] == ["ok"]
    with pytest.raises(ConflictError, match="sync would remove"):
        admin.import_files([site.url], source="local")
    with pytest.raises(ConflictError, match="is a URL source"):
        admin.import_files(["local.csv"], source=f"{site.origin}/faq.md")


def test_redirects_and_sitemaps_stay_on_the_origin(admin, site):
    with FakeSite() as other_site:
        for path in ("/docs/orphan", "/away", "/robots.txt", "/docs/sitemap.xml"):
            site.resources[path] = build_redirect(other_site.url)
        site.resources["/sitemap.xml"] = build_sitemap([f"{other_site.url}orphan"])
        assert "orphan redirects outside the site" in admin.import_files([site.url]).warnings[0]
        with pytest.raises(SiteError, match="redirects to another origin"):
            admin.import_files([f"{site.origin}/away"])
    assert other_site.requests == []


def test_refusals_name_the_cause_and_save_nothing(admin, site, monkeypatch):
    monkeypatch.setattr(crawler, "MAX_URLS", 30)
    monkeypatch.setattr(crawler, "MAX_LINK_DEPTH", 10)
    bomb = gzip.compress(b" " * 11_000_000, 1)
    site.default = lambda path: build_page(path, links=[path + "0", path + "1"][: 1 + ("tree" in path)])
    site.resources |= {
        "/robots.txt": Resource(b"User-agent: Askwell\nDisallow: /secret"),
        "/chain": build_page("Chain", links=["?n=1"]),
        "/tree": build_page("Tree", links=["?n=1"]),
        "/loop": build_redirect("/loop"),
        "/moved": build_redirect("/docs/"),
        "/bomb": Resource(bomb, headers={"Content-Encoding": "gzip"}),
        "/busy": Resource(status=429, headers={"Retry-After": "86400"}),
        "/members": Resource(b"<title>Sign in</title><input type=password>"),
        "/app": Resource(b"<script src=app.js></script>"),
        "/data": Resource(b"{}", headers={"Content-Type": "application/json"}),
    }
    for path, cause in {
        "/secret": "disallowed by robots.txt",
        "/chain": "chain of more than 10 links",
        "/tree": "more than 30 pages",
        "/loop": "redirects in a loop",
        "/moved": "outside its path",
        "/bomb": "larger than 10 MB",
        "/busy": "86,400 seconds",
        "/members": "sign-in page",
        "/app": "no text",
        "/data": "is not HTML",
    }.items():
        with pytest.raises(SiteError, match=cause):
            admin.import_files([site.origin + path])
    assert "/secret" not in site.paths
    assert admin.list_changes() == admin.list_sites() == []


@pytest.mark.parametrize(
    ("module", "limit", "cause"), [(crawler, "MAX_MINUTES", "minutes"), (fetcher, "MAX_TOTAL_MEGABYTES", "0 MB")]
)
def test_time_and_total_size_are_limited(admin, site, monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 0)
    with pytest.raises(SiteError, match=cause):
        admin.import_files([site.url])


def test_url_password_is_refused_and_not_quoted(admin, site):
    for userinfo in ("ann:s3cret@", "ann:s3cret/x@"):
        with pytest.raises(ValidationError) as error:
            admin.import_files([site.url.replace("//", f"//{userinfo}")])
        assert "s3cret" not in str(error.value)


def test_relative_link_loop_is_not_followed(admin, site):
    site.resources = {"/robots.txt": Resource(status=404)}
    site.default = lambda path: build_page("Page", {"Path": f"This is {path}."}, ["next/"])
    report = admin.import_files([site.url])
    assert report.warnings == (f"{site.url}next/next/next/ looks like a link loop, and was not followed.",)


def test_retry_after_delays_the_next_request(admin, site, get_answers):
    responses = iter([Resource(status=503, headers={"Retry-After": "1"}), site.resources["/docs/account"]])
    request_times = []
    site.resources["/docs/account"] = lambda path: request_times.append(time.monotonic()) or next(responses)
    admin.import_files([site.url])
    assert request_times[1] - request_times[0] >= 1
    assert "Account › Password" in get_answers()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b"<urlset>" + b" " * 100_000), "MB"),
        (b'<!DOCTYPE urlset [<!ENTITY a "aaaa">]><urlset>&a;</urlset>', "entity"),
        (b"<urlset>" + b"<a>" * 100, "too deeply"),
        (build_sitemap(map(str, range(11))).body, "URLs"),
        (build_sitemap(["a"]).body[:-5], "truncated"),
    ],
    ids=["gzip", "entity", "nesting", "count", "truncated"],
)
def test_invalid_sitemap_is_refused(content, cause):
    with pytest.raises(PageError, match=cause):
        sitemaps.parse_sitemap(content, max_byte_count=10_000, max_url_count=10)


def test_endless_sitemap_index_falls_back_to_links(admin, site, monkeypatch):
    monkeypatch.setattr(sitemaps, "MAX_SITEMAPS", 5)
    site.resources["/robots.txt"] = Resource(status=404)
    site.default = lambda path: build_sitemap([site.origin + path, f"{site.origin}{path}x"], is_index=True)
    report = admin.import_files([site.url])
    assert report.added_count == 5 and "more than 5 sitemaps" in report.warnings[0]


def test_last_modified_in_the_current_second_is_not_a_validator():
    date = "Thu, 07 Jan 2027 10:00:0{} GMT".format
    for second, expected in [(0, None), (1, date(0))]:
        response = Response(URL(), 200, {"Last-Modified": date(0), "Date": date(second)}, b"")
        assert response.get_validators() == (None, expected)


@pytest.mark.parametrize("title", ["Sign in", "Fixing 404 errors", "Maintenance", "Command not found"])
def test_article_about_an_error_is_content(title):
    assert detect_error_page(scan_html(build_page(title, {"Steps": "Open the settings."}).body, "")) is None


def test_random_input_never_crashes_or_leaves_the_scope():
    rng, base = random.Random(0), URL("http://site.test/docs/a")
    parts = [*"/\\?#@:[]% \0é", "..", "%2e", "%2f", "//", "http:", "docs", "site.test", "xn--", "99999", "\ud800"]
    markup = [
        "<a href=",
        "<urlset>",
        "<url>",
        "<loc>",
        "</loc>",
        "<h1>",
        "<meta charset=",
        "idna",
        "hex",
        ">",
        "&",
        "x",
    ]
    for _ in range(2000):
        url = resolve_link(base, "".join(rng.choices(parts, k=rng.randint(1, 7))))
        if url and Scope.from_url(base.parent).contains(url):
            assert str(url).startswith("http://site.test/docs") and "/../" not in url.path
        content = "".join(rng.choices(markup, k=8)).encode()
        assert scan_html(content, "").text_length <= len(content)
        try:
            assert sitemaps.parse_sitemap(content, 1000, 10).locations == []
        except PageError as error:
            assert "well-formed" in str(error)
