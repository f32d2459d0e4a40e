"""MMEngine, Detectron2, Darknet and timm, as dialects of the general reader."""

from __future__ import annotations

import re
from dataclasses import replace

from trainwatch.parsers import names
from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.general.statements import Epochs
from trainwatch.parsers.notes import Launch, Resume, Save
from trainwatch.parsers.numerals import COUNT, NUMBER
from trainwatch.parsers.rule import Rule

_DIALECT = Dialect(aliases={"time": names.STEP_TIME, "memory": "peak_memory"})

_COPYPASTE = re.compile(rf"copypaste: ({NUMBER}),({NUMBER}),({NUMBER})(?:,{NUMBER}){{3}}\s*$")
_DARKNET = re.compile(
    rf"(\d+): ({NUMBER}), ({NUMBER}) avg(?: loss)?, ({NUMBER}) rate, ({NUMBER}) seconds", re.ASCII
)


def _copypaste_tokens(text: str) -> list[Token] | None:
    """Reads the `copypaste:` line with which Detectron2 repeats a table of results.

    A line of six values is COCO's, and its first three are AP, AP50 and AP75. Other such lines
    are ignored.
    """
    if "copypaste: " not in text:
        return None
    match = _COPYPASTE.search(text)
    labels = enumerate(("val ap", "val ap50", "val ap75"), start=1)
    return [Token(label, None, match.span(group)) for group, label in labels] if match else []


def _darknet_tokens(text: str) -> list[Token] | None:
    """Reads `12: 640.5, 701.2 avg, 0.00001 rate, 0.19 seconds`, whose labels follow the values."""
    match = _DARKNET.search(text)
    if match is None:
        return None
    labels = ("global step", "loss", "avg loss", "lr", "step time")
    return [Token(label, None, match.span(group)) for group, label in enumerate(labels, start=1)]


MMENGINE = with_general_reader(
    Format(
        name="mmengine",
        signature=re.compile(
            r"(?:Epoch|Iter)(?:\(train\))? +\[[\d /]+\]"
            r".{0,200}\blr: .{0,200}eta: .{0,60}data_time: "
        ),
        rules=(
            Rule(r"System environment:|Environment info:", Launch(), cue="environment"),
            Rule(
                r"best checkpoint with \S+ (\S+) at \d+ \w+ is saved to (\S+\.pth)",
                lambda m: Save(m[2], ranked_by=m[1]),
            ),
            Rule(
                rf"Saving checkpoint at ({COUNT}) (epoch|iter)",
                lambda m: Save(f"{m[2]}_{m[1]}.pth", int(m[1]) if m[2] == "iter" else None),
            ),
        ),
        samples=(
            "Epoch(train)  [3][ 50/200]  lr: 1.0e-03  eta: 0:10:00  time: 0.2  data_time: 0.01  "
            "loss: 0.9",
            "Iter [100/3000]\tlr: 1.0e-03, eta: 0:10:00, time: 0.2, data_time: 0.01, loss: 0.9",
        ),
    ),
    _DIALECT,
)
DETECTRON2 = with_general_reader(
    Format(
        name="detectron2",
        signature=re.compile(r"iter: \d+ +total_loss: "),
        rules=(
            Rule(r"Command line arguments: ", Launch()),
            Rule(
                rf"Starting training from iteration ({COUNT})",
                lambda m: (Launch(), Resume(int(m[1]) - 1) if int(m[1]) else Resume(0)),
            ),
            Rule(r"Exception during training", ends("failed", "exception", vague=True)),
        ),
        samples=(
            "d2.utils.events INFO:  eta: 1:00:00  iter: 19  total_loss: 1.5  loss_cls: 0.7  lr: "
            "0.001",
        ),
    ),
    replace(_DIALECT, tokens=_copypaste_tokens),
)
DARKNET = with_general_reader(
    Format(
        name="darknet",
        signature=_DARKNET,
        cue=" rate, ",
        rules=(Rule(r"Saving weights to (\S+_final\.weights)", ends("finished")),),
        samples=("12: 640.5, 701.2 avg, 0.000010 rate, 0.190143 seconds, 768 images",),
    ),
    # A `Region` line has NaN whenever a batch has no object of that layer's size. It is no fault.
    Dialect(tokens=_darknet_tokens, ignored=re.compile(r"Region \d+ Avg|^Loaded: ")),
)
TIMM = with_general_reader(
    Format(
        name="timm",
        signature=re.compile(r"Train: \d+ \[ *\d+/\d+ \( *\d+%\)\] +Loss: "),
        rules=(Rule(rf"Scheduled epochs: ({COUNT})", lambda m: Epochs(int(m[1]))),),
        samples=(
            "Train: 3 [  50/1251 (  4%)]  Loss: 4.5 (4.6)  Time: 0.5s, 2000/s  (0.5s, 1990/s)  LR: "
            "1.0e-03",
        ),
    ),
    _DIALECT,
)
