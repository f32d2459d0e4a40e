"""Settings in an event file: in text summaries, and in the records of the hparams plugin."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from trainwatch.parsers.format import FormatError
from trainwatch.parsers.structured.argument_lists import arguments_in
from trainwatch.parsers.structured.documents import flat_settings, load_json, without_fraction

_HPARAMS = "_hparams_/session_start_info"
#: TensorFlow's `DT_STRING`.
_STRING_TYPE = 7
#: The tag of a text that holds all the settings.
_SETTINGS_TAG = re.compile(
    r"(?:train(?:ing)?[_ ])?(?:args|arguments|config|cfg|hparams|hyper[_ ]?param(?:eter)?s|opts?"
    r"|options|params|settings)",
    re.IGNORECASE,
)
_TABLE_ROW = re.compile(r"^\|([^|\n]*)\|(.*)\|[ \r]*$", re.MULTILINE)
_ARGUMENT_TAG = re.compile(r"[a-z][a-z0-9_]*")
_SAMPLE_TAG = re.compile(r".*(?:sample|text|output|prompt|generation|prediction|example)s?_?\d+")
#: Megatron writes hundreds of texts in a row, one for each argument, while a model's samples come a
#: few at a time. So texts count as settings only when this many follow each other at one step.
_FEWEST_ARGUMENTS = 12
#: A text is JSON, and not a dict's repr, if it has a double quote in this many first characters.
_JSON_HEAD = 20


class EventSettings:
    """Finds settings in the summary values of one file, which it must be given in order."""

    def __init__(self, skipped: Counter[str]) -> None:
        self._skipped = skipped
        self._held: dict[str, str] = {}
        self._in_arguments = False
        self._step: int | None = None

    def end_arguments(self) -> None:
        """Call this for each scalar, as a scalar ends a series of argument texts."""
        self._step = None

    def settings_in(self, value: Any, step: int) -> dict[str, str]:
        """The settings in this value, and in any held texts that it shows to be arguments."""
        try:
            if value.tag == _HPARAMS:
                return flat_settings(_hparams(value.metadata.plugin_data.content))
            texts = value.tensor.string_val
            # An image is also a tensor of strings, but has several: its size and then its data.
            if value.tensor.dtype != _STRING_TYPE or len(texts) != 1:
                return {}
            name = str(value.tag).removesuffix("/text_summary")
            text = texts[0].decode(errors="replace")
            if _SETTINGS_TAG.fullmatch(name):
                return flat_settings(_settings_in_text(text))
            return flat_settings(self._take_argument(name, text, step))
        except FormatError:
            self._skipped["unreadable settings"] += 1
            return {}

    def _take_argument(self, name: str, text: str, step: int) -> dict[str, str]:
        if step != self._step:
            self._held, self._in_arguments, self._step = {}, False, step
        if (
            not _ARGUMENT_TAG.fullmatch(name)
            or _SAMPLE_TAG.fullmatch(name)
            or name == "model_config"
        ):
            return {}
        self._held[name] = text
        self._in_arguments |= len(self._held) >= _FEWEST_ARGUMENTS
        if not self._in_arguments:
            return {}
        arguments, self._held = self._held, {}
        return arguments


def _settings_in_text(text: str) -> dict[str, Any]:
    """Reads JSON (Hugging Face), a Markdown table (CleanRL) or a list of arguments."""
    if text.lstrip().startswith("{") and '"' in text[:_JSON_HEAD]:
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
