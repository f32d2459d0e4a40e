"""Coverage-guided fuzzing of the readers and of the analysis behind them, with atheris.

python benchmarks/fuzz.py -max_total_time=600          every target, for an equal share of the time
python benchmarks/fuzz.py tables -max_total_time=60    one target
python benchmarks/fuzz.py tables FILE                  an input that failed, saved in build/fuzz

An input fails if it raises anything but `FormatError`, takes over 20 s or 1 GiB, or gives other
points when it is read in two pieces.
"""

import json
import struct
import subprocess
import sys
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

import atheris
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c

ROOT = Path(__file__).parent.parent
TESTS = ROOT / "tests"
sys.path.insert(0, str(TESTS))
with atheris.instrument_imports(include=["trainwatch"]):
    from support import failures, jobs, logs
    from trainwatch.core.reports.summary import summarize
    from trainwatch.parsers.format import FormatError
    from trainwatch.parsers.formats import FORMATS
    from trainwatch.parsers.lines.text import printable
    from trainwatch.parsers.settings import read_settings
    from trainwatch.parsers.structured.wandb_frames import MAGIC, FrameReader

FOLDER = ROOT / "build" / "fuzz"
LONGEST = 4096
LIMITS = (f"-max_len={LONGEST}", "-timeout=20", "-rss_limit_mb=1024")
TOTAL_TIME = "-max_total_time="
#: Random bytes never have a sound checksum, so binary records are parted by this and then framed.
BETWEEN_RECORDS = b"\xfe\xfe"
SETTINGS_NAMES = ("config.yaml", "config.json", "config.toml", "args.txt")

TABLES = (
    "step,loss,val_loss\n1,2.5,\n2,2.25,2.4\n",
    "epoch\tloss\ttime\n1/9\t2.5\t2031-04-09 10:00:00\n2/9\tnan\t2031-04-09 10:01:00\n",
    'note;step;loss\n"a\nb";1;2,5\nTotal;2;1.234,5\n',
    "step,metric,value,is_eval\n1,loss,2.5,False\n1,acc,0.5,True\n",
    '{"step": 1, "loss": 2.5}\n{"step": 2, "eval": {"loss": 2.25}, "split": "val"}\n',
    '{"training_iteration": 1, "done": true, "loss": NaN, "elapsed_time": "1:02:03"}\n',
)
DOCUMENTS = (
    jobs.state_text(30, best_model_checkpoint="out/checkpoint-20"),
    '{"loss": [2.5, 2.25], "val": {"acc": [0.5, null]}}',
    '[{"epoch": 1, "loss": 2.5, "phase": "train"}, {"epoch": 1, "loss": 2.4, "phase": "val"}]',
    "\ngcc-15M-1700000000000,1700000000010,1700000000021,1700000000030,",
)
SETTINGS = (
    "a: &a {lr: 1e-3, betas: [0.9, 0.95]}\nb:\n  <<: *a\n  p: !!python/tuple [1, 2]\n---\n- +c=1\n",
    '{"_wandb": {"value": 1}, "lr": {"value": 0.1}, "layers": [{"size": 8}]}',
    'name = "x"\nwhen = 2031-04-09\n[optim]\nlr = 3e-4\n[[data]]\npath = "a"\n',
    "Namespace(lr=0.1, name='x', sizes=[1, 2], device=device(type='cuda'))\n",
)


def points_in(ingest):
    return {
        (key, name): (series.steps.tobytes(), series.values.tobytes())
        for key, recorder in ingest.runs.items()
        for name, series in recorder.frozen(ingest.fed).series.items()
    }


def read_file(data):
    cut = zlib.crc32(data) % (len(data) + 1)
    try:
        whole = logs.ingested([data])
        in_pieces = logs.ingested([data[:cut], data[cut:]], previews=True)
    except FormatError:
        return
    assert points_in(in_pieces) == points_in(whole), f"it reads otherwise when cut at {cut}"
    for key in in_pieces.runs:
        json.dumps(summarize(logs.snapshot_of(in_pieces, key), now=0), allow_nan=False)


def read_failure(data):
    read_file(logs.megatron_line(1).encode() + data)


def read_wandb(data):
    """The last part is not framed, which tries the recovery from damage."""
    *records, rest = data.split(BETWEEN_RECORDS)
    whole = (b"\x01" + record for record in records)
    frames = (struct.pack("<IH", zlib.crc32(part), len(part) - 1) + part for part in whole)
    read_file(MAGIC + b"\xe1\xbe\x00" + b"".join(frames) + rest)


