"""Matches names against what the user has typed."""

from __future__ import annotations

from collections.abc import Sequence


def has_words(query: str, *texts: str) -> bool:
    whole = " ".join(texts).lower()
    return all(word in whole for word in query.lower().split())


def fuzzy_rank(query: str, text: str) -> tuple[int, int] | None:
    """Returns a sort key, lowest for the best match, or None if the text does not match.

    A text matches if it has the query's letters in order: `gnrm` matches `grad_norm`.
    """
    query, text = query.lower().replace(" ", ""), text.lower()
    if query in text:
        return 0, 0
    start = at = text.find(query[0])
    for letter in query[1:]:
        at = text.find(letter, at + 1) if at >= 0 else -1
    return None if at < 0 else (1, at - start)


def fuzzy_order(query: str, texts: Sequence[str]) -> list[int]:
    """Returns the indices of the texts that match, the best first."""
    ranked = [
        (rank, index) for index, text in enumerate(texts) if (rank := fuzzy_rank(query, text))
    ]
    return [index for _, index in sorted(ranked)]
