"""Builds the JSON that a webhook gets: text for Slack, and fields for other programs."""

from __future__ import annotations

import html
import re
from typing import Any

from trainwatch.core.alerts.message import Message
from trainwatch.core.reports.json_numbers import json_count
from trainwatch.parsers.lines.text import printable

#: Slack refuses a block with more than 3,000 characters.
_MAX_TEXT_LENGTH = 2900
_ZERO_WIDTH_SPACE = "\u200b"
#: Each pattern matches text that chat services turn into a link or a mention. Its replacement reads
#: the same to a person, but has no such effect.
_LINK_AND_MENTION_ESCAPES = (
    (re.compile(r"://"), "[:]//"),
    (re.compile(r"(?i)\b(www)\."), r"\1[.]"),
    (re.compile(r"\]\("), "] ("),
    (re.compile(r"(?<![A-Za-z0-9])([@#])(?=[^\W\d])"), rf"\1{_ZERO_WIDTH_SPACE}"),
    (re.compile(r"@(?=(?:channel|here|everyone|all)\b)"), f"@{_ZERO_WIDTH_SPACE}"),
)


def payload(message: Message) -> dict[str, Any]:
    text = as_plain_text(f"{message.run}: {message.verdict}")
    return {
        "text": text,
        # Slack shows the block, where it parses nothing, and uses `text` for notifications.
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
        ],
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "kind": message.kind,
        "run": printable(message.run),
        "source": printable(message.source),
        "state": message.state or None,
        "step": json_count(message.step),
        "resume": message.resume,
        "incident": message.incident,
    }


def as_plain_text(text: str) -> str:
    """Returns the text escaped and shortened for Slack. A log's `@here` then notifies nobody."""
    text = printable(text)
    for pattern, replacement in _LINK_AND_MENTION_ESCAPES:
        text = pattern.sub(replacement, text)
    text = html.escape(text, quote=False)
    if len(text) <= _MAX_TEXT_LENGTH:
        return text
    # The end of a verdict says what to resume from, so the middle is left out.
    return f"{text[: _MAX_TEXT_LENGTH // 2]} … {text[-_MAX_TEXT_LENGTH // 2 :]}"
