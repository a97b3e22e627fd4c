"""Importing a file that an admin sent: a preview first, and the import only after a click."""

from functools import partial

from sqlalchemy import Connection

from askwell.bots.events import ButtonClick, Message
from askwell.bots.formatting.buttons import ButtonAction, ButtonRows, build_button
from askwell.bots.formatting.rich_text import Span, build_code_block
from askwell.bots.formatting.translation import translate_reply
from askwell.bots.handlers.context import HandlerContext
from askwell.bots.messages import HandlerResult, Reply
from askwell.bots.storage import uploads
from askwell.bots.storage.uploads import Upload
from askwell.engine.errors import NotFoundError, ValidationError


def preview_upload(context: HandlerContext, message: Message) -> HandlerResult:
    if context.upload is None:
        raise ValidationError("Give one http(s) URL, or send me the file itself, in our direct chat.")
    lines, missing_count = _import_upload(context, context.upload, dry_run=True)
    summary = context.translate_lines(lines)
    return HandlerResult(write=partial(_save_upload, context, message, context.upload, summary, missing_count))


def confirm_upload(context: HandlerContext, click: ButtonClick, upload_id: int, action: ButtonAction) -> HandlerResult:
    with context.database.read() as connection:
        upload = uploads.get_upload(connection, upload_id)
    if upload is None:
        raise NotFoundError("That file was imported, cancelled or left too long. Send it again.")
    if action is ButtonAction.CANCEL_IMPORT:
        reply = context.build_admin_reply(click, "Cancelled. Nothing was imported.")
    else:
        replace = action is ButtonAction.IMPORT_AND_REMOVE
        reply = context.apply_change(click, lambda: "\n".join(_import_upload(context, upload, replace=replace)[0]))
    return HandlerResult([reply], partial(uploads.delete_upload, upload_id=upload_id))


def _save_upload(
    context: HandlerContext, message: Message, upload: Upload, summary: str, missing_count: int, connection: Connection
) -> list[Reply]:
    upload_id = uploads.save_upload(connection, upload, message.qualified_user_id)
    import_button = build_button("Import", ButtonAction.IMPORT, upload_id)
    buttons: ButtonRows = ((import_button, build_button("Cancel", ButtonAction.CANCEL_IMPORT, upload_id)),)
    if missing_count:
        label = f"Import, and remove what the file lacks ({missing_count})"
        buttons += ((build_button(label, ButtonAction.IMPORT_AND_REMOVE, upload_id),),)
    text = (Span("Nothing is imported yet. This is what would happen:\n"), build_code_block(summary))
    return [translate_reply(Reply(context.access.get_private_address(message), text, buttons), context.language)]


def _import_upload(
    context: HandlerContext, upload: Upload, *, dry_run: bool = False, replace: bool = False
) -> tuple[list[str], int]:
    """Return the report's lines, and the number of the source's entries that the file lacks."""
    report = context.admin.import_upload(upload.name, upload.content, dry_run=dry_run, replace=replace)
    return report.format_lines(), len(report.missing)
