"""The formats that use a schema registry, against Apicurio and confluent-kafka's serializers."""

import base64
import json
import ssl
import subprocess
from datetime import UTC, datetime
from random import Random

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import SerializationContext

from tests.avro_tables import (
    WHOLE,
    columns_of,
    decoded,
    encoded,
    logical,
    random_fields,
    random_kind,
    read_all,
    record,
    row_of,
    table,
)
from tests.registry_front import RegistryFront
from tools.sandbox import unique_name
from tools.services.daemon import HOST

BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
NUMBER = record("number", n="long")
DEBEZIUM = "debezium-avro-confluent"


def confluent(url, name="avro-confluent", part="", **more):
    own = {f"{part}{name}.{key}": value for key, value in ({"url": url} | more).items()}
    return {f"{part}format": name} | own


def framed(registry, schema, *values):
    head = registry.register(unique_name("subject"), schema)
    return [head + encoded(schema, value) for value in values]


def serialized(registry, topic, part, schema, values):
    client = SchemaRegistryClient({"url": registry.url})
    serializer = AvroSerializer(client, json.dumps(schema), conf=BY_TOPIC)
    return [serializer(value, SerializationContext(topic, part)) for value in values]


def deserialized(registry, kafka, topic, part="value"):
    deserializer = AvroDeserializer(SchemaRegistryClient({"url": registry.url}), conf=BY_TOPIC)
    context = SerializationContext(topic, part)
    return [deserializer(getattr(message, part)(), context) for message in kafka.read(topic)]


@pytest.mark.parametrize("seed", range(3))
def test_writers_that_add_drop_and_reorder_fields_share_a_topic(weir, kafka, registry, seed):
    rng = Random(seed)
    fields = random_fields(rng)
    own = row_of(rng, fields)
    source, sink = kafka.topic(), kafka.topic()
    pairs = []
    for _ in range(4):
        kept = [f for f in fields.items() if f[1].sql.endswith("NOT NULL") or rng.random() < 0.7]
        kept += [(f"new{number}", random_kind(rng, 2)) for number in range(4)]
        rng.shuffle(kept)
        writer = row_of(rng, dict(kept))
        rows = [writer.draw(rng) for _ in range(50)]
        pairs += zip(serialized(registry, source, "value", writer.avro, rows), rows, strict=True)
    rng.shuffle(pairs)
    kafka.produce(source, [data for data, _ in pairs])
    options = confluent(registry.url, **{"timestamp_mapping.legacy": "false"})
    weir.run(
        table(kafka, "a", columns_of(fields), source, WHOLE | options)
        + table(kafka, "b", columns_of(fields), sink, options)
        + "INSERT INTO b SELECT * FROM a;"
    )
    assert deserialized(registry, kafka, sink) == [
        decoded(own.avro, encoded(own.avro, {name: row.get(name) for name in fields}))
        for _, row in pairs
    ]


def test_defaults_aliases_promotions_enums_and_unions_resolve_as_in_fastavro(weir, kafka, registry):
    def enum(*symbols, **more):
        return {"type": "enum", "name": "state", "symbols": symbols, **more}

    reader = record(
        "r",
        count=("long", {"aliases": ["n"]}),
        ratio="double",
        state=enum("NEW", "OTHER", default="OTHER"),
        note=(["string", "null"], {"default": "none"}),
        tags=({"type": "map", "values": "int"}, {"default": {"a": 1}}),
    )
    old = record("r", state=enum("NEW"), n="int", ratio="float")
    new = record(
        "r",
        note="bytes",
        ratio=["int", "long", "double"],
        count="long",
        state=enum("LOST", "NEW"),
        more=record("extra", x="double"),
    )
    newer = {"note": b"hi", "ratio": 2**40, "count": 2**50, "state": "LOST", "more": {"x": 1}}
    records = framed(registry, old, {"state": "NEW", "n": 3, "ratio": 0.5})
    records += framed(registry, new, newer, newer | {"ratio": 0.25, "state": "NEW"})
    columns = "`count` BIGINT, ratio DOUBLE, state STRING, note STRING, tags MAP<STRING, INT>"
    rows, _ = read_all(weir, kafka, columns, records, confluent(registry.url, schema=reader))
    assert rows == [
        decoded(json.loads(json.dumps(writer)), data[5:], json.loads(json.dumps(reader)))
        for writer, data in zip([old, new, new], records, strict=True)
    ]
    assert [row["state"] for row in rows] == ["NEW", "OTHER", "NEW"]


