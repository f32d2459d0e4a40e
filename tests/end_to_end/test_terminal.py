"""The installed command in a real pseudo-terminal."""

import os
import shutil
import signal
import sys
import termios
import time
from pathlib import Path

import pytest

from support import logs
from support.logs import append, mlx_line, mlx_log, write
from support.terminal import TRAINWATCH, Terminal


def is_restored(terminal):
    output = bytes(terminal.output)
    left_the_screen = output.rfind(b"\x1b[?1049l") > output.rfind(b"\x1b[?1049h") > -1
    cursor_shown = output.rfind(b"\x1b[?25h") > output.rfind(b"\x1b[?25l")
    return (
        left_the_screen
        and cursor_shown
        and termios.tcgetattr(terminal.slave) == terminal.modes_at_start
    )


def fail(log):
    """Makes the run die. An ending alerts once its log is quiet, so the log is also made older."""
    append(log, logs.OUT_OF_MEMORY)
    os.utime(log, (time.time() - 30,) * 2)


def patched_command(patch):
    """Returns the command line of `trainwatch` after this Python code has run."""
    return sys.executable, "-c", f"{patch}; from trainwatch.cli.main import main; main()"


def test_it_follows_a_growing_log_sends_little_and_quits(log):
    write(log, mlx_log(500))
    with Terminal(TRAINWATCH, log) as terminal:
        terminal.wait_for("step 500 / 1,000")
        terminal.wait_for(lambda text: "q quit" in text and "└┬─" in text)
        first_screen = len(terminal.output)
        append(log, mlx_line(495))  # no new step, so next to nothing changes
        append(log, mlx_line(500, 1.041))
        terminal.wait_for("1.041")
        assert len(terminal.output) - first_screen < first_screen
        terminal.resize(120, 40)
        terminal.wait_for(lambda text: len(text.splitlines()[1]) > 110)
        terminal.press("q")
        assert (terminal.wait_for_exit(), is_restored(terminal)) == (0, True)


@pytest.mark.parametrize("how", ["ctrl+c", signal.SIGTERM, signal.SIGINT])
def test_the_terminal_is_restored(log, how):
    with Terminal(TRAINWATCH, write(log, mlx_log())) as terminal:
        terminal.wait_for("running")
        if how == "ctrl+c":
            terminal.press(how)
        else:
            terminal.process.send_signal(how)
        assert (terminal.wait_for_exit(), is_restored(terminal)) == (
            0 if how == "ctrl+c" else 128 + how,
            True,
        )


@pytest.mark.skipif(not shutil.which("bash"), reason="needs a shell with job control")
@pytest.mark.parametrize("command", ["{} train.log", "tail -n +1 -f train.log | {} -"])
def test_ctrl_z_goes_to_the_shell_and_fg_redraws(log, command):
    write(log, mlx_log())
    environment = {"PS1": "ready> ", "HISTFILE": os.devnull}
    with Terminal("bash", "--norc", "--noediting", "-i", env=environment) as terminal:
        terminal.wait_for("ready>")
        terminal.press(command.format(TRAINWATCH), "enter")
        terminal.wait_for("q quit")
        terminal.press("ctrl+z")
        terminal.wait_for("Stopped")
        assert is_restored(terminal)
        append(log, mlx_line(110))
        terminal.resize(100, 30)
        terminal.press("printf '\\033[2J'; fg", "enter")
        terminal.wait_for(
            lambda text: "step 110" in text and text.splitlines()[-1].endswith("q quit")
        )
        terminal.wait_for(lambda text: "1 run" in text and "╭ loss" in text)
        terminal.press("5")
        terminal.wait_for("Iter 110")
        terminal.hang_up()


def test_the_terminal_is_restored_after_a_crash(log):
    crash = "from trainwatch.tui.app import MonitorApp as A; A.on_key = lambda *_: 1 / 0"
    with Terminal(*patched_command(crash), write(log, mlx_log())) as terminal:
        terminal.wait_for("running")
        terminal.press("z")
        assert (terminal.wait_for_exit() != 0, is_restored(terminal)) == (True, True)


