"""The formats for changes, and upsert-kafka on a real broker."""

import json
import random

import pytest

from tests.eviction import eviction, with_and_without_eviction
from tests.kafka_tables import WHOLE, table
from tests.random_changes import COLUMNS, random_changes, source

WORKERS = "parallelism.default"
UPSERT = {"connector": "upsert-kafka", "format": None, "key.format": "json", "value.format": "json"}
BOUNDED = UPSERT | {"scan.bounded.mode": "latest-offset"}
KEYED = "id INT, name STRING, PRIMARY KEY (id) NOT ENFORCED"
UPDATE = [
    {"op": "c", "after": {"id": 1}},
    {"op": "u", "before": {"id": 1}, "after": {"id": 2}},
]


def compacted(kafka, topic):
    """The last value of each key that is not deleted."""
    last = {message.key(): message.value() for message in kafka.read(topic)}
    return sorted((json.loads(value) for value in last.values() if value is not None), key=repr)


@pytest.mark.parametrize(
    ("form", "added", "retracted"),
    [
        (
            "debezium-json",
            '{"before":null,"after":{"id":%d},"op":"c"}',
            '{"before":{"id":%d},"after":null,"op":"d"}',
        ),
        (
            "canal-json",
            '{"data":[{"id":%d}],"type":"INSERT"}',
            '{"data":[{"id":%d}],"type":"DELETE"}',
        ),
        (
            "maxwell-json",
            '{"data":{"id":%d},"type":"insert"}',
            '{"data":{"id":%d},"type":"delete"}',
        ),
    ],
)
def test_an_update_is_written_as_two_messages(weir, kafka, form, added, retracted):
    topic = kafka.topic()
    job = source(weir, UPDATE, "debezium-json", "id INT")
    job += table(kafka, "output", topic, {"format": form}) + "INSERT INTO output SELECT * FROM t;"
    weir.run(job)
    written = [message.value().decode() for message in kafka.read(topic)]
    assert written == [added % 1, retracted % 1, added % 2]
    kafka.produce(topic, [None])
    job = table(kafka, "input", topic, WHOLE | {"format": form}) + "SELECT * FROM input;"
    assert weir.query(job) == [{"id": 2}]


@pytest.mark.parametrize(
    ("options", "message", "metadata"),
    [
        (
            {"format": "canal-json"},
            {"data": [{"id": "1"}], "type": "INSERT", "table": "t", "es": 1500}
            | {"pkNames": ["id"], "sqlType": {"id": 4}},
            [
                ("table", "STRING", "t"),
                ("database", "STRING", None),
                ("event-timestamp", "TIMESTAMP_LTZ(3)", "1970-01-01 00:00:01.5Z"),
                ("pk-names", "ARRAY<STRING>", ["id"]),
                ("sql-type", "MAP<STRING, INT>", {"id": 4}),
            ],
        ),
        (
            {"format": "debezium-json", "debezium-json.schema-include": "true"},
            {
                "schema": {"a": 1},
                "payload": {"op": "r", "after": {"id": 1}, "source": {"db": "d", "ts_ms": 2000}},
            },
            [
                ("schema", "STRING", '{"a":1}'),
                ("source.database", "STRING", "d"),
                ("source.table", "STRING", None),
                ("source.timestamp", "TIMESTAMP_LTZ(3)", "1970-01-01 00:00:02Z"),
                ("source.properties", "MAP<STRING, STRING>", {"db": "d", "ts_ms": "2000"}),
            ],
        ),
        (
            {"format": "maxwell-json"},
            {"data": {"id": 1}, "type": "insert", "ts": 3, "primary_key_columns": ["id"]},
            [
                ("ingestion-timestamp", "TIMESTAMP_LTZ(3)", "1970-01-01 00:00:03Z"),
                ("primary-key-columns", "ARRAY<STRING>", ["id"]),
            ],
        ),
    ],
)
def test_metadata_of_the_format(weir, kafka, options, message, metadata):
    topic = kafka.topic()
    kafka.produce(topic, [message])
    columns = [f"`{name}` {kind} METADATA FROM 'value.{name}'" for name, kind, _ in metadata]
    columns.insert(1, "`offset` BIGINT METADATA, id INT")
    job = table(kafka, "input", topic, WHOLE | options, ", ".join(columns))
    expected = {name: value for name, _, value in metadata} | {"offset": 0, "id": 1}
    assert weir.query(job + "SELECT * FROM input;") == [expected]


