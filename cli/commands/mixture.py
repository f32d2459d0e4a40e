from __future__ import annotations

import json
import shlex
from typing import TYPE_CHECKING, Any

import click

from trainwatch.cli.options import json_option
from trainwatch.cli.output import print_lines, print_message, table
from trainwatch.core import wording

if TYPE_CHECKING:
    from trainwatch.core.mixture import Mixture


@click.command()
@click.argument("config", metavar="CONFIG.yml", type=click.Path(readable=False))
@click.option(
    "--weights",
    type=click.Choice(["tokens", "repeat"]),
    default="tokens",
    show_default=True,
    help="Weigh a data set by tokens times repeats, or list it once per repeat.",
)
@json_option
def mixture(config: str, weights: str, as_json: bool) -> int:
    """Plan Megatron's DATA_PATH and TRAIN_ITERS from token counts."""
    from trainwatch.core.mixture import plan_mixture

    plan = plan_mixture(config)
    data_path = plan.data_path(by_repeat=weights == "repeat")
    if weights == "repeat" and any(d.repeats > 1 and d.repeats % 1 for d in plan.datasets):
        print_message(
            "--weights repeat drops the fraction of a repeat above 1; --weights tokens keeps it."
        )
    if as_json:
        print(json.dumps(_as_json(plan, data_path), indent=2))
    else:
        print_lines(_report(plan, data_path))
    return 0


def _as_json(plan: Mixture, data_path: str) -> dict[str, Any]:
    return {
        "data_path": data_path,
        "total_tokens": plan.total_tokens,
        "train_iters": int(plan.train_iters),
        "train_iters_exact": float(plan.train_iters),
        "global_batch_size": plan.global_batch_size,
        "seq_length": plan.seq_length,
        "datasets": [
            {
                "path": dataset.path,
                "tokens": dataset.tokens,
                "repeats": float(dataset.repeats),
                "weight": dataset.weight,
                "share": dataset.weight / (plan.total_tokens or 1),
            }
            for dataset in plan.datasets
        ],
    }


def _report(plan: Mixture, data_path: str) -> list[str]:
    total = plan.total_tokens
    rows = [
        [
            d.path,
            f"{d.tokens:,}",
            f"{float(d.repeats):g}",
            f"{d.weight:,}",
            f"{d.weight / (total or 1):.1%}",
        ]
        for d in plan.datasets
    ]
    heading = ["data set", "tokens", "repeats", "in the mixture", "share"]
    quoted = shlex.quote(data_path)
    exact = f"{float(plan.train_iters):.4f}".rstrip("0").rstrip(".")
    return [
        *table([heading, *rows, [f"total ({wording.compact(total)})", "", "", f"{total:,}", ""]]),
        "",
        f"DATA_PATH={quoted}",
        f"TRAIN_ITERS={int(plan.train_iters)}  # exactly {exact}, at {plan.global_batch_size} × "
        f"{plan.seq_length}",
    ]
