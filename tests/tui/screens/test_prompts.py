from support.demo import llama_run
from support.screen import watch


async def test_editing_keys_keep_their_order_among_letters_that_come_at_once():
    async with watch(llama_run()) as user:
        await user.press(
            "g", *"99", "ctrl+u", *"407", "backspace", *"00", "home", "right", "delete"
        )
        await user.press("1", "enter")
        await user.sees("╭ step 4,100")
