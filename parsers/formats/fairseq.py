"""fairseq, with `--log-format simple` or `json`."""

from __future__ import annotations

import re

from trainwatch.parsers import names
from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.dialect import IGNORED, Dialect
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.notes import Launch, Resume, Save
from trainwatch.parsers.numerals import COUNT
from trainwatch.parsers.rule import Rule

_POSITION = rf"checkpoint (\S+) \(epoch \d+ @ ({COUNT}) updates"

FAIRSEQ = with_general_reader(
    Format(
        name="fairseq",
        signature=re.compile(r"""wpb["= ]+:? ?"?\d.{0,80}num_updates["= ]"""),
        rules=(
            Rule(rf"[Ss]aved {_POSITION}", lambda m: Save(m[1], int(m[2])), cue="checkpoint"),
            Rule(
                rf"[Ll]oaded {_POSITION}", lambda m: (Launch(), Resume(int(m[2]))), cue="checkpoint"
            ),
            Rule(r"done training in \d", ends("finished")),
        ),
        announces_finish=True,
        samples=(
            "epoch 002:  100 / 900 loss=5.1, ppl=34, wps=9000, wpb=3586.8, bsz=145, "
            "num_updates=1000, lr=0.0001",
            '{"epoch": 2, "loss": "5.1", "wps": "9000", "wpb": "3586", "bsz": "145", '
            '"num_updates": "1000"}',
        ),
    ),
    # The JSON key `update` holds a fractional epoch. The step is `num_updates`.
    Dialect(aliases={"update": IGNORED, "ups": names.STEPS_PER_S}),
    saves=False,
)
