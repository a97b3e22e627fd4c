"""Separating a question from the greetings, mentions, identifiers and narrative around it. All input is folded text."""

import re
from collections.abc import Callable

_OPENING = "|".join(
    [
        r"(?:hi+|hello|hey|hiya|howdy|greetings|good (?:morning|afternoon|evening|day))\b"
        r"(?: (?:there|all|team|guys|folks|everyone|everybody)\b| [a-z]+(?=[,!]))?",
        r"dear(?: [a-z]+){1,3}(?=[,!:])",
        r"(?:i )?hope (?:you|all|this)[a-z' ]{0,30}(?=[,.!])",
        r"(?:sorry|apologies|excuse me|pardon me)\b(?: (?:to|for|if)\b[a-z' ]{0,40}?(?=[,.!:]| but\b))?(?:,? but\b)?",
        r"(?:i have |i've got |just )?(?:(?:a|one) )?(?:(?:quick|short|silly|dumb|stupid) )?question(?= ?[,.:!-])",
        r"(?:just )?(?:a )?quick (?:question|one)\b",
        r"(?:(?:i was|i am|i'm|just) )+(?:wondering|curious)(?: if| whether)?\b",
        r"(?:can|could|would) (?:you|someone|anyone|somebody) (?:please )?(?:tell me|let me know|explain|confirm|check)"
        r"(?= (?:how|what|when|where|which|who|why|if|whether)\b)(?: if| whether)?",
        r"(?:(?:does )?(?:anyone|anybody) know|do you happen to know|i(?: would|'d) like to (?:know|ask)|may i ask)"
        r"(?: if| whether)?\b",
        r"(?:please|pls|plz|kindly|btw|by the way)\b",
        r"(?:[^\W\d_a-z]{0,3}[你您]们?好|(?:大家|各位|老师|早上|上午|中午|下午|晚上)好)[呀啊]?(?=\W|[请我想麻怎如])",
        r"哈喽|嗨|在[吗么嘛]|亲亲?(?=\W)|不好意思|抱歉(?=\W|打扰)|打扰(?:一?下|了)|劳驾|有(?:没有)?人知道|我?(?:不|想)知道(?=.*(?:[吗哪几]|怎么|如何|什么|多[少久]))",
        r"(?:帮我看[看下]|(?:能|可以)告诉我)(?=.*(?:[哪几]|怎么|如何|什么|多[少久]))",
        r"(?:我?想|麻烦[你您]?|请)+(?:问|咨询|请教|了解|打听)(?:问|一?下)|(?:问|咨询|请教)一?下|我?想?(?:请问|请教)|麻烦问",
    ]
)
_CLOSING = "|".join(
    [
        r"\b(?:(?:many )?thanks|thank (?:you|u)|thx|tia|cheers|(?:(?:kind|best|warm) )?regards)"
        r"(?: (?:a lot|so much|very much|in advance|again|for (?:your|the|any) \w+))*(?:, [a-z]+)?",
        r"\b(?:please help(?: me)?|any (?:ideas?|help|advice)(?: (?:is |would be )?appreciated)?|please|pls|plz|asap)",
        r"(?:非常|十分)?(?:谢谢|感谢|多谢|谢啦|辛苦|麻烦(?=[你您了]))(?:[你您了啦哈啊]|大家|老师)*|急{2,}|在线等",
    ]
)
_PUNCTUATION = r"[\s,.!?:;。、~-]"
_MENTION = r"<@\w+>|@[\w.-]+(?=[\s,:]|$)"
_PREFIX = re.compile(rf"(?:^|(?<=[,.!?:;。] )|(?<=[,!?;。]))(?:(?:{_OPENING}|^(?:{_MENTION})){_PUNCTUATION}*)+")
_SUFFIX = re.compile(rf"(?:{_CLOSING}|(?<=[?.!] )@[\w.-]+){_PUNCTUATION}*$")
_MAX_SUFFIX_LENGTH, _MAX_SUFFIX_COUNT = 80, 3
_IDENTIFIER = re.compile(
    r"(?<![a-z\d])(?:"
    r"\d{4}[-/]\d\d?[-/]\d\d?(?:[ t]\d\d:[\d:.]+z?)?|\d\d?:\d\d:[\d.]+|(?<=\[)\d\d?:\d\d(?=\])"  # timestamps
    r"|\d\d?/\d\d?/\d{4}"
    r"|[\w.+-]{1,64}@[a-z\d-]+\.[a-z.]+"  # email addresses
    r"|#?[a-z]{0,4}-?\d{5}[a-z\d-]*|#\d+|[a-z]*(?:\d+[a-z]+){1,8}\d[a-z\d]*"  # order, phone and booking numbers
    r")",
    re.ASCII,
)
_CLAUSE_BOUNDARY = re.compile(r"(?<=[.!?,:;])\s+|(?<=[。!?;])|(?<=[^\x00-\x7f])[,:]|,(?=[^\x00-\x7f])|[\[\]]| \w+=")


def remove_courtesies(text: str) -> str:
    """Remove greetings, lead-ins, thanks and mentions. If nothing else remains, return `text`."""
    remainder = _PREFIX.sub("", text)
    for _ in range(_MAX_SUFFIX_COUNT):
        if not (suffix := _SUFFIX.search(remainder, max(len(remainder) - _MAX_SUFFIX_LENGTH, 0))):
            break
        remainder = remainder[: suffix.start()].rstrip(" ,")
    return remainder if sum(map(str.isalnum, remainder)) > 1 else text


def remove_identifiers(text: str, is_known: Callable[[str], bool]) -> str:
    """Remove timestamps, email addresses and serial numbers, except those for which `is_known` is true."""
    remainder = _IDENTIFIER.sub(lambda match: match[0] if is_known(match[0]) else "", text)
    if remainder == text or not any(map(str.isalpha, remainder)):
        return text
    return " ".join(remainder.replace("[]", "").split()).strip(" ,:")


def split_clauses(text: str) -> list[str]:
    return [clause for part in _CLAUSE_BOUNDARY.split(text) if (clause := part.strip(" ,:;"))]
