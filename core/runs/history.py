"""A cache that the successive versions of a growing series share.

Each read of a live log gives a new version of each series. All but its last few points are
*settled*: later versions have the same ones. Work on those points, such as finding spikes, is kept
in the `History`, so that it is not repeated for every version.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

#: A later version may change this many of the last points, and still share the history.
OPEN_ROWS = 64


class History:
    """Versions that share a history have the same settled points. It is freed with the last one."""

    def __init__(self) -> None:
        #: The length of the longest version that has been handed out.
        self.longest = 0
        self._cache: dict[Hashable, Any] = {}

    def get_or_create(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = make()
        value: T = self._cache[key]
        return value

    def derived(self, purpose: Hashable, inputs: object) -> History:
        """Returns the history of a series that is computed from this one.

        It is the same object for as long as `inputs` stay equal, and a new one when they change.
        """
        known: tuple[object, History] | None = self._cache.get(purpose)
        if known is None or known[0] != inputs:
            known = self._cache[purpose] = (inputs, History())
        return known[1]
