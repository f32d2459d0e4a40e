"""Logs two toy runs with a real tracker, and saves the tracker's own record in `truth.json`.

python tracker_toys.py wandb|mlflow|mlflow-files|trackio

Each run is a process of its own, and the second ends in an exception. The truth has this form,
with each series under the label that was logged, and no ending where the tracker records none:

    {NAME: {"series": {LABEL: [[STEP, VALUE], ...]}, "settings": {NAME: TEXT}, "ending": STATE}}
"""

import json
import os
import struct
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

PROJECT = "toys"
RUNS = {"steady": {"lr": 0.01, "hidden": 32}, "doomed": {"lr": 0.5, "hidden": 64}}
STEPS, EVERY, FAILS_AFTER = 30, 5, 25
#: W&B writes its file only when 32 KiB have gathered, or after some 15 seconds.
FILLER = {"filler": "." * 4000}
OFFLINE = {
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_DISABLE_GIT": "true",
    "WANDB_DISABLE_CODE": "true",
    "WANDB_DIR": os.getcwd(),
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "DO_NOT_TRACK": "true",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "TRACKIO_DIR": os.path.abspath("trackio"),
    "TRACKIO_STORAGE_MODE": "sqlite",
}
MLFLOW_STORES = {"mlflow": "sqlite:///mlflow.db", "mlflow-files": Path("mlruns").resolve().as_uri()}


def train(name, log):
    for step in range(1, STEPS + 1):
        values = {"train/loss": RUNS[name]["lr"] + 2 / step}
        if step % EVERY == 0:
            values["val/loss"] = 0.5 + abs(step - 15) / 70
        log(values, step=step)
        time.sleep(0.1)
        if name == "doomed" and step == FAILS_AFTER:
            raise RuntimeError("the toy has failed on purpose")


def log_run(tracker, name):
    if tracker == "wandb":
        import wandb

        settings = wandb.Settings(x_disable_stats=True, x_disable_meta=True, host="toy")
        with wandb.init(project=PROJECT, name=name, config=RUNS[name], settings=settings) as run:
            train(name, lambda values, step: run.log(values | FILLER, step=step))
    elif tracker == "trackio":
        import trackio

        trackio.init(PROJECT, name, config=RUNS[name], auto_log_gpu=False, auto_log_cpu=False)
        try:
            train(name, trackio.log)
        finally:
            trackio.finish()
    else:
        import mlflow

        mlflow.set_tracking_uri(MLFLOW_STORES[tracker])
        mlflow.set_experiment(PROJECT)
        with mlflow.start_run(run_name=name):
            mlflow.log_params(RUNS[name])
            train(name, mlflow.log_metrics)


def record(points, settings, ending):
    series = defaultdict(list)
    for label, step, value in sorted(points):
        series[label].append([step, value])
    own = {name: str(value) for name, value in settings.items() if not name.startswith("_")}
    return {"series": series, "settings": own, "ending": ending}


def wandb_records(path):
    """The SDK has no reader for an offline run, but it has the definitions of the records."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, parts = path.read_bytes(), 7, b""
    while at + 7 <= len(data):
        length, part = struct.unpack_from("<HB", data, at + 4)
        parts += data[at + 7 : at + 7 + length]
        at += 7 + length
        at += -at % 32768 if -at % 32768 < 7 else 0
        if part in (1, 4):
            yield Record.FromString(parts)
            parts = b""


def wandb_truth():
    def decoded(items):
        return {item.key or item.nested_key[0]: json.loads(item.value_json) for item in items}

    for path in Path("wandb").glob("offline-run-*/*.wandb"):
        records = list(wandb_records(path))
        run = next(r.run for r in records if r.HasField("run"))
        code = next(r.exit.exit_code for r in records if r.HasField("exit"))
        rows = [decoded(r.history.item) for r in records if r.HasField("history")]
        points = [(key, row["_step"], row[key]) for row in rows for key in row if "/" in key]
        ending = "failed" if code else "finished"
        yield run.display_name, record(points, decoded(run.config.update), ending)


def trackio_truth():
    from trackio.sqlite_storage import SQLiteStorage

    for name in SQLiteStorage.get_runs(PROJECT):
        rows = SQLiteStorage.get_logs(PROJECT, name)
        points = [(key, row["step"], row[key]) for row in rows for key in row if "/" in key]
        yield name, record(points, SQLiteStorage.get_run_config(PROJECT, name), None)


def mlflow_truth(store):
    from mlflow import MlflowClient

    client = MlflowClient(store)
    for run in client.search_runs([client.get_experiment_by_name(PROJECT).experiment_id]):
        histories = (client.get_metric_history(run.info.run_id, key) for key in run.data.metrics)
        points = [(point.key, point.step, point.value) for each in histories for point in each]
        yield run.info.run_name, record(points, run.data.params, run.info.status.lower())


def main(tracker):
    truths = {"wandb": wandb_truth, "trackio": trackio_truth}
    if tracker not in {*truths, *MLFLOW_STORES}:
        sys.exit(__doc__)
    for name in RUNS:
        done = subprocess.run([sys.executable, __file__, tracker, name], check=False)
        if bool(done.returncode) != (name == "doomed"):
            sys.exit(f"the run {name} ended with status {done.returncode}")
    truth = truths[tracker]() if tracker in truths else mlflow_truth(MLFLOW_STORES[tracker])
    Path("truth.json").write_text(json.dumps(dict(truth), indent=1))


if __name__ == "__main__":
    os.environ.update(OFFLINE)
    for variable in ("TRACKIO_SPACE_ID", "TRACKIO_SERVER_URL", "TRACKIO_WEBHOOK_URL"):
        os.environ.pop(variable, None)
    if len(sys.argv) == 3:
        log_run(*sys.argv[1:])
    else:
        main("".join(sys.argv[1:]))
