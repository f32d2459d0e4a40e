from support.demo import llama_run
from support.screen import watch


async def test_settings_with_a_filter():
    async with watch(llama_run()) as user:
        await user.press("6", "/", *"seq")
        await user.sees("seq_length", "1 of 1")
