"""What is read from NVML, through the real bindings' own types and errors."""

import pynvml
import pytest

from support import gpus
from support.gpus import device
from trainwatch.core.machines.gpus import Gpu, Gpus

NOT_SUPPORTED = pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)


devices = gpus.devices


def test_without_a_driver_there_are_no_gpus(monkeypatch):
    def fail():
        raise pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)

    monkeypatch.setattr(pynvml, "nvmlInit", fail)
    assert Gpus().used_by([{1}]) == [[]]


@pytest.mark.parametrize(
    ("answers", "figures"),
    [
        ({}, (30, 80, 97)),
        ({"use": NOT_SUPPORTED}, (30, 80, None)),
        ({"memory": NOT_SUPPORTED, "processes": {6: 1, 7: 20, 8: 9}}, (21, 0, 97)),
        ({"memory": NOT_SUPPORTED, "processes": {7: None}}, (0, 0, 97)),
        ({"memory": {"total": 0, "used": 0}}, (20, 0, 97)),
        ({"processes": {8: 20}}, None),
        ({"handle": pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)}, None),
        ({"processes": pynvml.NVMLError(pynvml.NVML_ERROR_FUNCTION_NOT_FOUND)}, None),
    ],
)
def test_a_gpu_gives_what_it_can_and_never_hides_the_next(devices, answers, figures):
    devices += [device(**answers), device()]
    first = [Gpu(0, *figures)] if figures else []
    assert Gpus().used_by([{6, 7}, {5}]) == [[*first, Gpu(1, 30, 80, 97)], []]
