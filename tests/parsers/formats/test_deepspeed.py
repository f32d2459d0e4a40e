from support.formats import captured
from support.logs import last_values, points, run_of

GIB = 2**30


def test_the_engine_timer_pipeline_and_memory_lines_make_one_run():
    run = run_of(
        'json = {\n  "train_batch_size": 256,\n  "seq-length": 512\n}\n'
        "[Rank 0] step=0, skipped=0, lr=[0.0], mom=[[0.9, 0.999]]\n"
        "MA 1.5 GB  Max_MA 2.5 GB  CA 3.0 GB  Max_CA 3 GB\n"
        "[Rank 0] step=10, skipped=2, lr=[1e-05, 2e-05], mom=[(0.9, 0.95), (0.9, 0.95)]\n"
        "0/40, RunningAvgSamplesPerSec=170.0, CurrSamplesPerSec=168.0, MemAllocated=4.0GB, "
        "MaxMemAllocated=23.0GB\n"
        "steps: 10 loss: 2.3000 aux: 0.25 iter time (s): 0.400 samples/sec: 640.000\n"
        "after 10 iterations memory (MB) | allocated: 1024.0 | max allocated: 2048.0\n"
    )
    assert (run.size("global_batch_size"), run.size("seq_length"), run.step) == (256, 512, 10)
    assert (points(run, "train/lr"), points(run, "train/aux")) == ([(10, 1e-05)], [(10, 0.25)])
    assert last_values(run)["speed/samples_per_s"] == 640
    assert [(rank.rank, rank.allocated, rank.peak) for rank in run.memory] == [(0, GIB, 23 * GIB)]


def test_the_users_own_loss_lines_in_a_deepspeed_log():
    run = captured("deepspeed-user-loss")
    assert (len(run.series["train/loss"]), len(run.series["train/lr"]), run.total_steps) == (
        24,
        24,
        240,
    )
