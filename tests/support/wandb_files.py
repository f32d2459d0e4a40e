"""Builds `.wandb` files record by record."""

import json
import struct
import zlib

from support.trackers import FIXTURES, observe

HEADER = b":W&B\xe1\xbe\x00"
BLOCK = 1 << 15
REAL = (FIXTURES / "wandb-0.32.wandb").read_bytes()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value % 2**64)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def row(step, values):
    items = {**values, "_step": step, "_timestamp": 1.7e9 + step}.items()
    return field(2, b"".join(field(1, field(1, k) + field(16, json.dumps(v))) for k, v in items))


def printed(text):
    return field(13, field(3, text))


def exits(code):
    return field(18, field(1, code))


def framed(*records):
    data = bytearray(HEADER)
    for record in records:
        first = True
        while record:
            room = BLOCK - len(data) % BLOCK - 7
            if room < 0:
                data += bytes(room + 7)
                continue
            part, record = record[:room], record[room:]
            kind = bytes([(2 if first else 3) if record else (1 if first else 4)])
            data += struct.pack("<IH", zlib.crc32(kind + part), len(part)) + kind + part
            first = False
    return bytes(data)


def run_of_rows(*rows):
    return observe(framed(*(row(step, values) for step, values in enumerate(rows)))).run


def steps(run, name="train/loss"):
    return [step for step, _ in run.series[name]]
