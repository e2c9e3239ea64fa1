"""`weir tail` and `weir infer --topic`, on the broker."""

import base64
import json
import signal
import socket
import subprocess
import time

import pytest
from confluent_kafka import TopicPartition

from tests.inferred import infer, notes_of, rows_of, statement_of
from tools.sandbox import unique_name

START_MS = 1715587200_000  # 2024-05-13 08:00 UTC.
FOREVER = {"retention.ms": "-1"}


def place(kafka, topic):
    return ["--bootstrap-servers", kafka.bootstrap, "--topic", topic]


def shown(process):
    return [json.loads(line) for line in process.stdout.split("\n")[:-1]]


def values_of(process):
    return [record["value"] for record in shown(process)]


def start_tail(weir, kafka, topic, *arguments, **options):
    return weir.spawn("tail", *place(kafka, topic), "--format", "json", *arguments, **options)


def tail(weir, kafka, topic, *arguments, **options):
    return values_of(start_tail(weir, kafka, topic, "--no-follow", *arguments, **options).wait())


def bounded(ddl):
    return ddl.replace(") WITH (", ") WITH ('scan.bounded.mode' = 'latest-offset',")


def texts(numbers):
    return [str(number) for number in numbers]


@pytest.mark.parametrize("partitions", [3, 12])
def test_it_starts_where_it_is_told_and_merges_by_time(weir, kafka, partitions):
    topic = kafka.topic(partitions, **FOREVER)
    for n in range(30):
        kafka.produce(topic, [str(n)], partition=n % 3, timestamp=START_MS + 60_000 * n)
    for arguments, expected in [
        ([], range(20, 30)),
        (["--limit", "4"], range(26, 30)),
        (["--grep", "^1?[12]$", "--limit", "3"], [2, 11, 12]),
        (["--since", "earliest"], range(30)),
        (["--since", "earliest", "--limit", "4"], range(4)),
        (["--since", "latest"], []),
        (["--since", "2024-05-13T08:25:00Z"], range(25, 30)),
        (["--since", "2024-05-13T10:27+02:00"], range(27, 30)),
        (["--since", "2024-05-13 17:28"], range(28, 30)),
        (["--since", str(START_MS // 1000 + 60 * 29)], [29]),
        (["--offset", "8"], range(24, 30)),
        (["--offset", "8", "--partition", "1"], [25, 28]),
        (["--offset", "1000"], []),
    ]:
        found = tail(weir, kafka, topic, *arguments, env={"TZ": "Asia/Tokyo"})
        assert found == texts(expected), arguments


def test_an_age_counts_back_from_now(weir, kafka):
    topic = kafka.topic()
    for minutes in (60, 5):
        kafka.produce(topic, [str(minutes)], timestamp=int(1000 * (time.time() - 60 * minutes)))
    assert tail(weir, kafka, topic, "--since", "30min") == ["5"]


def test_one_match_among_junk_is_found_and_no_group_moves(weir, kafka):
    topic = kafka.topic(2)
    kafka.produce(topic, [b"\xff\xfe ERROR\x00 in pay \xc3"], partition=1)
    kafka.produce(topic, (b"INFO \xff\x80 pay %d" % n for n in range(200_000)))
    group = unique_name("group")
    consumer = kafka.consumer({"group.id": group})
    consumer.commit(offsets=[TopicPartition(topic, 0, 7)], asynchronous=False)
    arguments = ["--grep", "ERROR.*pay", "--property", f"group.id={group}"]
    for start in ([], ["--since", "earliest"]):
        assert tail(weir, kafka, topic, *arguments, *start) == ["\\xff\\xfe ERROR\0 in pay \\xc3"]
    assert group not in infer(weir, *place(kafka, topic), *arguments[2:])
    committed = consumer.committed([TopicPartition(topic, 0), TopicPartition(topic, 1)], 60)
    consumer.close()
    assert [max(each.offset, -1) for each in committed] == [7, -1]


def test_a_record_cannot_speak_to_the_terminal(weir, kafka):
    topic = kafka.topic(**FOREVER)
    value = "\x1b[2Ja\nb\x9b\u202eé".encode() + b"\xff"
    kafka.produce(topic, [value, None], key=b"k\x07", timestamp=START_MS)
    assert weir.spawn("tail", *place(kafka, topic), "--no-follow").wait().stdout == (
        "2024-05-13T08:00:00.000Z  0:0  [k\\u0007]  \\u001b[2Ja\\nb\\u009b\\u202eé\\xff\n"
        "2024-05-13T08:00:00.000Z  0:1  [k\\u0007]  <NULL>\n"
    )
    process = start_tail(weir, kafka, topic, "--no-follow", "--grep", "^k").wait()
    assert process.stdout.replace("\n", "").isprintable()
    junk, tombstone = shown(process)
    assert base64.b64decode(junk["value_base64"]) == value
    assert tombstone == {
        "partition": 0,
        "offset": 1,
        "timestamp": START_MS,
        "key": "k\x07",
        "value": None,
    }


def test_only_committed_records_are_shown(weir, kafka):
    topic = kafka.topic()
    producer = kafka.producer({"transactional.id": unique_name("writer")})
    producer.init_transactions(60)
    for value, end in [("kept", producer.commit_transaction), ("lost", producer.abort_transaction)]:
        producer.begin_transaction()
        producer.produce(topic, value)
        producer.flush(60)
        end(60)
    assert len(kafka.read(topic)) == 1
    producer.begin_transaction()
    producer.produce(topic, "open")
    producer.flush(60)
    assert tail(weir, kafka, topic, "--limit", "1") == ["kept"]
    assert tail(weir, kafka, topic, "--since", "earliest") == ["kept"]
    producer.abort_transaction(60)


def test_it_follows_until_it_is_interrupted(weir, kafka):
    topic = kafka.topic(2)
    kafka.produce(topic, ["a1", "b1"], partition=0)
    process = start_tail(weir, kafka, topic, "--grep", "a")
    process.wait_until(lambda: values_of(process) == ["a1"])
    kafka.produce(topic, ["b2", "a2"], partition=1)
    process.wait_until(lambda: values_of(process) == ["a1", "a2"])
    assert process.stop(signal.SIGINT).stderr == ""


@pytest.mark.parametrize("count", [1, 20_000])
def test_it_ends_when_its_reader_does(weir, kafka, count):
    topic = kafka.topic()
    kafka.produce(topic, texts(range(count)))
    command = [weir.binary, "tail", *place(kafka, topic), "--since", "earliest"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().endswith(b"0:0  0\n")
            process.stdout.close()
            assert process.wait(60) == 0
            assert process.stderr.read() == b""
        finally:
            process.kill()


def test_bad_requests_are_explained(weir, kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["a" * 60 + "!b"])
    for arguments, message in [
        (["--grep", "("], "not a regular expression"),
        (["--grep", "^(a|aa)+b"], "too costly for the record at offset 0"),
        (["--since", "10"], "neither an age nor a time"),
        (["--since", "1h", "--offset", "1"], "exclude each other"),
        (["--partition", "1"], "no partition 1"),
        (["--property", "sasl.password=${UNSET_NAME}"], "UNSET_NAME is not set"),
        (["--property", "plugin.library.paths=x"], "not supported"),
    ]:
        assert message in start_tail(weir, kafka, topic, "--no-follow", *arguments).wait(2).stderr


@pytest.mark.parametrize("command", ["tail", "infer"])
def test_a_missing_topic_is_not_created(weir, kafka, command):
    topic = unique_name("missing")
    assert "does not exist" in weir.spawn(command, *place(kafka, topic)).wait(1).stderr
    assert topic not in kafka.admin.list_topics(timeout=60).topics


def test_a_broker_that_is_down_is_named(weir):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        servers = f"127.0.0.1:{unused.getsockname()[1]}"
        process = weir.spawn("tail", "--bootstrap-servers", servers, "--topic", "a").wait(1)
    assert f"cannot connect to Kafka at {servers}" in process.stderr


def test_the_table_reads_the_topic_from_its_start(weir, kafka):
    topic = kafka.topic(3)
    # Each partition is in order, though one is an hour behind the other.
    kafka.produce(topic, ({"ts": START_MS + n, "from": n} for n in range(500)), partition=0)
    kafka.produce(
        topic, [{"ts": START_MS - 3600_000, "from": 0.5, "to": {"a": [1]}}, None], partition=1
    )
    ddl = infer(weir, *place(kafka, topic))
    assert "`ts` BIGINT, `from` DOUBLE, `to` ROW<`a` ARRAY<BIGINT>>" in statement_of(ddl)
    assert "INTERVAL '1' SECOND" in ddl
    assert "scan.watermark.idle-timeout" in ddl
    assert "Inferred from 501 records" in notes_of(ddl)
    assert sorted(row["from"] for row in rows_of(weir, bounded(ddl))) == [0, 0.5, *range(1, 500)]


def test_the_sample_has_both_ends(weir, kafka):
    topic = kafka.topic()
    kafka.produce(topic, [{"old": 1}, *[{"n": 1}] * 1000, {"new": 1}])
    ddl = infer(weir, *place(kafka, topic), "--limit", "10")
    assert "`old` BIGINT, `n` BIGINT, `new` BIGINT" in statement_of(ddl)
    assert "a sample of 10 records" in notes_of(ddl)


@pytest.mark.parametrize(
    ("values", "rows"),
    [
        (["1\ta", "\tb"], [{"field_1": 1, "field_2": "a"}, {"field_1": None, "field_2": "b"}]),
        (['{\n  "n": 1\n}'], [{"n": 1}]),
        (["a line"], [{"line": "a line"}]),
        ([b"\0\0,\xff"], [{"value": "AAAs/w=="}]),
    ],
)
def test_other_kinds_of_messages(weir, kafka, values, rows):
    topic = kafka.topic()
    assert "has no record" in weir.spawn("infer", *place(kafka, topic)).wait(1).stderr
    kafka.produce(topic, values)
    assert rows_of(weir, bounded(infer(weir, *place(kafka, topic)))) == rows


JAAS = (
    'org.apache.kafka.common.security.plain.PlainLoginModule required username="{}" password="{}";'
)


@pytest.mark.parametrize(
    ("key", "written", "variable"),
    [
        ("sasl.password", "${SECRET}", "SECRET"),
        ("sasl.password", "{password}", "KAFKA_SASL_PASSWORD"),
        ("sasl.password", "${UNSET_NAME:-{password}}", "KAFKA_SASL_PASSWORD"),
        ("sasl.jaas.config", "${SECRET}", "SECRET"),
        ("sasl.jaas.config", "{password}", "KAFKA_SASL_JAAS_CONFIG"),
    ],
)
def test_sasl_over_tls_leaves_the_password_out(weir, kafka, services, key, written, variable):
    topic = kafka.topic()
    kafka.produce(topic, [{"n": 1}])
    user, password = services["KAFKA_SASL_USER"], services["KAFKA_SASL_PASSWORD"]
    template = JAAS.format(user, "{}") if key == "sasl.jaas.config" else "{}"
    properties = {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "PLAIN",
        "sasl.username": user,
        "ssl.truststore.location": services["KAFKA_CA_FILE"],
        key: template.format(written.replace("{password}", password)),
    }
    arguments = ["--bootstrap-servers", services["KAFKA_SASL_SSL_BOOTSTRAP"], "--topic", topic]
    arguments += [f"--property={name}={value}" for name, value in properties.items()]
    ddl = infer(weir, *arguments, env={"SECRET": password})
    assert password not in ddl
    value = password if variable == "SECRET" else template.format(password)
    assert weir.query(bounded(ddl) + "SELECT * FROM t;", env={variable: value}) == [{"n": 1}]

    tailed = weir.spawn("tail", *arguments, "--no-follow", variables={"SECRET": password}).wait()
    assert tailed.stdout.endswith('{"n": 1}\n')
    if variable == "SECRET":
        refused = weir.spawn("tail", *arguments, env={"SECRET": "guesswork"}).wait(1)
        assert "Authentication failed" in refused.stderr
        assert "guesswork" not in refused.stderr
