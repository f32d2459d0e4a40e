"""Rows of styled text, and the functions that cut, align, colour and display them.

A row is a list of `(text, style)` pairs, so text from a log is never parsed as markup. A style
names a role such as `warn`, and only the palette knows its colour. Widths are counted in terminal
cells. A widget's rows reach the terminal through `strips.displayable`, which removes control
characters.
"""
