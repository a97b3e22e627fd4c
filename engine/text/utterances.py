"""Telling questions and problem reports from other messages, and splitting a message into its questions."""

import re
from itertools import batched

from askwell.engine.text.normalization import fold_text

MAX_QUESTIONS = 4  # any further ones stay with the last

_WH_WORD = r"(?:how|what|whats|where|when|why|which|who|whom|whose)"
_PRONOUN = r"(?:i|you|u|we|they|any\w*)"
_SUBJECT = rf"(?:{_PRONOUN}|it|he|she|there|this|that|these|those|my|our|your|the|an?|some\w*)"
# "Do" and "have" also start imperatives: "do the update", "have a nice day".
_INVERSION = (
    r"(?:(?:can|could|does|did|is|are|was|were|am|will|would|should|shall|may|must|has)(?:n?'?t)?"
    rf" {_SUBJECT}|(?:do|have)(?:n'?t)? {_PRONOUN})\b"
)
_QUESTION_START = rf"(?:{_WH_WORD}\b(?! (?:an?|i|we|you|they)\b)|{_INVERSION})"
_LEAD_IN = r"(?:(?:hi|hello|hey|so|and|also|but|or|then|ok|okay|btw|please|pls|sorry|all|everyone|folks|guys)\W+){0,4}"
_CHINESE_INTERROGATIVE = (
    r"(?<!我知道)(?:怎么|怎样|咋|如何|为啥|为何|(?<!没)什么|哪|多少|多久|多长|多大|(?<![好十这那前没])几(?![乎率]))(?!怕|\w{0,2}[都也])"
    r"|是否|能否|可否|请问|请教|(?P<verb>\w)[不没](?P=verb)|吗|(?<![什这那多要])么\W*$"
    r"|^[^在着]*呢\W*$"
)
_QUESTION = re.compile(
    rf"\?(?![a-z0-9_=])|(?:^|[.!:;] *|, *(?!which|who)){_LEAD_IN}{_QUESTION_START}|{_CHINESE_INTERROGATIVE}"
    r"|^(?:does|is|can|will) (?!not\b|do\b)\w+ \w|^do \w+s \w|(?<!i know )\bhow (?:to|do|can)\b"
    r"|\bany (?:way|ideas?|tips?|advice|chance)\b"
    r"|\b(?:any|some)(?:one|body) (?:know|else|here|got|have|has|seen)\b"
    r"|\b(?:wonder(?:ing)?|(?:like|want|need) to know)\b"
)
_PROBLEM = re.compile(
    r"\b(?:(?:ca|could|wo|does|is|are|did|has)n'?t|cannot|(?:can|does|is|will) not|unable|no longer"
    r"|(?:never|haven'?t) (?:arrived|received|got|finishes|ends)|not (?:\w+ing|able|found|received)"
    r"|errors?|exception|fail(?:s|ed|ing|ure)?|crash(?:es|ed|ing)?|broken|broke|stuck|hangs?|freez(?:es|ing)|frozen"
    r"|problem|issue|trouble|bug|forgot(?:ten)?|lost|missing|denied|declined|refused|rejected|locked out|timed? ?out"
    r"|keeps? \w+ing|stopped \w+ing|too (?:slow|much|high)|(?:very|so|really) slow|out of sync|need help|help me"
    r"|i (?:need|want|would like) to|i'd like to|trying to)\b"
    r"|无法|不能|不[了上开到动进出行]|失败|报错|出错|错误|异常|闪退|崩溃|卡[住在死顿]|没反应|没有?收到|没有?到账"
    r"|忘[了记]|丢了|坏了|太慢|很慢|故障|有问题|求助|想问|咨询|我[想要](?!去)"
)
_RESOLVED_PROBLEM = re.compile(
    r"\b(?:no|without(?: any| an?)?) (?:more )?(?:problem|issue|trouble|error)s?\b|\bcan'?t wait\b"
    r"|(?<!not )(?<!n't )\b(?:fixed|solved|resolved)\b|(?<!有)没有?问题|解决了|修好了|修复了"
)
_SENTENCE_END = re.compile(
    r"(?<=\?)(?![?？!！a-z0-9_=&])|(?<=[？。！；])(?![?？!！])"  # not the question mark in a URL
    r"|(?<=[.!])(?<!\.\w\.)(?<!etc\.)(?<!\.\.)\s"  # not the period of "e.g." or "etc."
    rf"|\n(?![a-z])|\n(?={_QUESTION_START})"  # not a wrapped line
)
_NEW_TOPIC = r"(?:(?:and )?also\b|btw\b|by the way\b|另外|还有(?!没有|多|几|哪|什么|吗)|以及|对了|(?:顺便|再)问一?下)"
# A possible boundary between two questions in one sentence. After "……吗，" the rest explains the same question.
_CONJUNCTION = re.compile(
    rf"(,? (?:and also|and|also|plus|&),? (?={_QUESTION_START}|(?:does \w+|do \w+s) \w)"
    rf"|, (?=(?:how|what|where|when|why) {_INVERSION})"
    rf"|[，, ]?(?=另外)|[，, ](?={_NEW_TOPIC})|(?<!吗)，)",
    re.IGNORECASE,
)
_PREFIX = re.compile(
    rf"(?:\(?\d[.)、）](?!\d)|[-*•])?\s*(?:(?P<new_topic>{_NEW_TOPIC})|(?:and|plus)(?=,? {_QUESTION_START}))?[\s,，]*",
    re.IGNORECASE,
)
# A question that continues the previous one, as an alternative or a condition.
_CONTINUATION = re.compile(r"(?:or|if (?:so|not|yes))\b|还是|或者")
# A question that has only these words names no topic: "Any idea what I can do?", "该怎么办？".
_GENERIC_QUESTION = re.compile(
    rf"{_WH_WORD}\W*|(?:(?:{_SUBJECT}|how|what|why|can|could|would|will|should|may|do|does|did|is|are|was|be|s|not|me"
    r"|to|about|on|with|out|get|just|actually|immediately|asap|corrected|caus(?:es?|ing)"
    r"|and|so|else|here|now|hi|hello|hey|please|right|ok|possible|normal|way|ideas?|advice|tips?|help|assist|advise|ask"
    r"|question|know|tell|explain|suggest|check|fix(?:ed)?|(?:re)?solved?|going|come|wrong|happen\w*|problem|issue)\b"
    r"|请问|怎么|怎样|如何|什么|回事|解决|处理|情况|原因|有人|遇到过|知道|可以|到底|应该|才能"
    r"|[你您好那我该要这是咋办为啥在对行吗呢啊呀]|\W)*+"
)


