"""Tells whether two ranks, or two launches, have failed in the same way."""

from __future__ import annotations

import re
from typing import NamedTuple

from trainwatch.core.runs.evidence import EvidenceLine

#: Addresses, numbers and paths differ between two occurrences of one error.
_VARYING_PARTS = re.compile(r"0x[0-9a-f]+|\d+|\S*/\S*")
_COMPARED_CHARACTERS = 60


class Signature(NamedTuple):
    """Two failures count as the same if their signatures are equal."""

    kind: str
    #: The start of the message. Only the kind `exception` has one, because it covers any error.
    message: str = ""


def signature_of(line: EvidenceLine) -> Signature:
    sign = line.sign
    if sign.kind != "exception":
        return Signature(sign.kind)
    return Signature(sign.kind, _VARYING_PARTS.sub("", sign.text)[:_COMPARED_CHARACTERS])
