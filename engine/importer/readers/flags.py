"""Columns and keys that disable an entry, such as `enabled` and `status`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from askwell.engine.importer.readers.headers import get_role, normalize_header
from askwell.engine.importer.readers.roles import ColumnRole
from askwell.engine.text.formatting import format_excerpt
from askwell.engine.text.normalization import fold_text

FLAG_ROLES = (ColumnRole.ENABLED, ColumnRole.DISABLED, ColumnRole.RESTRICTED, ColumnRole.STATUS)
_FOLLOW_UP_KEYS = ("context", "dialog")  # QnA Maker and Custom Question Answering nest isContextOnly in these
_TRUE_VALUES = {"true", "yes", "y", "1", "on", "✓", "✔", "✅", "√", "是", "真"}
_FALSE_VALUES = {"false", "no", "n", "0", "off", "否", "假"}
_ACTIVE_STATUSES = {
    *("enabled", "enable", "active", "published", "publish", "live", "public", "approved", "online", "visible"),
    *("启用", "已启用", "生效", "已生效", "有效", "发布", "已发布", "上线", "已上线", "公开", "正常", "开启"),
}
_INACTIVE_STATUSES = {
    *("disabled", "inactive", "draft", "archived", "unpublished", "deprecated", "internal", "private", "hidden"),
    *("停用", "已停用", "禁用", "失效", "无效", "草稿", "下线", "未发布", "内部"),
}
_VALUE_SUFFIX = re.compile(r"(\.0*|。|\ufe0f)$")  # "Yes.", "1.0", and an emoji's variation selector

type Flag = tuple[ColumnRole, str, str]
"""A role, a column name and a cell value."""


def is_enabled(role: ColumnRole, cell: str) -> bool | None:
    """Parse `cell` from a flag or status column. Return None for an unrecognized value."""
    if not (word := fold_text(cell)):
        return True
    word = _VALUE_SUFFIX.sub("", word)
    is_set = word in _TRUE_VALUES or (word == "x" and role is not ColumnRole.STATUS)  # "x" is a check mark
    if role is ColumnRole.RESTRICTED:  # such a column may also contain free-text notes
        return not (is_set or word in _INACTIVE_STATUSES)
    if word in _ACTIVE_STATUSES or word in _INACTIVE_STATUSES:
        return word in _ACTIVE_STATUSES
    return is_set != (role is ColumnRole.DISABLED) if is_set or word in _FALSE_VALUES else None


def is_true(cell: str) -> bool:
    return fold_text(cell) in _TRUE_VALUES


def find_disabling_flag(flags: Iterable[Flag]) -> str | None:
    """Return the reason for disabling the row, or None if every flag is empty or has a recognized enabling value."""
    for role, name, value in flags:
        if not (state := is_enabled(role, value)):
            suffix = ", which is neither yes nor no" if state is None and role is not ColumnRole.STATUS else ""
            return f"{format_excerpt(name, 30)} is {format_excerpt(value, 30)}{suffix}"
    return None


def iter_item_flags(item: Mapping[str, Any]) -> Iterator[Flag]:
    for key, value in item.items():
        role = get_role(key)
        if role in FLAG_ROLES:
            yield role, key, _format_value(value)
        elif isinstance(value, dict) and normalize_header(key) in _FOLLOW_UP_KEYS:
            for name, flag in value.items():
                if normalize_header(name) == "iscontextonly":
                    yield ColumnRole.DISABLED, name, _format_value(flag)


def find_disabling_group_flag(members: Mapping[str, Any]) -> str | None:
    """Check a category or page. Only explicit disabling values count, since API responses also have a `status`."""
    return find_disabling_flag(
        (role, name, value)
        for role, name, value in iter_item_flags(members)
        if (fold_text(value) in _INACTIVE_STATUSES if role is ColumnRole.STATUS else is_enabled(role, value) is False)
    )


def _format_value(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1:
        return _format_value(value[0])
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if value else ""
