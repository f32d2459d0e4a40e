import csv
import io
import json
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from support import jobs, logs
from support.logs import append, eventually, megatron_line, mlx_line, mlx_log, trainwatch, write
from support.terminal import TRAINWATCH


def scalars(folder):
    """As TensorBoard itself reads them."""
    reader = EventAccumulator(str(folder), {"scalars": 0}).Reload()
    return {tag: reader.Scalars(tag) for tag in reader.Tags()["scalars"]}


def written_steps(folder):
    """Every loss in the files, before TensorBoard drops any that is doubled."""
    events = (
        e
        for f in sorted(Path(folder).glob("events*"))
        for e in LegacyEventFileLoader(str(f)).Load()
    )
    return [
        event.step for event in events for value in event.summary.value if value.tag == "train/loss"
    ]


@contextmanager
def bridge(*arguments, **options):
    with subprocess.Popen(
        [TRAINWATCH, "export", "--follow", *map(str, arguments)], **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_csv_keeps_a_validation_without_a_training_line(log):
    write(
        log,
        "Iter 1: Val loss 2.500, Val took 1.0s\n" + mlx_line(10, 1.25) + mlx_line(20, float("nan")),
    )
    rows = list(csv.DictReader(io.StringIO(trainwatch("export", log, "--to", "csv").stdout)))
    assert [(row["step"], row["train/loss"], row["val/loss"]) for row in rows] == [
        ("1", "", "2.5"),
        ("10", "1.25", ""),
        ("20", "nan", ""),
    ]
    assert "run" not in rows[0]


def test_several_runs_get_a_column_and_text_stays_text():
    write(Path("=cmd|calc.log"), mlx_line(10))
    write(Path("b.log"), "".join(f'{{"step": {n}, "loss": 1.{n}, "=a/b": 2.5}}\n' for n in (1, 2)))
    header, first, *_ = csv.reader(
        io.StringIO(trainwatch("export", "=cmd|calc.log", "b.log", "--to", "csv").stdout)
    )
    assert (header[:2], first[0], "'=a/b" in header) == (["run", "step"], "'=cmd|calc", True)
    record = json.loads(
        trainwatch("export", "=cmd|calc.log", "b.log", "--to", "jsonl").stdout.splitlines()[-1]
    )
    assert record == {"run": "b", "step": 2, "train/loss": 1.2, "=a/b": 2.5}


def test_a_source_is_never_overwritten_and_a_failure_leaves_the_old_file(log):
    write(log, mlx_log())
    Path("link.csv").symlink_to(log)
    done = trainwatch("export", log, "--to", "csv", "-o", "link.csv")
    assert (done.returncode, log.read_text()) == (2, mlx_log())
    write(Path("out.csv"), "old")
    limited = subprocess.run(
        f"trap '' XFSZ; ulimit -f 0; {TRAINWATCH} export train.log --to csv -o out.csv",
        shell=True,
        capture_output=True,
    )
    assert (limited.returncode, Path("out.csv").read_text(), list(Path().glob(".train*"))) == (
        2,
        "old",
        [],
    )


def test_modellink_files_for_megatron(log):
    memory = (
        "[Rank {}] (after 10 iterations) memory (MB) | allocated: {} | max allocated: 9.0".format
    )
    write(
        log,
        "using world size: 8, x\n  global_batch_size ..... 32\n  seq_length ..... 1024\n"
        + megatron_line(10, None, ms=2152.2)
        + memory(3, 21633.0859375) + memory(0, 4.5) + "\n"
        + megatron_line(20, 7.365868) * 2,
    )  # fmt: skip
    trainwatch("export", log, "--to", "modellink", "-o", "out/a")
    assert (
        Path("out/a_loss.tsv").read_text()
        == "step\tloss\titer_time\n10\tinf\t2152.2\n" + "20\t7.365868\t900.0\n" * 2
    )
    assert Path("out/a_memory.tsv").read_text() == "rank_id\tmemory\n0\t4.5\n3\t21633.0859375\n"
    assert json.loads(Path("out/a_parameters.json").read_text()) == {
        "global_batch_size": 32,
        "seq_length": 1024,
        "world_size": 8,
    }


def test_modellink_files_for_deepspeed(log):
    write(
        log,
        '"train_batch_size": 256,\nsteps: 10 loss: 2.2985 iter time (s): 0.400 samples/sec: '
        "639.687\n",
    )
    trainwatch("export", log, "--to", "modellink", "-o", "a")
    assert Path("a_loss.tsv").read_text().splitlines()[1] == "10\t2.2985\t0.4"
    assert json.loads(Path("a_parameters.json").read_text()) == {
        "train_batch_size": 256,
        "seq-length": 0,
    }


def test_tensorboard_has_a_folder_a_run_and_active_time():
    write(
        Path("a.log"), "".join(megatron_line(n, at=at) for n, at in enumerate((0, 10, 20, 9000), 1))
    )
    trainwatch(
        "export", "a.log", write(Path("b.log"), mlx_log()), "--to", "tensorboard", "-o", "tb"
    )
    assert [point.wall_time - 1_700_000_000 for point in scalars("tb/a")["train/loss"]] == [
        0,
        10,
        20,
        30,
    ]
    assert len(scalars("tb/b")["train/loss"]) == 10


def test_tensorboard_keeps_marians_tags(log):
    shutil.copy(logs.CAPTURED / "marian.log", log)
    append(
        log,
        "[2026-12-25 05:00:00] Ep. 8 : Up. 320 : Sen. 600 : Cost 0.5 : Time 0.1s : 9.0 words/s : "
        "L.r. 1.0e-04\n",
    )
    write(Path("avg-5.log"), "model-avg-120 27.4\nmodel-avg-240 28.0\n")
    trainwatch("export", log, "--to", "tensorboard", "-o", "tb")
    tags = scalars("tb")
    last = {tag: points[-1].value for tag, points in tags.items()}
    expected = {
        "cost": 0.5,
        "epoch": 8,
        "sentences": 600,
        "sentences-diff": 56,
        "time[sec]": 0.1,
        "speed[words per sec]": 9,
        "learning_rate": 1e-4,
        "gpus": 1,
    }
    assert {tag: last[f"train/{tag}"] for tag in expected} == pytest.approx(expected)
    assert [point.value for point in tags["valid/bleu_stalled"]][-2:] == [0, 1]
    assert [point.step for point in tags["valid-avg/avg-5_bleu"]] == [120, 240]
    clock = tags["train/wall-clock"][-1]
    assert (clock.wall_time, clock.value) == (1798174800, pytest.approx(1798174800))
    assert "valid-avg/avg-5_bleu" in trainwatch("summary", log).stdout


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_bridge_that_is_stopped_and_run_again_neither_loses_nor_doubles(log, how):
    write(log, mlx_log(30) + mlx_line(40)[:50])
    with bridge(log, "--to", "tensorboard", "-o", "tb") as first:
        eventually(lambda: written_steps("tb") == [10, 20, 30])
        append(log, mlx_line(40)[50:] + mlx_line(50))
        eventually(lambda: written_steps("tb") == [10, 20, 30, 40, 50])
        assert (
            "another trainwatch"
            in trainwatch("export", log, "--to", "tensorboard", "-o", "tb").stderr
        )
        first.send_signal(how)
        first.wait()
    (events,) = Path("tb").glob("events*")
    events.write_bytes(events.read_bytes()[:-9])  # as if it had died in mid-write
    append(log, mlx_line(60))
    with bridge(log, "--to", "tensorboard", "-o", "tb"):
        eventually(lambda: written_steps("tb") == [10, 20, 30, 40, 50, 60])


def test_a_restart_replaces_the_abandoned_steps_in_tensorboard(log):
    write(log, megatron_line(10) + megatron_line(20) + megatron_line(30))
    for more in ("", megatron_line(20, 4.0), ""):
        append(log, more)
        trainwatch("export", log, "--to", "tensorboard", "-o", "tb")
    assert [(point.step, point.value) for point in scalars("tb")["train/loss"]] == [
        (10, 5),
        (20, 4),
    ]
    assert written_steps("tb") == [10, 20, 30, 20]


def test_a_bridge_follows_a_list_and_runs_keep_their_folders():
    write(Path("a/x/train.log"), mlx_log(10))
    listed = write(Path("jobs"), "a/x\nb/x/train.log\n")
    with bridge(
        "@jobs", "--to", "tensorboard", "-o", "tb", stderr=subprocess.PIPE, text=True
    ) as process:
        assert "Waiting for it" in process.stderr.readline()
        write(Path("b/x/train.log"), mlx_log(20))
        eventually(lambda: (written_steps("tb/a"), written_steps("tb/b")) == ([10], [10, 20]))
        write(listed, "a/x\n")
        eventually(
            lambda: append("a/x/train.log", mlx_line(20)) or written_steps("tb/a") == [10, 20]
        )
    assert json.loads(Path("tb/trainwatch-export.json").read_text())["version"] == 1


def test_json_lines_stream_to_stdout(log):
    write(log, mlx_log(10))
    with bridge(log, "--to", "jsonl", stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["step"] == 10
        append(log, mlx_line(20))
        assert json.loads(process.stdout.readline())["step"] == 20


@contextmanager
def exporting_two_runs(arguments):
    """With --separate, any further file that is read shows as a run of its own."""
    jobs.files({f"{name}/train.log": jobs.log_text(seed=name) for name in ("a", "b")})
    line = f"exec {TRAINWATCH} export --follow --separate {arguments}"
    with subprocess.Popen(["bash", "-c", line]) as process:
        try:
            yield
        finally:
            process.kill()


def add_runs_and_wait(has_shown):
    """By the second, a search that saw the export's own output has had time to take effect."""
    eventually(lambda: has_shown("a"))
    for name in ("c", "d"):
        write(Path(name, "train.log"), jobs.log_text(seed=name))
        eventually(partial(has_shown, name))


def test_a_tensorboard_export_does_not_read_itself():
    with exporting_two_runs("'*' --to tensorboard -o tb"):
        add_runs_and_wait(lambda name: written_steps(f"tb/{name}"))
    assert {path.name for path in Path("tb").iterdir() if path.is_dir()} == set("abcd")


def test_a_stream_does_not_read_the_copy_that_tee_keeps():
    def names():
        text = Path("out.jsonl").read_text() if Path("out.jsonl").exists() else ""
        return Counter(json.loads(line)["run"] for line in text.split("\n")[:-1])

    with exporting_two_runs(". --to jsonl > >(tee out.jsonl >/dev/null)"):
        add_runs_and_wait(lambda name: names()[name] >= 40)
    assert names() == dict.fromkeys("abcd", 40)


def test_the_draft_of_a_killed_export_is_removed_by_the_next_and_a_live_one_is_not(log):
    script = (
        "from trainwatch.core.sources.atomic import replacing\n"
        "with replacing('slow.csv') as file:\n"
        "    print(file.name, flush=True)\n"
        "    file.write(input())\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    killed, live = (subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(2))
    with killed, live:
        drafts = [Path(writer.stdout.readline().strip()) for writer in (killed, live)]
        killed.kill()
        killed.wait()
        trainwatch("export", write(log, mlx_log()), "--to", "csv", "-o", "out.csv")
        assert [draft.exists() for draft in drafts] == [False, True]
        live.communicate("whole\n")
    assert Path("slow.csv").read_text() == "whole"


def test_a_young_log_that_was_held_back_is_sent_when_its_input_ends():
    done = trainwatch("export", "-", "--to", "jsonl", "--follow", input=jobs.log_text(1, 2))
    assert [json.loads(line)["step"] for line in done.stdout.splitlines()] == [1, 2]


def test_and_when_the_export_is_stopped():
    jobs.files({"old.log": mlx_log(10), "young.log": jobs.log_text(1, 2)})
    jobs.age("young.log", -60)
    pipes = {"stdout": subprocess.PIPE, "text": True}
    with bridge("old.log", "young.log", "--to", "jsonl", **pipes) as process:
        first = process.stdout.readline()
        time.sleep(0.5)  # a signal in the middle of a write ends the export there
        process.terminate()
        rows = map(json.loads, [first, *process.stdout])
        assert [(row["run"], row["step"]) for row in rows] == [
            ("old", 10),
            ("young", 1),
            ("young", 2),
        ]
