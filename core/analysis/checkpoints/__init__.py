"""Finds a run's checkpoints, and picks the one to ship and the one to resume from.

In go a `Record` and the folders around its files. Out come `Checkpoint`s in order of step.

1. `announced.py` takes the saves that the log announces, and `on_disk.py` finds the others by their
   names. Both ask `locating.py` which folder belongs to the run.
2. `name_steps.py` and `best_and_last.py` work out the step that a file holds.
3. `ownership.py` and `completeness.py` look into the files. `inventory.py` runs steps 1 to 3.
4. `best.py` picks from the result.

Invariants:

- Only a checkpoint whose presence is `saved` is picked, and `verdict.py` has the inventory look
  into it before it is offered.
- A checkpoint is called incomplete only on positive evidence. Unknown content is no evidence.
- A checkpoint whose step is a guess is never the one to resume from after the run went wrong.
- If several folders fit the run equally well, none is taken.
- Nothing is written and no weights are loaded. One inventory lists each folder at most once.
- Files' times decide neither a checkpoint's step nor its owner.
"""
