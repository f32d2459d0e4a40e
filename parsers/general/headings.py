"""Gives a split to lines that name none, from the heading above them or from their metrics.

Here the second loss is `val/loss`:

    step 10 loss 2.5
    Evaluation results:
      loss 2.7
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from trainwatch.parsers import metrics, names
from trainwatch.parsers.batch import Kind, Rows, is_series
from trainwatch.parsers.carried import CarriedValue
from trainwatch.parsers.columns import Flags, Floats, Ints
from trainwatch.parsers.general.family import (
    AVERAGE,
    CLOSING,
    COUNT,
    COUNT_TOTAL,
    EPOCH,
    HELD_OUT,
    RESTATED,
    Family,
)
from trainwatch.parsers.general.implied_splits import ScoreEvidence
from trainwatch.parsers.general.vocabulary import CounterKind

#: What a heading can say about the lines below it. A *code* is an index into this, and 0 means that
#: no heading applies.
_MEANINGS = ("", "train", "val", "test", RESTATED, CLOSING)
#: A heading applies to at most this many lines after it.
_HEADING_REACH = 14
#: A line with its own step or epoch takes a heading's split only within this many lines of it.
_REACH_FOR_COUNTED_LINES = 2
#: `Headings` remembers the passes and the positions of at most this many families.
_MAX_FAMILIES = 1000
#: The entry in `Headings._passes` for a family that has had no pass yet.
_NO_PASS = (math.nan, math.nan, 0.0)
#: These series describe the training, and are dropped from rows that move to another split.
_TRAINING_ONLY = (names.LR, names.GRAD_NORM, names.TOKENS, names.SAMPLES)


def family_of(rows: Rows) -> Family:
    assert isinstance(rows.kind, Family)
    return rows.kind


def in_split(rows: Rows, split: str, instead_of: str = "train") -> Rows:
    """Return the rows with the series of one split renamed to another.

    Values that named no split are under `train/`.
    """
    columns = {
        name.replace(f"{instead_of}/", f"{split}/", 1): column
        for name, column in rows.columns.items()
        if name not in _TRAINING_ONLY and not name.startswith("speed/")
    }
    return Rows(replace(family_of(rows), split=split), rows.offsets, rows.lines, columns)


class Headings:
    """Remembers, from one batch to the next, which heading is in force."""

    def __init__(self) -> None:
        self._code = CarriedValue(0)
        self._heading_line = CarriedValue(-_HEADING_REACH)
        self._in_test_pass = CarriedValue(0)
        self._after_training = CarriedValue(0)
        #: Each family's latest epoch and count, as one complex number so that they compare at once.
        self._last_positions: dict[Kind, complex] = {}
        #: For each family: the total of its last training pass, and the total and code of its
        #: current pass.
        self._passes: dict[Kind, tuple[float, float, float]] = {}

    def copy(self) -> Headings:
        clone = copy.copy(self)
        vars(clone).update({name: copy.copy(value) for name, value in vars(self).items()})
        return clone

    def with_splits(
        self, families: list[Rows], headings: list[Rows], scores: ScoreEvidence
    ) -> list[Rows]:
        """Return the families' rows, divided by the split that each row turns out to have."""
        families = list(map(_with_split_in_names, self._under_headings(families, headings, scores)))
        # A script may use one function for validation and test, so that only a heading tells
        # their batches apart.
        opening = [(rows, _meaning_of(rows) == "test") for rows in headings]
        families = list(_as_tests(families, opening, self._in_test_pass, batches_only=True))
        closing = [(rows, True) for rows in headings if _meaning_of(rows) == CLOSING]
        return list(_as_tests(families, closing, self._after_training, batches_only=False))

    def _under_headings(
        self, families: list[Rows], headings: list[Rows], scores: ScoreEvidence
    ) -> Iterator[Rows]:
        """Apply each heading, up to the next line with a step, an epoch or a split of its own."""
        repeats = {rows.kind: self._repeats(rows) for rows in families if _has_step_or_epoch(rows)}
        if not headings and not self._code.value:
            for rows in families:
                codes = np.zeros(len(rows))
                yield from _divide_by_code(rows, self._codes_by_pass(rows, codes, codes), scores)
            return
        changes = [_changes_to(rows, _MEANINGS.index(_meaning_of(rows))) for rows in headings]
        changes += [_changes_to(rows, 0) for rows in families if _ends_a_heading(rows)]
        code_at = self._code.update_from_rows(changes)
        line_at = self._heading_line.update_from_rows(
            [(r.offsets, r.lines.astype(np.float64)) for r in headings]
        )
        for rows in families:
            family, distance = family_of(rows), rows.lines - line_at(rows.offsets)
            codes = np.where(distance <= _HEADING_REACH, code_at(rows.offsets), 0)
            is_restated = (codes == _MEANINGS.index(RESTATED)) & (distance <= 1)
            if family.split or family.is_trusted:
                codes[:] = 0
            heading_codes = codes.copy()
            if family in repeats:
                # A line with a step or epoch is training, unless it repeats the previous one's.
                codes[~(repeats[family] & (distance <= _REACH_FOR_COUNTED_LINES))] = 0
            codes = self._codes_by_pass(rows, codes, heading_codes)
            yield from _divide_by_code(rows.take(~is_restated), codes[~is_restated], scores)

    def _codes_by_pass(self, rows: Rows, codes: Floats, heading_codes: Floats) -> Floats:
        """Return the codes, corrected so that all rows of one pass over the data have the same.

        Consecutive rows that count towards one total, as `1/50` to `50/50` do, are a pass. The
        heading above its first row decides, and `heading_codes` has that heading's code. So all of
        a validation's batches are held out, however many there are, and a training bar that is
        drawn again during a validation is not.
        """
        family, totals = family_of(rows), rows.get(COUNT_TOTAL)
        is_full = len(self._passes) >= _MAX_FAMILIES and family not in self._passes
        if family.split or is_full or not np.isfinite(totals).all():
            return codes
        codes, (training_total, total, code) = codes.copy(), self._passes.get(family, _NO_PASS)
        for first, stop in pairwise(
            [0, *(np.flatnonzero(np.diff(totals)) + 1).tolist(), len(rows)]
        ):
            if totals[first] != total:
                total = float(totals[first])
                is_held_out = (
                    _MEANINGS[int(heading_codes[first])] in HELD_OUT and total != training_total
                )
                code = float(heading_codes[first]) if is_held_out else 0
            if not code:
                training_total = total
            # Before any training, a heading may only be a remark about the data.
            if not math.isnan(training_total):
                codes[first:stop] = code
            elif not heading_codes[first:stop].all():
                codes[first + int(np.argmin(heading_codes[first:stop])) : stop] = code = 0
                training_total = total
        self._passes[family] = (training_total, total, code)
        return codes

    def _repeats(self, rows: Rows) -> Flags:
        """Flag the rows that have the same epoch and count as the row before."""
        positions = np.zeros(len(rows), complex)
        for part, column in ((positions.real, rows.get(EPOCH)), (positions.imag, rows.get(COUNT))):
            np.copyto(part, column, where=~np.isnan(column))
        before = np.concatenate(([self._last_positions.get(rows.kind, np.nan)], positions[:-1]))
        if len(self._last_positions) < _MAX_FAMILIES or rows.kind in self._last_positions:
            self._last_positions[rows.kind] = complex(positions[-1])
        return np.asarray(positions == before)


