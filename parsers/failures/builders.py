"""Turns a rule's match into a sign. The rules in this folder are written with these functions.

Each gives None if the match lies in a line of source code.
"""

from __future__ import annotations

import re
from dataclasses import replace

from trainwatch.parsers.failures.messages import (
    classify_exit_code,
    classify_message,
    classify_signal,
    signal_number,
)
from trainwatch.parsers.failures.origin import is_in_source_code, origin_of, time_in
from trainwatch.parsers.failures.sign import Role, Sign
from trainwatch.parsers.rule import NoteMaker

LONGEST_TEXT = 300
#: An error's kind is looked for in this much of its message.
_LONGEST_MESSAGE = 4000


def text_from(match: re.Match[str]) -> str:
    """Returns the line from the match on, which leaves out a launcher's prefixes."""
    return match.string[match.start() : match.start() + LONGEST_TEXT].strip()


def make_sign(match: re.Match[str], role: Role, kind: str, signal: str = "") -> Sign | None:
    """Makes a sign. Groups of the pattern that are named like fields of `Origin` override those."""
    if is_in_source_code(match.string, match.start()):
        return None
    origin, groups = origin_of(match.string, match.start()), match.groupdict()

    def number(name: str, otherwise: int | None) -> int | None:
        return int(groups[name]) if groups.get(name) else otherwise

    origin = origin._replace(
        rank=number("rank", origin.rank),
        task=number("task", origin.task),
        local_rank=number("local_rank", origin.local_rank),
        node=groups.get("node") or origin.node,
        time=time_in(groups.get("time") or "") or origin.time,
    )
    return Sign(role, kind, text_from(match), origin, signal)


def always(kind: str, role: Role = Role.CAUSE) -> NoteMaker:
    """Returns the note maker for a rule whose every match has this kind and role."""
    return lambda match: make_sign(match, role, kind)


def sign_from_message(match: re.Match[str]) -> Sign | None:
    """Makes a sign whose role and kind follow from the words of the error."""
    return make_sign(
        match, *classify_message(match.string[match.start() : match.start() + _LONGEST_MESSAGE])
    )


def exit_sign(match: re.Match[str]) -> Sign | None:
    """Makes the sign of a process's exit. The pattern must have a group `code` or `signal`."""
    groups = match.groupdict()
    if groups.get("code"):
        name, role, kind = classify_exit_code(int(groups["code"]))
    else:
        name, role, kind = classify_signal(signal_number(groups["signal"] or ""))
    return make_sign(match, role, kind, name)


def first_exit_sign(match: re.Match[str]) -> Sign | None:
    """Makes the sign for the line in which a launcher names the first of its processes to fail."""
    sign = exit_sign(match)
    return sign and replace(sign, is_first_exit=True)
