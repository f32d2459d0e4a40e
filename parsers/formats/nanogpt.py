"""nanoGPT and its relatives: llm.c, modded-nanogpt and nanochat."""

from __future__ import annotations

import re

from trainwatch.parsers import names
from trainwatch.parsers.batch import Rows
from trainwatch.parsers.columns import only_where
from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.notes import Launch, Save
from trainwatch.parsers.numerals import COUNT
from trainwatch.parsers.rule import Rule

_MFU = "train/mfu"


def _without_unknown_mfu(rows: Rows) -> Rows:
    """Drops the MFU of -100 that nanoGPT prints until it has measured the real one."""
    if _MFU not in rows.columns:
        return rows
    return rows.adding({_MFU: only_where(rows.columns[_MFU] >= 0, rows.columns[_MFU])})


NANOGPT = with_general_reader(
    Format(
        name="nanogpt",
        signature=re.compile(
            r"iter \d+: loss \S+( \w+)?, time [\d.]+ms"
            r"|step +\d+/\d+ \| (?:train )?loss +\S+ ?(?:\(\S+z\))?\| norm "
            r"|s:\d+ trl:\d|step:\d+/\d+ \w+_loss:\S+ train_time:\d"
            r"|%\) \| loss: \S+ \|.{0,30} lrm: "
        ),
        rules=(
            Rule(r"Resuming (?:training from|optimization from step) [^{]", Launch()),
            Rule(r"saving checkpoint to ([^{\s]+)\s*$", lambda m: Save(f"{m[1]}/ckpt.pt")),
            Rule(
                rf"Writing checkpoint at step ({COUNT})",
                lambda m: Save(f"model_{int(m[1]):08d}.bin", int(m[1])),
            ),
            Rule(r"total average iteration time: \d", ends("finished")),
        ),
        may_buffer=True,
        samples=(
            "iter 10: loss 2.5000, time 50.00ms, mfu 6.00%",
            "step    5/100 | loss 7.100000 (+0.10z)| norm 1.2000 (-0.30z)| lr 1.00e-04 | 300.00 ms "
            "| 150000 tok/s",
            "s:4 trl:7.1000 lr:0.000100 norm:1.20",
            "step:5/100 train_loss:4.1000 train_time:900ms step_avg:nanms",
            "step 00005/01000 (0.50%) | loss: 4.100000 | lrm: 1.00 | dt: 500.00ms | tok/sec: "
            "1,000,000",
        ),
    ),
    Dialect(
        aliases={
            "s": "step",
            "trl": "train_loss",
            "tel": "val_loss",
            "eval": "val_hellaswag",
            "norm": names.GRAD_NORM,
            "time": names.STEP_TIME,
            "step_avg": names.STEP_TIME,
        },
        correct_rows=_without_unknown_mfu,
    ),
)