@pytest.mark.parametrize("controlling", [True, False])
def test_a_dropped_connection_ends_the_process_with_or_without_a_signal(log, controlling):
    with Terminal(TRAINWATCH, write(log, mlx_log()), controlling=controlling) as terminal:
        terminal.wait_for("running")
        terminal.hang_up()
        assert terminal.wait_for_exit() == 128 + signal.SIGHUP


def test_a_terminal_that_stops_reading_holds_up_no_alert_and_catches_up_later(log):
    with Terminal(TRAINWATCH, write(log, mlx_log()), "--on-alert", "touch alerted") as terminal:
        terminal.wait_for("running")
        termios.tcflow(terminal.slave, termios.TCOOFF)
        append(log, "".join(map(mlx_line, range(110, 1000, 10))))
        fail(log)
        logs.eventually(Path("alerted").exists)
        termios.tcflow(terminal.slave, termios.TCOON)
        terminal.wait_for("step 990")


def test_a_pipe_with_keys_which_is_passed_through_after_quitting():
    reading, writing = os.pipe()
    with Terminal(TRAINWATCH, "-", stdin=reading) as terminal:
        os.write(writing, mlx_log().encode())
        terminal.wait_for("step 100")
        terminal.press("5")
        terminal.wait_for("Iter 90")
        terminal.press("q")
        logs.eventually(lambda: terminal.read(0.05) is not None and is_restored(terminal))
        logs.eventually(
            lambda: (
                os.write(writing, b"still training\n")
                and terminal.read(0.2)
                and "still training" in terminal.text
            )
        )
        os.close(writing)
        assert terminal.wait_for_exit() == 0
    os.close(reading)


@pytest.mark.parametrize(
    ("options", "env", "colours"),
    [
        (["--ascii"], {"NO_COLOR": "1"}, set()),
        ([], {"TERM": "linux", "COLORTERM": None}, {"cyan", "green", "magenta", "brightblack"}),
    ],
)
def test_a_simple_terminal_gets_ascii_and_few_or_no_colours(log, options, env, colours):
    with Terminal(TRAINWATCH, write(log, mlx_log(scores={50: 1.4})), *options, env=env) as terminal:
        terminal.wait_for(lambda text: all(part in text for part in ("* running", "-+-", "q quit")))
        assert terminal.output.isascii()
        cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
        assert {cell.fg for cell in cells if cell.data.strip()} == {"default", *colours}
        assert {cell.bg for cell in cells} == {"default"}


def test_new_trouble_rings_and_sets_the_title_as_plain_text():
    log = write(Path("a\x1b[2Jb\x07.log"), mlx_log())
    with Terminal(TRAINWATCH, log) as terminal:
        terminal.wait_for("running")
        fail(log)
        terminal.wait_for(lambda _: terminal.screen.title == "(!) ab - trainwatch")
        # Each title ends in a bell character too.
        terminal.wait_for(
            lambda _: terminal.output.count(b"\x07") > terminal.output.count(b"\x1b]2;")
        )


def test_input_that_cannot_be_read_is_an_error_and_no_empty_screen(log):
    with Terminal(TRAINWATCH, write(log, bytes(range(256)) * 9)) as terminal:
        assert (terminal.wait_for_exit(), "a binary file" in terminal.text) == (2, True)


def test_the_demo_runs_live_until_its_crash_and_cleans_up(tmp_path):
    fast_clock = "import time; t = time.time; t0 = t(); time.time = lambda: t0 + 5 * (t() - t0)"
    with Terminal(*patched_command(fast_clock), "demo", env={"TMPDIR": str(tmp_path)}) as terminal:
        terminal.wait_for("simulated")
        terminal.wait_for("CUDA out of memory", seconds=60)
        terminal.press("q")
        assert (terminal.wait_for_exit(), list(tmp_path.iterdir())) == (0, [])
