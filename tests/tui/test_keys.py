"""Every key of version 0.1.0 still does the same in each view where it worked."""

from pathlib import Path

from support.logs import mlx_log, write
from support.screen import watch

EVERYWHERE = {
    "?": "app.help",
    "q": "app.quit",
    "escape": "back",
    "tab": "app.turn_view(1)",
    "shift+tab": "app.turn_view(-1)",
    "]": "turn_run(1)",
    "[": "turn_run(-1)",
    "c": "copy",
    "m": "rank",
    ": ctrl+p": "app.command_palette",
    "t": "app.next_theme",
    "P": "app.picture",
}
CHARTS = {
    "left h": "move(-1)",
    "right l": "move(1)",
    "enter": "log",
    "+ =": "zoom(True)",
    "-": "zoom(False)",
    "s": "smooth(1)",
    "S": "smooth(-1)",
    "x": "axis",
    "n": "to_event(1)",
    "N": "to_event(-1)",
    "b": "best",
    "g": "go_to",
    "y": "log_y",
    "X": "log_x",
    "shift+left H": "stride(-1)",
    "shift+right L": "stride(1)",
    "< ,": "pan(-1)",
    "> .": "pan(1)",
    "home": "start",
    "f end G": "follow",
    "0": "reset",
}
FULL_CHART = CHARTS | {"down j": "turn_metric(1)", "up k": "turn_metric(-1)", "/": "choose_chart"}
LISTS = {
    "down j": "move(1)",
    "up k": "move(-1)",
    "pagedown ctrl+d": "page(1)",
    "pageup ctrl+u": "page(-1)",
    "home g": "top",
    "end G": "bottom",
    "/": "filter",
}
SIDEWAYS = {"left h": "sideways(-1)", "right l": "sideways(1)"}
PLACES = LISTS | {"enter": "chart", "o": "log"}
LOG = {"enter": "chart", "n": "match(1)", "N": "match(-1)", "u": "unusual", "r": "redraws"}
RUNS = {"enter": "open", "space": "select", "a": "select_all", "s": "sort", "S": "reverse"}
#: The keys that lead to a view, its name, and its own keys.
VIEWS = (
    ("1", "run", CHARTS),
    ("2", "metrics", LISTS | SIDEWAYS | {"enter": "open"}),
    ("enter", "chart", FULL_CHART),
    ("3", "events", PLACES),
    ("4", "checkpoints", PLACES),
    ("5", "log", LISTS | SIDEWAYS | LOG | {"f": "bottom"}),
    ("6", "settings", LISTS),
    ("7", "runs", LISTS | RUNS | {"p": "baseline"}),
    ("8", "compare", FULL_CHART | {"p": "baseline"}),
    ("9", "panes", CHARTS | {"enter": "open", "down j": "turn_run(1)", "up k": "turn_run(-1)"}),
)


async def test_no_released_key_has_lost_its_action():
    async with watch(*(write(Path(name), mlx_log()) for name in ("a.log", "b.log"))) as user:
        for opener, view, own in VIEWS:
            await user.press(opener)
            await user.sees(lambda view=view: user.app.screen.name == view, "quit")
            released = {
                k: action for keys, action in (EVERYWHERE | own).items() for k in keys.split()
            }
            assert {key: user.action_of(key) for key in released} == released, view
