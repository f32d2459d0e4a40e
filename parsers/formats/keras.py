"""Keras 1 to 3, with or without its progress bar."""

from __future__ import annotations

import re

from trainwatch.parsers import names
from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.notes import Note, Save
from trainwatch.parsers.rule import Rule


def _save_note(match: re.Match[str]) -> Note:
    """The save in `Epoch 3: val_loss improved from 0.5 to 0.4, saving model to best.keras`.

    Keras prints this before the epoch's metrics, so the step is not known yet. The save is
    therefore tied to the next point of the metric.
    """
    scored_by = (
        names.series_name(match[1], "val" if match[1].startswith("val_") else "train")
        if match[1]
        else names.LOSS
    )
    return Save(match[2], best_of=scored_by)


KERAS = with_general_reader(
    Format(
        name="keras",
        signature=re.compile(
            r"s/(?:step|sample|epoch) - \w+: |\d/\d+ \[[=>.]{10,}\] - .{0,40} - \w+: |\ds - loss: "
        ),
        rules=(
            Rule(
                r"Epoch \d+: (?:(\w+) improved from \S+ to \S+, )?saving model to (.+?)\s*$",
                _save_note,
                cue="saving model",
            ),
            Rule(r"Invalid loss, terminating training", ends("failed", "exception")),
        ),
        samples=(
            "500/500 [==============================] - 9s 18ms/step - loss: 0.31",
            "20/20 - 1s - 31ms/step - accuracy: 0.5469 - loss: 1.0491",
            "9s - loss: 0.3100 - val_loss: 0.4000",
        ),
    ),
    saves=False,
)
