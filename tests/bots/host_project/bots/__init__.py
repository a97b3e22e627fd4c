"""A host project's own top-level package, which has the same name as a directory of Askwell's repository.

Each host handles the command /ping, the keyword "weather" and the button `BUTTON_ID`.
"""

BUTTON_ID = "host:confirm"
COMMAND_REPLY, KEYWORD_REPLY, BUTTON_REPLY = "pong", "It is sunny.", "Confirmed."
