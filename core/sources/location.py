"""A path on this machine or another."""

from __future__ import annotations

import os
import posixpath
import stat
from typing import NamedTuple

from trainwatch.core.sources.files import Files
from trainwatch.core.sources.pipe import STDIN


class Location(NamedTuple):
    files: Files
    path: str

    @property
    def address(self) -> str:
        return self.files.address(self.path)

    @property
    def key(self) -> str:
        """A name for the file that is the same for `run/a.log` and `./run/../run/a.log`."""
        if not self.files.local:
            return self.files.address(posixpath.normpath(self.path))
        return self.path if self.path == STDIN else os.path.abspath(self.path)

    @property
    def is_pipe(self) -> bool:
        if not self.files.local:
            return False
        try:
            return self.path == STDIN or stat.S_ISFIFO(os.stat(self.path).st_mode)
        except (OSError, ValueError):
            return False
