"""Searches with a user's `--pattern` under a time limit, because it may backtrack without end."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from trainwatch.parsers.format import FormatError

if TYPE_CHECKING:
    import regex

#: The processor time allowed for one line. An ordinary pattern takes microseconds.
LONGEST_SEARCH_SECONDS = 1.0


class PatternError(FormatError):
    """A user's pattern cannot be used. The message names the pattern."""


def search(pattern: re.Pattern[str], text: str) -> regex.Match[str] | None:
    """Search the text, and raise `PatternError` if that takes too long.

    This uses the `regex` package. A search by `re` cannot be stopped, and blocks every other thread
    and every signal while it runs.
    """
    try:
        return _compile_with_regex(pattern).search(
            text, concurrent=True, timeout=LONGEST_SEARCH_SECONDS
        )
    except (TimeoutError, MemoryError):
        raise PatternError(
            f"the pattern {pattern.pattern} took over {LONGEST_SEARCH_SECONDS:g} s on one line. "
            r"Avoid a repeat within a repeat, such as (\w+\s?)+, and many .* in a row."
        ) from None


@lru_cache(maxsize=64)
def _compile_with_regex(pattern: re.Pattern[str]) -> regex.Pattern[str]:
    import regex  # imported late, because most logs are read without a pattern

    try:
        return regex.compile(pattern.pattern, regex.VERSION0)
    except regex.error as error:
        raise PatternError(f"the pattern {pattern.pattern} cannot be used: {error}.") from None
