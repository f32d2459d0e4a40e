from support.demo import llama_run
from support.screen import watch


async def test_resizing_down_to_a_notice():
    async with watch(llama_run()) as user:
        await user.resize(30, 8)
        await user.sees("Too small")
        await user.resize(60, 16)
        await user.sees("● running", "★ val/loss")
