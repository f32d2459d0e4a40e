"""A cache that keeps a result only for as long as every frame asks for it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class FrameCache:
    """`cache(function, *arguments)` reuses the result of this frame or of the one before.

    An LRU cache would keep old snapshots, and their arrays, in memory.
    """

    def __init__(self) -> None:
        self._earlier: dict[Hashable, Any] = {}
        self._current: dict[Hashable, Any] = {}

    def next_frame(self) -> None:
        self._earlier, self._current = self._current, {}

    def __call__(self, function: Callable[..., T], *arguments: Hashable) -> T:
        key = (function, arguments)
        if key not in self._current:
            self._current[key] = (
                self._earlier[key] if key in self._earlier else function(*arguments)
            )
        result: T = self._current[key]
        return result
