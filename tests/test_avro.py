"""The avro format, against fastavro."""

from decimal import Decimal
from random import Random
from uuid import UUID

import pytest

from tests.avro_tables import (
    WHOLE,
    columns_of,
    decoded,
    encoded,
    logical,
    random_fields,
    read_all,
    record,
    row_of,
    table,
)
from tests.sink_checks import DEAD_LETTERS, dead_letters

PLAIN = {"format": "avro", "avro.timestamp_mapping.legacy": "false"}
UUID_TEXT = "123e4567-e89b-12d3-a456-426614174000"
COLOURS = {"type": "enum", "name": "colour", "symbols": ["RED", "GREEN"]}


def with_schema(schema):
    return {"format": "avro", "avro.schema": schema}


def number(value):
    return encoded("long", value)


def fixed(name, size, **more):
    return {"type": "fixed", "name": name, "size": size, **more}


@pytest.mark.parametrize("seed", range(6))
def test_random_rows_pass_through_whichever_columns_are_used(weir, kafka, seed):
    rng = Random(seed)
    fields = random_fields(rng)
    kept = {name: kind for name, kind in fields.items() if seed % 2 == 0 or rng.random() < 0.4}
    written, wanted = row_of(rng, fields), row_of(rng, kept)
    rows = [written.draw(rng) for _ in range(300)]
    source, sink = kafka.topic(), kafka.topic()
    kafka.produce(source, [encoded(written.avro, row) for row in rows])
    weir.run(
        table(kafka, "a", columns_of(fields), source, WHOLE | PLAIN)
        + table(kafka, "b", columns_of(kept), sink, PLAIN)
        + f"INSERT INTO b SELECT {', '.join(kept)} FROM a;"
    )
    expected = [encoded(wanted.avro, {name: row[name] for name in kept}) for row in rows]
    assert [decoded(wanted.avro, message.value()) for message in kafka.read(sink)] == [
        decoded(wanted.avro, data) for data in expected
    ]


VALUES = [
    ("DECIMAL(6, 2)", logical("bytes", "decimal", precision=6, scale=2), Decimal("-1.29"), "-1.29"),
    (
        "DECIMAL(9, 3)",
        fixed("wide", 20, logicalType="decimal", precision=8, scale=1),
        Decimal("-12.5"),
        "-12.500",
    ),
    ("DATE", logical("int", "date"), -1, "1969-12-31"),
    ("TIME(3)", logical("long", "time-micros"), 3_723_456_000, "01:02:03.456"),
    ("TIMESTAMP(3)", logical("long", "timestamp-millis"), -1, "1969-12-31 23:59:59.999"),
    ("TIMESTAMP(3)", logical("long", "timestamp-micros"), 1_002_000, "1970-01-01 00:00:01.002"),
    ("TIMESTAMP(6)", logical("long", "local-timestamp-micros"), -1, "1969-12-31 23:59:59.999999"),
    ("TIMESTAMP(6)", logical("long", "local-timestamp-millis"), 5, "1970-01-01 00:00:00.005000"),
    ("TIMESTAMP(9)", logical("long", "timestamp-nanos"), 7, "1970-01-01 00:00:00.000000007"),
    ("TIMESTAMP_LTZ(3)", "long", 86_400_000, "1970-01-02 00:00:00.000"),
    ("STRING", logical("string", "uuid"), UUID(UUID_TEXT), UUID_TEXT),
    ("STRING", fixed("id", 16, logicalType="uuid"), UUID(UUID_TEXT).bytes, UUID_TEXT),
    ("STRING", COLOURS, "GREEN", "GREEN"),
    ("BIGINT", ["long", "null"], -(2**63), str(-(2**63))),
    ("MULTISET<STRING>", {"type": "map", "values": "int"}, {"a": 2}, "{a=2}"),
]


def test_logical_types_mean_the_same_both_ways(weir, kafka):
    schema = record("r", **{f"c{i}": case[1] for i, case in enumerate(VALUES)})
    columns = ", ".join(f"c{i} {case[0]}" for i, case in enumerate(VALUES))
    data = encoded(schema, {f"c{i}": case[2] for i, case in enumerate(VALUES)})
    texts = ", ".join(f"CAST(c{i} AS STRING) AS c{i}" for i in range(len(VALUES)))
    (row,), _ = read_all(weir, kafka, columns, [data], with_schema(schema), texts)
    assert list(row.values()) == [case[3] for case in VALUES]

    source, sink = kafka.topic(), kafka.topic()
    kafka.produce(source, [data])
    weir.run(
        table(kafka, "a", columns, source, WHOLE | with_schema(schema))
        + table(kafka, "b", columns, sink, with_schema(schema))
        + "INSERT INTO b SELECT * FROM a;"
    )
    assert [message.value() for message in kafka.read(sink)] == [data]


def test_lists_may_come_in_blocks_with_sizes_and_repeat_keys(weir, kafka):
    schema = record("r", a={"type": "array", "items": "int"}, m={"type": "map", "values": "int"})
    array = number(-2) + number(2) + number(1) + number(2) + number(1) + number(3) + number(0)
    entries = number(2) + b"\x02k" + number(1) + b"\x02k" + number(2) + number(0)
    columns = "a ARRAY<INT>, m MAP<STRING, INT>"
    rows, _ = read_all(weir, kafka, columns, [array + entries], with_schema(schema))
    assert rows == [{"a": [1, 2, 3], "m": {"k": 2}}]


