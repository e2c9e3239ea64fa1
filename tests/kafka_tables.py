"""What the tests of the Kafka connector share."""

import json
import os
import re
import time
import urllib.request
from pathlib import Path

from confluent_kafka import TopicPartition
from confluent_kafka.cimpl import NewPartitions, NewTopic

from tools.sandbox import unique_name

EARLIEST = {"scan.startup.mode": "earliest-offset"}
WHOLE = EARLIEST | {"scan.bounded.mode": "latest-offset"}
OFTEN = {"execution.checkpointing.interval": "100 ms"}


def table(kafka, name, topic, options=None, columns="id INT"):
    """A CREATE TABLE statement. An option whose value is None is left out."""
    defaults = {
        "connector": "kafka",
        "topic": topic,
        "properties.bootstrap.servers": kafka.bootstrap,
        "format": "json",
    }
    given = defaults | (options or {})
    clause = ", ".join(f"'{key}' = '{value}'" for key, value in given.items() if value is not None)
    return f"CREATE TABLE {name} ({columns}) WITH ({clause});\n"


def select(kafka, topic, options, columns="id INT"):
    return table(kafka, "input", topic, options, columns) + "SELECT * FROM input;"


def copy(kafka, source, sink, source_options, sink_options=None, columns="id INT"):
    return (
        table(kafka, "input", source, source_options, columns)
        + table(kafka, "output", sink, sink_options, columns)
        + "INSERT INTO output SELECT * FROM input;"
    )


def records(numbers):
    return [{"id": number} for number in numbers]


def ids(rows):
    return sorted(row["id"] for row in rows)


def committed_ids(kafka, topic):
    return ids(kafka.read_json(topic, settle_s=0.2))


def printed_ids(process):
    lines = process.stdout.count("\n")
    return ids(change["row"] for change in process.changes()[:lines])


def transact(producer, topic, numbers, end):
    producer.begin_transaction()
    for record in records(numbers):
        producer.produce(topic, json.dumps(record))
    producer.flush()
    if end is not None:
        end()


def produce_anew(kafka, topic, numbers, partition=0):
    """With a client that knows nothing of how the topic was before."""
    producer = kafka.producer({"topic.metadata.refresh.interval.ms": 50})
    for record in records(numbers):
        producer.produce(topic, json.dumps(record), partition=partition)
    assert producer.flush(60) == 0


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def recreate(kafka, topic, partitions=1):
    kafka.delete_topics([topic])
    wait_for(lambda: topic not in kafka.admin.list_topics().topics)
    kafka.admin.create_topics([NewTopic(topic, partitions, 1)])[topic].result()
    kafka.await_partitions(topic, partitions)


def add_partition(kafka, topic):
    count = len(kafka.end_offsets(topic)) + 1
    kafka.admin.create_partitions([NewPartitions(topic, count)])[topic].result()
    kafka.await_partitions(topic, count)


def delete_before(kafka, topic, offset, partition=0):
    """What retention does."""
    for deletion in kafka.admin.delete_records([TopicPartition(topic, partition, offset)]).values():
        deletion.result()


class Numbering:
    """A job that numbers its input, so that a record lost or repeated shows in all later ones."""

    def __init__(self, weir, kafka, options=None):
        self.weir, self.kafka = weir, kafka
        self.source, self.sink = kafka.topic(), kafka.topic()
        prefix = unique_name("job")
        self.marker_group = f"{prefix}-weir-1-markers"
        options = (options or {}) | {"sink.transactional-id-prefix": prefix}
        self.sql = (
            table(kafka, "input", self.source, options | EARLIEST, "id INT, pt AS PROCTIME()")
            + table(kafka, "output", self.sink, options, "id INT, place BIGINT")
            + "INSERT INTO output SELECT id, COUNT(*) OVER (ORDER BY pt) FROM input;"
        )
        self.fed_count = 0

    def start(self, *arguments, **options):
        return self.weir.start(self.sql, *arguments, settings=OFTEN, **options)

    def feed(self):
        self.kafka.produce(self.source, records(range(self.fed_count + 1, self.fed_count + 11)))
        self.fed_count += 10

    def output(self, settle_s=0.2):
        return [(row["id"], row["place"]) for row in self.kafka.read_json(self.sink, settle_s)]

    def feed_and_await(self, process):
        self.feed()
        process.wait_until(lambda: any(id == self.fed_count for id, _ in self.output()))
        return process

    def assert_exact(self, first=1):
        assert self.output(5) == [(n, n) for n in range(first, self.fed_count + 1)]


def split_status(process):
    """What a job that was started with --listen says of its splits, by name."""
    server = re.search(r"http://[\d.]+:\d+", process.stderr)
    if server is None:
        return {}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    jobs = json.load(opener.open(f"{server.group()}/jobs/overview"))["jobs"]
    return {split["name"]: split for job in jobs for split in job["metrics"]["splits"]}


class Pipe:
    """The standard output of the next run. A sink that prints stalls while it is not read."""

    def __init__(self, weir):
        path = weir.folder / f"weir-{len(weir.processes)}.stdout"
        os.mkfifo(path)
        self.file = os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)
        self.received = bytearray()

    def read(self):
        """All whole lines so far."""
        while more := self.file.read(1 << 16):
            self.received += more
        return self.received.decode().split("\n")[:-1]


def peak_megabytes(process):
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status).group(1)) / 1024


def cpu_seconds_in(process, seconds):
    def ticks():
        fields = Path(f"/proc/{process.popen.pid}/stat").read_text().split()
        return sum(map(int, fields[13:15]))

    before = ticks()
    time.sleep(seconds)
    return (ticks() - before) / 100
