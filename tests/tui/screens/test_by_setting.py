from pathlib import Path

from support.demo import optimiser_sweep
from support.screen import watch


async def test_the_score_against_a_setting_and_its_figure():
    async with watch(optimiser_sweep()) as user:
        await user.sees("wins")
        await user.press("/", *"optim=adam", "enter", "v", *"lr", "enter")
        await user.sees("lr=0.01 wins", " lr ╯", "log x", "★ best")
        rows = user.screen.splitlines()
        star = next(row.index("★") for row in rows if "★" in row)
        ticks = next(row for row in rows if "0.001 " in row and "│" in row)
        assert ticks[star - 2 : star + 2] == "0.01"
        await user.press("F", *"lr.svg", "enter")
        await user.sees("Saved lr.svg")
        assert "best val/acc" in Path("lr.svg").read_text()
        await user.press("down")
        await user.sees(" optim ╯", "adam")
