from support.demo import llama_run
from support.screen import watch


async def test_metrics_filter_and_open_full_screen():
    async with watch(llama_run()) as user:
        await user.press("2")
        await user.sees("╭ ▸ loss")
        await user.press("/", *"gnrm", "enter", "enter")
        await user.sees("╭ grad_norm")
        await user.press("down")
        await user.sees("╭ tokens/s derived")
        await user.press("escape", "escape")
        await user.sees("1 of 17")
