"""The Telegram checks of `askwell doctor`. They send no message."""

from collections.abc import Sequence
from contextlib import suppress

from telegram import Bot, User, WebhookInfo, constants
from telegram.error import InvalidToken, TelegramError

from askwell.bots.adapter import CheckResult
from askwell.bots.errors import ChatMigratedError, PermanentError
from askwell.bots.telegram.transport import call_api, translate_errors


async def run_checks(bot: Bot, bot_user: User, uses_webhook: bool, chat_ids: Sequence[str]) -> list[CheckResult]:
    results = [_check_privacy_mode(bot_user)]
    with suppress(TelegramError):
        results += _check_webhook(await bot.get_webhook_info(), uses_webhook)
    return results + [await _check_chat(bot, bot_user, chat_id) for chat_id in chat_ids]


def _check_privacy_mode(bot_user: User) -> CheckResult:
    if bot_user.can_read_all_group_messages:
        return CheckResult("Telegram's privacy mode is off, so mentions and help channels work in groups.")
    return CheckResult(
        "Telegram's privacy mode is on: in groups the bot gets /ask and replies, but no mentions or other messages.",
        "For mentions or help channels, make the bot a group admin, or send /setprivacy to @BotFather, "
        "choose Disable and add the bot to the group again.",
        is_warning=True,
    )


def _check_webhook(info: WebhookInfo, uses_webhook: bool) -> list[CheckResult]:
    if info.url and not uses_webhook:
        fix = "If another server uses it, create a second bot for this one: `askwell serve` will remove the webhook."
        return [CheckResult("This Telegram bot has a webhook, but Askwell is set to poll.", fix, is_warning=True)]
    if info.url and info.last_error_message and info.pending_update_count:
        fix = "Check that ASKWELL_TELEGRAM_WEBHOOK_URL reaches /telegram on ASKWELL_HTTP_PORT."
        return [CheckResult(f"Telegram cannot deliver to the webhook: {info.last_error_message}", fix)]
    return []


async def _check_chat(bot: Bot, bot_user: User, chat_id: str) -> CheckResult:
    try:
        with translate_errors():
            await _check_send_permission(bot, bot_user, int(chat_id))
    except ChatMigratedError as error:
        return CheckResult(f"telegram:{chat_id} is now telegram:{error.new_chat_id}, and the bot follows it.")
    except PermanentError as error:
        fix = "Add the bot to that chat and let it post or, for a user, have them unblock it and send it /start."
        return CheckResult(f"The bot cannot post in telegram:{chat_id}. {error}", fix)
    return CheckResult(f"The bot can reach telegram:{chat_id}.")


async def _check_send_permission(bot: Bot, bot_user: User, chat_id: int) -> None:
    await bot.get_chat_member_count(chat_id)  # succeeds even if the bot is blocked or muted
    with suppress(InvalidToken):  # a server without these methods returns 404
        if chat_id > 0:
            await bot.send_chat_action(chat_id, constants.ChatAction.TYPING)
            return
        member = await call_api(bot, "getChatMember", chat_id=chat_id, user_id=bot_user.id)
        permissions = (member.get("can_send_messages"), member.get("can_post_messages"))
        if member.get("status") in ("left", "kicked") or False in permissions:
            raise PermanentError("It has no permission to send messages there.")
