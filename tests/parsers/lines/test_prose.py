import random

from support import logs
from support.reading import lines_described


def test_sampled_text_is_neither_described_nor_read():
    rng = random.Random(0)
    words = ["so", "the", "total", "cost", "of", "score", "is", "12", "345", "then", "map"]
    prose = "".join(" ".join(rng.choices(words, k=rng.randint(8, 30))) + ".\n" for _ in range(99))
    assert lines_described(prose) == []
    run = logs.run_of("".join(f"step {n} loss 0.{n}\n{prose}" for n in (1, 2, 3)))
    assert list(run.series) == ["train/loss"]


def test_a_metric_or_an_error_in_a_long_sentence_is_read():
    sentence = (
        "after a long and hard pass over all of the data that we have here the loss is 0.{}\n"
    )
    error = "RuntimeError: it has all gone wrong in a way that takes very many words to describe\n"
    run = logs.run_of("".join(map(sentence.format, (3, 2, 1))) + logs.TRACEBACK + error)
    assert run.series["train/loss"].last == 0.1
    assert run.record.launch.end.ending.text == error.strip()
