"""Deciding whether two questions with the same answer are paraphrases, or share that answer by coincidence."""

import re
from collections.abc import Sequence

from askwell.engine.text.formatting import count_common_prefix
from askwell.engine.text.normalization import fold_text
from askwell.engine.text.tokenization import Lexicon, Word, WordType

_AFFIRMATION = re.compile(r"\W*(?:(?:yes|yep|sure|of course)\b|是的|是\b|对\b|可以|能\b|有\b|支持|当然)")
# An answer that denies, or refers the user elsewhere, is generic regardless of its length.
_DENIAL_OR_REFERRAL = re.compile(
    r"^\W*(?:(?:no|not|nope|sorry|unfortunately|n/a|(?:please )?(?:see|visit|ask|refer))\b|[不否没无暂]|抱歉)"
    r"|\b(?:contact|support|call us|email us|write to|ticket|(?:do|does|is|are) ?n[o']t|cannot|can't|coming soon)\b"
    r"|客服|联系|咨询|工单|详见|请参[考阅见]|不支持|不提供|暂[不无未时]"
)
_MIN_SPECIFIC_ANSWER_WORDS = 4
_QUESTION_WORDS = frozenset(["how", "what", "which", "get", "怎么", "怎样", "如何", "什么"])
_MAX_SWAPPED_WORDS = 2


def find_paraphrases(lexicon: Lexicon, question: str, candidates: Sequence[str], answer: str) -> set[str]:
    """Return the `candidates` that mean the same as `question`, given that all have `answer`. Favors precision."""

    def tokenize_text(text: str) -> list[Word]:
        return lexicon.tokenize_text(lexicon.replace_synonyms(fold_text(text))).words

    question_words, answer_stems = tokenize_text(question), _get_content_stems(tokenize_text(answer))
    question_stems = _get_content_stems(question_words)
    is_specific = len(answer_stems) >= _MIN_SPECIFIC_ANSWER_WORDS
    is_generic = _DENIAL_OR_REFERRAL.search(fold_text(answer)) or (
        _AFFIRMATION.match(fold_text(answer)) and not is_specific
    )

    def is_paraphrase(words: list[Word]) -> bool:
        stems = _get_content_stems(words)
        if stems == question_stems:
            return bool(stems)
        if is_generic or _is_minimal_pair(question_words, words):
            return False
        if 2 * len(stems & question_stems) >= max(len(stems), len(question_stems)):
            return True
        # An answer is not shared by coincidence if it names both subjects, or is specific and names one.
        return sum(bool(answer_stems & side) for side in (stems, question_stems)) >= (1 if is_specific else 2)

    return {text for text in candidates if is_paraphrase(tokenize_text(text))}


def _get_content_stems(words: Sequence[Word]) -> set[str]:
    return {word.stem for word in words if word.word_type != WordType.STOP and word.text not in _QUESTION_WORDS}


def _is_minimal_pair(words: Sequence[Word], other_words: Sequence[Word]) -> bool:
    """Whether one short span is all that differs, as in "ship to Mexico" and "ship to Brazil"."""
    stems, other_stems = [word.stem for word in words], [word.stem for word in other_words]
    prefix_length = count_common_prefix(stems, other_stems)
    suffix_length = count_common_prefix(reversed(stems[prefix_length:]), reversed(other_stems[prefix_length:]))
    shared_length = prefix_length + suffix_length
    return shared_length > 0 and max(len(stems), len(other_stems)) - shared_length <= _MAX_SWAPPED_WORDS
