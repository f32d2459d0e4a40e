"""From sources to snapshots, once or for as long as the logs grow."""
