from support import jobs, logs
from support.demo import llama_run
from support.logs import append, mlx_line, mlx_log, write
from support.screen import watch


async def test_only_the_unusual_hides_what_comes_with_every_step(log):
    steps = (mlx_line(n) + f"timers (ms): {n}\nWarning: slow disk\n" for n in range(10, 99))
    async with watch(write(log, "".join(steps) + "lost a worker\n")) as user:
        await user.press("5")
        await user.sees("timers")
        await user.press("u")
        await user.sees(lambda: "timers" not in user.screen, "slow disk", "lost a worker")


async def test_from_the_curve_to_the_log_and_back():
    async with watch(llama_run()) as user:
        await user.press("n", "enter")
        await user.sees("line 1,071", lambda: "iteration 4212/" in user.highlighted)
        await user.press("down", "down")
        await user.sees(lambda: "iteration 4220/" in user.highlighted)
        await user.press("enter")
        await user.sees("╭ step 4,220")


async def test_the_log_follows_searches_and_hides_metric_lines(log):
    write(log, mlx_log(500) + "a rare Warning\n" + "".join(map(mlx_line, range(510, 1000, 10))))
    async with watch(log) as user:
        await user.press("5")
        await user.sees("following", "Iter 990")
        append(log, mlx_line(995))
        await user.sees("Iter 995")
        await user.press("/", *"RARE", "enter")
        await user.sees(lambda: "a rare Warning" in user.highlighted)
        await user.press("u")
        await user.sees("Starting training", lambda: "Train loss" not in user.screen)
        await user.press("n")
        await user.sees("No later line has RARE")


async def test_the_log_collapses_redraws():
    async with watch(logs.CAPTURED / "huggingface-buffered.log") as user:
        await user.press("5", "g")
        await user.sees("'loss': '3.394'")
        assert " 3/200" not in user.screen
        await user.press("r")
        await user.sees(" 3/200")


async def test_the_log_view_shows_each_of_a_runs_files():
    jobs.files({"a.out": jobs.log_text(), "a.err": jobs.ERROR, "config.yaml": "optim: {lr: 0.125}"})
    async with watch(".") as user:
        await user.press("5")
        await user.sees("a.err  2 of 2", "ValueError: corrupt sample")
        await user.press("o")
        await user.sees("a.out  1 of 2", "step 40/100")
        await user.press("3", "o")
        await user.sees("a.err  2 of 2", "line 3")
        await user.press("6")
        await user.sees("optim.lr", "0.125")
