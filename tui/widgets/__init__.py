"""The widgets that screens are made of.

Most are a `base.RowsWidget`, whose `draw` turns the shared `ViewState` into rows of styled text.
Only the rows that differ from the last frame are sent to the terminal. A widget draws nothing until
there is a run, unless it sets `DRAWN_WITHOUT_RUNS`.
"""
