"""`serve`, `console`, `doctor` and `slack-manifest`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve() -> None:
    """Run the bot on each platform that has a token, and serve the configured HTTP routes."""
    import asyncio

    from askwell import server
    from askwell.environment import load_settings

    asyncio.run(server.serve(load_settings()))


@app.command()
def console(
    host: Annotated[str, typer.Option(help="The address to listen on, such as 0.0.0.0 in a container.")] = "127.0.0.1",
) -> None:
    """Serve the web console at ASKWELL_HTTP_PORT, and print a sign-in link."""
    import asyncio

    from askwell.cli.context import open_askwell
    from askwell.console_server import serve_console
    from askwell.server import configure_logging

    with open_askwell() as askwell:
        configure_logging(askwell.settings)
        asyncio.run(serve_console(askwell, host, typer.echo))


@app.command()
def doctor() -> None:
    """Check the tokens, admins, database and models, and say how to fix what is wrong."""
    from askwell.bots.redaction import Redactor
    from askwell.diagnostics import run_checks
    from askwell.environment import load_settings
    from askwell.server import configure_logging

    settings = load_settings()
    configure_logging(settings)
    redact, has_failure = Redactor(settings.secrets), False
    for result in run_checks(settings):
        status = "ok" if result.fix is None else "note" if result.is_warning else "FAIL"
        typer.echo(redact(f"{status:<5}{result.text}" + (f"\n     {result.fix}" if result.fix else "")))
        has_failure |= status == "FAIL"
    raise typer.Exit(int(has_failure))


@app.command()
def slack_manifest(
    url: Annotated[
        str | None, typer.Option(help="The public URL of /slack, to use HTTP instead of Socket Mode.")
    ] = None,
) -> None:
    """Print the manifest to paste when you create the Slack app."""
    from askwell.bots.slack.diagnostics import build_manifest

    typer.echo(build_manifest(url), nl=False)
