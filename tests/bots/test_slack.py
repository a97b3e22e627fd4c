"""Slack-specific behavior."""

import json

import aiohttp
import pytest
import yaml

from askwell.bots import strings
from askwell.bots.slack.diagnostics import build_manifest
from tests.bots.harness import (
    ADMIN,
    ADMIN_GROUP,
    AMBIGUOUS_QUESTION,
    GROUP,
    OTHER_USER,
    REFUND_ANSWER,
    REFUND_QUESTION,
    REFUND_REPLY,
    UNKNOWN_QUESTION,
    USER,
    ChatUser,
)
from tests.fakes.base import wait_until
from tests.fakes.server_process import find_free_port
from tests.fakes.slack_api import ENTERPRISE, build_signed_headers

CSV_CONTENT = b"question,answer\nZebras?,None.\n"


@pytest.fixture
def platform(slack):
    return slack


async def test_mrkdwn_is_removed_from_the_question(bot, slack, asker):
    await bot.start(slack)
    slack.deliver_message(
        {"text": "is <https://a.example|a.example> &lt;down&gt; &amp;amp; <#C1|ops> :smile: at 12:30:45"}, USER
    )
    await asker.receive_message()
    assert bot.log[0].question == "is a.example <down> &amp; #ops  at 12:30:45"


async def test_a_question_in_a_thread_is_answered_in_that_thread(bot, slack):
    await bot.start(slack)
    member = ChatUser(slack, USER, GROUP)
    reply = await member.ask(REFUND_QUESTION, mention=True, thread_ts="1700000000.000100")
    assert reply.parent_id == "1700000000.000100"


async def test_a_slash_command_handoff_posts_only_ephemeral_messages_in_the_channel(bot, slack, asker):
    member, admin_member = ChatUser(slack, USER, GROUP), ChatUser(slack, ADMIN, ADMIN_GROUP)
    await bot.start(slack, admin_chat=slack.qualify_id(admin_member.chat_id))
    await member.click_and_receive(await member.send_command("ask", UNKNOWN_QUESTION), "person")
    admin_member.send_message("The home side.", reply_to=await admin_member.receive_message())
    assert (await asker.receive_message()).text.endswith("The home side.")
    assert {
        message.payload["response_type"] for message in slack.sent_messages if message.chat_id == member.chat_id
    } == {"ephemeral"}


async def test_an_expired_response_url_falls_back_to_a_direct_message(bot, slack, asker):
    await bot.start(slack)
    slack.send_command("ask", REFUND_QUESTION, USER, slack.get_group_id(GROUP))
    slack.response_urls.clear()
    assert (await asker.receive_message()).text == REFUND_REPLY


async def test_help_without_a_slash_is_a_command(bot, slack, asker):
    await bot.start(slack)
    assert (await asker.ask("Help")).text == strings.HELP.en
    assert (await asker.ask("帮助")).text == strings.HELP.zh


@pytest.mark.parametrize(("has_details", "has_scope"), [(True, False), (False, True), (False, False)])
async def test_a_file_message_in_a_connect_channel_requires_membership(bot, slack, has_details, has_scope):
    slack.external_users = {OTHER_USER}
    slack.scopes -= set() if has_scope else {"users:read"}
    await bot.start(slack)
    for user in (OTHER_USER, USER):
        slack.send_screenshot(REFUND_QUESTION, user, slack.get_group_id(GROUP), has_details=has_details)
    await bot.wait_until_idle()
    assert [(row.user_id, row.reply) for row in bot.log] == [(slack.get_user_id(USER), REFUND_ANSWER)]


async def test_a_failed_membership_lookup_loses_no_message(bot, slack):
    slack.external_users, slack.retry_delays = {OTHER_USER}, (0.05,) * 100
    slack.request_url = f"http://127.0.0.1:{(port := find_free_port())}/slack"
    await bot.start(slack, http_port=port)
    slack.is_unavailable = True
    slack.send_screenshot(REFUND_QUESTION, USER, slack.get_group_id(GROUP), has_details=False)
    await wait_until(lambda: slack.call_counts["users.info"])
    slack.is_unavailable = False
    assert (await slack.receive_message(slack.get_group_id(GROUP))).text == REFUND_REPLY


@pytest.mark.parametrize("is_connect_channel", [True, False])
async def test_buttons_work_only_for_members_of_the_grid_organization(bot, slack, is_connect_channel):
    slack.enterprise_id = ENTERPRISE
    if is_connect_channel:
        slack.external_users = {OTHER_USER}
    else:
        slack.scopes.remove("users:read")
    await bot.start(slack)
    member, other_member = ChatUser(slack, USER, GROUP), ChatUser(slack, 13, GROUP)
    fallback = await member.ask(AMBIGUOUS_QUESTION)
    for user in (USER, other_member.user, *slack.external_users):
        slack.click_button(fallback, "email", user)
    await bot.wait_until_idle()
    assert ["Email" in message.text for message in member.unread_messages] == [True, True]


async def test_a_shared_message_is_the_question_unless_the_comment_is(bot, slack, asker):
    await bot.start(slack)
    slack.forward_message(REFUND_QUESTION, USER, comment="any idea?")
    assert (await asker.receive_message()).text == REFUND_REPLY
    slack.forward_message(UNKNOWN_QUESTION, USER, comment=REFUND_QUESTION)
    assert (await asker.receive_message()).text == REFUND_REPLY
    slack.forward_message(REFUND_QUESTION, USER, slack.get_group_id(GROUP), mention=True)
    assert (await slack.receive_message(slack.get_group_id(GROUP))).text == REFUND_REPLY
    slack.forward_message("1", ADMIN, comment="/delete")
    assert "Write it like this" in (await ChatUser(slack, ADMIN).receive_message()).text


