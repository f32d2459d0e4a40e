"""The jobs of the soak. Each kind leaves its files as one sort of real job does."""

import random
import struct
import time
from contextlib import ExitStack

import generated
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c

STEPS_A_SECOND = 25
SAVE_EVERY = 100
#: On average. A file that comes and goes between two polls cannot be followed by name, so none
#: lasts for less than the least.
STEPS_A_ROTATION, STEPS_A_LAUNCH, MIN_STEPS_A_FILE = 500, 2000, 150
#: The time from a crash to the next launch.
PAUSE_STEPS = 3 * STEPS_A_SECOND
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n'
CAUSE = TRACEBACK + "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB\n"
EFFECT = TRACEBACK + "RuntimeError: Connection closed by peer\n"


class RotatedLog:
    """It is opened for each line, and renamed now and then. Each new file counts as a launch."""

    def __init__(self, folder, seed):
        self.source = folder / f"rotated-{seed}.log"
        self.source.touch()
        self.rng, self.step, self.rotated_at, self.launches = random.Random(seed), 0, 0, 1

    def advance(self, *, may_crash):
        self.step += 1
        is_due = self.rng.random() < 1 / STEPS_A_ROTATION
        if is_due and self.step - self.rotated_at >= MIN_STEPS_A_FILE:
            self.source.rename(self.source.with_suffix(".old"))
            self.rotated_at, self.launches = self.step, self.launches + 1
        with self.source.open("a") as file:
            file.write(generated.megatron(self.step, self.rng))


class Relaunched:
    """It holds its files open, crashes now and then, and resumes from its last save."""

    def __init__(self, folder, seed):
        self.source = folder / f"{type(self).__name__.lower()}-{seed}"
        self.seed, self.rng, self.files = seed, random.Random(seed), ExitStack()
        self.step = self.launches = self.pause = 0
        self.launch()

    def open(self, name):
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return self.files.enter_context(path.open("ab", buffering=0))

    def launch(self):
        self.launches += 1
        self.step = self.launched_at = self.step - self.step % SAVE_EVERY
        #: For each rank, where its steps go and where its errors go.
        self.streams = self.open_streams()
        if self.step:
            self.say(lambda rank: f"Resuming from ckpt/step_{self.step}.pt")

    def advance(self, *, may_crash):
        if self.pause:
            self.pause -= 1
            if not self.pause:
                self.launch()
            return
        self.step += 1
        self.report()
        is_due = self.rng.random() < 1 / STEPS_A_LAUNCH
        if may_crash and is_due and self.step - self.launched_at >= MIN_STEPS_A_FILE:
            for rank, (_, errors) in enumerate(reversed(self.streams)):
                errors.write((EFFECT if rank else CAUSE).encode())
            self.files.close()
            self.pause = PAUSE_STEPS

    def loss(self, rank):
        return (
            1.9
            + 9 / self.step**0.3
            + random.Random(f"{self.seed} {self.step} {rank}").random() / 20
        )

    def report(self):
        step = f"step {self.step}/{generated.TOTAL}"
        self.say(lambda rank: f"{step} | loss {self.loss(rank):.4f} | lr 3e-04")
        if self.step % SAVE_EVERY == 0:
            self.say(lambda rank: f"Saved checkpoint to ckpt/step_{self.step}.pt")

    def say(self, line_of):
        now = time.time()
        stamp = f"{time.strftime('%F %T', time.localtime(now))},{int(now % 1 * 1000):03d}"
        for rank, (output, _) in enumerate(self.streams):
            output.write(f"{stamp} {line_of(rank)}\n".encode())


class Ranks(Relaunched):
    """Each launch appends to the same four files."""

    def open_streams(self):
        return [(self.open(f"log_rank{rank}.txt"),) * 2 for rank in range(4)]


class Attempts(Relaunched):
    """As torchrun leaves them."""

    def open_streams(self):
        folders = (f"attempt_{self.launches - 1}/{rank}" for rank in range(2))
        return [(self.open(f"{f}/stdout.log"), self.open(f"{f}/stderr.log")) for f in folders]


class Streams(Relaunched):
    def open_streams(self):
        name = f"slurm-{1000 * self.seed + self.launches}"
        return [(self.open(f"{name}.out"), self.open(f"{name}.err"))]


class Events(Streams):
    """Each launch also begins an event file."""

    def open_streams(self):
        self.events = self.open(f"tb/events.out.tfevents.{int(time.time())}.host.{self.launches}.0")
        self.record(Event(wall_time=time.time(), file_version="brain.Event:2"))
        return super().open_streams()

    def report(self):
        super().report()
        event = Event(wall_time=time.time(), step=self.step)
        event.summary.value.add(tag="train/loss", simple_value=self.loss(0))
        self.record(event)

    def record(self, event):
        data = event.SerializeToString()
        parts = (struct.pack("<Q", len(data)), data)
        self.events.write(b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts))


KINDS = (RotatedLog, Ranks, Attempts, Streams, Events)
