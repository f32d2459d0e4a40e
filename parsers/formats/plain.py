"""Logs of no known trainer: text, JSON Lines, and CSV or TSV."""

from __future__ import annotations

from trainwatch.parsers.format import Format
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.tabular.delimited import DelimitedScanner, opens_a_table
from trainwatch.parsers.tabular.json_lines import JsonLinesScanner, opens_json_lines

CSV = with_general_reader(
    Format(
        "csv",
        matches_head=opens_a_table,
        rewritten=True,
        samples=("epoch,step,train_loss\n0,9,1.2\n",),
    ),
    parser=DelimitedScanner,
)
JSONL = with_general_reader(
    Format("jsonl", matches_head=opens_json_lines, samples=('{"step": 1, "loss": 2.5}\n',)),
    parser=JsonLinesScanner,
)
GENERIC = with_general_reader(Format("generic", may_buffer=True))
