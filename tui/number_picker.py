"""Lets the user correct a misread log, by picking a number on a line and saying what it is."""

from __future__ import annotations

from functools import partial

from trainwatch.core.analysis.snapshot import RunFile
from trainwatch.core.config.corrections import Number, Purpose, correct, numbers_in
from trainwatch.tui.customising import View, picker_entries
from trainwatch.tui.drawing.rows import Row, keep_end
from trainwatch.tui.screens.prompts import Picker

#: How much of the line is shown before and after a number.
_CELLS_BEFORE, _CELLS_AFTER = 26, 8
_PURPOSES: dict[Purpose, str] = {
    "chart": "chart it",
    "loss": "it is the loss",
    "step": "it is the step",
}


async def pick_number(view: View, file: RunFile, line: str) -> None:
    numbers = numbers_in(line, file.reading.format)
    if not numbers:
        view.host.show_status("This line has no number. Move to one that has, and press p again.")
        return
    table = [
        (
            f"{number.label} {number.text}",
            _cells(number, line, file),
            partial(_ask_purpose, view, file, line, number),
        )
        for number in numbers
    ]
    await view.app.push_screen(Picker("which number?", picker_entries(table, right=(0,))))


def _cells(number: Number, line: str, file: RunFile) -> list[Row]:
    start, end = number.span
    before = keep_end(
        " ".join(line[:start].split()) + " " * line[:start].endswith(" "), _CELLS_BEFORE
    )
    is_known = number.read_as in file.record.series or number.is_counter
    return [
        [(before, "dim")],
        [(number.text, "accent bold"), (line[end:][:_CELLS_AFTER], "dim")],
        [(number.read_as if is_known else "", "text")],
    ]


async def _ask_purpose(view: View, file: RunFile, line: str, number: Number) -> None:
    table = [
        (words, [[(words, "text")]], partial(_apply, view, file, line, number, purpose))
        for purpose, words in _PURPOSES.items()
    ]
    await view.app.push_screen(
        Picker(f"{number.label} {number.text}".strip(), picker_entries(table))
    )


async def _apply(view: View, file: RunFile, line: str, number: Number, purpose: Purpose) -> None:
    """Reads the log again with the correction, if one is needed, and opens the dashboard."""
    host, monitor, series = view.host, view.host.monitor, number.read_as
    if purpose != "chart" or series not in host.state.run.series:
        options, format = monitor.choices.options_of_file(file.key), file.reading.format
        correction, series = correct(line, number, purpose, format, options)
        monitor.choices.read_again(file.key, correction)
        meaning = series if purpose == "chart" else f"the {purpose}"
        host.show_status(
            f"The log is now read with {number.text} as {meaning}. w saves that; e can undo it."
        )
    if purpose != "step":
        view.set_chart_metrics((series,) if purpose == "chart" else ())
    host.state.cursor = None
    await host.open_view("run")
