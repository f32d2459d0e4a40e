"""Turns "this number on this line is the loss" into options that a reader takes.

A label is used where it is enough, as it leaves the reading of the other numbers alone. Otherwise
a pattern is written. A line that a pattern matches is read by that pattern only, so it also names
every number that was read before.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.errors import TrainwatchError
from trainwatch.parsers import names, user_patterns
from trainwatch.parsers.batch import is_series
from trainwatch.parsers.format import Format, FormatError, Hints
from trainwatch.parsers.numerals import NUMBER
from trainwatch.parsers.record import Field, Span

Purpose = Literal["chart", "loss", "step"]

#: This does not match the digits in a word (`top5`) or a version, and does not take a dash between
#: two numbers for a minus sign.
_NUMBER = re.compile(rf"(?<![\w.]){NUMBER}", re.ASCII)
_LABEL = re.compile(r"([^\W\d][\w/@.-]*)\W{0,4}$")
#: The patterns that are written use this simple form of a number, so that a person can read them.
_VALUE = r"[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|nan|inf)"
_VALUE_WITH_COMMAS = r"[-+]?\d+(?:,\d{3})*(?:\.\d+)?"
_PIECES = re.compile(rf"(?P<space>\s+)|(?P<number>{_NUMBER.pattern})|(?P<digits>\d+)|.", re.ASCII)
#: For each counter that a reader reports, the name of its group in a pattern.
_COUNTERS = {
    "count": "step",
    "step": "step",
    "count total": "total",
    "total": "total",
    "epoch": "epoch",
    "epoch total": "epochs",
}


class Number(NamedTuple):
    """A number on a line of the log, which the user can pick."""

    span: Span
    text: str
    #: The word before it, if there is one.
    label: str
    #: The series or counter that the log's format takes it for; empty for none.
    read_as: str

    @property
    def is_counter(self) -> bool:
        return self.read_as in _COUNTERS.values()


class Correction(NamedTuple):
    """The complete values of `--pattern`, `--step` and `--loss` after a correction."""

    patterns: tuple[str, ...]
    step: str | None
    loss: str | None

    def applied_to(self, options: ReadOptions) -> ReadOptions:
        return replace(options, patterns=self.patterns, step=self.step, loss=self.loss)

    def as_flags(self) -> str:
        values = (
            *(("--pattern", p) for p in self.patterns),
            ("--step", self.step),
            ("--loss", self.loss),
        )
        return shlex.join(word for flag, value in values if value for word in (flag, value))


def numbers_in(line: str, format: Format) -> list[Number]:
    read = {field.span: field for field in _fields(line, format) if field.span}
    spans = {match.span() for match in _NUMBER.finditer(line)}
    spans = {s for s in spans if not any(s[0] < end and start < s[1] for start, end in read)}
    numbers, previous_end = [], 0
    for start, end in sorted(spans | set(read)):
        label, field = _LABEL.search(line, previous_end, start), read.get((start, end))
        name = (
            field.name
            if field and is_series(field.name)
            else _COUNTERS.get(field.name if field else "", "")
        )
        numbers.append(Number((start, end), line[start:end], label[1] if label else "", name))
        previous_end = end
    return numbers


def correct(
    line: str, number: Number, purpose: Purpose, format: Format, options: ReadOptions
) -> tuple[Correction, str]:
    """Returns the simplest correction that works, and the name that the number then gets.

    Each candidate is tried by reading the line with it. Raises if none works.
    """
    known = Correction(options.patterns, options.step, options.loss)
    for correction in _candidates(line, number, purpose, format, known):
        name = _read_as(line, number, format, correction)
        if {"chart": is_series(name), "loss": name == names.LOSS, "step": name == "step"}[purpose]:
            return correction, name
    what = "a series" if purpose == "chart" else f"the {purpose}"
    raise TrainwatchError(
        f"The {format.name} reader cannot take that number as {what}. "
        "Start with --format generic, and pick it again."
    )


def _candidates(
    line: str, number: Number, purpose: Purpose, format: Format, known: Correction
) -> Iterator[Correction]:
    if purpose == "loss" and is_series(number.read_as):
        yield known._replace(loss=number.read_as.removeprefix("train/"))
    if purpose == "step" and number.label:
        yield known._replace(step=number.label)
    with _format_errors_for_the_user():
        others = tuple(p for p in known.patterns if not user_patterns.search(re.compile(p), line))
    patterns = (*others, _pattern(line, _group_names(line, number, purpose, format)))
    step = "step" if purpose == "step" else known.step
    yield Correction(patterns, step, known.loss and ("loss" if purpose == "loss" else known.loss))


def _fields(line: str, format: Format) -> list[Field]:
    with _format_errors_for_the_user():
        return [field for record in format.records(line) for field in record.fields]


@contextmanager
def _format_errors_for_the_user() -> Iterator[None]:
    """Turns the error of a user's pattern that takes too long into one that is shown."""
    try:
        yield
    except FormatError as error:
        raise TrainwatchError(str(error)) from None


