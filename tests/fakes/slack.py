"""User actions on the fake Slack."""

from tests.fakes.slack_api import BOT_USER, EXTERNAL_TEAM, TEAM, SlackApi


def _escape_text(text):
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


class FakeSlack(SlackApi):
    def get_user_id(self, user):
        return f"U{user:08}"

    def get_group_id(self, group):
        return f"C{group:08}"

    def get_direct_chat_id(self, user):
        return f"D{user:08}"

    def send_message(self, text, user, chat=None, *, mention=False, reply_to=None, **fields):
        """Returns the message's ts. A mention in a channel is delivered twice, as Slack does."""
        text = f"<@{BOT_USER}> {_escape_text(text)}" if mention else _escape_text(text)
        if reply_to:
            fields["thread_ts"] = reply_to.parent_id or reply_to.id
            fields["parent_user_id"] = self.get_user_id(user) if reply_to.parent_id else BOT_USER
        ts = self.deliver_message({"text": text} | fields, user, chat)
        if mention and chat:
            event = {key: value for key, value in self.last_event["event"].items() if key != "channel_type"}
            self._send_event(event | {"type": "app_mention"})
        return ts

    def send_command(self, name, text, user, chat=None):
        command, text = ("/ask", text) if name == "ask" else ("/askwell", f"{name} {text}".strip())
        self.send_slash_command(command, text, user, chat)

    def send_slash_command(self, command, text, user, chat=None):
        chat = chat or self.get_direct_chat_id(user)
        fields = {"command": command, "text": _escape_text(text), "user_id": self.get_user_id(user), "channel_id": chat}
        self.push_event(
            "slash_commands", fields | {"team_id": self._get_team_id(user)} | self._create_response_fields(chat)
        )

    def send_formatted_message(self, start, bold, label, url, user):
        return self.deliver_message({"text": f"{start}*{bold}* <{_escape_text(url)}|{label}>"}, user)

    def forward_message(self, text, user, chat=None, *, comment="", **options):
        """Share another user's message. Its text arrives in an attachment."""
        share = {"is_share": True, "is_msg_unfurl": True, "author_id": "U00000099", "text": _escape_text(text)}
        return self.send_message(comment, user, chat, attachments=[share], **options)

    def send_screenshot(self, text, user, chat, *, has_details):
        """A message with a file. In a Slack Connect channel the event may have only the file's id."""
        file_id = f"F{next(self._id_counter):08}"
        details = {"mimetype": "image/png", "user": self.get_user_id(user), "user_team": self._get_team_id(user)}
        self.file_details[file_id] = details
        file = {"id": file_id} | (details if has_details else {"file_access": "check_file_info"})
        return self.deliver_message(
            {"text": f"<@{BOT_USER}> {text}", "subtype": "file_share", "files": [file]}, user, chat
        )

    def send_photo(self, user):
        photo = {"id": "F0", "name": "a.png", "mimetype": "image/png"}
        return self.deliver_message({"text": "", "subtype": "file_share", "files": [photo]}, user)

    def send_file(self, name, content, user, event_fields=None):
        """`event_fields` replaces the file's fields in the event, except its id."""
        file_id = f"F{next(self._id_counter):08}"
        self.files[file_id] = content
        self.file_details[file_id] = {"name": name, "url_private_download": f"{self.url}/files/{file_id}"}
        file = {"id": file_id} | (event_fields or self.file_details[file_id])
        return self.deliver_message({"text": "", "subtype": "file_share", "files": [file]}, user)

    def send_ignored_events(self, text, user):
        """An edit, an edited mention, a join and another bot's message."""
        edited = {"type": "message", "user": self.get_user_id(user), "text": text, "ts": self.create_timestamp()}
        self.deliver_message({"subtype": "message_changed", "message": edited}, user)
        self.deliver_message({"type": "app_mention", "text": text, "edited": {"ts": "1"}}, user, self.get_group_id(9))
        self.deliver_message(
            {"subtype": "channel_join", "text": f"<@{BOT_USER}> has joined"}, user, self.get_group_id(9)
        )
        self.deliver_message({"text": text, "bot_id": "B00000099"}, user)

    def click_button(self, message, label, user, *, data=None, action_id="askwell:0"):
        data = data or next(data for text, data in message.buttons.items() if label in text)
        is_ephemeral = message.payload.get("response_type") == "ephemeral"
        action = {"type": "button", "action_id": action_id, "value": data, "action_ts": self.create_timestamp()}
        payload = {
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": self.get_user_id(user), "name": f"user{user}", "team_id": self.get_home_team(user)},
            "enterprise": self.enterprise_id and {"id": self.enterprise_id},
            "channel": {"id": message.chat_id},
            "container": {"message_ts": message.id, "channel_id": message.chat_id, "is_ephemeral": is_ephemeral},
            "actions": [action],
        }
        if not is_ephemeral:
            payload["message"] = {"ts": message.id} | ({"thread_ts": message.parent_id} if message.parent_id else {})
        self.push_event("interactive", payload | self._create_response_fields(message.chat_id))

    def redeliver_last_event(self):
        self.push_event("events_api", self.last_event)

    def echo_message(self, message):
        """Slack delivers the bot's own messages to it as events."""
        event = {"type": "message", "user": BOT_USER, "bot_id": "B00000001", "text": message.text}
        self.push_event("events_api", self._build_envelope(event | {"channel": message.chat_id, "ts": message.id}))

    def deliver_message(self, fields, user, chat=None):
        event = {"type": "message", "user": self.get_user_id(user), "team": self._get_team_id(user)}
        event["ts"] = self.create_timestamp()
        event |= {"channel": chat or self.get_direct_chat_id(user), "channel_type": "channel" if chat else "im"}
        if user in self.external_users:
            event["user_team"] = self._get_team_id(user)
        if fields.get("subtype") == "file_share":
            event = {key: value for key, value in event.items() if key not in ("team", "user_team")}
        self._send_event(event | fields)
        return event["ts"]

    def _send_event(self, event):
        self.last_event = self._build_envelope(event)
        self.push_event("events_api", self.last_event)

    def _build_envelope(self, event):
        envelope = {
            "type": "event_callback",
            "team_id": TEAM,
            "event_id": f"Ev{next(self._id_counter)}",
            "event": event,
        }
        return envelope | {"is_ext_shared_channel": bool(self.external_users)}

    def _get_team_id(self, user):
        return EXTERNAL_TEAM if user in self.external_users else TEAM

    def _create_response_fields(self, chat):
        trigger_id = str(next(self._id_counter))
        self.response_urls[trigger_id] = (chat, 5)
        return {"response_url": f"{self.url}/respond/{trigger_id}", "trigger_id": trigger_id}
