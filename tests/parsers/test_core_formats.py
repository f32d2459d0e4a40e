"""MLX, Megatron, DeepSpeed and Marian, in each of their variants."""

import math
import time

import pytest

from support import logs
from support.logs import last_values, megatron_line, points, run_of

GIB = 2**30


def captured(name):
    return run_of((logs.CAPTURED / f"{name}.log").read_bytes())


def test_mlx_classic_lines():
    run = run_of(logs.mlx_log(10, 600, scores={10: 1.9}) + "Test loss 1.800, Test ppl 6.050.\n")
    assert (run.step, run.total_steps) == (10, 600)
    assert last_values(run) == {
        "train/loss": 2.0,
        "train/lr": 1e-05,
        "speed/steps_per_s": 2.0,
        "speed/tokens_per_s": 800.0,
        "train/tokens": 4000,
        "memory/peak_bytes": 8.1e9,
        "val/loss": 1.9,
        "val/time_s": 1.0,
        "test/loss": 1.8,
        "test/ppl": 6.05,
    }


def test_mlx_table_as_a_terminal_got_it():
    run = captured("mlx-table-terminal")
    assert (run.total_steps, run.size("global_batch_size")) == (60, 4)
    assert points(run)[::5] == [(10, 3.165), (60, 1.01)]
    assert points(run, "speed/tokens_per_s")[0] == (10, 1238)
    assert points(run, "train/tokens")[1] == (20, 2000)
    assert [record.step for record in run.record.saves] == [20, 40, 60]


def test_an_mlx_resume_counts_from_one_and_supersedes_the_first_launch():
    run = captured("mlx-resumed")
    assert [step for step, _ in points(run, "val/loss")] == [1, 35, 70, 80]
    assert (len(run.series["train/loss"]), len(run.series.superseded("train/loss")[0])) == (8, 13)


def test_mlx_forks():
    run = run_of(
        "Starting training..., iterations: 50\n"
        "Iter 10: Val loss 0.700, Val chosen reward 0.100, Val accuracy 0.600, Val took 2.000s\n"
        "Iter 10: loss 0.690, chosen_r 0.100, lr 1.000e-05, it/s 0.500, tok/s 90.000, peak_mem "
        "9.100GB\n"
        "Iter 20: Train loss \x1b[92m0.61234567\x1b[0m, It/sec 0.5, trained_tok 12\n"
        "Iter 30:\n-----\nLoss: 0.500\nSpeed: 0.250 it/s, 80.0 tok/s\nMemory: 9.500GB\n"
    )
    assert points(run) == [(10, 0.69), (20, 0.61234567), (30, 0.5)]
    assert points(run, "memory/peak_bytes") == [(10, 9.1e9), (30, 9.5e9)]
    assert (run.total_steps, last_values(run)["val/chosen_reward"]) == (50, 0.1)


def test_megatron_fields_sizes_and_derived_tokens():
    run = run_of(
        "using world size: 8, data-parallel size: 8\n  seq_length ...... 1024\n"
        + megatron_line(20, 7.1, ms=2152.2)
    )
    values = last_values(run)
    assert values["speed/step_time_s"] == 2.1522
    assert values["speed/tokens_per_s"] == pytest.approx(32 * 1024 / 2.1522)
    assert (values["train/tokens"], values["train/samples"], values["train/loss"]) == (
        655360,
        640,
        7.1,
    )
    assert (run.series["speed/tokens_per_s"].derived, run.series["train/loss"].derived) == (
        True,
        False,
    )
    assert (run.size("world_size"), run.total_steps) == (8, 1000)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            " iteration 5/ 9 | consumed tokens: 800 | elapsed time per iteration (s): 3.50 | lm "
            "loss: 2.0E+00 |"
            " samples per second: 0.657 | tokens per gpu per second (tgs): 84.136 |",
            {"train/tokens": 800, "speed/step_time_s": 3.5, "speed/tokens_per_s_per_gpu": 84.136},
        ),
        (
            " samples/sec: 206.6 | iteration 5/ 9 | elapsed time per iteration (ms): 100.0 |"
            " approx flops per GPU: 900.0GFLOPS | lm_loss: 2.0E+00 |",
            {"speed/samples_per_s": 206.6, "speed/tflops_per_gpu": 0.9},
        ),
        (
            "INFO [2026-06-22 19:25:38] >>  iteration 5/ 9 | consumed samples: 8 | odd field | "
            "lm loss: 2.0000000000000000E+00 | load_balancing_loss: 1.5 | "
            "max_memory_allocated(GB): 19.00 |",
            {"train/load_balancing_loss": 1.5, "memory/peak_bytes": 19 * GIB},
        ),
    ],
)
def test_megatron_forks(line, expected):
    assert last_values(run_of(line + "\n")).items() >= (expected | {"train/loss": 2.0}).items()


def test_a_side_loss_does_not_throttle_for_a_vanished_one():
    line = " iteration 5/ 9 | consumed samples: 8 | load_balancing_loss: 1.5 |\n"
    assert "train/loss" not in run_of(line).series


