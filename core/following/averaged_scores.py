"""The `avg-*.log` files beside a Marian log, which score averaged checkpoints."""

from __future__ import annotations

import posixpath
import re
from contextlib import closing

import numpy as np

from trainwatch.core.sources.decoding import DecodedSource
from trainwatch.core.sources.file import FileSource
from trainwatch.core.sources.targets import Location
from trainwatch.parsers.batch import STEP, Kind, Rows
from trainwatch.parsers.lines.text import clean, printable
from trainwatch.parsers.numbers import NUMBER, parse_number

PREFIX = "valid-avg/"
_MAX_BYTES = 1 << 20
_MAX_FILES = 50
#: The step is the label's third part: `model-avg-12000 27.4`.
_ROW = re.compile(rf"\s*[^\s-]+-[^\s-]+-(\d{{1,15}})\S*\s+({NUMBER})(?:\s|$)", re.ASCII)


def averaged_scores(log: Location) -> list[Rows]:
    folder = posixpath.dirname(log.path)
    names = [
        entry.name
        for entry in log.files.entries(folder)
        if entry.name.startswith("avg-") and entry.name.endswith(".log") and not entry.is_folder
    ]
    found = []
    for name in names[:_MAX_FILES]:
        source = DecodedSource(FileSource(log.files, posixpath.join(folder, name), patient=False))
        data = b""
        with closing(source):
            while len(data) < _MAX_BYTES and (more := source.read(_MAX_BYTES)):
                data += more
        if rows := [row for line in data.splitlines() if (row := _ROW.match(clean(line)))]:
            series = f"{PREFIX}{printable(name.removesuffix('.log'))}_bleu"
            columns = {
                STEP: np.array([float(row[1]) for row in rows]),
                series: np.array([parse_number(row[2].encode()) for row in rows]),
            }
            nowhere = np.zeros(len(rows), np.int64)
            found.append(Rows(Kind(series), nowhere, nowhere, columns))
    return found
