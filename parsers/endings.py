"""The rules for how a launch ends, and helpers with which a format adds its own."""

from __future__ import annotations

import re
from dataclasses import replace

from trainwatch.parsers.failures.builders import make_sign, sign_from_message, text_from
from trainwatch.parsers.failures.launchers import OTHER_LAUNCHERS, SHELLS, TORCHRUN
from trainwatch.parsers.failures.native import NATIVE
from trainwatch.parsers.failures.python import PYTHON
from trainwatch.parsers.failures.schedulers import LSF, PBS, SLURM
from trainwatch.parsers.failures.sign import Role, Sign, kind_of_cause
from trainwatch.parsers.notes import Ending, EndState
from trainwatch.parsers.rule import NoteMaker

#: These apply to every format.
ENDINGS = (*PYTHON, *NATIVE, *SHELLS, *TORCHRUN, *OTHER_LAUNCHERS, *SLURM, *PBS, *LSF)


def ends(state: EndState, cause: str | None = None, *, vague: bool = False) -> NoteMaker:
    """Return the note maker for a rule whose line ends the launch.

    A line with a cause becomes a `Sign`, so that it is weighed against the other lines about the
    failure. Any other line becomes an `Ending` at once.
    """
    if state == "finished" or cause is None:
        return lambda match: Ending(state, cause, text_from(match), vague=vague)
    vague_role = Role.SUSPECT if state == "stopped" else Role.UNEXPLAINED
    return lambda match: make_sign(match, vague_role if vague else Role.CAUSE, kind_of_cause(cause))


def fails(match: re.Match[str]) -> Sign | None:
    """Make the note for a line that is a fatal error. Its message decides the kind of failure."""
    sign = sign_from_message(match)
    return sign and replace(sign, role=Role.CAUSE)
