"""Training the seq2seq in a child process, sharing it between replicas, and loading the latest version."""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from sqlalchemy import delete, insert, select

from askwell.engine.artifacts import ArtifactStore, load_if_valid, verify_checksums
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.model import SharedModelRow
from askwell.engine.errors import TrainingError
from askwell.engine.progress import ProgressCallback
from askwell.engine.seq2seq.model import Seq2Seq

_STAGE = "Training the seq2seq"


class ModelManager:
    def __init__(self, database: Database, directory: Path, config_hash: str) -> None:
        self._database, self._config_hash = database, config_hash
        self._store = ArtifactStore(directory, f"seq2seq-{config_hash}")
        self._loaded: tuple[str, Seq2Seq | None] = "", None  # the version and its model, replaced atomically
        self._has_scanned_store = False

    def get_model(self, digest: int) -> tuple[Seq2Seq | None, bool]:
        """Return the model for the index `digest` and True or, until it is trained, any earlier model and False."""
        version = _format_version(digest)
        if self._loaded[0] != version and (directory := self._store.get_directory(version)).exists():
            self._load_model(directory)
        if not self._loaded[1] and not self._has_scanned_store:
            self._has_scanned_store = True
            for directory in self._store.list_directories()[:1]:
                self._load_model(directory)
        loaded_version, model = self._loaded
        return model, loaded_version == version

    def train(self, segment_prefix: Path, digest: int, progress: ProgressCallback) -> None:
        version = _format_version(digest)
        with self._store.acquire_lock():
            if not verify_checksums(self._store.get_directory(version)):
                # One replica trains. The others block on the lock, and then fetch its model from the database.
                with self._database.session_lock("training"), self._store.create_version(version) as directory:
                    self._fetch_or_train(segment_prefix, f"{self._config_hash}-{version}", directory, progress)
        self.get_model(digest)

    def delete_artifacts(self) -> None:
        with self._store.acquire_lock():
            self._store.delete_versions()
        self.unload()

    def unload(self) -> None:
        self._loaded, self._has_scanned_store = ("", None), False

    def _load_model(self, directory: Path) -> None:
        if model := load_if_valid(directory, Seq2Seq.load):
            self._loaded = directory.name.rpartition("-")[2], model
        else:
            shutil.rmtree(directory, ignore_errors=True)

    def _fetch_or_train(self, segment_prefix: Path, name: str, directory: Path, progress: ProgressCallback) -> None:
        if self._database.is_sqlite:
            run_trainer(segment_prefix, directory, progress)
            return
        with self._database.read() as connection:
            archive = connection.scalar(select(SharedModelRow.archive).where(SharedModelRow.name == name))
        if archive:
            zipfile.ZipFile(io.BytesIO(archive)).extractall(directory)
            return
        run_trainer(segment_prefix, directory, progress)
        archive = _zip_directory(directory)
        with self._database.write() as connection:
            connection.execute(delete(SharedModelRow))
            connection.execute(insert(SharedModelRow), {"name": name, "archive": archive})


def _format_version(digest: int) -> str:
    return f"{digest % 2**64:016x}"


def _zip_directory(directory: Path) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in directory.iterdir():
            archive.write(file, file.name)
    return buffer.getvalue()


def run_trainer(segment_prefix: Path, output_directory: Path, progress: ProgressCallback) -> None:
    # -P excludes the working directory from sys.path, where the host's modules could shadow a dependency.
    command = [sys.executable, "-Pm", "askwell.engine.seq2seq.training", str(segment_prefix), str(output_directory)]
    # One BLAS thread leaves a core for serving, and makes the weights independent of the host's thread settings.
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    progress(_STAGE, 0, 1)
    with (
        tempfile.TemporaryFile(dir=output_directory) as stderr,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=stderr, env=env) as child,
    ):
        try:
            for line in child.stdout or ():
                progress(_STAGE, *map(int, line.split()))
            exit_code = child.wait()
        finally:
            child.kill()
        if exit_code:
            stderr.seek(0)
            cause = (stderr.read().decode(errors="replace").splitlines() or [f"exit status {exit_code}"])[-1]
            raise TrainingError(f"Training failed ({cause}). The bot still answers; `askwell train` tries again.")
