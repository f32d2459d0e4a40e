"""Builds formats on the general reader."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from trainwatch.parsers import metrics
from trainwatch.parsers.batch import Batch, is_series
from trainwatch.parsers.format import Assembler, Format, Hints, Reread
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.assembler import Attempt, GeneralAssembler
from trainwatch.parsers.general.describing import describe, explain_line
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.family import Family, Heading
from trainwatch.parsers.general.statements import FINISHES, SAVES, STATEMENTS, TOTALS
from trainwatch.parsers.lines.scanners import Parser, ShapeScanner
from trainwatch.parsers.record import LineRecord
from trainwatch.parsers.rule import RuleSet

_PLAIN = Dialect()
#: In a known trainer's log, a user's line must mention a metric within this many characters.
_METRIC_REACH = 2000


def with_general_reader(
    base: Format,
    dialect: Dialect = _PLAIN,
    *,
    saves: bool = True,
    parser: Callable[[Dialect, ShapeScanner], Parser] | None = None,
) -> Format:
    """Return a format that the general reader reads, with the name, signature and rules of `base`.

    Pass `saves=False` if the format's own rules read its checkpoints. `parser` reads the records of
    a table or of JSON Lines.
    """

    def with_hints(hints: Hints) -> Format:
        return with_general_reader(base, replace(dialect, hints=hints), saves=saves, parser=parser)

    first_stage = replace(
        base,
        records=lambda text: describe(text, dialect),
        explain_line=lambda text: explain_line(text, dialect),
        rules=(*base.rules, *STATEMENTS, *([SAVES] if saves else [])),
        parser=parser and partial(parser, dialect),
        hints=dialect.hints,
        rebuild=with_hints,
    )

    def for_attempt(attempt: Attempt) -> Format:
        """All attempts share one `records` function, because it is a key of the reader's cache."""
        return replace(
            first_stage, assembler=lambda: GeneralAssembler(dialect, attempt, for_attempt)
        )

    return for_attempt(Attempt())


def with_user_lines(
    trainer: Format, hints: Hints | None = None, attempt: Attempt | None = None
) -> Format:
    """Return a trainer's format, extended to read the metrics that the user's script prints.

    The general reader gets the lines in which the trainer's format finds nothing. The user's
    patterns are tried on every line.
    """
    dialect = Dialect(hints=hints or Hints())
    own_rules = RuleSet(trainer.rules)

    def records(text: str) -> Iterable[LineRecord]:
        own = list(trainer.records(text))
        if own and dialect.hints.patterns:
            return own + [record for record in describe(text, dialect) if _is_trusted(record)]
        if own or not (dialect.hints or _may_hold_metrics(text)) or own_rules.applying_to(text):
            return own
        return [r for r in describe(text, dialect) if dialect.hints or _is_of_interest(r)]

    def assembler() -> Assembler:
        rebuild = partial(with_user_lines, trainer, hints)
        inner = _TrainerAssembler(trainer, hints)
        return GeneralAssembler(dialect, attempt or Attempt(), rebuild, inner)

    # If the user's lines give the steps, the user's script also states the total and the finish.
    script_rules = (*TOTALS, *FINISHES) if attempt and attempt.user_lines_count else ()

    return replace(
        trainer,
        records=records,
        rules=(*trainer.rules, *script_rules),
        assembler=assembler,
        hints=dialect.hints,
        rebuild=lambda new_hints: with_user_lines(trainer, new_hints),
    )


def _is_trusted(record: LineRecord) -> bool:
    return isinstance(record.kind, Family) and record.kind.is_trusted


def _may_hold_metrics(text: str) -> bool:
    lower = text[:_METRIC_REACH].lower()
    return "poch" in lower or "val" in lower or vocabulary.mentions_a_metric(lower)


def _is_of_interest(record: LineRecord) -> bool:
    """Reject the many timings and sizes that a trainer prints, which are not the user's metrics."""
    series = [field.name for field in record.fields if is_series(field.name)]
    return isinstance(record.kind, Heading) or not series or any(map(metrics.is_metric, series))


class _TrainerAssembler(Assembler):
    """Wraps the trainer's assembler, so that a `Reread` from it keeps the user's lines too."""

    def __init__(self, trainer: Format, hints: Hints | None) -> None:
        self._inner = trainer.assembler()
        self._hints = hints

    def assemble(self, batch: Batch) -> Batch:
        try:
            return self._inner.assemble(batch)
        except Reread as request:
            raise Reread(with_user_lines(request.format, self._hints)) from None

    def release(self) -> Batch:
        return self._inner.release()
