import time
from pathlib import Path

import pytest

from support import jobs, logs
from support.demo import epochs_log, llama_run, staged
from support.logs import append, mlx_line, mlx_log, write
from support.screen import watch


async def test_an_epoch_is_never_called_a_step(log):
    for epoch in (5, 12):
        write(Path(f"epoch_{epoch}.pt"), "weights")
    async with watch(write(log, epochs_log())) as user:
        await user.sees("★ epoch 5", "epoch 12 / 20", "last epoch", " epoch ╯")
        for view in "134":
            await user.press(view)
            await user.sees(lambda: "step" not in user.screen)


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_the_first_screen_answers_the_four_questions(size):
    async with watch(llama_run(), size=size) as user:
        await user.sees("● running", "step 12,404 / 20,000", "ETA 1h", "train 2.", "val 2.487")
        await user.sees(
            "tokens/s", "lr", "★ step 11,000", "on disk", "iter_0011000", "no better in 1"
        )
        await user.sees("0 ▲", "61.0", "spike", "restart")
        assert user.screen.count("★") >= 2


async def test_a_log_that_appears_and_grows(log):
    async with watch(log) as user:
        await user.sees("no such file", "Waiting for it")
        write(log, "")
        await user.sees("empty so far")
        append(log, "hello\n")
        await user.sees("No metrics in this log yet")
        append(log, mlx_log(20) + mlx_line(30, 1.234)[:-1])
        await user.sees("step 30 / 1,000", "1.234")


async def test_a_dead_job_leads_to_its_line_and_its_checkpoint():
    async with watch(*staged(Path(), "pretrain-7b")) as user:
        await user.sees("what happened", "rank 2 on gpu018 was killed", "exitcode  : -9")
        await user.press("c")
        assert user.app.clipboard == "pretrain-7b/ckpt/step_800.pt"
        await user.press("enter")
        await user.sees(lambda: "exitcode  : -9" in user.highlighted)
        await user.press("R")
        await user.sees(lambda: user.highlighted.split()[:4] == ["▲", "2", "gpu018", "killed"])
        await user.sees("╭ memory/peak")


async def test_a_job_that_died_before_any_step_shows_its_log(log):
    async with watch(write(log, "Loading shard 7\n" + logs.OUT_OF_MEMORY)) as user:
        await user.sees("out of GPU memory", "Loading shard 7")
        await user.sees(lambda: "OutOfMemoryError" in user.highlighted)


async def test_a_hang_counts_from_the_last_step_and_not_from_the_last_line(log):
    now = int(time.time())
    steps = jobs.log_text(at=now - 1.7e9 - 40 - 1800)
    noise = time.strftime("%F %T WARNING NCCL WARN retrying\n", time.gmtime(now))
    async with watch(write(log, steps + noise), now=now + 1) as user:
        await user.sees("◆ stalled", "last step 30m ago", "NCCL WARN retrying")


async def test_doubts_and_a_full_disk_stand_above_the_chart(log):
    write(log, jobs.log_text(last=400, every=10, total=20))
    async with watch(log) as user:
        await user.sees("? doubt: the step")
        user.pretend(disk_warning="The disk has room for 1 more checkpoint.")
        await user.sees("The disk has room for 1 more checkpoint.")
