"""The hosts that the dialogue tests run in: their handlers have priority, and their `bots` package is their own."""

import sys
from pathlib import Path

import pytest

from tests.bots.harness import (
    GROUP,
    HOST_PROJECT,
    PLUGIN_DEPLOYMENTS,
    REFUND_QUESTION,
    REFUND_REPLY,
    USER,
    ChatUser,
    import_host_module,
)


@pytest.mark.parametrize(("platform", "mode"), PLUGIN_DEPLOYMENTS, indirect=["platform"])
async def test_host_handlers_get_no_second_reply(bot, platform, asker):
    await bot.start(platform)
    host = import_host_module("bots")
    assert Path(sys.modules[f"bots.{platform.name}"].__file__).is_relative_to(HOST_PROJECT)
    answer = await asker.ask(REFUND_QUESTION)
    assert answer.text == REFUND_REPLY

    if platform.name == "slack":
        platform.send_slash_command("/ping", "", USER)
        asker.click_button(answer, "👍", action_id=host.BUTTON_ID)
    else:
        asker.send_message("/ping")
        asker.click_button(answer, callback_data=host.BUTTON_ID)
    assert {(await asker.receive_message()).text for _ in range(2)} == {host.COMMAND_REPLY, host.BUTTON_REPLY}
    for user in (asker, ChatUser(platform, USER, GROUP)):
        assert (await user.ask("how is the weather?")).text == host.KEYWORD_REPLY

    await bot.wait_until_idle()
    assert (len(platform.sent_messages), platform.callback_acks) == (5, [])
    assert [(row.question, row.vote) for row in bot.log] == [(REFUND_QUESTION, None)]
