"""Messages that steer the conversation instead of asking the FAQ: thanks, "that didn't work", "the second one"."""

import re
from typing import Literal

from askwell.engine.text.normalization import fold_text
from askwell.engine.text.utterances import is_generic_question

type Intent = Literal["human", "failure", "success", "thanks", "goodbye", "greeting", "acknowledgement", "selection"]

_MAX_TEXT_LENGTH = 100
_PERSON = (
    r"(?:(?:an?|the|some|your) )?(?:(?:real|live|actual|human|support|customer) )*(?:human(?: being)?|person|people"
    r"|agent|representative|rep|operator|admin|staff|someone|somebody|support|service|team)"
)
_REQUEST = r"(?:(?:can|could|may) (?:i|you)|(?:i )?(?:want|need|would like|wanna)|i'?d like|let me)?(?: please| just)?"
_CONTACT = r"(?:(?:talk|speak|chat) (?:to|with)|(?:connect|transfer|put) me (?:through )?(?:to|with)|get me|ask)"
_THAT = r"(?:(?:it|that|this)(?:'?s)? )?"
_NOT = rf"{_THAT}(?:still )?(?:(?:did|does|do|is|wo|has)(?:n'?t| not)|not) (?:really )?"
_STILL_IN_CHINESE = r"(?:还是|仍然|依然|依旧)"
# A message has an intent only if these patterns and `_FILLERS` cover all of it. The first intent that occurs wins.
_PATTERNS: dict[Intent, tuple[str, ...]] = {
    "human": (
        rf"{_REQUEST} ?(?:to )?{_CONTACT} {_PERSON}|is there {_PERSON} i can (?:talk|speak) (?:to|with)",
        r"(?:i (?:want|need) |is there )?(?:an? )?(?:(?:real|live|actual) (?:person|agent|human)"
        r"|human(?: agent| support| help| being)?|agent|operator|representative)",
        r"(?:我[想要]*|能不?能?|可以|给我|帮我|有没?有?)*(?:转接?到?|找个?|接|联系|呼叫|叫|换|[跟和与])?"
        r"(?:人工(?:客服|服务)?|真人(?:客服)?)(?:说话|聊聊?|沟通|在)?吗?",
        r"(?:我[想要]*|给我|帮我)*(?:转接?|找个?|联系|呼叫|叫)(?:客服|管理员|工作人员)",
    ),
    "failure": (
        rf"{_NOT}(?:work(?:ing|ed)?|help(?:ing|ful|ed)?|(?:fix|solve)(?: it|e?d)?)(?: for me| at all)?",
        rf"{_NOT}(?:right(?! now)|correct|it)",
        rf"{_NOT}(?:answer(?:ing)? my question|what i (?:asked|meant|need(?:ed)?|want(?:ed)?))",
        rf"{_THAT}(?:still (?:broken|fail(?:s|ing)|the same|happen(?:s|ing)|nothing|stuck)|(?:is )?wrong(?: answer)?)",
        r"(?:still )?(?:(?:get(?:ting)?|hav(?:e|ing)) )?(?:the )?same (?:problem|issue|error|thing)",
        r"(?:still )?no (?:luck|change)|unhelpful|(?:none|neither) of (?:these|those|them|the above)|neither",
        rf"(?:{_STILL_IN_CHINESE}|也|都|并|这个|这样|根本)*(?:不行|不可以|不好使|不管用|不起作用|不对)",
        rf"(?:{_STILL_IN_CHINESE}|也|都|并|这个|这样|根本)*没有?(?:用|效果?|解决|帮助)",
        rf"{_STILL_IN_CHINESE}(?:不能用|一样|老样子|这样|失败|报错)",
        r"问题(?:还在|依旧|还?没有?解决)|答非所问|不是(?:我[想要问]+的|这个(?:意思|问题)?)|答错了|都不是",
    ),
    "success": (
        rf"{_THAT}(?:really )?work(?:ed|s|ing)(?: (?:great|fine|perfectly|for me))?",
        rf"{_THAT}(?:was )?(?:really |very )?(?:(?:fix|solv)ed(?: it| my \w+| the \w+)?|help(?:ed|s|ful))",
        rf"{_THAT}did (?:it|the trick)|problem solved|all (?:good|set|sorted)|(?:got|have) it working",
        r"(?:已经?|问题|现在|这样就?)*(?:解决了?|可以了|搞定了?|成功了|能用了|弄好了|(?<![你您太])好了|行了)",
        r"没问题了|很?有用|管用|有帮助",
    ),
    "thanks": (
        r"thank you|many thanks|(?<!no )thanks?|thank u|thx|tysm|ty|cheers|(?:much )?appreciated?(?: it)?",
        r"非常感谢|太感谢|谢谢|感谢|多谢|谢了|谢啦|辛苦",
    ),
    "goodbye": (r"goodbye|bye|see you|good night|再见|拜拜|晚安",),
    "greeting": (
        r"hello|hiya|hi|hey|good (?:morning|afternoon|evening)",
        r"[你您]好|大家好|早上好|上午好|下午好|晚上好|早安|哈喽|嗨|在吗|在么",
    ),
    "acknowledgement": (
        r"okay|ok|got it|great|cool|perfect|awesome|nice|i see|understood|makes sense|never ?mind|no thanks",
        r"好的|好吧|收到|明白|知道了|懂了|太好了|算了|嗯|👍|👌",
    ),
}
_FILLERS = (
    r"there|all|everyone|team|bot|so much|very much|a lot|again|now|please|pls|but|and|no|nope|yes|yep|yeah|oh|ah|hmm+",
    r"sorry|unfortunately|very|either|though|in advance|for (?:the|your) (?:\w+ )?(?:help|answer|reply)",
    r"(?:i )?(?:already )?tried(?: that| it| this)?(?: already)?",
    r"[啊呀啦哦哈了你您吧呢的请]|大家|一下|但是?|可是|不过|我?试[了过]+|这个?[方办]法|[按照]你说的做?|帮助|解答|回答",
)
_COMPILED_PATTERNS = {
    intent: re.compile(rf"(?<![a-z])(?:{'|'.join(patterns)})(?![a-z])") for intent, patterns in _PATTERNS.items()
}
_ONLY_FILLER = re.compile(rf"(?:(?:{'|'.join(_FILLERS)})(?![a-z])|\W)*+")
_SELECTION = re.compile(
    r"(?:(?:ok|yes|i meant?|i want|我?[选要是就])\W*)?(?:the )?(?:(?:number|option|no\.?|#) ?|第)?"
    r"(?:(last|最后一)|(1|1st|one|first|一)|(2|2nd|two|second|二)|(3|3rd|three|third|三))"
    r"(?: one| option|[个条项])?\W*(?:please|pls|thanks|吧|谢谢)?\W*"
)
_CONFIRMATION = re.compile(r"(?:yes|yeah|yep|是的?|对的?)\W*(?:please|thanks|谢谢)?\W*")
_CLAUSE_END = re.compile(r"(?<=[,.!?])(?=\s)|(?<=[，。！？\n])")
_COURTESIES = ("greeting", "thanks", "acknowledgement", "success", "goodbye")


