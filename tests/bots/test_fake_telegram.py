"""The fake Telegram against the Bot API's specification (PaulSonOfLars/telegram-bot-api-spec, MIT)."""

import json
import os
from pathlib import Path

import pytest

from tests.bots.harness import ADMIN, AMBIGUOUS_QUESTION, GROUP, UNKNOWN_QUESTION, USER, ChatUser
from tests.fakes.telegram_api import METHODS

SCALAR_TYPES = {"Integer": int, "String": str, "Boolean": bool, "Float": float}


@pytest.fixture(scope="module")
def spec():
    if "SHARED_DATA" not in os.environ:
        pytest.skip("needs files/telegram-bot-api.json in the directory SHARED_DATA")
    return json.loads(Path(os.environ["SHARED_DATA"], "files", "telegram-bot-api.json").read_text())


def matches_type(value, type_name, spec):
    if type_name in SCALAR_TYPES:
        return type(value) is SCALAR_TYPES[type_name]
    if type_name.startswith("Array of "):
        return isinstance(value, list) and all(
            matches_type(item, type_name.removeprefix("Array of "), spec) for item in value
        )
    if subtypes := spec["types"][type_name].get("subtypes"):
        return any(matches_type(value, subtype, spec) for subtype in subtypes)
    fields = {field["name"]: field for field in spec["types"][type_name]["fields"]}
    return (
        isinstance(value, dict)
        and {name for name in fields if fields[name]["required"]} <= set(value) <= set(fields)
        and all(
            any(matches_type(item, field_type, spec) for field_type in fields[name]["types"])
            for name, item in value.items()
        )
    )


def test_methods_and_parameters_match_the_specification(spec):
    for method, (required, optional) in METHODS.items():
        fields = spec["methods"][method].get("fields", [])
        assert set(required.split()) == {field["name"] for field in fields if field["required"]}
        assert set(optional.split()) <= {field["name"] for field in fields}


async def test_responses_and_requests_match_the_specified_types(spec, bot, telegram):
    results = []
    telegram.on_result = lambda method, result: results.append((method, result))
    await bot.start(telegram)
    member, admin = ChatUser(telegram, USER, GROUP), ChatUser(telegram, ADMIN)
    telegram.send_ignored_events(UNKNOWN_QUESTION, USER)
    await member.click_and_receive(await member.ask(AMBIGUOUS_QUESTION), "email")
    telegram.send_photo(USER)
    telegram.send_file("faq.csv", b"question,answer\na,b\n", ADMIN)
    await admin.receive_message()
    await admin.send_command("export")
    await bot.wait_until_idle()

    assert {"getUpdates", "getFile", "sendDocument", "answerCallbackQuery"} <= {method for method, _ in results}
    for method, result in results:
        assert any(matches_type(result, type_name, spec) for type_name in spec["methods"][method]["returns"]), (
            method,
            result,
        )
    parameters = {field["name"]: field["types"] for field in spec["methods"]["sendMessage"]["fields"]}
    for name, value in (item for message in telegram.sent_messages for item in message.payload.items()):
        assert any(matches_type(json.loads(value), type_name, spec) for type_name in parameters[name]), (name, value)
