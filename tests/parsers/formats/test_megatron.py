import pytest

from support.logs import last_values, megatron_line, points, run_of

GIB = 2**30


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


def test_an_auxiliary_loss_does_not_stand_in_for_a_missing_loss():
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


def test_megatron_lines_win_over_deepspeed_lines():
    run = run_of(
        "steps: 10 loss: 5.1235 iter time (s): 0.900 samples/sec: 35.5\n"
        + megatron_line(10, 5.123456)
    )
    assert (points(run), last_values(run)["speed/samples_per_s"]) == ([(10, 5.123456)], 35.5)
