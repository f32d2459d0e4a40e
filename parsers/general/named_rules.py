"""The two ways in which the general reader decides: by ordered rules, and by scoring candidates.

Every rule has a name, which `explain` prints, and examples. The tests check that each example is
decided by its own rule, so a new rule that takes over another's example fails a test.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

Subject = TypeVar("Subject")
Answer = TypeVar("Answer")

#: The examples of every rule, by its name. An example is a line or a short log, and may begin with
#: a line of options such as `--loss J`.
EXAMPLES: dict[str, tuple[str, ...]] = {}


def _register(name: str, examples: tuple[str, ...]) -> None:
    if name in EXAMPLES or not examples:
        raise ValueError(f"the rule {name!r} needs examples, and a name of its own")
    EXAMPLES[name] = examples


class Rules(Generic[Subject, Answer]):
    """Rules that are tried in the order of their definition. One passes by returning None."""

    def __init__(self) -> None:
        self._rules: list[tuple[str, Callable[[Subject], Answer | None]]] = []

    def rule(
        self, name: str, *examples: str
    ) -> Callable[[Callable[[Subject], Answer | None]], None]:
        """Return a decorator that appends a function as the next rule."""
        _register(name, examples)
        return lambda decide: self._rules.append((name, decide))

    def decide(self, subject: Subject) -> tuple[Answer, str]:
        """Return the first answer, and the name of its rule. The last rule must always answer."""
        for name, decide in self._rules:
            if (answer := decide(subject)) is not None:
                return answer, name
        raise LookupError(f"no rule decides on {subject}")


class Score(NamedTuple):
    points: int
    #: The names of the pieces of evidence that gave the points.
    reasons: tuple[str, ...]


class CandidateScorer(Generic[Subject]):
    """Scores each candidate by the sum of the points of all the evidence that is true of it."""

    def __init__(self) -> None:
        self._items: list[tuple[str, int, Callable[[Subject], bool]]] = []

    def worth(
        self, points: int, name: str, *examples: str
    ) -> Callable[[Callable[[Subject], bool]], None]:
        """Return a decorator that adds a function as evidence worth this many points."""
        _register(name, examples)
        return lambda holds: self._items.append((name, points, holds))

    def ranked(self, candidates: Iterable[Subject]) -> list[tuple[Subject, Score]]:
        """Return the candidates with their scores, best first. Ties keep their order."""
        scored = [(candidate, self._score(candidate)) for candidate in candidates]
        return sorted(scored, key=lambda pair: -pair[1].points)

    def _score(self, candidate: Subject) -> Score:
        held = [(name, points) for name, points, holds in self._items if holds(candidate)]
        return Score(sum(points for _, points in held), tuple(name for name, _ in held))
