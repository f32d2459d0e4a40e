import asyncio
import math
import os
import random
from pathlib import Path
from unittest.mock import patch

import pytest

from support import logs
from support.demo import SWEEP, TRAINERS, llama_run, staged
from support.logs import append, mlx_line, mlx_log, write
from support.screen import watch
from trainwatch.core.alerts.alerter import Alerter
from trainwatch.tui.keys import GROUPS


async def test_help_palette_theme_and_picture():
    async with watch(llama_run()) as user:
        await user.press("?")
        await user.sees("Cursor one point back")
        await user.press("escape", "t", "P")
        await user.sees("saved trainwatch-")
        assert 'fill="#fafafa"' in next(Path().glob("*.svg")).read_text()
        await user.press(":", *"view settings")
        commands = user.app.screen.query_one("CommandList")
        await user.sees(lambda: commands.option_count == 1 and commands.highlighted == 0)
        await user.sees("View: settings")
        await user.press("enter")
        await user.sees("╭ settings")


async def test_only_new_trouble_alerts(log):
    write(log, mlx_log(50) + mlx_line(60, math.nan))
    async with watch(
        log, alerter=Alerter('echo "$TRAINWATCH_KIND $TRAINWATCH_CAUSE" >> alerts')
    ) as user:
        await user.sees("diverged")
        assert not user.toasts
        append(log, logs.OUT_OF_MEMORY)
        os.utime(log, (user.app.state.now - 30,) * 2)  # an ending alerts once its log is quiet
        await user.sees(
            "failed",
            lambda: user.toasts,
            lambda: os.path.exists("alerts") and os.path.getsize("alerts"),
        )
        assert (len(user.toasts), Path("alerts").read_text()) == (
            1,
            "error out-of-memory\n",
        )


async def test_text_from_a_log_stays_text_in_every_view():
    nasty = "[/data/ckpt] [bold]x[@click=app.quit] \x1b]0;title\x07\x1bc\x9b31m"
    text = f"  name ..... {nasty}\n" + logs.megatron_line(10).replace("grad norm", "a[/b]\x1b[2J")
    log = write(Path(f"{nasty.replace('/', '')}.log"), text)
    async with watch(log, size=(160, 30)) as user:
        append(log, logs.TRACEBACK + f"MemoryError: {nasty}\n")
        os.utime(log, (user.app.state.now - 30,) * 2)
        await user.sees("[/data/ckpt] [bold]x", lambda: user.toasts)
        for view in "123456":
            await user.press(view)
            assert user.screen.replace("\n", "").isprintable()
        await user.sees("[/data/ckpt] [bold]x[@click=app.quit]")


@pytest.mark.parametrize(
    ("seed", "size"), [(0, (80, 24)), (1, (40, 12)), (2, (131, 37)), (3, (52, 21))]
)
async def test_any_keys_at_any_size_break_nothing(tmp_path, seed, size):
    odd = write(
        Path("odd.log"),
        "".join(
            f"step {n} loss {v}\n" for n, v in enumerate(("1e308", "nan", "-1e308", "0", "inf"))
        ),
    )
    sources = [
        *staged(tmp_path, *TRAINERS[::2]),
        odd,
        write(Path("one.log"), mlx_log(10)),
        "missing.log",
    ]
    sources = staged(tmp_path, *SWEEP) if seed == 3 else sources
    keys = [
        key.keys[0]
        for group in GROUPS.values()
        for key in group
        if key.action not in ("app.quit", "app.command_palette", "app.picture", "figure")
    ]
    rng = random.Random(seed)
    async with watch(*sources, size=size, ascii_only=seed == 1) as user:
        for key in rng.choices([*keys, *"123456789BB" * 2, *["enter", "]"] * 4], k=80):
            await user.press(key)
            await user.sees(lambda: seed != 1 or user.screen.isascii())


async def test_requests_that_come_while_the_loop_is_blocked_do_not_pile_up(log):
    """The loop is blocked for as long as the terminal does not read its output."""
    async with watch(write(log, mlx_log())) as user:
        loop = asyncio.get_running_loop()
        with patch.object(loop, "call_soon_threadsafe", wraps=loop.call_soon_threadsafe) as queued:
            for _ in range(1000):
                user.app.request_update()
                user.app.request_redraw()
        assert queued.call_count <= 2
        append(log, mlx_line(110))
        await user.sees("step 110")


async def test_a_change_made_while_painting_is_suspended_is_painted_afterwards(log):
    """Textual suspends painting while it builds a footer, even that of a view that has closed."""
    async with watch(write(log, mlx_log())) as user:
        await user.sees("└┬")
        view = user.app.view
        with user.app.batch_update():
            user.app.show_status("a late message")
            for receiver in (view.query_one("StatusMessage"), view) * 3:
                receiver.call_later((handled := asyncio.Event()).set)
                await handled.wait()
        await user.sees("a late message")