def test_records_that_no_schema_explains_are_dead_letters(weir, kafka, registry):
    protobuf = 'syntax = "proto3"; message M { int32 n = 1; }'
    cases = [
        (b'{"n": 1}', "does not begin with byte 0"),
        (b"\0\0", "__value_schema_id"),
        (b"\x01" + bytes(17), "GUID"),
        (b"\xc3\x01" + bytes(9), "single-object"),
        (b"\0\x7f\xff\xff\xff\x02", "has no schema 2147483647"),
        (b"\0\xff\xff\xff\xff\x02", "has no schema 4294967295"),
        (registry.register(unique_name("p"), protobuf, schemaType="PROTOBUF"), "schema"),
        (*framed(registry, record("r", n="string"), {"n": "1"}), "cannot be read as BIGINT"),
        (*framed(registry, record("r", m="long"), {"m": 1}), "the writer's schema lacks it"),
        (*framed(registry, record("r", n=["null", "long"]), {"n": None}), "declared NOT NULL"),
    ]
    records = [data for data, _ in cases] + framed(registry, NUMBER, {"n": 5})
    rows, reasons = read_all(weir, kafka, "n BIGINT NOT NULL", records, confluent(registry.url))
    assert rows == [{"n": 5}]
    for offset, (_, words) in enumerate(cases):
        assert words in reasons[offset]


def test_a_schema_may_refer_to_those_of_other_subjects(weir, kafka, registry):
    subject = unique_name("point")
    registry.register(subject, record("geo.point", x="int"))
    references = [{"name": "geo.point", "subject": subject, "version": 1}]
    head = registry.register(unique_name("r"), record("r", p="geo.point"), references=references)
    rows, _ = read_all(weir, kafka, "p ROW<x INT>", [head + b"\x06"], confluent(registry.url))
    assert rows == [{"p": {"x": 3}}]


def test_upserts_have_avro_keys_and_the_schemas_that_flink_registers(weir, kafka, registry):
    source, sink = kafka.topic(), kafka.topic()
    keys = serialized(registry, source, "key", "long", [1, 2, 1, 2])
    moment = datetime(2024, 1, 1, tzinfo=UTC)
    value = record("v", seen=logical("long", "timestamp-millis"), place=record("p", x="int"))
    values = [{"seen": moment, "place": {"x": x}} for x in range(3)]
    for key, data in zip(
        keys, [*serialized(registry, source, "value", value, values), None], strict=True
    ):
        kafka.produce(source, [data], key=key)
    options = {"connector": "upsert-kafka", "value.fields-include": "EXCEPT_KEY"}
    options |= confluent(registry.url, part="key.") | confluent(registry.url, part="value.")
    columns = "id BIGINT, seen TIMESTAMP(3), place ROW<x INT>, PRIMARY KEY (id) NOT ENFORCED"
    weir.run(
        table(kafka, "a", columns, source, options | {"scan.bounded.mode": "latest-offset"})
        + table(kafka, "b", columns, sink, options)
        + "INSERT INTO b SELECT * FROM a;"
    )
    ids = [key["id"] for key in deserialized(registry, kafka, sink, "key")]
    last = dict(zip(ids, deserialized(registry, kafka, sink), strict=True))
    assert {key: row for key, row in last.items() if row} == {1: values[2]}

    space = {"namespace": "org.apache.flink.avro.generated"}
    optional = {"default": None}
    assert registry.latest(f"{sink}-key") == record("record", id="long") | space
    place = record("record_place", x=(["null", "int"], optional))
    seen = logical("long", "timestamp-millis")
    expected = record("record", seen=(["null", seen], optional), place=(["null", place], optional))
    assert registry.latest(f"{sink}-value") == expected | space


