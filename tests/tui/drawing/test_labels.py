from trainwatch.tui.drawing.labels import short_label


def test_a_short_label_keeps_what_the_series_is():
    names = ("info/learner/default_policy/kl", "val/rewards/accuracy", "response_length/mean")
    assert [short_label(name, 16) for name in names] == [
        "kl",
        "val/rewa…ccuracy",
        "response…th/mean",
    ]
