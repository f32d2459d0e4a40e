"""Flattens nested documents, into settings or into labelled numbers."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from trainwatch.parsers.format import FormatError
from trainwatch.parsers.lines.text import printable, shortened

MAX_DEPTH = 64
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep."
LONGEST_NAME = 500
LONGEST_VALUE = 2000
#: With aliases, a small YAML file can expand to billions of values.
_MAX_VALUES = 200_000
#: Programs write as a string what JSON cannot hold: NaN, infinities and numpy's numbers.
_NUMBER_AS_TEXT = re.compile(
    r"-?(?:[0-9]{1,30}(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?|nan|inf|infinity)", re.I | re.A
)


def syntax_error(error: json.JSONDecodeError) -> FormatError:
    return FormatError(f"not valid JSON at line {error.lineno}: {error.msg}.")


def load_json(text: str | bytes, **options: Any) -> Any:
    """Like `json.loads`, but every failure is a `FormatError`."""
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError as error:
        raise syntax_error(error) from None
    except ValueError as error:
        raise FormatError(f"not valid JSON: {error}.") from None
    except RecursionError:
        raise FormatError(TOO_DEEP) from None


def flat_settings(document: Mapping[Any, Any]) -> dict[str, str]:
    """The document as dotted names and text values: `{"optim": {"lr": 0.1}}` gives `optim.lr`.

    A list is one value. If it holds mappings, its items are numbered instead: `loggers.0.name`.
    """
    flattener = _Flattener()
    for key, value in document.items():
        flattener.add(str(key), value, 1)
    return flattener.settings


class _Flattener:
    def __init__(self) -> None:
        self.settings: dict[str, str] = {}
        self._values = 0

    def add(self, name: str, value: Any, depth: int) -> None:
        self._count(depth)
        name = shortened(name, LONGEST_NAME)
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            value = dict(enumerate(value))
        if isinstance(value, dict) and value:
            for key, inner in value.items():
                self.add(f"{name}.{key}", inner, depth + 1)
        else:
            self.settings[printable(name)] = printable(self._text(value, depth).replace("\n", " "))

    def _text(self, value: Any, depth: int) -> str:
        self._count(depth)
        if isinstance(value, list):
            value = f"[{', '.join(self._text(item, depth + 1) for item in value)}]"
        elif isinstance(value, dict):
            pairs = (f"{key}: {self._text(item, depth + 1)}" for key, item in value.items())
            value = f"{{{', '.join(pairs)}}}"
        return shortened(str(value), LONGEST_VALUE)

    def _count(self, depth: int) -> None:
        self._values += 1
        if depth > MAX_DEPTH:
            raise FormatError(TOO_DEEP)
        if self._values > _MAX_VALUES:
            raise FormatError(f"it holds too many values to be settings (over {_MAX_VALUES:,}).")


def without_fraction(value: Any) -> Any:
    """Turns 32.0 into 32, for formats that hold every number as a float."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def leaves(record: Mapping[str, Any], group: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each innermost value, with its keys joined by slashes.

    An object with a `_type` key is not entered, as that is how trackers mark images and histograms.
    """
    if depth > MAX_DEPTH:
        raise FormatError(TOO_DEEP)
    for key, value in record.items():
        if isinstance(value, dict) and "_type" not in value:
            yield from leaves(value, f"{group}{key}/", depth + 1)
        else:
            yield group + key, value


def number_in(value: Any) -> float | None:
    """The number that a value is or spells. The JSON must be loaded with `parse_int=float`."""
    if isinstance(value, float):
        return value
    return float(value) if isinstance(value, str) and _NUMBER_AS_TEXT.fullmatch(value) else None


def numbers_in(record: Mapping[str, Any]) -> dict[str, float]:
    found = ((label, number_in(value)) for label, value in leaves(record))
    return {label: number for label, number in found if number is not None}