def read_events(data):
    *records, rest = data.split(BETWEEN_RECORDS)
    records.insert(0, Event(wall_time=1.7e9, file_version="brain.Event:2").SerializeToString())
    parts = (part for record in records for part in (struct.pack("<Q", len(record)), record))
    read_file(b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts) + rest)


def read_settings_file(data):
    for name in SETTINGS_NAMES:
        with suppress(FormatError):
            for pair in read_settings(name, data).items():
                assert all(printable(text) == text for text in pair), pair


def log_seeds():
    yield from ("\n".join([*format.samples, ""]) * 2 for format in FORMATS)
    for log in sorted(TESTS.glob("logs/*.log")):
        yield from (log.read_bytes()[:LONGEST], log.read_bytes()[-LONGEST:])
    yield from (path.read_bytes()[-LONGEST:] for path in sorted(TESTS.glob("cases/*/*.log")))


def table_seeds():
    cases = sorted([*TESTS.glob("cases/*/*.csv"), *TESTS.glob("cases/*/*.jsonl")])
    return [*TABLES, *(path.read_bytes()[: LONGEST // 4] for path in cases)]


def failure_seeds():
    return [
        logs.OUT_OF_MEMORY,
        failures.raised(2, failures.LOST_PEER) + failures.timed_out(1),
        failures.caught("OSError: [Errno 28] No space left on device") + logs.megatron_line(2),
        failures.torchrun_report([-15, -9], 1),
        "slurmstepd: error: *** JOB 7 ON gpu1 CANCELLED AT 2031-04-09T10:00:00 DUE TO TIME LIMIT\n",
        "srun: error: gpu2: task 3: Out Of Memory\nrun.sh: line 9: 41 Segmentation fault python\n",
    ]


def wandb_seeds():
    for path in sorted(TESTS.glob("trackers/*.wandb")):
        records = [record for _, record in FrameReader().records(path.read_bytes(), last=True)]
        for start in range(0, len(records), 6):
            yield b"".join(record + BETWEEN_RECORDS for record in records[start : start + 6])


def event_seeds():
    scalar, tensor, text = (Event(step=step, wall_time=1.7e9 + step) for step in (1, 2, 3))
    scalar.summary.value.add(tag="train/loss", simple_value=2.5)
    number = tensor.summary.value.add(tag="val/acc").tensor
    number.dtype, number.tensor_content = 1, struct.pack("<f", 0.5)
    settings = text.summary.value.add(tag="args/text_summary").tensor
    settings.dtype = 7
    settings.string_val.append(b'{"lr": 0.1, "max_steps": 10}')
    yield b"".join(event.SerializeToString() + BETWEEN_RECORDS for event in (scalar, tensor, text))


#: Each target's reading, and its first inputs.
TARGETS = {
    "logs": (read_file, log_seeds),
    "tables": (read_file, table_seeds),
    "documents": (read_file, lambda: DOCUMENTS),
    "failures": (read_failure, failure_seeds),
    "wandb": (read_wandb, wandb_seeds),
    "events": (read_events, event_seeds),
    "settings": (read_settings_file, lambda: SETTINGS),
}


def fuzz(name, arguments):
    read, seeds = TARGETS[name]
    inputs = FOLDER / name
    inputs.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        logs.write(inputs / f"seed-{number}", seed)
    if not any(Path(word).is_file() for word in arguments):
        arguments = [*arguments, str(inputs)]
    warnings.simplefilter("error", RuntimeWarning)  # numpy's would be printed over the screen
    atheris.Setup([sys.argv[0], *LIMITS, f"-artifact_prefix={inputs}-", *arguments], read)
    atheris.Fuzz()


def fuzz_each(arguments):
    """In a process each, as atheris ends its process."""
    shared = [
        f"{TOTAL_TIME}{max(1, int(word.removeprefix(TOTAL_TIME)) // len(TARGETS))}"
        if word.startswith(TOTAL_TIME)
        else word
        for word in arguments or [f"{TOTAL_TIME}600"]
    ]
    failed = [
        name for name in TARGETS if subprocess.call([sys.executable, __file__, name, *shared])
    ]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in TARGETS:
        fuzz(sys.argv[1], sys.argv[2:])
    else:
        fuzz_each(sys.argv[1:])
