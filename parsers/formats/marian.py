"""Marian NMT's `train.log`, or a `valid.log` alone."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from trainwatch.parsers import names
from trainwatch.parsers.batch import DERIVED, STEP, Batch, Kind
from trainwatch.parsers.carried import CarriedValue
from trainwatch.parsers.columns import finite_only, only_where
from trainwatch.parsers.endings import ends, fails
from trainwatch.parsers.format import Assembler, Format, Points
from trainwatch.parsers.formats.marian_averages import AVERAGED, AVERAGED_SCORES
from trainwatch.parsers.notes import Launch, LocatedNote, Note, Save, Setting, Size, Total
from trainwatch.parsers.numerals import COUNT, INTEGER, NUMBER
from trainwatch.parsers.record import Field, LineRecord, fields_from_groups
from trainwatch.parsers.rule import Rule

DEVICES = "train/devices"
SENTENCES = "train/sentences"
#: The `Time` field, which covers all the updates since the previous line.
WINDOW_TIME = "train/time"
#: `val/bleu_stalled` counts the validations since the best `val/bleu`.
STALLED_SUFFIX = "_stalled"

UPDATE = Kind("update", counts=True)
VALIDATION = Kind("validation")

_COUNTERS = rf"Ep\. ({NUMBER}) : Up\. ({INTEGER}) : "
_UPDATE = re.compile(
    rf"{_COUNTERS}Sen\. ({INTEGER})(?: : Cost ({NUMBER})"
    rf"(?: \* ({INTEGER})(?: @ ({INTEGER}))? after ({INTEGER}))?)?",
    re.ASCII,
)
_UPDATE_SERIES = (
    names.EPOCH,
    STEP,
    SENTENCES,
    names.LOSS,
    "train/labels",
    "train/batch_labels",
    names.TOKENS,
)
_OPTIONAL_FIELDS = {
    WINDOW_TIME: re.compile(rf" : Time ({NUMBER})s", re.ASCII),
    names.TOKENS_PER_S: re.compile(rf" : ({NUMBER}) words/s", re.ASCII),
    names.GRAD_NORM: re.compile(rf" : gNorm ({NUMBER})", re.ASCII),
    names.LR: re.compile(rf" : L\.r\. ({NUMBER})", re.ASCII),
}
_VALIDATION = re.compile(
    rf"{_COUNTERS}([a-z][\w-]{{0,60}}) : ({NUMBER})(?: : (?:stalled (\d+)|(new best)))?", re.ASCII
)
_COUNT_SUFFIXES = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9}
#: A list setting takes no more items once its text has this many characters.
_LONGEST_LIST = 4096


def _records(text: str) -> Iterator[LineRecord]:
    if match := _UPDATE.search(text):
        fields = fields_from_groups(match, *_UPDATE_SERIES)
        for name, pattern in _OPTIONAL_FIELDS.items():
            if optional := pattern.search(text, match.end()):
                fields.append(Field(name, optional.span(1)))
        yield LineRecord(UPDATE, tuple(fields))
    elif match := _VALIDATION.search(text):
        name = f"val/{match[3]}"
        fields = [Field(STEP, match.span(2)), Field(name, match.span(4), label=match.span(3))]
        if match[5] or match[6]:
            fields.append(Field(name + STALLED_SUFFIX, match.span(5) if match[5] else None))
        yield LineRecord(VALIDATION, tuple(fields))


@dataclass(frozen=True)
class _ListItem(Note):
    """A `- item` line of the configuration, which belongs to the setting above it."""

    value: str


def _config_notes(match: re.Match[str]) -> Iterator[Note]:
    """A setting, and the total if it limits the updates: `after: 10e,100Ku` gives 100,000."""
    name, value = match[1], match[2].strip()
    yield Setting(name, value)
    if name in ("after", "after-batches"):
        unit = "u" if name == "after" else ""
        limits = re.findall(
            rf"(?:^|,)({COUNT})([KMG]?){unit}(?=,|$)", value.upper().replace("U", "u")
        )
        if updates := min((int(n) * _COUNT_SUFFIXES[suffix] for n, suffix in limits), default=0):
            yield Total(updates)


def _save_note(match: re.Match[str]) -> Save | None:
    path = match[1].strip()
    if path.endswith((".orig.npz", ".optimizer.npz")):
        return None
    if best := re.search(r"\.best-([\w-]+)\.\w+$", path):
        return Save(path, best_of=f"val/{best[1]}")
    numbered = re.search(rf"\.iter({COUNT})\.\w+$", path)
    return Save(path, int(numbered[1]) if numbered else None)


class _MarianAssembler(Assembler):
    """Joins list settings, and adds the step time and the number of devices to each update."""

    def __init__(self) -> None:
        self._setting = Setting("", "")
        self._previous_step = CarriedValue()
        self._devices = CarriedValue()

    def assemble(self, batch: Batch) -> Batch:
        batch.notes = [joined for noted in batch.notes for joined in self._join_lists(noted)]
        rows = batch.rows.get(UPDATE)
        # A launch's first `Time` includes start-up and covers an unknown number of updates. The
        # previous step is set to NaN there, so that line gives no step time.
        changes: list[tuple[int, float]] = [(at, np.nan) for at, _ in batch.notes_of(Launch)]
        if rows:
            changes += zip(rows.offsets.tolist(), rows.get(STEP).tolist(), strict=True)
        previous_step_at = self._previous_step.update_from_pairs(changes)
        devices_at = self._devices.update_from_pairs(
            (at, s.value) for at, s in batch.notes_of(Size)
        )
        if rows:
            with np.errstate(all="ignore"):
                step_time = rows.get(WINDOW_TIME) / (
                    rows.get(STEP) - previous_step_at(rows.offsets)
                )
            is_valid = np.isfinite(step_time) & (step_time > 0)
            derived = {
                names.STEP_TIME + DERIVED: only_where(is_valid, step_time),
                DEVICES + DERIVED: finite_only(devices_at(rows.offsets)),
            }
            batch.put(rows.adding(derived))
        return batch

    def _join_lists(self, noted: LocatedNote) -> Iterator[LocatedNote]:
        if isinstance(noted.note, Setting):
            self._setting = noted.note
        if not isinstance(noted.note, _ListItem):
            yield noted
        elif self._setting.name and len(self._setting.value) < _LONGEST_LIST:
            items = f"{self._setting.value} {noted.note.value}".strip()
            self._setting = Setting(self._setting.name, items)
            yield noted._replace(note=self._setting)
            if self._setting.name == "devices":
                yield noted._replace(note=Size("world_size", len(items.split())))


_DASHBOARD_TAGS = {
    names.LOSS: "train/cost",
    names.EPOCH: "train/epoch",
    SENTENCES: "train/sentences",
    WINDOW_TIME: "train/time[sec]",
    names.TOKENS_PER_S: "train/speed[words per sec]",
    names.LR: "train/learning_rate",
    DEVICES: "train/gpus",
    names.GRAD_NORM: names.GRAD_NORM,
}


def _dashboard_tags(points: Mapping[str, Points], stamps: Points | None) -> dict[str, Points]:
    """The series under the TensorBoard tags that existing dashboards for Marian expect."""
    tagged = {tag: points[name] for name, tag in _DASHBOARD_TAGS.items() if name in points}
    if SENTENCES in points:
        steps, sentences = points[SENTENCES]
        tagged["train/sentences-diff"] = (steps, np.diff(sentences, prepend=0))
        if stamps:
            tagged[names.WALL_CLOCK] = stamps
    for name, columns in points.items():
        if name.startswith("val/"):
            tagged[f"valid/{name.removeprefix('val/')}"] = columns
        elif name.startswith(AVERAGED):
            tagged[name] = columns
    return tagged


MARIAN = Format(
    name="marian",
    signature=re.compile(r"Ep\. [\d.]+ : Up\. \d|\[marian\] Marian v\d", re.ASCII),
    records=_records,
    rules=(
        Rule(r"\[marian\] Marian v", Launch()),
        Rule(r"Training started\s*$", Launch()),
        Rule(r"\[config\] ([\w-]{1,80}):(.*)", _config_notes),
        Rule(r"\[config\] +- (.*)", lambda m: _ListItem(m[1].strip())),
        Rule(
            r" (?:--devices|-d)[ =](\d+(?: \d+)*)",
            lambda m: Size("world_size", len(m[1].split())) if "marian" in m.string else None,
            cue="marian",
        ),
        Rule(
            rf"processed as ({COUNT}) process\(es\) x ({COUNT}) devices",
            lambda m: Size("world_size", int(m[1]) * int(m[2])),
        ),
        Rule(r"Saving model (?:weights and runtime parameters )?to (.+)", _save_note),
        Rule(r"Training finished", ends("finished")),
        Rule(r"Training interrupted", ends("stopped", "interrupted", vague=True)),
        Rule(r"(?<=\d\] )Error: ", fails, cue="] Error: "),
    ),
    assembler=_MarianAssembler,
    ranks_by_first_score=True,
    side_scores=AVERAGED_SCORES,
    dashboard_tags=_dashboard_tags,
    announces_finish=True,
    samples=(
        "Ep. 2 : Up. 1000 : Sen. 12,345 : Cost 3.10000000 : Time 60.00s : 6666.67 words/s",
        "[valid] Ep. 2 : Up. 1000 : chrf : 51.2 : stalled 2 times (last best: 51.9)",
    ),
)
