"""Builds dataclasses from parsed JSON, and refuses what does not fit their annotations."""

from __future__ import annotations

import sys
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

_T = TypeVar("_T")
_fields_of = cache(get_type_hints)


def from_json(annotation: type[_T], value: object, name: str = "its content") -> _T:
    """Returns the value as the annotated type. Raises `ValueError`, naming the wrong key."""
    return cast(_T, _convert(annotation, value, name))


def _convert(annotation: Any, value: object, name: str) -> object:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is Any:
        return value
    if origin is UnionType:  # only `X | None` is used
        return None if value is None else _convert(arguments[0], value, name)
    if origin is list and isinstance(value, list):
        return [_convert(arguments[0], item, name) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: _convert(arguments[1], item, key) for key, item in value.items()}
    if isinstance(annotation, type) and is_dataclass(annotation) and isinstance(value, dict):
        return _convert_dataclass(annotation, value, name)
    return _convert_scalar(annotation, value, name)


def _convert_dataclass(cls: type, value: dict[str, object], name: str) -> object:
    fields = _fields_of(cls)
    if missing := [key for key in fields if key not in value]:
        raise ValueError(f"{name} lacks {missing[0]}")
    return cls(**{key: _convert(fields[key], value[key], key) for key in fields})


def _convert_scalar(annotation: Any, value: object, name: str) -> object:
    """Accepts any finite number as a float. Other types must match exactly: 0 is no bool."""
    if annotation is float and isinstance(value, int | float) and abs(value) <= sys.float_info.max:
        return float(value)
    if annotation is not float and type(value) is annotation:
        return value
    raise ValueError(f"{name} is not as expected")
