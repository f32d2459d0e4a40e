"""The one table of keys. The bindings, the help and the command palette all come from it."""

from __future__ import annotations

from typing import NamedTuple

from textual.binding import Binding, BindingType

#: The views that have a tab, each with its key.
TABS = {
    "run": "1",
    "metrics": "2",
    "events": "3",
    "checkpoints": "4",
    "log": "5",
    "settings": "6",
    "runs": "7",
    "compare": "8",
    "panes": "9",
    "leaderboard": "B",
    "ranks": "R",
}


class Key(NamedTuple):
    #: A Textual action of the screen or widget that binds this key's group.
    action: str
    keys: tuple[str, ...]
    help: str
    #: The word for the key in the footer. A key without one is not shown there.
    hint: str = ""
    #: What the footer shows in place of the key's name, such as `←→` for a pair of keys.
    footer_key: str = ""


def _key(action: str, keys: str, help: str, hint: str = "", footer_key: str = "") -> Key:
    return Key(action, tuple(keys.split()), help, hint, footer_key)


GROUPS: dict[str, tuple[Key, ...]] = {
    "Everywhere": (
        _key("app.help", "?", "Show the keys", "help"),
        _key("app.quit", "q ctrl+c", "Quit", "quit"),
        _key("app.suspend_process", "ctrl+z", "Go to the shell; fg comes back"),
        _key("back", "escape", "Clear the cursor or filter, or go back"),
        _key("app.turn_view(1)", "tab", "Next view (1 to 9, B and R go straight to one)"),
        _key("app.turn_view(-1)", "shift+tab", "Previous view"),
        _key("turn_run(1)", "]", "Next run"),
        _key("turn_run(-1)", "[", "Previous run"),
        _key("copy", "c", "Copy the selected text, path, value or line"),
        _key("rank", "m", "Rank checkpoints by the next metric"),
        _key("choose_objective", "M", "Choose the objective and its direction"),
        _key("customise", "e", "Customise: a menu of charts, objective and axis", "customise"),
        _key("save_choices", "w", "Write your choices to trainwatch.toml"),
        _key("app.command_palette", ": ctrl+p", "Open the command palette"),
        _key("app.next_theme", "t", "Next theme"),
        _key("figure", "F", "Save the chart as a figure: PDF, PNG or SVG"),
        _key("app.picture", "P", "Save the screen as a picture"),
    ),
    "Charts": (
        _key("move(-1)", "left h", "Cursor one point back", "inspect", "←→"),
        _key("move(1)", "right l", "Cursor one point on"),
        _key("log", "enter", "Open the log at the cursor, or at what happened", "log"),
        _key("zoom(True)", "+ =", "Zoom in", "zoom", "+-"),
        _key("zoom(False)", "-", "Zoom out"),
        _key("smooth(1)", "s", "Smooth more", "smooth"),
        _key("smooth(-1)", "S", "Smooth less"),
        _key("axis", "x", "Next x axis", "axis"),
        _key("to_event(1)", "n", "Cursor to the next event", "event"),
        _key("to_event(-1)", "N", "Cursor to the previous event"),
        _key("best", "b", "Cursor to the best validation", "best"),
        _key("go_to", "g", "Go to a step", "go to"),
        _key("choose_chart", "/", "Choose the chart's metric by name", "chart"),
        _key("add_to_chart", "a", "Add a metric to the chart, or take one off"),
        _key("choose_pinned", "*", "Pin a metric to the dashboard, or unpin one"),
        _key("choose_axis", "A", "Choose the x axis: any series that rises"),
        _key("log_y", "y", "Log or linear y", "log y"),
        _key("log_x", "X", "Log or linear x"),
        _key("stride(-1)", "shift+left H", "Cursor a stride back"),
        _key("stride(1)", "shift+right L", "Cursor a stride on"),
        _key("pan(-1)", "< ,", "Pan left"),
        _key("pan(1)", "> .", "Pan right"),
        _key("start", "home", "Cursor to the first point"),
        _key("follow", "f end G", "Follow the end"),
        _key("reset", "0", "Reset zoom, scales and smoothing"),
    ),
    "Full-screen chart": (
        _key("turn_metric(1)", "down j", "Next metric", "metric", "↑↓"),
        _key("turn_metric(-1)", "up k", "Previous metric"),
    ),
    "Lists": (
        _key("move(1)", "down j", "Down"),
        _key("move(-1)", "up k", "Up"),
        _key("page(1)", "pagedown ctrl+d", "A page down"),
        _key("page(-1)", "pageup ctrl+u", "A page up"),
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
    "Compare": (_key("baseline", "p", "Pin the run as the baseline", "baseline"),),
    "Groups": (_key("ungroup", "u", "Draw each run, or each group's mean and band", "ungroup"),),
    "Leaderboard": (
        _key("open", "enter", "Open or close the group, or open the run", "open"),
        _key("group_by", "b", "Group by a setting", "group"),
        _key("filter", "/", "Filter, as in lr<0.01", "filter"),
        _key("by_setting", "v", "Chart the score against a setting", "vs setting"),
        _key("figure", "F", "Save the groups' curves as a figure", "figure"),
        _key("sort", "s", "Sort by a column or a setting", "sort"),
        _key("reverse", "S", "Reverse the order"),
        _key("unfold(True)", "right l", "Show the group's runs"),
        _key("unfold(False)", "left h", "Hide the group's runs"),
        _key("select", "space", "Select the group or run for compare and panes", "select"),
        _key("select_all", "a", "Select all that pass the filter, or none"),
        _key("notes", "n", "Show all notes, or the first few"),
    ),
    "Score against a setting": (
        _key("turn_setting(1)", "down j", "Next setting", "setting", "↑↓"),
        _key("turn_setting(-1)", "up k", "Previous setting"),
        _key("figure", "F", "Save it as a figure", "figure"),
    ),
    "Panes": (
        _key("open", "enter", "Open the run", "open"),
        _key("turn_run(1)", "down j", "Next run", "run", "↑↓"),
        _key("turn_run(-1)", "up k", "Previous run"),
    ),
    "Metrics": (
        _key("open", "enter", "Open the chart full screen", "open"),
        _key("pin", "*", "Pin the metric to the dashboard, or unpin it", "pin"),
        _key("sideways(-1)", "left h", "Left"),
        _key("sideways(1)", "right l", "Right"),
    ),
    "Events and checkpoints": (
        _key("chart", "enter", "Show it on the chart", "chart"),
        _key("log", "o", "Show it in the log", "log"),
    ),
    "Ranks": (_key("log", "enter o", "Show the rank's last line in the log", "log"),),
    "Log": (
        _key("chart", "enter", "Show the line's step on the chart", "chart"),
        _key("filter", "/", "Search", "search"),
        _key("pick", "p", "Pick a number on the line: to chart, or as the step or loss", "pick"),
        _key("match(1)", "n", "Next match", "match", "n N"),
        _key("match(-1)", "N", "Previous match"),
        _key("unusual", "u", "Only the unusual: hide metric and routine lines", "unusual"),
        _key("bottom", "f", "Follow the end", "follow"),
        _key("turn_file(1)", "o", "Next of the run's files", "file"),
        _key("turn_file(-1)", "O", "Previous of the run's files"),
        _key("redraws", "r", "Show or collapse progress-bar redraws", "redraws"),
        _key("sideways(-1)", "left h", "Scroll left"),
        _key("sideways(1)", "right l", "Scroll right"),
    ),
}


def keys_in(*groups: str) -> list[Key]:
    return [key for group in groups for key in GROUPS[group]]


def bindings(*groups: str, without: str = "") -> list[BindingType]:
    """Returns the bindings of these groups. If two groups have a key, the earlier one wins.

    The bindings have priority, which makes Textual finish each action before it looks at the next
    key. Otherwise, keys that arrive together would all go to the screen that was open for the
    first.
    """
    bound: dict[str, BindingType] = {}
    for key in keys_in(*groups):
        for name in key.keys:
            binding = Binding(
                "comma" if name == "," else name,
                key.action,
                key.hint,
                show=bool(key.hint) and name == key.keys[0],
                key_display=key.footer_key or key_label(name),
                priority=True,
                tooltip=key.help,
            )
            bound.setdefault(name, binding)
    return [binding for name, binding in bound.items() if name != without]


def tab_bindings() -> list[BindingType]:
    return [
        Binding(key, f"app.open_view({name!r})", show=False, priority=True)
        for name, key in TABS.items()
    ]


def key_label(name: str) -> str:
    """Returns a key's name for the user. Arrows stay words: in ASCII, `←` would look like `<`."""
    return name.replace("escape", "esc")
