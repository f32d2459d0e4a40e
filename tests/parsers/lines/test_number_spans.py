import pytest

from trainwatch.parsers.lines.number_spans import DIGITS_TO_ZERO, free_numbers, without_numbers


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("step 1200 loss -0.53 lr 1e-05 x=1.5E+3", "step W loss F lr F x=F"),
        ("2031-04-09 10:11:41,128 v1.2.3 top5", "0000-00-00 00:00:00,000 v0.0.0 top0"),
        ("3/10 1,234 [0.1,0.25] 1.6/1.75", "0/00 0,000 [F,F] F/F"),
        ("mean@16:0.25 loss-0.125 -5", "mean@00:F loss-0.000 -W"),
        ("a      0.5  17 b", "a  F  W b"),
    ],
)
def test_free_numbers(line, shape):
    zeroed = line.encode().translate(DIGITS_TO_ZERO)
    marked = without_numbers(zeroed, free_numbers(zeroed))
    assert marked.decode().translate({0: "W", 13: "F"}) == shape
