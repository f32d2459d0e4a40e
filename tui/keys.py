"""The one table of keys. Dispatch, footer, help and command palette all come from it."""

from __future__ import annotations

from typing import NamedTuple


class Key(NamedTuple):
    #: A view's method is called `do_` and this; failing that, the application's.
    action: str
    keys: tuple[str, ...]
    help: str
    #: For the footer. A key without one is not shown there.
    hint: str = ""
    #: How the footer writes the key, where it stands for a pair.
    shown: str = ""


def _key(action: str, keys: str, help: str, hint: str = "", shown: str = "") -> Key:
    return Key(action, tuple(keys.split()), help, hint, shown)


GROUPS: dict[str, tuple[Key, ...]] = {
    "Everywhere": (
        _key("help", "?", "Show the keys"),
        _key("quit", "q ctrl+c", "Quit"),
        _key("back", "escape", "Clear the cursor or filter, or go back"),
        _key("next_view", "tab", "Next view (1 to 9 go straight to one)"),
        _key("previous_view", "shift+tab", "Previous view"),
        _key("next_run", "]", "Next run"),
        _key("previous_run", "[", "Previous run"),
        _key("copy", "c", "Copy the path, value or line in hand"),
        _key("rank", "m", "Rank checkpoints by the next metric"),
        _key("palette", ": ctrl+p", "Open the command palette"),
        _key("theme", "t", "Next theme"),
        _key("picture", "P", "Save the screen as a picture"),
    ),
    "Charts": (
        _key("left", "left h", "Cursor one point back", "inspect", "←→"),
        _key("right", "right l", "Cursor one point on"),
        _key("log", "enter", "Open the log at the cursor", "log"),
        _key("zoom_in", "+ =", "Zoom in", "zoom", "+-"),
        _key("zoom_out", "-", "Zoom out"),
        _key("smooth_more", "s", "Smooth more", "smooth"),
        _key("smooth_less", "S", "Smooth less"),
        _key("axis", "x", "Next x axis", "axis"),
        _key("next_event", "n", "Cursor to the next event", "event"),
        _key("previous_event", "N", "Cursor to the previous event"),
        _key("best", "b", "Cursor to the best validation", "best"),
        _key("go_to", "g", "Go to a step", "go to"),
        _key("log_y", "y", "Log or linear y", "log y"),
        _key("log_x", "X", "Log or linear x"),
        _key("stride_left", "shift+left H", "Cursor a stride back"),
        _key("stride_right", "shift+right L", "Cursor a stride on"),
        _key("pan_left", "< ,", "Pan left"),
        _key("pan_right", "> .", "Pan right"),
        _key("start", "home", "Cursor to the first point"),
        _key("follow", "f end G", "Follow the end"),
        _key("reset", "0", "Reset zoom, scales and smoothing"),
    ),
    "Full-screen chart": (
        _key("next_metric", "down j", "Next metric", "metric", "↑↓"),
        _key("previous_metric", "up k", "Previous metric"),
        _key("find_metric", "/", "Choose a metric by name"),
    ),
    "Lists": (
        _key("down", "down j", "Down"),
        _key("up", "up k", "Up"),
        _key("page_down", "pagedown ctrl+d", "A page down"),
        _key("page_up", "pageup ctrl+u", "A page up"),
        _key("top", "home g", "To the top"),
        _key("bottom", "end G", "To the bottom"),
        _key("filter", "/", "Filter", "filter"),
    ),
    "Runs": (
        _key("open", "enter", "Open the run", "open"),
        _key("select", "space", "Select the run for compare and panes", "select"),
        _key("select_all", "a", "Select all, or none"),
        _key("sort", "s", "Sort by the next column", "sort"),
        _key("reverse", "S", "Reverse the order"),
    ),
    "Compare": (_key("pin", "p", "Pin the run as the baseline", "baseline"),),
    "Panes": (
        _key("open", "enter", "Open the run", "open"),
        _key("next_run", "down j", "Next run", "run", "↑↓"),
        _key("previous_run", "up k", "Previous run"),
    ),
    "Metrics": (
        _key("open", "enter", "Open the chart full screen", "open"),
        _key("left", "left h", "Left"),
        _key("right", "right l", "Right"),
    ),
    "Events and checkpoints": (
        _key("chart", "enter", "Show it on the chart", "chart"),
        _key("log", "o", "Show it in the log", "log"),
    ),
    "Log": (
        _key("chart", "enter", "Show the line's step on the chart", "chart"),
        _key("filter", "/", "Search", "search"),
        _key("next_match", "n", "Next match", "match", "n N"),
        _key("previous_match", "N", "Previous match"),
        _key("unusual", "u", "Only the unusual: hide metric and routine lines", "unusual"),
        _key("bottom", "f", "Follow the end", "follow"),
        _key("next_file", "o", "Next of the run's files", "file"),
        _key("previous_file", "O", "Previous of the run's files"),
        _key("redraws", "r", "Show or collapse progress-bar redraws", "redraws"),
        _key("left", "left h", "Scroll left"),
        _key("right", "right l", "Scroll right"),
    ),
}


def keys_for(groups: tuple[str, ...]) -> list[Key]:
    """A key that two groups bind belongs to the earlier one."""
    taken: set[str] = set()
    bound = []
    for key in (key for group in (*groups, "Everywhere") for key in GROUPS[group]):
        if free := tuple(name for name in key.keys if name not in taken):
            bound.append(key._replace(keys=free))
            taken.update(free)
    return bound


def spelled(name: str) -> str:
    """Arrows go by name: in ASCII, their symbols would look like other keys."""
    return name.replace("escape", "esc")
