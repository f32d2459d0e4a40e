"""The parts that views are made of: functions from a snapshot to rows."""