def test_debezium_changes_both_ways(weir, kafka, registry):
    micros = {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}
    envelope = record(
        "shop.Envelope",
        before=["null", record("Value", id="int", made=micros)],
        after=["null", "Value"],
        source=record("Source", ts_ms="long", db="string", table=["null", "string"]),
        op="string",
        ts_ms=["null", "long"],
    )
    one, two, moved = ({"id": n, "made": 1_000_001} for n in (1, 2, 3))
    changes = [("r", None, one), ("c", None, two), ("u", one, moved), ("d", two, None)]
    changes += [("u", None, one), ("t", None, None)]
    rest = {"source": {"ts_ms": 1000, "db": "shop", "table": "items"}, "ts_ms": 2000}
    messages = [{"op": op, "before": old, "after": new, **rest} for op, old, new in changes]
    records = framed(registry, envelope, *messages)
    options = confluent(registry.url, DEBEZIUM)
    columns = "id INT, made TIMESTAMP(6)"
    metadata = """, origin STRING METADATA FROM 'value.source.table' VIRTUAL,
        seen TIMESTAMP_LTZ(3) METADATA FROM 'value.ingestion-timestamp' VIRTUAL"""
    selected = "id, CAST(made AS STRING) AS made, origin, SECOND(seen) AS seen"
    rows, reasons = read_all(
        weir, kafka, columns + metadata, [*records, None, b""], options, selected
    )
    assert rows == [{"id": 3, "made": "1970-01-01 00:00:01.000001", "origin": "items", "seen": 2}]
    assert sorted(reasons) == [4, 5]
    assert "REPLICA IDENTITY FULL" in reasons[4]
    assert 'its "op" is "t"' in reasons[5]

    source, sink = kafka.topic(), kafka.topic()
    kafka.produce(source, records[:4])
    weir.run(
        table(kafka, "a", columns, source, WHOLE | options)
        + table(kafka, "b", "id INT", sink, options)
        + "INSERT INTO b SELECT id FROM a;",
        settings={"parallelism.default": 1},
    )
    live = []
    for message in deserialized(registry, kafka, sink):
        if message["op"] == "c":
            live.append(message["after"])
        else:
            live.remove(message["before"])
    assert live == [{"id": 3}]
    assert registry.latest(f"{sink}-value")[0] == "null"


def copy_job(kafka, registry, options, source_options=WHOLE):
    """The job, its source and its sink."""
    source, sink = kafka.topic(), kafka.topic()
    kafka.produce(source, framed(registry, NUMBER, {"n": 1}, {"n": 2}))
    job = table(kafka, "a", "n BIGINT", source, source_options | options)
    job += table(kafka, "b", "n BIGINT", sink, options)
    return f"{job} INSERT INTO b SELECT * FROM a;", source, sink


@pytest.mark.parametrize("fault", [(503, b"busy"), (None, b"")])
def test_a_job_outlasts_its_registry_and_loses_no_record(weir, kafka, registry, fault):
    dead = kafka.topic()
    with RegistryFront(registry) as front:
        endless = {"scan.startup.mode": "earliest-offset"}
        job, source, sink = copy_job(kafka, registry, confluent(front.url), endless)
        process = weir.start(
            table(kafka, "dead", "reason STRING", dead, {"format": "json"}) + job,
            settings={
                "dead-letter.table": "dead",
                "parallelism.default": 1,
                "execution.checkpointing.interval": "50 ms",
                "restart-strategy.exponential-delay.initial-backoff": "50 ms",
            },
        )
        process.wait_until(lambda: len(kafka.read(sink, 0)) == 2)
        front.fault = fault
        kafka.produce(source, framed(registry, NUMBER, {"n": 3}))
        process.wait_until(lambda: len(kafka.read(sink, 0)) == 3)
        assert len(front.paths) == 2
        kafka.produce(source, framed(registry, record("other", n="int"), {"n": 4}))
        process.wait_until(lambda: len(front.paths) >= 4)
        front.fault = None
        process.wait_until(lambda: len(kafka.read(sink, 0)) >= 4)
        assert "from the schema registry" in process.stop().stderr
    assert deserialized(registry, kafka, sink) == [{"n": n} for n in (1, 2, 3, 4)]
    assert kafka.read(dead) == []


@pytest.mark.parametrize("fault", [(404, b"<h1>Not Found</h1>"), (200, b"<html>"), (422, b"{}")])
def test_an_answer_that_is_not_a_registrys_fails_the_job(weir, kafka, registry, fault):
    dead = kafka.topic()
    with RegistryFront(registry) as front:
        front.fault = fault
        job = table(kafka, "dead", "reason STRING", dead, {"format": "json"})
        job += copy_job(kafka, registry, confluent(front.url))[0]
        failed = weir.run(job, settings={"dead-letter.table": "dead"}, status=1)
    assert "from the schema registry" in failed.stderr
    assert kafka.read(dead) == []


