"""Ray's `checkpoint_000003` counts iterations in old versions, and saves from 0 in new ones."""

from __future__ import annotations

import math
import re
from collections.abc import Collection

from trainwatch.parsers.columns import Floats

_NAME = re.compile(r"checkpoint_(0\d{5})")
_TRIAL_FILES = frozenset({"progress.csv", "result.json", "params.json"})
_GUESS = "Ray numbers its saves, so the step of this one is a guess"


def ray_steps(names: Collection[str], reports: Floats) -> dict[str, tuple[float, str | None]]:
    """Each checkpoint's step, and why if it is a guess. Ray reports once in each iteration."""
    numbers = {name: int(match[1]) for name in names if (match := _NAME.fullmatch(name))}
    if _TRIAL_FILES.isdisjoint(names) or not numbers or max(numbers.values()) > len(reports):
        return {}
    highest, rhythm = max(numbers.values()), math.gcd(*numbers.values())
    is_regular = len(numbers) > 1 and rhythm > 1 and len(reports) - highest < rhythm
    if 0 not in numbers.values() and (highest == len(reports) or is_regular):
        return {name: (float(reports[number - 1]), None) for name, number in numbers.items()}
    every = max(1, len(reports) // (highest + 1))
    guess = None if highest + 1 == len(reports) else _GUESS
    return {
        name: (float(reports[min((number + 1) * every, len(reports)) - 1]), guess)
        for name, number in numbers.items()
    }
