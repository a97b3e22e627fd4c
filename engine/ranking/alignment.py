"""Word alignment between the query and each candidate."""

from dataclasses import dataclass

import numpy as np

from askwell.engine.arrays import Bools, Floats, Ints, compute_offsets, max_by_segment, sum_by_group
from askwell.engine.index.index import Index, Query
from askwell.engine.retrieval.retriever import CandidateSet


@dataclass(frozen=True)
class Alignment:
    """The `stored_*` arrays describe the concatenated words of each candidate's nearest stored question."""

    hits: Bools  # (candidates, query words): whether any of the candidate's questions contains the word
    frequencies: Floats  # (candidates, query words): the fraction of its questions that do
    cosines: Floats  # (candidates, query words): the maximum over the words of its retrieved questions
    nearest_rows: Ints  # (candidates,)
    word_counts: Ints  # (candidates,): the length of its nearest stored question
    stored_candidates: Ints
    stored_keys: Ints
    stored_types: Ints
    stored_cosines: Floats  # the maximum over the query's words
    stored_in_query: Bools
    stored_frequencies: Floats  # the fraction of the candidate's questions that contain the word

    def sum_by_candidate(self, stored_values: Floats | Bools) -> Floats:
        return sum_by_group(self.stored_candidates, stored_values, len(self.word_counts))


def align_words(index: Index, query: Query, candidates: CandidateSet) -> Alignment:
    columns, first_rows = index.columns, compute_offsets(candidates.row_counts)
    words, counts = columns.get_word_indices(candidates.rows)
    cosines = columns.compute_word_cosines(words, query.word_vectors)  # (stored words, query words)
    is_nearest_row = np.zeros(len(counts), bool)
    is_nearest_row[first_rows] = True
    in_nearest_row = is_nearest_row.repeat(counts)
    stored_words, word_counts = words[in_nearest_row], counts[first_rows]
    keys = columns.word_key[stored_words]
    stored_candidates = np.arange(len(first_rows)).repeat(word_counts)
    entries = candidates.entries[stored_candidates]
    question_counts = index.get_entry_document_frequency(candidates.entries[:, None], query.keys)
    return Alignment(
        hits=question_counts > 0,
        frequencies=question_counts / columns.entry_question_count[candidates.entries][:, None],
        cosines=max_by_segment(cosines, np.add.reduceat(counts, first_rows)),
        nearest_rows=candidates.rows[first_rows],
        word_counts=word_counts,
        stored_candidates=stored_candidates,
        stored_keys=keys,
        stored_types=columns.word_type[stored_words],
        stored_cosines=cosines[in_nearest_row].max(axis=1, initial=0),
        stored_in_query=(keys[:, None] == query.keys).any(axis=1),
        stored_frequencies=index.get_entry_document_frequency(entries, keys) / columns.entry_question_count[entries],
    )
