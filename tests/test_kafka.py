"""The Kafka source, on a real broker. test_kafka_sink.py has the sink."""

import ctypes
import json
import signal
import time

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.cimpl import NewPartitions, NewTopic

from tests.kafka_tables import (
    EARLIEST,
    OFTEN,
    WHOLE,
    committed_ids,
    copy,
    cpu_seconds_in,
    ids,
    printed_ids,
    records,
    select,
    table,
    transact,
)
from tools.sandbox import unique_name
from tools.services.daemon import HOST, free_ports


def commit_offset(kafka, group, topic, offset):
    consumer = kafka.consumer({"group.id": group})
    consumer.commit(offsets=[TopicPartition(topic, 0, offset)], asynchronous=False)
    consumer.close()


def test_start_and_end_modes(weir, kafka):
    topic = kafka.topic()
    for number in range(6):
        kafka.produce(topic, records([number]), timestamp=1000 * (number + 1))
    group = unique_name("group")
    commit_offset(kafka, group, topic, 4)

    def read(start, end="latest-offset", **more):
        options = {"scan.startup.mode": start, "scan.bounded.mode": end}
        options |= {"properties.group.id": group}
        options |= {f"scan.{key.replace('_', '.', 1).replace('_', '-')}": more[key] for key in more}
        return ids(weir.query(select(kafka, topic, options)))

    assert read(None) == [4, 5]
    assert read("latest-offset") == []
    assert read("earliest-offset", "group-offsets") == [0, 1, 2, 3]
    times = {"startup_timestamp_millis": 2000, "bounded_timestamp_millis": 4000}
    assert read("timestamp", "timestamp", **times) == [1, 2]
    assert read("timestamp", startup_timestamp_millis=9000) == []
    offsets = {
        "startup_specific_offsets": "partition:0,offset:3",
        "bounded_specific_offsets": "partition:0,offset:5",
    }
    assert read("specific-offsets", "specific-offsets", **offsets) == [3, 4]


def test_a_group_without_offsets(weir, kafka):
    topic = kafka.topic()
    kafka.produce(topic, records([1]))
    options = {"scan.bounded.mode": "latest-offset", "properties.group.id": unique_name("group")}
    assert "auto.offset.reset" in weir.run(select(kafka, topic, options), status=1).stderr
    for reset, expected in (("earliest", [1]), ("latest", [])):
        job = select(kafka, topic, options | {"properties.auto.offset.reset": reset})
        assert ids(weir.query(job)) == expected


def test_bounded_reads_end_on_markers_aborts_and_empty_partitions(weir, kafka):
    topic = kafka.topic(partitions=3)
    producer = kafka.producer({"transactional.id": topic, "sticky.partitioning.linger.ms": 900000})
    producer.init_transactions()
    transact(producer, topic, [1, 2], producer.commit_transaction)
    transact(producer, topic, [3], producer.abort_transaction)
    transact(producer, topic, [4], producer.commit_transaction)
    transact(producer, topic, [5], producer.abort_transaction)
    transact(producer, topic, [6], None)
    assert ids(weir.query(select(kafka, topic, WHOLE))) == [1, 2, 4]
    uncommitted = WHOLE | {"properties.isolation.level": "read_uncommitted"}
    assert ids(weir.query(select(kafka, topic, uncommitted))) == [1, 2, 3, 4, 5, 6]
    producer.abort_transaction()


def test_an_open_transaction_is_no_lag(weir, kafka):
    """A split turns idle only while it has no lag, and until then it holds every window open."""
    topic = kafka.topic(partitions=2)
    producer = kafka.producer({"transactional.id": topic})
    producer.init_transactions()
    for end in (producer.commit_transaction, producer.flush):
        producer.begin_transaction()
        producer.produce(topic, "{}", partition=0, timestamp=1000)
        end()
    kafka.produce(topic, ["{}"], partition=1, timestamp=9000)
    columns = "id INT, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', WATERMARK FOR ts AS ts"
    job = table(kafka, "input", topic, EARLIEST, columns)
    job += "SELECT CAST(COUNT(*) AS INT) AS id FROM input GROUP BY TUMBLE(ts, INTERVAL '2' SECOND);"
    settings = {"table.exec.source.idle-timeout": "300 ms"}
    process = weir.start(job, "--format", "json", settings=settings)

    def window_has_closed():
        kafka.produce(topic, ["{}"], partition=1, timestamp=9000)
        return printed_ids(process) == [1]

    process.wait_until(window_has_closed, timeout_s=20)
    producer.abort_transaction()


