from support.demo import seven_runs
from support.screen import watch
from support.sweeps import rising, trial


async def test_the_comparison_draws_bands_until_runs_are_asked_for():
    for name, top in (("a_seed1", 0.9), ("a_seed2", 0.5), ("b_seed1", 0.2), ("b_seed2", 0.3)):
        trial(name, rising(top))
    async with watch(".") as user:
        await user.press("8", "/", *"acc", "enter")
        await user.sees("░░░░", "▸A a", "0.700 ± 0.283")
        await user.press("g", *"20", "enter", "]")
        await user.sees("0.350 ± 0.141", "▸B b")
        await user.press("u")
        await user.sees("a_seed2", lambda: "░" not in user.screen)
        await user.press("u", "p")
        await user.sees("gap to")


async def test_comparing_with_a_baseline_at_equal_tokens():
    async with watch(seven_runs()) as user:
        await user.press("/", *"llama", "enter", "a", "g", "p", "8", "x")
        await user.sees(" tokens ╯", "baseline", "+0.2", "at 1.8", "lr", "0.0003", "0.0001")
        assert "num_layers" not in user.screen
        await user.press("left", "H", "H", "H", "H", "H", "H")
        await user.sees("cursor at 1.")
        await user.press("9")
        await user.sees("llama-1b-low-lr", "loss 2.")


async def test_a_run_that_lacks_the_axis_or_the_metric_is_named():
    async with watch(seven_runs(), size=(120, 40)) as user:
        await user.press("8", "x")
        await user.sees(
            lambda: any(
                "qwen-sft" in row and "no tokens" in row for row in user.screen.splitlines()
            )
        )
        await user.press("0", "/", *"chrf", "enter")
        await user.sees("╭ val/chrf", "no val/chrf")