def test_ticdc_sends_bytes_as_characters_and_other_messages_between_changes(weir):
    messages = [
        {"isDdl": True, "type": "ALTER", "data": None},
        {"type": "TIDB_WATERMARK", "data": None},
        {"type": "INSERT", "mysqlType": {"b": "blob"}, "data": [{"b": "\0\xffa"}]},
        {"type": "INSERT", "data": [{"b": "AQI="}]},
    ]
    job = source(weir, messages, "canal-json", "b BYTES") + "SELECT * FROM t;"
    assert weir.query(job) == [{"b": "AP9h"}, {"b": "AQI="}]


@pytest.mark.parametrize(
    ("form", "message", "reason"),
    [
        ("canal-json", {"type": "INSERT", "data": [{}], "_tidb": {"onlyHandleKey": True}}, "key"),
        ("canal-json", {"type": "UPDATE", "data": [{"id": 1}]}, 'lacks the "old" values'),
        ("canal-json", {"type": "INSERT", "data": [{"id": 1}, {"id": "x"}]}, '"x"'),
        ("debezium-json", {"payload": {"op": "c"}}, "schema-include"),
        ("maxwell-json", {"type": "upsert", "data": {}}, '"upsert"'),
    ],
)
def test_a_bad_message_is_explained(weir, form, message, reason):
    job = source(weir, [message], form, "id INT") + "SELECT * FROM t;"
    assert reason in weir.run(job, status=1).stderr


@with_and_without_eviction
def test_upserts_are_read_as_a_changelog_across_a_restart(weir, kafka, evicts):
    topic = kafka.topic()
    for number, name in [(1, "a"), (2, "b"), (1, "a"), (3, None), (1, "c"), (2, None), (2, "d")]:
        value = name and {"name": name, "ts": "2024-01-01 00:00:00"}
        kafka.produce(topic, [value], key=json.dumps({"id": number}))
    columns = KEYED + ", ts TIMESTAMP(3), WATERMARK FOR ts AS ts"
    job = table(kafka, "input", topic, BOUNDED | {"value.fields-include": "EXCEPT_KEY"}, columns)
    job += "SELECT id, name FROM input;"
    changes = []
    for stop_after in (3, 0):
        settings = {"execution.stop-after-records": stop_after, WORKERS: 1} | eviction(evicts)
        process = weir.run(job, "--format", "json", "--state-dir", "state", settings=settings)
        changes += process.changes()
    assert [(change["op"], *change["row"].values()) for change in changes] == [
        ("+I", 1, "a"),
        ("+I", 2, "b"),
        ("-U", 1, "a"),
        ("+U", 1, "c"),
        ("-D", 2, "b"),
        ("+I", 2, "d"),
    ]


def test_a_temporal_join_sees_a_deletion_from_its_own_time_on(weir, kafka):
    time = "TIMESTAMP_LTZ(3) METADATA FROM 'timestamp'"
    topic = kafka.topic()
    for millis, value in [(1000, {"name": "a"}), (3000, {"name": "b"}), (5000, None)]:
        kafka.produce(topic, [value], key='{"id":1}', timestamp=millis)
    job = table(kafka, "names", topic, BOUNDED, f"{KEYED}, ts {time}, WATERMARK FOR ts AS ts")
    probes = [{"id": 1, "ms": millis} for millis in (2000, 4000, 6000)]
    columns = "id INT, ms BIGINT, ts AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR ts AS ts"
    job += source(weir, probes, columns=columns)
    job += """SELECT name FROM t LEFT JOIN names FOR SYSTEM_TIME AS OF t.ts
        ON t.id = names.id;"""
    assert [row["name"] for row in weir.query(job)] == ["a", "b", None]


def write_upserts(weir, kafka, messages, columns, query, evicts):
    topic = kafka.topic(partitions=3)
    job = source(weir, messages, "debezium-json") + table(kafka, "output", topic, UPSERT, columns)
    for workers, stop_after in [(3, 120), (2, 0)]:
        settings = {WORKERS: workers, "execution.stop-after-records": stop_after} | eviction(evicts)
        weir.run(f"{job} INSERT INTO output {query};", settings=settings)
    return compacted(kafka, topic)


