"""torchtitan, as a dialect of the general reader."""

from __future__ import annotations

import re

from trainwatch.parsers import names
from trainwatch.parsers.batch import Rows
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.notes import Launch, Resume, Total
from trainwatch.parsers.numerals import COUNT
from trainwatch.parsers.rule import Rule


def _without_placeholders(rows: Rows) -> Rows:
    """Drops the rows of pipeline stages before the last, whose loss is -1 or a multiple of it."""
    return rows.take(~(rows.get(names.LOSS) < 0) & ~(rows.get(names.VAL_LOSS) < 0))


TORCHTITAN = with_general_reader(
    Format(
        name="torchtitan",
        signature=re.compile(r"step: +\d+ +loss: .{0,80}memory: +[\d.]+GiB\("),
        rules=(
            Rule(r"Starting job: ", Launch()),
            Rule(rf"total steps ({COUNT})", lambda m: Total(int(m[1]))),
            Rule(r"Trainer is initialized", Launch()),
            Rule(rf"Training starts at step ({COUNT})", lambda m: Resume(int(m[1]) - 1)),
        ),
        announces_finish=True,
        samples=(
            "step: 10  loss: 7.1000  grad_norm: 1.2000  memory: 30.00GiB(38.00%)  tps: 5,000  mfu: "
            "20.00%",
        ),
    ),
    Dialect(
        aliases={
            "tps": names.TOKENS_PER_S_PER_GPU,
            "wps": names.TOKENS_PER_S_PER_GPU,
            "memory": "peak_memory",
        },
        correct_rows=_without_placeholders,
    ),
)
