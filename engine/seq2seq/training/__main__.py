"""`python -m askwell.engine.seq2seq.training SEGMENT_PREFIX OUTPUT_DIRECTORY` trains, and prints its progress."""

import json
import os
import sys
from pathlib import Path

import numpy as np

from askwell.engine.arrays import Ints, KeyMap, load_arrays, save_arrays
from askwell.engine.index.columns import IndexColumns
from askwell.engine.index.segment import Segment
from askwell.engine.progress import ProgressCallback
from askwell.engine.seq2seq.corpus import CORPUS_PREFIX, MAX_QUESTION_WORDS, VOCABULARY_FILE, Corpus, convert_words
from askwell.engine.seq2seq.training.export import export_model
from askwell.engine.seq2seq.training.loop import Dataset, train_network
from askwell.engine.seq2seq.training.vocabulary import TokenizedAnswers

MAX_ENTRIES = 20_000  # the network's capacity. Further entries are answered without a Mean-Prob
MAX_EXAMPLES = 40_000
MAX_QUESTION_VOCABULARY = 12_000
EMBEDDING_DIMENSION = 96  # for the word embeddings that are learned without an encoder


def train_model(columns: IndexColumns, output_directory: Path, progress: ProgressCallback) -> None:
    entries = np.sort(np.random.default_rng(0).permutation(len(columns.entry_id))[:MAX_ENTRIES])
    texts = [answer for _, answer in columns.get_titles_and_answers(entries)]
    ids_by_text = {text: answer_id for answer_id, text in enumerate(dict.fromkeys(texts))}
    answers = TokenizedAnswers.build(list(ids_by_text))
    answer_ids = np.zeros(len(columns.entry_id), int)
    answer_ids[entries] = [ids_by_text[text] for text in texts]

    rows = _select_example_rows(columns, entries)
    vector_dimension = columns.word_vector.shape[1]  # 0 without an encoder
    word_ids = _build_question_vocabulary(columns, rows[:0] if vector_dimension else rows)

    def get_words(examples: Ints, positions: Ints) -> np.ndarray:
        words = columns.row_word_start[rows[examples]] + positions
        is_word = columns.row_word_count[rows[examples]] > 0  # a question without words has one zero input
        keys, vectors = np.zeros(len(words), np.int64), np.zeros((len(words), vector_dimension), np.float32)
        words = words[is_word]
        keys[is_word] = columns.word_key[words]
        vectors[is_word] = columns.word_vector[words] * columns.word_scale[words][:, None]
        return convert_words(word_ids, keys, vectors)

    dataset = Dataset(
        get_words,
        np.clip(columns.row_word_count[rows].astype(int), 1, MAX_QUESTION_WORDS),
        answer_ids[columns.row_entry[rows]],
        answers,
        vector_dimension or EMBEDDING_DIMENSION,
        0 if vector_dimension else len(word_ids.keys) + 1,
    )
    export_model(train_network(dataset, progress), output_directory)
    ids_by_fingerprint = KeyMap.from_keys(columns.entry_fingerprint[entries], answer_ids[entries])
    corpus = Corpus(word_ids, ids_by_fingerprint, answers.tokens, answers.lengths, answers.prefix_lengths)
    save_arrays(corpus, output_directory / CORPUS_PREFIX)
    (output_directory / VOCABULARY_FILE).write_text(json.dumps(answers.vocabulary))


def _select_example_rows(columns: IndexColumns, entries: Ints) -> Ints:
    counts = columns.entry_question_count[entries]
    max_per_entry = int(counts.max()) if counts.sum() <= MAX_EXAMPLES else MAX_EXAMPLES // len(entries)
    rows = columns.get_question_rows(entries, max_per_entry)
    # Augment a small dataset with each answer's text as one more question.
    return np.r_[rows, columns.entry_answer_row[entries]] if len(rows) < 2000 else rows


def _build_question_vocabulary(columns: IndexColumns, rows: Ints) -> KeyMap:
    counts = KeyMap.count_keys(columns.word_key[columns.get_word_indices(rows)[0]])
    keys = np.sort(counts.keys[np.argsort(-counts.values, kind="stable")[:MAX_QUESTION_VOCABULARY]])
    return KeyMap(keys, np.arange(1, len(keys) + 1))


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(5)  # a serving bot on the same cores takes priority
    # If the parent exits, `print` raises BrokenPipeError, which terminates this process too.
    train_model(
        load_arrays(Segment, Path(sys.argv[1])).columns,
        Path(sys.argv[2]),
        lambda _, completed, total: print(completed + 1, total + 1, flush=True),
    )
