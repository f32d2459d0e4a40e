"""torchtune, Levanter, Composer, XTuner and LitGPT, as dialects of the general reader."""

from __future__ import annotations

import re

from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.dialect import IGNORED, Dialect
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.numerals import NUMBER
from trainwatch.parsers.rule import Rule

_TORCHTUNE = re.compile(rf"(\d+)\|(\d+)\|Loss: ({NUMBER})", re.ASCII)
_LEVANTER = re.compile(
    rf"Progress on:train ([\d.]+)([kM]?)it/([\d.]+)([kM]?)it .*postfix:loss=({NUMBER})", re.ASCII
)


def _torchtune_tokens(text: str) -> list[Token] | None:
    """Reads the bar's description, `EPOCH|STEP|Loss: 1.87`.

    The bar's own count starts again with each epoch, so only its total is used.
    """
    match = _TORCHTUNE.match(text)
    if match is None:
        return None
    total = re.search(r"\| *\d+/(\d+) \[", text)
    step = Token("step", None, match.span(2), total=total.span(1) if total else None, whole=True)
    return [Token("epoch", None, match.span(1)), step, Token("loss", None, match.span(3))]


def _levanter_tokens(text: str) -> list[Token] | None:
    """Reads the line that replaces the bar in a file: `Progress on:train 1.02kit/1.20kit ...`."""
    match = _LEVANTER.search(text)
    if match is None:
        return None
    return [
        Token("global step", None, match.span(1), unit=match[2]),
        Token("total steps", None, match.span(3), unit=match[4], whole=True),
        Token("loss", None, match.span(5)),
    ]


TORCHTUNE = with_general_reader(
    Format("torchtune", _TORCHTUNE, cue="|Loss: ", samples=("1|5|Loss: 1.8740",), may_buffer=True),
    Dialect(tokens=_torchtune_tokens),
)
LEVANTER = with_general_reader(
    Format(
        "levanter",
        _LEVANTER,
        cue="Progress on:train",
        samples=("Progress on:train 53.0it/1.20kit rate:2.4it/s postfix:loss=7.85",),
    ),
    Dialect(tokens=_levanter_tokens, ignored=re.compile(r"Progress on:(?!train \d)")),
)
COMPOSER = with_general_reader(
    Format(
        "composer",
        re.compile(r"Train (?:time/batch|loss/train/total): "),
        cue="Train ",
        samples=("\t Train loss/train/total: 4.4599",),
    ),
    # The `Train time/batch` lines are one behind the `[batch=N/M]` heading, which gives the step.
    Dialect(aliases={"batch": "global step"}, ignored=re.compile(r"Train time/|\[Eval batch=")),
)
XTUNER = with_general_reader(
    Format(
        "xtuner",
        re.compile(r"\[XTuner\].{0,80} Step \d+/\d+ "),
        cue="[XTuner]",
        samples=("[XTuner][RANK 0][INFO] Epoch 1 Step 1/14 reduced_llm_loss: 2.05",),
    ),
    Dialect(aliases={"step": "global step"}),
)
LITGPT = with_general_reader(
    Format(
        "litgpt",
        re.compile(r"\| iter \d+ step \d+ \| loss train: "),
        cue="| loss train: ",
        rules=(Rule(r"Final evaluation \| ", ends("finished")),),
        samples=("Epoch 1 | iter 2 step 1 | loss train: 1.874, val: n/a | iter time: 192.96 ms",),
    ),
    # `val:` on a training line only repeats the last validation. `iter` is ignored because it is
    # not the step. A validation's line has no other counter, so there it would be taken for one.
    Dialect(aliases={"val": IGNORED, "iter": IGNORED}, ignored=re.compile(r"^\| ")),
)
