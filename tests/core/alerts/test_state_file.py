import json
import shutil
from pathlib import Path

import pytest

from trainwatch.core.alerts import state_file
from trainwatch.core.alerts.state_file import AlertState, StateFile

VERSION_1 = Path(__file__).parent / "state-version-1.json"
STATE = Path("state.json")


def opened_and_saved(path=STATE):
    reports = []
    file = StateFile(str(path), reports.append)
    state = file.open()
    file.save(state)
    file.close()
    return state, reports, file.has_failed


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_first_version_opens_and_loses_nothing(encoding):
    STATE.write_text(VERSION_1.read_text(), encoding=encoding, newline="\r\n")
    state, reports, _ = opened_and_saved()
    assert (reports, state.unsent["the webhook"].messages[0].kind) == ([], "nan")
    assert json.loads(STATE.read_text()) == json.loads(VERSION_1.read_text())


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[: len(text) // 2],
        lambda text: "[" * 100_000,
        lambda text: "[]",
        lambda text: '{"version": 1}',
        lambda text: text.replace('"version": 1', '"version": "one"'),
        lambda text: text.replace('"has_rested": false', '"has_rested": 0'),
        lambda text: text.replace('"not_before": 0.0', '"not_before": Infinity'),
    ],
)
def test_a_damaged_file_is_reported_kept_and_replaced(damage):
    STATE.write_text(text := damage(VERSION_1.read_text()))
    Path("state.json.damaged").write_text("an earlier one")
    state, (report,), has_failed = opened_and_saved()
    assert (state, "state.json: is damaged" in report, has_failed) == (AlertState(), True, False)
    assert Path("state.json.damaged2").read_text() == text
    assert opened_and_saved()[1] == []


def test_a_newer_version_is_left_alone():
    STATE.write_text('{"version": 2}')
    _, (report,), has_failed = opened_and_saved()
    assert ("needs a newer trainwatch" in report, has_failed) == (True, True)
    assert STATE.read_text() == '{"version": 2}'


def test_a_file_that_another_check_keeps_holding_is_left_alone(monkeypatch):
    shutil.copy(VERSION_1, STATE)
    holder = StateFile(str(STATE), pytest.fail)
    holder.open()
    monkeypatch.setattr(state_file, "LOCK_TIMEOUT_SECONDS", 0.05)
    _, (report,), _ = opened_and_saved()
    holder.close()
    assert ("another check" in report, STATE.read_text()) == (True, VERSION_1.read_text())
