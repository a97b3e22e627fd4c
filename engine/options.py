from dataclasses import dataclass
from typing import Literal

type RerankMode = Literal["fused", "mean-prob"]
type KeywordMode = Literal["soft", "exact"]
type GenerationMode = Literal["checked", "open", "off"]

# The rerankers' scores have different scales.
DEFAULT_MIN_SCORE: dict[RerankMode, float] = {"fused": 0.65, "mean-prob": 0.5}


@dataclass(frozen=True)
class EngineOptions:
    encoder: str = "auto"  # "auto", "none", a model name or a directory
    rerank: RerankMode = "fused"
    keywords: KeywordMode = "soft"
    generation: GenerationMode = "checked"
    min_confidence: float = 0.7
    min_score: float | None = None

    @property
    def threshold(self) -> float:
        return DEFAULT_MIN_SCORE[self.rerank] if self.min_score is None else self.min_score
