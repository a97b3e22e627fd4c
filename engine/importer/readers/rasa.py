"""Rasa projects. An intent's examples, its response and the rule between them may be in three different files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from askwell.engine.errors import InputFileError
from askwell.engine.importer.readers.items import extract_texts, filter_objects
from askwell.engine.importer.results import ParseResult, SourceLocation, enumerate_locations
from askwell.engine.text.formatting import format_excerpt

_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\{[^\[\]]*\}\])")
_MEDIA_KEYS = {"image", "buttons", "custom"}
_SLOT = re.compile(r"\{\w+\}")


def is_rasa(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    has_lists = any(isinstance(document.get(key), list) for key in ("nlu", "rules", "stories"))
    return has_lists or isinstance(document.get("responses"), dict)


def join_rasa_files(files: Sequence[ParseResult]) -> None:
    """Add a record for each intent to the file that contains its examples."""
    documents = [document for file in files for document in file.rasa_documents]
    responses: dict[str, Any] = {}
    for document in documents:
        responses |= document["responses"] if isinstance(document.get("responses"), dict) else {}
    nlu_items = (item for document in documents for item in filter_objects(document.get("nlu")))
    if not responses and any("intent" in item for item in nlu_items):
        raise InputFileError("These Rasa intents have no responses. Import the NLU and domain files together.")
    actions_by_intent = {**_map_intent_actions(documents, "stories"), **_map_intent_actions(documents, "rules")}
    for file in files:
        for document in file.rasa_documents:
            file.layouts.append("Rasa")
            for location, item in enumerate_locations(filter_objects(document.get("nlu")), "nlu item"):
                if isinstance(intent := item.get("intent"), str):
                    actions = actions_by_intent.get(intent) or (f"utter_{intent}",)
                    _read_intent(location, item, [responses.get(action) for action in actions], file)
                elif isinstance(word := item.get("synonym"), str):
                    file.add_synonyms(location, [word, *_iter_examples(item)])
                else:
                    file.ignored_counts["regular expressions and lookup tables"] += 1


def _read_intent(location: SourceLocation, item: dict[str, Any], responses: Sequence[Any], result: ParseResult) -> None:
    parts = []
    for variants in map(filter_objects, responses):
        unconditional = [variant for variant in variants if not {"condition", "channel"} & set(variant)]
        parts += extract_texts(unconditional)[:1]
        result.ignored_counts["alternative answers"] += max(len(variants) - 1, 0)
        result.ignored_counts["images and buttons"] += any(_MEDIA_KEYS & set(variant) for variant in variants)
    if not parts:
        result.report_skipped(location, f"intent {format_excerpt(item['intent'])} has no single text response")
        return
    answer = "\n\n".join(parts)
    if _SLOT.search(answer):
        result.add_warning(location, "Check, its response has a {slot} that will be sent as written")
    result.add_record(location, _iter_examples(item), answer)


def _map_intent_actions(documents: Sequence[dict[str, Any]], section: str) -> dict[str, tuple[str, ...]]:
    """Map each intent that starts a rule or story to the following actions, if all occurrences agree."""
    candidates: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
    for document in documents:
        for story in filter_objects(document.get(section)):
            steps = filter_objects(story.get("steps"))
            if steps and not story.get("condition"):
                replies = takewhile(lambda step: isinstance(step.get("action"), str), steps[1:])
                actions = tuple(step["action"] for step in replies)
                for first_step in [steps[0], *filter_objects(steps[0].get("or"))]:
                    if isinstance(first_step.get("intent"), str):
                        candidates[first_step["intent"]].add(actions)
    return {intent: options.pop() for intent, options in candidates.items() if len(options) == 1}


def _iter_examples(item: dict[str, Any]) -> Iterator[str]:
    examples = item.get("examples")
    if isinstance(examples, str):
        examples = [line.strip().removeprefix("-") for line in examples.split("\n") if line.strip().startswith("-")]
    return (_ENTITY.sub(r"\1", text) for text in extract_texts(examples))
