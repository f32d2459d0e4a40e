"""How a job ended, when its files or its scheduler's report disagree."""

import pytest

from support.failures import BAD, OOM, STEPS, incident, raised
from support.jobs import age, files, log_text, summary
from support.logs import run_of


def test_a_report_above_the_output_is_about_its_end():
    report = "TERM_MEMLIMIT: job killed after reaching its limit.\n\nThe output (if any) follows:\n"
    found = incident("", before=report + STEPS)
    assert (found.kind, found.step, found.place.line) == ("host-memory", 94, 1)


@pytest.mark.parametrize(("last", "state"), [("", "finished"), (raised(None, BAD), "failed")])
def test_lsf_reports_success_above_the_output(last, state):
    report = "Successfully completed.\n\nThe output (if any) follows:\n\n"
    assert run_of(report + log_text(total=0) + last).status(1e12).state == state


def test_a_victim_that_times_out_long_afterwards_does_not_hide_the_cause():
    victim = "F0101 client.h:80] Terminating: the JAX distributed service detected fatal errors.\n"
    files({"worker-0.log": STEPS + victim, "worker-1.log": STEPS + raised(None, OOM)})
    age("worker-1.log", 600)
    found = summary()["incident"]
    assert (found["kind"], found["file"]) == ("gpu-memory", "worker-1.log")
