import json

import pytest

from support.logs import trainwatch, write
from support.trackers import observe


def test_a_trainers_state_keeps_every_digit():
    state = {"best_metric": 0.123456789, "max_steps": 12345678, "log_history": []}
    settings = observe(json.dumps(state).encode()).run.settings
    assert settings == {"best_metric": "0.123456789", "max_steps": "12345678"}


@pytest.mark.parametrize("text", ['{"a": 1}', '{"log_history": 3}'])
def test_other_json_is_refused_with_the_reason(log, text):
    done = trainwatch("summary", "--format", "trainer-state", write(log, text))
    assert (done.returncode, "it has no log_history" in done.stderr) == (2, True)
