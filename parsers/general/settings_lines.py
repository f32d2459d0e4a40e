"""Reads the settings that a script prints: one `name: value` a line, or many in one object."""

from __future__ import annotations

import re
from dataclasses import dataclass

from trainwatch.parsers import metrics
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.notations.masking import masked
from trainwatch.parsers.notes import Note, Setting
from trainwatch.parsers.rule import Rule

_ITEM = re.compile(
    r"""["']?([A-Za-z_][\w.-]{0,60})["']?(?:=|: )"""
    r"""('[^']{0,200}'|"[^"]{0,200}"|\[[^\]]{0,200}\]|[^,(){}\s]{1,200})"""
)
_SETTING_LINE = re.compile(
    r"[\s|:>-]*(?:\[\w*\] *)?([A-Za-z_][\w.-]{0,60}(?: \w+){0,2}) *[:=] +(\S.{0,300})"
)
_NO_SETTING = re.compile(r"[:=] .*\w\(|%\||Warning: |Error: ")
#: Matches an entry of torchrun's failure report, whose names are padded to ten characters.
_TORCHRUN_ENTRY = re.compile(r"  (?:time {6}|host {6}|error_file|traceback ): ")
_OBJECT = r"Namespace\(|(?:[Cc]onfig|[Aa]rgs|[Pp]arams|[Aa]rguments|[Oo]ptions)\W{1,4}\{"
#: A setting's line is shorter than this.
_LONGEST_LINE = 500
#: A logger's prefix is sought within this many characters from the start.
_LONGEST_PREFIX = 80


@dataclass(frozen=True)
class MaybeSetting(Note):
    """A `name: value` line, which is a setting unless it turns out to be a metric."""

    setting: Setting


def _one_setting(text: str) -> re.Match[str] | None:
    """Match a line such as `batch_size: 32`, unless it looks like a metric or a counter."""
    if len(text) >= _LONGEST_LINE or _TORCHRUN_ENTRY.search(text):
        return None
    match = _SETTING_LINE.fullmatch(masked(text[:_LONGEST_PREFIX]) + text[_LONGEST_PREFIX:])
    if match is None or ": " in match[2] or "=" in match[2] or _NO_SETTING.search(text):
        return None
    if re.search(r"(?i)(?:loss|acc)\w* \d+\.\d", match[2]):
        return None
    words = vocabulary.text_words(match[1])
    numeric = match[2].lstrip("-")[:1].isdigit() or match[2].lower() in ("nan", "inf")
    counts = vocabulary.counter_in(words) or vocabulary.ends_in_epoch(words)
    return None if numeric and (counts or metrics.is_metric(match[1])) else match


class _SettingsRule(Rule):
    def __init__(self) -> None:
        super().__init__(_OBJECT, Note(), cue=("namespace(", "{", ": ", "= "))
        # The other cues are common in prose, and a setting's line has too few words to be prose.
        self.cues_in_prose = ("namespace(",)

    def applies(self, shape: str) -> bool:
        return _one_setting(shape) is not None or super().applies(shape)

    def notes(self, text: str) -> list[Note]:
        if match := _one_setting(text):
            return [MaybeSetting(Setting(match[1], text[match.start(2) :].strip()))]
        items = _ITEM.finditer(text) if super().applies(text) else ()
        return [Setting(item[1], item[2].strip("'\"")) for item in items]


SETTINGS = _SettingsRule()
