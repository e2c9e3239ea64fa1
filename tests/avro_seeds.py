"""The first inputs of the Avro fuzz targets, whose messages fastavro writes."""

import json
from collections.abc import Iterator
from random import Random

from tests import avro_tables
from tests.fuzz.seeds import file_table
from tools.schema_registry import SchemaRegistry

TABLES = 20
COLUMNS = 5
MESSAGES = 6


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)


def as_change(row: avro_tables.Kind) -> avro_tables.Kind:
    members = {"before": ["null", row.avro], "after": ["null", row.avro["name"]], "op": "string"}
    return avro_tables.Kind(
        "",
        avro_tables.record("change", **members),
        lambda rng: {"before": row.draw(rng), "after": row.draw(rng), "op": rng.choice("cudr")},
    )


def files(registry: SchemaRegistry, format_name: str) -> Iterator[bytes]:
    for seed in range(TABLES):
        rng = Random(seed)
        fields = dict(list(avro_tables.random_fields(rng).items())[:COLUMNS])
        kind = avro_tables.row_of(rng, fields)
        kind = as_change(kind) if format_name.startswith("debezium") else kind
        subject = f"{format_name}-{seed}"
        head = b"" if format_name == "avro" else registry.register(subject, kind.avro)
        messages = [head + avro_tables.encoded(kind.avro, kind.draw(rng)) for _ in range(MESSAGES)]
        options = {"schema": json.dumps(kind.avro)} if seed % 2 else {}
        table = file_table(format_name, avro_tables.columns_of(fields), options)
        yield table.encode() + b"\0" + b"".join(varint(len(data)) + data for data in messages)
