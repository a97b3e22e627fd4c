"""Both platforms behind a proxy. Only the fake proxies can resolve a host under `.test`."""

import pytest

from askwell.bots.errors import TransientError
from askwell.engine.errors import ConfigurationError
from askwell.environment import load_settings
from askwell.platforms import open_adapters
from askwell.server import serve
from tests.bots.harness import ADMIN, REFUND_QUESTION, REFUND_REPLY, UNKNOWN_QUESTION
from tests.fakes.base import wait_until
from tests.fakes.proxy import HttpProxy, SocksProxy
from tests.fakes.server_process import find_free_port

CREDENTIALS = ("ann", "s3cret/p@ss")


@pytest.fixture
def set_environment(monkeypatch):
    def set_environment(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_environment


@pytest.mark.parametrize(
    ("proxy_class", "variable", "scheme"),
    [(SocksProxy, "all_proxy", "socks5"), (SocksProxy, "HTTP_PROXY", "socks5h"), (HttpProxy, "ALL_PROXY", "http")],
)
async def test_every_connection_uses_proxy(bot, platform, admin, monkeypatch, proxy_class, variable, scheme):
    platform.url = platform.url.replace("127.0.0.1", "chat.test")
    with proxy_class(CREDENTIALS) as proxy:
        proxy.scheme = scheme
        monkeypatch.setenv(variable, proxy.url)
        await bot.start(platform)
        await admin.ask(UNKNOWN_QUESTION)
        assert UNKNOWN_QUESTION.encode() in (await admin.ask("/export")).file[1]
        platform.send_file("faq.csv", b"question,answer\nZebras?,None.\n", ADMIN)
        assert "Zebras?" in (await admin.receive_message()).text
        await bot.stop()
    assert {host for host, _ in proxy.targets} == {"chat.test"}


@pytest.mark.parametrize("proxy_class", [SocksProxy, HttpProxy])
async def test_no_proxy_is_evaluated_per_host(bot, slack, set_environment, proxy_class):
    api_url, slack.url = slack.url, slack.url.replace("127.0.0.1", "socket.test")
    with proxy_class() as proxy:
        set_environment(all_proxy=proxy.url, NO_PROXY="example.com, 127.0.0.1")
        await bot.start(slack, slack_api_url=api_url)
        slack.send_message(REFUND_QUESTION, ADMIN)
        assert (await slack.receive_message(slack.get_direct_chat_id(ADMIN))).text == REFUND_REPLY
        await bot.stop()
    assert [host for host, _ in proxy.targets] == ["socket.test"]


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("proxy_class", [SocksProxy, HttpProxy])
async def test_proxy_error_names_proxy_and_omits_secrets(telegram, slack, set_environment, proxy_class, scheme):
    api_url = f"{scheme}://chat.test:{find_free_port()}"
    set_environment(**telegram.environment, **slack.environment)
    set_environment(ASKWELL_TELEGRAM_API_URL=api_url, ASKWELL_SLACK_API_URL=api_url)
    with proxy_class(CREDENTIALS) as proxy:
        for proxy_url, cause in [
            (proxy.url, "refused the request"),
            (proxy.url.replace("ann", "bob"), "password"),
            (proxy.url.replace(str(proxy.port), str(find_free_port())), "failed: Connection refused"),
        ]:
            set_environment(all_proxy=proxy_url)
            async with open_adapters(load_settings()) as adapters:
                for adapter in adapters:
                    with pytest.raises(
                        TransientError, match=f"the proxy {proxy.scheme}://127.0.0.1:.*{cause}"
                    ) as raised:
                        await adapter.source.connect()
                    assert "s3cret" not in str(raised.value) and "fake" not in str(raised.value)


async def test_websocket_proxy_failure_is_logged_with_cause(bot, slack, set_environment, caplog):
    api_url, slack.url = slack.url, slack.url.replace("127.0.0.1", "socket.test")
    set_environment(all_proxy=f"socks5://ann:s3cret@127.0.0.1:{find_free_port()}", NO_PROXY="127.0.0.1")
    await bot.start(slack, slack_api_url=api_url, wait=False)
    await wait_until(lambda: "failed: Connection refused" in caplog.text)
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize(
    "url",
    ["ftp://ann:s3cret@127.0.0.1", "http://ann:s3cret@127.0.0.1:port", "http://ann:1/s3cret@127.0.0.1", "http://"],
)
async def test_invalid_proxy_url_fails_startup(platform, set_environment, url):
    set_environment(**platform.environment, all_proxy=url)
    with pytest.raises(ConfigurationError, match=r"^ALL_PROXY is not a valid") as raised:
        await serve(load_settings())
    assert "s3cret" not in str(raised.value)
