"""Builds formats on the general reader."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from trainwatch.parsers.batch import Batch
from trainwatch.parsers.format import Assembler, Format, Hints, Reread
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.assembler import Attempt, GeneralAssembler
from trainwatch.parsers.general.describing import Heading, describe
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.statements import SAVES, STATEMENTS
from trainwatch.parsers.record import Record

_PLAIN = Dialect()


def general(
    base: Format, dialect: Dialect = _PLAIN, attempt: Attempt | None = None, *, saves: bool = True
) -> Format:
    """A format whose lines the general reader reads. `base` gives its name, signature and rules.

    `saves` is false for a format whose own rules read its saves.
    """
    return replace(
        base,
        records=lambda text: describe(text, dialect),
        rules=(*base.rules, *STATEMENTS, *([SAVES] if saves else [])),
        assembler=lambda: GeneralAssembler(
            dialect, attempt or Attempt(), lambda a: general(base, dialect, a, saves=saves)
        ),
        hints=dialect.hints,
        tailor=lambda hints: general(base, replace(dialect, hints=hints), saves=saves),
    )


def with_user_lines(
    host: Format, hints: Hints | None = None, attempt: Attempt | None = None
) -> Format:
    """A trainer's format that also reads the metrics which the user's script prints."""
    dialect = Dialect(hints=hints or Hints())

    def records(text: str) -> Iterable[Record]:
        own = list(host.records(text))
        if own and dialect.hints.patterns:
            return own + [
                record
                for record in describe(text, dialect)
                if getattr(record.kind, "wanted", False)
            ]
        if (
            own
            or not (dialect.hints or _may_hold_metrics(text))
            or any(r.applies(text) for r in host.rules)
        ):
            return own
        return [
            record for record in describe(text, dialect) if dialect.hints or _is_of_interest(record)
        ]

    def assembler() -> Assembler:
        return GeneralAssembler(
            dialect,
            attempt or Attempt(),
            lambda a: with_user_lines(host, hints, a),
            _Hosted(host, hints),
        )

    return replace(
        host,
        records=records,
        assembler=assembler,
        hints=dialect.hints,
        tailor=lambda wishes: with_user_lines(host, wishes),
    )


def _may_hold_metrics(text: str) -> bool:
    lower = text[:2000].lower()
    return "poch" in lower or "val" in lower or vocabulary.mentions_a_metric(lower)


def _is_of_interest(record: Record) -> bool:
    """A trainer prints many timings and sizes of its own, which are not the user's metrics."""
    names = [field.name for field in record.fields]
    return (
        isinstance(record.kind, Heading)
        or any(map(vocabulary.is_metric, names))
        or not any("/" in n for n in names)
    )


class _Hosted(Assembler):
    """The host's assembler, whose own requests to read again must keep the user's lines too."""

    def __init__(self, host: Format, hints: Hints | None) -> None:
        self._inner = host.assembler()
        self._hints = hints

    def assemble(self, batch: Batch) -> Batch:
        try:
            return self._inner.assemble(batch)
        except Reread as request:
            raise Reread(with_user_lines(request.format, self._hints)) from None

    def release(self) -> Batch:
        return self._inner.release()
