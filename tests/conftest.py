import os
import tempfile
import uuid
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import create_engine, make_url

from askwell.engine.database.upgrade import open_database
from tests.databases import open_sqlite_database

POSTGRES_URL = os.environ.get("TEST_POSTGRES_URL")

# As the command does. NumPy reads this when it loads, and its idle threads would spin on the other worker's core.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")


@pytest.fixture(scope="session")
def run_directory(tmp_path_factory, worker_id):
    """A temporary directory that all test workers share."""
    base_directory = tmp_path_factory.getbasetemp()
    return base_directory if worker_id == "master" else base_directory.parent


@pytest.fixture(autouse=True, scope="session")
def shared_encoders():
    """Engines share each installed encoder, which is immutable and takes up to a second to load."""
    from askwell.engine.encoder.download import get_cache_directory
    from askwell.engine.encoder.encoder import OnnxEncoder

    encoders = {}

    def load_once(name, progress):
        directory = get_cache_directory(name)
        if directory not in encoders:
            encoders[directory] = OnnxEncoder.load(name, progress)
        return encoders[directory]

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("askwell.engine.index.manager.OnnxEncoder", SimpleNamespace(load=load_once))
        yield


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """Hide the developer's settings, `.env` and data, and point the platform URLs at loopback."""
    for name in list(os.environ):
        if name.startswith(("ASKWELL_", "TELEGRAM_", "SLACK_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ASKWELL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ASKWELL_TELEGRAM_API_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("ASKWELL_SLACK_API_URL", "http://127.0.0.1:9")
    # Commands that run in this process move the temporary directory into their own data directory.
    monkeypatch.setattr(tempfile, "tempdir", tempfile.gettempdir())
    monkeypatch.setenv("TMPDIR", tempfile.gettempdir())
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def postgres_url():
    if not POSTGRES_URL:
        pytest.skip("PostgreSQL tests need a server: set TEST_POSTGRES_URL")
    url, name = make_url(POSTGRES_URL).set(drivername="postgresql+psycopg"), f"test_{uuid.uuid4().hex}"
    server = create_engine(url, isolation_level="AUTOCOMMIT")
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    server.dispose()


@pytest.fixture
def database(tmp_path):
    with closing(open_sqlite_database(tmp_path / "askwell.db")) as database:
        yield database


@pytest.fixture(params=["sqlite", "postgres"])
def any_database(request):
    """Run the test on SQLite and on PostgreSQL."""
    if request.param == "sqlite":
        yield request.getfixturevalue("database")
        return
    with closing(open_database(request.getfixturevalue("postgres_url"))) as database:
        yield database
