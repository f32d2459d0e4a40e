"""Works out the steps of Ray's checkpoints, whose numbers are not steps.

In old versions of Ray, `checkpoint_000003` is of the third iteration. In new ones it is the fourth
save, whichever iteration that was.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection

from trainwatch.parsers.columns import Floats

_NAME = re.compile(r"checkpoint_(0\d{5})")
#: A folder is taken for that of a Ray trial only if it has one of these.
_TRIAL_FILES = frozenset({"progress.csv", "result.json", "params.json"})
_GUESS = "Ray numbers its saves, so the step of this one is a guess"


def ray_steps(names: Collection[str], reports: Floats) -> dict[str, tuple[float, str | None]]:
    """Returns each checkpoint's step, with a sentence if it is a guess, or {} if none is Ray's.

    `names` are the entries of a folder. `reports` has the step of each iteration's one report.
    """
    numbers = {name: int(match[1]) for name in names if (match := _NAME.fullmatch(name))}
    if _TRIAL_FILES.isdisjoint(names) or not numbers or max(numbers.values()) > len(reports):
        return {}
    if _are_iterations(numbers.values(), len(reports)):
        return {name: (float(reports[number - 1]), None) for name, number in numbers.items()}
    # The numbers count saves from 0, and the saves are taken to be spread evenly over the run.
    saves = max(numbers.values()) + 1
    interval = max(1, len(reports) // saves)
    guess = None if saves == len(reports) else _GUESS
    return {
        name: (float(reports[min((number + 1) * interval, len(reports)) - 1]), guess)
        for name, number in numbers.items()
    }


def _are_iterations(numbers: Collection[int], iterations: int) -> bool:
    """Whether the numbers reach the last iteration, or approach it evenly, like 5, 10, 15."""
    highest, interval = max(numbers), math.gcd(*numbers)
    is_periodic = len(numbers) > 1 and iterations - highest < interval
    return 0 not in numbers and (highest == iterations or is_periodic)