def test_keys_metadata_and_tombstones(weir, kafka):
    topic = kafka.topic()
    headers = [("a", b"1"), ("b", None), ("a", b"2")]
    kafka.produce(topic, records([1]), key='{"id": 7}', timestamp=5000, headers=headers)
    kafka.produce(topic, [None], key='{"id": 8}')
    kafka.produce(topic, ['[{"id": 2}, {"id": 3}]'], timestamp=6000)
    options = WHOLE | {
        "key.format": "json",
        "key.fields": "key_id",
        "key.fields-prefix": "key_",
        "value.fields-include": "EXCEPT_KEY",
    }
    columns = """key_id INT, id INT, topic STRING METADATA, `partition` INT METADATA,
        `offset` BIGINT METADATA, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',
        kind STRING METADATA FROM 'timestamp-type', epoch INT METADATA FROM 'leader-epoch',
        headers MAP<STRING, BYTES> METADATA,
        list ARRAY<ROW<`key` STRING, `value` BYTES>> METADATA FROM 'header-list'"""
    query = """SELECT key_id, id, topic, `partition`, `offset`, EXTRACT(SECOND FROM ts), kind,
        epoch, CAST(headers['a'] AS STRING), CARDINALITY(headers), CARDINALITY(list) FROM input;"""
    rows = weir.query(table(kafka, "input", topic, options, columns) + query)
    assert [list(row.values()) for row in rows] == [
        [7, 1, topic, 0, 0, 5, "CreateTime", None, "2", 2, 3],
        [None, 2, topic, 0, 2, 6, "CreateTime", None, None, 0, 0],
        [None, 3, topic, 0, 2, 6, "CreateTime", None, None, 0, 0],
    ]
    raw = weir.query(select(kafka, topic, WHOLE | {"format": "raw"}, "text STRING"))
    assert [row["text"] is None for row in raw] == [False, True, False]

    kafka.produce(topic, records([4]), key="{")
    stderr = weir.run(select(kafka, topic, options, "key_id INT, id INT"), status=1).stderr
    assert f"{topic}-0, offset 3" in stderr
    assert "key" in stderr


def test_new_partitions_and_topics_are_read_from_their_beginning(weir, kafka):
    stem = unique_name("found")
    first = kafka.topic(stem=stem)
    kafka.produce(first, records([0]))
    options = {
        "topic-pattern": stem + r"_\w+",
        "scan.startup.mode": "latest-offset",
        "scan.topic-partition-discovery.interval": "200 ms",
    }
    process = weir.start(select(kafka, None, options), "--format", "json")
    process.wait_until(lambda: kafka.produce(first, records([-1])) or printed_ids(process))
    kafka.admin.create_partitions([NewPartitions(first, 2)])[first].result()
    second = kafka.topic(partitions=40, stem=stem)
    kafka.produce(second, records([1]), partition=39)
    producer = kafka.producer()
    producer.produce(first, '{"id": 2}', partition=1)
    producer.flush()
    kafka.produce(first, records([3]), partition=0)
    process.wait_until(lambda: [n for n in printed_ids(process) if n >= 0] == [1, 2, 3], 20)
    process.stop()


def test_more_partitions_with_a_backlog_than_are_fetched_at_once(weir, kafka):
    topics = [kafka.topic(partitions=50) for _ in range(2)]
    producer = kafka.producer()
    for second in range(1, 101):
        for place in range(100):
            producer.produce(
                topics[place % 2], "{}", partition=place // 2, timestamp=second * 10**6
            )
    producer.flush()
    columns = "id INT, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', WATERMARK FOR ts AS ts"
    job = table(kafka, "input", ";".join(topics), WHOLE, columns)
    job += "SELECT COUNT(*) AS id FROM input GROUP BY TUMBLE(ts, INTERVAL '1' SECOND);"
    assert ids(weir.query(job, settings={"execution.batch-rows": 16})) == [100] * 100