@with_and_without_eviction
def test_upserts_leave_the_groups_that_remain(weir, kafka, evicts):
    messages, rows = random_changes(random.Random(5), 200)
    columns = "id INT, n BIGINT, PRIMARY KEY (id) NOT ENFORCED"
    written = write_upserts(
        weir, kafka, messages, columns, "SELECT id, COUNT(*) FROM t GROUP BY id", evicts
    )
    ids = [row["id"] for row in rows]
    assert written == sorted(({"id": id_, "n": ids.count(id_)} for id_ in set(ids)), key=repr)


@with_and_without_eviction
def test_a_key_that_several_rows_share_keeps_the_newest_that_remains(weir, kafka, evicts):
    messages, rows = random_changes(random.Random(6), 200)
    columns = COLUMNS + ", PRIMARY KEY (id) NOT ENFORCED"
    written = write_upserts(weir, kafka, messages, columns, "SELECT * FROM t", evicts)
    assert written == sorted({row["id"]: row for row in rows}.values(), key=repr)


def test_a_deletion_ends_its_row_though_their_metadata_differ(weir, kafka):
    changes, topic = kafka.topic(), kafka.topic()
    others = [{"op": "c", "after": {"id": 3}}, {"op": "d", "before": {"id": 3}}]
    kafka.produce(changes, UPDATE + others)
    columns = "id INT, place BIGINT {}, PRIMARY KEY (id) NOT ENFORCED"
    options = WHOLE | {"format": "debezium-json"}
    job = table(kafka, "input", changes, options, columns.format("METADATA FROM 'offset'"))
    job += table(kafka, "output", topic, UPSERT, columns.format(""))
    weir.run(job + "INSERT INTO output SELECT * FROM input;")
    assert compacted(kafka, topic) == [{"id": 2, "place": 1}]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, place FROM input ORDER BY id LIMIT 5;",
        "SELECT id, place FROM input JOIN (VALUES 1, 2) AS known (n) ON id = n;",
    ],
)
def test_metadata_in_state_needs_a_key_to_be_retracted_by(weir, kafka, query):
    changes = kafka.topic()
    kafka.produce(changes, UPDATE)
    columns = "id INT, place BIGINT METADATA FROM 'offset'"
    options = WHOLE | {"format": "debezium-json"}
    keyed = table(kafka, "input", changes, options, columns + ", PRIMARY KEY (id) NOT ENFORCED")
    assert weir.query(keyed + query) == [{"id": 2, "place": 1}]
    keyless = table(kafka, "input", changes, options, columns)
    assert "PRIMARY KEY" in weir.run(keyless + query, status=2).stderr
    assert weir.query(keyless + query.replace(", place", "")) == [{"id": 2}]


def test_a_payload_is_written_as_it_is_read(weir, kafka):
    topic = kafka.topic()
    options = WHOLE | {"format": "debezium-json", "debezium-json.schema-include": "true"}
    declaration = table(kafka, "wrapped", topic, options)
    weir.run(declaration + "INSERT INTO wrapped VALUES (1);")
    assert kafka.read_json(topic) == [{"payload": {"before": None, "after": {"id": 1}, "op": "c"}}]
    assert weir.query(declaration + "SELECT * FROM wrapped;") == [{"id": 1}]


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        (UPSERT, "id INT, name STRING", "needs a primary key"),
        (UPSERT | {"key.format": None}, KEYED, "needs 'key.format'"),
        (UPSERT | {"value.format": "canal-json"}, KEYED, "is for changes"),
        (UPSERT | {"key.fields": "id"}, KEYED, "key.fields"),
        (UPSERT | {"sink.partitioner": "fixed"}, KEYED, "sink.partitioner"),
        ({}, "id INT, name STRING", "Write to upsert-kafka"),
    ],
)
def test_refusals(weir, kafka, options, columns, message):
    job = source(weir, [], "debezium-json") + table(kafka, "output", "unused", options, columns)
    job += "INSERT INTO output SELECT id, name FROM t;"
    assert message in weir.explain(job, status=2).stderr
