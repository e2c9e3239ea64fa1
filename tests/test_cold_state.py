"""Jobs give the same answers when all state goes to disk after each batch."""

import json
import time
from collections import Counter

import pytest

from tests import lookup_jobs
from tests.conformance import cases, check
from tests.eviction import eviction
from tests.test_aggregates import table
from tools.endpoints import Topic

STATEFUL = ("aggregation", "changelogs", "joins", "patterns", "ranking", "time_joins", "windows")
QUICK_EVERY = 16
MOST_BATCHES = 12


def all_cases():
    """A few of each kind of operator are in the ordinary suite."""
    for path in sorted(cases.FOLDER.glob("*.case")):
        for place, case in enumerate(cases.load(path)):
            is_quick = path.stem in STATEFUL and place % QUICK_EVERY == 0
            marks = [] if is_quick else [pytest.mark.slow]
            yield pytest.param(case, id=f"{path.stem}/{case.name}", marks=marks)


@pytest.mark.parametrize("case", list(all_cases()))
def test_evicting_after_each_batch_and_restarting_midway(weir, case):
    records = sum(text.count("\n") for text in case.files.values())
    settings = {"debug.evict-always": "true", "execution.batch-rows": 1 + records // MOST_BATCHES}
    midway = {"execution.stop-after-records": max(1, records // 2), "parallelism.default": 2}
    runs = [settings | midway, settings | {"parallelism.default": 3}]
    if problem := check.fault(weir, case, runs):
        pytest.fail(problem, pytrace=False)


def run_cold(weir, job, stop_after, settings=None):
    cold = eviction(True) | {"execution.batch-rows": 20, "execution.stop-after-records": stop_after}
    arguments = ("--format", "json", "--state-dir", "state")
    return weir.run(job, *arguments, settings=cold | (settings or {}))


def test_a_row_from_a_timer_meets_no_expired_record(weir):
    """Each key is counted once at once, and again when its session ends."""
    rows = [{"k": k, "t": 0} for k in range(201)]
    job = f"""SET 'table.exec.state.ttl' = '1500 ms';
        {table(weir, rows, "k INT, pt AS PROCTIME()")}
        SELECT k, COUNT(*) AS n FROM (
            SELECT k FROM input_rows UNION ALL
            SELECT k FROM input_rows GROUP BY k, SESSION(pt, INTERVAL '1' SECOND))
        WHERE k < 200 GROUP BY k;"""
    run_cold(weir, job, 200)
    time.sleep(1.5)
    changes = run_cold(weir, job, 0).changes()
    assert {(change["op"], change["row"]["n"]) for change in changes} == {("+I", 1)}


def test_a_stop_waits_for_all_that_the_watermark_has_passed(weir):
    rows = [{"v": v, "t": v} for v in range(200)] + [{"v": -1, "t": 60_000}] * 2
    job = f"""{table(weir, rows, "v INT")}
        CREATE TABLE answer (v INT) WITH ('connector' = 'print', 'style' = 'json');
        INSERT INTO answer SELECT v FROM (SELECT * FROM input_rows ORDER BY ts);"""
    changes = run_cold(weir, job, 201).changes()
    assert [change["row"]["v"] for change in changes] == list(range(200))


@pytest.mark.slow
def test_a_transaction_does_not_wait_for_all_that_the_watermark_has_passed(weir, kafka, redis):
    """All rows wait for the end of the input. Each batch then takes a second to look up."""
    rows = [{"v": v, "t": v} for v in range(500)]
    topic = Topic(kafka, 1)
    names = "k STRING, name STRING, PRIMARY KEY (k) NOT ENFORCED"
    job = f"""{table(weir, rows, "v INT")}
        {lookup_jobs.table("names", names, lookup_jobs.redis_options(redis))}
        {lookup_jobs.table("answer", "v INT, name STRING", topic.sink_options())}
        INSERT INTO answer
        SELECT /*+ LOOKUP('table' = 'd', 'retry-predicate' = 'lookup_miss', 'max-attempts' = '1',
            'retry-strategy' = 'fixed_delay', 'fixed-delay' = '1 s') */ s.v, d.name
        FROM (SELECT v, CAST(v AS STRING) AS k, PROCTIME() AS pt
              FROM (SELECT * FROM input_rows ORDER BY ts)) AS s
        LEFT JOIN names FOR SYSTEM_TIME AS OF s.pt AS d ON s.k = d.k;"""
    settings = eviction(True) | {"execution.batch-rows": 20, "parallelism.default": 1}
    process = weir.start(job, "--state-dir", "state", settings=settings)
    process.wait_until(lambda: kafka.read(topic.name, settle_s=0))
    assert len(kafka.read(topic.name, settle_s=0)) < len(rows)
    process.wait()
    assert [row["v"] for row in kafka.read_json(topic.name)] == list(range(len(rows)))


@pytest.mark.parametrize("ttl", ["0 s", "1 h"])
def test_a_flood_before_a_keyed_sink_is_worked_off(weir, ttl):
    """Each update of the dimension reaches all facts, of which two have each key of the table."""
    rows = [{"k": "a", "v": v, "t": 0} for v in range(300)] + [{"k": "a", "t": 0}] * 4
    job = f"""SET 'table.exec.state.ttl' = '{ttl}'; {table(weir, rows, "k STRING, v INT")}
        CREATE TABLE answer (pair INT PRIMARY KEY NOT ENFORCED, v INT, version BIGINT)
        WITH ('connector' = 'filesystem', 'path' = 'answer', 'format' = 'debezium-json');
        INSERT INTO answer SELECT v / 2, v, version
        FROM (SELECT * FROM input_rows WHERE v IS NOT NULL)
        JOIN (SELECT k, COUNT(*) AS version FROM input_rows WHERE v IS NULL GROUP BY k) USING (k)
        WHERE MOD(v, 5) <> version;"""
    for version, (stop_after, workers) in enumerate([(301, 2), (1, 1), (1, 3), (0, 2)], 1):
        run_cold(weir, job, stop_after, {"parallelism.default": workers})
        answer = Counter()
        for path in (weir.folder / "answer").glob("part-*"):
            for message in map(json.loads, path.read_text().splitlines()):
                row = message["after"] or message["before"]
                answer[tuple(row.values())] += 1 if message["after"] else -1
        assert set(answer.values()) <= {0, 1}
        assert sorted(pair for pair, _, _ in +answer) == list(range(150))
        assert all(seen == version and v % 5 != version for _, v, seen in +answer)
