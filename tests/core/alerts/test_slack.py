import html
import itertools

from trainwatch.core.alerts.slack import as_plain_text


def test_log_text_makes_no_mention_and_no_link():
    pieces = [*"<>&@#:/.]( \x1b\nx", "!channel", "here", "https", "://", "www", "lt;"]
    for parts in itertools.product(pieces, repeat=3):
        shown = as_plain_text(" " + "".join(parts))
        active = ("<", ">", "://", "](", "@here", " www.", "\n")
        assert not any(piece in shown for piece in active), parts


def test_ordinary_text_and_paths_stay_as_they_are():
    text = "a < b && c in <module>, #3. Resume from me@gpu1:runs/a_b/step_80.pt"
    assert html.unescape(as_plain_text(text)) == text
    long = as_plain_text("<" * 5000 + text)
    assert (len(long) <= 3000, long.endswith("step_80.pt")) == (True, True)
