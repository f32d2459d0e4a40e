"""Short logs for the examples of rules."""

from __future__ import annotations


def thrice(template: str) -> str:
    """Return three lines in which `{n}` counts, and `{x}` and `{y}` are fractions that change."""
    return "".join(template.format(n=n, x=f"0.{9 - n}", y=f"{n}.25") + "\n" for n in (1, 2, 3))


TRAINING = thrice("step {n} loss {x}")
