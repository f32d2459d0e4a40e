from support.demo import llama_run
from support.logs import append, mlx_line, mlx_log, write
from support.screen import watch


async def test_the_cursor_reads_out_exact_values_and_jumps():
    async with watch(llama_run()) as user:
        await user.press("left", "left")
        await user.sees("╭ step 12,400", "grad_norm")
        await user.press("H")
        await user.sees("╭ step 11,6")
        await user.press("b")
        await user.sees("╭ step 11,000", "2.466442")
        await user.press("g", *"4.1k", "enter")
        await user.sees("╭ step 4,100")
        await user.press("n")
        await user.sees("╭ step 4,212", "spike at 4,212")
        await user.press("escape")
        await user.sees("best checkpoint")


async def test_zoom_pan_follow_and_reset(log):
    write(log, mlx_log(1000, total=5000))
    async with watch(log, size=(120, 30)) as user:
        await user.press("+", "+")
        assert user.app.state.viewport.window == (750, 1000)
        await user.press("<")
        await user.sees("zoomed")
        assert user.app.state.viewport.window == (687.5, 937.5)
        await user.press("f")
        append(log, mlx_line(1500))
        await user.sees("following", "1,400")
        await user.press("y", "X", "s", "s")
        await user.sees("smoothing: 0.6", "log y", "log x")
        await user.press("x")
        await user.sees(" tokens ╯")
        await user.press("0")
        await user.sees(lambda: "log x" not in user.screen)
