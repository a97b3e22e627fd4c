"""The stored embeddings of logged questions."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import batched

import numpy as np
from sqlalchemy import Connection, bindparam, delete, insert, select

from askwell.engine.arrays import Floats, normalize_vectors, quantize_rows
from askwell.engine.conversations.queries import QUESTION_IN_CONTEXT
from askwell.engine.database.statement import PreparedStatement
from askwell.engine.database.tables.log import ConversationLogRow, LogVectorRow
from askwell.engine.encoder.download import get_cache_directory
from askwell.engine.results import QueryEmbedding

_INSERT = PreparedStatement(insert(LogVectorRow).inline())
_BATCH_SIZE = 2000  # of ids in one statement


def insert_vector(connection: Connection, log_id: int, embedding: QueryEmbedding) -> None:
    """For a log row that was inserted in the same transaction."""
    _INSERT.execute(connection, _build_row(log_id, embedding))


def replace_vectors(connection: Connection, texts: Mapping[int, str], encoder_name: str, vectors: Floats) -> None:
    """Store one vector for each log id in `texts`, unless its row was deleted or redacted after its text was read."""
    query = select(ConversationLogRow.id, QUESTION_IN_CONTEXT).where(ConversationLogRow.id.in_(texts))
    current_texts = dict(connection.execute(query.with_for_update(skip_locked=True)).all())
    rows = [
        _build_row(log_id, QueryEmbedding(encoder_name, vector))
        for (log_id, text), vector in zip(texts.items(), vectors, strict=True)
        if current_texts.get(log_id) == text
    ]
    if rows:
        connection.execute(delete(LogVectorRow).where(LogVectorRow.log_id.in_(current_texts)))
        connection.execute(insert(LogVectorRow), rows)


def load_vectors(connection: Connection, log_ids: Sequence[int], encoder_name: str, width: int) -> Floats:
    """Return a (log_ids, width) array of unit vectors. A row is zero if none of that encoder is stored."""
    query = select(LogVectorRow.log_id, LogVectorRow.vector).where(
        LogVectorRow.encoder == _get_model_key(encoder_name),
        LogVectorRow.log_id.in_(bindparam("log_ids", expanding=True)),
    )
    stored: dict[int, bytes] = {}
    for batch in batched(log_ids, _BATCH_SIZE, strict=False):
        rows = connection.execute(query, {"log_ids": batch}).all()
        stored.update((log_id, vector) for log_id, vector in rows if len(vector) == width)
    zero_vector = bytes(width)
    buffer = b"".join([stored.get(log_id, zero_vector) for log_id in log_ids])
    return normalize_vectors(np.frombuffer(buffer, np.int8).reshape(len(log_ids), width).astype(np.float32))


def round_vectors(vectors: Floats) -> Floats:
    """Return `vectors` as they would be loaded after being stored."""
    return normalize_vectors(quantize_rows(vectors)[0].astype(np.float32))


@cache
def _get_model_key(encoder_name: str) -> str:
    """A short name that changes with the model's revision or files."""
    return get_cache_directory(encoder_name).name


def _build_row(log_id: int, embedding: QueryEmbedding) -> dict[str, object]:
    quantized, _ = quantize_rows(embedding.vector)
    return {"log_id": log_id, "encoder": _get_model_key(embedding.encoder_name), "vector": quantized.tobytes()}
