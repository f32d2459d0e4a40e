import json
from pathlib import Path

from support.logs import megatron_line, trainwatch, write


def test_modellink_files_for_megatron(log):
    memory = (
        "[Rank {}] (after 10 iterations) memory (MB) | allocated: {} | max allocated: 9.0".format
    )
    write(
        log,
        "using world size: 8, x\n  global_batch_size ..... 32\n  seq_length ..... 1024\n"
        + megatron_line(10, None, ms=2152.2)
        + memory(3, 21633.0859375) + memory(0, 4.5) + "\n"
        + megatron_line(20, 7.365868) * 2,
    )  # fmt: skip
    trainwatch("export", log, "--to", "modellink", "-o", "out/a")
    assert (
        Path("out/a_loss.tsv").read_text()
        == "step\tloss\titer_time\n10\tinf\t2152.2\n" + "20\t7.365868\t900.0\n" * 2
    )
    assert Path("out/a_memory.tsv").read_text() == "rank_id\tmemory\n0\t4.5\n3\t21633.0859375\n"
    assert json.loads(Path("out/a_parameters.json").read_text()) == {
        "global_batch_size": 32,
        "seq_length": 1024,
        "world_size": 8,
    }


def test_modellink_files_for_deepspeed(log):
    write(
        log,
        '"train_batch_size": 256,\nsteps: 10 loss: 2.2985 iter time (s): 0.400 samples/sec: '
        "639.687\n",
    )
    trainwatch("export", log, "--to", "modellink", "-o", "a")
    assert Path("a_loss.tsv").read_text().splitlines()[1] == "10\t2.2985\t0.4"
    assert json.loads(Path("a_parameters.json").read_text()) == {
        "train_batch_size": 256,
        "seq-length": 0,
    }
