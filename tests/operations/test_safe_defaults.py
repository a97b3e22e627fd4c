"""Commands neither leak nor destroy data under default settings."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from askwell.cli.main import app
from askwell.engine.errors import AskwellError
from askwell.environment import load_settings
from askwell.platforms import check_server_settings

FAQ = "question,answer\nHow do I pay?,By card.\n"


@pytest.fixture(autouse=True)
def private_environment(monkeypatch):
    """`.env` is exported to the environment, which must not outlive the test."""
    monkeypatch.setenv("ASKWELL_ENCODER", "none")
    saved_environment = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(saved_environment)


def run_command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.fixture
def faq():
    Path("faq.csv").write_text(FAQ)
    run_command("import", "--no-train", "faq.csv")


def test_onnx_runtime_writes_no_device_id(tmp_path):
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    script = "import askwell.engine.onnx.session, huggingface_hub.constants as hub; assert hub.HF_HUB_DISABLE_TELEMETRY"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []


def test_after_init_the_admin_must_choose_the_telegram_audience(monkeypatch):
    run_command("init")
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "123456:ABC")
    [problem] = check_server_settings(load_settings())
    assert "ASKWELL_TELEGRAM_AUDIENCE" in problem.fix


@pytest.mark.parametrize(
    ("name", "nearest_name"),
    [("ASKWELL_RETENTION_DAY", "ASKWELL_RETENTION_DAYS"), ("askwell_slack_bot_token", "SLACK_BOT_TOKEN")],
)
def test_a_misspelled_setting_stops_the_command(name, nearest_name):
    Path(".env").write_text(f"{name}=30\n")
    with pytest.raises(AskwellError, match=f"{name.upper()} is not a setting. The nearest one is {nearest_name}."):
        load_settings()


def test_a_variable_that_kubernetes_adds_is_only_reported(monkeypatch, capsys):
    for name in ("ASKWELL_SERVICE_HOST", "ASKWELL_SERVICE_PORT", "ASKWELL_PORT", "ASKWELL_PORT_8080_TCP"):
        monkeypatch.setenv(name, "1")
    load_settings()
    assert capsys.readouterr().err.count("is not a setting") == 4


@pytest.mark.parametrize(
    ("line", "is_truncated"),
    [
        ("ASKWELL_FALLBACK_MESSAGE=Ask in #support", True),
        ("ASKWELL_FALLBACK_MESSAGE=Dial # for help", True),
        ('ASKWELL_FALLBACK_MESSAGE="Ask in #support"', False),
        ("ASKWELL_TELEGRAM_AUDIENCE=everyone    # or a list", False),
    ],
)
def test_doctor_flags_a_value_truncated_by_a_comment(line, is_truncated):
    Path(".env").write_text(f"# A comment\n\n{line}\n")
    result = run_command("doctor")
    assert ("is cut at a #" in result.stdout, result.exit_code) == (is_truncated, int(is_truncated))


def test_doctor_flags_an_admin_chat_of_a_non_admin():
    Path(".env").write_text("ASKWELL_ADMINS=slack:U1\nASKWELL_ADMIN_CHAT=slack:U2\n")
    assert "Add slack:U2 to ASKWELL_ADMINS." in run_command("doctor").stdout


def test_proxy_and_hub_variables_are_read_from_the_env_file(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:1")
    Path(".env").write_text("HTTPS_PROXY=127.0.0.1:2\nall_proxy=socks://127.0.0.1:3\nHF_ENDPOINT=unused\nPATH=unused\n")
    load_settings()
    assert [os.environ[name] for name in ("HF_ENDPOINT", "HTTPS_PROXY", "all_proxy")] == [
        "http://127.0.0.1:1",
        "http://127.0.0.1:2",
        "socks5://127.0.0.1:3",
    ]
    assert os.environ["PATH"] != "unused"


@pytest.mark.parametrize("arguments", [["backup"], ["erase", "telegram:42"], ["prune", "--days", "1"]])
def test_a_missing_database_is_named_and_not_created(home, arguments):
    with pytest.raises(AskwellError, match=f"no database at {home}"):
        run_command(*arguments)
    assert not home.exists()


def test_an_empty_database_replaces_nothing(home):
    run_command("list")
    Path("earlier.csv").write_text("an earlier export")
    for arguments in (["backup"], ["export", "--knowledge", "--output", "earlier.csv"]):
        with pytest.raises(AskwellError, match=f"{home}.* is empty"):
            run_command(*arguments)
    with pytest.raises(AskwellError, match="no knowledge and no log"):
        run_command("restore", str(home / "askwell.db"))


def test_erasing_an_unknown_user_names_the_id(faq):
    with pytest.raises(AskwellError, match="nothing of telegram:42"):
        run_command("erase", "telegram:42")


@pytest.mark.parametrize("command", ["export", "todo", "evaluate"])
def test_an_imported_file_is_not_overwritten(faq, command):
    Path("link.csv").symlink_to("faq.csv")
    with pytest.raises(AskwellError, match="--force"):
        run_command(command, "--output", "link.csv")
    assert Path("faq.csv").read_text() == FAQ


def test_an_earlier_export_and_a_forced_output_are_overwritten(faq):
    for arguments in (["log.csv"], ["log.csv"], ["faq.csv", "--force"]):
        run_command("export", "--output", *arguments)
    assert Path("faq.csv").read_bytes() == Path("log.csv").read_bytes()


def test_control_characters_never_reach_the_terminal(faq):
    control_sequence = "\x1b]0;x\x07\x9b31m"
    run_command("ask", "who won \x9b the match")
    run_command("add", f"colour {control_sequence} of the long printed label", f"Red {control_sequence}")
    outputs = [run_command("ask", "--json", control_sequence).stdout, run_command("ask", "colour of the label").stdout]
    outputs += [
        run_command(*arguments).stdout for arguments in (["export", "--all"], ["export", "--json"], ["show", "2"])
    ]
    assert all("\\u009b" in output and not set(output) & set("\x1b\x07\x9b") for output in outputs)
    assert json.loads(outputs[0])["question"] == control_sequence


def test_the_compose_file_publishes_the_port_that_the_bot_listens_on():
    [service] = yaml.safe_load((Path(__file__).parents[2] / "compose.yaml").read_text())["services"].values()
    port = service["environment"]["ASKWELL_HTTP_PORT"]
    assert (service["environment"]["ASKWELL_HTTP_HOST"], service["ports"]) == ("0.0.0.0", [f"127.0.0.1:{port}:{port}"])


def test_temporary_files_stay_in_the_data_directory(faq, home):
    assert Path(tempfile.mkdtemp()).is_relative_to(home)
