"""Settings in an event file: in text summaries, and in the records of the hparams plugin."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from trainwatch.parsers.format import FormatError
from trainwatch.parsers.structured.argument_lists import arguments_in
from trainwatch.parsers.structured.documents import flat_settings, load_json, without_fraction

_HPARAMS = "_hparams_/session_start_info"
_STRING_TYPE = 7
_ALL_SETTINGS = re.compile(
    r"(?:train(?:ing)?[_ ])?(?:args|arguments|config|cfg|hparams|hyper[_ ]?param(?:eter)?s|opts?"
    r"|options|params|settings)",
    re.IGNORECASE,
)
_TABLE_ROW = re.compile(r"^\|([^|\n]*)\|(.*)\|[ \r]*$", re.MULTILINE)
_ARGUMENT = re.compile(r"[a-z][a-z0-9_]*")
_SAMPLE = re.compile(r".*(?:sample|text|output|prompt|generation|prediction|example)s?_?\d+")
#: Megatron writes hundreds of texts in a row, one for each argument. Samples come a few at a time.
_FEWEST_ARGUMENTS = 12


class EventSettings:
    def __init__(self, skipped: Counter[str]) -> None:
        self._skipped = skipped
        self._held: dict[str, str] = {}
        self._in_arguments = False
        self._step: int | None = None

    def interrupt(self) -> None:
        """A scalar ends any row of arguments."""
        self._step = None

    def of(self, value: Any, step: int) -> dict[str, str]:
        """The settings that a summary value settles."""
        try:
            if value.tag == _HPARAMS:
                return flat_settings(_hparams(value.metadata.plugin_data.content))
            texts = value.tensor.string_val
            # Images are tensors of strings too, with their size before them.
            if value.tensor.dtype != _STRING_TYPE or len(texts) != 1:
                return {}
            name = str(value.tag).removesuffix("/text_summary")
            text = texts[0].decode(errors="replace")
            if _ALL_SETTINGS.fullmatch(name):
                return flat_settings(_document(text))
            return flat_settings(self._argument(name, text, step))
        except FormatError:
            self._skipped["unreadable settings"] += 1
            return {}

    def _argument(self, name: str, text: str, step: int) -> dict[str, str]:
        if step != self._step:
            self._held, self._in_arguments, self._step = {}, False, step
        if not _ARGUMENT.fullmatch(name) or _SAMPLE.fullmatch(name) or name == "model_config":
            return {}
        self._held[name] = text
        self._in_arguments |= len(self._held) >= _FEWEST_ARGUMENTS
        if not self._in_arguments:
            return {}
        settled, self._held = self._held, {}
        return settled


def _document(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{") and '"' in text[:20]:
        return dict(load_json(text))
    rows = [(name.strip(), value.strip()) for name, value in _TABLE_ROW.findall(text)]
    if len(rows) > 1 and not rows[1][0].strip(":-"):
        return dict(rows[2:])
    return arguments_in(text)


def _hparams(content: bytes) -> dict[str, Any]:
    from google.protobuf.message import DecodeError
    from tensorboardX.proto.plugin_hparams_pb2 import HParamsPluginData

    try:
        hparams = HParamsPluginData.FromString(content).session_start_info.hparams
    except DecodeError as error:
        raise FormatError(str(error)) from None
    found = {}
    for name, value in sorted(hparams.items()):
        kind = value.WhichOneof("kind")
        if kind in ("number_value", "string_value", "bool_value"):
            found[name] = without_fraction(getattr(value, kind))
    return found
