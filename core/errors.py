"""The errors that a user can act on."""

from __future__ import annotations


class TrainwatchError(Exception):
    """Input that cannot be read, or a wrong call. The message names the cause and the way out."""


class MissingError(TrainwatchError):
    """The file is not there, which may change."""


class DisconnectedError(TrainwatchError):
    """The file's machine does not answer, which may change."""
