"""Simulated jobs that are more than a loss curve: RL, a killed rank, and a sweep."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator

from trainwatch.core.demo.trainers import LossCurve, TrainerOutput, trainer_bar, trainer_record

_RANKS, _KILLED_RANK = 4, 2


def grpo() -> Iterator[TrainerOutput]:
    """TRL's GRPO, whose loss says nothing and whose reward rises."""
    total, rng = 600, random.Random(7)
    yield TrainerOutput(0, trainer_bar(0, total, 0.5))
    for step in range(1, total + 1):
        skill = 0.18 + 0.62 / (1 + math.exp(-(step - 110) / 38))
        values = {
            "loss": rng.gauss(0, 0.01),
            "grad_norm": rng.lognormvariate(-1, 0.2),
            "learning_rate": 1e-6 * (1 - step / total),
            "completions/mean_length": rng.gauss(190 + 330 * skill, 14),
            "reward": rng.gauss(skill, 0.045),
            "reward_std": rng.gauss(0.3, 0.02),
            "kl": rng.lognormvariate(math.log(0.0004 * step), 0.1),
            "entropy": rng.gauss(1.1 - 0.8 * skill, 0.02),
            "epoch": step / total,
        }
        bar = trainer_bar(step, total, rng.gauss(0.5, 0.01))
        yield TrainerOutput(2, trainer_record(bar, values))
        if step % 50 == 0:
            scores = {"eval_loss": 0.001, "eval_reward": skill - 0.03, "epoch": step / total}
            files = (f"output/checkpoint-{step}/model.safetensors",)
            yield TrainerOutput(4, trainer_record(bar, scores), files)


def killed_rank() -> Iterator[TrainerOutput]:
    """A torchrun job in which one rank's memory grows until the kernel kills it."""
    total, last, curve = 2_000, 940, LossCurve(10.4, 2.3, 60, 0.012, 8)
    for step in range(10, last + 1, 10):
        seconds, lines = curve.with_noise(3.1, 0.01), ""
        for rank in range(_RANKS):
            memory = 41.5 + rank / 10 + (34 * step / last if rank == _KILLED_RANK else 0)
            lines += (
                f"{{time}} [rank {rank}] INFO step {step}/{total} | loss {curve.loss(step):.4f} | "
                f"step_time {seconds:.3f}s | peak_mem {memory:.1f}GiB\n"
            )
        yield TrainerOutput(10 * seconds, lines)
        if step % 200 == 0:
            path, score = f"ckpt/step_{step}.pt", curve.smooth(step) + 0.05
            yield TrainerOutput(
                12,
                f"{{time}} [rank 0] INFO eval step {step} | val_loss {score:.4f}\n"
                f"{{time}} [rank 0] INFO saved checkpoint to {path}\n",
                (path,),
            )
    for rank in (0, 1, 3):
        yield TrainerOutput(
            0,
            f"[rank{rank}]: Traceback (most recent call last):\n"
            f'[rank{rank}]:   File "train.py", line 212, in <module>\n'
            f"[rank{rank}]:     loss.backward()\n"
            f"[rank{rank}]: RuntimeError: Connection reset by peer\n",
        )
    yield TrainerOutput(
        1,
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\n"
        "train.py FAILED\n"
        "Root Cause (first observed failure):\n[0]:\n"
        "  host      : gpu018\n"
        f"  rank      : {_KILLED_RANK} (local_rank: {_KILLED_RANK})\n"
        "  exitcode  : -9 (pid: 8213)\n"
        "  error_file: <N/A>\n"
        "  traceback : Signal 9 (SIGKILL) received by PID 8213\n",
    )


def sweep_member(rate: float, seed: int) -> Iterator[TrainerOutput]:
    """A classifier that is judged by its F1. A small rate is slow, and a large one overfits."""
    total, rng = 1_200, random.Random(f"{rate} {seed}")
    # The seed matters more as the rate grows.
    floor = 0.02 + 1_500 * rate * (0.2 + 0.6 * seed)
    curve = LossCurve(1.1, floor, 0.06 * rate**-0.7, 0.06, rng.randrange(1000))
    settings = f"learning_rate: {rate}\nseed: {seed}\nbatch_size: 32\nmetric_for_best_model: f1\n"
    yield TrainerOutput(0, trainer_bar(0, total, 4), settings=settings)
    for step in range(20, total + 1, 20):
        bar = trainer_bar(step, total, curve.with_noise(4, 0.02))
        values = {"loss": curve.loss(step), "learning_rate": rate * (1 - step / total)}
        yield TrainerOutput(5, trainer_record(bar, values | {"epoch": step / 400}))
        if step % 100 == 0:
            loss = curve.with_noise(curve.smooth(step) + 1.5 * rate * step, 0.02)
            scores = {"eval_loss": loss, "eval_f1": 1 - 0.42 * loss, "epoch": step / 400}
            files = (f"output/checkpoint-{step}/model.safetensors",)
            yield TrainerOutput(3, trainer_record(bar, scores), files)
    yield TrainerOutput(
        0, trainer_record(bar, {"train_runtime": 340, "train_loss": 0.41, "epoch": 3}) + "\n"
    )
