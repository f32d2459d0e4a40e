"""Runs the `trainwatch` command for tests without paying for its imports each time.

A server process imports the product once and forks for each call. The child is a real process with
its own folder, environment and standard streams, and it runs `main` and exits as the installed
command does. Tests of what happens at start-up use the installed command instead.
"""

import gc
import importlib
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

TIMEOUT_SECONDS = 120
STREAMS = ("stdin", "stdout", "stderr")
PRELOADED = ("trainwatch.cli.main", "trainwatch.core.api", "trainwatch.cli.reports.summary")


@cache
def server():
    """The server ends by itself when this process does, because its input closes."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # A process with threads cannot be forked safely, and numpy would start some.
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "support.fork_server"]
    return subprocess.Popen(command, cwd=Path(__file__).parents[1], env=env, text=True, **pipes)


def run(arguments, *, input="", env=None, cwd=".", limits=()):
    """Like `subprocess.run([TRAINWATCH, *arguments], capture_output=True, text=True)`.

    `limits` are pairs of a resource, such as `RLIMIT_CPU`, and the most of it that may be used.
    """
    with tempfile.TemporaryDirectory() as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in STREAMS)
        stdin.write_text(input)
        request = {
            "arguments": arguments,
            "streams": folder,
            "limits": limits,
            "cwd": os.path.abspath(cwd),
            "env": dict(os.environ if env is None else env),
        }
        print(json.dumps(request), file=server().stdin, flush=True)
        status = int(server().stdout.readline())
        assert status != -signal.SIGALRM, f"trainwatch {arguments} did not end"
        return subprocess.CompletedProcess(
            arguments, status, stdout.read_text(), stderr.read_text()
        )


def become_the_command(request):
    for descriptor, name in enumerate(STREAMS):
        opened = os.open(os.path.join(request["streams"], name), os.O_RDWR | os.O_CREAT)
        os.dup2(opened, descriptor)
        os.close(opened)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    for limited, most in request["limits"]:
        resource.setrlimit(limited, (most, most))
    signal.alarm(TIMEOUT_SECONDS)
    sys.argv = ["trainwatch", *request["arguments"]]
    sys.modules["trainwatch.cli.main"].main()


def serve():
    for module in PRELOADED:
        importlib.import_module(module)
    gc.freeze()  # Otherwise a child's first collection copies all of the server's memory.
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            become_the_command(json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    serve()
