"""`trainwatch demo`, without a terminal."""

from support.logs import trainwatch


def test_the_demo_says_it_is_simulated_and_among_many_runs_details_those_in_trouble():
    output = trainwatch("demo").stdout
    headings = [line.split()[0] for line in output.splitlines() if "): " in line[:40]]
    assert headings == ["qwen-sft", "pretrain-7b"]
    assert all(word in output for word in ("simulated", "what happened", "marian-en-de"))
