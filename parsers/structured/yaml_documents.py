"""Reads YAML as plain data. Tags for Python objects are understood, but no object is built."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from typing import Any

from trainwatch.parsers.format import FormatError
from trainwatch.parsers.structured.documents import LONGEST_VALUE, MAX_DEPTH, TOO_DEEP

_STANDARD = "tag:yaml.org,2002:"
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
#: Merge keys (`<<`) copy mappings, so with aliases a small file could ask for endless work.
_MAX_COPIES = 1_000_000
#: A list that is used as a key is cut to `_MAX_KEY_PARTS` items of `_LONGEST_PART` characters. An
#: alias that is named in an error message is cut to the same length.
_LONGEST_PART, _MAX_KEY_PARTS = 80, 16


@dataclass
class _Collection:
    tag: str
    anchor: str | None
    is_mapping: bool
    items: list[Any] = field(default_factory=list)


def yaml_documents(text: str) -> list[Any]:
    """The documents in the text. A number stays the text that was written, such as `1e-3`.

    An alias is the same object as its anchor, not a copy.
    """
    import yaml

    # The documents are built from the parser's events, because libyaml's own composer recurses
    # and overflows the stack on a deeply nested file.
    builder = _Builder()
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.ScalarEvent):
                builder.put(_scalar(event.value, _short_tag(event.tag), event.style), event.anchor)
            elif isinstance(event, yaml.CollectionStartEvent):
                is_mapping = isinstance(event, yaml.MappingStartEvent)
                builder.open(_Collection(_short_tag(event.tag), event.anchor, is_mapping))
            elif isinstance(event, yaml.CollectionEndEvent):
                builder.close()
            elif isinstance(event, yaml.AliasEvent):
                builder.put_alias(str(event.anchor))
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FormatError(f"not valid YAML{where}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise FormatError(f"not valid YAML: {str(error).splitlines()[0]}.") from None
    return builder.documents


def _short_tag(tag: str | None) -> str:
    return (tag or "").removeprefix(_STANDARD)


def _scalar(text: str, tag: str, style: str | None) -> Any:
    if tag.startswith(("python/name:", "python/module:")):
        return tag.partition(":")[2]
    if tag == "binary":
        return "<binary>"
    is_plain = tag in ("null", "bool") or not (tag or style)
    return _WORDS.get(text, text) if is_plain else text


class _Builder:
    """Builds dicts and lists from the parser's events, without recursion."""

    def __init__(self) -> None:
        self.documents: list[Any] = []
        self._open: list[_Collection] = []
        self._anchors: dict[str, Any] = {}
        self._copies = 0

    def open(self, collection: _Collection) -> None:
        if len(self._open) >= MAX_DEPTH:
            raise FormatError(TOO_DEEP)
        self._open.append(collection)
        if collection.anchor:
            self._anchors[collection.anchor] = "..."  # An alias inside it must not make a cycle.

    def close(self) -> None:
        done = self._open.pop()
        value = self._mapping(done.items) if done.is_mapping else done.items
        self.put(self._plain_data(done.tag, value) if done.tag else value, done.anchor)

    def put(self, value: Any, anchor: str | None = None) -> None:
        if anchor:
            self._anchors[anchor] = value
        (self._open[-1].items if self._open else self.documents).append(value)

    def put_alias(self, anchor: str) -> None:
        if anchor not in self._anchors:
            raise FormatError(
                f"not valid YAML: the alias *{anchor[:_LONGEST_PART]} refers to nothing."
            )
        self.put(self._anchors[anchor])

    def _mapping(self, items: list[Any]) -> dict[str, Any]:
        inherited: list[Any] = []
        own = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            if key == "<<":
                inherited += self._count_copies(value) if isinstance(value, list) else [value]
            else:
                own[_key_text(key)] = value
        return self._merge([*reversed(inherited), own]) if inherited else own

    def _merge(self, mappings: list[Any]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for mapping in self._count_copies(mappings):
            merged |= self._count_copies(mapping) if isinstance(mapping, dict) else {}
        return merged

    def _count_copies(self, collection: Any) -> Any:
        self._copies += len(collection)
        if self._copies > _MAX_COPIES:
            raise FormatError("its aliases stand for too many values to be settings.")
        return collection

    def _plain_data(self, tag: str, value: Any) -> Any:
        """The data of the containers and paths that PyYAML writes as Python objects."""
        if tag == "omap" and isinstance(value, list):
            return self._merge(value)
        if not tag.startswith("python/object"):
            return value
        kind = tag.partition(":")[2]
        if isinstance(value, dict):
            if tag.startswith("python/object:"):  # OmegaConf keeps a node's data in one field.
                return value.get("_content", value.get("_val", value))
            parts = ("dictitems", "listitems", "state", "args")
            return next((value[part] for part in parts if value.get(part)), f"<{kind}>")
        if kind.endswith("OrderedDict") and value and isinstance(value[0], list):
            pairs = (pair for pair in self._count_copies(value[0]) if isinstance(pair, list))
            return {_key_text(pair[0]): pair[1] for pair in pairs if len(pair) == 2}
        if kind.endswith("Path") and all(isinstance(part, str) for part in value):
            return posixpath.join("", *(part[:LONGEST_VALUE] for part in value[:MAX_DEPTH]))
        return value[0] if len(value) == 1 else f"<{kind}>"


def _key_text(key: Any) -> str:
    if isinstance(key, list):
        parts = (part for part in key[:_MAX_KEY_PARTS] if not isinstance(part, list | dict))
        return ",".join(str(part)[:_LONGEST_PART] for part in parts)
    return "?" if isinstance(key, dict) else str(key)
