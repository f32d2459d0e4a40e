"""Lengths of time on the command line: `90s`, `20m`, `1h30m`, `2d`."""

from __future__ import annotations

import re

import click

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = r"(\d+(?:\.\d+)?) ?(s(?:ec)?|m(?:in)?|h|d|w) ?"


# ParamType takes a type argument only in the later versions of click.
class Duration(click.ParamType):  # type: ignore[type-arg]
    """Converts a length of time to seconds. A number without a unit is taken as seconds."""

    name = "duration"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip().lower()
        if text[-1:].isdigit() and not re.search("[a-z]", text):
            text += "s"
        seconds = sum(float(size) * _SECONDS[unit[0]] for size, unit in re.findall(_PART, text))
        if not re.fullmatch(f"(?:{_PART})+", text) or seconds <= 0:
            self.fail(f"{value!r} is no length of time. Write, say, 90s, 20m or 1h30m.", param, ctx)
        return seconds
