"""Settings validation, startup checks and `askwell doctor`."""

import asyncio
import logging
import re

import pytest

from askwell.bots.delivery.listener import check_tokens
from askwell.bots.errors import InvalidTokenError
from askwell.bots.redaction import RedactingFormatter, Redactor
from askwell.diagnostics import run_checks
from askwell.engine.errors import ConfigurationError
from askwell.environment import load_settings
from askwell.platforms import open_adapters
from askwell.server import serve
from tests.fakes.telegram_api import TOKEN


@pytest.fixture
def build_settings(monkeypatch):
    def build_settings(**environment):
        for name, value in {"ASKWELL_ENCODER": "none", **environment}.items():
            monkeypatch.setenv(name, value)
        return load_settings()

    return build_settings


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ASKWELL_ADMINS", "42"),
        ("ASKWELL_ADMINS", "telegram:@ann"),
        ("ASKWELL_ADMIN_CHAT", "slack:#support"),
        ("ASKWELL_HELP_CHANNELS", "discord:1"),
        ("ASKWELL_TELEGRAM_AUDIENCE", "anyone"),
        ("ASKWELL_TELEGRAM_API_URL", "localhost"),
        ("ASKWELL_TELEGRAM_WEBHOOK_SECRET", "two words"),
        ("TELEGRAM_BOT_TOKEN", "1:two words"),
        ("ASKWELL_HTTP_PORT", "70000"),
    ],
)
def test_invalid_setting_error_names_variable(build_settings, name, value):
    with pytest.raises(ConfigurationError, match=f"^{name} is wrong: [^\n]+$") as raised:
        build_settings(**{name: value})
    assert "two words" not in str(raised.value)


def test_list_settings_accept_mixed_separators_and_case(build_settings):
    settings = build_settings(
        ASKWELL_ADMINS="Telegram:42, slack:u024be7lh;", ASKWELL_TELEGRAM_AUDIENCE="telegram:7 -100"
    )
    assert (settings.admins, settings.telegram_audience) == ({"telegram:42", "slack:U024BE7LH"}, {"7", "-100"})


TELEGRAM_ENVIRONMENT = {"TELEGRAM_BOT_TOKEN": TOKEN, "ASKWELL_TELEGRAM_AUDIENCE": "everyone"}


@pytest.mark.parametrize(
    ("environment", "expected_variable"),
    [
        ({}, "TELEGRAM_BOT_TOKEN"),
        ({"TELEGRAM_BOT_TOKEN": TOKEN}, "ASKWELL_TELEGRAM_AUDIENCE"),
        ({"SLACK_BOT_TOKEN": "xoxb-1"}, "SLACK_APP_TOKEN"),
        ({"SLACK_APP_TOKEN": "xapp-1"}, "SLACK_BOT_TOKEN"),
        (
            TELEGRAM_ENVIRONMENT | {"ASKWELL_TELEGRAM_WEBHOOK_URL": "https://example.com"},
            "ASKWELL_TELEGRAM_WEBHOOK_SECRET",
        ),
        (TELEGRAM_ENVIRONMENT | {"ASKWELL_ADMIN_CHAT": "slack:C1"}, "ASKWELL_ADMIN_CHAT"),
    ],
)
async def test_serve_requires_complete_settings(build_settings, environment, expected_variable):
    with pytest.raises(ConfigurationError, match=expected_variable):
        await serve(build_settings(**environment))


@pytest.mark.parametrize("name", ["TELEGRAM_BOT_TOKEN", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"])
async def test_invalid_token_error_names_variable_and_omits_value(build_settings, telegram, slack, name):
    settings = build_settings(**telegram.environment | slack.environment | {name: "9:mistyped"})
    async with open_adapters(settings) as adapters:
        with pytest.raises(InvalidTokenError, match=name) as raised:
            await check_tokens([adapter.source for adapter in adapters])
    assert "mistyped" not in str(raised.value)


def test_tokens_are_redacted_in_tracebacks_and_urls():
    error = ValueError(f"/bot{TOKEN}/getMe and /bot{TOKEN.replace(':', '%3A')}/x")
    record = logging.makeLogRecord({"msg": "failed", "exc_info": (ValueError, error, None)})
    assert RedactingFormatter(Redactor([TOKEN])).format(record).endswith("/bot[secret]/getMe and /bot[secret]/x")


async def run_doctor(settings):
    return await asyncio.to_thread(lambda: list(run_checks(settings)))


async def test_doctor_passes_valid_configuration(build_settings, telegram, slack):
    admin_settings = {"ASKWELL_ADMINS": "telegram:42,slack:U1", "ASKWELL_ADMIN_CHAT": "slack:C1"}
    results = await run_doctor(build_settings(**telegram.environment, **slack.environment, **admin_settings))
    assert [(result.text, result.is_warning) for result in results if result.fix] == [("There is no FAQ yet.", True)]
    assert not telegram.call_counts["getUpdates"] and not telegram.call_counts["deleteWebhook"]


async def test_doctor_reports_unreachable_chats(build_settings, telegram, slack):
    telegram.blocked_chats, telegram.muted_chats, telegram.channels = {"42"}, {"-1", "-2"}, {"-2", "-3"}
    slack.blocked_chats = {"D2"}
    settings = {"ASKWELL_ADMINS": "telegram:42,telegram:43,slack:U1,slack:U2", "ASKWELL_ADMIN_CHAT": "telegram:-2"}
    settings["ASKWELL_HELP_CHANNELS"] = "telegram:-1,telegram:-3"
    results = await run_doctor(build_settings(**telegram.environment, **slack.environment, **settings))
    problems = " ".join(result.text for result in results if result.fix and not result.is_warning)
    assert re.findall(r"\w+:[-\w]+", problems) == ["telegram:-1", "telegram:-2", "telegram:42", "slack:U2"]
    assert telegram.sent_messages == slack.sent_messages == []


async def test_doctor_suggests_fix_for_every_failure(build_settings, telegram, slack, tmp_path):
    telegram.privacy_mode = True
    telegram.blocked_chats.add("42")
    slack.scopes.remove("files:write")
    slack.blocked_chats.add("C1")
    (tmp_path / "damaged.db").write_text("not a database" * 100)
    settings = {"ASKWELL_ADMINS": "telegram:42", "ASKWELL_ADMIN_CHAT": "slack:C1"}
    settings["ASKWELL_DATABASE_URL"] = f"sqlite:///{tmp_path / 'damaged.db'}"
    results = await run_doctor(build_settings(**telegram.environment, **slack.environment, **settings))
    report = "\n".join(f"{result.text} {result.fix}" for result in results if result.fix)
    for advice in ("/setprivacy", "/start", "files:write", "/invite @faqbot", "nobody can answer", "not a database"):
        assert advice in report
