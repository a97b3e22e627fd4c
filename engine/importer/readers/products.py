"""The JSON exports of QnA Maker and QnABot."""

from collections.abc import Callable
from typing import Any, NamedTuple

from askwell.engine.importer.readers.headers import normalize_header
from askwell.engine.importer.readers.items import check_enabled, extract_first_text, extract_texts, split_keys_by_answer
from askwell.engine.importer.readers.roles import ColumnRole
from askwell.engine.importer.results import ParseResult, SourceLocation


class Product(NamedTuple):
    name: str
    required_key: str  # identifies the product's items
    read: Callable[[SourceLocation, dict[str, Any], ParseResult], None]

    def matches_items(self, items: list[Any]) -> bool:
        return any(self.required_key in map(normalize_header, item) for item in items if isinstance(item, dict))


def _read_qna_maker(location: SourceLocation, item: dict[str, Any], result: ParseResult) -> None:
    members = _lower_keys(item)  # Custom Question Answering capitalizes the keys in an export, but not in its API
    dialog = _lower_keys(members.get("dialog") or members.get("context"))
    result.ignored_counts["metadata"] += bool(members.get("metadata"))
    result.ignored_counts["follow-up prompts"] += bool(dialog.get("prompts"))
    questions, key = extract_texts(members.get("questions")), extract_first_text(members.get("id")).lstrip("0")
    answer = _select_answer(item, result)
    result.add_record(location, questions, answer, enabled=check_enabled(location, item, result), key=key)


def _read_qnabot(location: SourceLocation, item: dict[str, Any], result: ParseResult) -> None:
    if (extract_first_text(item.get("type")) or "qna") != "qna":
        result.report_skipped(location, "a quiz, slot type or text passage")
        return
    plain_answer = _select_answer(item, result)
    answer = extract_first_text(_lower_keys(item.get("alt")).get("markdown")) or plain_answer
    if "{{" in answer:
        result.add_warning(location, "Check, its Handlebars template will be sent as written")
    result.ignored_counts["Lambda hooks"] += bool(item.get("l"))
    result.ignored_counts["cards and buttons"] += any(_lower_keys(item.get("r")).values())
    result.ignored_counts["topics"] += bool(item.get("t"))
    questions, key = extract_texts(item.get("q")), extract_first_text(item.get("qid"))
    result.add_record(location, questions, answer, enabled=check_enabled(location, item, result), key=key)


def _select_answer(item: dict[str, Any], result: ParseResult) -> str:
    roles, values = split_keys_by_answer(tuple(item), result.column_selection)[0], list(item.values())
    return extract_first_text([values[index] for index in roles.get(ColumnRole.ANSWER, ())])


def _read_alterations(location: SourceLocation, item: dict[str, Any], result: ParseResult) -> None:
    result.add_synonyms(location, extract_texts(_lower_keys(item).get("alterations")))


def _lower_keys(value: Any) -> dict[str, Any]:
    return {key.lower(): member for key, member in value.items()} if isinstance(value, dict) else {}


_QNA_MAKER = Product("a QnA Maker export", "questions", _read_qna_maker)

# Indexed by the JSON key of the item list.
PRODUCTS = {
    "qnadocuments": _QNA_MAKER,
    "qnalist": _QNA_MAKER,
    "qnas": _QNA_MAKER,  # Custom Question Answering
    **dict.fromkeys(("synonyms", "wordalterations"), Product("synonyms", "alterations", _read_alterations)),
    "qna": Product("a QnABot export", "qid", _read_qnabot),
}
