"""The measurements that are not about throughput: latency, idle cost and start-up.

Each runs weir with its defaults, in a scratch folder that exists and is its own.
"""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition

from bench.processes import cpu_s, resident_bytes
from tools import endpoints, project
from tools.sandbox import TIMEOUT_S, KafkaSandbox
from tools.weir import Weir, WeirError

PARTITIONS = 4
COLUMNS = "id BIGINT, made TIMESTAMP_LTZ(3), note STRING"

LATENCY_RECORDS_PER_SECOND = 100_000
LATENCY_CHECKPOINT_INTERVAL = "100 ms"
LATENCY_WARM_UP_S = 5
LATENCY_SAMPLE_EVERY = 50
READER_PAUSE_S = 0.002
# Here the broker shares a disk with the job's checkpoints. It flushes each segment that it closes,
# so with small ones its writes do not pile up into a burst that holds up a checkpoint's sync.
STEADILY_FLUSHED = {"segment.bytes": str(16 << 20)}

IDLE_RECORDS = 1000
IDLE_SETTLING_S = 5

START_UP_RECORDS = 100_000
START_UP_RUNS = 21


@dataclass(frozen=True)
class Latency:
    records_per_second: float  # What reached the reader. The times mean little if this falls short.
    median_s: float
    p99_s: float
    longest_s: float


@dataclass(frozen=True)
class IdleCost:
    resident_bytes: int
    core_share: float  # 0.01 is one percent of a core.


@dataclass(frozen=True)
class StartUp:
    median_s: float
    longest_s: float


def copying_job(source: Mapping[str, str], sink: Mapping[str, str]) -> str:
    tables = (f"CREATE TABLE {name} (\n{COLUMNS}\n) WITH ();\n" for name in ("source", "sink"))
    sql = "".join(tables) + "INSERT INTO sink SELECT * FROM source;\n"
    return endpoints.with_options(sql, {"source": source, "sink": sink})


def endless_kafka_job(source: endpoints.Topic, sink: endpoints.Topic) -> str:
    endless = source.source_options() | {"scan.bounded.mode": "unbounded"}
    return copying_job(endless, sink.sink_options())


def sample_lines(count: int) -> bytes:
    row = {"made": "2025-01-01 00:00:00Z", "note": "n" * 100}
    return "".join(json.dumps({"id": number, **row}) + "\n" for number in range(count)).encode()


def settle_disk() -> None:
    """Or else a checkpoint's sync may queue behind gigabytes that earlier runs have written."""
    os.sync()


def read_ages(consumer: Consumer, duration_s: float) -> tuple[int, list[float]]:
    """How many records arrive in that time, and how old a sample of them is on arrival."""
    count = 0
    ages_s = []
    deadline = time.monotonic() + duration_s
    while time.monotonic() < deadline:
        messages = consumer.consume(10_000, READER_PAUSE_S)
        now = time.time()
        for message in messages[-count % LATENCY_SAMPLE_EVERY :: LATENCY_SAMPLE_EVERY]:
            if error := message.error():
                raise KafkaException(error)
            made = datetime.fromisoformat(json.loads(message.value() or b"")["made"])
            ages_s.append(now - made.timestamp())
        count += len(messages)
    return count, ages_s


def latency(scratch: Path, kafka: KafkaSandbox, duration_s: float = 30) -> Latency:
    """From the making of a record, through two topics and an exactly-once job, to its reader.

    A second weir makes the input, since Python would need most of a core for that. The reader is
    read_committed. It receives every record, and takes the age of one in LATENCY_SAMPLE_EVERY.
    """
    source, sink = (endpoints.Topic(kafka, PARTITIONS, **STEADILY_FLUSHED) for _ in range(2))
    feeder_sql = copying_job(
        {"connector": "datagen", "rows-per-second": str(LATENCY_RECORDS_PER_SECOND)},
        source.sink_options()
        | {"sink.delivery-guarantee": "at-least-once", "properties.linger.ms": "5"},
    )
    job, feeder = scratch / "latency.sql", scratch / "feeder.sql"
    job.write_text(endless_kafka_job(source, sink))
    feeder.write_text(feeder_sql)
    settings = {"execution.checkpointing.interval": LATENCY_CHECKPOINT_INTERVAL}
    settle_disk()
    consumer = kafka.consumer()
    try:
        consumer.assign([TopicPartition(sink.name, p, OFFSET_BEGINNING) for p in range(PARTITIONS)])
        with Weir(scratch) as weir:
            copying = weir.start(job, settings=settings)
            feeding = weir.start(feeder, settings={"parallelism.default": 1})
            copying.wait_until(lambda: consumer.poll(READER_PAUSE_S))
            read_ages(consumer, LATENCY_WARM_UP_S)
            count, ages_s = read_ages(consumer, duration_s)
            feeding.stop()
            copying.stop()
    finally:
        consumer.close()
    percentiles = statistics.quantiles(ages_s, n=100)
    return Latency(count / duration_s, percentiles[49], percentiles[98], max(ages_s))


def idle_cost(scratch: Path, kafka: KafkaSandbox, duration_s: float = 30) -> IdleCost:
    """An exactly-once job between two topics, which has copied some records and now gets none."""
    source, sink = endpoints.Topic(kafka, PARTITIONS), endpoints.Topic(kafka, PARTITIONS)
    source.write([sample_lines(IDLE_RECORDS // PARTITIONS)] * PARTITIONS)
    with Weir(scratch) as weir:
        job = weir.start(endless_kafka_job(source, sink))
        job.wait_until(lambda: len(list(sink.lines())) == IDLE_RECORDS)
        time.sleep(IDLE_SETTLING_S)
        before_s = cpu_s(job.popen.pid)
        time.sleep(duration_s)
        used_s = cpu_s(job.popen.pid) - before_s
        cost = IdleCost(resident_bytes(job.popen.pid), used_s / duration_s)
        job.stop()
    return cost


def time_first_row(job: Path, state_folder: Path) -> float:
    command: list[str | Path] = [project.weir_binary(), "run", job, "--state-dir", state_folder]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout
        first_row = process.stdout.readline()
        elapsed_s = time.monotonic() - started
        _, log = process.communicate(timeout=TIMEOUT_S)
    if process.returncode != 0 or not first_row:
        raise WeirError(f"weir printed no row, or failed:\n{log.decode()}")
    return elapsed_s


def start_up(scratch: Path) -> StartUp:
    """From launching a new job, which has a state folder, to the first row that it prints."""
    source = endpoints.Folder(scratch / "input")
    source.write([sample_lines(START_UP_RECORDS)])
    job = scratch / "start_up.sql"
    job.write_text(copying_job(source.source_options(), {"connector": "print"}))
    settle_disk()
    times_s = [time_first_row(job, scratch / f"state-{run}") for run in range(START_UP_RUNS)]
    return StartUp(statistics.median(times_s), max(times_s))
