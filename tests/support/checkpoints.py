"""Logs and files for tests of checkpoints, and short ways to ask which one is offered."""

from functools import cache
from pathlib import Path

from support import jobs
from support.logs import mlx_log, run_of, write
from trainwatch.core.analysis.advice import advise, advise_resuming
from trainwatch.core.analysis.checkpoints.locating import JobFolders
from trainwatch.core.sources.files import LOCAL, LocalFiles

#: Lowest in the sixth epoch.
EPOCH_LOSSES = (0.9, 0.7, 0.6, 0.52, 0.47, 0.44, 0.46, 0.49, 0.53, 0.57)
#: Lowest at step 40.
MLX_SCORES = {20: 1.5, 40: 1.2, 60: 1.3, 80: 1.4}
FINISHED = "Training finished.\n"


@cache
def record_of(text):
    return run_of(text).record


def folders_around(*paths, files=LOCAL):
    return JobFolders(files, paths or ["train.log"])


def save(*paths):
    """Writes files whose content shows nothing about whether they are whole."""
    jobs.files(dict.fromkeys(paths, "weights"))


def epoch_text(first=1, losses=EPOCH_LOSSES, before="", after=""):
    """`before` and `after` are printed around each epoch's line, with its number for `{}`."""
    return "".join(
        f"{before.format(n)}Epoch {n}/10 | train_loss: {loss / 2} | val_loss: {loss}\n"
        + after.format(n)
        for n, loss in enumerate(losses, first)
    )


def epoch_files(numbers, stem="epoch"):
    return [f"{stem}_{number}.pth" for number in numbers]


def mlx_run(saves, on_disk=None, after=""):
    write(Path("run/train.log"), mlx_log(80, scores=MLX_SCORES, saves=saves) + after)
    steps = saves if on_disk is None else on_disk
    save(*(f"run/adapters/{step:07d}_adapters.safetensors" for step in steps))
    return jobs.the_run("run/train.log")


def offered(text, paths, *, log="train.log", resume=False, **options):
    """Returns the path and the caveats that `trainwatch best` has for this log and these files."""
    save(*paths)
    run = jobs.the_run(write(Path(log), text), **options)
    checkpoint, caveats = advise_resuming(run) if resume else advise(run)
    return checkpoint and checkpoint.path, "; ".join(caveats)


class FarFiles(LocalFiles):
    """Local files that pass for those of the machine `gpu1`. Opening one raises `error`, if set."""

    local = False

    def __init__(self, error=None):
        self.error = error
        self.opened = []

    def open(self, path):
        if self.error:
            raise self.error
        self.opened.append(path)
        return super().open(path)

    def address(self, path):
        return f"gpu1:{path}"
