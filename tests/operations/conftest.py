import subprocess
import sys

import pytest


@pytest.fixture
def askwell(monkeypatch):
    """A function that runs the command in a subprocess, without an encoder, and asserts that it prints no traceback."""
    monkeypatch.setenv("ASKWELL_ENCODER", "none")

    def run_command(*arguments, stdin=b"", status=0, launcher=(), **options):
        result = subprocess.run(
            [*launcher, sys.executable, "-m", "askwell", *arguments], input=stdin, capture_output=True, **options
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert "Traceback" not in result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run_command


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def example_faq(askwell):
    askwell("init")
    askwell("import", "--no-train", "faq.csv")
