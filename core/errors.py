"""The errors that a user can act on."""

from __future__ import annotations


class TrainwatchError(Exception):
    """Input that cannot be read, or a wrong call. The message names the cause and what to do."""


class MissingError(TrainwatchError):
    """The file does not exist. A command that follows it waits for it to appear."""


class DisconnectedError(TrainwatchError):
    """The file's host does not answer. A command that follows the file tries again."""
