"""Lines that both Megatron and DeepSpeed logs hold: memory reports and argument dumps."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainwatch.parsers import names
from trainwatch.parsers.batch import RANK, STEP, Kind
from trainwatch.parsers.notes import Launch, Note, Setting, Size, SizeName, Total
from trainwatch.parsers.numerals import COUNT, NUMBER, parse_count
from trainwatch.parsers.record import GIGA, Field, LineRecord, Unit, fields_from_groups
from trainwatch.parsers.rule import Rule

MEMORY = Kind("memory report")

_REPORT = re.compile(
    r"(?:\[Rank (\d+)\] )?"
    r"(?:\(?(?:after (\d+) iterations|[\w ]{1,40} iteration (\d+)|[^()\[\]|]{1,60}\))\)? )?"
    r"memory \((MB|GB)\)",
    re.ASCII,
)
_REPORT_FIELD = re.compile(rf" ?\| ([a-z -]{{1,40}}): ({NUMBER})", re.ASCII)
_REPORT_SERIES = {
    "allocated": names.MEMORY_ALLOCATED,
    "max allocated": names.MEMORY_PEAK,
    "reserved": names.MEMORY_RESERVED,
    "max reserved": names.MEMORY_PEAK_RESERVED,
    "cached": names.MEMORY_RESERVED,
    "max cached": names.MEMORY_PEAK_RESERVED,
}
# Megatron's MB are MiB; Megatron-Bridge's GB are decimal.
_REPORT_UNITS = {"MB": Unit(factor=names.MIB), "GB": GIGA}

_SIZES: dict[str, SizeName] = {
    "global_batch_size": "global_batch_size",
    "train_batch_size": "global_batch_size",
    "seq_length": "seq_length",
    "seq-length": "seq_length",
    "world_size": "world_size",
}


def memory_reports(text: str) -> Iterator[LineRecord]:
    """The memory reports in a line. There can be several, as ranks print at the same time."""
    if "memory (" not in text:
        return
    for report in _REPORT.finditer(text):
        fields = []
        position = report.end()
        while field := _REPORT_FIELD.match(text, position):
            position = field.end()
            label = field[1].removeprefix("mem-").removesuffix("-gigabytes").replace("-", " ")
            if label in _REPORT_SERIES:
                fields.append(Field(_REPORT_SERIES[label], field.span(2), _REPORT_UNITS[report[4]]))
        if fields:
            yield LineRecord(MEMORY, (*fields_from_groups(report, RANK, STEP, STEP), *fields))


def _setting_notes(name: str, value: str, *, from_deepspeed: bool) -> Iterator[Note]:
    count = parse_count(value)
    if count and name in _SIZES:
        # DeepSpeed's world size counts only the data-parallel ranks.
        yield Size(_SIZES[name], count, guess=from_deepspeed and name == "world_size")
    if count and name == "train_iters":
        yield Total(count)
    yield Setting(name, value)


def _argument_notes(match: re.Match[str]) -> Iterator[Note]:
    """The notes of a line of the argument dump, such as ` seq_length ...... 1024`."""
    value = match[2].strip()
    for origin in (".updated", ".default"):  # GPT-NeoX adds where the value came from.
        if value.endswith(origin):
            value = value.removesuffix(origin).rstrip(".")
    return _setting_notes(
        match[1], value, from_deepspeed="config.py" in match.string[: match.start()]
    )


SETTINGS = (
    Rule(rf"using world size: ({COUNT})", lambda m: (Launch(), Size("world_size", int(m[1])))),
    Rule(rf"dist_world_size=({COUNT})", lambda m: Size("world_size", int(m[1]))),
    Rule(r"  (\w{1,80}) \.{3,80} (.*)", _argument_notes, cue=" ..."),
    Rule(
        rf"""["'](train_batch_size|seq[-_]length)["']: ?({COUNT})""",
        lambda m: _setting_notes(m[1], m[2], from_deepspeed=True),
        cue=("train_batch_size", "length"),
    ),
    Rule(rf"setting training iterations to ({COUNT})", lambda m: Total(int(m[1]))),
)
