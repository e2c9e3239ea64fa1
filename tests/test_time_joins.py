"""Interval, window and temporal joins while the watermark moves: late rows, and state's end."""

import json
import random
import re
import time
from collections import Counter

import pytest

from tests.eviction import eviction, with_and_without_eviction

JOINS = ["INNER", "LEFT", "RIGHT", "FULL"]
NEAR = "a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL '2' SECOND AND a.ts + INTERVAL '5' SECOND"
SAME_WINDOW = "a.k = b.k AND a.window_start = b.window_start AND a.window_end = b.window_end"
AS_OF = "b FOR SYSTEM_TIME AS OF a.ts ON a.k = b.k"


def table(name, delay_s=0, key=""):
    return f"""
    CREATE TABLE {name} (k INT, s BIGINT, ts AS TO_TIMESTAMP_LTZ(s, 0),
        WATERMARK FOR ts AS ts - INTERVAL '{delay_s}' SECOND {key})
    WITH ('connector' = 'filesystem', 'path' = '{name}', 'format' = 'json');
    """


def windowed(name):
    return f"(SELECT * FROM TUMBLE(TABLE {name}, DESCRIPTOR(ts), INTERVAL '10' SECOND)) {name}"


def lines(rows):
    return "".join(json.dumps({"k": k, "s": s}) + "\n" for k, s in rows)


def inserted(process):
    assert {change["op"] for change in process.changes()} <= {"+I"}
    return Counter(tuple(change["row"].values()) for change in process.changes())


def model(join, left, right, matches):
    pairs = [(a, b) for a in left for b in right if a[0] == b[0] is not None and matches(a, b)]
    rows = [(a[1], b[1]) for a, b in pairs]
    if join in ("LEFT", "FULL"):
        rows += [(a[1], None) for a in left if all(a != paired for paired, _ in pairs)]
    if join in ("RIGHT", "FULL"):
        rows += [(None, b[1]) for b in right if all(b != paired for _, paired in pairs)]
    return rows


@pytest.mark.parametrize("seed", [1, 2])
@with_and_without_eviction
def test_results_are_the_models_across_stops(weir, seed, evicts):
    rng = random.Random(seed)
    a, b = (
        [(rng.choice([None, 1, 1, 2, 3, 4]), n + rng.randrange(4)) for n in range(120)]
        for _ in "ab"
    )
    (weir.folder / "a").write_text(lines(a))
    (weir.folder / "b").write_text(lines(b))

    def is_current(left, right):
        return right[1] == max((s for k, s in b if k == left[0] and s <= left[1]), default=None)

    cases = {}
    for join in JOINS:
        cases[f"a {join} JOIN b ON {NEAR}"] = model(join, a, b, lambda x, y: -2 <= y[1] - x[1] <= 5)
        cases[f"{windowed('a')} {join} JOIN {windowed('b')} ON {SAME_WINDOW}"] = model(
            join, a, b, lambda x, y: x[1] // 10 == y[1] // 10
        )
    for join in JOINS[:2]:
        cases[f"a {join} JOIN {AS_OF}"] = model(join, a, set(b), is_current)
    job = table("a", 4) + table("b", 4, ", PRIMARY KEY (k) NOT ENFORCED")
    job += " UNION ALL ".join(f"SELECT {n}, a.s, b.s FROM {sql}" for n, sql in enumerate(cases))

    result = Counter()
    for workers, stop_after in ((2, 50), (3, 50), (1, 50), (2, 50), (3, None)):
        settings = {"parallelism.default": workers, "execution.batch-rows": 5} | eviction(evicts)
        settings |= {"execution.stop-after-records": stop_after} if stop_after else {}
        result += inserted(weir.run(job, "--format", "json", "--state", "s", settings=settings))
    for number, (sql, rows) in enumerate(cases.items()):
        assert Counter(row[1:] for row in result.elements() if row[0] == number) == Counter(rows), (
            sql
        )


class Live:
    """A running job over the topics a and b, which prints a.s and b.s."""

    def __init__(self, weir, kafka, evicts, query):
        self.kafka = kafka
        self.topics = {name: kafka.topic(partitions=1) for name in "ab"}
        tables = "".join(
            f"""CREATE TABLE {name} (k INT, s BIGINT, ts AS TO_TIMESTAMP_LTZ(s, 0),
                seen AS PROCTIME(), WATERMARK FOR ts AS ts)
            WITH ('connector' = 'kafka', 'topic' = '{topic}', 'format' = 'json',
                  'properties.bootstrap.servers' = '{kafka.bootstrap}',
                  'scan.startup.mode' = 'earliest-offset');"""
            for name, topic in self.topics.items()
        )
        self.process = weir.start(tables + query, "--format", "json", settings=eviction(evicts))
        self.expected = Counter()

    def send(self, **rows_by_topic):
        for name, rows in rows_by_topic.items():
            self.kafka.produce(self.topics[name], [{"k": k, "s": s} for k, s in rows])

    def expect(self, *rows):
        """Waits for these rows, which must be all that is new."""
        self.expected.update(rows)
        self.process.wait_until(lambda: inserted(self.process).total() >= self.expected.total())
        assert inserted(self.process) == self.expected

    def stop(self):
        self.process.stop()
        assert inserted(self.process) == self.expected
        return self.process.stderr


