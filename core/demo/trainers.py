"""What simulated trainers print. The numbers are made up; the formats are the real ones."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class TrainerOutput(NamedTuple):
    """Text that a trainer prints after working for `seconds`. `{time}` becomes a timestamp."""

    seconds: float
    text: str
    #: Files that it writes first, relative to its folder.
    files: tuple[str, ...] = ()
    #: The text of a `config.yaml` that it writes first.
    settings: str = ""


def with_timestamp(text: str, when: float) -> str:
    return text.replace("{time}", time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(when)))


@dataclass
class LossCurve:
    """A power-law loss curve with noise."""

    start: float
    floor: float
    half_way: float
    noise: float
    seed: int
    rng: random.Random = field(init=False)

    def __post_init__(self) -> None:
        self.rng = random.Random(self.seed)

    def smooth(self, step: float) -> float:
        return float(self.floor + (self.start - self.floor) / (1 + step / self.half_way) ** 0.62)

    def loss(self, step: float) -> float:
        return self.with_noise(self.smooth(step), self.noise)

    def with_noise(self, value: float, share: float) -> float:
        return value * (1 + self.rng.gauss(0, share))


def _cosine_rate(peak: float, step: int, total: int) -> float:
    return peak * min(step / (0.02 * total), 0.55 + 0.45 * math.cos(math.pi * step / total))


def megatron(
    peak_rate: float, floor: float, *, eventful: bool, seed: int
) -> Iterator[TrainerOutput]:
    """A pretraining. With `eventful` it has a spike, and resumes after its job's time limit."""
    total, curve = 20_000, LossCurve(10.8, floor, 130, 0.006, seed)
    settings = {
        "global_batch_size": 96,
        "lr": peak_rate,
        "num_layers": 16,
        "seq_length": 2048,
        "train_iters": total,
    }
    start_up = "using world size: 4, data-parallel size: 1, pipeline-model-parallel size: 4\n"
    start_up += "".join(
        f"  {name} {'.' * (40 - len(name))} {value}\n" for name, value in settings.items()
    )
    yield TrainerOutput(0, start_up)
    steps = (
        [*range(4, 6_404, 4), *range(6_004, total + 1, 4)] if eventful else range(4, total + 1, 4)
    )
    previous, spike_step = 0, 4_212
    for step in steps:
        if step < previous:
            yield TrainerOutput(
                1,
                "slurmstepd: error: *** JOB 81 ON n1 CANCELLED AT 12:00:00 DUE TO TIME LIMIT ***\n",
            )
            yield TrainerOutput(
                640, start_up + "  successfully loaded checkpoint from ckpt at iteration 6000\n"
            )
        previous = step
        spike = math.exp(-(step - spike_step) / 9) if eventful and step >= spike_step else 0
        seconds = curve.with_noise(0.49, 0.008)
        yield TrainerOutput(
            4 * seconds,
            f" [{{time}}] iteration {step:8d}/{total:8d} | consumed samples: {step * 96:12d} |"
            f" elapsed time per iteration (ms): {1000 * seconds:.1f} |"
            f" learning rate: {_cosine_rate(peak_rate, step, total):.6E} | global batch size:    "
            "96 |"
            f" lm loss: {curve.loss(step) + 2.1 * spike:.6E} | loss scale: 1.0 |"
            f" grad norm: {curve.with_noise(0.25 + 6 / math.sqrt(step), 0.06) + 9 * spike:.3f} |"
            " number of skipped iterations:   0 | number of nan iterations:   0 |\n",
        )
        if step == 4:
            yield from (TrainerOutput(0, _memory_report(rank)) for rank in range(4))
        if step % 1000 == 0:
            score = curve.smooth(step) + 0.04 + (0.05 if step == 12_000 else 0)
            yield TrainerOutput(
                6,
                f" validation loss at iteration {step} | lm loss value: {score:.6E} |"
                f" lm loss PPL: {math.exp(score):.6E} |\n"
                f"  successfully saved checkpoint from iteration {step:7d} to ckpt\n",
                (f"ckpt/iter_{step:07d}/model_optim_rng.pt",),
            )


def _memory_report(rank: int) -> str:
    peak = (62_460.0, 58_130.0, 54_020.0, 60_810.0)[rank]
    return (
        f"[Rank {rank}] (after 4 iterations) memory (MB) | allocated: {42_190.0 - 310 * rank} |"
        f" max allocated: {peak} | reserved: {peak + 6_144} | max reserved: {peak + 6_144}\n"
    )


def mlx() -> Iterator[TrainerOutput]:
    """A fine-tune that overfits."""
    total, curve = 3_000, LossCurve(2.6, 0.35, 150, 0.045, 3)
    yield TrainerOutput(
        0, f"Loading pretrained model\nTraining\nStarting training..., iters: {total}\n"
    )
    yield TrainerOutput(9, "Iter 1: Val loss 2.581, Val took 8.912s\n")
    for step in range(10, total + 1, 10):
        if step % 200 == 0:
            score = 0.25 + curve.smooth(min(step, 1_000)) + 1.1e-4 * max(0, step - 1_000)
            yield TrainerOutput(3, f"Iter {step}: Val loss {score:.3f}, Val took 3.012s\n")
        rate = curve.with_noise(4.1, 0.03)
        yield TrainerOutput(
            10 / rate,
            f"Iter {step}: Train loss {curve.loss(step):.3f}, Learning Rate 1.000e-05, It/sec "
            f"{rate:.3f},"
            f" Tokens/sec {rate * 410:.3f}, Trained Tokens {step * 410}, Peak mem 9.412 GB\n",
        )
        if step % 200 == 0:
            files = ("adapters/adapters.safetensors", f"adapters/{step:07d}_adapters.safetensors")
            yield TrainerOutput(
                0, f"Iter {step}: Saved adapter weights to {files[0]} and {files[1]}.\n", files
            )
    yield TrainerOutput(0, "Saved final weights to adapters/adapters.safetensors.\n")


