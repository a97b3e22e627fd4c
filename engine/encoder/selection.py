"""Encoder selection for `auto`."""

from collections.abc import Sequence

import regex

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_OTHER_SCRIPT = regex.compile(r"(?V1)[\p{L}--\p{Latin}--\p{Common}]")
# Frequent in English questions, and rare in other Latin-script languages.
_ENGLISH_WORD = regex.compile(
    r"(?i)\b(?:the|how|what|why|when|where|which|who|my|you|your|can|does|did|to|and|with|for|this|that|it|are|have"
    r"|should|there|please|want|need|get|not|on|about|do i|is a|i'm|i am)\b"
)


def is_latin(text: str) -> bool:
    return text.isascii() or not _OTHER_SCRIPT.search(text)


def select_encoder(questions: Sequence[str], answers: Sequence[str] = ()) -> str:
    """The English encoder is more accurate on English, but is selected only for an all-English FAQ."""
    non_latin_count = sum(not is_latin(question) for question in questions)
    # Headings have few function words, so a document's text decides.
    has_english_text = _is_mostly_english(answers) and sum(not is_latin(answer) for answer in answers) <= 0.05 * len(
        answers
    )
    is_english = (_is_mostly_english(questions) or has_english_text) and non_latin_count <= 0.002 * len(questions)
    return ENGLISH_ENCODER if is_english else MULTILINGUAL_ENCODER


def _is_mostly_english(texts: Sequence[str]) -> bool:
    sentences = [text for text in texts if text.count(" ") >= 3]
    return sum(bool(_ENGLISH_WORD.search(sentence)) for sentence in sentences) > 0.75 * len(sentences)
