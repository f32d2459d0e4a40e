"""What a user can say about how logs are to be read."""

from __future__ import annotations

from dataclasses import dataclass

from trainwatch.core.errors import TrainwatchError
from trainwatch.parsers.format import Format
from trainwatch.parsers.formats import FORMATS, UNKNOWN


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    metric: str | None = None
    patterns: tuple[str, ...] = ()
    step: str | None = None
    loss: str | None = None

    def validate(self) -> None:
        self.first_format("")

    def first_format(self, path: str) -> Format:
        """The format that the reading of a file starts with."""
        if self.format is None:
            return UNKNOWN
        for format in FORMATS:
            if format.name == self.format:
                return format
        known = ", ".join(sorted(format.name for format in FORMATS))
        raise TrainwatchError(f"no format is called {self.format!r}. Choose from {known}.")
