from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from askwell.engine.arrays import Floats

type Outcome = Literal["answered", "generated", "fallback"]

MIN_TOPIC_SCORE = 0.3


@dataclass(frozen=True)
class Candidate:
    entry_id: int
    title: str
    answer: str
    score: float
    mean_prob: float | None  # None until the seq2seq has been trained on this answer
    features: Mapping[str, float]


@dataclass(frozen=True)
class Keyword:
    word: str
    hit: bool
    credit: float
    weight: float


class Conflict(NamedTuple):
    """A difference between a question and a stored one that makes the stored answer unsafe to send."""

    kind: str
    query_text: str
    stored_text: str


def compute_mean_credit(keywords: Sequence[Keyword]) -> float:
    """The weighted mean of the credits, or 0 without keywords."""
    total_weight = sum(keyword.weight for keyword in keywords)
    return sum(keyword.credit * keyword.weight for keyword in keywords) / total_weight if total_weight else 0.0


@dataclass(frozen=True)
class Confidence:
    """How well the words of a question support one answer."""

    soft: float = 0.0
    exact: float = 0.0
    keywords: tuple[Keyword, ...] = ()
    conflict: Conflict | None = None

    @property
    def missed_keywords(self) -> tuple[str, ...]:
        return tuple(keyword.word for keyword in self.keywords if not keyword.hit)


class QueryEmbedding(NamedTuple):
    """The last-layer unit vector of a query. The log stores it for a fallback, so clustering need not encode it."""

    encoder_name: str
    vector: Floats


class Turn(NamedTuple):
    """An earlier question of a conversation."""

    question: str
    entry_id: int | None  # the entry that was sent or selected
    followed_question: str | None = None
    log_id: int = 0
    suggested_entry_ids: Sequence[int] = ()
    topic: str | None = None  # the best candidate's title, if its score reached `MIN_TOPIC_SCORE`

    @classmethod
    def from_result(cls, result: AnswerResult) -> Turn:
        topic = result.candidates[0].title if result.score >= MIN_TOPIC_SCORE else None
        return cls(result.question, result.entry_id, result.followed_question, topic=topic)


@dataclass(frozen=True)
class AnswerResult:
    question: str
    outcome: Outcome = "fallback"
    answer: str | None = None  # None on a fallback
    entry_id: int | None = None  # None on a fallback, and for new text from open generation
    candidates: tuple[Candidate, ...] = ()  # best first
    suggestions: tuple[Candidate, ...] = ()  # only on a fallback
    confidence: Confidence = Confidence()
    keyword_confidence: float = 0.0  # the one of `soft` and `exact` that was compared with `min_confidence`
    passage: str | None = None
    source_url: str | None = None
    followed_question: str | None = None  # the earlier question that this one was read with
    is_cleaned: bool = False  # whether the result is for `question` after preprocessing
    embedding: QueryEmbedding | None = field(default=None, compare=False, repr=False)

    @property
    def title(self) -> str | None:
        return next((entry.title for entry in self.candidates if entry.entry_id == self.entry_id), None)

    @property
    def is_exact_match(self) -> bool:
        return self.entry_id is not None and self.score == 1 and len(self.candidates) == 1 and not self.is_cleaned

    @property
    def best_candidate(self) -> Candidate | None:
        return self.candidates[0] if self.candidates else None

    @property
    def score(self) -> float:
        return self.candidates[0].score if self.candidates else 0.0

    @property
    def mean_prob(self) -> float | None:
        return self.candidates[0].mean_prob if self.candidates else None
