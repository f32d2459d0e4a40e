import pytest

from support.logs import run_of
from trainwatch.parsers.general.notations.pairs import text_tokens


def test_two_signs_before_a_number_do_not_stop_the_reading():
    run = run_of("".join(f"step {n} loss --0.{n}\n" for n in range(9)))
    assert list(run.series) == ["train/loss"]


@pytest.mark.parametrize(
    ("text", "labelled"),
    [
        ("step 3/10 | val loss: 0.5 (0.7)", [("step", "3"), ("val loss", "0.5")]),
        ("Top 1 accuracy: 0.9", [("Top 1 accuracy", "0.9")]),
        ("LR (group 0)=0.5", [("LR (group 0)", "0.5")]),
        ("Loss at step 3: 2.5", [("step", "3"), ("Loss", "2.5")]),
        ("Loss over 30 batches: 2.5", [("Loss", "2.5")]),
        ("loss tensor(0.5)", [("loss", "0.5")]),
        ("Accuracy: 9668/10000 (97%)", [("Accuracy", "97")]),
        ("3epoch loss0.5", [("epoch", "3"), ("loss", "0.5")]),
    ],
)
def test_each_number_gets_the_label_that_a_person_would_give_it(text, labelled):
    assert [(token.label, text[slice(*token.value)]) for token in text_tokens(text)] == labelled
