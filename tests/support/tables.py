"""The same three losses as a table or as JSON Lines."""

import csv
import io
import json

LOSSES = [(99, 2.5), (100, 1.5), (101, 1.25)]


def table(header, row, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header, *(row(*pair) for pair in LOSSES)])
    return text.getvalue()


def json_lines(record):
    return "".join(json.dumps(record(*pair)) + "\n" for pair in LOSSES)