def marian() -> Iterator[TrainerOutput]:
    curve = LossCurve(8.9, 1.5, 900, 0.004, 4)
    yield TrainerOutput(
        0,
        "[{time}] [marian] Marian v1.12.0\n[{time}] [config] after: 40000u\n[{time}] [config] "
        "devices:\n"
        "[{time}] [config]   - 0\n[{time}] [config]   - 1\n[{time}] Training started\n",
    )
    for step in range(100, 40_001, 100):
        speed, counters = curve.with_noise(61_000, 0.015), f"Ep. {1 + step // 9_000} : Up. {step}"
        yield TrainerOutput(
            1.2e6 / speed,
            f"[{{time}}] {counters} : Sen. {step % 9_000 * 410:,} : Cost {curve.loss(step):.8f} :"
            f" Time {1.2e6 / speed:.2f}s : {speed:.2f} words/s : gNorm "
            f"{curve.with_noise(0.8, 0.04):.4f} :"
            f" L.r. {3e-4 * min(step / 4_000, (4_000 / step) ** 0.5):.4e}\n",
        )
        if step % 4_000 == 0:
            model = f"model/model.iter{step}.npz"
            yield TrainerOutput(
                20,
                f"[{{time}}] Saving model weights and runtime parameters to {model}\n"
                f"[{{time}}] [valid] {counters} : chrf : {66 - 4.6 * curve.smooth(step):.4f} : new "
                "best\n"
                f"[{{time}}] [valid] {counters} : ce-mean-words : {curve.smooth(step) - 0.3:.5f} : "
                "new best\n",
                (model,),
            )
    yield TrainerOutput(1, "[{time}] Training finished\n")


def deepspeed() -> Iterator[TrainerOutput]:
    """A run whose memory grows until it crashes."""
    curve = LossCurve(9.4, 2.9, 40, 0.02, 5)
    yield TrainerOutput(
        0, '[{time}] [INFO] DeepSpeed info: version=0.18.3\n  json = {"train_batch_size": 64}\n'
    )
    for step in range(2, 1_461, 2):
        seconds, peak = curve.with_noise(0.8, 0.02), 48 + 31 * step / 1_460
        yield TrainerOutput(
            2 * seconds,
            f"[{{time}}] [INFO] [Rank 0] step={step}, skipped=0, "
            f"lr=[{_cosine_rate(6e-4, step, 5_000)}], mom=[(0.9, 0.95)]\n"
            f"steps: {step} loss: {curve.loss(step):.4f} iter time (s): {seconds:.3f} samples/sec: "
            f"{64 / seconds:.3f}\n"
            + (
                f"MA {peak - 9:.2f} GB  Max_MA {peak:.2f} GB  CA {peak + 0.1:.2f} GB  Max_CA "
                f"{peak:.0f} GB\n"
            )
            * (step % 20 == 0),
        )
    yield TrainerOutput(
        1,
        'Traceback (most recent call last):\n  File "pretrain.py", line 214, in <module>\n    loss '
        "= engine.train_batch()\n"
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.50 GiB.\n",
    )


def trainer_bar(step: int, total: int, rate: float) -> str:
    """The progress bar of Hugging Face's Trainer."""
    done = "█" * (step * 10 // total)
    return f"\r{100 * step // total:3d}%|{done:<10}| {step}/{total} [00:00<00:00,  {rate:.2f}it/s]"


def trainer_record(bar: str, values: Mapping[str, float]) -> str:
    """The Trainer wipes its bar, prints a record, and draws the bar again."""
    record = {name: f"{value:.4g}" for name, value in values.items()}
    return f"{bar}\r{' ' * 50}\r{record}\n{bar}"


def huggingface() -> Iterator[TrainerOutput]:
    """A run that turns to NaN, which the Trainer prints as a loss of 0."""
    total, curve = 4_000, LossCurve(1.9, 0.8, 60, 0.05, 6)
    yield TrainerOutput(0, trainer_bar(0, total, 2.5))
    for step in range(5, total + 1, 5):
        loss, norm = (
            (curve.loss(step), curve.with_noise(1.1, 0.1)) if step < 1_700 else (0, math.nan)
        )
        rate, epoch = 2e-4 * (1 - step / total), step / 2_000
        values = {"loss": loss, "grad_norm": norm, "learning_rate": rate, "epoch": epoch}
        files = (f"output/checkpoint-{step}/model.safetensors",) if step % 500 == 0 else ()
        yield TrainerOutput(
            2, trainer_record(trainer_bar(step, total, curve.with_noise(2.5, 0.02)), values), files
        )
