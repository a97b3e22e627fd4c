from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import regex

from askwell.engine.arrays import Ints
from askwell.engine.seq2seq.corpus import END, MAX_ANSWER_TOKENS, UNKNOWN
from askwell.engine.text.formatting import count_common_prefix
from askwell.engine.text.tokenization import Lexicon

MAX_VOCABULARY = 6000  # Mean-Prob computes a softmax of this size per token
_TOKEN = regex.compile(r"(?V1)\s*(?:(?P<han>\p{Han}+)|[\w--\p{Han}]+|\S)")


@dataclass(frozen=True)
class TokenizedAnswers:
    vocabulary: list[str]
    tokens: Ints  # `Corpus` documents these three arrays
    lengths: Ints
    prefix_lengths: Ints

    @classmethod
    def build(cls, texts: Sequence[str]) -> Self:
        lexicon = Lexicon({})
        sequences = [_tokenize_answer(text, lexicon) for text in texts]
        counts = Counter(token for tokens in sequences for token in tokens)
        if len(counts) > MAX_VOCABULARY:
            # Split rare words into characters, so that few tokens are unknown.
            frequent = {token for token, _ in counts.most_common(MAX_VOCABULARY // 2)}
            sequences = [[part for word in row for part in ([word] if word in frequent else word)] for row in sequences]
            counts = Counter(token for tokens in sequences for token in tokens)
        vocabulary = ["", "", ""] + [token for token, _ in counts.most_common(MAX_VOCABULARY)]
        token_ids = {token: id_ for id_, token in enumerate(vocabulary)}
        rows = [
            ([token_ids.get(token, UNKNOWN) for token in tokens] + [END])[:MAX_ANSWER_TOKENS] for tokens in sequences
        ]
        lengths = np.array([len(row) for row in rows])
        tokens = np.array([row + [END] * (MAX_ANSWER_TOKENS - len(row)) for row in rows], np.int16)
        return cls(vocabulary, tokens, lengths, np.minimum(_compute_prefix_lengths(rows), lengths))


def _tokenize_answer(text: str, lexicon: Lexicon) -> list[str]:
    """Each token keeps its leading whitespace, so that concatenation restores `text`."""
    tokens: list[str] = []
    for match in _TOKEN.finditer(text, endpos=MAX_ANSWER_TOKENS * 20):
        words = (
            [word.text for word in lexicon.tokenize_text(match["han"]).words] if match["han"] else [match[0].lstrip()]
        )
        tokens += [match[0].removesuffix("".join(words)) + words[0], *words[1:]]
    return tokens[:MAX_ANSWER_TOKENS]


def _compute_prefix_lengths(rows: list[list[int]]) -> Ints:
    prefix_lengths = np.ones(len(rows), int)
    for left, right in pairwise(sorted(range(len(rows)), key=rows.__getitem__)):
        common_length = count_common_prefix(rows[left], rows[right])
        prefix_lengths[[left, right]] = np.maximum(prefix_lengths[[left, right]], common_length + 1)
    return prefix_lengths
