import json

import pytest

from support.logs import last_values, run_of, trainwatch, write
from support.trackers import observe


def test_a_trainers_state_keeps_every_digit():
    state = {"best_metric": 0.123456789, "max_steps": 12345678, "log_history": []}
    settings = observe(json.dumps(state).encode()).run.settings
    assert settings == {"best_metric": "0.123456789", "max_steps": "12345678"}


@pytest.mark.parametrize("text", ['{"a": 1}', '{"log_history": 3}'])
def test_other_json_is_refused_with_the_reason(log, text):
    done = trainwatch("summary", "--format", "trainer-state", write(log, text))
    assert (done.returncode, "it has no log_history" in done.stderr) == (2, True)


@pytest.mark.parametrize("key", ["eval_loss", "val_loss"])
def test_a_held_out_loss_does_not_replace_the_training_loss(key):
    state = {"global_step": 10, "log_history": [{"step": 10, "loss": 1.5, key: 2.5}]}
    assert last_values(run_of(json.dumps(state))) == {"train/loss": 1.5, "val/loss": 2.5}
