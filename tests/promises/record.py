"""Records what a release promises, for test_promises.py to hold later code to.

Run it with the Python of an environment in which that release is installed:

    python tests/promises/record.py 0.1.0

A recording is never made again: a later release gets a folder of its own.
"""

import inspect
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
CAPTURED = HERE.parent / "logs"
TRAINWATCH = Path(sys.executable).with_name("trainwatch")
#: Stands for the job's folder in an export's index, which holds absolute paths.
ROOT = "{root}"

SETTINGS = """version = 1
metric = "val/acc"

[[log]]
match = "gan-*.log"
pattern = ['#(?P<step>\\d+) G (?P<g>[\\d.]+) D (?P<d>[\\d.]+)']
loss = "g"

[[log]]
match = "odd.log"
format = "generic"
step = "tick"
loss = "j"
"""


def loss_at(step):
    return 1 + 20 / (step + 10) + step % 3 / 77


def lines(first, last):
    steps = range(first, last + 1)
    return "".join(f"step {step}/90 | loss {loss_at(step):.4f} | lr 1.0e-04\n" for step in steps)


def table(last):
    rows = (f"{step},{loss_at(step)},{1 - 1 / step}\n" for step in range(1, last + 1))
    return "step,train_loss,train_acc\n" + "".join(rows)


#: For each export: its source, its files when the export began, and its files later on.
EXPORTS = {
    "one-log": (
        "train.log",
        {"train.log": lines(1, 30)},
        {"train.log": lines(1, 35) + lines(21, 60)},
    ),
    "log-and-table": (
        "runs",
        {"runs/a/train.log": lines(1, 30), "runs/a/metrics.csv": table(30)},
        {"runs/a/train.log": lines(1, 60), "runs/a/metrics.csv": table(60)},
    ),
    "resumed-later": (
        "runs",
        {"runs/slurm-9.out": lines(1, 30)},
        {"runs/slurm-9.out": lines(1, 30), "runs/slurm-10.out": lines(31, 60)},
    ),
    "resumed-already": (
        "runs",
        {"runs/slurm-8.out": lines(1, 20), "runs/slurm-9.out": lines(21, 30)},
        {
            "runs/slurm-8.out": lines(1, 20),
            "runs/slurm-9.out": lines(21, 40),
            "runs/slurm-10.out": lines(41, 60),
        },
    ),
}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def call(folder, *words):
    command = [TRAINWATCH, *map(str, words)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def commands():
    from trainwatch.cli.main import trainwatch

    def described(option):
        return {"flag": option.is_flag, "choices": list(getattr(option.type, "choices", []))}

    return {
        name: {
            spelling: described(option)
            for option in command.params
            for spelling in option.opts
            if spelling.startswith("-")
        }
        for name, command in trainwatch.commands.items()
    }


def api():
    from trainwatch import core

    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [f"{parameter.kind.name} {parameter.name}" for parameter in found]

    run = core.read(CAPTURED / "marian.log")
    return {
        "names": sorted(core.__all__),
        "run": [name for name in dir(run) if not name.startswith("_")],
        "series": list(core.Series._fields),
        **{name: parameters(getattr(core, name)) for name in ("read", "read_all", "follow")},
    }


def key_paths(value, path=""):
    """Every JSON key with the keys above it, such as `best.available.step`."""
    if isinstance(value, list):
        return {key for item in value for key in key_paths(item, path)}
    if not isinstance(value, dict) or path in (".config", ".skipped"):
        return set()
    paths = {key: f"{path}.{'*' if path == '.series' else key}" for key in value}
    return {*paths.values()} | {key for k in value for key in key_paths(value[k], paths[k])}


def summaries(folder):
    """The JSON keys, and each captured log's name, format and series."""
    shutil.copytree(CAPTURED, folder, dirs_exist_ok=True)
    write_files(folder, {"model/model.iter100.npz": "weights"})
    logs = sorted(log.name for log in CAPTURED.glob("*.log"))
    runs = [json.loads(call(folder, "summary", "--json", log).stdout)[0] for log in logs]
    return {
        "keys": sorted(key_paths(runs)),
        "logs": {
            log: {"name": run["name"], "format": run["format"], "series": sorted(run["series"])}
            for log, run in zip(logs, runs, strict=True)
        },
    }


def exit_codes(folder):
    failure = "Traceback (most recent call last):\nValueError: no\n"
    write_files(folder, {"good.log": lines(1, 90), "bad.log": lines(1, 9) + failure, "new.log": ""})
    calls = (
        *(f"check {log}.log" for log in ("good", "bad", "new", "absent")),
        *("summary bad.log", "summary absent.log", "summary --no-such-flag", "explain good.log"),
        *("best good.log", "best good.log bad.log", "export good.log --to csv"),
    )
    return {words: call(folder, *words.split()).returncode for words in calls}


def with_settings(folder):
    """What the settings file makes of two logs that need it."""
    steps = range(1, 6)
    files = {
        "gan-1.log": "".join(f"#{n} G {9 - n}.5 D 0.{n}\n" for n in steps),
        "odd.log": "".join(
            f"tick {5 * n} j {9 - n}.5 k 0.{n}\nval_loss {n}.5 val_acc 0.{n}\n" for n in steps
        ),
    }
    write_files(folder, files)
    runs = (json.loads(call(folder, "summary", "--json", log).stdout)[0] for log in files)
    return [[run["series"]["train/loss"]["last"], (run["best"] or {}).get("step")] for run in runs]


def main(release):
    stored = HERE / release
    stored.mkdir()
    (stored / "trainwatch.toml").write_text(SETTINGS)
    with tempfile.TemporaryDirectory() as scratch:
        folders = {name: Path(scratch, name) for name in ("logs", "codes", "toml", *EXPORTS)}
        write_files(folders["toml"], {"trainwatch.toml": SETTINGS})
        surface = {
            "commands": commands(),
            "api": api(),
            **summaries(folders["logs"]),
            "exit codes": exit_codes(folders["codes"]),
            "settings": with_settings(folders["toml"]),
        }
        (stored / "surface.json").write_text(json.dumps(surface, indent=1) + "\n")
        for name, (source, files, _) in EXPORTS.items():
            write_files(folders[name], files)
            call(folders[name], "export", source, "--to", "tensorboard", "-o", stored / name)
            index = stored / name / "trainwatch-export.json"
            index.write_text(index.read_text().replace(str(folders[name]), ROOT))


if __name__ == "__main__":
    main(sys.argv[1])
