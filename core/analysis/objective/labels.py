"""Finds a series by the label that a user or a trainer has for it, such as `eval_bleu`."""

from __future__ import annotations

import difflib

from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet
from trainwatch.parsers import metrics, names

_MAX_SUGGESTIONS = 5
#: Names that are less similar than this share letters only by chance.
_MIN_SIMILARITY = 0.5
#: The splits to search, in order, by the split that the label names. A label without one means
#: the held-out series. Some scripts call their validation a test, so `test` may find `val`.
_SPLITS_TO_SEARCH = {
    "train": ("train",),
    "val": ("val",),
    "test": ("test", "val"),
    None: ("val", "train", "test"),
}


def find_metric(series: SeriesSet, label: str) -> Series | None:
    """Returns the series that a label stands for, or None if it fits none or several.

    The label may be the series' name (`val/mean_iou`), the log's own label (`eval_mean_iou`), or
    the last words of just one name (`iou`).
    """
    if found := series.get(label):
        return found
    named_split, words = _split_named_in(label), _metric_words(label)
    same_words = [name for name in series.names if _metric_words(name) == words]
    for split in _SPLITS_TO_SEARCH[named_split]:
        in_split = [name for name in same_words if metrics.split_of(name) == split]
        if found := series.first_of(names.series_name(label, split), *in_split):
            return found
    same_ending = [
        name
        for name in series.names
        if words and _metric_words(name)[-len(words) :] == words
        if named_split in (None, metrics.split_of(name))
    ]
    same_ending = metrics.held_out(same_ending) or same_ending
    return series.get(same_ending[0]) if len(same_ending) == 1 else None


def nearest_names(series: SeriesSet, label: str) -> list[str]:
    """Returns the names to suggest for a label that `find_metric` could not resolve.

    Names that have all of the label's words come first. Held-out names win a tie.
    """
    words = _metric_words(label)

    def closeness(name: str) -> tuple[float, bool]:
        name_words = _metric_words(name)
        ratio = difflib.SequenceMatcher(None, "_".join(words), "_".join(name_words)).ratio()
        similarity = ratio + (set(words) <= set(name_words))
        return similarity if similarity >= _MIN_SIMILARITY else 0, bool(metrics.held_out([name]))

    return sorted(series.by_importance(), key=closeness, reverse=True)[:_MAX_SUGGESTIONS]


def _split_named_in(label: str) -> str | None:
    words = metrics.name_words(label)
    return next((metrics.SPLITS[word] for word in words if word in metrics.SPLITS), None)


def _metric_words(label: str) -> tuple[str, ...]:
    """Returns the label's words without its split: `eval_macro_f1` gives `macro` and `f1`."""
    return tuple(word for word in metrics.name_words(label) if word not in metrics.SPLITS)
