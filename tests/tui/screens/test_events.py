from support.demo import llama_run
from support.screen import watch


async def test_events_lead_to_the_chart_and_the_log():
    async with watch(llama_run()) as user:
        await user.press("3", "/", *"restart", "enter")
        await user.sees("400 steps and 14m", "into progress")
        await user.press("o")
        await user.sees(lambda: "iteration 6004/" in user.highlighted)
        await user.press("escape", "enter")
        await user.sees("╭ step 6,004")
