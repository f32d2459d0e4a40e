"""The file in which `check --state` keeps its memory of the runs and its unsent messages."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from trainwatch.core.alerts.memory import Memory
from trainwatch.core.alerts.sender import Outbox
from trainwatch.core.alerts.typed_json import from_json
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.atomic import replacing

_VERSION = 1
#: This is longer than another check takes to read its logs and to run a slow command.
LOCK_TIMEOUT_SECONDS = 180.0
_LOCK_RETRY_SECONDS = 0.1
_MAY_REPEAT = "Alerts are sent all the same, and may be sent twice."


@dataclass
class AlertState:
    """The file's content. The field names are its keys, beside `version`."""

    memory: Memory = field(default_factory=Memory)
    #: The key is the destination's name.
    unsent: dict[str, Outbox] = field(default_factory=dict)


class StateFile:
    """Loads and saves the state. Errors are reported and never raised, so alerts still go out."""

    def __init__(self, path: str, report: Callable[[str], None]) -> None:
        #: This is true if the file could not be opened, or the latest save failed.
        self.has_failed = False
        self._path = path
        self._report = report
        self._open_files = ExitStack()
        self._may_write = False

    def open(self) -> AlertState:
        """Waits for any other check to release the file, and returns the stored state.

        Call this before reading the logs. Otherwise the other check may have seen a later version
        of them, and the runs would seem to have gone backwards.
        """
        try:
            self._lock()
            state = self._load()
        except TrainwatchError as error:
            self._fail(str(error))
        except OSError as error:
            self._fail(f"cannot be used ({error.strerror}).")
        else:
            self._may_write = True
            return state
        return AlertState()

    def save(self, state: AlertState) -> None:
        if not self._may_write:
            return
        try:
            with replacing(self._path) as file:
                file.write(json.dumps({"version": _VERSION, **asdict(state)}) + "\n")
        except OSError as error:
            self._fail(f"cannot be written ({error.strerror}).")
        else:
            self.has_failed = False

    def close(self) -> None:
        self._open_files.close()

    def _lock(self) -> None:
        """Locks `FILE.lock`. A lock on the state file would be lost when a save replaces it."""
        path = os.path.realpath(self._path)
        if os.path.exists(path) and not os.path.isfile(path):
            raise TrainwatchError("is not a regular file.")
        os.makedirs(os.path.dirname(path), exist_ok=True)
        lock = self._open_files.enter_context(open(f"{path}.lock", "a"))  # noqa: SIM115 - until `close`
        deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(_LOCK_RETRY_SECONDS)
                continue
            except OSError as error:  # some cluster file systems have no locks
                self._report(
                    f"{self._path}: cannot be locked ({error.strerror}), so two checks at once "
                    "may both send an alert. Keep it on a local disk."
                )
            return
        raise TrainwatchError(f"another check has held it for {LOCK_TIMEOUT_SECONDS:g} s.")

    def _load(self) -> AlertState:
        try:
            with open(self._path, "rb") as file:
                stored = from_json(dict[str, Any], json.load(file))
            version = from_json(int, stored.pop("version", None), "version")
            if version > _VERSION:
                raise TrainwatchError(f"is of version {version}, which needs a newer trainwatch.")
            return from_json(AlertState, stored)
        except FileNotFoundError:
            return AlertState()
        except (ValueError, RecursionError) as error:
            kept = self._set_aside()
            self._report(
                f"{self._path}: is damaged ({error}), and is kept as {kept}. {_MAY_REPEAT}"
            )
            return AlertState()

    def _set_aside(self) -> str:
        """Renames the damaged file to a free name, and returns that name.

        The user may have named some other file by mistake, so nothing is deleted or overwritten.
        """
        path = os.path.realpath(self._path) if os.path.islink(self._path) else self._path
        kept, number = f"{path}.damaged", 1
        while os.path.lexists(kept):
            number += 1
            kept = f"{path}.damaged{number}"
        with suppress(FileNotFoundError):
            os.rename(path, kept)
        return kept

    def _fail(self, reason: str) -> None:
        if not self.has_failed:
            self._report(f"{self._path}: {reason} {_MAY_REPEAT}")
        self.has_failed = True
