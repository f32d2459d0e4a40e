import pytest

from support.sweeps import board, rising, trial
from trainwatch.core.analysis.sweeps import settings
from trainwatch.core.errors import TrainwatchError


def test_settings_leave_out_paths_names_ids_and_times_and_come_once_each():
    for number, (lr, seed) in enumerate([("1e-3", 1), (0.001, 2), (0.1, 1), (0.1, 2)]):
        incidental = {
            "output_dir": f"/out/{number}",
            "run_name": f"r{number}",
            "wandb_id": f"x{number}",
            "start_time": f"2026-01-0{number + 1}",
            "data_dir": f"/scratch/job.57238{number}.0/data",
            "val_loss": 0.25 + number,
            "time_total_s": 60 + number,
            "master_port": 29500 + number,
        }
        trial("abcd"[number], rising(0.5), lr=lr, learning_rate=lr, seed=seed, **incidental)
    assert [(g.name, g.settings, g.score.n) for g in board().groups] == [
        ("lr=0.001", {"lr": 0.001}, 2),
        ("lr=0.1", {"lr": 0.1}, 2),
    ]


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("seed", "seed trainer.random_seed data_seed fold fold_idx random_state"),
        ("choice", "n_folds num_seeds model_name env_id optimizer.name dropout task_name"),
        ("incidental", "name run_id logging_dir best_metric device hydra.job.num logger.name"),
    ],
)
def test_kinds_of_setting(kind, names):
    assert {name: settings.kind_of(name) for name in names.split()} == dict.fromkeys(
        names.split(), kind
    )


def test_a_label_that_fits_two_settings_is_refused():
    trial("a", rising(0.5), actor={"lr": 0.1}, critic={"lr": 0.2})
    with pytest.raises(TrainwatchError, match=r"actor\.lr or critic\.lr"):
        board(group_by=["lr"])
