"""Downloading encoders from a Hub mirror on loopback, and answering when that fails."""

import json
import logging
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import constants

from askwell.engine import background
from askwell.engine.encoder import download
from askwell.engine.encoder.encoder import OnnxEncoder
from askwell.engine.encoder.selection import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from askwell.engine.engine import Engine
from askwell.engine.errors import EncoderError
from askwell.engine.knowledge.editing import upsert_entry
from askwell.engine.options import EngineOptions
from askwell.engine.progress import ignore_progress
from tests.fakes.proxy import HttpProxy, SocksProxy

HIDDEN_SIZE = 8
CONFIG = {"model_type": "bert", "hidden_act": "gelu", "hidden_size": HIDDEN_SIZE, "num_attention_heads": 2}


def build_tensorflow_style_weights():
    """A one-layer BERT with the tensor names of bert-base-uncased."""
    shapes = {
        f"embeddings.{name}_embeddings.weight": (30522, HIDDEN_SIZE) for name in ("word", "position", "token_type")
    }
    layer = "encoder.layer.0"
    for name in ("self.query", "self.key", "self.value", "output.dense"):
        shapes |= {
            f"{layer}.attention.{name}.weight": (HIDDEN_SIZE, HIDDEN_SIZE),
            f"{layer}.attention.{name}.bias": (HIDDEN_SIZE,),
        }
    for name in ("intermediate", "output"):
        shapes |= {
            f"{layer}.{name}.dense.weight": (HIDDEN_SIZE, HIDDEN_SIZE),
            f"{layer}.{name}.dense.bias": (HIDDEN_SIZE,),
        }
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{name}.LayerNorm.gamma": (HIDDEN_SIZE,), f"{name}.LayerNorm.beta": (HIDDEN_SIZE,)}
    rng = np.random.default_rng(0)
    return safetensors.numpy.save({f"bert.{name}": rng.random(shape, np.float32) for name, shape in shapes.items()})