def test_full_queues_do_not_stall_the_read(weir, kafka):
    """Each of these 100 batches fills the queue, beside a partition that stays empty."""
    topic = kafka.topic(partitions=2)
    for start in range(0, 10000, 100):
        kafka.produce(topic, records(range(start, start + 100)), partition=0)
    tiny = {"properties.queued.min.messages": 1, "properties.max.partition.fetch.bytes": 1000}
    process = weir.start(select(kafka, topic, EARLIEST | tiny), "--format", "json")
    process.wait_until(lambda: process.stdout.count("\n") == 10000, timeout_s=15)
    time.sleep(2.2)
    assert cpu_seconds_in(process, 2) <= 0.05, "an idle job should cost almost nothing"


@pytest.mark.parametrize("options", [{}, {"properties.message.max.bytes": 8_000_000}])
def test_records_that_are_larger_than_a_response(weir, kafka, options):
    topic = kafka.topic(partitions=3, **{"max.message.bytes": "8000000"})
    producer = kafka.producer({"message.max.bytes": 8_000_000})
    for number in range(12):
        record = {"id": number, "filler": "x" * (5_000_000 if number % 4 == 1 else 400_000)}
        producer.produce(topic, json.dumps(record), partition=number % 3)
    assert producer.flush(60) == 0
    rows = weir.query(select(kafka, topic, WHOLE | options))
    assert sorted(row["id"] for row in rows) == list(range(12))


def test_offsets_reach_the_group_but_not_from_a_query(weir, kafka):
    source, sink, group = kafka.topic(), kafka.topic(), unique_name("group")
    kafka.produce(source, records(range(5)))
    options = WHOLE | {"properties.group.id": group}
    consumer = kafka.consumer({"group.id": group})
    weir.query(select(kafka, source, options))
    assert consumer.committed([TopicPartition(source, 0)])[0].offset < 0
    weir.run(copy(kafka, source, sink, options))
    assert consumer.committed([TopicPartition(source, 0)])[0].offset == 5
    consumer.close()


def test_offsets_that_a_crash_kept_from_the_group_are_sent_on_resuming(weir, kafka):
    source, sink, group = kafka.topic(), kafka.topic(), unique_name("group")
    kafka.produce(source, records(range(5)))
    job = copy(kafka, source, sink, EARLIEST | {"properties.group.id": group})
    weir.run(job, status=-signal.SIGKILL, env={"WEIR_CRASH_AT": "transaction-committed:2"})
    process = weir.start(job)
    process.wait_until(lambda: "resuming" in process.stderr)
    process.stop()
    consumer = kafka.consumer({"group.id": group})
    assert consumer.committed([TopicPartition(source, 0)])[0].offset == 5
    consumer.close()


@pytest.mark.parametrize(("before", "after"), [(EARLIEST, WHOLE), (WHOLE, EARLIEST)])
def test_a_read_that_has_begun_cannot_gain_or_lose_its_end(weir, kafka, before, after):
    source, sink = kafka.topic(), kafka.topic()
    kafka.produce(source, records(range(5)))
    weir.run(copy(kafka, source, sink, before), settings={"execution.stop-after-records": 2})
    refused = weir.start(copy(kafka, source, sink, after)).wait(status=1, timeout_s=20)
    assert "scan.bounded.mode" in refused.stderr
    weir.run(copy(kafka, source, sink, before), settings={"execution.stop-after-records": 3})
    assert committed_ids(kafka, sink) == list(range(5))


@pytest.mark.parametrize(
    ("damage", "message"),
    [("trim", "offsets 5 to 6"), ("shorter", "ends at 2"), ("longer", "another record")],
)
def test_a_gap_fails_the_job(weir, kafka, damage, message):
    source, sink = kafka.topic(), kafka.topic()
    kafka.produce(source, records(range(5)))
    job = copy(kafka, source, sink, EARLIEST)
    process = weir.start(job, settings=OFTEN)
    process.wait_until(lambda: len(committed_ids(kafka, sink)) == 5)
    process.stop()
    if damage == "trim":
        kafka.produce(source, records(range(5, 9)))
        for deletion in kafka.admin.delete_records([TopicPartition(source, 0, 7)]).values():
            deletion.result()
    else:
        kafka.admin.delete_topics([source])[source].result()
        kafka.admin.create_topics([NewTopic(source, 1, 1)])[source].result()
        producer = kafka.producer()
        for number in range(2 if damage == "shorter" else 9):
            producer.produce(source, json.dumps({"id": 100 + number}))
        producer.flush()
    assert message in weir.run(job, status=1).stderr


