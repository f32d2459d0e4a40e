"""A finished MLX fine-tune whose best validation is at step 40."""

from pathlib import Path

from support.logs import mlx_log, write

SCORED = mlx_log(60, total=60, scores={20: 2.0, 40: 1.5, 60: 1.6}, saves=(20, 40, 60))


def with_adapters(*steps):
    """Writes the log, and the adapters of these steps. Returns the log's path."""
    write(Path("run/train.log"), SCORED)
    for step in steps:
        write(Path(f"run/adapters/{step:07d}_adapters.safetensors"), "weights")
    return "run/train.log"
