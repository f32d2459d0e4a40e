"""Writes the simulated runs into real files: their past at once, and the rest in real time."""

from __future__ import annotations

import heapq
import os
import threading
import time
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from types import TracebackType

from trainwatch.core.demo import jobs, trainers
from trainwatch.core.demo.trainers import TrainerOutput, with_timestamp

_PLACEHOLDER = b"simulated weights\n"
#: This is more outputs than any trainer has, so the whole run is in the past.
_ALL = 10**6
#: The runs that are over at the start ended this long before.
_SECONDS_SINCE_THE_END = 25 * 60


def _simulated_runs() -> dict[str, tuple[Iterator[TrainerOutput], int]]:
    """Each run's simulated trainer, and how many of its outputs are already in the past."""
    return {
        "llama-1b": (trainers.megatron(3e-4, 1.86, eventful=True, seed=1), 3_220),
        "llama-1b-low-lr": (trainers.megatron(1e-4, 2.12, eventful=False, seed=2), 2_400),
        "mistral-lora": (trainers.mlx(), 245),
        "marian-en-de": (trainers.marian(), 1_000),
        "gpt-pipeline": (trainers.deepspeed(), 724),
        "qwen-sft": (trainers.huggingface(), 365),
        "math-grpo": (jobs.grpo(), 230),
        "pretrain-7b": (jobs.killed_rank(), _ALL),
        **{
            f"bert-lr{rate}-seed{seed}": (jobs.sweep_member(float(rate), seed), _ALL)
            for rate in ("5e-6", "2e-5", "1e-4")
            for seed in (1, 2)
        },
    }


class Simulation:
    def __init__(
        self, folder: Path, only: Container[str] | None = None, now: float | None = None
    ) -> None:
        """Writes the past of every run, or of those in `only`, as it stands at `now`."""
        self.logs: list[Path] = []
        self._trainers: list[Iterator[TrainerOutput]] = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._write_live, name="demo", daemon=True)
        now = now or time.time()
        for name, (trainer, past) in _simulated_runs().items():
            if only is not None and name not in only:
                continue
            log, outputs = folder / name / "train.log", list(islice(trainer, past))
            log.parent.mkdir(parents=True)
            end = now - _SECONDS_SINCE_THE_END * (len(outputs) < past)
            _write_outputs(log, outputs, end - sum(output.seconds for output in outputs))
            os.utime(log, (end, end))
            self.logs.append(log)
            self._trainers.append(trainer)

    def __enter__(self) -> Simulation:
        self._thread.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._stopping.set()
        self._thread.join()

    def _write_live(self) -> None:
        due: list[tuple[float, int, TrainerOutput]] = []

        def schedule_next(index: int, after: float) -> None:
            if output := next(self._trainers[index], None):
                heapq.heappush(due, (after + output.seconds, index, output))

        for index in range(len(self.logs)):
            schedule_next(index, time.time())
        while due and not self._stopping.wait(max(0, due[0][0] - time.time())):
            when, index, output = heapq.heappop(due)
            # The folder is removed when the terminal closes, which may be before this thread ends.
            with suppress(OSError):
                _write_outputs(self.logs[index], [output], when - output.seconds)
                schedule_next(index, when)


def _write_outputs(log: Path, outputs: list[TrainerOutput], clock: float) -> None:
    with log.open("a", encoding="utf-8", newline="") as file:
        for output in outputs:
            clock += output.seconds
            for name in output.files:
                os.makedirs((log.parent / name).parent, exist_ok=True)
                (log.parent / name).write_bytes(_PLACEHOLDER)
            if output.settings:
                log.with_name("config.yaml").write_text(output.settings, encoding="utf-8")
            file.write(with_timestamp(output.text, clock))
