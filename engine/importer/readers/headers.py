"""Detection of the role of a column or JSON key from its name."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from askwell.engine.importer.readers.roles import TEXT_ROLES, ColumnRole, ColumnsByRole
from askwell.engine.importer.results import ColumnSelection
from askwell.engine.text.normalization import fold_text

_OTHER = r"(similar|alternat(e|ive)|alt|extra|other|more|additional|extended)"
_ANSWER = r"(answers?|repl(y|ies)|responses?)"
_PUBLICATION = r"(publish(ing)?|publication|review|approval)"
_INTERNAL = r"internal|private|confidential|staff|agent|draft|内部|对内|保密|机密|草稿"
_AUDIENCE = rf"({_INTERNAL}|public|external|customerfacing|对外|外部|公开)(only)?"

# Matched against a full normalized name. For questions and answers, earlier patterns take precedence.
_NAMES: tuple[tuple[ColumnRole, str], ...] = (
    (ColumnRole.QUESTION, r"(standard|main)question|标准(问|问题|问法)"),
    (ColumnRole.QUESTION, r"questions?|q|问题|提问|问|问句"),
    (ColumnRole.QUESTION, r"(the|faq|user|customer|common|frequentlyasked)s?questions?|question(text|title)"),
    (ColumnRole.QUESTION, r"(常见|用户|客户)(问题|提问)|问题(描述|标题|内容|名称)|问法"),
    (ColumnRole.QUESTION, r"query|patterns|utterances?"),
    (ColumnRole.TITLE, r"post|prompt|instruction|分段标题|sectiontitle|标题|title|input|faq"),
    (ColumnRole.ANSWER, r"markdown"),  # QnABot keeps its links only here
    (ColumnRole.ANSWER, r"answers?|a|(标准)?答案|回答|答"),
    (
        ColumnRole.ANSWER,
        rf"(the|faq|bot|our|standard|accepted)?{_ANSWER}(text)?|(机器人|标准|客服)?(回答|回复|答复|解答)",
    ),
    (ColumnRole.ANSWER, r"(答案|回答|回复|分段)内容|sectioncontent|solution|解决方案|completion|output"),
    (ColumnRole.ANSWER, rf"{_AUDIENCE}({_ANSWER}|答案|回答|回复)|({_ANSWER}|答案|回答|回复){_AUDIENCE}|customeranswer"),
    (
        ColumnRole.PHRASINGS,
        rf"{_OTHER}(questions?|phrasings?|wordings?)|(question)?(variants?|variations?)|alternatives",
    ),
    (
        ColumnRole.PHRASINGS,
        r"phrasings?|paraphrases?|aliases|trainingphrases|index(es)?|(相似|扩展|其他|类似)(问|问题|问法)",
    ),
    (ColumnRole.COUNTER_EXAMPLES, r"counterexamples?|negative(examples?|questions?)|反例(问|问题|问法)?"),
    (
        ColumnRole.ENABLED,
        r"(is)?(enabled?|active|published|visible)|ispublic|(是否)?(启用|生效|有效)|是否(发布|公开|上线)",
    ),
    (ColumnRole.DISABLED, r"(is)?(disabled?|inactive|archived)|iscontextonly|(是否)?(停用|禁用)"),
    (
        ColumnRole.RESTRICTED,
        r"(is)?(draft|hidden|internal|private|deprecated|deleted)(only)?|(是否)?(草稿|隐藏|内部|删除)",
    ),
    (ColumnRole.STATUS, rf"{_PUBLICATION}?status|state|visibility|(启用|发布|审核)?状态"),
    (ColumnRole.KEY, r"qnaid|qid|entryid"),
)
_PATTERNS = [(role, re.compile(rf"(?:{names})(?P<number>\d{{1,3}})?")) for role, names in _NAMES]
_HINT = re.compile(r"[(\[【][^()\[\]【】]*[)\]】]")
_INTERNAL_MARK = re.compile(
    rf"{_INTERNAL}|secret|restricted|hidden|employee|admin|\b(not?|non|never|don.?t)\W+(for\W+)?(public|send|share|cust)"
    r"|[勿不非](要|可)?(外传|发送|公开|对外)|员工"
)
_MAX_NAME_LENGTH = 200


@lru_cache(maxsize=4096)
def normalize_header(name: str) -> str:
    """Fold case, and remove spaces, punctuation and bracketed hints. MaxKB's answer hint contains 问题."""
    return "".join(filter(str.isalnum, _HINT.sub("", fold_text(name[:_MAX_NAME_LENGTH]))))


