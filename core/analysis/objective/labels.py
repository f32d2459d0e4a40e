"""Finds a series by what a user or a trainer calls it."""

from __future__ import annotations

import difflib

from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers import metrics, names

_SUGGESTIONS = 5
#: Below this, names share letters by chance.
_ALIKE = 0.5


def find_metric(series: SeriesSet, label: str) -> Series | None:
    """By its name, the log's own label, or a unique ending. `bleu` will do for `val/bleu`."""
    if found := series.get(label):
        return found
    said, words = _split_and_words(label)
    alike = [name for name in series.names if _split_and_words(name)[1] == words]
    # A label without a split means the held-out series. A test may stand in for validation.
    for split in {"train": ["train"], "test": ["test", "val"], "val": ["val"]}.get(
        said, ["val", "train", "test"]
    ):
        in_split = [name for name in alike if metrics.split_of(name) == split]
        if found := series.first_of(names.series_name(label, split), *in_split):
            return found
    endings = [
        name
        for name in series.names
        if words and _split_and_words(name)[1][-len(words) :] == words
        if said in ("", metrics.split_of(name))
    ]
    endings = metrics.held_out(endings) or endings
    return series.get(endings[0]) if len(endings) == 1 else None


def nearest_names(series: SeriesSet, label: str) -> list[str]:
    """For a label that matches none, or several."""
    words = _split_and_words(label)[1]
    known = series.by_importance()

    def likeness(name: str) -> tuple[float, bool]:
        own = _split_and_words(name)[1]
        ratio = difflib.SequenceMatcher(None, "_".join(words), "_".join(own)).ratio()
        near = ratio + (set(words) <= set(own))
        return near if near >= _ALIKE else 0, bool(metrics.held_out([name]))

    return sorted(known, key=likeness, reverse=True)[:_SUGGESTIONS]


def _split_and_words(label: str) -> tuple[str, tuple[str, ...]]:
    words = metrics.words_of(label)
    said = next((metrics.SPLITS[word] for word in words if word in metrics.SPLITS), "")
    return said, tuple(word for word in words if word not in metrics.SPLITS)
