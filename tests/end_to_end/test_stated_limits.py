"""What passes a limit is never left out in silence."""

import json
import struct
from pathlib import Path

import pytest
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c

from support import jobs, logs
from support.logs import mlx_line, runs_in, trainwatch, write
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.parsers.general import assembler

HUGE = 2**53 + 1
TOO_MANY = "values of series beyond 2,000"


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("", "step {} loss 1.5\n"),
        ("", "Iter {}: Train loss 1.5, It/sec 2.0\n"),
        ("", '{{"step": {}, "loss": 1.5}}\n'),
        ("step,loss\n", "{},1.5\n"),
    ],
)
def test_steps_that_a_float_cannot_count(log, head, line):
    (run,) = runs_in(write(log, head + "".join(map(line.format, (1, 2, 3, HUGE, 10**25)))))
    assert (run.step, run.record.skipped) == (3, {"records with a step of 2^53 or more": 2})


def test_an_export_tells_what_it_lacks(log):
    done = trainwatch("export", write(log, mlx_line(10) + mlx_line(HUGE)), "--to", "csv")
    assert (done.returncode, "skipped 1 records with a step of 2^53" in done.stderr) == (0, True)


def test_too_many_series_in_a_trainers_state():
    record = {"step": 1, "loss": 2.5} | {f"m{n}": 0.5 for n in range(2100)}
    state = json.dumps({"global_step": 1, "log_history": [record]}, indent=1)
    (run,) = runs_in(write(Path("trainer_state.json"), state))
    assert (len(run.series), run.record.skipped) == (2000, {TOO_MANY: 101})


def test_a_long_table_of_stable_baselines_keeps_its_step(log):
    rows = "".join(f"|    m{n} | 0.5 |\n" for n in range(2050))
    edge, step = "-" * 30 + "\n", "| time/ |  |\n|    total_timesteps | 2048 |\n"
    (run,) = runs_in(write(log, f"{edge}| rollout/ |  |\n{rows}{step}{edge}"))
    assert (run.step, len(run.series), run.record.skipped) == (2048, 2000, {TOO_MANY: 50})


def test_a_loss_on_a_line_of_much_text(log):
    long_line = "step 41/100 | loss 1.5 | sample: " + "once upon a time " * 400 + "\n"
    (run,) = runs_in(write(log, jobs.log_text() + long_line))
    assert run.record.skipped == {"lines of text over 5,000 characters that hold a loss": 1}


def test_settings_are_all_read_and_a_long_one_is_marked():
    arguments = ", ".join(f"option_{n}={n}" for n in range(3000))
    jobs.files({"train.log": f"Namespace({arguments})\n{jobs.log_text()}"})
    jobs.files({"config.yaml": "prompt: " + "x" * 3000})
    settings = jobs.the_run().record.settings
    assert (settings["option_2999"], settings["prompt"]) == ("2999", "x" * 1999 + "…")


def test_scalars_beside_a_large_image_are_read_and_a_huge_record_is_counted():
    path, event = jobs.events(".", {}), Event(step=1)
    event.summary.value.add(tag="loss", simple_value=2.5)
    event.summary.value.add(tag="picture").image.encoded_image_string = bytes(2 << 20)
    # The checksum of a large record's data is not looked at, and is slow to work out.
    for data in (event.SerializeToString(), bytes(33 << 20)):
        length = struct.pack("<Q", len(data))
        header = length + struct.pack("<I", masked_crc32c(length))
        logs.append(path, header + data + bytes(4))
    run = jobs.the_run()
    assert (logs.points(run), run.record.skipped) == ([(1, 2.5)], {"records over 32 MiB": 1})


def test_a_history_that_is_nested_too_deeply(log):
    deep = '{"a": ' * 70 + "1" + "}" * 70
    write(log, f'[{{"epoch": 1, "loss": 2.5}}, {{"epoch": 2, "loss": 1.5, "more": {deep}}}]')
    assert "more than 64 levels" in trainwatch("summary", log).stderr


def test_a_list_of_sources_is_not_cut_short():
    write(Path("jobs"), "# a comment\n" * 100_000 + "train.log\n")
    assert "over 1 MiB" in trainwatch("summary", "@jobs").stderr


def test_scores_beside_a_log(log):
    write(log, (logs.CAPTURED / "marian.log").read_bytes())
    jobs.files({f"avg-{n}.log": "model-avg-120 27.4\n" for n in range(60)})
    write(Path("avg-huge.log"), "model-avg-120 27.4\n" * 60_000)
    (run,) = runs_in(log)
    assert len(run.series.starting_with(("valid-avg/",))) == 60
    assert run.record.skipped == {"files of scores over 1 MiB": 1}


def test_a_reading_that_is_not_done_again_has_a_doubt(monkeypatch):
    chunks = [b"loss 2.5\nloss 2.4\nloss 2.3\n", jobs.log_text().encode()]
    assert logs.ingested(chunks).diagnostics().doubts == ()
    monkeypatch.setattr(assembler, "_FREE_REREAD_BYTES", -(1 << 30))
    assert "it was not read again" in " ".join(logs.ingested(chunks).diagnostics().doubts)


def test_memory_is_of_the_rank_that_wrote_the_line():
    lines = (
        f"[rank {rank}] INFO step {step}/90 | loss 3.{step} | peak_mem 7{rank}.0GiB\n"
        for step in range(1, 9)
        for rank in range(3)
    )
    memory = logs.run_of("".join(lines)).record.memory
    assert {rank: own.peak / 2**30 for rank, own in memory.items()} == {0: 70, 1: 71, 2: 72}


def test_files_around_a_named_one_that_are_not_consulted(log):
    jobs.files({f"fold{n}/metrics.csv": jobs.table_text(seed=n + 1) for n in range(70)})
    told = " ".join(Watchlist([str(write(log, jobs.log_text()))]).search().left_out)
    assert "59 files near" in told
    assert "the farther parts of the folder" in told


def test_a_mistake_in_the_settings_is_named_for_a_folder_too():
    jobs.files({"train.log": jobs.log_text(), "trainwatch.toml": "pattern = [\n"})
    done = trainwatch("summary", ".")
    assert (done.returncode, "not valid TOML" in done.stderr) == (2, True)
