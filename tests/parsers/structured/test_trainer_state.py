import json

from support.trackers import observe


def test_a_trainers_state_keeps_every_digit():
    state = {"best_metric": 0.123456789, "max_steps": 12345678, "log_history": []}
    settings = observe(json.dumps(state).encode()).run.settings
    assert settings == {"best_metric": "0.123456789", "max_steps": "12345678"}
