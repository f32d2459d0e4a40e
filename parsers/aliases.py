"""Finds the standard series under the names that trainers give them.

For example, verl's `timing_s/step` is `speed/step_time_s`. A run then has it under both names.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from trainwatch.parsers import names


class Alias(NamedTuple):
    """The trainer's own series that stands for a standard one."""

    name: str
    #: Multiplying by this gives the standard series' unit.
    factor: float = 1


class _Entry(NamedTuple):
    standard: str
    pattern: str
    factor: float = 1
    #: An ambiguous name such as `train/time` counts only if the run also has this series, which
    #: identifies the trainer.
    only_with: str = ""


_TOTALS = "|".join(names.TOTAL_LOSSES)
#: For each standard series, the first entry that matches wins.
_ENTRIES = (
    _Entry(names.LOSS, rf"train/(?:loss_step|{_TOTALS})"),
    _Entry(names.LOSS, r"loss/train/total|loss_metrics/global_avg_loss|train/reduced_llm_loss"),
    _Entry(names.LOSS, r"train/ce_loss", only_with="train/z_loss"),
    _Entry(names.VAL_LOSS, rf"val/(?:loss_epoch|{_TOTALS})|validation_metrics/loss"),
    _Entry(names.VAL_LOSS, r"val/(?:\w+_)?ce_loss", only_with="train/z_loss"),
    _Entry(names.VAL_LOSS, r"eval/[\w-]+/CrossEntropyLoss"),
    _Entry(names.VAL_LOSS, r"(?:val/)?metrics[/_](?:eval/)?(?i:language_?cross_?entropy)"),
    _Entry(names.LR, r"train/learning-rate|(?:actor|optim|charts|train)/(?:lr|learning_rate)"),
    _Entry(names.LR, r"train/lr\(1e-3\)", 1e-3),
    _Entry(names.GRAD_NORM, r"train/(?:grad-norm|grdn)|(?:actor|optim)/(?:total_)?grad_norm"),
    _Entry(names.LOSS_SCALE, r"train/loss-scale"),
    _Entry(names.TOKENS, r"tokens/total|throughput/total_tokens|train/total_tokens"),
    _Entry(
        names.STEP_TIME,
        r"timing_s/step|perf/time_per_step|train_speed\(s/it\)|train/train_speed\(s/it\)"
        r"|train/(?:step_time|iteration_time|avg_batch_cost|batch_cost|batch_t|step_s|time_data)",
    ),
    _Entry(names.STEP_TIME, r"train/(?:time_per_iteration|elapsed_time_per_iteration)_ms", 1e-3),
    _Entry(names.STEP_TIME, r"train/seconds", only_with="Tokens/s/device"),
    _Entry(names.STEP_TIME, r"train/time", only_with="train/tgs"),
    _Entry(names.STEPS_PER_S, r"(?:train/)?train_speed\(iter/s\)|train/speed_iter_s"),
    _Entry(names.SAMPLES_PER_S, r"smp/s|throughput/samples_per_sec"),
    _Entry(names.TOKENS_PER_S, r"train/throughput", only_with=names.TOKENS),
    _Entry(names.TOKENS_PER_S, r"throughput/tokens_per_sec"),
    _Entry(
        names.TOKENS_PER_S_PER_GPU,
        r"Tokens/s/device|perf/throughput|train/(?:tokens_per_sec(?:ond)?_per_gpu|tgs)"
        r"|throughput/device/(?:tokens_per_sec(?:ond)?|TPS)|train/throughput\(tps\)",
    ),
    _Entry(
        names.MEMORY_PEAK,
        r"memory/max_(?:mem_)?allocated ?\((?:GiB|gib)\)|perf/max_memory_allocated_gb"
        r"|train/(?:peak_memory_alloc|memory\(gib\))",
        names.GIB,
    ),
    _Entry(names.MEMORY_PEAK, r"memory/max_(?:mem_)?active ?\((?:GiB|gib)\)", names.GIB),
)
#: These series hold the seconds since the start, from which the time of a step can be computed.
ELAPSED = ("train/elapsed_time_s", "train/time_total_s")


@lru_cache(maxsize=256)
def aliases_among(known: tuple[str, ...]) -> dict[str, Alias]:
    """Return an alias for each standard series that is not among the `known` names, if any fits."""
    found: dict[str, Alias] = {}
    lines = "\n".join(known)
    for standard, pattern, factor, only_with in _ENTRIES:
        is_wanted = (
            standard not in known
            and standard not in found
            and (not only_with or only_with in known)
        )
        if is_wanted and (match := re.search(f"^(?:{pattern})$", lines, re.MULTILINE)):
            found[standard] = Alias(match[0], factor)
    return found