def test_megatron_validation_test_and_named_sets():
    fields = " | lm loss value: {:E} | lm loss PPL: 2.0E+01 |\n".format
    run = run_of(
        megatron_line(100)
        + " validation loss at iteration 100" + fields(3.0)
        + " wiki2 loss at iteration 100" + fields(3.5)
        + megatron_line(110)
        + " validation loss at the end of training for val data" + fields(2.9)
        + " validation loss at iteration 110 on test set" + fields(2.8)
    )  # fmt: skip
    assert points(run, "val/loss") == [(100, 3.0), (110, 2.9)]
    assert (points(run, "test/loss"), points(run, "val/wiki2_loss")) == ([(110, 2.8)], [(100, 3.5)])


def test_memory_reports_that_share_a_line():
    report = (
        "[Rank {}] (after 10 iterations) memory (MB) | allocated: {} | max allocated: {} | "
        "reserved: 9.0 | max reserved: 9.0"
    )
    bridge = (
        "[Rank 7] (after 10 iterations) memory (GB) | mem-allocated-gigabytes: 0.001 | "
        "mem-max-allocated-gigabytes: 0.002\n"
    )
    run = run_of(
        megatron_line(10) + report.format(3, 2.0, 5.0) + report.format(0, 4.0, 4.5) + "\n" + bridge
    )
    assert [(rank.rank, rank.peak) for rank in run.memory] == [
        (0, 4.5 * 2**20),
        (3, 5 * 2**20),
        (7, 2e6),
    ]
    assert points(run, "memory/peak_bytes") == [(10, 5 * 2**20)]


def test_megatron_lines_win_over_deepspeed_lines():
    run = run_of(
        "steps: 10 loss: 5.1235 iter time (s): 0.900 samples/sec: 35.5\n"
        + megatron_line(10, 5.123456)
    )
    assert (points(run), last_values(run)["speed/samples_per_s"]) == ([(10, 5.123456)], 35.5)


def test_deepspeed():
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


def test_marian():
    run = captured("marian")
    assert (run.total_steps, run.size("world_size"), run.record.settings["valid-metrics"]) == (
        300,
        1,
        "ce-mean-words perplexity bleu",
    )
    assert points(run, "val/bleu_stalled")[-2:] == [(240, 0), (300, 1)]
    assert (run.best.metric, run.best.step) == ("val/ce-mean-words", 240)
    assert run.status(time.time()).state == "finished"


def marian_line(update, minute):
    stamp = f"[2024-01-02 {minute // 60:02d}:{minute % 60:02d}:00 mpi:0]"
    cost = "Cost 3.10000000 * 400,000 @ 4,100 after 9,000,000"
    return (
        f"{stamp} Ep. 2.5 : Up. {update} : Sen. 12,345 : {cost} : Time 60.00s : 6666.67 words/s : "
        "L.r. 3.0000e-04\n"
    )


def test_marian_long_cost_devices_and_active_time():
    start = "[2024-01-02 00:00:00] [marian] /bin/marian --devices 0 1 2 --model m.npz\n"
    run = run_of(
        start + "".join(marian_line(100 * n, m) for n, m in enumerate((1, 2, 3, 300, 301), 1))
    )
    values = last_values(run)
    assert (values["train/tokens"], values["train/epoch"], values["train/sentences"]) == (
        9e6,
        2.5,
        12345,
    )
    assert (values["speed/step_time_s"], run.size("world_size")) == (0.6, 3)
    assert (run.timeline.wall[-1], run.timeline.active[-1]) == (300 * 60, 4 * 60)


@pytest.mark.parametrize(
    ("metric", "best"), [("chrf", 2), ("valid-script", 2), ("perplexity", 1), ("ce-sum", 1)]
)
def test_marian_validators_have_their_direction(metric, best):
    lines = (f"[valid] Ep. 1 : Up. {n} : {metric} : {n}.5 : new best\n" for n in (1, 2))
    assert run_of("".join(lines)).best.step == best


def test_buffered_hugging_face_records_get_their_true_steps():
    run = captured("huggingface-buffered")
    assert run.series["train/loss"].steps.tolist() == list(range(10, 201, 10))
    assert run.series["val/loss"].steps.tolist() == [50, 100, 150, 200]


def test_a_killed_and_resumed_hugging_face_run():
    run = captured("huggingface-resumed")
    assert run.series["train/loss"].steps.tolist() == list(range(5, 301, 5))
    assert [(restart.reached, restart.first_step) for restart in run.record.restarts] == [
        (183, 151)
    ]


def test_the_zero_that_hugging_face_prints_for_nan_is_no_minimum():
    run = captured("huggingface-nan")
    losses = run.series["train/loss"]
    assert (losses.last, run.diverged) == (0, True)
    assert losses.values[losses.extreme(lowest=True)] > 0
    assert math.isnan(losses.honest_values[-1])


@pytest.mark.parametrize(
    ("epochs", "axis", "steps"),
    [((0.2, 0.4), "epoch", [0.2, 0.4]), ((0.01, 0.01), "record", [1, 2])],
)
def test_hugging_face_without_a_bar(epochs, axis, steps):
    run = run_of("".join(f"{{'loss': 1.5, 'epoch': {epoch}}}\n" for epoch in epochs))
    assert (run.record.axis, run.series["train/loss"].steps.tolist()) == (axis, steps)


def test_user_lines_inside_a_known_trainers_log():
    text = "".join(
        logs.mlx_line(step) + f"my eval: bleu={step / 10} loss=9.9\n" for step in (10, 20, 30)
    )
    run = run_of(text)
    assert points(run, "val/bleu") == [(10, 1), (20, 2), (30, 3)]
    assert points(run)[0] == (10, 2.0)
