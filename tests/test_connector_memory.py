"""Kafka's queues and the caches of lookups stay within their shares of `memory.limit`."""

import json
import os

import pytest

from tests.kafka_tables import (
    EARLIEST,
    WHOLE,
    Pipe,
    peak_megabytes,
    split_status,
    table,
)
from tests.lookup_jobs import Lookup, partial_cache, redis_options

LIMIT_MB = 256
LIMITED = {"memory.limit": f"{LIMIT_MB} mb", "parallelism.default": 2}
PARTITIONS = 300
RECORDS_PER_BATCH = 900
COUNT = PARTITIONS * RECORDS_PER_BATCH


def fill(kafka, topic):
    """Gives each partition one batch of nearly a megabyte, which a broker sends whole."""
    producer = kafka.producer({"linger.ms": 10_000})
    text = os.urandom(500).hex()
    for partition in range(PARTITIONS):
        for number in range(partition * RECORDS_PER_BATCH, (partition + 1) * RECORDS_PER_BATCH):
            producer.produce(topic, f'{{"id":{number},"text":"{text}"}}', partition=partition)
        assert producer.flush(60) == 0


def records_read(process):
    return sum(split["position"] for split in split_status(process).values())


@pytest.mark.slow
def test_a_burst_in_hundreds_of_partitions_while_the_sink_stalls(weir, kafka):
    topic = kafka.topic(partitions=PARTITIONS)
    job = table(kafka, "input", topic, EARLIEST) + "SELECT id FROM input;"
    pipe = Pipe(weir)
    process = weir.start(job, "--format", "json", "--listen", "0", settings=LIMITED)
    process.wait_until(lambda: len(split_status(process)) == PARTITIONS)
    fill(kafka, topic)
    assert records_read(process) < COUNT / 10
    process.wait_until(lambda: len(pipe.read()) >= COUNT)
    assert sorted(json.loads(line)["row"]["id"] for line in pipe.read()) == list(range(COUNT))
    assert peak_megabytes(process) < LIMIT_MB / 2


@pytest.mark.slow
def test_a_backlog_is_copied_between_hundreds_of_partitions(weir, kafka):
    source, sink, relayed = (kafka.topic(partitions=count) for count in (PARTITIONS, PARTITIONS, 1))
    fill(kafka, source)
    columns = "id INT, text STRING"
    apart = {"properties.bootstrap.servers": f"{kafka.bootstrap},{kafka.bootstrap}"}
    job = table(kafka, "input", source, EARLIEST, columns)
    job += table(kafka, "output", sink, {"key.format": "json", "key.fields": "id"}, columns)
    job += table(kafka, "relayed", relayed, apart, columns)
    job += "INSERT INTO output SELECT * FROM input; INSERT INTO relayed SELECT * FROM input;"
    process = weir.start(job, "--listen", "0", settings=LIMITED)
    process.wait_until(lambda: records_read(process) == COUNT, timeout_s=400)
    assert peak_megabytes(process) < LIMIT_MB * 3 / 4
    process.stop()
    for topic in (sink, relayed):
        counting = table(kafka, "input", topic, WHOLE)
        counting += "SELECT COUNT(*) AS n, COUNT(DISTINCT id) AS kinds FROM input;"
        assert weir.query(counting) == [{"n": COUNT, "kinds": COUNT}]


def test_a_lookup_cache_gives_way_to_the_limit(weir, redis):
    redis.put_hashes({str(n): {"v": f"{n:010000}"} for n in range(4000)})
    options = redis_options(redis) | partial_cache({"expire-after-write": "1 h"})
    columns = "k STRING, v STRING, PRIMARY KEY (k) NOT ENFORCED"
    lookup = Lookup(weir, columns, options, select="CAST(RIGHT(d.v, 9) AS INT) AS n")
    lookup.send({"k": str(n % 4000)} for n in range(8000))
    for limit, is_short in (("256 mb", True), ("4 gb", False)):
        settings = {"memory.limit": limit, "parallelism.default": 1}
        run = weir.run(lookup.script(), "--format", "json", settings=settings)
        assert [change["row"]["n"] for change in run.changes()] == 2 * list(range(4000))
        assert ("filled its share of 'memory.limit'" in run.stderr) == is_short
