"""A webhook's URL. Whoever knows it can post to the channel, so it is never shown."""

from __future__ import annotations

from urllib.parse import urlsplit

from trainwatch.core.errors import TrainwatchError

URL_VARIABLE = "TRAINWATCH_WEBHOOK"
#: A shorter part of the URL, such as `/alerts`, may also be ordinary text, so it is not hidden.
_MIN_SECRET_LENGTH = 10


class WebhookUrl:
    """Holds the URL. It defines no `repr`, so a traceback with local variables cannot show it."""

    def __init__(self, url: str) -> None:
        self.secret = url.strip()
        if not _is_a_web_address(self.secret):
            raise TrainwatchError(
                f"the webhook's URL is not valid. Give --webhook or {URL_VARIABLE} a URL that "
                "begins with https:// or http://, and has no spaces."
            )
        parts = urlsplit(self.secret)
        pieces = (parts.path, parts.path.rpartition("/")[2], parts.query, parts.password or "")
        whole = [self.secret, *(piece for piece in pieces if len(piece) >= _MIN_SECRET_LENGTH)]
        # A long line is quoted only in part, and may be cut in the middle of the URL.
        cut = [
            f"{piece[:end]}…" for piece in whole for end in range(_MIN_SECRET_LENGTH, len(piece))
        ]
        self._secret_parts = sorted(whole + cut, key=len, reverse=True)

    def redact(self, text: str) -> str:
        """Returns the text with the URL and its secret parts replaced by `(hidden)`.

        A trainer or the user's command may post to the same URL, and print it when that fails.
        """
        for piece in self._secret_parts:
            text = text.replace(piece, "(hidden)")
        return text


def _is_a_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_complete = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_complete and url.isprintable() and " " not in url
