"""The text of an incoming message with its entities. Offsets are in UTF-16 code units."""

import re
from collections.abc import Collection, Iterable, Sequence

import telegram
from telegram import MessageEntity

from askwell.bots.formatting.literals import CONTEXT_LENGTH
from askwell.bots.formatting.markdown import build_markers
from askwell.engine.text.validation import replace_invalid_characters

_MARKERS: dict[str, str] = {
    MessageEntity.BOLD: "**",
    MessageEntity.ITALIC: "*",
    MessageEntity.STRIKETHROUGH: "~~",
    MessageEntity.CODE: "`",
    MessageEntity.PRE: "```",
}
_CODE_TYPES = (MessageEntity.CODE, MessageEntity.PRE)
_QUOTE_TYPES = (*_CODE_TYPES, MessageEntity.BLOCKQUOTE, MessageEntity.EXPANDABLE_BLOCKQUOTE)
_LINK_TYPES = (MessageEntity.URL, MessageEntity.EMAIL, MessageEntity.TEXT_LINK)
# Telegram creates no entity next to a letter, and Chinese has no spaces between words.
_COMMAND_WITHOUT_ENTITY = re.compile(r"/([A-Za-z]+)(?:@[A-Za-z0-9_]+)?(?=[^\x00-\x7f])")

type _Replacement = tuple[int, int, str]  # start, end, new text


class EntityText:
    def __init__(self, text: str, entities: Sequence[MessageEntity]) -> None:
        self._text = text
        self._encoded = text.encode("utf-16-le", "surrogatepass")
        self._entities = entities

    def find_command(self, known_names: Collection[str]) -> MessageEntity | None:
        """Return the command at offset 0, unless it is inside a quotation or code."""
        if self._is_inside(0, _QUOTE_TYPES):
            return None
        for entity in self._entities:
            if entity.type == MessageEntity.BOT_COMMAND and entity.offset == 0:
                return entity
        match = _COMMAND_WITHOUT_ENTITY.match(self._text)
        if match and (match[1].lower() in known_names or "@" in match[0]):
            return MessageEntity(MessageEntity.BOT_COMMAND, 0, match.end())
        return None

    def find_mentions(self, user: telegram.User) -> list[MessageEntity]:
        mentions = [entity for entity in self._entities if entity.user and entity.user.id == user.id]
        pattern = rf"(?<!\w)@{re.escape(user.username or '')}(?!\w)"
        for match in re.finditer(pattern, self._text, re.ASCII | re.IGNORECASE):
            offset = count_utf16_units(self._text[: match.start()])
            if not self._is_inside(offset, (*_CODE_TYPES, *_LINK_TYPES)):
                mentions.append(MessageEntity(MessageEntity.MENTION, offset, len(match[0])))
        return mentions

    def get_text(self, entity: MessageEntity) -> str:
        return self._decode_range(entity.offset, entity.offset + entity.length)

    def to_text(self, excluded: Sequence[MessageEntity]) -> str:
        """Render a mention of a user with no username as `@id`, so that it is recognizable as a mention."""
        replacements = [
            (entity.offset, entity.offset + entity.length, f"@{entity.user.id}")
            for entity in self._entities
            if entity.user and entity not in excluded
        ]
        return self._apply_replacements(replacements, excluded)

    def to_markdown(self, excluded: Sequence[MessageEntity]) -> str:
        openings: list[_Replacement] = []
        closings: list[_Replacement] = []
        for entity in sorted(self._entities, key=lambda entity: (entity.offset, -entity.length)):
            text = self.get_text(entity)
            # "**a **" is not bold. Indentation in a block is content.
            start = entity.offset + (0 if entity.type == MessageEntity.PRE else len(text) - len(text.lstrip()))
            end = entity.offset + entity.length - (len(text) - len(text.rstrip()))
            if text.strip():
                opening, closing = self._build_markers(entity, start, end)
                openings.append((start, start, opening))
                closings.insert(0, (end, end, closing))
        return self._apply_replacements([*closings, *openings], excluded)

    def _build_markers(self, entity: MessageEntity, start: int, end: int) -> tuple[str, str]:
        if entity.type == MessageEntity.TEXT_LINK:
            return "[", f"]({entity.url})"
        if entity.type not in _MARKERS:
            return "", ""
        before = self._decode_range(max(0, start - CONTEXT_LENGTH), start)
        after = self._decode_range(end, end + CONTEXT_LENGTH)
        return build_markers(_MARKERS[entity.type], before, self._decode_range(start, end), after)

    def _apply_replacements(self, replacements: Iterable[_Replacement], excluded: Sequence[MessageEntity]) -> str:
        deletions = [(entity.offset, entity.offset + entity.length, "") for entity in excluded]
        parts, position = [], 0
        for start, end, text in sorted([*replacements, *deletions], key=lambda replacement: replacement[0]):
            parts += [self._decode_range(position, start), text]
            position = max(position, end)
        return replace_invalid_characters("".join([*parts, self._decode_range(position, len(self._encoded))])).strip()

    def _is_inside(self, offset: int, types: Collection[str]) -> bool:
        return any(entity.type in types and 0 <= offset - entity.offset < entity.length for entity in self._entities)

    def _decode_range(self, start: int, end: int) -> str:
        return self._encoded[2 * start : 2 * end].decode("utf-16-le", "replace")


def count_utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
