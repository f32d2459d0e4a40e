"""Real shells and pipelines around a toy trainer that forks workers."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support.logs import eventually, write
from trainwatch.core.machines.writer import Writers

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="follows pipes through /proc")
#: It forks three workers, and then writes its own ID and theirs into NAME.pids.
TRAINER = """
import os, signal, sys, time
name = sys.argv[1]
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
pids = [os.getpid()]
print("step 1 loss 2.0", flush=True)
for _ in range(3):
    if not (pid := os.fork()):
        time.sleep(600)
        os._exit(0)
    pids.append(pid)
open(name + ".draft", "w").write(" ".join(map(str, pids)))
os.rename(name + ".draft", name + ".pids")
time.sleep(600)
"""


@pytest.fixture
def start():
    """Starts a bash script, in which `$TRAIN NAME` is a trainer."""
    write(Path("train.py"), TRAINER)
    environment = os.environ | {"TRAIN": f"{sys.executable} -S train.py"}
    shells = []

    def start(script):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        command = ["bash", "-c", script]
        shells.append(subprocess.Popen(command, env=environment, start_new_session=True, **quiet))

    yield start
    for shell in shells:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()


def pids_of(name):
    """The trainer's, and then its workers'."""
    eventually(Path(f"{name}.pids").exists)
    log = Path(f"{name}.log")
    eventually(lambda: log.exists() and log.stat().st_size)
    return list(map(int, Path(f"{name}.pids").read_text().split()))


def kill(*pids):
    def has_ended(pid):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        return True

    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: all(map(has_ended, pids)))


def watching(*logs):
    """A function that samples the logs. It has done so twice, as one sighting is not trusted."""
    writers = Writers()
    for _ in range(2):
        writers.sample(logs)
    return lambda: writers.sample(logs)
