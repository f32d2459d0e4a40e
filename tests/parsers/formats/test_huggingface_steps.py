from support.formats import captured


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
