from support.logs import points, run_of


def test_maces_replay_head_does_not_mix_with_the_head_that_is_tuned():
    line = "INFO: {}: head: {}, loss={}, RMSE_F=   66.00 meV / A\n".format
    tuned, replayed = [(0, 2.5), (1, 1.5), (2, 1.75)], [(0, 0.5), (1, 0.75), (2, 0.25)]
    text = "INFO: Started training, reporting errors on validation set\n"
    text += line("Initial", "pt_head", 9.5) + line("Initial", "Default", 9.5)
    for (epoch, own), (_, other) in zip(tuned, replayed, strict=True):
        text += line(f"Epoch {epoch}", "pt_head", other) + line(f"Epoch {epoch}", "Default", own)
    run = run_of(text)
    assert (points(run, "val/loss"), points(run, "pt_head/loss")) == (tuned, replayed)
    assert (run.best.metric, run.best.step) == ("val/loss", 1)
