"""Only servers on 127.0.0.1 are connected to. Other addresses go to the pure function alone."""

import dataclasses
import shutil
import socket
import ssl
import subprocess

import aiohttp
import pytest

from askwell.bots import http_client
from askwell.bots.addresses import is_public_address
from askwell.engine.importer.sites.models import SiteError
from tests.fakes.proxy import HttpProxy, SocksProxy
from tests.sites.server import FakeSite


@pytest.fixture
def chat_admin(admin):
    return dataclasses.replace(admin, is_operator=False)


@pytest.fixture
def dns_answers(monkeypatch):
    """The successive addresses of help.test. No other name is looked up."""
    answers, getaddrinfo = [], socket.getaddrinfo

    def resolve_host(host, port, family=0, type=0, proto=0, flags=0):
        address = answers.pop(0) if host == "help.test" and answers else host
        return getaddrinfo(address, port, family, type, proto, socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_host)
    return answers


@pytest.fixture
def treat_server_as_public(monkeypatch):
    monkeypatch.setattr(http_client, "is_public_address", lambda address: address == "127.0.0.1")


def test_address_classification():
    private = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255"
    private_v6 = (
        ":: ::1 fe80::1%1 fc00::1 fec0::1 ff0e::1 ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1"
    )
    assert [text for text in f"{private} {private_v6}".split() if is_public_address(text)] == []
    assert all(map(is_public_address, ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]))


def test_every_spelling_of_loopback_is_refused(chat_admin, site, dns_answers):
    dns_answers.append("127.0.0.1")
    for host in ("127.0.0.1", "help.test", "[::ffff:127.0.0.1]", "0x7f.1"):
        with pytest.raises(SiteError, match="ASKWELL_ALLOW_PRIVATE_URLS"):
            chat_admin.import_files([f"http://{host}:{site.port}/docs/"])
    assert site.requests == []


def test_restriction_applies_to_later_syncs(admin, chat_admin, site):
    dataclasses.replace(chat_admin, allow_private_urls=True).import_files([site.url])
    site.requests.clear()
    assert "ASKWELL_ALLOW_PRIVATE_URLS" in admin.sync_sites()[0].problems[0]
    assert site.requests == []
    admin.import_files([site.url])
    assert chat_admin.sync_sites()[0].status == "ok"


@pytest.mark.usefixtures("treat_server_as_public")
def test_second_dns_answer_is_used_only_after_a_new_check(chat_admin, site, dns_answers, monkeypatch):
    dns_answers += ["127.0.0.1", "::ffff:127.0.0.1"]
    assert chat_admin.import_files([f"http://help.test:{site.port}/docs/"]).added_count == 5
    assert dns_answers == ["::ffff:127.0.0.1"]
    site.requests.clear()
    assert "private or link-local" in chat_admin.sync_sites()[0].problems[0]
    assert site.requests == []


@pytest.mark.parametrize("proxy_class", [SocksProxy, HttpProxy])
def test_proxy_is_used_but_does_not_lift_the_restriction(
    admin, chat_admin, site, dns_answers, monkeypatch, proxy_class
):
    url = f"http://help.test:{site.port}/docs/"
    with proxy_class(("ann", "s3cret")) as proxy:
        monkeypatch.setenv("all_proxy", proxy.url)
        dns_answers.append("127.0.0.1")
        for cause in ("private or link-local", "Only the proxy can resolve"):
            with pytest.raises(SiteError, match=cause):
                chat_admin.import_files([url])
        assert proxy.targets == []
        assert admin.import_files([url]).added_count == 5
        monkeypatch.setenv("all_proxy", proxy.url.replace("ann", "bob"))
        (problem,) = admin.sync_sites()[0].problems
    assert "the proxy" in problem and "s3cret" not in problem


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
@pytest.mark.usefixtures("treat_server_as_public")
@pytest.mark.parametrize("proxy_class", [SocksProxy, HttpProxy])
async def test_proxy_gets_the_checked_address_and_tls_verifies_the_name(dns_answers, monkeypatch, proxy_class):
    command = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=help.test"
    subprocess.run([*command.split(), "-addext", "subjectAltName=DNS:help.test"], check=True, capture_output=True)
    server_context, client_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    server_context.load_cert_chain("cert.pem", "key.pem")
    client_context.load_verify_locations("cert.pem")
    dns_answers.append("127.0.0.1")
    with FakeSite(server_context) as site, proxy_class() as proxy:
        monkeypatch.setenv("all_proxy", proxy.url)
        url = f"https://help.test:{site.port}/"
        async with http_client.open_public_session() as session:
            async with session.get(url, ssl=client_context) as response:
                assert response.status == 404
            with pytest.raises(aiohttp.ClientError):  # the default context does not trust the certificate
                await session.get(url)
    assert set(proxy.targets) == {("127.0.0.1", site.port)}
    assert [headers["Host"] for _, headers, _ in site.requests] == [f"help.test:{site.port}"]