def detect_intent(text: str) -> Intent | None:
    """Return None if `text` says anything else too, since that may be a question."""
    if len(text) > _MAX_TEXT_LENGTH:
        return None
    remainder, intents = fold_text(text), []
    for intent, pattern in _COMPILED_PATTERNS.items():
        remainder, match_count = pattern.subn(" ", remainder)
        if match_count:
            intents.append(intent)
    if not intents or (intents[0] == "success" and "?" in remainder):
        return None
    if intents[0] == "failure":  # "That didn't work. What should I do?"
        remainder = " ".join(part for part in re.split(r"[,.。!]", remainder) if not is_generic_question(part))
    return intents[0] if _ONLY_FILLER.fullmatch(remainder) else None


def strip_courtesies(text: str) -> str:
    """Remove the greetings and thanks that are clauses of their own, at the start and the end of `text`."""
    clauses = list(filter(None, _CLAUSE_END.split(text)))
    for index in (0, -1):
        while len(clauses) > 1 and detect_intent(clauses[index]) in _COURTESIES:
            del clauses[index]
    return "".join(clauses).strip()


def parse_selection(text: str, option_count: int) -> int | None:
    """Return the list index that `text` names, which may be out of range: 1 for "the second one", -1 for the last."""
    if len(text) > _MAX_TEXT_LENGTH:
        return None
    if option_count and _CONFIRMATION.fullmatch(fold_text(text)):
        return 0 if option_count == 1 else option_count  # "yes" identifies none of several
    match = _SELECTION.fullmatch(fold_text(text))
    return match.lastindex - 2 if match and match.lastindex else None
