"""Installing an encoder in the user's cache directory."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from askwell.engine.artifacts import create_directory_atomically
from askwell.engine.encoder.selection import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from askwell.engine.encoder.sources import fetch_file
from askwell.engine.encoder.tokenizer import SENTENCEPIECE_FILE, TOKENIZER_FILE
from askwell.engine.errors import EncoderError
from askwell.engine.progress import ProgressCallback

GRAPH_FILE = "encoder.onnx"
_WEIGHTS_FILE = "model.safetensors"


class ModelFiles(NamedTuple):
    """The revision to fetch, and the file names to try in order."""

    revision: str | None = None
    tokenizers: tuple[str, ...] = (SENTENCEPIECE_FILE, TOKENIZER_FILE)
    graphs: tuple[str, ...] = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")


# The ranking weights were fitted to exactly these files.
PINNED_MODELS = {
    ENGLISH_ENCODER: ModelFiles("1110a243fdf4706b3f48f1d95db1a4f5529b4d41", (TOKENIZER_FILE,), graphs=()),
    MULTILINGUAL_ENCODER: ModelFiles("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", (SENTENCEPIECE_FILE,), graphs=()),
}


def get_model_identity(name: str) -> str:
    """Return a cache key that changes with the model, so that vectors of different models are never compared."""
    directory = Path(name).expanduser()
    if not directory.is_dir():
        return f"{name}@{PINNED_MODELS[name].revision}" if name in PINNED_MODELS else name
    files = sorted(file for pattern in ("*.safetensors", "**/*.onnx") for file in directory.glob(pattern))
    return f"{directory.resolve()} {[(file.stat().st_size, file.stat().st_mtime_ns) for file in files]}"


def get_cache_directory(name: str) -> Path:
    digest = hashlib.sha256(get_model_identity(name).encode()).hexdigest()[:12]
    return user_cache_path("askwell") / "encoders" / f"{Path(name).name}-{digest}"


def install_encoder(name: str, progress: ProgressCallback) -> None:
    """Write the encoder's graph and tokenizer to the cache. Weights that cannot be converted are not downloaded."""
    from askwell.engine.encoder.conversion import convert_model, is_convertible

    stage, files = f"Preparing the encoder {name}", PINNED_MODELS.get(name, ModelFiles())

    def fetch_first(*file_names: str, error_prefix: str = "") -> Path:
        for file_name in file_names:
            if path := fetch_file(name, files.revision, file_name, progress):
                return path
        raise EncoderError(name, f"{error_prefix}it has no {' or '.join(file_names)}")

    progress(stage, 0, 2)
    config = json.loads(fetch_first("config.json").read_bytes())
    tokenizer = fetch_first(*files.tokenizers)
    if is_convertible(config):
        model = fetch_first(_WEIGHTS_FILE, *files.graphs)
    else:
        model = fetch_first(*files.graphs, error_prefix=f"its type is {config.get('model_type')}, not BERT, and ")
    progress(stage, 1, 2)
    with create_directory_atomically(get_cache_directory(name)) as directory:
        if model.name == _WEIGHTS_FILE:
            convert_model(config, model, directory / GRAPH_FILE)
        else:
            shutil.copyfile(model, directory / GRAPH_FILE)
        shutil.copyfile(tokenizer, directory / tokenizer.name)
    progress(stage, 2, 2)
