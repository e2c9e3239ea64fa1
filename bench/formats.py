"""Times the binary formats against JSON, on the same rows in Kafka."""

import random
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from bench.engines import children_cpu_s
from bench.logs import AGENTS, PATHS
from bench.variations import REPEATS
from bench.workloads import SEED
from tools.sandbox import KafkaSandbox
from tools.weir import Weir

DISTINCT_ROWS = 50_000
COPIES = 40
ONE_WORKER = {"parallelism.default": 1}
WHOLE = {"scan.startup.mode": "earliest-offset", "scan.bounded.mode": "latest-offset"}

COLUMNS = """event_id BIGINT, user_id BIGINT, happened_at TIMESTAMP(3), kind STRING, page STRING,
    agent STRING, status INT, seconds DOUBLE, price DECIMAL(10, 2), is_cached BOOLEAN,
    place ROW<country STRING, city STRING>, experiments ARRAY<INT>"""
JSON = {"format": "json"}

# Thrift has neither timestamps nor decimals.
THRIFT_COLUMNS = COLUMNS.replace("happened_at TIMESTAMP(3)", "happened_ms BIGINT").replace(
    "DECIMAL(10, 2)", "DOUBLE"
)
THRIFT_IDL = """
enum Kind { view, click, purchase }
struct Place { 1: string country, 2: string city }
struct Event {
  1: required i64 event_id, 2: i64 user_id, 3: required i64 happened_ms, 4: Kind kind,
  5: string page, 6: string agent, 7: i32 status, 8: double seconds, 9: optional double price,
  10: bool is_cached, 11: Place place, 12: list<i32> experiments
}
"""
THRIFT = {"format": "thrift", "thrift.schema-file": "event.thrift", "thrift.struct": "Event"}

# For each list of columns, its formats' names in the report, and their options.
FORMATS = {
    COLUMNS: {"Avro": {"format": "avro"}},
    THRIFT_COLUMNS: {
        f"Thrift's {protocol} protocol": THRIFT | {"thrift.protocol": protocol}
        for protocol in ("binary", "compact")
    },
}


def events(count: int) -> Iterator[dict[str, object]]:
    rng = random.Random(SEED)
    start = datetime(2025, 1, 1, tzinfo=UTC)
    for number in range(count):
        moment = start + timedelta(milliseconds=number)
        yield {
            "event_id": rng.getrandbits(48),
            "user_id": rng.randrange(10_000_000),
            "happened_at": f"{moment:%Y-%m-%d %H:%M:%S.%f}"[:-3],
            "happened_ms": round(moment.timestamp() * 1000),
            "kind": rng.choice(["view", "click", "purchase"]),
            "page": rng.choice(PATHS).format(rng.randrange(100_000)),
            "agent": rng.choice(AGENTS),
            "status": rng.choice([200, 200, 304, 404]),
            "seconds": round(rng.expovariate(5), 4),
            "price": rng.choice([None, rng.randrange(100_000) / 100]),
            "is_cached": rng.random() < 0.5,
            "place": {"country": rng.choice(["US", "DE"]), "city": f"city {rng.randrange(999)}"},
            "experiments": rng.sample(range(500), rng.randrange(4)),
        }


def table(
    name: str, columns: str, kafka: KafkaSandbox, topic: str, options: Mapping[str, str]
) -> str:
    given = {"topic": topic, "properties.bootstrap.servers": kafka.bootstrap, **options}
    clause = "".join(f", '{key}' = '{value}'" for key, value in given.items())
    return f"CREATE TABLE {name} ({columns}) WITH ('connector' = 'kafka'{clause});\n"


def decoding_cpu_s(
    weir: Weir,
    kafka: KafkaSandbox,
    origin: str,
    columns: str,
    options: Mapping[str, str],
    *,
    copies: int,
) -> float:
    """Of the whole process, with one worker, which converts every column."""
    topic = kafka.topic()
    rounds = ", ".join(str(number) for number in range(copies))
    weir.run(
        table("origin", columns, kafka, origin, JSON | WHOLE)
        + table("copied", columns, kafka, topic, options)
        + f"""INSERT INTO copied
            SELECT origin.* FROM origin CROSS JOIN UNNEST(ARRAY[{rounds}]) AS rounds (n);""",
        "--fresh",
    )
    job = f"""{table("events", columns, kafka, topic, {**options, **WHOLE})}
        CREATE TABLE nowhere ({columns}) WITH ('connector' = 'blackhole');
        INSERT INTO nowhere SELECT * FROM events;"""
    times_s = []
    for _ in range(REPEATS):
        before_s = children_cpu_s()
        weir.run(job, "--fresh", settings=ONE_WORKER)
        times_s.append(children_cpu_s() - before_s)
    kafka.delete_topics([topic])
    return min(times_s)


def speeds_against_json(
    scratch: Path, kafka: KafkaSandbox, copies: int = COPIES
) -> dict[str, float]:
    """By the name of the format: its rows per CPU-second, over JSON's with the same columns."""
    origin = kafka.topic()
    kafka.produce(origin, events(DISTINCT_ROWS))
    (scratch / "event.thrift").write_text(THRIFT_IDL)
    speeds: dict[str, float] = {}
    with Weir(scratch) as weir:
        for columns, formats in FORMATS.items():
            time_s = partial(decoding_cpu_s, weir, kafka, origin, columns, copies=copies)
            json_s = time_s(JSON)
            speeds |= {name: json_s / time_s(options) for name, options in formats.items()}
    return speeds
