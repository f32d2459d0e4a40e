from support.demo import llama_run
from support.screen import watch


async def test_the_small_charts_follow_a_zoom():
    async with watch(llama_run(), size=(200, 50)) as user:
        await user.sees("15k")
        await user.press("g", *"4000", "enter", "+", "+", "+")
        await user.sees("zoomed", lambda: "15k" not in user.screen)
