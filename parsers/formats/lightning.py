"""PyTorch Lightning's progress bar and checkpoint messages, and NeMo, which builds on it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from trainwatch.parsers import names
from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.dialect import IGNORED, Dialect
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.notes import Ending, Launch, Save, Total
from trainwatch.parsers.numerals import COUNT, NUMBER
from trainwatch.parsers.rule import Rule

_CHECKPOINT_MESSAGE = re.compile(
    rf"Epoch \d+, global step (\d+): '?([\w/]+)'? reached ({NUMBER})", re.ASCII
)
_EARLY_STOPPING_MESSAGE = re.compile(
    rf"Metric ([\w/]+) improved.* New best score: ({NUMBER})", re.ASCII
)
_BAR_WITHOUT_EPOCH = re.compile(r"Training: .{0,60}\d/\? \[")


def _message_tokens(text: str) -> Iterable[Token] | None:
    """Reads the scores in callbacks' messages, such as `global step 600: 'val_loss' reached 0.31`.

    The Rich progress bar prints nothing into a file until the end, so these may be the only scores.
    """
    if _BAR_WITHOUT_EPOCH.match(text):
        return ()  # After a resume in mid-epoch, the bar shows `21/?`, which gives no step.
    if match := _CHECKPOINT_MESSAGE.match(text):
        step = Token("global step", None, match.span(1))
        return step, Token(match[2], match.span(2), match.span(3))
    if match := _EARLY_STOPPING_MESSAGE.match(text):
        return (Token(match[1], match.span(1), match.span(2)),)
    return None


_DIALECT = Dialect(
    aliases={
        "train_loss_step": "train_loss",
        "val_loss_epoch": "val_loss",
        "val_loss_step": IGNORED,
        "train_step_timing_s": names.STEP_TIME,
    },
    tokens=_message_tokens,
)
_RULES = (
    Rule(r"GPU available: ", Launch()),
    Rule(
        rf"global step ({COUNT}): (?:'?([\w/]+)'? reached)?"
        r".{0,200} saving model to '?(.+?\.ckpt)",
        lambda m: Save(m[3], int(m[1]), ranked_by=m[2]),
    ),
    Rule(
        r"(?:Monitored metric|Stopping threshold) .{0,200}Signaling Trainer to stop",
        lambda m: Ending("finished", text=f"early stopping: {m[0]}"),
        cue="Signaling Trainer",
    ),
    Rule(r"`Trainer\.fit` stopped: ", ends("finished")),
    Rule(r"Detected KeyboardInterrupt", ends("stopped", "interrupted")),
)

NEMO = with_general_reader(
    Format(
        name="nemo",
        signature=re.compile(r"reduced_train_loss ?[:=] ?[\dn]"),
        # NeMo 2 counts from 0, so `/99` means 100 steps.
        rules=(
            *_RULES,
            Rule(rf"Training epoch \d+, iteration \d/({COUNT})", lambda m: Total(int(m[1]) + 1)),
        ),
        samples=(
            "Training epoch 0, iteration 4/99 | lr: 0.0001 | global_step: 4 | reduced_train_loss: "
            "7.1",
        ),
    ),
    _DIALECT,
    saves=False,
)
LIGHTNING = with_general_reader(
    Format(
        name="lightning",
        signature=re.compile(r"v_num[=:] ?\w|GPU available: (?:True|False)|, global step \d+: '"),
        rules=_RULES,
        samples=("Epoch 2:  40%|██  | 80/200 [00:10<00:15, 8.0it/s, v_num=3, train_loss=0.412]",),
    ),
    _DIALECT,
    saves=False,
)
