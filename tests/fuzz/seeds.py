"""usage: seeds.py FOLDER

Writes the fuzzer's first inputs. They are made from the descriptors in proto/, so a new table or
column is in them without a change here.
"""

import random
import sys
from pathlib import Path

from harness.wire import T0, batch_frame, batch_pb, hello_frame, spans

ROWS = 3
NAMES = [
    b"_ZN2at6native5scaleILi4EfEEvPT0_i",
    b"_Z4packIJifPcEEvDpRKT_",
    b"_ZZN5outer3runEvENKUliE_clEi",
    b"_Z3sumIiEDTplfp_fp_ET_St5arrayIS1_Lm2EE",
    b"_ZN1AcvT_IiEEv",
    b"_ZN12_GLOBAL__N_14stepB5cxx11EPFviEM1AKFvvEDv4_f",
]
POSITIONS = {"name", "site", "domain", "origin", "shape", "caller"}
EDGES = [0, 1, 2**31, 2**32, 2**62 - 1, 2**62, 2**63 - 1]


def column(field, pick):
    if field.name in POSITIONS:
        return list(range(ROWS))
    if field.name in ("start_ns", "time_ns", "launch_ns"):
        return [T0] * ROWS
    if field.type == field.TYPE_SINT64:
        return [pick() * sign for sign in (1, -1, 1)]
    return [pick() * factor for factor in (1, 2, 1)]


def table(descriptor, pick):
    if descriptor.name == "Spans":
        return spans([T0 + 10**9, T0, T0 + 1], [pick() for _ in range(ROWS)])
    first, *columns = descriptor.fields
    head = table(first.message_type, pick) if first.message_type else ROWS
    return {first.name: head} | {field.name: column(field, pick) for field in columns}


def tables(pick):
    return {
        field.name: table(field.message_type, pick)
        for field in batch_pb.Batch.DESCRIPTOR.fields
        if field.message_type and field.label != field.LABEL_REPEATED
    }


def notes(pick):
    return {
        "texts": [NAMES[0], b"cudaMemcpy_v3020", b"\xff\x00 \xe2\x82\xac"],
        "devices": [{"ordinal": 0, "uuid": b"u" * 16, "parent_uuid": b"p" * 16, "name": b"GPU"}],
        "losses": [{"cause": 2, "category": 1, "records": pick(), "start_ns": T0, "end_ns": T0}]
        * 2,
        "level_changes": [{"time_ns": T0, "level": 3}],
        "diagnostics": [{"time_ns": T0, "message": b"note"}],
        "produced": [pick() for _ in batch_pb.Category.values()],
    }


def seeds():
    chance = random.Random(1)
    hello = hello_frame(token=bytes(16), command=b"train", job=b"7", rank=b"0")
    yield from NAMES
    for pick in [lambda: chance.randrange(1, 4)] + [lambda: chance.choice(EDGES)] * 4:
        every = tables(pick)
        shared = notes(pick) | {name: every[name] for name in ("origins", "shapes", "callers")}
        yield hello + batch_frame(1, **(shared | every)) + batch_frame(3, last=True, **shared)
        for name, rows in every.items():
            yield hello + batch_frame(1, **(shared | {name: rows}))


if __name__ == "__main__":
    for number, seed in enumerate(seeds()):
        (Path(sys.argv[1]) / f"seed-{number}").write_bytes(seed)
