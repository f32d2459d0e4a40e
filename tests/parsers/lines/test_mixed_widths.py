import random

from support.reading import bits, decoded, observations, random_numbers


def test_every_value_is_the_float_of_its_text():
    texts = [text for seed in range(400) for text in random_numbers(seed, 4)]
    assert [*map(bits, decoded(texts))] == [bits(float(text)) for text in texts]


def test_floats_printed_in_full_read_the_same_as_they_do_line_by_line():
    rng = random.Random(0)
    data = "".join(
        f"step {step} loss {rng.lognormvariate(0, 1)} lr {3e-4 * rng.random()} acc {step % 13}\n"
        for step in range(60, 140)
    ).encode()
    assert observations([data]) == observations([data], line_by_line=True)
