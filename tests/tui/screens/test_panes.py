from pathlib import Path

from support import logs
from support.logs import mlx_log, write
from support.screen import watch


async def test_two_runs_open_side_by_side():
    async with watch(write(Path("a.log"), mlx_log(50)), write(Path("b.log"), mlx_log(70))) as user:
        await user.sees(
            lambda: any("step 50" in row and "step 70" in row for row in user.screen.splitlines())
        )
        await user.press("down", "enter")
        await user.sees(" b  ● running")


async def test_timings_are_scatters_with_a_table():
    row = "\n{}-15-1700000000000," + "".join(
        f"{1700000000040 + n * (10 + n // 9)}," for n in range(60)
    )
    log = write(Path("All_15M_timelog.csv"), row.format("gcc"))
    async with watch(log) as user:
        await user.sees("gcc-15-1700000000000", "p95 ms")
        logs.append(log, row.format("clang"))
        await user.sees("╭ clang-15-", "clang     15")
        assert any(
            "bold" in style and "⠀" < text[:1] <= "⣿"
            for pane in user.app.screen.query("Pane")
            for row in pane.rows
            for text, style in row
        )
