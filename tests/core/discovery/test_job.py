"""How a job's tree of files becomes one record."""

from support.jobs import events, files, log_text, summary


def test_steps_that_cannot_be_matched_are_a_doubt():
    files({"train.log": log_text(100, 4000, every=100, total=None)})
    events("tb", {"val/acc": {1: 0.5, 2: 0.6}})
    run = summary()
    assert (run["step"], "could not be matched" in run["doubts"][0]) == (4000, True)
