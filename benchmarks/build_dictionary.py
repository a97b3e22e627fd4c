"""Builds engine/text/data/dictionary.tsv.gz from WordNet 3.0, Chinese Open Wordnet, Unihan and jieba's dictionary.

    python -m benchmarks.build_dictionary WORDNET_DIRECTORY wn-data-cmn.tab Unihan_Readings.txt.bz2

engine/text/data/NOTICE lists the sources, and engine/text/dictionary.py describes the records.
"""

import argparse
import bz2
import gzip
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import jieba
import Stemmer

from askwell.engine.text.dictionary import DICTIONARY_FILE, WordClass

PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
WORD_CLASSES = {"n": WordClass.NOUN, "v": WordClass.VERB, "a": WordClass.ADJECTIVE, "r": WordClass.ADVERB}
# By jieba's tag, or its first letter. Idioms and fixed phrases (i, l) are rarely the subject of a question.
JIEBA_CLASSES = dict.fromkeys("vil", WordClass.VERB) | dict.fromkeys("abz", WordClass.ADJECTIVE)
JIEBA_CLASSES |= dict.fromkeys("dcefmopqruy", WordClass.ADVERB)
JIEBA_CLASSES |= {"ns": WordClass.NAME, "nt": WordClass.NAME, "vn": WordClass.NOUN, "an": WordClass.NOUN}
MIN_JIEBA_FREQUENCY = 10
MIN_FUNCTION_ADVERB_FREQUENCY = 1500  # rarer "adverbs" carry meaning, or are tagging errors such as 大连
MAX_SENSES = 5  # per lemma and part of speech, most frequent first
# WordNet's lexicographer files: animal, artifact, body, food, location, person, plant, quantity, substance, time.
CONCRETE_FILES = (5, 6, 8, 13, 15, 18, 20, 23, 27, 28)
HYPERNYM, ANTONYM = ("@", "@i"), ("!",)
RELATED = ("+", "&", "\\", "=", "$")  # derivation, similar adjective, pertainym, attribute, verb group

type Pointers = dict[str, list[tuple[str, str]]]  # by synset: (pointer symbol, target synset)


def read_fields(path: Path) -> Iterator[list[str]]:
    return (line.split() for line in path.read_text().splitlines() if not line.startswith(" "))


def read_concrete_synsets(directory: Path) -> set[str]:
    return {f"{fields[0]}-n" for fields in read_fields(directory / "data.noun") if int(fields[1]) in CONCRETE_FILES}


def read_pointers(directory: Path) -> Pointers:
    pointers = {}
    for tag, name in PARTS_OF_SPEECH.items():
        for fields in read_fields(directory / f"data.{name}"):
            start = 5 + 2 * int(fields[3], 16)
            pointers[f"{fields[0]}-{tag}"] = [
                (fields[index], f"{fields[index + 1]}-{fields[index + 2].replace('s', 'a')}")
                for index in range(start, start + 4 * int(fields[start - 1]), 4)
            ]
    return pointers


def read_english_words(directory: Path) -> dict[str, tuple[str, list[str]]]:
    """Return the word class and synsets of each stem, and of each two-word lemma."""
    stem = Stemmer.Stemmer("english").stemWord
    synsets, votes = defaultdict(list), defaultdict(Counter)
    for tag, name in PARTS_OF_SPEECH.items():
        irregular_forms = defaultdict(list)
        for form, lemma, *_ in read_fields(directory / f"{name}.exc"):
            irregular_forms[lemma].append(form)
        for lemma, _, sense_count, *fields in read_fields(directory / f"index.{name}"):
            if re.fullmatch("[a-z]+(_[a-z]+)?" if tag == "v" else "[a-z]+", lemma):
                offsets = fields[-int(sense_count) :]
                for key in {" ".join(map(stem, form.split("_"))) for form in (lemma, *irregular_forms[lemma])}:
                    synsets[key] += [f"{offset}-{tag}" for offset in offsets[:MAX_SENSES]]
                    tagged_sense_count = int(fields[-int(sense_count) - 1])
                    votes[key][tag] += (len(offsets) + 2 * tagged_sense_count) * (tag != "r")
    return {key: (WORD_CLASSES[votes[key].most_common(1)[0][0]], synsets[key]) for key in synsets}


def read_chinese_words(path: Path) -> dict[str, tuple[str, list[str]]]:
    synsets, tags = defaultdict(list), {}
    for synset, *_, lemma in (line.split("\t") for line in path.read_text().splitlines()[1:]):
        synsets[lemma.partition("+")[0].strip()].append(synset)
    for word, frequency, tag in (line.decode().split() for line in jieba.Tokenizer().get_dict_file()):
        word_class = JIEBA_CLASSES.get(tag) or JIEBA_CLASSES.get(tag[0], WordClass.NOUN)
        if tag == "d" and int(frequency) < MIN_FUNCTION_ADVERB_FREQUENCY:
            word_class = WordClass.ADJECTIVE
        is_needed = word in synsets or (int(frequency) >= MIN_JIEBA_FREQUENCY and word_class != WordClass.NOUN)
        if is_needed and len(word) <= 4 and not word.isascii():
            tags[word] = word_class
    return {word: (word_class, synsets[word]) for word, word_class in tags.items()}


def read_syllables(path: Path) -> dict[str, set[str]]:
    """Return the toneless pinyin of the 8,105 characters of the Table of General Standard Chinese Characters."""
    syllables = {}
    for code, readings in re.findall(r"U\+(\w+)\tkTGHZ2013\t(.+)", bz2.decompress(path.read_bytes()).decode()):
        decomposed = unicodedata.normalize("NFD", readings).replace("u\u0308", "v")
        syllables[chr(int(code, 16))] = set(re.findall("[a-z]+", decomposed.encode("ascii", "ignore").decode()))
    return syllables


def build_records(wordnet_directory: Path, chinese_wordnet: Path, unihan_readings: Path) -> Iterator[tuple[str, ...]]:
    pointers = read_pointers(wordnet_directory)
    words = read_english_words(wordnet_directory) | read_chinese_words(chinese_wordnet)
    concrete_synsets = read_concrete_synsets(wordnet_directory)
    used_synsets = {synset for _, synsets in words.values() for synset in synsets} & pointers.keys()
    ids = {synset: f"{index:x}" for index, synset in enumerate(sorted(used_synsets))}

    def format_ids(synsets: list[str]) -> str:
        return " ".join(dict.fromkeys(ids[synset] for synset in synsets if synset in ids))

    for key, (word_class, synsets) in words.items():
        is_concrete = word_class == WordClass.NOUN and not concrete_synsets.isdisjoint(synsets[:1])
        yield key, WordClass.CONCRETE_NOUN if is_concrete else word_class, format_ids(synsets)
    for synset, synset_id in ids.items():
        fields = [
            format_ids([target for symbol, target in pointers[synset] if symbol in symbols])
            for symbols in (HYPERNYM, RELATED, ANTONYM)
        ]
        if any(fields):
            yield f"#{synset_id}", *fields
    characters = defaultdict(str)
    for character, syllables in read_syllables(unihan_readings).items():
        yield f"@{character}", " ".join(sorted(syllables))
        for syllable in syllables:
            characters[syllable] += character
    yield from ((f"@{syllable}", text) for syllable, text in characters.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sources", nargs=3, type=Path)
    lines = sorted("\t".join(record).encode() + b"\n" for record in build_records(*parser.parse_args().sources))
    Path(str(DICTIONARY_FILE)).write_bytes(gzip.compress(b"".join(lines), mtime=0))


if __name__ == "__main__":
    main()
