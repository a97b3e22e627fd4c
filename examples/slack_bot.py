"""A Socket Mode bot with one listener of its own. Set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, then run this file."""

import os

from slack_bolt import App, Say
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_sdk import WebClient

from askwell import Askwell, Settings
from askwell.bots.slack import SlackPlugin

settings = Settings()
app = App(client=WebClient(os.environ["SLACK_BOT_TOKEN"], base_url=f"{settings.slack_api_url.rstrip('/')}/api/"))


@app.message(r"\bping\b")
def reply_to_ping(say: Say) -> None:
    say("pong")


with Askwell.from_settings(settings) as askwell:
    SlackPlugin(askwell).register(app)  # answers what the listener above does not match
    SocketModeHandler(app, os.environ["SLACK_APP_TOKEN"]).start()
