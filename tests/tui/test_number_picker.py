import json
from pathlib import Path

from support.logs import trainwatch, write
from support.screen import watch


def gan_log(count=30):
    return "".join(f"#{10 * n} G {40 - n}.5 D 0.{100 + n * n}\n" for n in range(1, count + 1))


def summary(log):
    (run,) = json.loads(trainwatch("summary", "--json", log).stdout)
    return run


async def test_a_misread_log_is_mended_without_writing_a_pattern():
    log = write(Path("gan-1.log"), gan_log())
    async with watch(log) as user:
        for choice in (["down", "enter", *"loss"], ["enter", *"step"]):
            await user.press("5")
            await user.sees(lambda: "#300 G" in user.highlighted)
            await user.press("p", *choice, "enter")
            await user.sees("╭ loss", "10.50")
        await user.sees("step 300")
        await user.press("5")
        await user.sees(lambda: "#300 G" in user.highlighted)
        await user.press("p", "down", "down", "enter", "enter")
        await user.sees("╭ d ", "0.100")
        await user.press("w")
        await user.sees("Saved")
    sibling = write(Path("gan-2.log"), gan_log(12))
    assert summary(sibling)["series"]["train/loss"]["last"] == [120, 28.5]
