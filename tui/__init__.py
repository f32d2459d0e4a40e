"""The live screen. Snapshots from a `Monitor` go in, and a terminal user interface comes out.

`terminal.show` runs `app.MonitorApp`. The app copies the monitor's snapshots into `state.ViewState`
and shows one of the `screens`. A screen arranges `widgets`, which draw rows of styled text
(`drawing`) and `charts` from that state.

The package keeps these invariants:

- No log is read on the event loop. Pages of a log (`log_reader`), rankings (`background`) and
  alerts (`alerts`) are made on threads of their own.
- Every action of a key, and every new snapshot, ends in `MonitorApp.update_view`. An action
  therefore only changes the state, and does not redraw.
- An exception in an action, in a screen's layout or in a widget's drawing becomes a message on the
  screen. It does not end the program.
- Text from a log is never read as markup, and control characters in it are never sent to the
  terminal.
- Only the public interface of Textual is used.
"""
