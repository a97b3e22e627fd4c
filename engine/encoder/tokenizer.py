"""Subword tokenization for the encoder, with character offsets."""

from collections.abc import Callable, Iterable
from pathlib import Path

MAX_TOKENS = 128

TOKENIZER_FILE = "tokenizer.json"
SENTENCEPIECE_FILE = "sentencepiece.bpe.model"

type Tokenizer = Callable[[str], tuple[list[int], list[str]]]
"""Returns the ids, including the two special tokens, and the strings of the other tokens."""


class HuggingFaceTokenizer:
    def __init__(self, file: Path) -> None:
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(str(file))
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
        self._tokenizer = tokenizer.compile()

    def __call__(self, text: str) -> tuple[list[int], list[str]]:
        ids = self._tokenizer.encode(text, encode_special_tokens=True).ids
        return ids, self._tokenizer.decode_tokens(ids[1:-1])


class XlmrTokenizer:
    """XLM-R's 250,000 pieces take 60 MB in SentencePiece, against 350 MB in `tokenizers`."""

    def __init__(self, file: Path) -> None:
        import sentencepiece

        self._model = sentencepiece.SentencePieceProcessor(model_file=str(file))

    def __call__(self, text: str) -> tuple[list[int], list[str]]:
        ids = self._model.encode(text)[: MAX_TOKENS - 2]
        # XLM-R's ids are SentencePiece's plus 1, and its unknown id is 3.
        return [0, *(id_ + 1 if id_ else 3 for id_ in ids), 2], self._model.id_to_piece(ids)


def load_tokenizer(directory: Path) -> Tokenizer:
    if (directory / SENTENCEPIECE_FILE).exists():
        return XlmrTokenizer(directory / SENTENCEPIECE_FILE)
    return HuggingFaceTokenizer(directory / TOKENIZER_FILE)


def find_token_spans(text: str, tokens: Iterable[str]) -> list[tuple[int, int]]:
    """Return character offsets. A normalized token, such as "e" for "é", is assumed to follow the previous one."""
    spans = []
    end = 0
    for token in tokens:
        piece = token.removeprefix("##").removeprefix("▁")
        if piece in ("[UNK]", "<unk>"):
            piece = "\0"
        start = text.find(piece, end, end + len(piece) + 16)
        if start < 0:
            start = end + text.startswith(" ", end)
        end = start + len(piece)
        spans.append((start, end))
    return spans
