"""The kind of failure that an error's message shows."""

import pytest

from support.failures import OOM, incident, raised


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (OOM, "gpu-memory"),
        ("RuntimeError: Triton Error [CUDA]: out of memory", "gpu-memory"),
        (
            "XlaRuntimeError: RESOURCE_EXHAUSTED: Ran out of memory in memory space hbm",
            "gpu-memory",
        ),
        ("RuntimeError: [metal::malloc] Resource limit (499000) exceeded.", "exception"),
        ("numpy._core._exceptions._ArrayMemoryError: Unable to allocate 7 GiB", "host-memory"),
        ("MemoryError", "host-memory"),
        ("ray.exceptions.OutOfMemoryError: Task was killed: node is low on memory", "host-memory"),
        (
            "RuntimeError: unable to write to file </torch_1_2>: No space left on device",
            "host-memory",
        ),
        ("OSError: [Errno 122] Disk quota exceeded", "disk-full"),
        ("RuntimeError: [enforce fail at inline.cc:672] . unexpected pos 178 vs 177", "disk-full"),
        ("RuntimeError: CUDA error: uncorrectable ECC error encountered", "gpu-fault"),
        ("RuntimeError: CUDA error: device-side assert triggered", "exception"),
        ("torch.distributed.DistNetworkError: The client socket has timed out", "network"),
        ("RuntimeError: DataLoader worker (pid 4) is killed by signal: Killed.", "killed"),
        (
            "RuntimeError: DataLoader worker (pid 4) is killed by signal: Segmentation fault.",
            "crash",
        ),
        (
            "submitit.core.utils.UncompletedJobError: Job not requeued because: timed-out",
            "time-limit",
        ),
        ("KeyboardInterrupt", "interrupted"),
        ("StopIteration", "exception"),
    ],
)
def test_an_exception_has_a_kind(error, kind):
    found = incident(raised(None, error))
    assert (found.kind, found.text, found.place.line, found.step) == (kind, error, 9, 94)
