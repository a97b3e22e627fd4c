"""Synchronizing one encoder's index with the database, incrementally where possible."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sqlalchemy import Connection

from askwell.engine.arrays import load_arrays, save_arrays
from askwell.engine.artifacts import ArtifactStore, load_if_valid, verify_checksums
from askwell.engine.database.connection import Database
from askwell.engine.encoder.download import get_model_identity
from askwell.engine.encoder.encoder import LAST_LAYER, Encoder, NullEncoder, OnnxEncoder, is_installed
from askwell.engine.index.builder import SegmentBuilder
from askwell.engine.index.index import Index
from askwell.engine.index.segment import Segment
from askwell.engine.index.vector_search import VectorIndex, load_vector_index, save_vector_index
from askwell.engine.knowledge import snapshot
from askwell.engine.knowledge.repository import load_active_entries
from askwell.engine.knowledge.snapshot import Revision
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.engine.text.tokenization import Lexicon, hash_text

FORMAT = 9  # increment whenever the same entries would give different index or model files
MAX_DELTA_ROWS = 500  # a delta above this, or above a tenth of the base, triggers a rebuild
CHARACTERS_PER_ROW = 200  # the length of answer text that counts as one row
SEGMENT_PREFIX = "segment"
_METADATA_FILE = "metadata.json"


@dataclass(frozen=True)
class BaseSegment:
    directory: Path
    revision: Revision
    synonyms_hash: int
    openings_only: bool
    segment: Segment
    vector_index: VectorIndex

    @property
    def digest(self) -> int:
        return int(self.segment.columns.entry_fingerprint.sum())


class IndexManager:
    def __init__(
        self,
        database: Database,
        directory: Path,
        encoder_name: str,
        progress: ProgressCallback,
        is_secondary: Callable[[Connection], bool] = lambda _: False,
    ) -> None:
        """A secondary index serves only questions in other scripts, and encodes only the openings of long answers."""
        self._is_secondary = is_secondary
        self._database, self._encoder_name, self._progress = database, encoder_name, progress
        self.config_hash = f"{hash_text(f'{FORMAT} {get_model_identity(encoder_name)}'):016x}"
        self._store = ArtifactStore(directory, f"index-{self.config_hash}")
        self._update_lock = threading.Lock()
        self._base: BaseSegment | None = None
        self._lexicon = (hash_text(repr({})), Lexicon({}))
        self._latest: tuple[Revision, Index | None] | None = None
        self._deferred_revision: Revision | None = None

    @cached_property
    def encoder(self) -> Encoder:
        name = self._encoder_name
        return NullEncoder() if name == NullEncoder.name else OnnxEncoder.load(name, self._progress)

    @property
    def has_encoder(self) -> bool:
        """Whether `encoder` is available without a download."""
        return "encoder" in vars(self) or is_installed(self._encoder_name)

    def get_index(self, revision: Revision, wait_for_rebuild: bool = True) -> Index | None:
        """Return the index at `revision` or later, or None if the FAQ is empty.

        Without `wait_for_rebuild`, a slow rebuild is deferred to `rebuild`, and the previous index or None is returned.
        """
        latest = self._latest
        if latest and latest[0] == revision:
            return latest[1]
        if revision == self._deferred_revision or not self._update_incrementally():
            previous_revision, previous_index = latest or (Revision(), None)
            if not wait_for_rebuild and self._is_rebuild_slow(previous_revision, previous_index):
                self._deferred_revision = revision
                return previous_index
            self.rebuild(self._progress)
        return self._latest[1] if self._latest else None

    def rebuild(self, progress: ProgressCallback) -> BaseSegment | None:
        """Write all entries to one base segment, unless it is current. Does not block concurrent queries."""
        with self._store.acquire_lock():
            with self._database.read() as connection:
                revision, synonyms = snapshot.get_current_revision(connection), snapshot.load_synonyms(connection)
                base = self._load_latest_base(connection)
                openings_only = self._is_secondary(connection)
                is_current = base and base.revision == revision and verify_checksums(base.directory)
                is_current = is_current and base and (openings_only or not base.openings_only)
                entries = [] if is_current else load_active_entries(connection)
            if entries:
                segment = self._create_builder(synonyms, openings_only).build(entries, progress)
                openings_only &= bool((segment.columns.entry_passage_count > 1).any())
                version = f"{revision.number:012}-{revision.token}{'-openings' * openings_only}"
                with self._store.create_version(version) as directory:
                    save_arrays(segment, directory / SEGMENT_PREFIX)
                    save_vector_index(segment.columns.row_vectors[:, LAST_LAYER], directory)
                    metadata = [revision, hash_text(repr(synonyms)), openings_only]
                    (directory / _METADATA_FILE).write_text(json.dumps(metadata))
                self._base = None  # it may map corrupt files from a directory of the same name
            elif not is_current:
                self._store.delete_versions()
                self._base, self._latest = None, (revision, None)
                return None
        return self._base if self._update_incrementally(reload=True) else self.rebuild(progress)

    def delete_artifacts(self) -> None:
        with self._store.acquire_lock():
            self._store.delete_versions()
        self._base = self._latest = None

    def unload(self) -> None:
        self._base = self._latest = None
        vars(self).pop("encoder", None)

    def _is_rebuild_slow(self, revision: Revision, index: Index | None) -> bool:
        with self._database.read() as connection:
            changed_count = _estimate_changed_rows(connection, revision, MAX_DELTA_ROWS + 1)
        row_count = len(index.columns.row_entry) - index.entry_count if index else 0  # without each first passage
        return changed_count > MAX_DELTA_ROWS or row_count > 10 * MAX_DELTA_ROWS

    def _update_incrementally(self, reload: bool = False) -> bool:
        """Index the entries changed since the base's revision. Return False if a rebuild is required."""
        with self._update_lock:
            with self._database.read() as connection:
                revision, synonyms = snapshot.get_current_revision(connection), snapshot.load_synonyms(connection)
                if self._latest and self._latest[0] == revision and not reload:
                    return True
                base = self._load_latest_base(connection)
                if not base or base.synonyms_hash != hash_text(repr(synonyms)):
                    return False
                if base.openings_only and not self._is_secondary(connection):
                    return False
                max_rows = min(MAX_DELTA_ROWS, len(base.segment.columns.row_entry) // 10)
                if _estimate_changed_rows(connection, base.revision, max_rows + 1) > max_rows:
                    return False
                changed_ids = snapshot.find_changed_entry_ids(connection, base.revision.number)
                entries = load_active_entries(connection, base.revision.number) if changed_ids else []
            delta = (
                self._create_builder(synonyms, base.openings_only).build(entries, ignore_progress, base.segment)
                if entries
                else None
            )
            lexicon = self._get_lexicon(synonyms)
            index = Index(lexicon, self.encoder, base.segment, base.vector_index, changed_ids, delta)
            self._latest = revision, index if index.entry_count else None
            return True

    def _load_latest_base(self, connection: Connection) -> BaseSegment | None:
        """Reuse the loaded base, unless another process has written a newer one."""
        loaded = self._base
        for directory in self._store.list_directories():
            base = loaded if loaded and directory == loaded.directory else load_if_valid(directory, _load_base)
            if base and snapshot.is_in_history(connection, base.revision):
                self._base = base
                return base
        return None

    def _create_builder(self, synonyms: dict[str, str | None], openings_only: bool) -> SegmentBuilder:
        index = self._latest[1] if self._latest else None
        cache = index.columns if index else self._base.segment.columns if self._base else None
        return SegmentBuilder(self._get_lexicon(synonyms), self.encoder, cache, openings_only)

    def _get_lexicon(self, synonyms: dict[str, str | None]) -> Lexicon:
        if self._lexicon[0] != (synonyms_hash := hash_text(repr(synonyms))):
            self._lexicon = synonyms_hash, Lexicon(synonyms)
        return self._lexicon[1]


def _estimate_changed_rows(connection: Connection, since: Revision, limit: int) -> int:
    """Count phrasings, and weight answers by length, because encoding time grows with the number of tokens."""
    answer_length = snapshot.measure_changed_answers(connection, since.number, limit)
    return snapshot.count_changed_phrasings(connection, since.number, limit) + answer_length // CHARACTERS_PER_ROW


def _load_base(directory: Path) -> BaseSegment:
    revision, synonyms_hash, openings_only = json.loads((directory / _METADATA_FILE).read_bytes())
    segment = load_arrays(Segment, directory / SEGMENT_PREFIX)
    vector_index = load_vector_index(segment.columns.row_vectors[:, LAST_LAYER], directory)
    return BaseSegment(directory, Revision(*revision), synonyms_hash, openings_only, segment, vector_index)
