from support.demo import seven_runs
from support.screen import watch


async def test_a_run_that_lacks_the_chosen_axis_opens_by_step():
    async with watch(seven_runs()) as user:
        await user.press("8", "x", "7", "/", *"qwen", "enter", "enter")
        await user.sees(" step ╯")
        assert "has no" not in user.screen