@pytest.mark.parametrize("selected", ["*", "c0"])
def test_a_record_that_is_cut_anywhere_is_bad_and_spoils_no_other(weir, kafka, selected):
    rng = Random(7)
    fields = random_fields(rng)
    kind = row_of(rng, fields)
    whole = min((encoded(kind.avro, kind.draw(rng)) for _ in range(20)), key=len)
    records = [part for end in range(len(whole)) for part in (whole[:end], whole)]
    rows, reasons = read_all(weir, kafka, columns_of(fields), records, PLAIN, selected)
    assert sorted(reasons) == list(range(0, len(records), 2))
    assert all("the record ends within a value" in reason for reason in reasons.values())
    assert rows == rows[:1] * len(whole)


def test_hostile_records_are_bad_and_say_why(weir, kafka):
    schema = record(
        "r",
        text="string",
        nothing={"type": "array", "items": "null"},
        chain=["null", record("link", next=["null", "link"])],
        small="int",
        day=logical("int", "date"),
        price=logical("bytes", "decimal", precision=4, scale=0),
    )
    good = [b"\x02a", b"\0", b"\0", b"\0", b"\0", b"\x02\x01"]
    faults = [
        (0, number(2**62), "ends within a value"),
        (0, number(-5), "a length is negative"),
        (0, b"\xff" * 11, "more than 64 bits"),
        (0, b"\x02\xff", "UTF-8"),
        (1, number(2**62), "more items than the record can hold"),
        (1, number(-(2**63)) + number(0), "more items than the record can hold"),
        (1, number(500) * 100 + number(0), "more items than the record can hold"),
        (2, b"\x02" * 100_000 + b"\0", "nest too deep"),
        (2, b"\x04", "a branch or a symbol that the schema lacks"),
        (3, number(128), "128 is out of the range of TINYINT"),
        (4, number(2**31 - 1), "out of the range of DATE"),
        (5, b"\x04\x7f\xff", "too many digits for DECIMAL(4, 0)"),
        (5, number(40) + b"\x01" * 40, "too many digits"),
        (5, b"\x02\x01more", "4 bytes follow its last field"),
    ]
    records = [b"".join([*good[:place], data, *good[place + 1 :]]) for place, data, _ in faults]
    columns = "text STRING, nothing ARRAY<INT>, small TINYINT, `day` DATE, price DECIMAL(4, 0)"
    rows, reasons = read_all(weir, kafka, columns, [*records, b"".join(good)], with_schema(schema))
    assert rows == [{"text": "a", "nothing": [], "small": 0, "day": "1970-01-01", "price": 1}]
    for offset, (_, _, words) in enumerate(faults):
        assert words in reasons[offset]


def test_a_record_with_a_schemas_id_suggests_the_other_format(weir, kafka):
    _, reasons = read_all(weir, kafka, "n INT", [b"\0\0\0\0\x07\x02\x02"], PLAIN)
    assert "use 'avro-confluent'" in reasons[0]


def test_a_sink_fills_in_defaults_and_names_a_value_that_does_not_fit(weir, kafka):
    point = record("point", x=("float", {"default": 1.5}), tags={"type": "array", "items": "bytes"})
    schema = record("r", at=(point, {"default": {"tags": ["\u00ff\u0000"]}}), colour=COLOURS)
    sink = kafka.topic()
    job = table(kafka, "b", "colour STRING", sink, with_schema(schema))
    weir.run(f"{job} INSERT INTO b VALUES ('RED');")
    assert [decoded(schema, message.value()) for message in kafka.read(sink)] == [
        {"at": {"x": 1.5, "tags": [b"\xff\0"]}, "colour": "RED"}
    ]
    failed = weir.run(f"{job} INSERT INTO b VALUES ('BLUE');", "--fresh", status=1)
    assert 'in "colour": an Avro enum (colour) cannot hold BLUE' in failed.stderr


@pytest.mark.parametrize("part", ["key", "value"])
def test_a_row_that_the_schema_cannot_hold_is_a_dead_letter(weir, kafka, tmp_path, part):
    schema = record("r", colour=COLOURS)
    sink = kafka.topic()
    options = {"key.format": "avro", "key.fields": "colour", "value.format": "avro"}
    job = table(kafka, "b", "colour STRING", sink, options | {f"{part}.avro.schema": schema})
    weir.run(f"{DEAD_LETTERS}{job} INSERT INTO b VALUES ('RED'), ('BLUE'), ('GREEN');")
    written = [decoded(schema, getattr(message, part)())["colour"] for message in kafka.read(sink)]
    assert sorted(written) == ["GREEN", "RED"]
    assert ["cannot hold BLUE" in letter["reason"] for letter in dead_letters(tmp_path)] == [True]


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ("m MAP<INT, INT>", PLAIN, "the keys of an Avro map are text, not INT"),
        ("n INT", with_schema("{"), "it is not JSON"),
        ("n INT", with_schema(record("r", n="integer")), 'the type "integer" is not defined'),
        ("n INT", with_schema(record("r", n=["null", "string"])), "string cannot be read as INT"),
        ("n INT", with_schema(record("r", n="int", m="int")), '"m" has neither a column nor'),
        ("n INT, m INT", with_schema(record("r", n="int")), 'no field for the column "m"'),
        ("n INT", PLAIN | {"avro.encoding": "json"}, "must be 'binary', not 'json'"),
        ("n INT", {"format": "avro-confluent"}, "needs the option 'avro-confluent.url'"),
        ("n INT", {"format": "avro-confluent", "avro-confluent.url": "host"}, "must be an http"),
    ],
)
def test_a_table_that_cannot_work_is_refused(weir, kafka, columns, options, words):
    job = f"""{table(kafka, "b", columns, "unused", options)}
        CREATE TABLE a ({columns}) WITH ('connector' = 'datagen');
        INSERT INTO b SELECT * FROM a;"""
    assert words in weir.explain(job, status=2).stderr
