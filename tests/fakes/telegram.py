"""User actions on the fake Telegram server."""

import re
import time

from tests.fakes.telegram_api import BOT, COMMAND_PATTERN, MENTION_PATTERN, TelegramApi, count_utf16_units


def _build_entity(entity_type, prefix, text, **fields):
    return {"type": entity_type, "offset": count_utf16_units(prefix), "length": count_utf16_units(text), **fields}


class FakeTelegram(TelegramApi):
    def get_user_id(self, user):
        return str(user)

    def get_group_id(self, group):
        return str(-1000000000000 - group)

    def get_direct_chat_id(self, user):
        return str(user)

    def send_message(self, text, user, chat_id=None, *, mention=False, reply_to=None, **fields):
        """Return the message ID. `fields` are added to the message unchanged."""
        text = f"@faqbot {text}" if mention else text
        entities = [
            _build_entity("mention" if match[0][0] == "@" else "bot_command", text[: match.start()], match[0])
            for match in re.finditer(f"{COMMAND_PATTERN}|{MENTION_PATTERN}", text)
        ]
        message = {"text": text, "entities": entities + fields.pop("entities", [])} | fields
        if reply_to:
            message["reply_to_message"] = self.build_message(reply_to)
            message.setdefault("message_thread_id", int(reply_to.id))  # a reply chain has a thread ID too
        if self.privacy_mode and chat_id and not (text.startswith("/") or reply_to):
            return None
        return self.deliver_message(message, user, chat_id)

    def send_command(self, name, text, user, chat_id=None):
        return self.send_message(f"/{name}{'@faqbot' if chat_id else ''} {text}".strip(), user, chat_id)

    def send_formatted_message(self, start, bold, label, url, user):
        entities = [_build_entity("bold", start, bold), _build_entity("text_link", f"{start}{bold} ", label, url=url)]
        return self.send_message(f"{start}{bold} {label}", user, entities=entities)

    def forward_message(self, text, user, chat_id=None, **options):
        return self.send_message(text, user, chat_id, **options, **self.build_forward_fields())

    def build_forward_fields(self):
        return {"forward_origin": {"type": "user", "date": 1, "sender_user": self.build_user(99)}}

    def send_photo(self, user, **fields):
        photo = {"file_id": "p", "file_unique_id": "p", "width": 1, "height": 1}
        return self.deliver_message({"photo": [photo]} | fields, user)

    def send_file(self, name, content, user, chat_id=None, **fields):
        file_id = f"file{next(self._id_counter)}"
        self.files[file_id] = content
        document = {"file_id": file_id, "file_unique_id": file_id, "file_name": name, "file_size": len(content)}
        return self.deliver_message({"document": document} | fields, user, chat_id)

    def send_ignored_events(self, text, user):
        """Send an edit, a sticker, a join and another bot's message."""
        self.deliver_message({"text": text, "edit_date": int(time.time())}, user, update_type="edited_message")
        sticker = {"file_id": "s", "file_unique_id": "s", "type": "regular", "width": 1, "height": 1}
        self.deliver_message({"sticker": sticker | {"is_animated": False, "is_video": False}}, user)
        self.deliver_message({"new_chat_members": [self.build_user(user)]}, user, self.get_group_id(9))
        self.send_message(text, user, **{"from": BOT | {"id": 99, "username": "otherbot"}})

    def click_button(self, message, label, user, *, data=None, callback_data=None):
        """`data` replaces the payload of an Askwell button. `callback_data` is sent without the prefix being added."""
        query_id = str(next(self._id_counter))
        self.open_queries.add(query_id)
        if callback_data is None:
            matches = (value for text, value in message.buttons.items() if label in text)
            callback_data = f"askwell:{data}" if data else next(matches)
        query = {"id": query_id, "from": self.build_user(user), "chat_instance": "1", "data": callback_data}
        self._send_update(callback_query=query | {"message": self.build_message(message)})

    def redeliver_last_event(self):
        self.push_event(self.last_update)

    def deliver_message(self, fields, user, chat_id=None, update_type="message"):
        message_id = next(self._id_counter)
        message = {"message_id": message_id, "date": self.get_time(), "from": self.build_user(user)}
        if chat_id in self.channels:
            update_type, message["sender_chat"] = "channel_post", self.build_chat(chat_id)
            del message["from"]
        self._send_update(**{update_type: message | {"chat": self.build_chat(chat_id or str(user))} | fields})
        return str(message_id)

    def build_user(self, user):
        return {"id": user, "is_bot": False, "first_name": f"User {user}"}

    def _send_update(self, **fields):
        self.last_update = {"update_id": next(self._id_counter), **fields}
        self.push_event(self.last_update)
