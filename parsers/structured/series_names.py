"""Names for the labels that a program gave to TensorBoard, a tracker or a history file."""

from __future__ import annotations

import re

from trainwatch.parsers import names
from trainwatch.parsers.batch import MAX_SERIES
from trainwatch.parsers.lines.text import printable
from trainwatch.parsers.metrics import SPLITS, is_loss_like


def series_for(tag: str) -> str:
    """The series of a label. `Loss/valid`, `eval/loss` and `val_loss` all give `val/loss`.

    A label with a group of its own, such as `critic/kl`, stays as it is.
    """
    words = re.split(r"[/_ ]+", tag.lower())
    split = next((SPLITS[word] for word in words if word in SPLITS), None)
    groups = [part for part in tag.split("/") if part.lower() not in SPLITS]
    if len(groups) > 1:
        return tag
    label = "".join(groups) or tag
    if re.fullmatch(r"lr[-_].*", label):  # Lightning adds the optimizer's name: `lr-Adam`.
        return names.LR
    # Keras writes `epoch_loss`, and Lightning `train_loss_step`.
    label = re.sub(r"^epoch_(?=\w)", "", label)
    label = re.sub(r"(?<=loss)_step$", "", label) if split in (None, "train") else label
    name = names.series_name(label, split or "train")
    return name.replace("/lm_loss", "/loss") if name.endswith("/lm_loss") else name


def is_training_loss(name: str) -> bool:
    return name.startswith("train/") and is_loss_like(name)


class SeriesNames:
    """Gives each label of a run its own series. Of two labels for one name, the first gets it."""

    def __init__(self) -> None:
        self.known: dict[str, str] = {}
        self._taken: set[str] = set()

    def assign(self, label: str, *, avoiding: str = "") -> str | None:
        """The label's series, or None if the label is new and the run has too many series.

        A new label is not given the name `avoiding`.
        """
        if label not in self.known:
            if len(self.known) >= MAX_SERIES:
                return None
            text = printable(label)
            name = series_for(text)
            if name in self._taken or name == avoiding:
                name = f"{name.partition('/')[0]}/{text}"
            stem, number = name, 1
            while name in self._taken:
                number += 1
                name = f"{stem}_{number}"
            self._taken.add(name)
            self.known[label] = name
        return self.known[label]