def login(services, password, mechanism="PLAIN", module="plain.PlainLoginModule"):
    return {
        "properties.bootstrap.servers": services["KAFKA_SASL_SSL_BOOTSTRAP"],
        "properties.security.protocol": "SASL_SSL",
        "properties.ssl.truststore.location": services["KAFKA_CA_FILE"],
        "properties.sasl.mechanism": mechanism,
        "properties.sasl.jaas.config": f"org.apache.kafka.common.security.{module} required "
        f'username="{services["KAFKA_SASL_USER"]}" password="{password}";',
    }


def test_sasl_over_tls(weir, kafka, services):
    source, sink = kafka.topic(), kafka.topic()
    kafka.produce(source, records([1, 2]))
    right = login(services, services["KAFKA_SASL_PASSWORD"])
    job = copy(kafka, source, sink, WHOLE | right, right)
    for process in (weir.explain(job), weir.run(job)):
        assert services["KAFKA_SASL_PASSWORD"] not in process.stdout + process.stderr
    assert committed_ids(kafka, sink) == [1, 2]

    stderr = weir.run(select(kafka, source, WHOLE | login(services, "guesswork")), status=1).stderr
    assert "Authentication failed" in stderr
    assert "guesswork" not in stderr


def test_scram_works_or_names_the_library_that_it_needs(weir, kafka, services):
    topic = kafka.topic()
    kafka.produce(topic, records([1]))
    password = services["KAFKA_SASL_PASSWORD"]
    options = login(services, password, "SCRAM-SHA-512", "scram.ScramLoginModule")
    job = select(kafka, topic, WHOLE | options)
    if ctypes.CDLL("librdkafka.so.1").rd_kafka_version() >= 0x02060100:
        assert ids(weir.query(job)) == [1]
    else:
        assert "2.6.1" in weir.run(job, status=1).stderr


def test_what_is_missing_is_named_at_the_start(weir, kafka):
    address = f"{HOST}:{free_ports(1)[0]}"
    job = select(kafka, "any", WHOLE | {"properties.bootstrap.servers": address})
    stderr = weir.start(job).wait(status=1, timeout_s=15).stderr
    assert address in stderr
    assert "Connection refused" in stderr
    assert "warning" not in stderr

    topic = unique_name("missing")
    assert f'"{topic}" does not exist' in weir.run(select(kafka, topic, WHOLE), status=1).stderr
    assert topic not in kafka.admin.list_topics().topics


def test_an_outage_is_warned_of_once(weir, kafka):
    """The broker here is librdkafka's mock, which ends with the client that holds it."""
    holder = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    holder.produce("any", '{"id": 1}')
    holder.flush()
    (broker,) = holder.list_topics().brokers.values()
    options = EARLIEST | {
        "properties.bootstrap.servers": f"{broker.host}:{broker.port}",
        "scan.topic-partition-discovery.interval": "200 ms",
    }
    process = weir.start(select(kafka, "any", options), "--format", "json")
    process.wait_until(lambda: printed_ids(process) == [1], timeout_s=15)
    del holder
    process.wait_until(lambda: "cannot reach" in process.stderr, timeout_s=15)
    time.sleep(2)
    assert process.stop().stderr.count("warning") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"properties.fetch.max.wiat.ms": "1"}, "fetch.max.wait.ms"),
        ({"properties.security.protocol": "SASL"}, "security.protocol"),
        ({"properties.ssl.truststore.location": "ca.jks"}, "keytool"),
        ({"topic-pattern": "a.*"}, "either 'topic' or 'topic-pattern'"),
        ({"key.format": "json", "key.fields": "ident"}, "not a physical column"),
        ({"scan.startup.mode": "timestamp"}, "scan.startup.timestamp-millis"),
        ({"scan.startup.mode": None}, "properties.group.id"),
    ],
)
def test_wrong_options(weir, kafka, options, message):
    assert message in weir.explain(select(kafka, "any", WHOLE | options), status=2).stderr


def test_properties_that_javas_clients_pass_over_are_accepted(weir, kafka):
    unused = {"properties.zookeeper.connect": "any", "properties.transaction.max.timeout.ms": 1}
    assert "exactly-once" in weir.explain(copy(kafka, "a", "b", WHOLE | unused, unused)).stdout
