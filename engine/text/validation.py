import re
from typing import Literal

from askwell.engine.errors import InvalidQuestionError

MAX_QUESTION_LENGTH = 4096

type Language = Literal["zh", "en"]

_HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002ebef]")
_INVALID_CHARACTER = re.compile("[\x00\ud800-\udfff]")
_BINARY_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffd]")


def detect_language(text: str) -> Language:
    return "zh" if _HAN.search(text) else "en"


def replace_invalid_characters(text: str) -> str:
    """Replace NUL and lone surrogates, which databases reject or truncate at."""
    return _INVALID_CHARACTER.sub("\ufffd", text)


def validate_question(text: str) -> str:
    """Return `text` trimmed and without control characters, or raise `InvalidQuestionError`."""
    question = text.strip()
    if not question:
        raise InvalidQuestionError("The message is empty. Type a question.")
    if len(question) > MAX_QUESTION_LENGTH:
        raise InvalidQuestionError(f"The message is too long. Ask in {MAX_QUESTION_LENGTH:,} characters or fewer.")
    # A few control characters are paste artifacts; more than 10% indicates binary data.
    if len(_BINARY_CHARACTER.findall(question)) > len(question) / 10:
        raise InvalidQuestionError("The message is not text. Type a question.")
    return _BINARY_CHARACTER.sub(" ", question)