def is_question(text: str) -> bool:
    return _QUESTION.search(fold_text(text)) is not None


def is_question_or_problem(text: str) -> bool:
    folded = fold_text(text)
    return bool(_QUESTION.search(folded) or (_PROBLEM.search(folded) and not _RESOLVED_PROBLEM.search(folded)))


def is_generic_question(text: str) -> bool:
    return _GENERIC_QUESTION.fullmatch(fold_text(text)) is not None


def split_questions(text: str) -> list[str]:
    """Return one text for each question. A statement stays with the next question or, at the end, with the last."""
    questions: list[list[str]] = []
    pending: list[str] = []
    for clause in _split_clauses(text):
        prefix = _PREFIX.match(clause)
        clause = clause[prefix.end() :] if prefix else clause
        is_new_topic = bool(prefix and prefix["new_topic"])
        if is_new_topic and _has_topic(pending):  # "My card was declined. Also, how do I ...?"
            questions.append(pending)
            pending = []
        if clause:
            pending.append(clause)
        if questions and _CONTINUATION.match(fold_text(clause)):
            questions[-1] += pending
            pending = []
        elif (is_new_topic or is_question(clause)) and _has_topic([clause]):
            questions.append(pending)
            pending = []
    if len(questions) < 2:
        return [text]
    texts = [" ".join(clauses) for clauses in questions]
    last_index = min(len(texts), MAX_QUESTIONS) - 1
    return [*texts[:last_index], " ".join([*texts[last_index:], *pending])]


def _has_topic(clauses: list[str]) -> bool:
    return any(is_question_or_problem(clause) and not is_generic_question(clause) for clause in clauses)


def _is_specific_question(text: str) -> bool:
    """A sentence's question mark, 呢 and 请问 say nothing about one of its clauses."""
    return is_question(text.rstrip("?？呢").replace("请问", "")) and not is_generic_question(text)


def _split_clauses(text: str) -> list[str]:
    clauses = []
    for sentence in _SENTENCE_END.split(text):
        first, *rest = _CONJUNCTION.split(sentence)
        clauses.append(first)
        has_question = bool(rest) and _is_specific_question(first)
        for separator, part in batched(rest, 2, strict=True):
            is_specific = _is_specific_question(part)
            if has_question and is_specific:
                clauses.append(part)
            else:
                clauses[-1] += separator + part
            has_question |= is_specific
    return [clause.strip() for clause in clauses if any(map(str.isalnum, clause))]
