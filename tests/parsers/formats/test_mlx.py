from support import logs
from support.formats import captured
from support.logs import last_values, points, run_of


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


def test_user_lines_inside_a_known_trainers_log():
    text = "".join(
        logs.mlx_line(step) + f"my eval: bleu={step / 10} loss=9.9\n" for step in (10, 20, 30)
    )
    run = run_of(text)
    assert points(run, "val/bleu") == [(10, 1), (20, 2), (30, 3)]
    assert points(run)[0] == (10, 2.0)
