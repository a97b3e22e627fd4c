import json
import zlib

import pytest

from askwell.engine.artifacts import create_directory_atomically, verify_checksums

CONTENT = bytes(range(256)) * 2000  # more than one read block


@pytest.fixture
def directory(tmp_path):
    with create_directory_atomically(tmp_path / "model") as temporary_directory:
        (temporary_directory / "weights").write_bytes(CONTENT)
    return tmp_path / "model"


@pytest.mark.parametrize("algorithm", ["xxh3", "crc32"])
def test_checksums_detect_a_changed_last_byte(directory, algorithm):
    if algorithm == "crc32":
        (directory / "checksums.json").write_text(json.dumps({"weights": zlib.crc32(CONTENT)}))
    assert verify_checksums(directory)
    (directory / "weights").write_bytes(CONTENT[:-1] + b"x")
    assert not verify_checksums(directory)


@pytest.mark.parametrize("manifest", ["", "[]", "{}", "7"])
def test_corrupt_manifest_fails_verification(directory, manifest):
    (directory / "checksums.json").write_text(manifest)
    assert not verify_checksums(directory)
