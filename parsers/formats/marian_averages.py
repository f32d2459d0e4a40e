"""The `avg-*.log` files beside a Marian log, which score averaged checkpoints."""

from __future__ import annotations

import re

import numpy as np

from trainwatch.parsers.batch import STEP, Kind, Rows
from trainwatch.parsers.format import SideScores
from trainwatch.parsers.lines.text import clean, printable
from trainwatch.parsers.numerals import NUMBER, parse_number

AVERAGED = "valid-avg/"
#: A model's name and its BLEU, as in `model-avg-12000 27.4`. The name's third part is the step.
_ROW = re.compile(rf"\s*[^\s-]+-[^\s-]+-(\d{{1,15}})\S*\s+({NUMBER})(?:\s|$)", re.ASCII)


def _read_scores(name: str, data: bytes) -> Rows | None:
    rows = [row for line in data.splitlines() if (row := _ROW.match(clean(line)))]
    if not rows:
        return None
    series = f"{AVERAGED}{printable(name.rpartition('.')[0])}_bleu"
    columns = {
        STEP: np.array([float(row[1]) for row in rows]),
        series: np.array([parse_number(row[2].encode()) for row in rows]),
    }
    no_places = np.zeros(len(rows), np.int64)
    return Rows(Kind(series), no_places, no_places, columns)


AVERAGED_SCORES = SideScores(re.compile(r"avg-.*\.log", re.DOTALL | re.IGNORECASE), _read_scores)