async def test_a_question_may_start_with_a_command_name(bot, slack, asker, admin):
    await bot.start(slack)
    questions = ["delete my account how?", "find my order", "import duties", "help me log in", "id card lost"]
    for question in questions:
        await asker.send_command(*question.split(maxsplit=1))
    await admin.send_command("delete", "my account how?")
    assert [row.question for row in bot.log] == [*questions, questions[0]]
    for name, text in [("delete", "1"), ("export", ""), ("teach", "a? | b?")]:
        assert (await asker.send_command(name, text)).text == strings.ADMINS_ONLY.en


async def test_a_command_in_a_handoff_thread_is_not_forwarded_to_the_user(bot, slack, asker):
    admin_member = ChatUser(slack, ADMIN, ADMIN_GROUP)
    await bot.start(slack, admin_chat=slack.qualify_id(admin_member.chat_id))
    await asker.click_and_receive(await asker.ask(UNKNOWN_QUESTION), "person")
    ticket_message = await admin_member.receive_message()
    await admin_member.ask("Save 1 copy.", reply_to=ticket_message)
    assert (await asker.receive_message()).text.endswith("Save 1 copy.")
    for text, mention in [("/askwell save 1 A1", False), (" /faq save 1 B2", False), ("save 1 C3", True)]:
        assert text[-2:] in (await admin_member.ask(text, reply_to=ticket_message, mention=mention)).text
    await admin_member.ask("/askwell sav 1 D4", reply_to=ticket_message)
    await bot.wait_until_idle()
    assert asker.unread_messages == []


async def test_a_retry_is_answered_if_the_first_delivery_failed(bot, slack, asker):
    slack.retry_delays = (0.05,) * 100
    asker.send_message(REFUND_QUESTION)
    await bot.start(slack)
    assert (await asker.receive_message()).text == REFUND_REPLY


@pytest.mark.parametrize("is_requested", [True, False])
async def test_the_socket_is_reopened(bot, slack, asker, is_requested):
    await bot.start(slack)
    (old_socket,) = slack.sockets
    await (
        old_socket.send_json({"type": "disconnect", "reason": "refresh_requested"})
        if is_requested
        else old_socket.close()
    )
    await wait_until(lambda: slack.sockets and old_socket not in slack.sockets)
    assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY
    assert len(slack.sockets) == 1


async def test_oauth_variables_and_a_missing_scopes_header_change_nothing(bot, slack, asker, monkeypatch):
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "secret")
    slack.sends_scopes_header = False
    await bot.start(slack)
    assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY


async def test_a_login_page_is_never_imported(bot, slack, admin):
    slack.scopes.remove("files:read")
    await bot.start(slack)
    slack.send_file("faq.csv", CSV_CONTENT, ADMIN)
    assert "files:read" in (await admin.receive_message()).text


async def test_a_file_on_another_host_is_not_downloaded(bot, slack, telegram, admin):
    await bot.start(slack)
    slack.send_file("faq.csv", CSV_CONTENT, ADMIN, {"url_private_download": f"{telegram.url}/elsewhere"})
    assert "not stored in Slack" in (await admin.receive_message()).text


async def test_a_file_with_only_an_id_is_resolved(bot, slack, admin):
    await bot.start(slack)
    slack.send_file("faq.csv", CSV_CONTENT, ADMIN, {"file_access": "check_file_info"})
    assert "Zebras?" in (await admin.receive_message()).text


async def test_events_commands_and_clicks_work_over_http_and_must_be_signed(bot, slack, asker):
    port = find_free_port()
    slack.request_url = f"http://127.0.0.1:{port}/slack"
    await bot.start(slack, http_port=port)
    assert "Email" in (await asker.click_and_receive(await asker.ask(AMBIGUOUS_QUESTION), "email")).text
    assert (await asker.send_command("ask", REFUND_QUESTION)).text == REFUND_REPLY

    body = json.dumps({"type": "url_verification", "challenge": "abc"})
    async with aiohttp.request("POST", slack.request_url, data=body, headers=build_signed_headers(body)) as response:
        assert await response.json() == {"challenge": "abc"}
    malformed_headers = [
        build_signed_headers(body) | {name: "é"} for name in ("X-Slack-Request-Timestamp", "X-Slack-Signature")
    ]
    for headers in (
        {},
        build_signed_headers(body, secret="wrong"),
        build_signed_headers(body, age=600),
        *malformed_headers,
    ):
        async with aiohttp.request("POST", slack.request_url, data=body, headers=headers) as response:
            assert response.status == 401


def test_the_manifest_declares_the_required_scopes_and_urls(slack):
    manifest = yaml.safe_load(build_manifest())
    assert set(manifest["oauth_config"]["scopes"]["bot"]) == slack.scopes
    assert manifest["features"]["app_home"] == {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False}
    http_manifest = build_manifest("https://example.com/slack")
    assert http_manifest.count("https://example.com/slack") == 4 and "socket_mode_enabled: false" in http_manifest
