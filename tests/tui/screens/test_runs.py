from pathlib import Path

from support.demo import seven_runs
from support.logs import mlx_log, write
from support.screen import watch


def listed(user):
    return [line[2:].split()[0] for line in user.screen.splitlines()[2:9]]


async def test_seven_runs_fit_with_trouble_first_and_its_cause():
    async with watch(seven_runs()) as user:
        assert listed(user)[:2] + listed(user)[-1:] == ["crashed", "qwen-sft", "marian-en-de"]
        await user.sees("ran out of GPU memory", "1 failed  1 diverged  4 running  1 finished")
        assert "✖ failed   out of GPU memory" in user.screen.splitlines()[2]
        assert user.screen.splitlines()[1].split()[:5] == ["run", "state↓", "done", "loss", "best"]


async def test_sort_filter_and_open():
    async with watch(seven_runs()) as user:
        await user.press("s")
        await user.sees(lambda: listed(user) == sorted(listed(user)))
        await user.press("S")
        await user.sees(lambda: listed(user)[0] == "qwen-sft")
        await user.press("/", *"mistral", "enter", "enter")
        await user.sees("mistral-lora", "best checkpoint")
        await user.press("escape")
        await user.sees("filter mistral")


async def test_more_runs_than_rows_scroll():
    for number in range(60):
        write(Path(f"runs/{number:03d}.log"), mlx_log(20))
    async with watch("runs") as user:
        await user.press("pagedown", "down")
        await user.sees("22 of 60")
        await user.press("G")
        await user.sees(lambda: "059" in user.highlighted)


async def test_token_counts_show_progress_rate_and_total():
    bar = "Counting tokens in  {}.bin\n\r 50%|█████     | 500/1000 [00:01<00:01, 420.00it/s]".format
    write(Path("count.a.log"), bar("a"))
    write(Path("count.b.log"), bar("b") + "\nTotal number of tokens:  1234567890\n")
    async with watch("count.*.log") as user:
        await user.sees("50%", "420 sm/s", "1.23B tok", "finished")
