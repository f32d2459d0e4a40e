"""Seeded logs with a real log's untidiness: noisy values, many line shapes, and other chatter."""

import math
import random
import time
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "build" / "bench"
TOTAL = 9_000_000


def _loss(step, rng):
    return 1.9 + 9 / math.sqrt(1 + step / 50) + rng.gauss(0, 0.02)


def _chatter(rng):
    """A line that never repeats, not even in shape."""
    return f"WARNING:datasets:reopening shard {rng.getrandbits(64):x} after {rng.random():.3f}s\n"


def megatron(step, rng):
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(1_700_000_000 + step))
    milliseconds = rng.lognormvariate(6.85, 0.05)
    text = (
        f" [{stamp}.{rng.randrange(10**6):06d}] iteration {step:8d}/{TOTAL:8d} | consumed "
        f"samples: {step * 256:12d} |"
        f" elapsed time per iteration (ms): {milliseconds:.1f} | learning rate: "
        f"{3e-4 * (1 - step / TOTAL):.6E} |"
        f" global batch size:   256 | lm loss: {_loss(step, rng):.6E} | loss scale: "
        f"{2.0 ** (13 + step // 700 % 5)} |"
        f" grad norm: {rng.lognormvariate(2.2, 0.1):.3f} | number of skipped iterations:   0 |"
        " number of nan iterations:   0 |\n"
    )
    if step == 1:
        text = "using world size: 64, data-parallel size: 8\n  seq_length ...... 4096\n" + text
    if step % 1000 == 0:
        text += f" validation loss at iteration {step} | lm loss value: {_loss(step, rng):.6E} |\n"
        text += f"  successfully saved checkpoint from iteration {step:7d} to ckpt\n"
    return text + (_chatter(rng) if rng.random() < 0.002 else "")


def mlx(step, rng):
    rate = rng.lognormvariate(2.28, 0.05)
    text = (
        f"Iter {step}: Train loss {_loss(step, rng):.3f}, Learning Rate 1.000e-05, It/sec "
        f"{rate:.3f},"
        f" Tokens/sec {rate * rng.gauss(102, 4):.3f}, Trained Tokens {step * 103}, Peak mem 8.324 "
        "GB\n"
    )
    if step % 1000 == 0:
        text = (
            f"Iter {step}: Val loss {_loss(step, rng):.3f}, Val took {rng.gauss(10, 1):.3f}s\n"
            + text
        )
        text += (
            f"Iter {step}: Saved adapter weights to a/adapters.safetensors and "
            f"a/{step:07d}_adapters.safetensors.\n"
        )
    return text + (_chatter(rng) if rng.random() < 0.002 else "")


def huggingface(step, rng, total=300_000):
    eighths = 80 * step // total
    fill = ("█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()).ljust(10)
    elapsed, left = (time.strftime("%H:%M:%S", time.gmtime(n / 10)) for n in (step, total - step))
    bar = (
        f"\r{100 * step // total:3d}%|{fill}| {step}/{total} [{elapsed}<{left}, "
        f"{rng.gauss(10, 0.4):5.2f}it/s]"
    )
    record = {
        "loss": round(_loss(step, rng), 4),
        "grad_norm": rng.lognormvariate(0, 0.1),
        "learning_rate": 2e-5 * (1 - step / total),
        "epoch": round(3 * step / total, 2),
    }
    return f"{bar}\r{' ' * 60}\r{record}\n{bar}" + (_chatter(rng) if rng.random() < 0.002 else "")


def home_made(step, rng):
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(1_700_000_000 + step))
    text = (
        f"{stamp},{rng.randrange(1000):03d} - INFO - epoch: {step // 5000} step: {step} loss: "
        f"{_loss(step, rng):.4f}"
        f" acc: {rng.gauss(10, 1):.2f} lr: {1e-3 * (1 - step / TOTAL):.3e} time: "
        f"{rng.gauss(10, 1):.3f}\n"
    )
    if step % 1000 == 0:
        text += f"{stamp},000 - INFO - validation step: {step} loss: {_loss(step, rng):.4f}\n"
    return text + (_chatter(rng) if rng.random() < 0.002 else "")


def bring_into_memory(path):
    """So that the disk is not what is timed."""
    with path.open("rb", buffering=0) as file:
        while file.read(1 << 16):
            pass


@cache
def log_of(style, steps):
    """The path of a log of this many steps, which is written once and kept."""
    path = FOLDER / f"{style.__name__}-{steps}" / "train.log"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        rng, draft = random.Random(0), path.with_suffix(".draft")
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(style(step, rng) for step in range(1, steps + 1))
        draft.rename(path)
    return path
