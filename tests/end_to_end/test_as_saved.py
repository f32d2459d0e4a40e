"""Files that were saved or typed in another way read like the clean ones, or name their fault."""

import json
import re
from pathlib import Path

from support import jobs, logs
from support.logs import points, run_of, runs_in, trainwatch, write


def test_a_setting_with_stray_spaces_or_separate_accents():
    jobs.files({"train.log": jobs.log_text(), "config.json": json.dumps({"name": " cafe\u0301 "})})
    assert jobs.the_run().record.settings["name"] == "café"


def test_a_cell_in_full_width_digits():
    assert points(run_of("step,loss\n1,2.5\n2,２．２５\n")) == [(1, 2.5), (2, 2.25)]


def test_a_trainers_state_with_numbers_as_text():
    run = run_of(re.sub(r": ([\d.]+)", r': "\1"', jobs.state_text(20)))
    assert (run.step, run.total_steps) == (20, 100)
    assert points(run) == [*jobs.curve(10, 20, every=10).items()]


def test_a_history_with_a_stray_comma_names_the_line():
    history = write(Path("history.json"), '{\n "loss": [2.5, 2.25],\n "acc": [0.5, 0.6],\n}\n')
    assert "not valid JSON at line" in trainwatch("summary", history).stderr


def test_scores_beside_a_log_with_their_extension_in_capitals(log):
    write(Path("avg-5.LOG"), "model-avg-120 27.4\n")
    (run,) = runs_in(write(log, (logs.CAPTURED / "marian.log").read_bytes()))
    assert points(run, "valid-avg/avg-5_bleu") == [(120, 27.4)]