@with_and_without_eviction
def test_an_interval_join_pads_by_the_watermark_and_lets_late_rows_meet_what_is_kept(
    weir, kafka, evicts
):
    job = Live(weir, kafka, evicts, f"SELECT a.s, b.s FROM a LEFT JOIN b ON {NEAR}")
    job.send(a=[(1, 10), (2, 18), (9, 20)], b=[(8, 20)])
    job.expect((10, None))
    job.send(b=[(1, 11), (2, 17)])
    job.expect((18, 17))
    job.send(a=[(2, 3)])
    job.expect((3, None))
    assert "1 late" in job.stop()


@with_and_without_eviction
def test_windows_wait_for_the_rows_that_an_interval_join_holds(weir, kafka, evicts):
    job = Live(
        weir,
        kafka,
        evicts,
        f"""CREATE VIEW j AS SELECT a.s, a.ts FROM a LEFT JOIN b ON {NEAR};
        SELECT MAX(s), COUNT(*) FROM {windowed("j")} GROUP BY window_start, window_end""",
    )
    job.send(a=[(1, -5), (1, 1), (1, 9), (9, 13)], b=[(8, 13)])
    job.expect((-5, 1))
    job.send(a=[(9, 16)], b=[(8, 16)])
    job.expect((9, 2))
    assert "late" not in job.stop()


@with_and_without_eviction
def test_an_interval_in_processing_time_ends_without_input(weir, kafka, evicts):
    near = "b.seen BETWEEN a.seen - INTERVAL '1' HOUR AND a.seen + INTERVAL '1' SECOND"
    job = Live(weir, kafka, evicts, f"SELECT a.s, b.s FROM a LEFT JOIN b ON a.k = b.k AND {near}")
    sent = time.monotonic()
    job.send(a=[(1, 1)], b=[(2, 2)])
    job.expect((1, None))
    assert time.monotonic() - sent >= 1
    job.send(a=[(2, 3)], b=[(1, 4)])
    job.expect((3, 2))
    job.stop()


@with_and_without_eviction
def test_a_window_join_drops_only_the_rows_of_closed_windows(weir, kafka, evicts):
    query = f"SELECT a.s, b.s FROM {windowed('a')} FULL JOIN {windowed('b')} ON {SAME_WINDOW}"
    job = Live(weir, kafka, evicts, query)
    job.send(a=[(1, 1), (1, 15)], b=[(1, 2), (2, 16)])
    job.expect((1, 2))
    job.send(a=[(1, 3), (2, 11), (9, 20)], b=[(9, 20)])
    job.expect((15, None), (11, 16))
    assert "1 late" in job.stop()


@with_and_without_eviction
def test_a_late_row_of_a_temporal_join_finds_only_the_current_version(weir, kafka, evicts):
    versions = """CREATE VIEW versions AS SELECT k, s, ts
        FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS place FROM b)
        WHERE place = 1;"""
    query = "SELECT a.s, v.s FROM a JOIN versions FOR SYSTEM_TIME AS OF a.ts AS v ON a.k = v.k"
    job = Live(weir, kafka, evicts, versions + query)
    job.send(a=[(1, 2), (1, 20)], b=[(1, 1), (1, 10), (2, 20)])
    job.expect((2, 1), (20, 10))
    job.send(a=[(1, 3), (1, 11), (9, 21)], b=[(2, 21)])
    job.expect((11, 10))
    assert "1 late" in job.stop()


@pytest.mark.parametrize(
    ("joined", "operator"),
    [
        (f"a, b WHERE {NEAR}", "interval join"),
        ("a JOIN b ON a.ts = b.ts", "interval join"),
        ("a JOIN b ON a.k = b.k AND a.ts < b.ts", "join"),
        (f"a JOIN (SELECT k, CAST(ts AS TIMESTAMP_LTZ(3)) AS ts FROM b) b ON {NEAR}", "join"),
        (f"{windowed('a')} JOIN {windowed('b')} ON {SAME_WINDOW}", "window join"),
        (f"{windowed('a')} JOIN {windowed('b')} ON a.window_end = b.window_end", "join"),
        (f"{windowed('a')} WHERE EXISTS (SELECT 1 FROM {windowed('b')} WHERE {SAME_WINDOW})",
         "window join"),
    ],
)  # fmt: skip
def test_the_condition_decides_the_method(weir, joined, operator):
    plan = weir.explain(table("a") + table("b") + f"SELECT a.s FROM {joined}").stdout
    assert re.findall(r"(?:interval |window )?join", plan)[0] == operator
