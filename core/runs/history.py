"""What the successive versions of a growing series have in common."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

#: A later version may give other values to this many last points, and still share the history.
OPEN_ROWS = 64


class History:
    """Versions that share a history have the same settled points.

    So what was worked out from those points can be kept here. It is freed with the last version.
    """

    def __init__(self) -> None:
        #: The length of the longest version that has been handed out.
        self.longest = 0
        self._kept: dict[Hashable, Any] = {}

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = make()
        value: T = self._kept[key]
        return value

    def derived(self, purpose: Hashable, inputs: object) -> History:
        """The history of a series that is computed from this one, for as long as `inputs` stay."""
        known: tuple[object, History] | None = self._kept.get(purpose)
        if known is None or known[0] != inputs:
            known = self._kept[purpose] = (inputs, History())
        return known[1]
