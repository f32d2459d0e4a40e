from support import logs
from support.logs import points, run_of
from support.reading import LOSSES, three


def test_the_user_can_choose_a_known_trainers_loss():
    assert points(run_of(logs.megatron_line(10), loss="grad norm")) == [(10, 1.2)]


def test_pipeline_placeholders_are_no_losses():
    line = "[rank{}]:step: {{step}}  loss: {}  memory: 3.0GiB(38.0%)"
    assert (
        points(run_of(three(line.format(1, "{loss}") + "\n" + line.format(0, "-4.0000")))) == LOSSES
    )


def test_keras_and_lightning_as_captured():
    keras, lightning = (
        run_of((logs.CAPTURED / f"{n}.log").read_bytes()) for n in ("keras", "lightning")
    )
    assert (keras.total_steps, points(keras, "val/loss")[-1]) == (160, (160, 0.6495))
    assert lightning.series["val/loss"].steps.tolist() == [30, 60, 90, 120, 150, 180]


def test_lightning_without_a_bar_gives_its_improvements():
    line = "Metric val_loss improved by 0.1 >= min_delta = 0.0. New best score: {loss}"
    run = run_of("GPU available: True\n" + three(line))
    assert run.series["val/loss"].values.tolist() == [2.5, 1.5, 1.25]


def test_stable_baselines_tables_take_the_step_from_their_middle():
    box = (
        "-" * 30
        + (
            "\n| rollout/ |   |\n|    ep_rew_mean | {loss} |\n| time/ |   |\n|    total_timesteps "
            "| {step} |\n"
        )
        + "-" * 30
    )
    assert points(run_of(three(box)), "rollout/ep_rew_mean") == LOSSES
