"""What each kind of job opens on."""

import re
import time
from pathlib import Path

from support import jobs, logs
from support.demo import staged
from support.logs import run_of, write
from trainwatch.core.machines.gpu_history import GpuSample
from trainwatch.core.machines.gpus import Gpu
from trainwatch.core.machines.writer import WriterUse
from trainwatch.tui.drawing.labels import short_label
from trainwatch.tui.key_metrics import key_metrics


def epochs_log(count=12):
    return "".join(
        f"Epoch {n}/20 train_loss: {3 / n:.4f} val_loss: {1 + abs(n - 5) / 9:.4f} "
        f"val_acc: {1 - 1 / (n + 1):.4f} val_instances: 929 kimg: {40 * n}\n"
        for n in range(1, count + 1)
    )


async def test_an_epoch_is_never_called_a_step(watch, log):
    for epoch in (5, 12):
        write(Path(f"epoch_{epoch}.pt"), "weights")
    async with watch(write(log, epochs_log())) as user:
        await user.sees("★ epoch 5", "epoch 12 / 20", "last epoch", " epoch ╯")
        for view in "134":
            await user.press(view)
            await user.sees(lambda: "step" not in user.screen)


def test_constants_and_counters_are_no_figures():
    run = run_of(epochs_log())
    assert {"val/instances", "train/kimg"} <= set(run.series.names)
    assert key_metrics(run) == ["val/loss", "train/loss", "val/acc"]


async def test_a_dead_job_leads_to_its_line_and_its_checkpoint(watch, tmp_path):
    async with watch(*staged(Path(), "pretrain-7b")) as user:
        await user.sees("what happened", "rank 2 on gpu018 was killed", "exitcode  : -9")
        await user.press("c")
        assert user.app.clipboard == "pretrain-7b/ckpt/step_800.pt"
        await user.press("enter")
        await user.sees(lambda: "exitcode  : -9" in user.highlighted)
        await user.press("R")
        await user.sees(lambda: user.highlighted.split()[:4] == ["▲", "2", "gpu018", "killed"])
        await user.sees("╭ memory/peak")


async def test_the_cause_in_another_file_is_one_key_away(watch):
    jobs.files({"a.out": jobs.log_text(), "a.err": jobs.ERROR})
    async with watch(".") as user:
        await user.sees("ValueError ╮", "a.err:3")
        await user.press("enter")
        await user.sees("╭ a.err", lambda: "corrupt sample" in user.highlighted)


async def test_a_long_line_gives_up_its_header_and_the_start_of_its_path(watch, log):
    frame = (
        '  File "/opt/conda/envs/train/lib/python3.11/site-packages/torch/save.py", line 8, in f\n'
    )
    error = "2026-03-01 12:00:00,123 ValueError: " + "a long complaint, " * 5 + "and its point\n"
    async with watch(write(log, jobs.log_text() + logs.TRACEBACK + frame + error)) as user:
        await user.sees('│   File "…/torch/save.py", line 8', "│ │ ValueError: a long")
        await user.sees(lambda: re.search("│ │ .*and its point", user.screen))


async def test_a_hang_counts_from_the_last_step_and_not_from_the_last_line(watch, log):
    steps = jobs.log_text(at=time.time() - 1.7e9 - 40 - 1800)
    noise = time.strftime("%F %T WARNING NCCL WARN retrying\n", time.gmtime())
    async with watch(write(log, steps + noise)) as user:
        await user.sees("◆ stalled", "last step 30m ago", "NCCL WARN retrying")


async def test_a_job_that_died_before_any_step_shows_its_log(watch, log):
    async with watch(write(log, "Loading shard 7\n" + logs.OUT_OF_MEMORY)) as user:
        await user.sees("out of GPU memory", "Loading shard 7")
        await user.sees(lambda: "OutOfMemoryError" in user.highlighted)


async def test_doubts_and_a_full_disk_stand_above_the_chart(watch, log):
    write(log, jobs.log_text(last=400, every=10, total=20))
    async with watch(log) as user:
        await user.sees("? doubt: the step")
        user.pretend(disk_warning="The disk has room for 1 more checkpoint.")
        await user.sees("The disk has room for 1 more checkpoint.")


async def test_a_gpu_that_fell_idle_looks_low(watch, log):
    gpus = [Gpu(0, 30 << 30, 80 << 30, 0), Gpu(1, 10 << 30, 20 << 30, None), Gpu(2, 3 << 30, 0, 50)]
    history = {
        gpu.number: tuple(GpuSample(5.0 * n, gpu.utilisation, gpu.used) for n in range(120))
        for gpu in gpus
    }
    history[0] = (*(one._replace(utilisation=97) for one in history[0][:60]), *history[0][60:])
    async with watch(write(log, jobs.log_text())) as user:
        user.pretend(writer=WriterUse(2**30, gpus, gpu_history=history))
        await user.sees("gpu 0 ▇▇▇▄▁▁▁   0% 30/80 GiB", "▄▄▄ 10/20 GiB", "▄▄▄  50% 3.0 GiB")
        await user.pilot.resize_terminal(200, 50)
        await user.sees("▇▁▁▁▁▁   0% ▃▃▃▃▃▃▃▃▃▃ 30/80 GiB")


def test_a_short_label_keeps_what_the_series_is():
    names = ("info/learner/default_policy/kl", "val/rewards/accuracy", "response_length/mean")
    assert [short_label(name, 16) for name in names] == [
        "kl",
        "val/rewa…ccuracy",
        "response…th/mean",
    ]
