import json
import time

import pytest

from support import logs
from support.logs import last_values, points, run_of
from support.reading import LOSSES, observations, random_chunks
from trainwatch.core.demo import trainers
from trainwatch.core.reports.summary import summarize

HOME_MADE = "".join(
    f"Epoch {epoch}/3\n"
    + "".join(
        f"[{n}/40] loss: {9 / (n + epoch):.4f} (1.5) top{1 + n % 8}: {n}.5 top9: 1.5\n"
        for n in range(5, 41, 5)
    )
    + f"Validation:\n  loss: {3 / epoch:.3f}\n"
    for epoch in (1, 2, 3)
)


LOGS = {
    **{path.stem: path.read_bytes() for path in sorted(logs.CAPTURED.glob("*.log"))},
    "megatron": logs.simulated(trainers.megatron(3e-4, 2, eventful=True, seed=1), 300).encode(),
    "deepspeed": logs.simulated(trainers.deepspeed(), 100).encode(),
    "lagging ranks": "".join(
        logs.mlx_line(s) for s in (1, 1, 2, 3, 2, 3, 4, 4, 9, 9, 1, 2)
    ).encode(),
    "home-made": HOME_MADE.encode(),
    "table": (
        "step  loss\n" + "".join(f"{n * 7:5}{n * n / 8:10.3f}\n" for n in range(30))
    ).encode(),
}


@pytest.mark.parametrize("name", LOGS)
def test_shapes_in_any_chunks_agree_with_the_line_by_line_reference(name):
    format, values, notes = observations([LOGS[name]], line_by_line=True)
    assert values
    for cuts in (2, 30):
        assert observations(random_chunks(LOGS[name], cuts)) == (format, values, notes)


@pytest.mark.parametrize("name", LOGS)
def test_the_run_is_the_same_in_any_chunks_and_with_previews_between(name):
    now = time.time()
    in_chunks = logs.snapshot_of(logs.ingested(random_chunks(LOGS[name], 25), previews=True))
    assert summarize(in_chunks, now) == summarize(logs.run_of(LOGS[name]), now)


@pytest.mark.parametrize(
    "line",
    [logs.mlx_line(120, 1.234), logs.megatron_line(120, 1.234), "step 120 loss 1.234 lr 3e-04\n"],
)
def test_a_half_written_line_is_never_misread(line):
    earlier = line.replace("120", "100") + line.replace("120", "110")
    whole = logs.run_of(earlier + line)
    seen_early = False
    ingest = logs.ingested([earlier.encode()])
    for length, character in enumerate(line[:-1], start=1):
        ingest.feed(character.encode(), None)
        ingest.preview(None)
        run = logs.snapshot_of(ingest)
        for name in run.series:
            assert set(logs.points(run, name)) <= set(logs.points(whole, name)), line[:length]
        seen_early |= run.series["train/loss"].steps[-1] == 120
    assert seen_early


def test_the_format_is_found_after_thousands_of_lines_of_noise():
    noise = "".join(f"loading shard {n} from cache-{n % 50:x} took 0.{n}s\n" for n in range(2500))
    run = logs.run_of("  seq_length ........ 1024\n" + noise + logs.megatron_line(10))
    assert (run.reading.format.name, run.size("seq_length")) == ("megatron", 1024)


def test_a_chosen_format_is_not_overruled():
    run = logs.run_of(logs.mlx_log(), format="generic")
    assert (run.reading.format.name, len(run.series["train/loss"])) == ("generic", 10)


def test_a_script_that_counts_its_tokens_and_then_trains():
    run = logs.run_of("Counting tokens in data.bin\nstep 1 loss 2.5\nstep 2 loss 2.25\n")
    assert (run.reading.format.name, logs.points(run)) == ("generic", [(1, 2.5), (2, 2.25)])


def test_a_trainers_state_is_recognised_by_its_start():
    history = [{"loss": loss, "step": step} for step, loss in LOSSES] + [
        {"eval_loss": 1.4, "step": 30}
    ]
    history.append({"train_runtime": 9.0, "train_loss": 1.8, "step": 30})
    run = run_of(
        json.dumps(
            {"epoch": 1.0, "global_step": 30, "log_history": history, "max_steps": 90}, indent=2
        )
    )
    assert (points(run), last_values(run)["val/loss"], run.total_steps) == (LOSSES, 1.4, 90)


def test_a_trainers_state_reads_the_same_minified_and_in_any_order():
    history = [{"loss": loss, "step": step} for step, loss in LOSSES]
    text = json.dumps({"log_history": history, "global_step": 30}, separators=(",", ":"))
    assert points(run_of(text)) == LOSSES
