"""The engine's public interface. Every call uses the latest revision and the latest trained model."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sqlalchemy import Connection

from askwell.engine.artifacts import delete_other_artifacts, verify_checksums
from askwell.engine.background import run_training_thread
from askwell.engine.database.connection import Database
from askwell.engine.encoder.encoder import Encoder, NullEncoder, is_installed
from askwell.engine.encoder.selection import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, is_latin, select_encoder
from askwell.engine.errors import AskwellError, EncoderError
from askwell.engine.index.manager import SEGMENT_PREFIX, BaseSegment, IndexManager
from askwell.engine.knowledge.snapshot import Revision, fetch_current_revision, sample_answers, sample_questions
from askwell.engine.options import EngineOptions
from askwell.engine.pipeline import Pipeline
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.engine.ranking.scorer import load_default_scorers
from askwell.engine.results import AnswerResult
from askwell.engine.seq2seq.manager import ModelManager
from askwell.engine.text.normalization import fold_text
from askwell.engine.text.validation import validate_question

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class EngineStatus:
    entry_count: int
    question_count: int
    encoder: str
    is_trained: bool
    encoder_error: str | None = None  # why `encoder` is not the preferred one


class Engine:
    def __init__(self, database: Database, directory: Path, options: EngineOptions, progress: ProgressCallback) -> None:
        self._database, self._directory, self.options = database, directory, options
        is_auto = options.encoder == "auto"
        self._encoder_names = (ENGLISH_ENCODER, MULTILINGUAL_ENCODER) if is_auto else (options.encoder,)
        names = {*self._encoder_names, NullEncoder.name}
        self._indexes = {name: IndexManager(database, directory, name, progress) for name in names}
        if is_auto:
            self._indexes[MULTILINGUAL_ENCODER] = IndexManager(
                database,
                directory,
                MULTILINGUAL_ENCODER,
                progress,
                lambda connection: _select_primary_encoder(connection) == ENGLISH_ENCODER,
            )
        self._models = {name: ModelManager(database, directory, self._indexes[name].config_hash) for name in names}
        self._selected_encoder: tuple[Revision | None, str] = None, options.encoder
        self._encoder_errors: dict[str, EncoderError] = {}  # only `train` retries these encoders
        self._may_download = True
        self._has_training_thread = False

    @classmethod
    def open(
        cls,
        database: Database,
        directory: Path,
        options: EngineOptions,
        progress: ProgressCallback = ignore_progress,
        *,
        defer_downloads: bool = False,
    ) -> Self:
        """Load the index from `directory`, and build it if it is missing or corrupt. Never trains.

        With `defer_downloads`, if any configured encoder is installed, only `train` downloads the others.
        """
        engine = cls(database, directory, options, progress)
        engine._may_download = not (defer_downloads and any(map(is_installed, engine._encoder_names)))
        revision = engine._get_revision()
        names = engine._rank_encoders(revision, latin_script=True)
        # At startup, `none` must be configured explicitly. Only a running engine falls back to it.
        if not engine._find_pipeline(revision, names[:-1] or names) and engine._encoder_errors:
            raise next(iter(engine._encoder_errors.values()))
        return engine

    @property
    def database(self) -> Database:
        return self._database

    def close(self) -> None:
        """Release the ONNX Runtime threads and the memory-mapped files. A later call loads them again."""
        for name, index_manager in self._indexes.items():
            index_manager.unload()
            self._models[name].unload()

    def ask(self, question: str) -> AnswerResult:
        question = validate_question(question)
        pipeline = self.get_pipeline(question)
        return pipeline.answer_question(question) if pipeline else AnswerResult(question)

    def is_stored_question(self, question: str) -> bool:
        """Whether `ask` would give an exact match. This runs no model."""
        pipeline = self.get_pipeline(question)
        return pipeline is not None and pipeline.index.find_exact_match(fold_text(question)) is not None

    def get_pipeline(self, question: str) -> Pipeline | None:
        """Return None if the FAQ is empty. With background training, never blocks on a download or a long rebuild."""
        revision = self._get_revision()
        return self._find_pipeline(revision, self._rank_encoders(revision, latin_script=is_latin(question)))

    def train(self, progress: ProgressCallback = ignore_progress) -> None:
        """If an encoder is unavailable, train with the next best and then raise the `EncoderError`."""
        revision = self._get_revision()
        errors: dict[str, EncoderError] = {}
        primary_name = self._load_best_encoder(self._rank_encoders(revision, latin_script=True), errors)
        base = self._indexes[primary_name].rebuild(progress)
        for name in self._models.keys() - {primary_name}:
            self._models[name].delete_artifacts()
        self._train_model(primary_name, base, progress)
        # An English FAQ has a second, multilingual index for questions in other scripts.
        secondary_name = self._load_best_encoder(self._rank_encoders(revision, latin_script=False), errors)
        if secondary_name != primary_name:
            self._indexes[secondary_name].rebuild(progress)
        self._encoder_errors = errors
        for name in self._indexes.keys() - {primary_name, secondary_name}:
            self._indexes[name].delete_artifacts()
        if errors:
            raise next(iter(errors.values()))
        delete_other_artifacts(self._directory, {manager.config_hash for manager in self._indexes.values()})

    @contextmanager
    def train_in_background(self, on_failure: Callable[[str], None] | None = None) -> Iterator[None]:
        self._has_training_thread = True
        try:
            with run_training_thread(self._get_revision, self.train, on_failure):
                yield
        finally:
            self._has_training_thread = False

    def get_status(self) -> EngineStatus:
        if not (pipeline := self.get_pipeline("")):
            return EngineStatus(0, 0, self.options.encoder, is_trained=False)
        index, is_trained = pipeline.index, pipeline.model_is_current
        error = next(map(str, self._encoder_errors.values()), None)
        return EngineStatus(index.entry_count, index.question_count, index.encoder.name, is_trained, error)

    def get_encoder(self, texts: Sequence[str]) -> Encoder:
        """Return the configured encoder or, with `auto`, the one for the language of `texts`."""
        name = select_encoder(texts) if self.options.encoder == "auto" else self.options.encoder
        try:
            return self._indexes[name].encoder
        except EncoderError as error:
            logger.warning("%s", error)
            return NullEncoder()

    def _get_revision(self) -> Revision:
        return fetch_current_revision(self._database)

    def _rank_encoders(self, revision: Revision, *, latin_script: bool) -> list[str]:
        """Return encoder names in order of preference. The last, `none`, is always available."""
        if self.options.encoder == "auto" and not latin_script:
            return [MULTILINGUAL_ENCODER, NullEncoder.name]  # the English one maps most Chinese words to [UNK]
        if self.options.encoder == "auto" and self._selected_encoder[0] != revision:
            with self._database.read() as connection:
                self._selected_encoder = revision, _select_primary_encoder(connection)
        return list(dict.fromkeys([self._selected_encoder[1], *self._encoder_names, NullEncoder.name]))

    def _find_pipeline(self, revision: Revision, encoder_names: Sequence[str]) -> Pipeline | None:
        may_block = not self._has_training_thread
        new_error = None
        for name in encoder_names:
            may_download = may_block and self._may_download and name == encoder_names[0]
            if name in self._encoder_errors or not (may_download or self._indexes[name].has_encoder):
                continue
            try:
                index = self._indexes[name].get_index(revision, wait_for_rebuild=may_block)
            except EncoderError as error:
                new_error = self._encoder_errors[name] = error
                continue
            if index:
                if new_error:
                    logger.warning("%s Answering with the encoder %s instead.", new_error, name)
                model, is_current = self._models[name].get_model(index.digest)
                return Pipeline(index, model, is_current, self.options, load_default_scorers())
        return None

    def _load_best_encoder(self, names: Sequence[str], errors: dict[str, EncoderError]) -> str:
        """Return the first of `names` that loads, and add failures to `errors`. Only the first may download."""
        with self._database.read() as connection:
            if not sample_questions(connection, 1):
                return names[0]  # an empty FAQ needs no encoder
        for name in names[:-1]:
            if name not in errors and (name == names[0] or self._indexes[name].has_encoder):
                try:
                    return self._indexes[name].encoder.name
                except EncoderError as error:
                    errors[name] = error
        return names[-1]

    def _train_model(self, name: str, base: BaseSegment | None, progress: ProgressCallback) -> None:
        while base:
            try:
                self._models[name].train(base.directory / SEGMENT_PREFIX, base.digest, progress)
                return
            except AskwellError, OSError:
                if verify_checksums(base.directory):
                    raise
            base = self._indexes[name].rebuild(progress)  # an edit replaced it before the trainer opened it
        self._models[name].delete_artifacts()


def _select_primary_encoder(connection: Connection) -> str:
    return select_encoder(sample_questions(connection), sample_answers(connection))
