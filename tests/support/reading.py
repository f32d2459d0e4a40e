"""Short logs for the tests of the readers, and ways to look at what a reader gives."""

import random
import struct
from dataclasses import replace
from itertools import pairwise

from trainwatch.parsers.batch import Kind
from trainwatch.parsers.columns import present
from trainwatch.parsers.format import Format, Reread
from trainwatch.parsers.formats import GENERIC
from trainwatch.parsers.reader import LogReader
from trainwatch.parsers.record import AS_PRINTED, Field, LineRecord

LOSSES = [(10, 2.5), (20, 1.5), (30, 1.25)]


def three(template):
    """The template with `{step}` and `{loss}` filled in, once for each of `LOSSES`."""
    return "".join(template.format(step=step, loss=loss) + "\n" for step, loss in LOSSES)


def random_chunks(data, count):
    """The bytes, cut at this many places."""
    cuts = sorted(random.Random(count).sample(range(len(data)), min(len(data), count)))
    return [data[start:stop] for start, stop in pairwise([0, *cuts, len(data)])]


def bits(value):
    """Unlike floats, these compare equal for NaN, and unequal for 0.0 and -0.0."""
    return struct.pack("d", value)


def observations(chunks, **options):
    """The format's name, every value bit for bit, and every note, each with its place."""
    format = GENERIC
    while True:
        try:
            reader = LogReader(format, **options)
            batches = [*map(reader.feed, chunks), reader.finish()]
            break
        except Reread as request:
            format = request.format
    values = {
        (kind.name, offset, line, name, bits(value))
        for batch in batches
        for kind, rows in batch.rows.items()
        for name, column in rows.columns.items()
        if "/" in name or name in ("step", "time")
        for offset, line, value, is_printed in zip(
            rows.offsets.tolist(), rows.lines.tolist(), column, present(column), strict=True
        )
        if is_printed
    }
    return format.name, values, {noted for batch in batches for noted in batch.notes}


def lines_described(text):
    """The lines about which a reader asks the format."""
    described = []
    format = replace(GENERIC, records=lambda line: described.append(line) or ())
    LogReader(format, detect=False).feed(text.encode())
    return described


def decoded(numbers, unit=AS_PRINTED):
    """The values that a reader gives for a log with one of these numbers on each line."""
    kind, prefix = Kind("line"), "value "

    def records(text):
        return [LineRecord(kind, (Field("a/value", (len(prefix), len(text)), unit),))]

    reader = LogReader(Format("numbers", records=records), detect=False)
    batch = reader.feed("".join(f"{prefix}{number}\n" for number in numbers).encode())
    return batch.rows[kind].columns["a/value"].tolist()


def random_numbers(seed, count):
    """Numbers that differ only in their digits. The seed chooses their sign and their widths."""
    rng = random.Random(seed)
    longest = rng.choice((3, 8, 19))
    form = rng.choice(("", "-")) + "0" * rng.randint(1, longest)
    form += rng.choice(("", "." + "0" * rng.randint(1, longest)))
    exponent = rng.choice("eE") + rng.choice(("", "+", "-")) + "0" * rng.randint(1, 3)
    template = (form + rng.choice(("", exponent))).replace("0", "{}")
    return [
        template.format(*rng.choices("0123456789", k=template.count("{}"))) for _ in range(count)
    ]
