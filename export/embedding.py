"""The vectors by which unanswered questions are clustered: stored or encoded, and then whitened against the FAQ."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched
from typing import Self

import numpy as np

from askwell.engine.arrays import Floats, normalize_vectors
from askwell.engine.conversations.vectors import load_vectors, replace_vectors, round_vectors
from askwell.engine.database.connection import Database
from askwell.engine.encoder.encoder import LAST_LAYER, Encoder
from askwell.engine.encoder.selection import is_latin
from askwell.engine.engine import Engine
from askwell.engine.errors import StorageError
from askwell.engine.index.index import Index
from askwell.engine.index.ngrams import NgramVectorizer
from askwell.engine.progress import ProgressCallback
from askwell.engine.text.boilerplate import remove_courtesies, remove_identifiers
from askwell.engine.text.normalization import fold_text, strip_punctuation
from askwell.engine.text.tokenization import Lexicon

logger = logging.getLogger(__name__)

EMBEDDING_BATCH_SIZE = 500
NGRAM_DIMENSION = 512
MAX_FAQ_SAMPLE_SIZE = 2000
WHITENING_STRENGTH = 200.0
MIN_SHARED_EIGENVALUE = 2.0  # the topic of one or two entries is not damped: askers miss those too
WHITENING_PRIOR_COUNT = 50  # shrinks the covariance of a small FAQ towards zero
_STAGE = "Encoding unanswered questions"


@dataclass(frozen=True)
class VectorSpace:
    """One encoder, with the FAQ's synonyms and one question's vector for each of a sample of its entries."""

    encoder: Encoder
    lexicon: Lexicon
    faq_vectors: Floats

    @classmethod
    def from_index(cls, index: Index) -> Self:
        entries = np.arange(0, index.entry_count, max(index.entry_count // MAX_FAQ_SAMPLE_SIZE, 1))
        rows = index.columns.get_question_rows(entries, 1)
        return cls(index.encoder, index.lexicon, index.columns.get_row_vectors(rows)[:, LAST_LAYER])

    def embed_questions(self, database: Database, texts: Mapping[int, str], progress: ProgressCallback) -> Floats:
        """Return a unit vector for each of `texts`, whose keys are log ids. With no encoder, it is of n-grams."""
        if not self.encoder.width:
            return self._hash_ngrams(list(texts.values()))
        log_ids = list(texts)
        with database.read() as connection:
            vectors = load_vectors(connection, log_ids, self.encoder.name, self.encoder.width)
        missing_rows, is_writable = np.flatnonzero(~vectors.any(axis=1)).tolist(), True
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for start in range(0, len(missing_rows), EMBEDDING_BATCH_SIZE):
                progress(_STAGE, start, len(missing_rows))
                rows = missing_rows[start : start + EMBEDDING_BATCH_SIZE]
                batch = {log_ids[row]: texts[log_ids[row]] for row in rows}
                # Rounded as the stored vectors are, so that the next run gives the same clusters.
                vectors[rows] = round_vectors(np.array(list(pool.map(self._encode_text, batch.values()))))
                is_writable = is_writable and self._store_vectors(database, batch, vectors[rows])
        if missing_rows:
            progress(_STAGE, len(missing_rows), len(missing_rows))
        return whiten_vectors(vectors, self.faq_vectors)

    def _store_vectors(self, database: Database, texts: Mapping[int, str], vectors: Floats) -> bool:
        """Return False if the database is read-only, locked or full. That only makes the next run slower."""
        try:
            with database.write() as connection:
                replace_vectors(connection, texts, self.encoder.name, vectors)
        except StorageError as error:
            logger.debug("The vectors of unanswered questions were not stored. %s", error)
            return False
        return True

    def _clean_text(self, text: str) -> str:
        return self.lexicon.replace_synonyms(remove_identifiers(remove_courtesies(fold_text(text)), lambda _: False))

    def _encode_text(self, text: str) -> Floats:
        vector: Floats = self.encoder.encode(self.lexicon.tokenize_text(self._clean_text(text))).vectors[LAST_LAYER]
        return vector

    def _hash_ngrams(self, texts: Sequence[str]) -> Floats:
        normalized_texts = [strip_punctuation(self._clean_text(text)) for text in texts]
        vectorizer = NgramVectorizer.fit(normalized_texts)
        batches = batched(normalized_texts, EMBEDDING_BATCH_SIZE, strict=False)
        return normalize_vectors(
            np.vstack([vectorizer.transform(batch).to_dense(NGRAM_DIMENSION) for batch in batches])
        )


def select_vector_spaces(engine: Engine, texts: Sequence[str]) -> Iterator[tuple[VectorSpace, list[int]]]:
    """Group the indices of `texts` by the encoder that the engine answers them with, whose vectors the log has."""
    indices_by_script: dict[bool, list[int]] = {}
    for index, text in enumerate(texts):
        indices_by_script.setdefault(is_latin(text), []).append(index)
    groups: dict[str, tuple[VectorSpace, list[int]]] = {}
    for indices in indices_by_script.values():
        if pipeline := engine.get_pipeline(texts[indices[0]]):
            space = VectorSpace.from_index(pipeline.index)
        else:  # the FAQ is empty
            encoder = engine.get_encoder([texts[index] for index in indices])
            space = VectorSpace(encoder, Lexicon({}), np.zeros((0, encoder.width), np.float32))
        groups.setdefault(space.encoder.name, (space, []))[1].extend(indices)
    yield from groups.values()


def whiten_vectors(vectors: Floats, faq_vectors: Floats) -> Floats:
    """Damp the directions that many FAQ entries share, such as the product's name, and normalize.

    An eigenvalue of the FAQ's scatter matrix is about the number of entries that share its direction.
    """
    eigenvalues, directions = np.linalg.eigh(faq_vectors.T @ faq_vectors)
    is_shared = eigenvalues > MIN_SHARED_EIGENVALUE
    variances = (eigenvalues[is_shared] - MIN_SHARED_EIGENVALUE) / (len(faq_vectors) + WHITENING_PRIOR_COUNT)
    directions, scales = directions[:, is_shared], (1 + WHITENING_STRENGTH * variances) ** -0.5
    return normalize_vectors(vectors - (vectors @ directions * (1 - scales)) @ directions.T)