def _read_as(line: str, number: Number, format: Format, correction: Correction) -> str:
    hints = Hints(tuple(map(re.compile, correction.patterns)), correction.step, correction.loss)
    fields = _fields(line, format.with_hints(hints))
    name = next((field.name for field in reversed(fields) if field.span == number.span), "")
    # For a trainer's own format, the loss is renamed after the line has been read.
    is_the_loss = correction.loss and name == names.series_name(correction.loss)
    return names.LOSS if is_the_loss else _COUNTERS.get(name, name)


def _group_names(line: str, picked: Number, purpose: Purpose, format: Format) -> dict[Span, str]:
    """The name of the pattern's group for the picked number, and for each that is already read."""
    numbers = numbers_in(line, format)
    own = _identifier(picked.label) or f"value_{numbers.index(picked) + 1}"
    if purpose == "chart" and own in _COUNTERS.values():
        own = f"value_{numbers.index(picked) + 1}"
    groups = {picked.span: own if purpose == "chart" else purpose}
    for number in numbers:
        # A speed's or a size's unit would be lost, so it keeps the log's own label.
        has_unit = number.read_as.startswith(("speed/", "memory/"))
        name = _identifier(number.label if has_unit else number.read_as.removeprefix("train/"))
        name = "printed_loss" if name == "loss" == purpose else name
        is_total_of_another = name == "total" and purpose == "step"
        if name and name not in groups.values() and not is_total_of_another:
            groups.setdefault(number.span, name)
    return groups


def _identifier(label: str) -> str:
    return re.sub(r"^[\d_]+|_+$", "", re.sub(r"\W+", "_", label.lower(), flags=re.ASCII))


def _pattern(line: str, groups: dict[Span, str]) -> str:
    """A pattern that matches from the word before the first named number to the last one.

    If that part has no word to recognise it by, the pattern matches the whole line instead.
    """
    spans = sorted(groups)
    lead = re.search(r"[^\W\d]+\W{0,4}$", line[: spans[0][0]])
    start, end = lead.start() if lead else spans[0][0], spans[-1][1]
    has_words = re.search(r"[^\W\d]", _NUMBER.sub("", line[start:end])) is not None
    is_whole = not has_words or (len(spans) == 1 and not lead)
    parts, at = [r"^\s*" if is_whole else ""], len(line) - len(line.lstrip()) if is_whole else start
    for span in spans:
        value = _VALUE_WITH_COMMAS if "," in line[slice(*span)] else _VALUE
        parts += [_pattern_for_text(line[at : span[0]]), f"(?P<{groups[span]}>{value})"]
        at = span[1]
    return "".join(parts) + (_pattern_for_text(line[at:].rstrip()) + r"\s*$" if is_whole else "")


def _pattern_for_text(text: str) -> str:
    """A pattern that matches this text, also with other numbers in it and with other padding."""
    by_kind = {"space": r"\s+", "number": rf"\s*{_VALUE}", "digits": r"\d+"}
    pieces = [by_kind.get(m.lastgroup or "") or re.escape(m[0]) for m in _PIECES.finditer(text)]
    # A number that gets wider may use up the padding after a colon or a bracket.
    padded = re.sub(r"(?<=[:=\[(|/#])(?:\\s\+)?$", r"\\s*", "".join(pieces))
    return padded.replace(r"\s+\s*", r"\s+")
