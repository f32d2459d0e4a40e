import json
from pathlib import Path

from support.demo import staged
from support.logs import mlx_log, trainwatch, write
from support.screen import watch

SETTINGS = Path("trainwatch.toml")


def summary(log):
    (run,) = json.loads(trainwatch("summary", "--json", log).stdout)
    return run


async def test_choices_are_saved_and_open_the_next_time():
    (log,) = staged(Path(), "math-grpo")
    write(SETTINGS, "# Ask before you change this.\nversion = 1  # the first\n")
    async with watch(".") as user:
        await user.press("/", *"entrpy", "enter", "a", *"kl", "enter")
        await user.sees("╭ entropy, kl")
        await user.press("*", *"reward_std", "enter", "A", *"epoch", "enter")
        await user.sees("reward_std 0.", " epoch ╯")
        await user.press("w")
        await user.sees("Saved chart, pinned, x to", "trainwatch.toml")
    assert SETTINGS.read_text().startswith(
        "# Ask before you change this.\nversion = 1  # the first\n"
    )
    async with watch(log) as user:
        await user.sees("╭ entropy, kl", "reward_std 0.", " epoch ╯")


async def test_the_objective_and_its_direction_reach_other_commands():
    (log,) = staged(Path(), "bert-lr1e-4-seed1")
    async with watch(log) as user:
        await user.press("M", *"eval_loss", "enter", *"higher", "enter")
        await user.sees("★ step 100 ", "higher is better")
        await user.press("w")
        await user.sees("Saved metric, direction")
    objective = summary(log)["objective"]
    assert (objective["metric"], objective["direction"]) == ("val/loss", "max")


async def test_any_rising_series_is_an_axis_in_the_comparison():
    for name, rate in (("a.log", 3), ("b.log", 7)):
        lines = (f"step={n} loss={9 / n:.3f} games={rate * n * n}\n" for n in range(1, 21))
        write(Path(name), "".join(lines))
    async with watch("a.log", "b.log") as user:
        await user.press("8", "A", *"games", "enter", "p")
        await user.sees("games ╯", "2.8k", "- 0.450 at 1.2k")


async def test_undo_goes_back_to_the_usual_screen(log):
    async with watch(write(log, mlx_log())) as user:
        await user.press("/", *"tokens_per_s", "enter")
        await user.sees("╭ tokens/s")
        await user.press("e", *"undo", "enter", "w")
        await user.sees("╭ loss", "nothing to save")
    assert not SETTINGS.exists()


async def test_a_file_with_a_mistake_is_left_as_it_is(log):
    async with watch(write(log, mlx_log())) as user:
        write(SETTINGS, "version = 2\n")
        await user.press("x", "w")
        await user.sees("Nothing was saved.", "Upgrade")
    assert SETTINGS.read_text() == "version = 2\n"
