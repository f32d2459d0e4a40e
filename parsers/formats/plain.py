"""Logs of no known trainer: text, JSON Lines, and CSV or TSV."""

from __future__ import annotations

import re
from itertools import pairwise

from trainwatch.parsers.format import Format
from trainwatch.parsers.general import tables
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.formats import general
from trainwatch.parsers.general.tokens import Token
from trainwatch.parsers.lines.text import clean

_FIRST_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{ ?"[^\n]*\}\r?\n')
_TORCHTUNE = re.compile(r"(\d+)\|(\d+)\|Loss: ([\d.e+-]+|nan|inf)", re.ASCII)
#: A title or notes may stand above a table's header.
_LINES_ABOVE_A_HEADER = 12


def _opens_a_table(head: bytes) -> bool:
    lines = [
        text for line in re.split(rb"[\r\n]", head)[:-1] if (text := clean(line)).strip(" ,;\t")
    ]
    lines = lines[: _LINES_ABOVE_A_HEADER + 1]
    for above, below in pairwise(lines):
        row = tables.row_in(below, [])
        if row and isinstance(row.kind, tables.TableRow) and row.kind.delimiter in ",;\t":
            return any(tables.fits(header, row.kind) for header in tables.headers_in(above))
    return False


def _torchtune_tokens(text: str) -> list[Token] | None:
    """Its bar is described as `epoch|step|Loss: x`, and is redrawn with the next count."""
    match = _TORCHTUNE.match(text)
    if match is None:
        return None
    total = re.search(r"\| *\d+/(\d+) \[", text)
    step = Token("step", None, match.span(2), total=total.span(1) if total else None, whole=True)
    return [Token("epoch", None, match.span(1)), step, Token("loss", None, match.span(3))]


CSV = general(
    Format(
        "csv", opens=_opens_a_table, rewritten=True, samples=("epoch,step,train_loss\n0,9,1.2\n",)
    )
)
JSONL = general(
    Format(
        "jsonl",
        opens=lambda head: bool(_FIRST_OBJECT.match(head)),
        samples=('{"step": 1, "loss": 2.5}\n',),
    )
)
GENERIC = general(Format("generic", may_buffer=True), Dialect(tokens=_torchtune_tokens))
