"""Ultralytics and YOLOv5, which print a table's header and one row for each pass."""

from __future__ import annotations

import re

from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.dialect import IGNORED, Dialect
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.rule import Rule

_COMPLETED = r"\d+ epochs completed in"

ULTRALYTICS = with_general_reader(
    Format(
        name="ultralytics",
        signature=re.compile(r"Epoch +(?:GPU_mem|gpu_mem) +\w"),
        rules=(Rule(_COMPLETED, ends("finished"), cue="epochs completed"),),
        announces_finish=True,
        samples=("      Epoch    GPU_mem   box_loss   cls_loss   dfl_loss  Instances       Size",),
    ),
    Dialect(
        aliases={"images": IGNORED},
        headers={"total": "total_loss", "top1_acc": "val top1_acc", "top5_acc": "val top5_acc"},
        ignored=re.compile(r"Speed: [\d.]+ms |(?:train|val|optimizer|engine/trainer): "),
        closing=re.compile(_COMPLETED),
    ),
)
