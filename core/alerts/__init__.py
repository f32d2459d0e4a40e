"""Tells people when a run gets into trouble, through a command, a webhook or Prometheus.

Snapshots of the runs go into `Alerter.update` again and again. Each such call is one *poll*.

    snapshots ─▶ watch.py, outages.py ─▶ Alert ─▶ message.py ─▶ sender.py ─▶ command.py, webhook.py

Invariants:

- An incident raises one alert, however often it is polled and however its diagnosis improves. Only
  the end of a stall can raise a second one, which `Alert.follows` marks.
- Everything that must last from one `check` to the next is in the plain data of `memory.py` and in
  the senders' outboxes. So a `check --state` from cron decides as one that keeps running does.
- A message stays in its outbox until it has arrived, is a day old, or is overtaken by its run's
  all-clear. With a state file, a killed process may therefore send it twice but does not lose it.
- Only `Alerter.close` waits for a delivery. A failed delivery is reported and never raised.
- The webhook's URL is never printed or stored, and text from a log never becomes shell code.
"""
