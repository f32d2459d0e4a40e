from support.sweeps import board, seeds


def test_numbers_have_the_digits_that_tell_the_first_two_apart():
    seeds("a", 0.8004)
    seeds("b", 0.8001)
    assert "0.8004, 0.0003 better" in board().headline
