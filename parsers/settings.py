"""Reads a settings file, such as `config.yaml`, into flat dotted names with text values."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from trainwatch.parsers.format import FormatError
from trainwatch.parsers.structured.argument_lists import arguments_in
from trainwatch.parsers.structured.credentials import is_credential
from trainwatch.parsers.structured.documents import TOO_DEEP, flat_settings, load_json
from trainwatch.parsers.structured.yaml_documents import yaml_documents

__all__ = ["MAX_BYTES", "is_credential", "read_settings"]

MAX_BYTES = 4 << 20
#: Matches a dotted key of 500 parts or more. Such a file is refused, because tomllib's time and
#: memory grow with the square of the number of parts.
_ENDLESS_KEY = re.compile(r"""(?:^|[{,])[ \t\[]{0,80}(?:[\w"' \t-]{1,80}\.){500}""", re.MULTILINE)


def read_settings(name: str, data: bytes) -> dict[str, str]:
    """Return the settings in a file, whose syntax is chosen by the extension of its name.

    Raise `FormatError` if it cannot be read. The caller must leave out credentials.
    """
    if len(data) > MAX_BYTES:
        raise FormatError(f"over {MAX_BYTES >> 20} MiB, which is too large for a settings file.")
    text = data.decode(json.detect_encoding(data), "replace")
    if "\0" in text:
        raise FormatError("a binary file, not settings.")
    if not text.strip():
        return {}
    document = _PARSERS.get(name.rpartition(".")[2].lower(), _parse_printed)(text)
    if not isinstance(document, dict):
        raise FormatError("it holds a list or a single value, not settings with names.")
    return flat_settings(_without_wandb_wrapping(document))


def _parse_yaml(text: str) -> Any:
    settings: dict[str, Any] = {}
    for document in yaml_documents(text):
        # Hydra's overrides.yaml is a list of `name=value` texts.
        if isinstance(document, list) and all(map(_is_override, document)):
            document = dict(map(_parse_override, document))
        if document is not None and not isinstance(document, dict):
            return document
        settings |= document or {}
    return settings


def _is_override(item: Any) -> bool:
    return isinstance(item, str) and ("=" in item or item.startswith("~"))


def _parse_override(item: str) -> tuple[str, str | None]:
    """Return the name and value of a Hydra override. `a=1` sets, `+a=1` adds and `~a` removes."""
    name, _, value = item.partition("=")
    return name.lstrip("+~"), None if name.startswith("~") else value


def _parse_json(text: str) -> Any:
    """Also accept YAML, which programs that use yacs, such as Swin, save as config.json."""
    if not text.lstrip().startswith(("{", "[")):
        with suppress(FormatError):
            if isinstance(document := _parse_yaml(text), dict):
                return document
    return load_json(text)


def _parse_toml(text: str) -> Any:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    if _ENDLESS_KEY.search(text):
        raise FormatError(TOO_DEEP)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise FormatError(f"not valid TOML: {error}.") from None
    except RecursionError:
        raise FormatError(TOO_DEEP) from None


def _parse_printed(text: str) -> Any:
    """Read a file such as args.txt, which holds whatever a script printed of its settings."""
    if text.lstrip().startswith("{"):
        with suppress(FormatError):
            return load_json(text)
        return _parse_yaml(text)  # the repr of a dictionary is nearly always YAML too
    if found := arguments_in(text):
        return found
    raise FormatError("no line in it is `name: value` or `name=value`, or a whole Namespace(...).")


_PARSERS: dict[str, Callable[[str], Any]] = {
    "yaml": _parse_yaml,
    "yml": _parse_yaml,
    "json": _parse_json,
    "toml": _parse_toml,
}


def _without_wandb_wrapping(document: dict[str, Any]) -> dict[str, Any]:
    """Undo the layout of W&B's config.yaml, which has `lr: {value: 0.1}` and entries of its own."""
    own = {key: item for key, item in document.items() if key not in ("_wandb", "wandb_version")}
    wrapped = [
        key
        for key, item in own.items()
        if isinstance(item, dict) and "value" in item and item.keys() <= {"desc", "value"}
    ]
    if len(own) == len(document) and len(wrapped) < len(own):
        return document
    return own | {key: own[key]["value"] for key in wrapped}
