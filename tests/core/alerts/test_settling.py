"""An ending's alert waits for the rest of its log."""

from support import jobs
from support.alerts import CANCELLED, Pager
from trainwatch.core.analysis.incident_text import describe_incident


def test_the_alert_blames_the_rank_that_the_launcher_names_later():
    pager = Pager("following")
    victim = "".join(f"[rank0]: {line}\n" for line in jobs.VICTIM.splitlines())
    assert pager.after(victim, seconds=3) == []
    assert pager.after("srun: error: gpu018: task 2: Killed\n") == ["error"]
    (alert,) = pager.alerts
    assert (alert.incident.rank, alert.incident.node) == (2, "gpu018")
    assert alert.text == describe_incident(alert.run, pager.now).text


def test_an_alert_waits_for_the_files_to_fall_quiet_but_not_for_ever():
    pager = Pager("following")
    assert pager.after(CANCELLED, seconds=1) == []
    raised = [pager.after("cleaning up\n", seconds=4) for _ in range(10)]
    assert (raised.index(["stop"]), raised.count(["stop"])) == (7, 1)
