import json

import pytest

from support.logs import points, run_of


def event(key, value, **metadata):
    return f":::MLLOG {json.dumps({'key': key, 'value': value, 'metadata': metadata})}\n"


@pytest.mark.parametrize(("status", "outcome"), [("success", "finished"), ("aborted", "stopped")])
def test_accuracy_events_are_points_and_the_stop_event_is_the_ending(status, outcome):
    scores = [(1, 0.25), (2, 0.5), (3, 0.75)]
    run = run_of(
        event("global_batch_size", 256)
        + "".join(event("eval_accuracy", score, epoch_num=epoch) for epoch, score in scores)
        + event("run_stop", None, status=status)
    )
    assert (points(run, "val/accuracy"), run.record.outcome) == (scores, outcome)