class HubHandler(BaseHTTPRequestHandler):
    """`server.files` maps a file name to its content or to an HTTP status."""

    def do_HEAD(self):
        self.server.paths.append(self.path)
        content = self.server.files.get(self.path.split("/", 5)[-1], 404)
        is_error = isinstance(content, int)
        self.send_response(content if is_error else 200)
        self.send_header("Content-Length", "0" if is_error else str(len(content)))
        self.send_header("ETag", f'"{hash(content) % 2**32}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return b"" if is_error else content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def installed_english_encoder():
    OnnxEncoder.load(ENGLISH_ENCODER, ignore_progress)
    return download.get_cache_directory(ENGLISH_ENCODER)


@pytest.fixture
def hub(installed_english_encoder, tmp_path, monkeypatch):
    """A mirror that serves one small model under every name. Both model caches start empty."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), HubHandler)
    server.paths = []
    server.files = {
        "config.json": json.dumps(CONFIG | {"num_hidden_layers": 1}).encode(),
        "tokenizer.json": (installed_english_encoder / "tokenizer.json").read_bytes(),
        "model.safetensors": build_tensorflow_style_weights(),
    }
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    huggingface_hub.close_session()  # its client reads the proxy variables once
    yield server
    huggingface_hub.close_session()
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("proxy_class", [SocksProxy, HttpProxy])
def test_bert_checkpoint_downloads_through_a_proxy(hub, monkeypatch, proxy_class):
    with proxy_class() as proxy:
        monkeypatch.setenv("all_proxy", proxy.url)
        assert OnnxEncoder.load("test/bert", ignore_progress).width == HIDDEN_SIZE
    assert set(proxy.targets) == {("127.0.0.1", hub.server_port)}


def test_download_reports_progress_and_retries_without_output(hub, monkeypatch, capfd, caplog):
    class FlakyFiles(dict):
        def get(self, name, default):
            return self.pop("first status", None) or super().get(name, default)

    hub.files = FlakyFiles(hub.files | {"first status": 503})
    monkeypatch.setenv("TQDM_POSITION", "-1")  # enables progress bars without a terminal
    hub_logger, reports = logging.getLogger("huggingface_hub.utils._http"), []
    OnnxEncoder.load("test/bert", lambda *report: reports.append(report))
    size = len(hub.files["model.safetensors"])
    assert any(report[1:] == (size, size) for report in reports)
    assert (capfd.readouterr(), caplog.records) == (("", ""), [])
    assert (hub_logger.level, hub_logger.filters) == (logging.NOTSET, [])


def test_invalid_proxy_error_omits_the_password(hub, monkeypatch):
    monkeypatch.setenv("all_proxy", "gopher://user:hunter2@127.0.0.1:9")
    with pytest.raises(EncoderError, match="proxy URL") as error:
        OnnxEncoder.load("test/bert", ignore_progress)
    assert "hunter2" not in str(error.value)


def test_failed_download_is_not_replaced_by_another_file(hub):
    weights = hub.files["model.safetensors"]
    hub.files |= {"model.safetensors": 403, "onnx/model.onnx": b"another graph"}
    with pytest.raises(EncoderError, match=r"model\.safetensors failed with HTTP 403"):
        OnnxEncoder.load("test/bert", ignore_progress)
    assert not download.get_cache_directory("test/bert").exists()
    hub.files["model.safetensors"] = weights
    assert OnnxEncoder.load("test/bert", ignore_progress).width == HIDDEN_SIZE


def test_default_encoder_is_requested_only_at_its_pinned_revision(hub):
    del hub.files["model.safetensors"]
    with pytest.raises(EncoderError, match=r"it has no model\.safetensors\)"):
        OnnxEncoder.load(ENGLISH_ENCODER, ignore_progress)
    assert {path.split("/")[4] for path in hub.paths} == {download.PINNED_MODELS[ENGLISH_ENCODER].revision}


def test_unconvertible_weights_are_not_downloaded(hub):
    hub.files["config.json"] = b'{"model_type": "mpnet"}'
    with pytest.raises(EncoderError, match="mpnet, not BERT"):
        OnnxEncoder.load("test/mpnet", ignore_progress)
    assert not any(path.endswith(".safetensors") for path in hub.paths)


def test_corrupt_weights_raise_a_one_line_error_and_are_not_cached(hub):
    hub.files["model.safetensors"] = b"not a model"
    with pytest.raises(EncoderError, match=r"\A[^\n]*\Z"):
        OnnxEncoder.load("test/bert", ignore_progress)
    assert not download.get_cache_directory("test/bert").exists()


def test_missing_multilingual_encoder_falls_back_to_english_and_is_reported(
    hub, installed_english_encoder, create_bot, english_faq, monkeypatch
):
    hub.files["config.json"] = 403
    download.get_cache_directory(ENGLISH_ENCODER).parent.mkdir(parents=True)
    download.get_cache_directory(ENGLISH_ENCODER).symlink_to(installed_english_encoder)
    monkeypatch.setattr(background, "POLL_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr("askwell.engine.seq2seq.manager.ModelManager.train", lambda *_: None)
    bot, failures, has_failed = create_bot(english_faq), [], threading.Event()

    def assert_answers(engine):
        assert "Reset password" in engine.ask("I lost my password").answer
        assert engine.ask("运费多少？").answer == "5元"
        assert engine.ask("今天天气怎么样").outcome == "fallback"

    with bot.engine.train_in_background(lambda reason: (failures.append(reason), has_failed.set())):
        upsert_entry(bot.database, "运费多少", "5元", author="terminal")
        assert_answers(bot.engine)
        assert has_failed.wait(60)
        assert_answers(bot.engine)
    request_count = len(hub.paths)
    assert_answers(Engine.open(bot.database, bot.derived_directory, EngineOptions(), defer_downloads=True))
    assert len(hub.paths) == request_count
    new_engine = bot.open_engine()
    assert_answers(new_engine)
    assert MULTILINGUAL_ENCODER in failures[0]
    assert (new_engine.get_status().encoder, new_engine.get_status().encoder_error) == (ENGLISH_ENCODER, failures[0])
