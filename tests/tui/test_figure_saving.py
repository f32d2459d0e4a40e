import sys
from pathlib import Path

from support.demo import optimiser_sweep
from support.logs import mlx_log, write
from support.screen import watch


async def test_the_figure_is_the_chart_on_screen_and_replaces_no_file():
    async with watch(optimiser_sweep()) as user:
        await user.sees("wins")
        await user.press("F", *"groups.svg", "enter")
        await user.sees("Saved groups.svg")
        assert "lr=0.01 optim=adam (n=2)" in Path("groups.svg").read_text()
        await user.press("1", "+", "+")
        await user.press("F", *"groups.svg", "enter")
        await user.sees("groups.svg is there already")
        await user.press("F", *"end.svg", "enter")
        await user.sees("Saved end.svg")
        assert [f">{text}<" in Path("end.svg").read_text() for text in ("train/loss", 40, 20)] == [
            True,
            True,
            False,
        ]


async def test_without_matplotlib_the_key_gives_the_command(log, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    async with watch(write(log, mlx_log())) as user:
        await user.press("F")
        await user.sees("pipx inject")
