"""Renders replies as Slack blocks."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any

from askwell.bots.formatting.buttons import Button
from askwell.bots.formatting.rich_text import RichText, Span, render_plain_text
from askwell.bots.messages import Reply
from askwell.bots.slack.mrkdwn import can_render, escape_text, render_mrkdwn, split_urls

ACTION_ID_PREFIX = "askwell:"
_MAX_SECTION_LENGTH = 3000
_MAX_LABEL_LENGTH = 75


def fits_message_limit(text: RichText) -> bool:
    return len(render_mrkdwn(text).encode("utf-16-le")) // 2 <= _MAX_SECTION_LENGTH


def render_message(reply: Reply) -> dict[str, Any]:
    """Return the message's API fields. `text` is the fallback for notifications."""
    if can_render(reply.text):
        text = render_mrkdwn(reply.text)
        fields: dict[str, Any] = {"text": text}
        # Without `verbatim`, Slack would convert a bare @here to a mention.
        blocks: list[dict[str, Any]] = [{"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}]
    else:
        fields = {"text": escape_text(render_plain_text(reply.text)), "mrkdwn": False}
        blocks = [_build_literal_block(reply.text)]
    if buttons := [_build_button(index, button) for index, button in enumerate(chain.from_iterable(reply.buttons))]:
        blocks.append({"type": "actions", "elements": buttons})
    return {**fields, "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _build_literal_block(text: RichText) -> dict[str, Any]:
    """A block in which Slack parses no markup, so the text needs no invisible characters and can be copied."""
    literal = render_plain_text(text)
    is_unstyled = text in ((Span(literal),), (Span(literal, untrusted=True),))
    if is_unstyled and split_urls(text[0]) == literal.splitlines():  # one line with no link
        return {"type": "section", "text": {"type": "plain_text", "text": escape_text(literal), "emoji": False}}
    sections = [
        {
            "type": "rich_text_preformatted" if is_preformatted else "rich_text_section",
            "elements": [element for span in spans for element in _build_elements(span)],
        }
        for is_preformatted, spans in groupby((span for span in text if span.text), key=lambda span: span.preformatted)
    ]
    return {"type": "rich_text", "elements": sections}


def _build_elements(span: Span) -> Iterator[dict[str, Any]]:
    flags = {"bold": span.bold, "italic": span.italic, "strike": span.strikethrough, "code": span.code}
    style = {name: True for name, is_set in flags.items() if is_set}
    for index, segment in enumerate(split_urls(span)):
        url = segment if index % 2 else span.url
        if segment:
            element = {"type": "link", "url": url, "text": segment} if url else {"type": "text", "text": segment}
            yield {**element, "style": style} if style else element


def _build_button(index: int, button: Button) -> dict[str, Any]:
    label = button.label
    while len(escape_text(label)) > _MAX_LABEL_LENGTH:
        label = label[:-2] + "…"
    text = {"type": "plain_text", "text": escape_text(label)}
    return {"type": "button", "action_id": f"{ACTION_ID_PREFIX}{index}", "value": button.data, "text": text}
