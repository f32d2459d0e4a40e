"""`trainwatch explain`."""

from support.logs import mlx_line, trainwatch, write


def test_explain_shows_what_was_and_was_not_read(log):
    output = trainwatch(
        "explain", write(log, "".join(mlx_line(n) + f"<{n}|0.5>\n" for n in (10, 20, 30)))
    ).stdout
    read, _, unread = output.partition("gave no point")
    assert "format: mlx, because of this line: Iter 10" in read
    assert "→ train/loss, train/lr" in read
    assert "3×  <10|0.5>" in unread
