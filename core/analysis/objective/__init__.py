"""Chooses a run's objective: the metric that it is judged by, and which way is better.

In go a `Record`, its `Format`, the paths of its checkpoints and the user's options. Out comes an
`Objective`, or None for a run that logs no result. `choice.py` holds the order of the rules,
`trainers_choice.py` finds the trainer's own metric, and `labels.py` finds a series by a loose name.

Invariants:

- The user's choice wins over the trainer's, and the trainer's wins over the default.
- Every objective has a direction. One that was guessed from the trend comes with a doubt.
- A metric of the training data ranks checkpoints only if the user asks for it.
- Nothing here reads a file or keeps any state.
"""
