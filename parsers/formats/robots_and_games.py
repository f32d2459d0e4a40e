"""LeRobot and rl_games, as dialects of the general reader."""

from __future__ import annotations

import re

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import Rows
from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.dialect import IGNORED, Dialect
from trainwatch.parsers.general.family import COUNT
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.numerals import NUMBER
from trainwatch.parsers.rule import Rule

_RL_GAMES_RATES = re.compile(
    rf"fps step: ({NUMBER}) fps step and policy inference: ({NUMBER}) +fps total: ({NUMBER})"
    r"(?: epoch: (\d+)(?:/(\d+))?)?",
    re.ASCII,
)
_RL_GAMES_BEST = re.compile(rf"saving next best rewards: +\[?({NUMBER})", re.ASCII)
#: LeRobot's default `log_freq`. It is assumed for a resumed log that never shows an exact step.
_LEROBOT_INTERVAL = 200.0
#: From this step on, LeRobot rounds the step to a multiple of it.
_LEROBOT_ROUNDING = 1000


def _rl_games_tokens(text: str) -> list[Token] | None:
    """Reads the line of frame rates, or the reward, which is printed only when it is a new best."""
    if best := _RL_GAMES_BEST.search(text):
        return [Token("reward", None, best.span(1))]
    rates = _RL_GAMES_RATES.search(text)
    if rates is None:
        return None
    labels = ("fps_env", "fps_with_policy", "fps_total")
    tokens = [Token(label, None, rates.span(group)) for group, label in enumerate(labels, start=1)]
    total = rates.span(5) if rates[5] else None
    return [Token("epoch", None, rates.span(4), total=total), *tokens] if rates[4] else tokens


class _StepRestorer:
    """Restores the steps that LeRobot rounds: `800, 1K, 1K, 1K` becomes 800, 1000, 1200, 1400.

    LeRobot reports at even intervals, so a step is the previous one plus the interval, provided
    that this rounds to what was printed.
    """

    def __init__(self) -> None:
        self._step, self._interval = 0.0, _LEROBOT_INTERVAL

    def __call__(self, rows: Rows) -> Rows:
        if names.LOSS not in rows.columns or COUNT not in rows.columns:
            return rows
        return rows.adding(
            {COUNT: np.array([*map(self._exact_step, rows.columns[COUNT].tolist())])}
        )

    def _exact_step(self, printed: float) -> float:
        if self._step < printed < _LEROBOT_ROUNDING:
            self._interval = printed - self._step
        expected = self._step + self._interval
        fits = printed >= _LEROBOT_ROUNDING and abs(printed - expected) <= _LEROBOT_ROUNDING / 2
        self._step = expected if fits else printed
        return self._step


RL_GAMES = with_general_reader(
    Format(
        "rl-games",
        _RL_GAMES_RATES,
        cue="fps step: ",
        rules=(
            Rule(
                r"MAX (?:EPOCHS|FRAMES) NUM!|Network won!", ends("finished"), cue=("NUM!", "won!")
            ),
        ),
        samples=("fps step: 9037 fps step and policy inference: 8831 fps total: 8029 epoch: 1/20",),
        may_buffer=True,
    ),
    Dialect(tokens=_rl_games_tokens, tokens_are_sure=True),
)
LEROBOT = with_general_reader(
    Format(
        "lerobot",
        re.compile(r"step:\d+K? smpl:\w+ ep:\w+ epch:"),
        cue=" smpl:",
        samples=("step:200 smpl:13K ep:103 epch:0.52 loss:0.426 grdn:3.174 lr:1.0e-04",),
    ),
    Dialect(
        # `ep` counts episodes, and would be taken for the epoch.
        aliases={"ep": IGNORED, "step_s": names.STEP_TIME},
        validation=re.compile(r"aggregated: \{"),
        correct_rows=_StepRestorer(),
    ),
)
