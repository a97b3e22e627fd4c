"""Word classes, WordNet relations and pinyin, for English and Chinese.

The data file holds sorted, tab-separated records, which are found by binary search without being parsed:

    stem or Chinese word    word class    synsets
    #synset                 hypernyms     related synsets    antonyms
    @character              syllables
    @syllable               characters
"""

import gzip
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property, lru_cache
from importlib.resources import files

DICTIONARY_FILE = files("askwell.engine.text") / "data" / "dictionary.tsv.gz"
_HYPERNYMS, _RELATED, _ANTONYMS = range(3)  # the fields of a synset's record


class WordClass(StrEnum):
    NOUN = "n"
    CONCRETE_NOUN = "c"
    NAME = "p"
    VERB = "v"
    ADJECTIVE = "a"
    ADVERB = "r"  # and Chinese function words
    UNKNOWN = "?"


@dataclass(frozen=True)
class Lemma:
    """Most words need only these two fields. Each relation costs one more lookup per synset, so it loads on demand."""

    word_class: WordClass
    synsets: frozenset[str]

    @cached_property
    def hypernyms(self) -> frozenset[str]:
        return _find_relations(self.synsets, _HYPERNYMS)

    @cached_property
    def related(self) -> frozenset[str]:
        """Includes the hypernyms of `hypernyms`."""
        return _find_relations(self.synsets, _RELATED) | _find_relations(self.hypernyms, _HYPERNYMS)

    @cached_property
    def antonyms(self) -> frozenset[str]:
        return _find_relations(self.synsets, _ANTONYMS)

    def is_synonym_of(self, other: Lemma) -> bool:
        return not self.synsets.isdisjoint(other.synsets)

    def is_antonym_of(self, other: Lemma) -> bool:
        return not self.antonyms.isdisjoint(other.synsets) and not self.is_synonym_of(other)

    def is_related_to(self, other: Lemma) -> bool:
        """Whether the two are synonyms, or one is a hypernym or a derivation of the other."""
        return any(
            not first.synsets.isdisjoint(synsets)
            for first, second in ((self, other), (other, self))
            for synsets in (second.synsets, second.hypernyms, second.related)
        )

    def is_sibling_of(self, other: Lemma) -> bool:
        return not self.hypernyms.isdisjoint(other.hypernyms)


@lru_cache(maxsize=5000)
def get_lemma(stem: str) -> Lemma:
    word_class, synset_field = _find_record(stem) or (WordClass.UNKNOWN, "")
    return Lemma(WordClass(word_class), frozenset(synset_field.split()))


def _find_relations(synsets: Iterable[str], field_index: int) -> frozenset[str]:
    return frozenset(" ".join(_find_synset(synset)[field_index] for synset in synsets).split())


@lru_cache(maxsize=5000)
def _find_synset(synset: str) -> list[str]:
    return _find_record(f"#{synset}") or ["", "", ""]


@lru_cache(maxsize=10_000)
def get_syllables(character: str) -> frozenset[str]:
    """Return the toneless pinyin readings of a Han `character`."""
    return frozenset("".join(_find_record(f"@{character}")).split())


@lru_cache(maxsize=2000)
def get_characters(syllable: str) -> str:
    """Return the Han characters that are read as `syllable`, or "" if it is not a pinyin syllable."""
    return "".join(_find_record(f"@{syllable}"))


def _find_record(key: str) -> list[str]:
    blocks, prefix = _load_blocks(), f"\n{key}\t".encode()
    index = bisect_left(blocks, prefix)
    for block in blocks[max(index - 1, 0) : index + 1]:
        if (start := block.find(prefix)) >= 0:
            return block[start + len(prefix) :].partition(b"\n")[0].decode().split("\t")
    return []


@cache
def _load_blocks(block_size: int = 1024) -> list[bytes]:
    """Split the file before the first newline after every `block_size` bytes. One object per record is much slower."""
    data, start, blocks = b"\n" + gzip.decompress(DICTIONARY_FILE.read_bytes()), 0, []
    while (end := data.find(b"\n", start + block_size)) >= 0:
        blocks.append(data[start:end])
        start = end
    return [*blocks, data[start:].removesuffix(b"\n") or b"\xff"]
