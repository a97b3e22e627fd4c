"""What Slack displays for a message's blocks. Its mrkdwn grammar is unpublished, so ambiguous markers are applied."""

import html
import re

_CODE = re.compile(r"```\n?(.+?)\n?```|`([^`\n]+)`", re.DOTALL)
_LINK = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_STYLE = re.compile(r"(?<![A-Za-z0-9])([*_~])(?=\S)(.+?)(?<=\S)\1")
_QUOTE = re.compile(r"^&gt; ?", re.MULTILINE)
_EMOJI = re.compile(r":(?:ab|cd|b|smile):")
_PLACEHOLDER = "\ue000"


def display_blocks(message, blocks):
    """Set the `text`, `links`, `bold` and `mentions` of `message`."""
    texts = []
    for block in blocks:
        if block["type"] == "rich_text":
            texts += [_display_rich_text(message, section) for section in block["elements"]]
        elif block["type"] == "section" and block["text"]["type"] == "plain_text":
            texts.append(html.unescape(block["text"]["text"]))
        elif block["type"] == "section":
            texts.append(_display_mrkdwn(message, block["text"]["text"]))
            if not block["text"].get("verbatim"):
                message.mentions += re.findall(r"@\w+", block["text"]["text"])
    message.text = "".join(texts)


def _display_rich_text(message, section):
    for element in section["elements"]:
        if element["type"] == "link":
            message.links[element["text"]] = element["url"]
        if element.get("style", {}).get("bold"):
            message.bold.append(element["text"])
    return "".join(element["text"] for element in section["elements"])


def _display_mrkdwn(message, mrkdwn):
    protected_texts = []

    def protect_text(match):
        if match[3] is None:
            protected_texts.append(match[1] or match[2])
        else:
            protected_texts.append(match[4] or match[3])
            message.links[html.unescape(protected_texts[-1])] = html.unescape(match[3])
        return _PLACEHOLDER

    def apply_style(match):
        if match[1] == "*":
            message.bold.append(html.unescape(match[2]))
        return _STYLE.sub(apply_style, match[2])

    message.mentions += re.findall(r"<[!@][^>]*>", mrkdwn)
    text = re.sub(f"{_CODE.pattern}|{_LINK.pattern}", protect_text, mrkdwn, flags=re.DOTALL)
    text = _STYLE.sub(apply_style, _EMOJI.sub("🙂", _QUOTE.sub("", text)))
    return html.unescape(re.sub(_PLACEHOLDER, lambda _: protected_texts.pop(0), text)).replace("\u200b", "")
