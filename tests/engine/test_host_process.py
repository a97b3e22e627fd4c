"""The engine as a library inside another application's process."""

import gc
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

# It has no `__main__` guard, so a child process that imported it would run it again.
HOST_SCRIPT = """
import logging, os
from pathlib import Path

import jieba, numpy, threadpoolctl

from askwell.engine.database.upgrade import open_database
from askwell.engine.engine import Engine
from askwell.engine.knowledge.editing import upsert_entry
from askwell.engine.options import EngineOptions

numpy_library = threadpoolctl.ThreadpoolController()

def get_process_state():
    loggers = [logging.getLogger(name) for name in (None, "jieba")]
    logger_state = [(logger.level, list(logger.handlers)) for logger in loggers]
    return dict(os.environ), numpy_library.info(), logger_state, len(jieba.dt.FREQ)

initial_state = get_process_state()
database = open_database("sqlite:///askwell.db")
upsert_entry(database, "怎么修改密码", "在设置里。", author="terminal")
engine = Engine.open(database, Path("derived"), EngineOptions())
engine.train()
result = engine.ask("密码怎么修改")
assert result.answer == "在设置里。" and result.mean_prob > 0
assert get_process_state() == initial_state
assert not os.listdir(os.environ["TMPDIR"])
"""


def test_training_and_answering_print_nothing_and_keep_process_state(tmp_path, monkeypatch):
    for name in ("bots", "engine", "export", "migrations", "onnx"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise ImportError('the host package was imported')")
    (tmp_path / "host.py").write_text(HOST_SCRIPT, encoding="utf-8")
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    command = [sys.executable, "-W", "ignore::SyntaxWarning", "host.py"]  # for the host's own import of jieba
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/maps")
@pytest.mark.parametrize("release", ["close", "delete"])
def test_released_engine_frees_its_sessions_and_files_without_garbage_collection(lexical_bot, release):
    def count_mapped_files():
        return Path("/proc/self/maps").read_text().count(str(lexical_bot.derived_directory))

    initial_count = count_mapped_files()
    gc.disable()
    try:
        engine = lexical_bot.open_engine(encoder="none", min_score=1)
        assert engine.ask("how do I get invoice").outcome == "generated"
        pipeline = engine.get_pipeline("")
        references = [weakref.ref(pipeline.index.encoder), weakref.ref(pipeline.model.decoder)]
        del pipeline
        assert count_mapped_files() > initial_count
        if release == "close":
            engine.close()
        else:
            del engine
        assert [reference() for reference in references] == [None, None]
        assert count_mapped_files() == initial_count
    finally:
        gc.enable()