def detect_column_roles(
    names: Sequence[str], selection: ColumnSelection, hidden_columns: Collection[int] = ()
) -> ColumnsByRole:
    """Assign roles by name; `selection` overrides them. A hidden column can disable a row, but supplies no text."""
    matches = ((_match_header(normalize_header(name)), index) for index, name in enumerate(names))
    roles: ColumnsByRole = {}
    for (rank, _), index in sorted((match, index) for match, index in matches if match):
        role = _NAMES[rank][0]
        if index not in hidden_columns or role not in TEXT_ROLES:
            roles.setdefault(role, []).append(index)
    if selection.questions:
        roles.pop(ColumnRole.PHRASINGS, None)
        roles.pop(ColumnRole.TITLE, None)
        indexes = [index for name in selection.questions for index in _find_columns(names, name)]
        _assign_role(roles, ColumnRole.QUESTION, indexes)
    if selection.answer:
        _assign_role(roles, ColumnRole.ANSWER, _find_columns(names, selection.answer))
    if ColumnRole.QUESTION not in roles and ColumnRole.TITLE in roles:
        roles[ColumnRole.QUESTION] = roles.pop(ColumnRole.TITLE)[:1]
    if ColumnRole.QUESTION not in roles and ColumnRole.PHRASINGS in roles:
        roles[ColumnRole.QUESTION] = roles.pop(ColumnRole.PHRASINGS)
    return {role: indexes for role, indexes in roles.items() if indexes}


def is_list_column(name: str) -> bool:
    """Whether each cell of column `name` can contain several questions. A numbered column contains one."""
    normalized = normalize_header(name)
    rank, number = _match_header(normalized) or (0, 0)
    is_single = _NAMES[rank][0] in (ColumnRole.QUESTION, ColumnRole.TITLE)
    return not number and (not is_single or normalized in ("patterns", "utterances"))


def get_role(name: str) -> ColumnRole | None:
    match = _match_header(normalize_header(name))
    return _NAMES[match[0]][0] if match else None


@lru_cache(maxsize=4096)
def is_marked_internal(name: str) -> bool:
    return bool(_INTERNAL_MARK.search(fold_text(name[:_MAX_NAME_LENGTH])))


def get_qualifier(name: str) -> tuple[bool, int, str]:
    """Return what distinguishes `name` among columns of its role: its script, number and bracketed hints."""
    _, number = _match_header(normalize_header(name)) or (0, 0)
    hints = "".join(_HINT.findall(fold_text(name)))
    return normalize_header(name).isascii(), number, "".join(filter(str.isalnum, hints))


@lru_cache(maxsize=4096)
def _match_header(name: str) -> tuple[int, int] | None:
    """Return the rank of the first matching pattern, and the numeric suffix of `name`."""
    for rank, (_, pattern) in enumerate(_PATTERNS):
        if match := pattern.fullmatch(name):
            return rank, int(match["number"] or 0)
    return None


def _find_columns(names: Sequence[str], selected_name: str) -> list[int]:
    normalized = normalize_header(selected_name)
    exact = [index for index, name in enumerate(names) if fold_text(name) == fold_text(selected_name)]
    return exact or [index for index, name in enumerate(names) if normalized and normalize_header(name) == normalized]


def _assign_role(roles: ColumnsByRole, role: ColumnRole, indexes: list[int]) -> None:
    for other, columns in roles.items():
        roles[other] = [index for index in columns if index not in indexes]
    roles[role] = indexes
