"""The host bots in examples/, as subprocesses. TEST_EXAMPLE_PYTHON selects another interpreter for them."""

import os
import shutil
import sys
from pathlib import Path

from tests.bots.harness import HOST_PROJECT, REFUND_QUESTION, REFUND_REPLY, load_rows, wait_until_idle
from tests.fakes.server_process import ServerProcess

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
OTHER_INTERPRETER = os.environ.get("TEST_EXAMPLE_PYTHON")
# The tests change the working directory. Path.resolve would follow the symlink out of a virtual environment.
INTERPRETER = Path(shutil.which(OTHER_INTERPRETER or sys.executable) or OTHER_INTERPRETER).absolute()


async def test_example_answers_and_runs_its_own_handler(seeded_database, tmp_path, platform, asker):
    project_directory = shutil.copytree(HOST_PROJECT, tmp_path / "project")
    # The script's directory is first in sys.path, so the host's `bots` and `migrations` shadow any others.
    script = shutil.copy(EXAMPLES_DIRECTORY / f"{platform.name}_bot.py", project_directory)
    with ServerProcess(project_directory, platform, home=seeded_database.file.parent, encoder="none") as server:
        if OTHER_INTERPRETER:
            server.environment.pop("PYTHONPATH", None)  # it may contain the checkout
        server.spawn_process(INTERPRETER, script)
        await server.wait_until_ready(lambda: platform.has_listener or platform.call_counts["getUpdates"])
        assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY
        assert (await asker.ask("/ping" if platform.name == "telegram" else "ping")).text == "pong"
        await wait_until_idle(seeded_database, platform)
        assert asker.unread_messages == []
        assert [row.question for row in load_rows(seeded_database)] == [REFUND_QUESTION]
        assert "Traceback" not in server.log
