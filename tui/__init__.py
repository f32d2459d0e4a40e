"""The live monitor. It reads snapshots, and never a file on the event loop."""
