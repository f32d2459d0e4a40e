"""Turns series into charts and sparklines. Snapshots and a viewport go in, and rows come out.

`plots` and `groups` choose the curves and marks. `traces` reduces each curve to a point for each
column of dots, `scales` chooses the axes, `raster` draws the dots, and `chart` puts the parts
together.

The package keeps these invariants:

- A chart has exactly the width and height that were asked for, whatever the numbers are.
- plotext is given only dots that lie on the canvas, because other input can abort the process.
- A point that lies far from the smoothed line is marked (`outliers`), and so is a NaN.
- A *position* is a value on the x axis, such as a step or a number of tokens. A *fraction* is a
  place along an axis, from 0 at its low end to 1 at its high end.
"""
