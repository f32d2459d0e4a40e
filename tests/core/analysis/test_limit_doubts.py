"""The analysis says what it has left out at a limit."""

from support.failures import LOST_PEER, raised
from support.jobs import log_text
from support.logs import run_of
from trainwatch.core.analysis import limit_doubts
from trainwatch.core.analysis.incidents.history import MAX_PAST_ENDS
from trainwatch.core.runs import evidence


def test_events_and_endings_beyond_their_limits_are_mentioned():
    launches = (log_text(n, n + 2, total=0) + raised(0, "ValueError: x") for n in range(1, 512))
    doubts = run_of("".join(launches)).doubts
    assert "only 500 restart events are listed, and there may be more" in doubts
    assert f"only the last {MAX_PAST_ENDS} of 510 earlier endings are listed" in doubts


def test_the_first_cause_outlasts_a_flood_of_victims(monkeypatch):
    monkeypatch.setattr(evidence, "MAX_LINES", 400)
    for module in (evidence, limit_doubts):
        monkeypatch.setattr(module, "LINES_ALWAYS_KEPT", 200)
    victims = (raised(rank, LOST_PEER) for rank in range(1, evidence.MAX_LINES + 100))
    run = run_of(log_text() + raised(0, "ValueError: x") + "".join(victims))
    assert run.incident(0).text == "ValueError: x"
    assert any("lines tell of the failure" in doubt for doubt in run.doubts)
