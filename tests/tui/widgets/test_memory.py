from support import jobs
from support.logs import write
from support.screen import watch
from trainwatch.core.machines.gpu_history import GpuSample
from trainwatch.core.machines.gpus import Gpu
from trainwatch.core.machines.writer import WriterUse


async def test_a_gpu_that_fell_idle_looks_low(log):
    gpus = [Gpu(0, 30 << 30, 80 << 30, 0), Gpu(1, 10 << 30, 20 << 30, None), Gpu(2, 3 << 30, 0, 50)]
    history = {
        gpu.number: tuple(GpuSample(5.0 * n, gpu.utilisation, gpu.used) for n in range(120))
        for gpu in gpus
    }
    history[0] = (*(one._replace(utilisation=97) for one in history[0][:60]), *history[0][60:])
    async with watch(write(log, jobs.log_text())) as user:
        user.pretend(writer=WriterUse(2**30, gpus, gpu_history=history))
        await user.sees("gpu 0 ▇▇▇▄▁▁▁   0% 30/80 GiB", "▄▄▄ 10/20 GiB", "▄▄▄  50% 3.0 GiB")
        await user.resize(200, 50)
        await user.sees("▇▁▁▁▁▁   0% ▃▃▃▃▃▃▃▃▃▃ 30/80 GiB")
