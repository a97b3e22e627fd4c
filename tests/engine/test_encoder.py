import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tokenizers
from huggingface_hub import hf_hub_download

from askwell.engine.encoder import download
from askwell.engine.encoder.encoder import LAST_LAYER, OnnxEncoder, build_pooling_matrix
from askwell.engine.encoder.selection import MULTILINGUAL_ENCODER
from askwell.engine.encoder.tokenizer import find_token_spans, load_tokenizer
from askwell.engine.progress import ignore_progress
from askwell.engine.text.tokenization import Lexicon

SAFETENSORS_MODEL, ONNX_MODEL = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"


def encode_text(encoder, text):
    return encoder.encode(Lexicon({}).tokenize_text(text)).vectors[LAST_LAYER]


def test_converted_model_matches_the_published_onnx_export(tmp_path, monkeypatch):
    published = OnnxEncoder.load(ONNX_MODEL, ignore_progress)
    (tmp_path / "model").mkdir()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / "model" / name).symlink_to(hf_hub_download(SAFETENSORS_MODEL, name))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    converted = OnnxEncoder.load(str(tmp_path / "model"), ignore_progress)
    for text in ("how do i reset my password?", "where is my parcel"):
        assert encode_text(converted, text) @ encode_text(published, text) > 0.97

    (download.get_cache_directory(str(tmp_path / "model")) / download.GRAPH_FILE).write_bytes(b"damaged")
    repaired = OnnxEncoder.load(str(tmp_path / "model"), ignore_progress)
    assert np.array_equal(encode_text(repaired, "parcel"), encode_text(converted, "parcel"))


def test_pooling_matrix_marks_the_tokens_that_overlap_each_word():
    rng = np.random.default_rng(0)
    for _ in range(200):
        words, tokens = (np.sort(rng.integers(0, 30, 2 * rng.integers(0, 8))).reshape(-1, 2).tolist() for _ in range(2))
        matrix = build_pooling_matrix(words, tokens)
        overlaps = [[0, *(word[0] < end and start < word[1] for start, end in tokens), 0] for word in words]
        assert matrix.tolist() == [[1] * (len(tokens) + 2), *overlaps]


def test_vectors_are_identical_under_concurrency(example_faq):
    encoder = OnnxEncoder.load(MULTILINGUAL_ENCODER, ignore_progress)
    answers = [answer for _, answer in example_faq]
    sequential_vectors = [encode_text(encoder, answer) for answer in answers]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(lambda answer: encode_text(encoder, answer), answers)), sequential_vectors)


def test_sentencepiece_ids_match_the_reference_tokenizer(example_faq):
    OnnxEncoder.load(MULTILINGUAL_ENCODER, ignore_progress)
    tokenizer = load_tokenizer(download.get_cache_directory(MULTILINGUAL_ENCODER))
    reference = tokenizers.Tokenizer.from_file(hf_hub_download(MULTILINGUAL_ENCODER, "tokenizer.json")).compile()
    for question, _ in example_faq:
        assert tokenizer(question)[0] == reference.encode(question).ids


@pytest.mark.parametrize(
    ("text", "tokens", "expected"),
    [
        ("café pasword 密 x", ["cafe", "pas", "##word", "[UNK]", "x"], ["café", "pas", "word", "密", "x"]),
        ("go 怎么改", ["▁go", "▁", "怎么", "改"], ["go", "", "怎么", "改"]),
    ],
)
def test_token_spans_match_the_text(text, tokens, expected):
    assert [text[start:end] for start, end in find_token_spans(text, tokens)] == expected


def test_unavailable_encoder_error_lists_fixes_and_keeps_the_import(tmp_path):
    (tmp_path / "faq.csv").write_text("question,answer\nhours,9-5\n")
    environment = os.environ | {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hub"),
        "XDG_CACHE_HOME": str(tmp_path),
    }
    askwell = [sys.executable, "-m", "askwell"]
    process = subprocess.run([*askwell, "import", "faq.csv"], env=environment, capture_output=True, text=True)
    assert process.returncode == 1
    assert all(fix in process.stderr.splitlines()[-1] for fix in ("mirror", "directory", "`none`"))
    assert "Traceback" not in process.stderr
    assert (
        subprocess.check_output([*askwell, "ask", "hours"], env=environment | {"ASKWELL_ENCODER": "none"}) == b"9-5\n"
    )
