"""MLPerf's event lines, which name one value each: `:::MLLOG {"key": ..., "value": ...}`."""

from __future__ import annotations

import re

from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.dialect import Dialect
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.numerals import NUMBER
from trainwatch.parsers.rule import Rule

_EVENT = re.compile(rf'"key": "(\w*(?:loss|accuracy|error))", "value": ({NUMBER})', re.ASCII)
_COUNTERS = {
    "global step": r'"(?:step_num|samples_count)": (\d+)',
    "epoch": r'"epoch_num": ([\d.]+)',
}


def _event_tokens(text: str) -> list[Token] | None:
    """Reads an event about a loss, an accuracy or an error. Other events give no numbers."""
    if ":::" not in text:
        return None
    event = _EVENT.search(text)
    if event is None:
        return []
    found = ((label, re.search(pattern, text)) for label, pattern in _COUNTERS.items())
    counters = [Token(label, None, match.span(1), whole=True) for label, match in found if match]
    return [*counters, Token(event[1], event.span(1), event.span(2))]


MLPERF = with_general_reader(
    Format(
        "mlperf",
        re.compile(r':::MLLOG \{"'),
        cue=":::MLLOG",
        rules=(
            Rule(r'"run_stop".*"status": "success"', ends("finished")),
            Rule(r'"run_stop".*"status": "aborted"', ends("stopped")),
        ),
        samples=(':::MLLOG {"key": "eval_accuracy", "value": 0.76, "metadata": {"epoch_num": 3}}',),
    ),
    Dialect(tokens=_event_tokens),
)
