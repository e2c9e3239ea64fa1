"""What the tests of the Avro formats share: tables, and random types with their values."""

import io
import json
import struct
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from random import Random
from typing import Any

import fastavro

WHOLE = {"scan.startup.mode": "earliest-offset", "scan.bounded.mode": "latest-offset"}
TEXTS = ["", "a", 'it\'s "so"\n', "nul\0byte", "żółć 😀", "x" * 31 + "é", "y" * 64, "long " * 60]


def table(kafka, name, columns, topic, options):
    given = {"connector": "kafka", "topic": topic, "properties.bootstrap.servers": kafka.bootstrap}
    given |= options
    texts = {key: v if isinstance(v, str) else json.dumps(v) for key, v in given.items()}
    clause = ", ".join(f"'{key}' = '{text}'" for key, text in texts.items())
    return f"CREATE TABLE {name} ({columns}) WITH ({clause});\n"


def read_all(weir, kafka, columns, records, options, selected="*"):
    """The rows, and the reasons for the dead letters by their offset."""
    topic, dead = kafka.topic(), kafka.topic()
    kafka.produce(topic, records)
    job = table(kafka, "t", columns, topic, WHOLE | options)
    job += table(kafka, "dead", "`offset` BIGINT, reason STRING", dead, {"format": "json"})
    rows = weir.query(
        f"{job} SELECT {selected} FROM t;",
        settings={"dead-letter.table": "dead", "table.local-time-zone": "UTC"},
    )
    return rows, {letter["offset"]: letter["reason"] for letter in kafka.read_json(dead)}


def record(name, /, **fields):
    """A field is its type, or a pair of that and its further members."""
    pairs = {key: f if isinstance(f, tuple) else (f, {}) for key, f in fields.items()}
    members = [{"name": key, "type": kind, **more} for key, (kind, more) in pairs.items()]
    return {"type": "record", "name": name, "fields": members}


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


def encoded(schema, value):
    output = io.BytesIO()
    fastavro.schemaless_writer(output, schema, value)
    return output.getvalue()


def decoded(schema, data, reader=None):
    stream = io.BytesIO(data)
    value = fastavro.schemaless_reader(stream, schema, reader)
    assert stream.read() == b""
    return value


@dataclass
class Kind:
    sql: str
    avro: Any
    draw: Callable[[Random], Any]


def integers(bits):
    def draw(rng):
        limit = 1 << rng.choice([bits - 1, rng.randrange(bits)])
        return rng.choice([-limit, limit - 1, rng.randrange(-limit, limit)])

    return draw


def decimals(precision, scale):
    def draw(rng):
        limit = 10 ** rng.randint(1, precision) - 1
        unscaled = rng.choice([limit, -limit, -128, 128, rng.randint(-limit, limit)])
        return Decimal(f"{unscaled}e-{scale}")

    schema = logical("bytes", "decimal", precision=precision, scale=scale)
    return Kind(f"DECIMAL({precision}, {scale})", schema, draw)


def moments(sql, name, micros_per_unit, zone):
    def draw(rng):
        units = rng.randrange(-(10**15), 10**16) // micros_per_unit
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=units * micros_per_unit)
        return moment.replace(tzinfo=zone)

    return Kind(sql, logical("long", name), draw)


SCALARS = [
    Kind("BOOLEAN", "boolean", lambda rng: rng.random() < 0.5),
    Kind("TINYINT", "int", integers(8)),
    Kind("SMALLINT", "int", integers(16)),
    Kind("INT", "int", integers(32)),
    Kind("BIGINT", "long", integers(64)),
    Kind("FLOAT", "float", lambda rng: struct.unpack("f", struct.pack("f", rng.gauss(0, 99)))[0]),
    Kind("DOUBLE", "double", lambda rng: rng.choice([float("inf"), rng.gauss(0, 1e100)])),
    Kind("STRING", "string", lambda rng: rng.choice(TEXTS)),
    Kind("BYTES", "bytes", lambda rng: rng.randbytes(rng.choice([0, 3, 70]))),
    decimals(5, 2),
    decimals(38, 9),
    Kind("DATE", logical("int", "date"), lambda rng: date.fromordinal(rng.randint(1, 3652059))),
    Kind(
        "TIME(3)",
        logical("int", "time-millis"),
        lambda rng: time(rng.randrange(24), 59, 1, rng.randrange(1000) * 1000),
    ),
    moments("TIMESTAMP(3)", "local-timestamp-millis", 1000, None),
    moments("TIMESTAMP(6)", "local-timestamp-micros", 1, None),
    moments("TIMESTAMP_LTZ(3)", "timestamp-millis", 1000, UTC),
    moments("TIMESTAMP_LTZ(6)", "timestamp-micros", 1, UTC),
]


def row_of(rng, fields):
    return Kind(
        "ROW<" + ", ".join(f"{name} {kind.sql}" for name, kind in fields.items()) + ">",
        record(f"r{rng.getrandbits(64)}", **{name: kind.avro for name, kind in fields.items()}),
        lambda rng: {name: kind.draw(rng) for name, kind in fields.items()},
    )


def nested_kind(rng, depth):
    shape = rng.choice(["row", "array", "map"])
    if shape == "row":
        return row_of(rng, {f"f{i}": random_kind(rng, depth) for i in range(rng.randint(1, 3))})
    item = random_kind(rng, depth)
    if shape == "array":
        return Kind(
            f"ARRAY<{item.sql}>",
            {"type": "array", "items": item.avro},
            lambda rng: [item.draw(rng) for _ in range(rng.choice([0, 1, 5]))],
        )
    return Kind(
        f"MAP<STRING, {item.sql}>",
        {"type": "map", "values": item.avro},
        lambda rng: {key: item.draw(rng) for key in rng.sample(TEXTS, rng.randrange(3))},
    )


def maybe_null(rng, kind):
    if rng.random() < 0.3:
        return Kind(f"{kind.sql} NOT NULL", kind.avro, kind.draw)
    return Kind(
        kind.sql, ["null", kind.avro], lambda rng: None if rng.random() < 0.2 else kind.draw(rng)
    )


def random_kind(rng, depth):
    is_nested = depth > 0 and rng.random() < 0.6
    return maybe_null(rng, nested_kind(rng, depth - 1) if is_nested else rng.choice(SCALARS))


def random_fields(rng):
    kinds = [maybe_null(rng, kind) for kind in SCALARS] + [random_kind(rng, 3) for _ in range(10)]
    rng.shuffle(kinds)
    return {f"c{number}": kind for number, kind in enumerate(kinds)}


def columns_of(fields):
    return ", ".join(f"{name} {kind.sql}" for name, kind in fields.items())