def test_the_next_server_answers_for_one_that_is_down(weir, kafka, registry):
    with RegistryFront(registry) as front:
        front.fault = (503, b"")
        job, _, sink = copy_job(kafka, registry, confluent(f"{front.url}, {registry.url}/"))
        weir.run(job)
    assert deserialized(registry, kafka, sink) == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize(
    ("option", "secret", "login"),
    [
        ("basic-auth.user-info", "ann:op:en", "Basic " + base64.b64encode(b"ann:op:en").decode()),
        ("bearer-auth.token", "sesame", "Bearer sesame"),
    ],
)
def test_logins_over_tls(weir, kafka, registry, option, secret, login):
    key, certificate = weir.folder / "key.pem", weir.folder / "certificate.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=registry -addext"
    rest = [f"subjectAltName=IP:{HOST}", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *rest], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    trust = {"ssl.truststore.location": str(certificate)}
    with RegistryFront(registry, login, tls) as front:

        def run(options, status):
            job, _, sink = copy_job(kafka, registry, confluent(front.url, **options))
            return weir.run(job, "--fresh", status=status).stderr, sink

        assert "certificate" in run({option: secret}, 1)[0]
        assert front.paths == []
        stderr, _ = run(trust | {option: secret + "wrong"}, 1)
        assert "status 401" in stderr
        assert secret not in stderr
        _, sink = run(trust | {option: secret}, 0)
    assert deserialized(registry, kafka, sink) == [{"n": 1}, {"n": 2}]


def test_a_sink_obeys_its_subject(weir, kafka, registry):
    subject, sink = unique_name("subject"), kafka.topic()

    def insert(status, **options):
        job = table(kafka, "b", "n BIGINT", sink, confluent(registry.url, **options))
        return weir.run(f"{job} INSERT INTO b VALUES (7);", "--fresh", status=status).stderr

    fixed = {"subject": subject, "schema": NUMBER, "auto.register.schemas": "false"}
    assert f'cannot find the table\'s schema under the subject "{subject}"' in insert(1, **fixed)
    head = registry.register(subject, NUMBER)
    insert(0, **fixed)
    assert [message.value() for message in kafka.read(sink)] == [head + b"\x0e"]
    registry.call(f"/config/{subject}", {"compatibility": "FULL"}, "PUT")
    assert "status 409" in insert(1, subject=subject)

    with RegistryFront(registry) as front:
        front.fault = (403, b"")
        job = table(kafka, "b", "n BIGINT", sink, confluent(front.url, subject="a/../b?c é"))
        weir.run(f"{job} INSERT INTO b VALUES (7);", "--fresh", status=1)
    assert front.paths == ["/subjects/a%2F..%2Fb%3Fc%20%C3%A9/versions"]


def test_redis_strings_are_written_and_looked_up(weir, redis, services, registry):
    owners = f"""CREATE TABLE owners (id INT, name STRING, PRIMARY KEY (id) NOT ENFORCED) WITH (
        'connector' = 'redis', 'host' = '{services["REDIS_HOST"]}',
        'port' = '{services["REDIS_PORT"]}', 'key-prefix' = '{redis.prefix}',
        'format' = 'avro-confluent', 'avro-confluent.url' = '{registry.url}'"""
    insert = "INSERT INTO owners VALUES (1, 'Ann');"
    assert "needs the option 'subject'" in weir.run(f"{owners}); {insert}", status=2).stderr
    weir.run(f"{owners}, 'avro-confluent.subject' = '{unique_name('owners')}'); {insert}")
    assert redis.client.strlen(f"{redis.prefix}1") == len(b"\0...." + b"\x02\x06Ann")
    rows = weir.query(f"""{owners});
        CREATE TABLE ids (id INT, seen AS PROCTIME()) WITH ('connector' = 'datagen',
            'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '2');
        SELECT o.name FROM ids JOIN owners FOR SYSTEM_TIME AS OF ids.seen o ON o.id = ids.id;""")
    assert rows == [{"name": "Ann"}]