def _divide_by_code(rows: Rows, codes: Floats, scores: ScoreEvidence) -> Iterator[Rows]:
    """Divide the rows by their codes, and move each part to its split."""
    for code in np.unique(codes).tolist() if codes.any() else [0]:
        part, meaning = rows.take(codes == code) if codes.any() else rows, _MEANINGS[int(code)]
        if meaning in (*HELD_OUT, CLOSING):
            yield in_split(part, "test" if meaning == CLOSING else meaning)
        else:
            yield part if meaning == "train" else _with_scores_held_out(part, scores)


def _with_split_in_names(rows: Rows) -> Rows:
    """On a validation's line, also give `acc/top1` as `val/acc/top1`, which shows its split."""
    family = family_of(rows)
    if not family.is_held_out:
        return rows
    unsplit = (
        name for name in rows.columns if is_series(name) and metrics.split_of(name) == "train"
    )
    own = [
        name
        for name in unsplit
        if metrics.is_metric(name) and not name.startswith(("train/", AVERAGE))
    ]
    return rows.adding({f"{family.split}/{name}": rows.columns[name] for name in own})


def _with_scores_held_out(rows: Rows, scores: ScoreEvidence) -> Rows:
    if not scores.implies_held_out(family_of(rows)):
        return rows
    moved = in_split(rows, "val")
    return replace(moved, kind=replace(family_of(moved), split_is_guessed=True))


def _as_tests(
    families: list[Rows],
    headings: list[tuple[Rows, bool]],
    state: CarriedValue,
    *,
    batches_only: bool,
) -> Iterator[Rows]:
    """Turn validation rows into test rows, after each heading that is paired with True.

    With `batches_only`, this applies only to rows that count batches, and any other row ends the
    test. Otherwise it applies to all validation rows, and only a row with a step or epoch ends it.
    """
    if not (state.value or any(opens for _, opens in headings)):
        yield from families
        return

    def is_affected(family: Family) -> bool:
        return family.split == "val" and (family.counter == CounterKind.BATCH or not batches_only)

    changes = [_changes_to(rows, opens) for rows, opens in headings]
    changes += [
        _changes_to(rows, False)
        for rows in families
        if not is_affected(family_of(rows)) and (batches_only or _has_step_or_epoch(rows))
    ]
    testing_at = state.update_from_rows(changes)
    for rows in families:
        if is_affected(family_of(rows)) and (testing := testing_at(rows.offsets) == 1).any():
            yield in_split(rows.take(testing), "test", instead_of="val")
            rows = rows.take(~testing)
        yield rows


def _changes_to(rows: Rows, value: float) -> tuple[Ints, Floats]:
    return rows.offsets, np.full(len(rows), float(value))


def _meaning_of(heading: Rows) -> str:
    return getattr(heading.kind, "split", "")


def _ends_a_heading(rows: Rows) -> bool:
    family, has_values = family_of(rows), any(map(is_series, rows.columns))
    if family.is_held_out or not (has_values or _has_step_or_epoch(rows)):
        return has_values
    return bool(family.split) or _has_step_or_epoch(rows)


def _has_step_or_epoch(rows: Rows) -> bool:
    family = family_of(rows)
    return family.has_epoch or family.counts_steps
